import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { file } from '../../helpers/files.js'
import { testWithCluster } from '../../helpers/kubernetes.js'
import { machineConfigOperator } from '../../helpers/kubernetes-objects.js'
import { controllerConfig, GROUP, machineConfig, renderedPool, withFiles } from '../../helpers/manifests.js'
import { cli } from '../../helpers/processes.js'
import { ROOT } from '../../helpers/programs.js'
import { OLD_NODE } from '../../helpers/server.js'
import t from '../../helpers/tap.js'
import { until } from '../../helpers/wait.js'

const USAGE = 'machine-config-server-usage'
const NAME = 'machine-config-server'

const retiring = (release, quietFor = '30d') =>
  `--policy=${file('policy.yaml', { quietFor, retire: [{ serving: '2.x', in: release }] })}`

testWithCluster(t, 'retirement in a cluster', async (t, cluster) => {
  await cluster.create(
    machineConfigOperator(),
    controllerConfig(),
    machineConfig('rendered-1', undefined, withFiles()),
    renderedPool('worker', 'rendered-1'),
  )
  const stored = async () => (await cluster.get('ConfigMap', USAGE)).data

  await t.test('under the stock role use is Unknown, so nothing retires and nothing is blocked', async (t) => {
    const server = await cluster.serve(
      t,
      'stock',
      retiring('4.20', '1s'),
      '--payload-version=4.20.0',
      '--cluster-operator',
    )
    await until(() => server.stderr.includes('cannot publish the ClusterOperator'))
    t.match(await server.condition('Spec2InUse'), { status: /^Unknown$/, message: /cannot be kept.*403/ })
    t.equal((await server.condition('ImplicitlyEnabledCapabilities')).status, 'True')
    t.equal((await server.condition('Upgradeable')).status, 'True')
    t.equal((await server.get('/config/worker', OLD_NODE)).status, 200)
  })

  await t.test("two replicas lose nothing of each other's, through an outage and SIGTERM", async (t) => {
    const replicas = await Promise.all([cluster.serve(t, 'ours'), cluster.serve(t, 'ours')])
    const fetchFromBoth = () =>
      Promise.all(
        replicas.map(async (server, index) => {
          for (let count = 0; count < 10; count++)
            await server.get('/config/worker', { ...OLD_NODE, 'user-agent': `Ignition/0.3${index}.0` })
        }),
      )
    await fetchFromBoth()
    for (const server of replicas) await until(async () => (await server.status()).usage.entries[0].count === 20)
    await cluster.killApiServer()
    await fetchFromBoth()
    await cluster.startApiServer()
    await fetchFromBoth()
    for (const { code } of await Promise.all(replicas.map((server) => server.stop()))) t.equal(code, 0)
    const {
      entries: [entry],
    } = JSON.parse((await stored())['usage.json'])
    t.strictSame(
      [entry.count, entry.clients.map(({ agent }) => agent).toSorted()],
      [60, ['Ignition/0.30.0', 'Ignition/0.31.0']],
    )
  })

  await t.test('check --to reads that record', async (t) => {
    const result = await cli([
      'check',
      `--kubeconfig=${cluster.kubeconfigs.admin}`,
      retiring('4.22'),
      '--payload-version=4.20.3',
      '--to=4.22',
    ])
    t.match(result, { code: 1, stdout: /To 4.21: clear\nTo 4.22: 1 blocker\n.*pool worker.*Ignition\/0.30.0/ })
  })

  await t.test('a damaged record is kept aside', async (t) => {
    await cluster.patch('ConfigMap', USAGE, { data: { 'usage.json': '{"version": 1, "entr' } })
    const server = await cluster.serve(t, 'ours')
    const { 'usage.json': record, ...aside } = await stored()
    t.strictSame([JSON.parse(record).entries, Object.values(aside)], [[], ['{"version": 1, "entr']])
    t.equal((await server.condition('Spec2InUse')).status, 'Unknown')
    const { message } = (await server.status()).findings.find(({ code }) => code === 'usage-damaged')
    t.match(message, `is kept as the key ${Object.keys(aside)[0]} of ConfigMap`)
  })

  await t.test('replicas that disagree do not fight over the ClusterOperator', async (t) => {
    const published = () => cluster.get('ClusterOperator', NAME)
    const upgradeable = (status) =>
      until(async () =>
        (await published()).status.conditions.find(
          (condition) => condition.type === 'Upgradeable' && condition.status === status,
        ),
      )
    const reads = () =>
      cluster
        .callsOf('ours')
        .filter(({ verb, objectRef }) => verb === 'get' && objectRef?.resource === 'clusteroperators').length
    const first = await cluster.serve(t, 'ours', '--cluster-operator', retiring('4.21'), '--payload-version=4.20.0')
    await first.get('/config/worker', OLD_NODE)
    t.match(await upgradeable('False'), {
      reason: /^RetiringSpecInUse$/,
      message: /pool worker.*127.0.0.1 \(Ignition\/0.33.0\)/,
    })
    const before = await published()
    const [available, degraded] = before.status.conditions.map(({ type, status }) => `${type}=${status}`)
    t.strictSame([available, degraded], ['Available=True', 'Degraded=False'])
    t.strictSame(before.status.versions, [{ name: 'operator', version: '4.20.0' }])

    const second = await cluster.serve(t, 'ours', '--cluster-operator', '--payload-version=4.20.1')
    const readsBefore = reads()
    // Each replica reads it again when it changes.
    await until(async () => {
      await cluster.patch('ClusterOperator', NAME, { metadata: { labels: { reads: String(reads()) } } })
      return reads() >= readsBefore + 4
    })
    const after = await published()
    t.strictSame(
      [after.status, after.metadata.annotations[`${GROUP}/writer`]],
      [before.status, before.metadata.annotations[`${GROUP}/writer`]],
    )

    await first.stop()
    t.ok(await upgradeable('True'), 'the other takes over when the writer stops')
    t.equal((await published()).status.conditions[0].lastTransitionTime, before.status.conditions[0].lastTransitionTime)
    await cluster.patch('ClusterOperator', NAME, {
      metadata: { annotations: { [`${GROUP}/writer`]: 'killed', [`${GROUP}/writer-renewed`]: '2020-01-01T00:00:00Z' } },
    })
    t.ok(
      await until(async () => (await published()).metadata.annotations[`${GROUP}/writer`] !== 'killed'),
      'or when its lease has run out',
    )
    t.notMatch(first.stderr + second.stderr, 'cannot publish')
  })
})

testWithCluster(t, 'the ConfigMap of release 1.1 opens whole, and is left with one key', async (t, cluster) => {
  // Release 1.1 wrote this file. Never edit it.
  const { data } = JSON.parse(readFileSync(new URL('../../usage/configmap-1.1.json', import.meta.url), 'utf8'))
  const { entries, retired, refused, stock } = {
    ...JSON.parse(data['usage.json']),
    ...JSON.parse(data['usage-details.json']),
  }
  await cluster.patch('ConfigMap', USAGE, { data })
  await cluster.create(
    controllerConfig(),
    machineConfig('rendered-1', undefined, withFiles()),
    renderedPool('worker', 'rendered-1'),
  )
  const policy = `--policy=${join(ROOT, 'test/fixtures/release-1.1/policy.yaml')}`
  const server = await cluster.serve(t, 'ours', policy, '--payload-version=4.20.3')
  const { capabilities } = await server.status()
  t.equal(capabilities.find(({ spec }) => spec === '3.0.0').state, 'off')
  await server.stop()

  const after = (await cluster.get('ConfigMap', USAGE)).data
  const record = JSON.parse(after['usage.json'])
  const cursorsOf = ({ logs }) => logs.map(({ uid, progress }) => [uid, progress])
  t.strictSame(Object.keys(after), ['usage.json'])
  t.strictSame([record.entries, record.refused, cursorsOf(record.stock)], [entries, refused, cursorsOf(stock)])
  t.ok(record.retired.policy === retired.policy && record.retired.specs.includes('3.0.0'))
})
