import { Api } from '../../../dist/src/kubernetes/api.js'
import * as calls from '../../../dist/src/rollout/state.js'
import { file } from '../../helpers/files.js'
import { testWithCluster } from '../../helpers/kubernetes.js'
import { daemonAnnotations, machineConfigOperator, node } from '../../helpers/kubernetes-objects.js'
import { controllerConfig, GROUP, machineConfig, renderedPool, withFiles } from '../../helpers/manifests.js'
import { cli, inProcess } from '../../helpers/processes.js'
import { NEW_NODE } from '../../helpers/server.js'
import t from '../../helpers/tap.js'
import { until } from '../../helpers/wait.js'

const HOLD = `${GROUP}/hold`
const [OLD, NEW] = ['rendered-old', 'rendered-new']
const HELD = { annotations: { [HOLD]: 'by oc' } }

const pausedPool = (name, spec) => renderedPool(name, OLD, { configuration: { name: NEW }, paused: true, ...spec })

testWithCluster(t, 'nodes', async (t, cluster) => {
  await cluster.create(
    controllerConfig(),
    machineConfig(OLD, undefined, withFiles()),
    machineConfig(NEW, undefined, withFiles()),
    pausedPool('worker'),
  )
  const server = await cluster.serve(t, 'ours', '--payload-version=4.21.0')
  const { startInProcess } = await inProcess()
  const kubeconfig = `--kubeconfig=${cluster.kubeconfigs.admin}`
  const start = (...args) => startInProcess([...args, kubeconfig])
  const run = (...args) => cli([...args, kubeconfig])
  const annotate = (name, annotations) => cluster.patch('Node', name, { metadata: { annotations } })
  const holdOn = async (name) => (await cluster.get('Node', name)).metadata.annotations[HOLD]
  const reportWith = (accepts) =>
    until(async () => {
      const report = await server.status()
      return accepts(report) && report
    }, accepts.toString())

  /** The nodes that were told to update and are not done. */
  const updating = async () =>
    (await cluster.get('Node')).items
      .filter(
        ({ metadata: { annotations } }) =>
          annotations[`${GROUP}/desiredConfig`] !== annotations[`${GROUP}/currentConfig`],
      )
      .map(({ metadata }) => metadata.name)

  /** Stands in for the daemons: waits until exactly these nodes are told to update, and then ends their update. */
  async function daemons(names, state = 'Done') {
    await until(async () => (await updating()).join() === names.join(), `${names.join()} to be updating`)
    for (const name of names) await annotate(name, daemonAnnotations(OLD, NEW, 'Working'))
    for (const name of names) await annotate(name, daemonAnnotations(state === 'Done' ? NEW : OLD, NEW, state))
  }

  async function reset(spec, ...nodes) {
    await cluster.remove('Node')
    await cluster.patch('MachineConfigPool', 'worker', {
      spec: { paused: true, maxUnavailable: null, configuration: { name: NEW }, ...spec },
    })
    await cluster.create(...nodes)
  }
  const workers = (...names) => names.map((name) => node(name, 'worker', OLD))

  await t.test('hold and unhold', async (t) => {
    await reset({}, ...workers('a'))
    t.match(await run('hold', 'a', '--reason', 'a long job'), { code: 0, stdout: 'a is held since', stderr: /^$/ })
    const { since } = JSON.parse(await holdOn('a'))
    t.strictSame((await reportWith(({ holds }) => holds.length > 0)).holds, [
      { node: 'a', pool: 'worker', since, reason: 'a long job' },
    ])
    t.equal(await server.metric('mcs_node_hold_start_timestamp_seconds', { node: 'a' }), Date.parse(since) / 1000)

    await annotate('a', { [HOLD]: JSON.stringify({ since: '2020-01-01T00:00:00Z' }) })
    await cluster.patch('MachineConfigPool', 'worker', { spec: { paused: false } })
    t.match(
      await run('hold', 'a', '--reason', 'still'),
      { code: 0, stdout: 'since 2020', stderr: 'pool worker is not paused' },
      'holding again keeps the time',
    )
    for (const code of ['hold-too-old', 'hold-ineffective'])
      t.ok(await until(() => server.metric('mcs_findings', { code, pool: 'worker' })), code)

    t.match(await run('unhold', 'a'), { code: 0, stdout: 'no longer held' })
    t.equal(await holdOn('a'), undefined)
    t.match(await run('hold', 'absent'), { code: 1, stderr: 'there is no node absent' })
    t.match(
      await cli(['hold', 'a', `--kubeconfig=${cluster.kubeconfigs.ours}`]),
      { code: 1, stderr: '403' },
      "the server's role cannot",
    )
  })

  await t.test('the report, the page and metrics count nodes, and nothing is rendered again', async (t) => {
    await server.get('/config/worker', NEW_NODE)
    const renders = await server.metric('mcs_render_duration_seconds_count')
    await reset(
      {},
      node('done', 'worker', NEW),
      node('busy', 'worker', OLD, { annotations: daemonAnnotations(OLD, NEW, 'Working') }),
      node('broken', 'worker', OLD, { annotations: daemonAnnotations(OLD, NEW, 'Degraded') }),
      node('kept', 'worker', OLD, HELD),
    )
    const { pools, holds } = await reportWith((report) => report.holds[0]?.node === 'kept')
    t.strictSame(pools[0].nodes, { total: 4, updated: 1, updating: 1, degraded: 1, held: 1 })
    t.match(holds, [{ reason: 'by oc', since: /^\d{4}-/ }])
    for (const [state, count] of Object.entries(pools[0].nodes))
      t.equal(await server.metric('mcs_pool_nodes', { pool: 'worker', state }), count)
    t.match(await (await fetch(`${server.urls.metrics}/status`, { headers: { accept: 'text/html' } })).text(), 'kept')
    await server.get('/config/worker', NEW_NODE)
    t.equal(await server.metric('mcs_render_duration_seconds_count'), renders)
  })

  await t.test('rollout keeps within maxUnavailable, survives interruption, and leaves held nodes', async (t) => {
    await reset(
      { maxUnavailable: '50%' },
      node('a-cordoned', 'worker', NEW, { spec: { unschedulable: true } }),
      ...workers('b', 'c', 'd', 'e'),
      node('f', 'worker', OLD, HELD),
    )
    const { metadata } = await cluster.get('Node', 'b')
    t.match(await run('rollout', 'worker', '--dry-run'), {
      code: 0,
      stdout: /at most 3 at a time:\n {2}1. b\n {2}2. c\n {2}3. d\n {2}4. e\nHeld, and left alone: f/,
    })
    t.strictSame((await cluster.get('Node', 'b')).metadata, metadata)

    t.match(await run('rollout', 'worker', '--timeout=2s'), { code: 1, stderr: 'timed out' })
    const rollout = start('rollout', 'worker')
    await until(() => rollout.stdout.includes('waiting for a-cordoned (unschedulable), b (updating), c (updating)'))
    await annotate('e', HELD.annotations)
    await daemons(['b', 'c'])
    await daemons(['d'])
    t.match(await rollout.ended, { code: 0, stdout: /4 of 6 nodes at rendered-new\nOnly held nodes remain: e, f/ })
    t.strictSame(await updating(), [])
    await reportWith(({ pools }) => pools[0].nodes.updated === 4)
    t.match(await server.condition('NodesUpdated'), { status: 'False' }, 'a pool with a held node behind is not done')
  })

  await t.test(
    'rollout stops at a degraded node, waits out the API server, and ends when all is updated',
    async (t) => {
      await reset({}, ...workers('a', 'b'))
      const stopped = run('rollout', 'worker')
      await daemons(['a'], 'Unreconcilable')
      t.match(await stopped, { code: 1, stderr: 'node a is Unreconcilable' })
      await daemons(['a'])

      const rollout = start('rollout', 'worker')
      await until(() => rollout.stdout.includes('updating b'))
      await cluster.killApiServer()
      await until(() => rollout.stderr.includes('retrying'))
      await cluster.startApiServer()
      await daemons(['b'])
      t.match(await rollout.ended, { code: 0, stdout: 'Pool worker is updated.' })
    },
  )

  await t.test('rollout leaves a node that booted into a custom pool, and drops an old image', async (t) => {
    const infra = machineConfig('rendered-infra', undefined, withFiles())
    await cluster.create(pausedPool('infra'))
    const { apiVersion, kind, metadata } = await cluster.get('MachineConfigPool', 'infra')
    infra.metadata.ownerReferences = [{ apiVersion, kind, name: 'infra', uid: metadata.uid }]
    await cluster.create(infra)
    const firstBoot = { [`${GROUP}/firstPivotConfig`]: 'rendered-infra' }
    const images = { [`${GROUP}/currentImage`]: 'layered', [`${GROUP}/desiredImage`]: 'layered' }
    await reset(
      {},
      node('layered', 'worker', NEW, { annotations: images }),
      node('returned', 'worker', OLD, { annotations: { ...firstBoot, [`${GROUP}/customPoolLabelsApplied`]: '' } }),
      node('unlabelled', 'worker', 'rendered-infra', { annotations: firstBoot }),
    )
    const rollout = start('rollout', 'worker')
    await until(() => rollout.stdout.includes('waiting for layered (updating)'))
    t.equal((await cluster.get('Node', 'layered')).metadata.annotations[`${GROUP}/desiredImage`], undefined)
    await annotate('layered', { [`${GROUP}/currentImage`]: null })
    await daemons(['returned'])

    const { code, stdout } = await rollout.ended
    t.strictSame(
      [code, ...stdout.split('\n').slice(-5, -1)],
      [
        0,
        '2 of 3 nodes at rendered-new',
        'Pool worker is updated.',
        'Left alone: unlabelled booted into pool infra, and does not have its label yet.',
        '  Label it with: oc label node unlabelled node-role.kubernetes.io/infra=',
      ],
    )
    t.strictSame(await updating(), [])
    await cluster.remove('MachineConfigPool', 'infra')
  })

  await t.test('a hold that is placed between the read and the write wins', async (t) => {
    await reset({}, ...workers('a'))
    const api = await Api.connect(cluster.kubeconfigs.admin)
    const [read] = await calls.listNodes(api)
    await annotate('a', HELD.annotations)
    t.equal(await calls.annotate(api, read, { [`${GROUP}/desiredConfig`]: NEW }), false)
    t.strictSame(await updating(), [])
  })

  await t.test('rollout refuses', async (t) => {
    const pools = {
      master: {},
      running: { paused: false },
      layered: {},
      lost: { configuration: { name: 'rendered-lost' } },
    }
    await reset({}, ...Object.keys(pools).map((name) => node(name, name, OLD)))
    await cluster.create(...Object.entries(pools).map(([name, spec]) => pausedPool(name, spec)), {
      kind: 'MachineOSConfig',
      metadata: { name: 'os' },
      spec: { machineConfigPool: { name: 'layered' } },
    })
    for (const [pool, stderr] of Object.entries({
      master: 'control plane',
      running: 'not paused',
      layered: 'is layered',
      lost: 'rendered-lost, does not exist',
      absent: 'there is no pool',
    })) {
      t.match(await run('rollout', pool), { code: 1, stderr }, pool)
    }
    t.strictSame(await updating(), [])
    for (const name of Object.keys(pools)) await cluster.remove('MachineConfigPool', name)
  })

  await t.test('kubelet skew', async (t) => {
    const { minor } = await cluster.call('GET', '/version')
    const behind = (minors) => ({ kubelet: `v1.${Number.parseInt(minor) - minors}.2+abc` })
    const check = (...args) => run('check', '--payload-version=4.21.0', ...args)
    await cluster.create(machineConfigOperator())
    await reset({}, node('near', 'worker', OLD, behind(1)), node('parked', 'worker', OLD, { ...behind(0), ...HELD }))
    await reportWith(({ holds }) => holds[0]?.node === 'parked')
    t.match(await server.condition('Upgradeable'), { status: 'True' })
    t.match(await check('--to=5.0'), {
      code: 1,
      stdout: /To 4.22: clear\nTo 5.0: 2 blockers\n.*near.*\n.*unpause pool worker.*\n.*parked.*\n.*lift the hold/,
    })

    await cluster.create(node('far', 'worker', OLD, behind(2)))
    await reportWith(({ pools }) => pools[0].nodes.total === 3)
    t.match(await server.condition('Upgradeable'), {
      status: 'False',
      reason: 'KubeletSkew',
      message: /pool worker, the kubelet of far would/,
    })
    t.match(await check('--to=4.21.9'), { code: 0, stdout: 'never blocked' })
    t.match(await check('--to=4.22', `--policy=${file('policy.yaml', { maxKubeletSkew: 3 })}`), { code: 0 })

    const stock = await cluster.serve(t, 'stock')
    await until(async () => (await stock.condition('NodesUpdated')).message.includes('403'))
    t.match(
      [await stock.condition('NodesUpdated'), await stock.condition('Upgradeable')],
      [{ status: 'Unknown' }, { status: 'True' }],
      'unreadable nodes block nothing',
    )
    t.equal(await stock.metric('mcs_pool_nodes'), undefined)
  })
})
