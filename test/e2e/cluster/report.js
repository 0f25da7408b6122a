import { openBrowser } from '../../helpers/browser.js'
import { file } from '../../helpers/files.js'
import { testWithCluster } from '../../helpers/kubernetes.js'
import {
  clusterVersion,
  MACHINE_NAMESPACE,
  machineSet,
  node,
  userDataSecret,
} from '../../helpers/kubernetes-objects.js'
import { controllerConfig, GROUP, ignition, machineConfig, renderedPool, withFiles } from '../../helpers/manifests.js'
import { needs } from '../../helpers/programs.js'
import { NEW_NODE, OLD_NODE } from '../../helpers/server.js'
import t from '../../helpers/tap.js'
import { until } from '../../helpers/wait.js'

const POOLS = ['worker', ...Array.from({ length: 29 }, (_, index) => `zone-${index}`)]
const pointer = (spec) => ignition(spec, { passwd: { users: [{ name: 'core', passwordHash: 's3cret' }] } })

testWithCluster(t, "the report of a server that runs under deploy/'s role", async (t, cluster) => {
  await cluster.create(
    controllerConfig(),
    machineConfig('rendered-1', undefined, withFiles()),
    ...POOLS.map((name) => renderedPool(name, 'rendered-1', { paused: name === 'zone-0' })),
    clusterVersion('4.21.3'),
    userDataSecret('worker-user-data', pointer('2.2.0')),
    userDataSecret('gpu-user-data', pointer('3.2.0')),
    machineSet('old', 'worker-user-data', 0),
    machineSet('gpu', 'gpu-user-data', 2),
  )
  const policy = file('policy.yaml', { quietFor: '1s', retire: [{ serving: '2.x', in: '5.0' }] })
  const server = await cluster.serve(t, 'ours', `--policy=${policy}`)
  const statusWhen = (accepts) =>
    until(async () => {
      const status = await server.status()
      return accepts(status) && status
    }, accepts.toString())
  const upgradeTo = (version, state, from) => {
    const history = [
      { state, version },
      { state: 'Completed', version: from },
    ]
    return cluster.patchStatus('ClusterVersion', 'version', clusterVersion(version, history).status)
  }

  await t.test('MachineSets are named, with what the role may read of them', async (t) => {
    const { machineSets, spec2, release, blockers } = await statusWhen(
      (status) => status.machineSets.length > 0 && status.release,
    )
    t.strictSame(machineSets, [
      {
        name: 'gpu',
        replicas: 2,
        secret: 'gpu-user-data',
        unknown: 'the role may not read its Secret',
        forbidden: true,
      },
      { name: 'old', replicas: 0, secret: 'worker-user-data', spec: '2.2.0' },
    ])
    t.strictSame([spec2.answer, release, blockers], ['no', '4.21', []])
  })

  await t.test('the release is followed through an upgrade, and then the MachineSet blocks the next', async (t) => {
    await upgradeTo('4.22.0', 'Partial', '4.21.3')
    t.equal((await statusWhen(({ upgradingTo }) => upgradingTo === '4.22.0')).release, '4.21')
    await upgradeTo('4.22.0', 'Completed', '4.21.3')
    const { blockers } = await statusWhen(({ release }) => release === '4.22')
    t.strictSame(
      blockers.map(({ object }) => object),
      ['MachineSet old'],
    )
  })

  await t.test('a boot is matched to the Node that joins', async (t) => {
    await server.get('/config/worker', NEW_NODE, { localAddress: '127.0.0.7' })
    const joiner = node('w-7', 'worker', 'rendered-1')
    joiner.status.addresses = [{ type: 'InternalIP', address: '127.0.0.7' }]
    await cluster.create(joiner)
    const [boot] = (await statusWhen(({ boots }) => boots[0]?.joined)).boots
    t.strictSame([boot.address, boot.config, boot.outcome, boot.node], ['127.0.0.7', 'rendered-1', 'served', 'w-7'])
  })

  await t.test('the page shows nodes and holds', needs('chromium'), async (t) => {
    const hold = JSON.stringify({ since: '2026-01-02T03:04:05+01:00', reason: '<b>Disk</b> swap' })
    await cluster.create(node('z-1', 'zone-0', 'rendered-0', { annotations: { [`${GROUP}/hold`]: hold } }))
    await statusWhen(({ holds }) => holds.length > 0)
    const browser = await openBrowser(t)
    await browser.visit(server.urls.metrics, { width: 390, height: 844 })
    t.strictSame(await browser.textsOf('#holds td'), ['z-1', 'zone-0', '2026-01-02 02:04:05', '<b>Disk</b> swap'])
    t.equal((await browser.textsOf('#nodes td')).join(' '), 'worker no 1 1 0 0 0 zone-0 yes 1 0 0 0 1')
    t.strictSame(await browser.textsOf('#boot-sources td:first-child b'), ['gpu', 'old'])
    t.strictSame(await browser.textsOf('#machines td[data-head=Node]'), ['w-7'])
    t.equal((await browser.textsOf('#pools b')).length, 30)
    t.equal(await browser.evaluate(() => document.documentElement.scrollWidth <= innerWidth), true)
  })

  await t.test('spec 2 turns off once no MachineSet can need it', async (t) => {
    await upgradeTo('5.0.0', 'Completed', '4.22.0')
    const { capabilities } = await statusWhen((status) => status.capabilities[0].state !== 'on')
    t.equal(capabilities[0].keptBecause, 'MachineSet old boots from a spec 2 pointer config')

    const { data } = userDataSecret('worker-user-data', pointer('3.2.0'))
    await cluster.patch('Secret', 'worker-user-data', { data }, MACHINE_NAMESPACE)
    const { spec2 } = await statusWhen(({ machineSets }) => machineSets[1].spec === '3.2.0')
    t.equal(spec2.answer, 'unknown')

    await cluster.remove('MachineSet', 'gpu', MACHINE_NAMESPACE)
    await statusWhen((status) => status.spec2.answer === 'off')
    t.equal((await server.get('/config/worker', OLD_NODE)).status, 503)
  })

  t.notMatch(JSON.stringify(await server.status()) + server.stderr, 's3cret', 'no Secret is shown')
})
