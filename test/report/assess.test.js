import { policy as policySchema } from '../../dist/schemas/policy.js'
import { parseRelease } from '../../dist/src/core/release.js'
import { Renderer } from '../../dist/src/render/renderer.js'
import { assess } from '../../dist/src/report/assess.js'
import { inputFacts, NO_CLUSTER } from '../../dist/src/report/facts.js'
import { loadPolicy } from '../../dist/src/retirement/policy-file.js'
import { openDirectory } from '../../dist/src/sources/directory.js'
import { directory } from '../helpers/files.js'
import { LUKS, machineConfig, pool, textFile, withFiles, withFiles2 } from '../helpers/manifests.js'
import t from '../helpers/tap.js'

const NOW = Date.parse('2026-06-01T00:00:00Z')
const daysAgo = (days) => new Date(NOW - days * 86_400_000).toISOString()

async function inputsWith(config) {
  const source = await openDirectory(
    directory({
      'pool.yaml': pool('worker'),
      'mc.yaml': machineConfig('50-mine', 'worker', config),
      'old.yaml': machineConfig('rendered-worker-0123456789abcdef0123456789abcdef', undefined, withFiles2()),
    }),
    new Map(),
  )
  source.close()
  return inputFacts(new Renderer(source))
}

const PLAIN = await inputsWith(withFiles(textFile('/etc/a', 'a')))
const NEEDS_3_2 = await inputsWith(LUKS)
const IN_SPEC_2 = await inputsWith(withFiles2(textFile('/etc/a', 'a')))
const UNTRANSLATABLE = await inputsWith(withFiles2(textFile('/a', 'a', { filesystem: 'data' })))
const BROKEN = await inputsWith(withFiles(textFile('relative', 'a')))

const seen = (spec, days = 1, named = true) => ({
  pool: 'worker',
  spec,
  named,
  first: daysAgo(days),
  last: daysAgo(days),
  count: 1,
  clients: [{ address: '10.0.0.7', agent: 'Ignition/0.33.0', last: daysAgo(days) }],
})
const OLD_NODE = [seen('2.2.0')]
const serving = (release, specs = '2.x') => ({ retire: [{ serving: specs, in: release }] })
const requiring = (specs, name = 'worker') => ({ requires: [{ name: 'scaleup', pool: name, specs }] })

/** The running release is 4.20, and requests have been watched for longer than quietFor, unless a case says otherwise. */
function report({
  policy = {},
  inputs = PLAIN,
  release = '4.20.3',
  entries = [],
  watchedDays = 60,
  problem,
  retired = [],
  to,
}) {
  const usage = { entries, watchedSince: daysAgo(watchedDays), problem }
  return assess(
    { ...inputs, now: NOW, release: parseRelease(release), usage, retired, fleet: NO_CLUSTER },
    policySchema.parse(policy),
    parseRelease(to),
  )
}

const conditionOf = ({ conditions }, wanted) => conditions.find(({ type }) => type === wanted)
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

t.test('facts and a policy give a report', async (t) => {
  for (const [name, given, expected] of [
    ['no policy retires nothing', {}, {}],
    ['a node that named spec 2 is use', { entries: OLD_NODE }, { answer: 'no' }],
    ['curl is not', { entries: [seen('2.2.0', 1, false)] }, {}],
    ['nor is a node before quietFor', { entries: [seen('2.2.0', 31)] }, {}],
    ['quietFor can be longer', { entries: [seen('2.2.0', 31)], policy: { quietFor: '45d' } }, { answer: 'no' }],
    ['silence that was not watched is Unknown', { watchedDays: 29 }, { answer: 'unknown' }],
    ['use is use however short the watch', { watchedDays: 2, entries: OLD_NODE }, { answer: 'no' }],

    ['five minors ahead is not looked at', { policy: serving('4.25'), entries: OLD_NODE }, { answer: 'no' }],
    ['four is', { policy: serving('4.24'), entries: OLD_NODE }, { answer: 'no', codes: 'retiring-in-use' }],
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
    ['nor does a later major', { policy: serving('5.0') }, { codes: 'release-unknown' }],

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
      'it blocks the hop that retires it',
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
      'a pool that the spec cannot say',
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
      'it blocks its hop, whatever the use',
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
    t.same(summary(made), { ...CALM, ...expected }, name)
    t.equal(conditionOf(made, 'ImplicitlyEnabledCapabilities').status, expected.implicit ? 'True' : 'False')
  }
})

t.test('conditions say who and why', async (t) => {
  for (const [given, type, status, message] of [
    [
      { policy: serving('4.21'), entries: OLD_NODE },
      'Upgradeable',
      'False',
      'pool worker is fetched in spec 2.2.0 by 10.0.0.7 (Ignition/0.33.0), and that spec retires in 4.21',
    ],
    [{ policy: { ...requiring('2.2'), ...serving('4.21') } }, 'Upgradeable', 'False', 'scaleup requires pool worker'],
    [{ policy: requiring('3.x', 'Worker') }, 'Upgradeable', 'False', 'pool Worker, and there is no such pool'],
    [{ policy: serving('4.21'), problem: 'the disk is full' }, 'Upgradeable', 'True', 'the disk is full'],
    [
      { policy: { ...requiring('2.2'), ...serving('4.20') } },
      'ImplicitlyEnabledCapabilities',
      'True',
      'scaleup requires it',
    ],
    [{ watchedDays: 3 }, 'Spec2InUse', 'Unknown', `only since ${daysAgo(3)}`],
    [{ inputs: BROKEN }, 'Degraded', 'True', 'MachineConfig 50-mine'],
    [{ inputs: { pools: undefined, authored: [], findings: [] } }, 'Available', 'False', 'not loaded'],
  ])
    t.match(conditionOf(report(given), type), { status, message }, message)
})

t.test('the answer names the clients that still count, and warns of those that never did', async (t) => {
  const [entry] = OLD_NODE
  const entries = [
    { ...entry, clients: [...entry.clients, { address: '10.0.0.8', agent: 'updated since', last: daysAgo(40) }] },
  ]
  t.equal(report({ entries }).spec2.message, 'pool worker is fetched in spec 2.2.0 by 10.0.0.7 (Ignition/0.33.0)')
  t.match(report({ entries: [seen('2.2.0', 1, false)] }).spec2, {
    answer: 'yes',
    message: 'such as scripts, still got it for worker',
  })
})

t.test('an upgrade is walked hop by hop', async (t) => {
  const policy = {
    retire: [
      { machineConfigs: '2.x', in: '4.21' },
      { serving: '2.x', in: '4.23' },
      { serving: '<=3.1', in: '4.26' },
    ],
    ...requiring('2.2 || 3.1'),
  }
  const walk = (to) =>
    report({ policy, inputs: IN_SPEC_2, entries: OLD_NODE, to }).upgrade.map(({ release, blockers }) =>
      [release, ...blockers.map(({ code }) => code)].join(' '),
    )
  t.same(walk('4.26'), [
    '4.21 retiring-in-use',
    '4.22',
    '4.23 retiring-in-use',
    '4.24',
    '4.25',
    '4.26 requirement-unmet',
  ])
  t.same(walk('4.20.9'), [], 'a patch release has no hops')
})

t.test('pools by specs, and spec 2 MachineConfigs', async (t) => {
  t.match(report({ inputs: NEEDS_3_2, policy: serving() }).pools[0].specs, {
    '2.2.0': 'retired',
    '3.1.0': 'refused',
    '3.2.0': 'served',
  })
  t.match(report({ inputs: BROKEN }).pools[0].specs, { '3.2.0': 'broken' })
  for (const [inputs, translatable] of [
    [IN_SPEC_2, true],
    [UNTRANSLATABLE, false],
  ]) {
    const [mine, rendered] = report({ inputs }).spec2MachineConfigs
    t.match(mine, {
      name: '50-mine',
      translatable,
      command: /^machine-config-server translate --to 3\.2\.0 .*mc\.yaml$/,
    })
    t.equal(rendered, undefined)
  }
})

t.test('a policy that could be misread is refused, by line and field', async (t) => {
  for (const [text, expected] of [
    ['retire:\n- serving: 2.x\n  in: 4.20', { line: 3, path: 'retire.0.in', message: 'in quotes' }],
    ['retire:\n- serving: 2.x\n  in:', { path: 'retire.0.in' }],
    ['retire:\n- serving: 2.x\n  In: "4.22"', { path: 'retire.0.In', message: 'not a known field' }],
    ['retire:\n- serving: 2.x\n- in: "4.22"', { path: 'retire.1', message: 'needs serving or machineConfigs' }],
    ['retire:\n- serving: ""', { path: 'retire.0.serving' }],
    ['retire:\n- serving: "2.1"', { path: 'retire.0.serving', message: 'matches none of 2.2.0' }],
    ['quietFor: 30', { path: 'quietFor', message: 'such as 30d' }],
    ['quietFor: 0d', { path: 'quietFor' }],
    ['requires: [{name: a, specs: 3.x}]', { path: 'requires.0.pool', message: 'is missing' }],
    ['quietFor: 1d\n---\nquietFor: 2d', { message: 'one document' }],
  ])
    t.match(loadPolicy(Buffer.from(text), 'policy.yaml').errors, [expected], JSON.stringify(text))
  t.same(loadPolicy(Buffer.from('# nothing yet\n'), 'policy.yaml').policy, {
    quietFor: '30d',
    retire: [],
    requires: [],
    holdLimit: '24h',
    maxKubeletSkew: 2,
  })
})
