import { withFiles } from '../helpers/manifests.js'
import t from '../helpers/tap.js'
import {
  daysAgo,
  HIDDEN_SET,
  inputsWith,
  OLD_NODE,
  machineSets,
  OLD_SET,
  report,
  requiring,
  seen,
  serving,
} from './situations.js'

const UPDATE = 'update the boot image and its pointer config (the user-data Secret) together.'
const yesOn = (day) =>
  `If requests stay watched and no node asks for spec 2, the answer becomes yes on ${day} 00:00 UTC.`
const REFUSED = 'the policy has retired spec 2, and requests for it are refused'
const QUIET = 'no node has been served spec 2 for 30d'

t.test('the message names who stands in the way', async (t) => {
  const [entry] = OLD_NODE
  const goneQuiet = { address: '10.0.0.8', agent: 'updated since', last: daysAgo(40) }
  const used = 'pool worker is fetched in spec 2.2.0 by 10.0.0.7 (Ignition/0.33.0)'
  for (const [given, message] of [
    [{ entries: [{ ...entry, clients: [...entry.clients, goneQuiet] }] }, used],
    [{ entries: OLD_NODE, refused: OLD_NODE }, used],
    [
      { refused: [seen('2.2.0', 1, { pool: 'unknown' })] },
      'an unknown pool was refused in spec 2.2.0 to 10.0.0.7 (Ignition/0.33.0)',
    ],
    [{ refused: OLD_NODE }, 'pool worker was refused in spec 2.2.0 to 10.0.0.7 (Ignition/0.33.0)'],
    [{ entries: OLD_NODE, bootSources: OLD_SET }, `${used}; MachineSet old boots from a spec 2 pointer config`],
    [
      { entries: [seen('2.2.0', 1, { named: false })] },
      `${QUIET}; clients that did not name it in Accept, such as scripts, still got it for worker`,
    ],
    [
      { policy: serving(), stockServerRuns: true, entries: OLD_NODE },
      `${REFUSED} here, but the stock server still serves it: ${used}`,
    ],
    [{ observing: true }, `${QUIET}; observe only reads the logs of the stock server, and cannot turn a spec off`],
  ]) {
    t.equal(report(given).spec2.message, message)
  }
})

t.test('a list that is cut says so', async (t) => {
  const pools = Array.from({ length: 13 }, (_, index) => seen('2.2.0', 1, { pool: `pool-${index}` }))
  t.match(report({ entries: pools }).spec2.message, /pool pool-9 is [^;]+ and 3 more$/)

  const clients = [1, 2, 3, 4, 5].map((host) => ({ address: `10.0.0.${host}`, agent: '', last: daysAgo(1) }))
  const messageAfter = (count) => report({ entries: [seen('2.2.0', 1, { clients, count })] }).spec2.message
  t.match(messageAfter(5), /10\.0\.0\.5 \(no agent\)$/)
  t.match(messageAfter(12), /10\.0\.0\.5 \(no agent\) and up to 7 more$/)
})

t.test('the next step gives a date only when waiting is enough', async (t) => {
  const unreadable = await inputsWith(withFiles(), { 'other.yaml': 'a: [' })
  for (const [given, nextStep, yesAt] of [
    [{ watchedDays: 10 }, yesOn('2026-06-21'), '2026-06-21T00:00:00.000Z'],
    [{ entries: OLD_NODE }, `For these clients, ${UPDATE} ${yesOn('2026-06-30')}`, '2026-06-30T00:00:00.000Z'],
    [
      { entries: [seen('2.2.0', 20)], watchedDays: 1 },
      `For these clients, ${UPDATE} ${yesOn('2026-06-30')}`,
      '2026-06-30T00:00:00.000Z',
    ],
    [{ problem: 'no record is kept', remedy: 'Pass --state-dir.' }, 'Pass --state-dir.'],
    [{ problem: 'the record has not been read yet' }, 'Look again in a few minutes.'],
    [{ entries: OLD_NODE, bootSources: OLD_SET }, `For these clients, ${UPDATE} For each MachineSet, ${UPDATE}`],
    [{ policy: requiring('2.2') }, 'Update each dependent, and then its `requires` entry in the policy.'],
    [
      { bootSources: HIDDEN_SET, watchedDays: 1 },
      "Add gpu-user-data to the resourceNames of this server's Role in openshift-machine-api.",
    ],
    [{ bootSources: machineSets(), inputs: unreadable }, 'Fix or exclude the input that cannot be read.'],
  ]) {
    const { spec2 } = report(given)
    t.strictSame([spec2.nextStep, spec2.yesAt], [nextStep, yesAt], nextStep)
  }
})

t.test('after a yes, the advice fits the policy', async (t) => {
  const policyFile = 'policy.yaml'
  for (const [given, nextStep] of [
    [{}, 'Write `retire: [{serving: 2.x}]` to a file, and pass it as --policy.'],
    [{ policyFile }, 'Set `retire: [{serving: 2.x}]` in policy.yaml.'],
    [
      { policyFile, policy: serving('4.22', '2.4') },
      'Add the rule `{serving: 2.x}` to the `retire` list in policy.yaml.',
    ],
    [
      { policyFile, policy: serving('4.22') },
      'The policy turns it off in 4.22. To turn it off today, remove `in` from that rule.',
    ],
    [
      { policyFile, policy: serving('4.22'), release: '' },
      'The policy turns it off in 4.22, but the running release is not known. Pass it as --payload-version.',
    ],
    [{ observing: true }, 'To turn it off, replace the stock server with `start`, and retire spec 2 in its policy.'],
  ]) {
    const { spec2 } = report(given)
    t.strictSame([spec2.answer, spec2.nextStep], ['yes', nextStep], nextStep)
  }
})
