// `check` on a dump or a must-gather, and on the cluster that they were taken from.
import { readFileSync } from 'node:fs'
import { checked, codesOf, subjectsOf, verdictsOf } from '../helpers/check.js'
import { directory, file } from '../helpers/files.js'
import { GATHER, mustGather, yamlOf } from '../helpers/inputs.js'
import { testWithCluster } from '../helpers/kubernetes.js'
import { serverPod, startKubelet } from '../helpers/kubernetes-kubelet.js'
import {
  clusterVersion,
  MACHINE_NAMESPACE,
  machineSet,
  NAMESPACE,
  node,
  userDataSecret,
} from '../helpers/kubernetes-objects.js'
import {
  controllerConfig,
  GROUP,
  ignition,
  machineConfig,
  renderedPool,
  textFile,
  withFiles,
  withFiles2,
} from '../helpers/manifests.js'
import { cli } from '../helpers/processes.js'
import { ContainerLogs, DAY, requestLine } from '../helpers/stock-log.js'
import t from '../helpers/tap.js'

const NODES = `${GATHER}/cluster-scoped-resources/core/nodes`
const POLICY_SOURCE = `ConfigMap ${NAMESPACE}/machine-config-server-policy`
const LOGS = `${GATHER}/namespaces/${NAMESPACE}/pods/stock/machine-config-server/machine-config-server/logs`
const MOTD = textFile('/etc/motd', 'hello')

const policyMap = (policy, name = 'machine-config-server-policy') => ({
  kind: 'ConfigMap',
  metadata: { name, namespace: NAMESPACE },
  data: { 'policy.yaml': typeof policy === 'string' ? policy : yamlOf(policy) },
})
const worker = (name, kubelet, more) => node(name, 'worker', 'rendered-1', { kubelet, ...more })
const workerPool = (machineCount) => renderedPool('worker', 'rendered-1', undefined, { machineCount })

/** OpenShift 4.21 has Kubernetes 1.34, as the API server of the tests does. */
const BASE = [controllerConfig(), machineConfig('rendered-1', undefined, withFiles(MOTD)), clusterVersion('4.21.5')]
const HEALTHY = [
  ...BASE,
  workerPool(1),
  worker('a', 'v1.34.1'),
  policyMap({ retire: [] }),
  machineSet('a', 'worker-user-data'),
  userDataSecret('worker-user-data', ignition('3.2.0')),
]

const checkFiles = (files, flags) => checked({ from: [directory(files)], to: '4.22', ...flags })
const checkDump = (objects, flags) => checkFiles({ 'dump.yaml': yamlOf({ kind: 'List', items: objects }) }, flags)
const without = (kind, objects) => objects.filter((object) => object.kind !== kind)

t.test('a step is clear only if the dump has all that it depends on', async (t) => {
  t.strictSame(verdictsOf(await checkDump(HEALTHY)), ['4.22 clear'])
  t.strictSame(verdictsOf(await checkFiles(mustGather(HEALTHY))), ['4.22 clear'])
  const patch = { kind: 'Node', metadata: { name: 'a', labels: { a: 'b' } } }
  t.strictSame(verdictsOf(await checkDump([...HEALTHY, patch])), ['4.22 clear'], 'a patch does not replace its Node')
  for (const [objects, subject] of [
    [without('Node', HEALTHY), 'nodes'],
    [[...without('Node', HEALTHY), patch], 'nodes'],
    [[...without('MachineConfigPool', HEALTHY), workerPool(2)], 'nodes'],
    [[...HEALTHY, { kind: 'Node', metadata: { name: 'b' }, status: { conditions: 'none' } }], 'nodes'],
    [[...HEALTHY, { kind: 'Node', metadata: { name: 'b' } }], 'nodes'],
    [without('ConfigMap', HEALTHY), 'policy'],
    [without('MachineConfig', without('MachineConfigPool', HEALTHY)), 'inputs'],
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
  t.match(healthy.upgrade[0].notChecked[0].why, /^a part of the dump cannot be read: .*\/cut\.yaml:2: /)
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

const textOf = (logs) => logs.current.map(({ text }) => text).join('')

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

/** A report without what must differ between a cluster and a dump of it: the time, and the names of files. */
const comparable = (report) =>
  JSON.parse(
    JSON.stringify(report, (key, value) => (['generatedAt', 'file', 'line'].includes(key) ? undefined : value)),
  )

testWithCluster(t, 'a cluster', async (t, cluster) => {
  const hold = { [`${GROUP}/hold`]: JSON.stringify({ since: new Date().toISOString(), reason: 'a database' }) }
  const generated = machineConfig('00-worker', 'worker', withFiles(MOTD))
  generated.metadata.annotations = { [`${GROUP}/generated-by-controller-version`]: 'abc' }
  await cluster.create(
    ...BASE,
    workerPool(2),
    generated,
    machineConfig('rendered-old', undefined, withFiles(textFile('relative', ''))),
    machineConfig('50-late', 'worker', withFiles2(textFile('/etc/late', ''))),
    worker('a', 'v1.34.1', { annotations: hold }),
    worker('old', 'v1.32.7'),
    machineSet('old-image', 'worker-user-data'),
    userDataSecret('worker-user-data', ignition('2.2.0')),
    policyMap({ retire: [{ serving: '2.x', in: '4.22' }] }),
  )
  const kubelet = await startKubelet(cluster)
  t.teardown(kubelet.stop)
  const logs = new ContainerLogs(Date.now() - 40 * DAY)
  logs.write(requestLine(), Date.now() - DAY)
  await kubelet.startPod('stock', logs)
  const kubeconfig = cluster.kubeconfigs.admin
  const live = await checked({ kubeconfig, to: '4.22' })

  await t.test('gives its release, policy, nodes, MachineSets and logs', async (t) => {
    t.strictSame([live.release, live.policySource], ['4.21', POLICY_SOURCE])
    t.strictSame(
      live.holds.map((held) => held.node),
      ['a'],
    )
    t.strictSame(
      live.machineSets.map(({ name, spec }) => [name, spec]),
      [['old-image', '2.2.0']],
    )
    t.strictSame(
      live.usage.entries.map(({ pool, spec, count }) => [pool, spec, count]),
      [['worker', '2.2.0', 1]],
    )
    t.strictSame(
      [live.upgrade[0].blockers.map(({ code }) => code), live.notChecked],
      [['retiring-in-use', 'retiring-in-use', 'kubelet-skew'], []],
    )
    t.strictSame(
      live.findings.filter(({ code }) => code === 'left-out').map(({ object }) => object),
      ['MachineConfig 50-late'],
    )
  })

  await t.test('gives the same report as its dump and its must-gather', async (t) => {
    const get = async (...args) => (await cluster.kubectl(['get', '--output=json', ...args])).stdout
    const dump = {
      'cluster.json': await get('machineconfigpools,machineconfigs,controllerconfigs,nodes,clusterversions'),
      'machines.json': await get('machinesets,secrets', `--namespace=${MACHINE_NAMESPACE}`),
      'operator.json': await get('configmaps,pods', `--namespace=${NAMESPACE}`),
    }
    const objects = Object.values(dump).flatMap((text) => JSON.parse(text).items)
    const gathered = await checkFiles({ ...mustGather(objects), [`${LOGS}/current.log`]: textOf(logs) })
    t.strictSame(comparable(gathered), comparable(live))

    const dumped = await checkFiles(dump)
    t.strictSame(subjectsOf(dumped), ['usage'], 'only a must-gather has logs')
    for (const part of ['release', 'pools', 'holds', 'machineSets', 'spec2MachineConfigs', 'policySource']) {
      t.strictSame(dumped[part], live[part], part)
    }
  })

  await t.test('is merged afresh with --rerender, with the generated MachineConfigs', async (t) => {
    const report = await checked({ kubeconfig, rerender: true })
    t.notOk(codesOf(report.findings).includes('warning left-out'))
    const { stdout } = await cli(['render', 'worker', '--kubeconfig', kubeconfig, '--rerender', '--file', '/etc/motd'])
    t.equal(stdout, 'hello')
  })

  await t.test('is found through ~/.kube/config, and what the role cannot read is not checked', async (t) => {
    const home = directory({ '.kube/config': readFileSync(cluster.kubeconfigs.stock) })
    const { code, stdout } = await cli(['check', '--context', 'test', '--json'], { env: { HOME: home } })
    t.strictSame([code, subjectsOf(JSON.parse(stdout))], [0, ['nodes', 'usage', 'machineSets', 'release']])
    const denied = await cli(['check', '--kubeconfig', cluster.kubeconfigs.nobody])
    t.equal(denied.code, 1)
    t.match(denied.stderr, /^error: cannot read the cluster: .* 403 Forbidden\n$/)
  })
})
