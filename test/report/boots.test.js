import { BootLog } from '../../dist/src/usage/boots.js'
import { machineConfig, textFile, withFiles } from '../helpers/manifests.js'
import t from '../helpers/tap.js'
import {
  BROKEN,
  daysAgo,
  findingsWith,
  fleetOf,
  inputsWith,
  minutesAgo,
  NEEDS_3_2,
  NOW,
  report,
  seen,
  serving,
  worker,
} from './situations.js'

const iso = (minutes) => new Date(minutesAgo(minutes)).toISOString()

const fetched = (address, minutes, more) => ({
  time: minutesAgo(minutes),
  address,
  agent: 'Ignition/2.16.2',
  pool: 'worker',
  spec: '3.4.0',
  config: 'rendered-1',
  outcome: 'served',
  ...more,
})
const toldToWait = (address, minutes, code, more) =>
  fetched(address, minutes, { outcome: 'waiting', code, config: undefined, ...more })
const joined = (name, address, minutes) => worker(name, { addresses: [address], created: iso(minutes) })

function logOf(fetches) {
  const log = new BootLog()
  for (const fetch of fetches) log.add(fetch)
  return log.lists
}

function reportOn(fetches, { nodesWatchedSince = minutesAgo(3000), ...given } = {}) {
  return report({ boots: { ...logOf(fetches), nodesWatchedSince }, ...given })
}

t.test("a node's retries are one entry", async (t) => {
  const retries = [toldToWait('10.0.0.1', 3, 'not-ready'), toldToWait('10.0.0.1', 2, 'invalid-input')]
  t.strictSame(reportOn([...retries, fetched('10.0.0.1', 1)]).boots, [
    { ...fetched('10.0.0.1', 1), host: undefined, time: iso(1), firstTime: iso(3), attempts: 3 },
  ])
})

t.test('what is no retry is an entry of its own', async (t) => {
  const first = fetched('10.0.0.1', 20)
  for (const [name, second, entries] of [
    ['the same again', fetched('10.0.0.1', 19), 1],
    ['another address', fetched('10.0.0.2', 19), 2],
    ['another host behind one address', fetched('10.0.0.1', 19, { host: 'b' }), 2],
    ['another config', fetched('10.0.0.1', 19, { config: 'rendered-2' }), 2],
    ['a download that was cut short', fetched('10.0.0.1', 19, { outcome: 'cut' }), 2],
    ['a later boot', fetched('10.0.0.1', 1), 2],
    ['curl is no boot', fetched('10.0.0.2', 19, { agent: 'curl/8' }), 1],
  ]) {
    t.equal(logOf([first, second]).recent.length, entries, name)
  }
})

t.test('the list is bounded, and neither kind of boot pushes out the other', async (t) => {
  const crowd = (outcome) => Array.from({ length: 1000 }, (_, index) => fetched(`${outcome}-${index}`, 1, { outcome }))
  const afterStorm = logOf([fetched('10.0.0.1', 2, { outcome: 'cut' }), ...crowd('served')]).recent
  t.strictSame([afterStorm.length, afterStorm[0].address, afterStorm.at(-1).outcome], [401, 'served-999', 'cut'])
  const afterFlood = logOf([fetched('10.0.0.1', 2), ...crowd('refused')]).recent
  t.strictSame([afterFlood.length, afterFlood.at(-1).outcome], [101, 'served'])
  t.equal(logOf([fetched('10.0.0.1', 1, { pool: 'p'.repeat(5000) })]).recent[0].pool.length, 253)
})

t.test('each boot is matched to its Node, or missed, or left alone', async (t) => {
  const boot = fetched('10.0.0.1', 40)
  const ofHost = (host, address = '10.0.0.1') => fetched(address, 40, { host })
  const old = worker('old', { addresses: ['10.0.0.9'] })
  for (const [name, fetches, nodes, expected, given] of [
    ['it joined', [boot], [joined('w1', '10.0.0.1', 30)], ['w1']],
    ['it never joined', [boot], [old], [false]],
    ["from the stock server's log", [{ ...boot, outcome: 'requested' }], [old], [false]],
    ['it may still join', [fetched('10.0.0.1', 20)], [old], [undefined]],
    ['it got no config', [{ ...boot, outcome: 'cut' }], [old], [undefined]],
    [
      'its host config gave it another address',
      [ofHost('w1')],
      [joined('w1.example.com', '10.0.5.1', 30)],
      ['w1.example.com'],
    ],
    ['it joined at its second boot', [boot, fetched('10.0.0.1', 20)], [joined('w1', '10.0.0.1', 10)], ['w1', 'w1']],
    ['it boots again and again', [fetched('10.0.0.1', 90), boot], [old], [false, false]],
    [
      'it was told to wait until just now',
      [49, 40, 31, 22, 13]
        .map((minutes) => toldToWait('10.0.0.1', minutes, 'not-ready'))
        .concat(fetched('10.0.0.1', 5)),
      [old],
      [undefined],
    ],
    ['the address is that of an older Node', [fetched('10.0.0.9', 40)], [old], [undefined]],
    ['or of two Nodes', [boot], [joined('w1', '10.0.0.1', 30), joined('w2', '10.0.0.1', 30)], [undefined]],
    ['or our own', [fetched('127.0.0.1', 40)], [old], [undefined]],
    ['or is shared by two hosts', [ofHost('a'), ofHost('b')], [old], [undefined, undefined]],
    ['a Node joined from behind a load balancer', [boot], [joined('w1', '10.0.5.1', 30)], [undefined]],
    [
      'a Node joined through another replica',
      [boot, fetched('10.0.0.2', 39)],
      [joined('w2', '10.0.0.2', 30), joined('w3', '10.0.0.3', 30)],
      ['w2', false],
    ],
    ['it may have come and gone before Nodes were watched', [boot], [old], [undefined], { nodesWatchedSince: NOW }],
    ['Nodes are not known', [boot], [], [undefined], { fleet: { unknown: '403' } }],
  ]) {
    const { boots } = reportOn(fetches, { fleet: fleetOf(...nodes), ...given })
    t.strictSame(
      boots.map(({ node, joined }) => node ?? joined),
      expected,
      name,
    )
  }
})

t.test('a machine that never joined is one finding, for a day', async (t) => {
  const messagesAfter = (minutes) => {
    const made = reportOn(
      [minutes + 20, minutes].map((ago) => fetched('10.0.0.1', ago, { host: 'rack-1' })),
      { fleet: fleetOf() },
    )
    return findingsWith(made, 'never-joined').map(({ message }) => message)
  }
  t.strictSame(messagesAfter(60), [
    'host rack-1 at 10.0.0.1 fetched the config of pool worker on 2026-05-31 23:00 UTC, and never joined the cluster',
  ])
  t.strictSame(messagesAfter(25 * 60), [])
})

t.test('a machine is waiting for as long as it would be refused again', async (t) => {
  const whyOf = (fetch, given) =>
    reportOn([fetch], given).waiting.map(({ why }) => why.replace(/^\S+\.yaml:\d+: ([^:]+):.*/, '$1'))
  const old = toldToWait('10.0.0.1', 5, 'untranslatable', { spec: '2.2.0' })
  const broken = toldToWait('10.0.0.1', 5, 'invalid-input')
  for (const [name, fetch, given, expected] of [
    ['an unknown pool', toldToWait('10.0.0.1', 5, 'unknown-pool', { pool: 'gpu' }), {}, ['there is no pool gpu']],
    ['that has been added', toldToWait('10.0.0.1', 5, 'unknown-pool'), {}, []],
    ['an untranslatable pool', old, { inputs: NEEDS_3_2 }, ['MachineConfig 50-mine']],
    ['that has been changed', old, {}, []],
    ['a broken pool', broken, { inputs: BROKEN }, ['MachineConfig 50-mine']],
    ['that has been fixed', broken, {}, []],
    ['a node that gave up an hour ago', { ...broken, time: minutesAgo(61) }, { inputs: BROKEN }, []],
    ['a retired spec', { ...old, code: 'spec-retired' }, { retired: ['2.2.0'] }, ['the policy has retired it']],
  ]) {
    t.strictSame(whyOf(fetch, given), expected, name)
  }
  t.strictSame(whyOf({ ...broken, time: NOW, cause: 'it is broken' }), [], 'a fix counts at once')
  const busy = (minutes) => toldToWait('10.0.0.1', minutes, 'overloaded', { cause: 'it is busy' })
  t.strictSame([whyOf(busy(1)), whyOf(busy(6))], [['it is busy'], []], 'any other cause, while the node retries')
})

t.test('a machine that another replica refused is waiting too, and is listed once', async (t) => {
  const given = { inputs: NEEDS_3_2, refused: [seen('2.2.0', 0)] }
  const here = toldToWait('10.0.0.7', 0, 'untranslatable', { spec: '2.2.0' })
  for (const fetches of [[], [here]]) {
    t.strictSame(
      reportOn(fetches, given).waiting.map(({ address, lastSeen }) => [address, lastSeen]),
      [['10.0.0.7', daysAgo(0)]],
    )
  }
})

function inputsWithHost(macs) {
  const host = machineConfig('rack-1', undefined, withFiles(textFile('/etc/hostname', 'rack-1')))
  host.metadata.labels = { 'machine-config-server/host': 'rack-1' }
  host.metadata.annotations = { 'machine-config-server/macs': macs }
  return inputsWith(withFiles(), { 'host.yaml': host })
}

const askedFor = (mac, more) => toldToWait('10.0.0.1', 1, 'unknown-host', { host: mac, hostQuery: { mac }, ...more })

t.test('an unknown host is named until it is added, whatever the agent', async (t) => {
  const asked = [askedFor('52:54:00:aa:bb:01', { agent: 'curl/8' })]
  const before = reportOn(asked, { inputs: await inputsWithHost('52-54-00-AA-BB-02') })
  t.strictSame(
    findingsWith(before, 'unknown-host').map(({ message }) => message),
    ['10.0.0.1 asked for host 52:54:00:aa:bb:01, but no host config lists this MAC address'],
  )
  t.strictSame(
    before.waiting.map(({ why }) => why),
    ['no host config lists this MAC address'],
  )
  const after = reportOn(asked, { inputs: await inputsWithHost('52-54-00-AA-BB-01') })
  t.strictSame([after.findings, after.waiting], [[], []])
})

t.test('an old node that a guard denied prevents a yes, but blocks no upgrade', async (t) => {
  const denied = fetched('10.0.0.1', 1, { spec: '2.2.0', outcome: 'refused', code: 'token-missing' })
  const { spec2, blockers } = reportOn([denied], { policy: serving('4.21') })
  t.strictSame([spec2.answer, spec2.message, blockers], ['no', 'a request for spec 2 from 10.0.0.1 was denied', []])
  t.equal(reportOn([{ ...denied, spec: '3.4.0' }]).spec2.answer, 'yes')
  t.equal(reportOn([denied], { policy: { quietFor: '30s' } }).spec2.answer, 'yes')
})

t.test('a host that no host config could match is a mistake in the URL', async (t) => {
  for (const host of ['', '${net0/mac}']) {
    const made = reportOn([askedFor(host)], { inputs: await inputsWithHost('52-54-00-AA-BB-01') })
    const [{ message, remedy }] = findingsWith(made, 'unknown-host')
    t.equal(message, `10.0.0.1 asked for host "${host}", which is neither a host name nor a MAC address`)
    t.match(remedy, /^Correct the URL, /)
    t.equal(made.waiting[0].why, 'the request holds neither a name nor a MAC address')
  }
})
