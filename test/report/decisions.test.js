import { NO_INPUTS } from '../../dist/src/report/input-facts.js'
import t from '../helpers/tap.js'
import {
  BROKEN,
  conditionOf,
  HIDDEN_SET,
  IN_SPEC_2,
  NEEDS_3_2,
  OLD_NODE,
  machineSets,
  OLD_SET,
  report,
  requiring,
  seen,
  serving,
} from './situations.js'

const specsThatAre = ({ capabilities }, wanted) =>
  capabilities
    .filter(({ state }) => state === wanted)
    .map(({ spec }) => spec.slice(0, 3))
    .join(' ')

function summary(made) {
  const upgradeable = conditionOf(made, 'Upgradeable')
  return {
    answer: made.spec2.answer,
    off: specsThatAre(made, 'off'),
    implicit: specsThatAre(made, 'implicit'),
    blocked: upgradeable.status === 'False' && upgradeable.reason,
    codes: [...new Set(made.findings.map(({ code }) => code))]
      .filter((code) => code !== 'untranslatable')
      .sort((a, b) => a.localeCompare(b))
      .join(' '),
  }
}

const CALM = { answer: 'yes', off: '', implicit: '', blocked: false, codes: '' }
const SPEC_2 = '2.2 2.3 2.4'

t.test('facts and a policy decide the answer, the specs that are on, and the next upgrade', async (t) => {
  for (const [name, given, expected] of [
    ['no policy retires nothing', {}, {}],
    ['a node that named spec 2 is use', { entries: OLD_NODE }, { answer: 'no' }],
    ['curl is not', { entries: [seen('2.2.0', 1, { named: false })] }, {}],
    ['nor is a node before quietFor', { entries: [seen('2.2.0', 31)] }, {}],
    ['quietFor can be longer', { entries: [seen('2.2.0', 31)], policy: { quietFor: '45d' } }, { answer: 'no' }],
    ['silence that was not watched is Unknown', { watchedDays: 29 }, { answer: 'unknown' }],
    ['use is use however short the watch', { watchedDays: 2, entries: OLD_NODE }, { answer: 'no' }],

    ['five minors ahead is not looked at', { policy: serving('5.2'), entries: OLD_NODE }, { answer: 'no' }],
    ['four is', { policy: serving('5.1'), entries: OLD_NODE }, { answer: 'no', codes: 'retiring-in-use' }],
    [
      'the next minor is blocked',
      { policy: serving('4.21'), entries: OLD_NODE },
      { answer: 'no', codes: 'retiring-in-use', blocked: 'RetiringSpecInUse' },
    ],
    ['but not when quiet', { policy: serving('4.21') }, {}],
    [
      'nor when Unknown',
      { policy: serving('4.21'), problem: 'no record' },
      { answer: 'unknown', codes: 'usage-unknown' },
    ],
    [
      'the earliest rule counts',
      {
        release: '4.8',
        policy: {
          retire: [
            { serving: '2.x', in: '4.10' },
            { serving: '2.2', in: '4.9' },
          ],
        },
        entries: OLD_NODE,
      },
      { answer: 'no', codes: 'retiring-in-use', blocked: 'RetiringSpecInUse' },
    ],
    [
      'spec 3 can retire too',
      { policy: serving('4.21', '<3.2'), entries: [seen('3.1.0')] },
      { codes: 'retiring-in-use', blocked: 'RetiringSpecInUse' },
    ],
    ['an unknown release retires nothing', { policy: serving('4.1'), release: '' }, { codes: 'release-unknown' }],
    [
      'the upgrade from 4.22 leads to 5.0',
      { release: '4.22.1', policy: serving('5.0'), entries: OLD_NODE },
      { answer: 'no', codes: 'retiring-in-use', blocked: 'RetiringSpecInUse' },
    ],
    [
      'and passes 4.23',
      { release: '4.22.1', policy: serving('4.23'), entries: OLD_NODE },
      { answer: 'no', codes: 'retiring-in-use', blocked: 'RetiringSpecInUse' },
    ],
    ['4.23 is not yet 5.0', { release: '4.23.0', policy: serving('5.0') }, {}],

    ['a node that was refused spec 2 prevents a yes', { refused: [seen('2.2.0', 29)] }, { answer: 'no' }],
    ['but only for quietFor', { refused: [seen('2.2.0', 31)] }, {}],
    ['one that was refused spec 3 does not', { refused: [seen('3.1.0')] }, {}],
    [
      'it blocks the upgrade that retires its spec',
      { refused: OLD_NODE, policy: serving('4.21') },
      { answer: 'no', codes: 'retiring-in-use', blocked: 'RetiringSpecInUse' },
    ],
    [
      'it never turns a retired spec on',
      { refused: OLD_NODE, policy: serving('4.20') },
      { answer: 'off', off: SPEC_2 },
    ],

    [
      'a MachineSet with a spec 2 pointer is a dependent',
      { bootSources: OLD_SET },
      { answer: 'no', codes: 'spec2-machineset' },
    ],
    [
      'it blocks the upgrade that retires spec 2',
      { bootSources: OLD_SET, policy: serving('4.21') },
      { answer: 'no', codes: 'retiring-in-use spec2-machineset', blocked: 'RetiringSpecInUse' },
    ],
    [
      'but none that retires a spec 3',
      { bootSources: OLD_SET, policy: serving('4.21', '3.0') },
      { answer: 'no', codes: 'spec2-machineset' },
    ],
    [
      'it keeps spec 2 on, and only spec 2',
      { bootSources: OLD_SET, policy: serving('4.20', '<3.1') },
      { answer: 'no', off: '3.0', implicit: SPEC_2, codes: 'implicitly-enabled spec2-machineset' },
    ],
    [
      'one whose Secret cannot be read is unknown',
      { bootSources: HIDDEN_SET, policy: serving('4.20') },
      { answer: 'unknown', implicit: SPEC_2, codes: 'implicitly-enabled machineset-unknown' },
    ],
    [
      'so are MachineSets that cannot be listed',
      { bootSources: { ...machineSets(), unknown: '403' }, policy: serving('4.21') },
      { answer: 'unknown', codes: 'machineset-unknown' },
    ],
    [
      'one with a spec 3 pointer is no dependent',
      { bootSources: machineSets({ name: 'new', pointer: { spec: '3.2.0', targets: [], authorities: [] } }) },
      {},
    ],

    [
      'observing turns nothing off by release',
      { observing: true, policy: serving('4.20') },
      { implicit: SPEC_2, codes: 'implicitly-enabled' },
    ],
    [
      'nor at once',
      { observing: true, policy: serving(), retired: ['2.2.0'] },
      { implicit: SPEC_2, codes: 'implicitly-enabled' },
    ],

    ['a quiet spec goes off in its release', { policy: serving('4.20') }, { answer: 'off', off: SPEC_2 }],
    [
      'in a nightly of it too',
      { policy: serving('4.20'), release: '4.20.0-0.nightly-2026-01-01-000000' },
      { answer: 'off', off: SPEC_2 },
    ],
    ['and in a later major', { policy: serving('4.22'), release: '5.0.0' }, { answer: 'off', off: SPEC_2 }],
    [
      'one in use stays on',
      { policy: serving('4.20'), entries: OLD_NODE },
      { answer: 'no', off: '2.3 2.4', implicit: '2.2', codes: 'implicitly-enabled' },
    ],
    [
      'so does one that is Unknown',
      { policy: serving('4.19'), watchedDays: 1 },
      { answer: 'unknown', implicit: SPEC_2, codes: 'implicitly-enabled usage-unknown' },
    ],
    [
      'one that went off stays off',
      { policy: serving('4.20'), problem: 'no record', retired: ['2.2.0', '2.3.0', '2.4.0'] },
      { answer: 'off', off: SPEC_2, codes: 'usage-unknown' },
    ],
    [
      'without a release it is off at once',
      { policy: serving(), entries: OLD_NODE, problem: 'no record' },
      { answer: 'off', off: SPEC_2 },
    ],

    ['a requirement that is met', { policy: requiring('~3.2') }, {}],
    ['one that only spec 2 meets', { policy: requiring('2.2') }, { answer: 'no' }],
    [
      'it blocks the upgrade that retires it',
      { policy: { ...requiring('2.2'), ...serving('4.21') } },
      { answer: 'no', codes: 'requirement-unmet', blocked: 'RequirementUnmet' },
    ],
    [
      'and keeps it on afterwards',
      { policy: { ...requiring('2.2'), ...serving('4.20') } },
      { answer: 'no', off: '2.3 2.4', implicit: '2.2', codes: 'implicitly-enabled' },
    ],
    [
      'unless there is another way',
      { policy: { ...requiring('2.2 || 3.2'), ...serving('4.20') } },
      { answer: 'off', off: SPEC_2 },
    ],
    [
      'which is not known before the inputs are loaded',
      { inputs: NO_INPUTS, policy: { ...requiring('2.2 || 3.2'), ...serving('4.20') } },
      { off: '2.3 2.4', implicit: '2.2', codes: 'implicitly-enabled' },
    ],
    [
      'or the spec is off at once',
      { policy: { ...requiring('2.2'), ...serving() } },
      { answer: 'off', off: SPEC_2, codes: 'requirement-unmet', blocked: 'RequirementUnmet' },
    ],
    [
      'a pool that is broken for now keeps its spec',
      { inputs: BROKEN, policy: { ...requiring('2.2'), ...serving('4.20') } },
      {
        answer: 'no',
        off: '2.3 2.4',
        implicit: '2.2',
        codes: 'implicitly-enabled invalid-field requirement-unmet',
        blocked: 'RequirementUnmet',
      },
    ],
    [
      'a pool that the spec cannot express',
      { inputs: NEEDS_3_2, policy: requiring('~3.1') },
      { codes: 'requirement-unmet', blocked: 'RequirementUnmet' },
    ],
    [
      'a pool that does not exist',
      { policy: requiring('3.x', 'gone') },
      { codes: 'requirement-unmet', blocked: 'RequirementUnmet' },
    ],
    [
      'two kinds of blocker',
      { policy: { ...requiring('2.2'), ...serving('4.21') }, entries: OLD_NODE },
      { answer: 'no', codes: 'requirement-unmet retiring-in-use', blocked: 'SeveralBlockers' },
    ],

    [
      'a pool that its nodes cannot take',
      { inputs: NEEDS_3_2, entries: OLD_NODE },
      { answer: 'no', codes: 'unservable-in-use' },
    ],
    [
      'is no fault once their spec is off',
      { inputs: NEEDS_3_2, entries: OLD_NODE, policy: serving() },
      { answer: 'off', off: SPEC_2 },
    ],

    ['a spec 2 MachineConfig is reported', { inputs: IN_SPEC_2 }, { codes: 'spec2-machineconfig' }],
    [
      'it blocks its upgrade step, whatever the use',
      { inputs: IN_SPEC_2, problem: 'no record', policy: { retire: [{ machineConfigs: '2.x', in: '4.21' }] } },
      { answer: 'unknown', codes: 'retiring-in-use spec2-machineconfig', blocked: 'RetiringSpecInUse' },
    ],
    [
      'and then is an error that turns nothing off',
      { inputs: IN_SPEC_2, entries: OLD_NODE, policy: { retire: [{ machineConfigs: '2.x', in: '4.20' }] } },
      { answer: 'no', codes: 'retired-machineconfig' },
    ],
  ]) {
    const made = report(given)
    t.strictSame(summary(made), { ...CALM, ...expected }, name)
    t.equal(conditionOf(made, 'ImplicitlyEnabledCapabilities').status, expected.implicit ? 'True' : 'False')
  }
})
