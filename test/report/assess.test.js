import { NO_INPUTS } from '../../dist/src/report/input-facts.js'
import { ignition, textFile, withFiles2 } from '../helpers/manifests.js'
import t from '../helpers/tap.js'
import {
  BROKEN,
  conditionOf,
  findingsWith,
  HIDDEN_SET,
  IN_SPEC_2,
  inputsWith,
  NEEDS_3_2,
  OLD_NODE,
  OLD_SET,
  report,
  requiring,
  seen,
  serving,
} from './situations.js'

t.test('conditions say who and why', async (t) => {
  const unchecked = 'nothing known blocks the next minor upgrade, but not everything was checked'
  const noCluster = 'neither a cluster nor a dump of one is read'
  for (const [given, type, status, message] of [
    [
      { policy: serving('4.21'), entries: OLD_NODE },
      'Upgradeable',
      'False',
      'pool worker is fetched in spec 2.2.0 by 10.0.0.7 (Ignition/0.33.0), and that spec retires in 4.21',
    ],
    [
      { policy: serving('4.21'), bootSources: OLD_SET },
      'Upgradeable',
      'False',
      'MachineSet old: boots from a pointer config in spec 2.2.0 (Secret worker-user-data), and spec 2 retires in 4.21',
    ],
    [
      { policy: { ...requiring('2.2'), ...serving('4.21') } },
      'Upgradeable',
      'False',
      'scaleup requires pool worker in a spec of 2.2, and from 4.21 on, none is served',
    ],
    [
      { policy: requiring('3.x', 'Worker') },
      'Upgradeable',
      'False',
      'scaleup requires pool Worker, and there is no such pool',
    ],
    [
      { policy: serving('4.21', '3.0'), problem: 'the disk is full' },
      'Upgradeable',
      'True',
      `${unchecked}. Nodes, holds and kubelet skew: ${noCluster}. Use of specs: the disk is full`,
    ],
    [
      { policy: { ...requiring('2.2'), ...serving('4.20') } },
      'ImplicitlyEnabledCapabilities',
      'True',
      'spec 2.2.0 retired in 4.20, but stays on because scaleup requires it',
    ],
    [
      { watchedDays: 3 },
      'Spec2InUse',
      'Unknown',
      'no node is known to have been served spec 2, but requests have been watched only since 2026-05-29 00:00 UTC, ' +
        'and the quiet period is 30d',
    ],
    [{ outage: { since: 0, cause: 'the API is down' } }, 'Degraded', 'True', 'the API is down'],
    [{ inputs: NO_INPUTS }, 'Available', 'False', 'the inputs are not loaded yet'],
  ]) {
    const condition = conditionOf(report(given), type)
    t.strictSame([condition.status, condition.message], [status, message], message)
  }
  const degraded = conditionOf(report({ inputs: BROKEN }), 'Degraded')
  t.equal(degraded.reason, 'InvalidInput')
  t.match(degraded.message, /^\S+mc\.yaml:\d+: MachineConfig 50-mine: spec\.config\.storage\.files\.0\.path: [^;]+$/)
})

t.test('pools by specs', async (t) => {
  const statesOf = (given) => Object.values(report(given).pools[0].specs).join(' ')
  const luks = 'retired retired retired refused refused served served served served served'
  t.equal(statesOf({ inputs: NEEDS_3_2, policy: serving() }), luks)
  t.equal(statesOf({ inputs: BROKEN }), Array(10).fill('broken').join(' '))
})

t.test('a range of specs limits the columns and the refusals', async (t) => {
  const refusalsFor = (specs) => findingsWith(report({ inputs: NEEDS_3_2, specs }), 'untranslatable')
  t.strictSame(report({ inputs: NEEDS_3_2, specs: ['3.1.0', '3.2.0'] }).pools[0].specs, {
    '3.1.0': 'refused',
    '3.2.0': 'served',
  })
  t.strictSame(
    refusalsFor(['3.1.0', '3.2.0']).map(({ message }) => message.split(':')[0]),
    ['pool worker cannot be served in 3.1.0'],
  )
  t.strictSame(refusalsFor(['3.2.0']), [])
})

t.test('a spec 2 MachineConfig comes with the command that migrates it', async (t) => {
  const untranslatable = await inputsWith(withFiles2(textFile('/a', 'a', { append: true })))
  for (const [inputs, translatable] of [
    [IN_SPEC_2, true],
    [untranslatable, false],
  ]) {
    const { file } = inputs.authored[0].manifest.place
    const command = `machine-config-server translate --to 3.2 --write ${file}`
    t.strictSame(report({ inputs }).spec2MachineConfigs, [{ name: '50-mine', spec: '2.2.0', translatable, command }])
  }

  const translate = 'machine-config-server translate --to 3.2'
  const [authored] = IN_SPEC_2.authored
  for (const [kept, remedy] of [
    [{ place: { path: [], file: "bob's files/a.yaml" } }, `Migrate it: ${translate} --write 'bob'\\''s files/a.yaml'`],
    [
      { isStored: true },
      `Migrate it (--strict stops if the nodes would reboot): oc get machineconfig 50-mine -o yaml | ${translate} --strict | oc replace -f -`,
    ],
    [{ via: 'pipe' }, `Migrate the file that it came from: ${translate} --write FILE`],
    [
      { via: 'wrapper', place: { path: [], file: 'a.yaml' } },
      `Migrate it (if it is text in a ConfigMap, first copy it to a file): ${translate} --write a.yaml`,
    ],
  ]) {
    const inputs = { ...IN_SPEC_2, authored: [{ ...authored, manifest: { ...authored.manifest, ...kept } }] }
    t.equal(findingsWith(report({ inputs }), 'spec2-machineconfig')[0].remedy, remedy)
  }
})

t.test('a MachineSet that cannot be read is named, with how to let the role read it', async (t) => {
  t.strictSame(findingsWith(report({ bootSources: HIDDEN_SET }), 'machineset-unknown'), [
    {
      severity: 'warning',
      code: 'machineset-unknown',
      rule: 'machineset-unknown',
      object: 'MachineSet gpu',
      message: 'the spec of its pointer config in Secret gpu-user-data is unknown: the role may not read its Secret',
      remedy: "Add gpu-user-data to the resourceNames of this server's Role in openshift-machine-api.",
    },
  ])
})

t.test('a spec 2 MachineSet is an error once spec 2 is off', async (t) => {
  const errorsUnder = (policy) => findingsWith(report({ bootSources: OLD_SET, policy }), 'boot-source-failing').length
  t.strictSame([{}, serving()].map(errorsUnder), [0, 1])
})

t.test('what the running release refuses is an error', async (t) => {
  const inputs = await inputsWith(ignition('3.5.0'))
  const refusalsIn = (release) =>
    findingsWith(report({ inputs, release }), 'operator-rejects').map(({ severity }) => severity)
  t.strictSame(['4.18', '4.19', ''].map(refusalsIn), [['error'], [], []])
})

t.test('the remedy names a spec that the policy keeps', async (t) => {
  const remedyFor = (inputs, machineConfigs, release) => {
    const made = report({ inputs, policy: { retire: [{ machineConfigs, in: release }] } })
    return (made.blockers[0] ?? findingsWith(made, 'retired-machineconfig')[0]).remedy
  }
  for (const release of ['4.20', '4.21']) {
    t.match(
      remedyFor(IN_SPEC_2, '<3.4', release),
      /^Migrate it: machine-config-server translate --to 3\.4 --write \S+$/,
    )
    t.equal(remedyFor(NEEDS_3_2, '<3.4', release), 'Set spec.config.ignition.version to 3.4.0.')
  }
})

t.test('a refused client needs another boot image only if its spec is the cause', async (t) => {
  const remedyFor = (inputs) =>
    findingsWith(report({ inputs, refused: [seen('3.1.0', 0)] }), 'client-refused')[0].remedy
  t.equal(remedyFor(BROKEN), 'Fix the input that is named. A node retries by itself.')
  t.match(remedyFor(NEEDS_3_2), /^Update the boot image /)
})
