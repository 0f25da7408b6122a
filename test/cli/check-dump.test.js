// `check` on a dump or a must-gather.
import { subjectsOf, verdictsOf } from '../helpers/check.js'
import { directory, file } from '../helpers/files.js'
import { GATHER, mustGather, yamlOf } from '../helpers/inputs.js'
import { serverPod } from '../helpers/kubernetes-kubelet.js'
import { clusterVersion, MACHINE_NAMESPACE, NAMESPACE, node } from '../helpers/kubernetes-objects.js'
import { machineConfig, withFiles, withFiles2 } from '../helpers/manifests.js'
import { cli } from '../helpers/processes.js'
import { ContainerLogs, DAY, requestLine } from '../helpers/stock-log.js'
import t from '../helpers/tap.js'
import {
  checkDump,
  checkFiles,
  HEALTHY,
  LOGS,
  MOTD,
  NODES,
  POLICY_SOURCE,
  policyMap,
  textOf,
  without,
  worker,
  workerPool,
} from './dumps.js'

t.test('a step is clear only if the dump has all that it depends on', async (t) => {
  t.strictSame(verdictsOf(await checkDump(HEALTHY)), ['4.22 clear'])
  t.strictSame(verdictsOf(await checkFiles(mustGather(HEALTHY))), ['4.22 clear'])
  t.strictSame(verdictsOf(await checkDump(without('ConfigMap', HEALTHY))), ['4.22 clear'], 'with nothing installed')
  const patch = { kind: 'Node', metadata: { name: 'a', labels: { a: 'b' } } }
  t.strictSame(verdictsOf(await checkDump([...HEALTHY, patch])), ['4.22 clear'], 'a patch does not replace its Node')
  const written = (entry) => machineConfig('50-a', 'worker', withFiles(entry))
  t.strictSame(verdictsOf(await checkDump([...HEALTHY, written(MOTD)])), ['4.22 clear'])
  for (const [objects, subject] of [
    [without('Node', HEALTHY), 'nodes'],
    [[...without('Node', HEALTHY), patch], 'nodes'],
    [[...without('MachineConfigPool', HEALTHY), workerPool(2)], 'nodes'],
    [[...HEALTHY, { kind: 'Node', metadata: { name: 'b' }, status: { conditions: 'none' } }], 'nodes'],
    [[...HEALTHY, { kind: 'Node', metadata: { name: 'b' } }], 'nodes'],
    [without('ClusterOperator', HEALTHY), 'operator'],
    [without('MachineConfig', without('MachineConfigPool', HEALTHY)), 'inputs'],
    [[...without('MachineConfigPool', HEALTHY), written(MOTD)], 'inputs'],
    [[...without('MachineConfig', HEALTHY), written(MOTD)], 'inputs'],
    [[...HEALTHY, node('b', 'infra', `rendered-infra-${'0'.repeat(32)}`)], 'inputs'],
    [[...HEALTHY, written({ ...MOTD, path: 'relative' })], 'inputs'],
    [[...HEALTHY, written({ ...MOTD, mode: 644 })], 'inputs'],
  ]) {
    const { upgrade } = await checkDump(objects)
    t.strictSame([upgrade[0].verdict, subjectsOf(upgrade[0])], ['unknown', [subject]])
  }
})

t.test("the API server's version follows from the release", async (t) => {
  const behind = [...HEALTHY, worker('old', 'v1.32.7')]
  t.strictSame(verdictsOf(await checkDump(behind)), ['4.22 blocked'])
  const given = await checkDump(without('ClusterVersion', behind), { payloadVersion: '4.21.0' })
  t.strictSame(verdictsOf(given), ['4.22 blocked'])
  const neither = await checkDump(without('ClusterVersion', behind), { to: undefined })
  t.strictSame(subjectsOf(neither), ['nodes', 'usage', 'release'])
})

t.test('a broken file of a must-gather is no error, hides no blocker, and is not quoted', async (t) => {
  const broken = { [`${NODES}/cut.yaml`]: 'kind: Node\nstatus: {s3cret' }
  const healthy = await checkFiles({ ...mustGather(HEALTHY), ...broken })
  t.strictSame([verdictsOf(healthy), healthy.findings], [['4.22 unknown'], []])
  t.match(healthy.upgrade[0].notChecked[0].why, /^a part of the input cannot be read: .*\/cut\.yaml:2: /)
  t.notMatch(JSON.stringify(healthy), 's3cret')
  const behind = await checkFiles({ ...mustGather([...HEALTHY, worker('old', 'v1.32.7')]), ...broken })
  t.strictSame(verdictsOf(behind), ['4.22 blocked'])
})

t.test('a must-gather may have a list in place of a folder, and YAML aliases', async (t) => {
  const files = {
    ...mustGather(without('ClusterVersion', HEALTHY)),
    [`${GATHER}/cluster-scoped-resources/config.openshift.io/clusterversions.yaml`]: yamlOf({
      kind: 'ClusterVersionList',
      items: [{ ...clusterVersion('4.21.5'), kind: undefined }],
    }),
    [`${NODES}/b.yaml`]: yamlOf(worker('b', 'v1.34.1')).replace('name: b', 'name: &name b\n  uid: *name'),
  }
  const report = await checkFiles(files)
  t.strictSame([report.release, report.pools[0].nodes.total], ['4.21', 2])
})

t.test('redacted contents are listed, and leave the step clear', async (t) => {
  const gone = { _REDACTED: 'This field has been redacted', length: 5 }
  const units = [{ name: 'a.service', enabled: true, contents: gone }]
  const config = { ...withFiles({ ...MOTD, contents: gone }), systemd: { units } }
  const objects = [...without('MachineConfig', HEALTHY), machineConfig('rendered-1', undefined, config)]
  const report = await checkFiles(mustGather(objects))
  t.strictSame([verdictsOf(report), report.findings], [['4.22 clear'], []])
  t.strictSame(report.notChecked.at(-1), { subject: 'inputs', why: 'the redacted contents of 1 object' })
})

t.test('the deployed policy', async (t) => {
  const objects = [...without('ConfigMap', HEALTHY), machineConfig('50-old', 'worker', withFiles2(MOTD))]
  const retiring = policyMap({ retire: [{ machineConfigs: '2.x', in: '4.22' }] })
  const used = await checkDump([...objects, retiring])
  t.strictSame([verdictsOf(used), used.policySource], [['4.22 blocked'], POLICY_SOURCE])
  const policy = file('policy.yaml', { retire: [] })
  t.strictSame(verdictsOf(await checkDump([...objects, retiring], { policy })), ['4.22 clear'], '--policy wins')

  for (const text of ['', 'quietFor: long']) {
    const report = await checkDump([...without('ConfigMap', HEALTHY), policyMap(text)])
    t.strictSame([verdictsOf(report), report.findings.map(({ severity }) => severity)], [['4.22 unknown'], ['error']])
  }
  const other = { kind: 'ConfigMap', metadata: { name: 'other', namespace: NAMESPACE } }
  t.strictSame(verdictsOf(await checkFiles(mustGather([...objects, other]))), ['4.22 clear'], 'none is deployed')
  const record = { kind: 'ConfigMap', metadata: { name: 'machine-config-server-usage', namespace: NAMESPACE } }
  t.strictSame(verdictsOf(await checkFiles(mustGather([...objects, record]))), ['4.22 unknown'], 'an install has one')
})

t.test('of two deployed policies, that of the server is used, and the other is named', async (t) => {
  const beside = policyMap({ quietFor: '1d' }, 'machine-config-server-beside-policy')
  const { policySource, upgrade } = await checkDump([beside, ...HEALTHY])
  t.strictSame([policySource, upgrade[0].verdict, subjectsOf(upgrade[0])], [POLICY_SOURCE, 'unknown', ['policy']])
})

t.test('the report of a must-gather is for the moment when it was taken', async (t) => {
  const takenAt = Date.parse('2025-03-01T10:00:00Z')
  const answerFor = async (watchedDays, requestDaysAgo, moreFiles) => {
    const logs = new ContainerLogs(takenAt - watchedDays * DAY)
    if (requestDaysAgo) logs.write(requestLine(), takenAt - requestDaysAgo * DAY)
    const report = await checkFiles({
      ...mustGather([...HEALTHY, serverPod('stock', 'a')]),
      ...moreFiles,
      [`${LOGS}/current.log`]: textOf(logs),
      'must-gather.local.1/timestamp':
        '2025-03-01 10:55:00.1 +0100 CET m=+0.1\n2025-03-01 11:00:00.2 +0100 CET m=+300\n',
    })
    t.equal(report.takenAt, '2025-03-01T10:00:00.000Z')
    return report.spec2.answer
  }
  t.equal(await answerFor(40, 2), 'no', 'a request does not age')
  t.equal(await answerFor(10), 'unknown', 'the time since is not quiet time')
  t.equal(await answerFor(40, 35), 'yes')
  for (const path of [
    `${MACHINE_NAMESPACE}/machine.openshift.io/machinesets/cut.yaml`,
    `${NAMESPACE}/core/pods.yaml`,
  ]) {
    t.equal(await answerFor(40, 35, { [`${GATHER}/namespaces/${path}`]: 'kind: [' }), 'unknown', `a broken ${path}`)
  }
})

t.test('the verdict on a healthy cluster comes first, and is short', async (t) => {
  const { stdout } = await cli(['check', '--from', directory(mustGather(HEALTHY)), '--to', '4.22'])
  t.match(stdout, /^To 4\.22: clear\n/)
  t.ok(stdout.trimEnd().split('\n').length <= 14)
  t.notMatch(stdout, /POOL/)
})
