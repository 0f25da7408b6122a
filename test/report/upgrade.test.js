import { nameOf, parseRelease } from '../../dist/src/core/versions.js'
import { kubernetesOf, upgradePath } from '../../dist/src/machineconfig/releases.js'
import { NO_INPUTS } from '../../dist/src/report/input-facts.js'
import { machineConfig, pool, textFile, withFiles2 } from '../helpers/manifests.js'
import t from '../helpers/tap.js'
import {
  conditionOf,
  fleetOf,
  machineSets,
  HIDDEN_SET,
  IN_SPEC_2,
  inputsWith,
  OLD_NODE,
  report,
  requiring,
  serving,
  worker,
} from './situations.js'

const OLD_FILE = withFiles2(textFile('/etc/a', 'a'))
const WHOLE_CLUSTER = { fleet: fleetOf(worker('w1')), bootSources: machineSets() }

/** Each step as its release, its verdict, the codes of its blockers and what it did not check. */
function walk(given) {
  return report({ ...WHOLE_CLUSTER, ...given }).upgrade.map(({ release, verdict, blockers, notChecked }) =>
    [release, verdict, ...blockers.map(({ code }) => code), ...notChecked.map(({ subject }) => subject)].join(' '),
  )
}

t.test('the path between releases', async (t) => {
  for (const [from, to, expected] of [
    ['4.20.3', '4.22', '4.21 4.22'],
    ['4.20.3', '4.20.9', ''],
    ['4.21', '5.1', '4.22 5.0 5.1'],
    ['4.21', '4.23', '4.22 4.23'],
    ['4.23', '5.0', '5.0'],
    ['4.21', '4.20', undefined],
    ['5.0', '4.23', undefined],
    ['5.2', '6.0', undefined],
    ['4.1', '4.999', undefined],
  ]) {
    t.equal(upgradePath(parseRelease(from), parseRelease(to))?.map(nameOf).join(' '), expected, `${from} to ${to}`)
  }
  const kubernetes = ['4.20', '4.23', '5.0', '6.0'].map((release) => kubernetesOf(parseRelease(release))?.minor)
  t.strictSame(kubernetes, [33, 36, 36, undefined])
})

t.test('an upgrade is walked step by step, across 4.22 and 5.0', async (t) => {
  const retire = [
    { machineConfigs: '2.x', in: '4.21' },
    { serving: '2.x', in: '4.23' },
    { serving: '<=3.1', in: '5.2' },
  ]
  const given = { policy: { retire, ...requiring('2.2 || 3.1') }, inputs: IN_SPEC_2, entries: OLD_NODE }
  t.strictSame(walk({ ...given, to: '5.2' }), [
    '4.21 blocked retiring-in-use',
    '4.22 clear',
    '5.0 blocked retiring-in-use',
    '5.1 unknown release',
    '5.2 blocked requirement-unmet release',
  ])
  t.strictSame(walk({ ...given, to: '4.20.9' }), [], 'a patch release has no steps')
})

t.test('a step that depends on what was not checked is unknown', async (t) => {
  const noVersion = { nodes: [], apiServerVersion: undefined }
  const always = (subject) => [`4.21 unknown ${subject}`, `4.22 unknown ${subject}`]
  for (const [name, given, expected] of [
    ['everything was checked', {}, ['4.21 clear', '4.22 clear']],
    ['nodes', { fleet: { unknown: '403' } }, always('nodes')],
    ["the API server's version", { fleet: noVersion }, always('nodes')],
    ["a kubelet's version", { fleet: fleetOf(worker('w1', { kubelet: undefined })) }, always('nodes')],
    ['no inputs', { inputs: NO_INPUTS }, always('inputs')],
    ['stale inputs', { outage: { since: 0, cause: 'it never rests' } }, always('inputs')],
    ['the policy', { policyDoubt: '403' }, always('policy')],
    ['use, where a spec retires', { watchedDays: 1 }, ['4.21 clear', '4.22 unknown usage']],
    ['a MachineSet, where spec 2 retires', { bootSources: HIDDEN_SET }, ['4.21 clear', '4.22 unknown machineSets']],
    [
      'not where a spec 3 does',
      { bootSources: HIDDEN_SET, policy: serving('4.22', '3.0') },
      ['4.21 clear', '4.22 clear'],
    ],
    ['nor outside the range of specs', { watchedDays: 1, specs: ['3.4.0'] }, ['4.21 clear', '4.22 clear']],
    [
      'a blocker outweighs it',
      { watchedDays: 1, entries: OLD_NODE },
      ['4.21 clear', '4.22 blocked retiring-in-use usage'],
    ],
  ]) {
    t.strictSame(walk({ policy: serving('4.22'), to: '4.22', ...given }), expected, name)
  }
})

t.test('the report lists all that was not checked, and why', async (t) => {
  t.strictSame(report({ inputs: NO_INPUTS, release: '', problem: 'no record is kept' }).notChecked, [
    { subject: 'inputs', why: 'they are not loaded' },
    { subject: 'nodes', why: 'neither a cluster nor a dump of one is read' },
    { subject: 'usage', why: 'no record is kept' },
    { subject: 'machineSets', why: 'neither a cluster nor a dump of one is read' },
    { subject: 'release', why: '--payload-version is not given' },
  ])
  t.strictSame(report(WHOLE_CLUSTER).notChecked, [])
})

t.test('an input that cannot be read hides no blocker, and leaves no step clear', async (t) => {
  const retire = [
    { machineConfigs: '2.x', in: '4.22' },
    { serving: '2.x', in: '5.0' },
  ]
  const given = { policy: { retire, ...requiring('2.2') }, to: '5.1' }
  const expected = [
    '4.21 blocked requirement-unmet inputs',
    '4.22 blocked retiring-in-use inputs',
    '5.0 blocked requirement-unmet inputs',
    '5.1 unknown inputs release',
  ]
  for (const [name, files] of [
    ['another file', { 'other.yaml': 'a: [' }],
    ["the pool's file", { 'pool.yaml': 'a: [' }],
    [
      'a field of the MachineConfig itself',
      { 'mc.yaml': machineConfig('50-mine', 'worker', OLD_FILE, { fips: 'maybe' }) },
    ],
    ['a field of the pool', { 'pool.yaml': pool('worker', { paused: 'maybe' }) }],
    ['a field of a MachineConfig', { 'other.yaml': machineConfig('60-b', 'worker', undefined, { fips: 'maybe' }) }],
  ]) {
    t.strictSame(walk({ ...given, inputs: await inputsWith(OLD_FILE, files) }), expected, name)
  }
})

t.test('kubelet skew', async (t) => {
  const behind = fleetOf(worker('w1', { kubelet: 'v1.32.0' }))
  t.strictSame(walk({ fleet: behind, to: '4.21' }), ['4.21 blocked kubelet-skew'], "the target's limit holds")
  t.strictSame(walk({ fleet: behind, to: '4.21', policy: { maxKubeletSkew: 2 } }), ['4.21 clear'], "the policy's wins")
  t.equal(conditionOf(report({ fleet: behind, release: '' }), 'Upgradeable').reason, 'KubeletSkew', 'with no release')

  const halfway = { nodes: [worker('w1')], apiServerVersion: 'v1.34.0' }
  t.strictSame(walk({ fleet: halfway, upgradingTo: '4.21.0', to: '4.21' }), ['4.21 clear'], 'during an upgrade')
})
