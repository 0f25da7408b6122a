import { searched } from '../../dist/src/report/search.js'
import { MachineTable } from '../../dist/src/usage/machine-table.js'
import { machineConfig, textFile, withFiles } from '../helpers/manifests.js'
import t from '../helpers/tap.js'
import {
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

function tableOf(fetches, most) {
  const table = new MachineTable(most)
  for (const fetch of fetches) table.add(fetch)
  return table.contents
}

function reportOn(fetches, { nodesWatchedSince = minutesAgo(3000), ...given } = {}) {
  return report({ machineTable: { ...tableOf(fetches), nodesWatchedSince }, ...given })
}

t.test("a node's retries are one entry", async (t) => {
  const retries = [toldToWait('10.0.0.1', 3, 'not-ready'), toldToWait('10.0.0.1', 2, 'invalid-input')]
  const { boots, machines } = reportOn([...retries, fetched('10.0.0.1', 1)])
  t.strictSame(JSON.parse(JSON.stringify(boots)), [
    { ...fetched('10.0.0.1', 1), time: iso(1), firstTime: iso(3), attempts: 3 },
  ])
  t.strictSame(
    machines.map(({ requests }) => requests.map(({ code }) => code)),
    [[undefined, 'invalid-input', 'not-ready']],
  )
})

t.test('what is no retry is an entry of its own', async (t) => {
  const first = fetched('10.0.0.1', 20)
  for (const [name, second, entries] of [
    ['the same again', fetched('10.0.0.1', 19), 1],
    ['another address', fetched('10.0.0.2', 19), 2],
    ['another host behind one address', fetched('10.0.0.1', 19, { host: 'b', query: 'b' }), 2],
    ['another config', fetched('10.0.0.1', 19, { config: 'rendered-2' }), 2],
    ['a download that was cut short', fetched('10.0.0.1', 19, { outcome: 'cut' }), 2],
    ['a later boot', fetched('10.0.0.1', 1), 2],
    ['curl is no boot', fetched('10.0.0.2', 19, { agent: 'curl/8' }), 1],
  ]) {
    t.equal(reportOn([first, second]).boots.length, entries, name)
  }
})

t.test('the table counts what it drops, and neither kind of machine pushes out the other', async (t) => {
  const crowd = (outcome) => Array.from({ length: 1000 }, (_, index) => fetched(`${outcome}-${index}`, 1, { outcome }))
  for (const [outcome, flood] of [
    ['cut', 'served'],
    ['served', 'refused'],
  ]) {
    const { fetches, dropped } = tableOf([fetched('10.0.0.1', 2, { outcome }), ...crowd(flood)], 100)
    t.strictSame([fetches.length, dropped, fetches.some(({ address }) => address === '10.0.0.1')], [101, 900, true])
  }
  t.equal(tableOf([fetched('10.0.0.1', 1, { pool: 'p'.repeat(5000) })]).fetches[0].pool.length, 256)
  const many = reportOn(Array.from({ length: 5000 }, (_, index) => toldToWait(`10.1.${index}`, 0, 'not-ready')))
  t.strictSame([many.waiting.length, many.droppedMachines], [5000, 0])
})

t.test('each boot is matched to its Node, or missed, or left alone', async (t) => {
  const boot = fetched('10.0.0.1', 40)
  const ofHost = (host, address = '10.0.0.1') => fetched(address, 40, { host, query: host })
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

t.test('a machine waits if its last answer said so, and it has asked in the last minute', async (t) => {
  const LB = '10.0.0.1'
  const waits = (seconds, code, more) => toldToWait(LB, seconds / 60, code, more)
  const served = (seconds, more) => fetched(LB, seconds / 60, more)
  const as = (host) => ({ host, query: host })
  const old = { agent: 'Ignition/0.33.0', spec: '2.2.0' }
  for (const [name, fetches, expected] of [
    ['it retries', [waits(64, 'not-ready'), waits(59, 'not-ready')], ['waiting']],
    ['it has stopped', [waits(61, 'invalid-input')], ['stopped']],
    ['curl does not retry', [waits(1, 'invalid-input', { agent: 'curl/8' })], ['refused']],
    ['a corrected host', [waits(9, 'unknown-host', as('wroker')), served(8, as('worker'))], ['served']],
    ['a corrected pool', [waits(9, 'unknown-pool', { pool: 'wroker' }), served(8)], ['served']],
    ['a corrected token', [waits(9, 'token-unknown'), served(8)], ['served']],
    ['a new boot image', [waits(9, 'spec-retired', old), served(8)], ['served']],
    ['a curl from its console', [waits(9, 'not-ready'), served(8, { agent: 'curl/8' })], ['served', 'waiting']],
    ['one address: two hosts', [waits(9, 'invalid-input', as('a')), served(8, as('b'))], ['served', 'waiting']],
    [
      'one address: two unknown hosts',
      [waits(9, 'unknown-host', as('a')), waits(8, 'unknown-host', as('b'))],
      ['waiting', 'waiting'],
    ],
    [
      'one address: an old image among new ones',
      [waits(9, 'spec-retired', old), served(8), waits(4, 'spec-retired', old), served(1)],
      ['served', 'waiting'],
    ],
    [
      'one address: a wrong token among right ones',
      [waits(9, 'token-unknown'), served(8), waits(4, 'token-unknown'), served(1)],
      ['served', 'waiting'],
    ],
  ]) {
    const { machines, waiting } = reportOn(fetches)
    t.strictSame(
      [machines.map(({ state }) => state), waiting.length],
      [expected, expected.filter((state) => state === 'waiting').length],
      name,
    )
  }
})

t.test('a machine is found by any of its names', async (t) => {
  const made = reportOn(
    [
      fetched('10.0.0.1', 40, { host: 'rack-1', macs: ['52:54:00:aa:bb:01'] }),
      fetched('10.0.0.10', 40, { pool: 'infra' }),
      toldToWait('2001:db8::1', 0, 'not-ready'),
    ],
    { fleet: fleetOf(joined('w1.example.com', '10.0.0.10', 30)) },
  )
  for (const [text, ...expected] of [
    ['10.0.0.1', '10.0.0.1'],
    ['10.0.0.', '10.0.0.1', '10.0.0.10'],
    ['[2001:DB8:0::1]', '2001:db8::1'],
    ['RACK', '10.0.0.1'],
    ['52-54-00-AA-BB-01', '10.0.0.1'],
    ['w1.example', '10.0.0.10'],
    ['infra', '10.0.0.10'],
    ['nothing'],
  ]) {
    const { machines, boots, waiting } = searched(made, text)
    for (const list of [machines, boots])
      t.strictSame(new Set(list.map(({ address }) => address)), new Set(expected), text)
    t.equal(waiting.length, expected.includes('2001:db8::1') ? 1 : 0)
  }
})

t.test('a Machine without a Node is reported once, although its request is on record too', async (t) => {
  const machinesWithoutNode = [{ name: 'worker-a', since: iso(50), addresses: ['10.0.0.1'] }]
  const { findings } = reportOn([fetched('10.0.0.1', 40)], { fleet: fleetOf(), machinesWithoutNode })
  t.strictSame(
    findings.map(({ code }) => code),
    ['machine-not-joined'],
  )
})

t.test('a machine that another replica refused is waiting too, and is listed once', async (t) => {
  const given = { inputs: NEEDS_3_2, refused: [seen('2.2.0', 0)] }
  const here = toldToWait('10.0.0.7', 0, 'untranslatable', { spec: '2.2.0', agent: given.refused[0].clients[0].agent })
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

const askedFor = (host, more) => toldToWait('10.0.0.1', 0, 'unknown-host', { host, cause: 'none has it', ...more })

t.test('an unknown host is named until it is added, whatever the agent', async (t) => {
  const mac = '52:54:00:aa:bb:01'
  const asked = [askedFor(mac, { agent: 'curl/8', outcome: 'refused', macs: [mac] })]
  const before = reportOn(asked, { inputs: await inputsWithHost('52-54-00-AA-BB-02') })
  t.strictSame(
    findingsWith(before, 'unknown-host').map(({ message }) => message),
    ['10.0.0.1 asked for host 52:54:00:aa:bb:01, but none has it'],
  )
  t.strictSame(before.waiting, [])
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
  }
})
