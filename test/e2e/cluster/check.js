import { readFileSync } from 'node:fs'
import { checked, codesOf, subjectsOf } from '../../helpers/check.js'
import { directory } from '../../helpers/files.js'
import { mustGather, stored } from '../../helpers/inputs.js'
import { testWithCluster } from '../../helpers/kubernetes.js'
import { startKubelet } from '../../helpers/kubernetes-kubelet.js'
import { MACHINE_NAMESPACE, machineSet, NAMESPACE, userDataSecret } from '../../helpers/kubernetes-objects.js'
import { GROUP, ignition, machineConfig, textFile, withFiles, withFiles2 } from '../../helpers/manifests.js'
import { cli } from '../../helpers/processes.js'
import { ContainerLogs, DAY, requestLine } from '../../helpers/stock-log.js'
import t from '../../helpers/tap.js'
import { budget } from '../../stuck/clusters.js'
import { until } from '../../helpers/wait.js'
import {
  BASE,
  checkDump,
  checkFiles,
  LOGS,
  MOTD,
  POLICY_SOURCE,
  policyMap,
  textOf,
  worker,
  workerPool,
} from '../../cli/dumps.js'

/** A report without what must differ between a cluster and a dump of it: the time, the origin, and the names of files. */
const comparable = (report) =>
  JSON.parse(
    JSON.stringify(report, (key, value) =>
      ['generatedAt', 'origin', 'file', 'line'].includes(key) ? undefined : value,
    ),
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
    await cluster.create(budget(NAMESPACE, 1))
    const dump = {
      'cluster.json': await get(
        'machineconfigpools,machineconfigs,controllerconfigs,nodes,clusterversions,clusteroperators',
      ),
      'machines.json': await get('machinesets,secrets', `--namespace=${MACHINE_NAMESPACE}`),
      'operator.json': await get('configmaps,pods,poddisruptionbudgets', `--namespace=${NAMESPACE}`),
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
    t.strictSame([code, subjectsOf(JSON.parse(stdout))], [0, ['nodes', 'operator', 'usage', 'machineSets', 'release']])
    const denied = await cli(['check', '--kubeconfig', cluster.kubeconfigs.nobody])
    t.equal(denied.code, 1)
    t.match(denied.stderr, /^error: cannot read the cluster: .* 403 Forbidden\n$/)
  })
})

testWithCluster(t, 'the same objects give the same report, whichever way they come in', async (t, cluster) => {
  const late = machineConfig('50-old', 'worker', withFiles2(MOTD))
  const objects = [...BASE, workerPool(2), late, worker('a', 'v1.34.1'), worker('old', 'v1.32.7')]
  objects.push(machineSet('old-image', 'worker-user-data'), userDataSecret('worker-user-data', ignition('2.2.0')))
  await cluster.create(...objects)
  const observer = await cluster.observe(t)
  const dumped = objects.map(stored)
  const reports = {
    'a directory': await checkFiles(Object.fromEntries(dumped.map((object, index) => [`${index}.yaml`, object]))),
    'a dump': await checkDump(dumped),
    'a must-gather': await checkFiles(mustGather(objects)),
    'a cluster that is followed': await until(async () => {
      const report = await observer.status()
      return report.bootSources.length > 0 && report.pools.length > 0 && report
    }),
  }
  // Only a cluster has a usage record, and only check is asked about a target and looks beyond what is served.
  function aboutObjects({ release, pools, blockers, bootSources, machineSets, spec2MachineConfigs, findings }) {
    const known = findings.filter(
      ({ code, severity }) => code !== 'left-out' && (severity !== 'note' || code.startsWith('spec2')),
    )
    return comparable({ release, pools, blockers, bootSources, machineSets, spec2MachineConfigs, known })
  }
  const once = aboutObjects(await checked({ kubeconfig: cluster.kubeconfigs.admin }))
  t.strictSame(codesOf(once.known), ['warning kubelet-skew', 'note spec2-machineconfig', 'note spec2-machineset'])
  for (const [name, report] of Object.entries(reports)) t.strictSame(aboutObjects(report), once, name)
})
