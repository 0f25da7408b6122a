import { execFileSync } from 'node:child_process'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { DAEMON_ERRORS, daemonErrorIn } from '../../dist/src/stuck/daemon-errors.js'
import { directory } from '../helpers/files.js'
import { GATHER, mustGather, yamlOf } from '../helpers/inputs.js'
import { daemonAnnotations, machineConfigOperator, NAMESPACE } from '../helpers/kubernetes-objects.js'
import { GROUP, ignition, machineConfig, renderedPool } from '../helpers/manifests.js'
import { cli, MAIN } from '../helpers/processes.js'
import t from '../helpers/tap.js'
import {
  answerOf,
  budget,
  CHRONY,
  CONFIGS,
  degraded,
  draining,
  dumpOf,
  minutesAgo,
  NEW,
  OLD,
  podOn,
  rendered,
  updatingPool,
  workerOn,
} from './clusters.js'

const why = (asked, objects, ...flags) => answerOf(['why', asked ?? [], flags].flat(), dumpOf([...CONFIGS, ...objects]))
const onDisk = (error) => `unexpected on-disk state validating against ${OLD}: ${error}`
const DRIFT = onDisk('content mismatch for file "/etc/chrony.conf"')

const REASONS = [
  [DRIFT, 'drift', '/etc/chrony.conf has been changed'],
  [onDisk('could not stat file "/etc/chrony.conf": lstat: no such file'), 'drift', 'is missing'],
  [
    onDisk('mode mismatch for file: "/etc/chrony.conf"; expected: -rw-r--r--/420/0644; received: -rw-------/384/0600'),
    'drift',
    'chmod 0644 /etc/chrony.conf',
  ],
  [
    onDisk('unit "a.service" expected enabled=true, but systemd reports disabled'),
    'drift',
    'systemctl enable a.service',
  ],
  [
    onDisk('unit "a.service" expected enabled=false, but systemd reports enabled'),
    'drift',
    'systemctl disable a.service',
  ],
  [onDisk('invalid unit masked setting. path: "/etc/systemd/system/a.service"'), 'drift', 'systemctl mask'],
  [onDisk('missing expected kernel arguments: [nosmt]'), 'drift', 'rpm-ostree kargs'],
  [onDisk('expected target osImageURL "a", have "b"'), 'os-update', 'another OS image'],
  ['failed to update OS to quay.io/a: error: Transaction in progress: rebase', 'os-update', 'restart rpm-ostreed'],
  ['failed to update OS to quay.io/a: unauthorized', 'os-update', 'pull secret'],
  ['error pulling extensions image quay.io/a: timed out', 'os-update', 'pull secret'],
  [`unexpected on-disk state validating against ${OLD}`, 'drift', "Read the daemon's log"],
  ['bootstrap generated MC rendered-worker-0 vs In-cluster generated MC x', 'install-mismatch', 'bootstrapconfigdiff'],
  ['machineconfig.machineconfiguration.openshift.io "rendered-worker-0" not found', 'missing-config', 'from a backup'],
  [`can't reconcile config ${OLD} with ${NEW}: ignition disks section contains changes`, 'irreconcilable', 'Undo'],
  ['failed to drain node: w0 after 1 hour', 'drain', 'oc get pdb -A'],
  ['failed to uncordon node: w0 after 10 minutes', 'drain', 'does not uncordon'],
  [
    'error enabling units: Failed to enable unit: Unit file a.service does not exist.',
    'unit',
    'MachineConfig 50-chrony',
  ],
  ['reboot command failed, something is seriously wrong', 'reboot', 'journalctl'],
  ['something new', 'unknown', 'machine-config-daemon'],
]

t.test('each error of the daemon is a failure, with its cause and a fix', async (t) => {
  for (const [reason, cause, said] of REASONS) {
    const answer = await why('w0', [updatingPool(1), degraded('w0', reason)])
    t.match(answer, { code: 1, stderr: /^$/, joined: true, state: 'stuck', stuck: [{ cause, nodes: ['w0'] }] }, reason)
    t.match(JSON.stringify(answer.stuck), said)
  }
  t.strictSame([...new Set(REASONS.flatMap(([reason]) => daemonErrorIn(reason)?.error ?? []))], DAEMON_ERRORS)
})

t.test('the first fix for drift writes the expected bytes, and the second says that it reboots', async (t) => {
  const saved = directory({ 'config.yaml': yamlOf(rendered(OLD, 1)) })
  for (const [path, contents] of [
    ['/etc/chrony.conf', 'pool a\n'],
    ['/etc/systemd/system/a.service.d/10-a.conf', '[Service]\nNice=1\n'],
  ]) {
    const node = degraded('w0', onDisk(`content mismatch for file "${path}"`))
    const [{ evidence, fixes }] = (await why('w0', [updatingPool(1), node])).stuck
    t.match(evidence.join(), 'It belongs to MachineConfig 50-chrony.')
    t.match(fixes, [/without a reboot/, /reboots the node.*machine-config-daemon-force/])
    // This `oc` gives the config, and keeps what would be sent to the node.
    const script = `
      oc() { if [ "$2" = mc ]; then cat config.yaml; elif [ "$2" = pods ]; then echo pod/daemon; else cat > restored; echo "$@" > arguments; fi; }
      machine-config-server() { "${process.execPath}" "${MAIN}" "$@"; }
      ${fixes[0].slice(fixes[0].indexOf('f='))}`
    execFileSync('bash', ['-ec', script], { cwd: saved, stdio: 'pipe' })
    t.equal(readFileSync(join(saved, 'restored'), 'utf8'), contents)
    t.match(readFileSync(join(saved, 'arguments'), 'utf8'), `pod/daemon -- chroot /rootfs sh -c cat > ${path}\n`)
  }
})

t.test('a reason is hidden as diff hides text, and check never has it', async (t) => {
  const objects = [updatingPool(1), degraded('w0', 'odd: {"auths": {"a": "s3cret"}}')]
  const shows = async (...flags) => JSON.stringify(await why('w0', objects, ...flags)).includes('s3cret')
  t.strictSame([await shows(), await shows('--show-text'), await shows('--show-secrets')], [false, false, true])
  for (const reason of ['refused {"auth":"s3cret"}', 'bad source data:text/plain;base64,s3cret'])
    t.notMatch(JSON.stringify(await why('w0', [updatingPool(1), degraded('w0', reason)], '--show-text')), 's3cret')
  const report = await answerOf(['check'], dumpOf([...CONFIGS, ...objects]))
  t.match(report.stuck, [{ cause: 'unknown', pool: 'worker', nodes: ['w0'] }])
  t.notMatch(JSON.stringify(report), 's3cret')
})

t.test('with no argument, each cause has one entry', async (t) => {
  const nodes = [degraded('w0', DRIFT), degraded('w1', DRIFT), degraded('w2', 'failed to update OS to a')]
  const { code, stuck } = await why(undefined, [updatingPool(3), ...nodes])
  t.strictSame([code, stuck.map(({ nodes }) => nodes)], [1, [['w0', 'w1'], ['w2']]])
  t.match((await why('w1', [updatingPool(3), ...nodes])).stuck[0].fixes[0], 'nodeName=w1')
  const { stdout } = await cli(['why', '--from', dumpOf([...CONFIGS, updatingPool(3), ...nodes])])
  t.match(stdout, 'Run why on each other node')
})

t.test('a pool that stalls in silence names what holds it', async (t) => {
  const waiting = workerOn('w1', OLD)
  const isTrue = (type) => [{ type, status: 'True' }]
  for (const [pool, other, cause, said] of [
    [updatingPool(2), workerOn('w0', NEW, { spec: { unschedulable: true } }), 'cordoned', 'oc adm uncordon w0'],
    [updatingPool(2), workerOn('w0', NEW, { conditions: { Ready: 'Unknown' } }), 'not-ready', 'oc describe node w0'],
    [updatingPool(2, { paused: true }), workerOn('w0', NEW), 'paused', 'can reboot them'],
    [updatingPool(2, {}, isTrue('BuildFailed')), workerOn('w0', NEW), 'image-build', 'machineosbuilds'],
  ]) {
    for (const asked of ['pool/worker', 'w1']) {
      const answer = await why(asked, [pool, other, waiting])
      t.match(answer, { code: 1, stuck: [{ cause, fixes: [said] }] }, `${cause} for ${asked}`)
    }
  }
})

t.test('what is done or on its way exits with 0', async (t) => {
  const working = workerOn('w0', OLD, { annotations: daemonAnnotations(OLD, NEW, 'Working') })
  const moving = [updatingPool(2), working, workerOn('w1', OLD)]
  t.match(await why('w1', moving), { code: 0, state: 'updating', verdict: /waits for its turn, behind .*w0/ })
  t.match(await why('pool/worker', moving), { code: 0, state: 'updating', stderr: /^$/ })
  const cordoned = workerOn('w0', NEW, { spec: { unschedulable: true } })
  t.match(await why(undefined, [updatingPool(2, { maxUnavailable: 2 }), cordoned, workerOn('w1', OLD)]), { code: 0 })
  t.match(await why(undefined, [updatingPool(1, { paused: true }), workerOn('w0', NEW)]), { code: 0, state: 'done' })
  t.match(await why(undefined, [updatingPool(2), workerOn('w0', NEW)]), { code: 1, state: 'unknown' })
})

t.test('a node that is NotReady has joined', async (t) => {
  const answer = await why('w0', [updatingPool(1), workerOn('w0', NEW, { conditions: { Ready: 'False' } })])
  t.match(answer, { code: 1, joined: true, failedStep: undefined, stuck: [{ cause: 'not-ready' }] })
})

t.test('a failed render and an irreconcilable change name the MachineConfig and the field', async (t) => {
  const disks = [{ device: '/dev/sdb', wipeTable: true }]
  const adding = machineConfig('70-disk', 'worker', ignition('3.2.0', { storage: { disks } }))
  const failed = updatingPool(1, {}, [{ type: 'RenderDegraded', status: 'True' }])
  const { stuck } = await why('pool/worker', [failed, workerOn('w0', NEW), adding])
  t.match(stuck, [{ cause: 'render' }])
  t.match(stuck[0].evidence.join(), /70-disk.*storage\.disks/)

  const wanted = rendered(NEW, 2, { ...CHRONY, storage: { ...CHRONY.storage, disks } })
  const refusing = degraded('w0', `can't reconcile config ${OLD} with ${NEW}: disks`, 'Unreconcilable')
  const answer = await answerOf(
    ['why', 'w0'],
    dumpOf([...CONFIGS.slice(0, -1), wanted, adding, updatingPool(1), refusing]),
  )
  t.match(answer.stuck[0].evidence.join(), /70-disk.*storage\.disks/)
})

t.test('a blocked drain is named from its first minute', async (t) => {
  const cluster = [...CONFIGS, updatingPool(1), draining('w0')]
  const gathered = (objects, files) =>
    answerOf(['why', 'w0'], directory({ ...mustGather([...cluster, ...objects]), ...files }))
  const byBudget = { code: 1, stuck: [{ summary: /pod shop\/db-0, whose PodDisruptionBudget shop\/db / }] }
  t.match(await gathered([budget('shop'), podOn('w0', 'shop')]), byBudget)
  t.match(await why('w0', [updatingPool(1), draining('w0'), budget('shop'), podOn('w0', 'shop')]), byBudget)
  for (const objects of [[], [budget('shop', 1), podOn('w0', 'shop')], [budget('shop'), podOn('w9', 'shop')]])
    t.match(await gathered(objects), { code: 0, hints: [/takes long/, /oc logs/, /oc get pdb -A/] })

  const container = 'machine-config-controller'
  const logged = (...lines) => ({
    [`${GATHER}/namespaces/${NAMESPACE}/pods/${container}-1/${container}/${container}/logs/current.log`]: [
      'I0601 02:10:00.0 1 drain_controller.go:173] node w0: initiating drain',
      `E0601 02:10:01.0 1 drain_controller.go:144] error when evicting pods/"db-0" -n "shop" (will retry after 5s): Cannot evict pod as it would violate the pod's disruption budget.`,
      ...lines,
    ].join('\n'),
  })
  t.match(await gathered([], logged()), { code: 1, stuck: [{ summary: /shop\/db-0, whose eviction/ }] })
  t.match(await gathered([], logged('node w0: Evicted pod shop/db-0')), { code: 0 })
  t.match(await why('w0', [updatingPool(1), draining('w0', 20)]), { code: 1, stuck: [{ summary: /takes long/ }] })
})

t.test(
  'a budget that waits for a pod to come back gets time, and that of etcd is never to be passed over',
  async (t) => {
    const namespace = 'openshift-etcd'
    const recovering = budget(namespace)
    Object.assign(recovering.status, { expectedPods: 3, currentHealthy: 2, desiredHealthy: 2 })
    const after = (minutes) =>
      why(undefined, [updatingPool(1), draining('w0', minutes), recovering, podOn('w0', namespace)])
    t.match(await after(1), { code: 0, state: 'updating', hints: [/waits for pod openshift-etcd\/db-0/] })
    t.match(await after(20), { code: 1, stuck: [{ fixes: { length: 1, 0: /Do not delete this pod/ } }] })
  },
)

t.test('why says that all is done only if it understood everything', async (t) => {
  const done = [updatingPool(1), workerOn('w0', NEW)]
  const hung = draining('w0', 180)
  hung.metadata.annotations[`${GROUP}/lastAppliedDrain`] = `drain-${NEW}`
  const unreported = workerOn('w0', NEW)
  Object.assign(unreported.metadata, { annotations: {}, creationTimestamp: minutesAgo(180) })
  const labels = { 'node-role.kubernetes.io/a': '', 'node-role.kubernetes.io/b': '' }
  const torn = [renderedPool('a', NEW), renderedPool('b', NEW), workerOn('w1', NEW, { labels })]
  for (const [objects, state, said] of [
    [[updatingPool(1), hung], 'stuck', 'its update does not end'],
    [[updatingPool(1), unreported], 'stuck', 'has never reported'],
    [[...done, ...torn], 'stuck', 'Node w1 gets no updates'],
    [[updatingPool(1), workerOn('w0', 'rendered-worker-0')], 'unknown', 'Nodes need rendered-worker-0'],
    [[updatingPool(1), workerOn('w0', NEW, { spec: { unschedulable: true } })], 'done', 'w0 is cordoned'],
  ]) {
    const answer = await why(undefined, objects)
    t.match([answer.state, JSON.stringify(answer)], [state, said], said)
  }
  const failing = CONFIGS.map((one) =>
    one.kind === 'ClusterOperator' ? machineConfigOperator({ Degraded: 'True' }) : one,
  )
  t.match(await answerOf(['why'], dumpOf([...failing, ...done])), { code: 1, verdict: 'The operator is Degraded' })
  t.match(await cli(['why', '--from', dumpOf([...CONFIGS, done[1]])]), { code: 1, stderr: 'no running pool is known' })
  t.notMatch(JSON.stringify(await answerOf(['check'], dumpOf([...CONFIGS, ...done]))), 'left-out')
})

t.test('check --to is blocked by what is stuck, and warns of what would stall', async (t) => {
  const check = (objects, ...flags) => answerOf(['check', ...flags], dumpOf([...CONFIGS, ...objects]))
  const [first, second] = (await check([updatingPool(1), degraded('w0', DRIFT)], '--to=5.0')).upgrade
  t.match(first, { verdict: 'blocked', blockers: [{ code: 'stuck', message: /^node w0: \/etc\/chrony.conf has/ }] })
  t.strictSame(second.blockers, [])
  t.match((await check([updatingPool(1, { paused: true }), workerOn('w0', OLD)], '--to=4.22')).upgrade, [
    { verdict: 'clear' },
  ])

  const stalling = [
    updatingPool(2),
    workerOn('w0', NEW, { spec: { unschedulable: true } }),
    workerOn('w1', NEW),
    budget('shop'),
    machineConfig('70-image', 'worker', undefined, { osImageURL: 'quay.io/a/os@sha256:00' }),
  ]
  const stallsIn = ({ findings }) => findings.filter(({ code }) => code === 'would-stall').map(({ message }) => message)
  const asked = await check(stalling, '--to=4.22')
  t.equal(asked.upgrade[0].verdict, 'clear')
  t.match(stallsIn(asked).sort(), [/shop\/db allows no disruption/, /w0 is cordoned/, /pins the OS image/])
  t.strictSame(stallsIn(await check(stalling)), [])
  const { findings } = await check([...stalling, budget('openshift-etcd')], '--to=4.22')
  t.match(
    findings.filter(({ message }) => message.includes('openshift-etcd')),
    { length: 1, 0: { remedy: /Do not change these budgets/ } },
  )
})

t.test('a pool that does not exist is an error that lists the pools', async (t) => {
  const from = dumpOf([...CONFIGS, updatingPool(1), workerOn('w0', NEW)])
  t.match(await cli(['why', 'pool/gpu', '--from', from]), { code: 1, stderr: 'the pools are: worker' })
  t.match(await cli(['why', 'worker', '--from', from]), { code: 1, stderr: 'write pool/worker' })
})
