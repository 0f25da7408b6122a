import { testWithCluster } from '../../helpers/kubernetes.js'
import { MACHINE_NAMESPACE, pathOf } from '../../helpers/kubernetes-objects.js'
import { cli } from '../../helpers/processes.js'
import t from '../../helpers/tap.js'
import { until } from '../../helpers/wait.js'
import { budget, CONFIGS, degraded, draining, NEW, OLD, podOn, updatingPool, workerOn } from '../../stuck/clusters.js'

testWithCluster(t, 'a pool that does not update', async (t, cluster) => {
  const run = (...args) => cli([...args, `--kubeconfig=${cluster.kubeconfigs.admin}`])
  await cluster.create(...CONFIGS, updatingPool(2), draining('w0'), workerOn('w1', OLD))

  await t.test('why names the budget for as long as the API server refuses the eviction', async (t) => {
    const namespace = MACHINE_NAMESPACE
    await cluster.apply({ kind: 'ServiceAccount', metadata: { name: 'default', namespace } })
    await cluster.create(podOn('w0', namespace), budget(namespace))
    const eviction = { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name: 'db-0', namespace } }
    const evict = () =>
      cluster.kubectl(['create', '--raw', `${pathOf('Pod', 'db-0', namespace)}/eviction`, '-f', '-'], {
        input: JSON.stringify(eviction),
      })

    t.match(await evict(), { code: 1, stderr: "violate the pod's disruption budget" })
    const blocked = { code: 1, stdout: `pod ${namespace}/db-0, whose PodDisruptionBudget ${namespace}/db allows no` }
    for (const asked of ['w0', 'w1', 'pool/worker']) t.match(await run('why', asked), blocked, asked)

    await cluster.remove('PodDisruptionBudget', 'db', namespace)
    t.match(await evict(), { code: 0 })
    t.match(await run('why', 'w0'), { code: 0, stdout: 'being drained' })
  })

  await t.test('history and diff find the rendered configs by name', async (t) => {
    t.match(await run('history', 'worker'), { code: 0, stdout: 'kernel argument nosmt added, by MachineConfig 60-smt' })
    t.match(await run('diff', OLD, NEW), { code: 1, stdout: 'nosmt' })
  })

  await t.test('an observer counts stuck nodes, and reads no workload', async (t) => {
    const observer = await cluster.observe(t)
    const count = () => observer.metric('mcs_stuck_nodes', { pool: 'worker', cause: 'drift' })
    t.notOk(await count())
    await cluster.create(degraded('w2', 'content mismatch for file "/etc/chrony.conf" s3cret'))
    t.equal(await until(count), 1)
    const report = await observer.status()
    t.match(
      report.findings.find(({ code }) => code === 'stuck'),
      { remedy: 'machine-config-server why w2' },
    )
    t.notMatch(JSON.stringify(report), 's3cret')
    t.notMatch(
      cluster
        .callsOf('observer')
        .map(({ requestURI }) => requestURI)
        .join(),
      'poddisruptionbudgets',
    )
  })
})
