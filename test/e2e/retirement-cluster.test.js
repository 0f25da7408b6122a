import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { file, write } from '../helpers/files.js'
import { documentsOf, testWithCluster } from '../helpers/kubernetes.js'
import { NAMESPACE, pathOf } from '../helpers/kubernetes-objects.js'
import {
  base64,
  controllerConfig,
  GROUP,
  LUKS,
  machineConfig,
  renderedPool,
  textFile,
  withFiles,
  withFiles2,
} from '../helpers/manifests.js'
import { cli } from '../helpers/processes.js'
import { ROOT } from '../helpers/programs.js'
import { NEW_NODE, OLD_NODE } from '../helpers/server.js'
import t from '../helpers/tap.js'
import { until } from '../helpers/wait.js'

const USAGE = 'machine-config-server-usage'
const NAME = 'machine-config-server'

const retiring = (release, quietFor = '30d') =>
  `--policy=${file('policy.yaml', { quietFor, retire: [{ serving: '2.x', in: release }] })}`

testWithCluster(t, 'retirement in a cluster', async (t, cluster) => {
  await cluster.create(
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
    t.match(await server.condition('Spec2InUse'), { status: 'Unknown', message: /cannot be kept.*403/ })
    t.match(await server.condition('ImplicitlyEnabledCapabilities'), { status: 'True' })
    t.match(await server.condition('Upgradeable'), { status: 'True' })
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
    t.match(await Promise.all(replicas.map((server) => server.stop())), [{ code: 0 }, { code: 0 }])
    const {
      entries: [entry],
    } = JSON.parse((await stored())['usage.json'])
    t.same(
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
    t.same([JSON.parse(record).entries, Object.values(aside)], [[], ['{"version": 1, "entr']])
    t.match(await server.condition('Spec2InUse'), { status: 'Unknown' })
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
      reason: 'RetiringSpecInUse',
      message: /pool worker.*127.0.0.1 \(Ignition\/0.33.0\)/,
    })
    const before = await published()
    t.match(before.status, {
      versions: [{ name: 'operator', version: '4.20.0' }],
      conditions: [
        { type: 'Available', status: 'True' },
        { type: 'Degraded', status: 'False' },
      ],
    })

    const second = await cluster.serve(t, 'ours', '--cluster-operator', '--payload-version=4.20.1')
    const readsBefore = reads()
    await until(() => reads() >= readsBefore + 6)
    const after = await published()
    t.same(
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

  await t.test('the webhook', async (t) => {
    const INVALID = withFiles(textFile('etc/key', 's3cret'))
    await cluster.create(machineConfig('50-invalid', 'worker', INVALID))
    const policy = file('policy.yaml', {})
    const server = await cluster.serve(
      t,
      'ours',
      `--policy=${policy}`,
      '--payload-version=4.21.0',
      '--admission-port=0',
      `--admission-cert=${cluster.tls.certFile}`,
      `--admission-key=${cluster.tls.keyFile}`,
    )
    for (const headers of [OLD_NODE, NEW_NODE]) await server.get('/config/worker', headers)
    // The manifest as it ships, but for the address: no Service routes here.
    const [, configuration] = documentsOf(readFileSync(join(ROOT, 'deploy/webhook/webhook.yaml'), 'utf8'))
    const [webhook] = configuration.webhooks
    webhook.clientConfig = {
      url: `${server.urls.admission}${webhook.clientConfig.service.path}`,
      caBundle: base64(cluster.tls.cert),
    }
    await cluster.create(configuration)
    await until(() =>
      cluster.call('POST', `${pathOf('MachineConfig')}?dryRun=All`, machineConfig('probe', 'worker', INVALID)).then(
        () => false,
        () => true,
      ),
    )

    const apply = (name, config, ...args) =>
      cluster.kubectl(['apply', '--validate=false', '-f', '-', ...args], {
        input: JSON.stringify(machineConfig(name, 'worker', config)),
      })
    for (const [name, config, code, stderr] of [
      ['50-sound', withFiles(textFile('/etc/a', 'a')), 0, /^$/],
      ['50-only-arguments', undefined, 0, /^$/],
      ['50-relative', INVALID, 1, /denied the request.*storage\.files/],
      ['50-decimal', withFiles(textFile('/etc/a', 'a', { mode: 644 })), 1, /denied the request.*mode/],
      ['50-old', withFiles2(textFile('/etc/a', 'a')), 0, /Warning: Ignition spec 2.*translate --to/],
      ['50-luks', LUKS, 0, /Warning: nodes of pool worker boot with spec 2.2.0.*luks/],
    ])
      t.match(await apply(name, config), { code, stderr }, name)
    t.notMatch((await apply('50-relative', INVALID)).stderr + server.stderr, 's3cret')

    write(policy, { retire: [{ machineConfigs: '2.x', in: '4.21' }] })
    await until(async () => (await server.status()).retiredMachineConfigSpecs.length > 0)
    t.match(
      await apply('50-old', withFiles2(textFile('/etc/a', 'b'))),
      { code: 1, stderr: /is retired/ },
      'denies spec 2 once it is retired',
    )
    t.match(
      await apply(
        '50-generated',
        withFiles2(),
        `--as=system:serviceaccount:${NAMESPACE}:machine-config-controller`,
        '--as-group=system:masters',
      ),
      { code: 0 },
      'leaves the operator alone',
    )
    for (const name of ['50-old', '50-invalid']) {
      await t.resolves(
        cluster.patch('MachineConfig', name, { metadata: { labels: { team: 'a' } } }),
        `${name} can be labelled`,
      )
      await t.resolves(cluster.remove('MachineConfig', name), 'and deleted')
    }
    await server.stop()
    t.match(await apply('50-relative', INVALID), { code: 0 }, 'fails open')
  })
})
