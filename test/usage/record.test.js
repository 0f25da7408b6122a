import { MOST_GONE_LOGS } from '../../dist/src/usage/coverage.js'
import {
  addToRecord,
  fittedTo,
  unlistedClients,
  LONGEST_AGENT,
  MOST_CLIENTS,
  MOST_ENTRIES,
  MOST_REFUSED,
  newRecord,
  usageOf,
} from '../../dist/src/usage/record.js'
import t from '../helpers/tap.js'

const minute = (count) => new Date(Date.UTC(2026, 0, 1, 0, count)).toISOString()
const range = (length) => Array.from({ length }, (_, index) => index)
const entry = (at, { address = '10.0.0.1', agent = 'Ignition/0.33.0', ...more } = {}) => ({
  pool: 'worker',
  spec: '2.2.0',
  named: true,
  first: minute(at),
  last: minute(at),
  count: 1,
  clients: [{ address, agent, last: minute(at) }],
  ...more,
})
const add = (news, at, record = newRecord(minute(0))) =>
  addToRecord(record, { entries: [], refused: [], ...news }, minute(at))

/** A stock pod whose log was read from minute `began`. */
const log = (uid, began, progress) => ({
  uid,
  pod: `machine-config-server-${uid}`,
  node: 'master-0',
  progress: { lines: 1, began: minute(began), ended: false, ...progress },
})
const seeing = (current, gone = []) => ({
  stock: { current: current.map(({ uid }) => uid), logs: [...gone, ...current], seesAll: true },
})

t.test('entries merge in any order, and keep every client of spec 2 and the last few of spec 3', async (t) => {
  const entries = [...range(8).map((at) => entry(at, { address: `10.0.0.${at}` })), entry(9, { address: '10.0.0.6' })]
  const [merged] = add({ entries }, 10).entries
  t.strictSame([merged.first, merged.last, merged.count], [minute(0), minute(9), 9])
  t.equal(merged.clients.map(({ address }) => address.at(-1)).join(), '6,7,5,4,3,2,1,0')
  const [ofSpec3] = add({ entries: entries.map((one) => ({ ...one, spec: '3.2.0' })) }, 10).entries
  t.equal(ofSpec3.clients.map(({ address }) => address.at(-1)).join(), '6,7,5,4,3')
  t.strictSame([merged, ofSpec3].map(unlistedClients), [0, 4])
  t.strictSame(add({ entries: entries.slice(0, 4) }, 10, add({ entries: entries.slice(4) }, 10)).entries, [merged])

  const different = [entry(1), entry(1, { named: false }), entry(1, { spec: '3.2.0' }), entry(1, { pool: 'infra' })]
  t.equal(add({ entries: different }, 2).entries.length, 4)
})

t.test('a full record fits a ConfigMap, and forgetting use shortens the watch', async (t) => {
  const widest = (at) =>
    range(MOST_CLIENTS).map((client) =>
      entry(at - 1000, {
        pool: String(at).padEnd(253, 'p'),
        address: `${'ffff:'.repeat(7)}fff${client}`,
        agent: '"'.repeat(LONGEST_AGENT),
      }),
    )
  const begun = { ...newRecord(minute(0)), watchedSince: minute(-2000) }
  const full = add({ entries: range(MOST_ENTRIES).flatMap(widest), refused: range(99).flatMap(widest) }, 1, begun)
  t.equal(full.refused.length, MOST_REFUSED)
  t.ok(Buffer.byteLength(JSON.stringify(full)) < 1000 * 1024)
  t.strictSame(add({ entries: [entry(1, { named: false })] }, 1, full), full, 'what is not use goes first')

  const overfull = add({ entries: [entry(1)] }, 1, full)
  t.strictSame([overfull.watchedSince, overfull.entries.length], [minute(-1000), MOST_ENTRIES])
})

t.test('the oldest clients of spec 2 are dropped to make a record fit, and counted', async (t) => {
  const record = add({ entries: range(13_000).map((at) => entry(at, { address: `10.0.${at}` })) }, 13_000)
  const fitted = fittedTo(900_000, record)
  const [kept] = fitted.entries
  t.ok(JSON.stringify(fitted).length <= 900_000 && kept.clients.length > 10_000)
  t.strictSame([kept.clients[0].address, kept.clients.length + unlistedClients(kept)], ['10.0.12999', 13_000])
})

t.test('an entry of an earlier release may lack clients, however many are added', async (t) => {
  const clients = range(5).flatMap((at) => entry(at, { address: `10.0.0.${at}` }).clients)
  const stored = { ...newRecord(minute(0)), entries: [entry(4, { clients, count: 8 })] }
  const [sum] = add({ entries: range(20).map((at) => entry(at, { address: '10.0.1.1' })) }, 30, stored).entries
  t.strictSame([sum.clients.length, unlistedClients(sum)], [6, 3])
})

t.test('refusals of spec 2 outlast newer ones of spec 3', async (t) => {
  const newer = range(MOST_REFUSED).map((index) => entry(5, { spec: '3.0.0', pool: `pool-${index}` }))
  const { refused } = add({ refused: [entry(1), ...newer] }, 6)
  t.equal(refused.filter(({ spec }) => spec === '2.2.0').length, 1)
})

t.test('a break of more than an hour starts the watch again', async (t) => {
  for (const news of [{}, seeing([])]) {
    t.equal(add(news, 60).watchedSince, minute(0))
    t.equal(add(news, 61).watchedSince, minute(61))
  }
})

t.test('retired specs add up under one policy, and go with it', async (t) => {
  const record = add({ retired: { policy: 'a', specs: ['2.3.0'] } }, 1)
  t.strictSame(add({ retired: { policy: 'a', specs: ['2.2.0'] } }, 2, record).retired.specs, ['2.2.0', '2.3.0'])
  t.strictSame(add({}, 2, record).retired, record.retired)
  t.strictSame(add({ retired: { policy: 'b', specs: [] } }, 2, record).retired.specs, [])
})

t.test('beside stock pods, the watch reaches back as far as all of their logs', async (t) => {
  const pods = [log('a', -500), { ...log('b', -300), node: 'master-1' }]
  t.equal(add(seeing(pods), 1).watchedSince, minute(-300))
  t.equal(add(seeing(pods), 9000, add(seeing(pods), 1)).watchedSince, minute(-300), 'also after a long break')

  const trial = { ...newRecord(minute(0)), watchedSince: minute(-9000) }
  t.equal(add(seeing(pods), 1, trial).watchedSince, minute(-300), 'whatever a trial of release 1.0 wrote')
  t.equal(add(seeing([]), 1, trial).watchedSince, minute(-9000), 'which is believed where no stock pod runs')
})

t.test('a replaced pod leaves a gap unless its log was seen to the end', async (t) => {
  const first = add(seeing([log('a', -500)]), 1)
  const ended = log('a', -500, { ended: true })
  t.equal(add(seeing([log('b', 2)], [ended]), 3, first).watchedSince, minute(-500))
  t.equal(add(seeing([log('b', 2)]), 3, first).watchedSince, minute(2))
  t.equal(add(seeing([]), 3, first).watchedSince, minute(3))

  const none = add(seeing([], [ended]), 3, first)
  t.equal(none.watchedSince, minute(-500), 'the watch goes on when this server replaces the stock one')
  t.equal(add(seeing([log('b', 4)]), 5, none).watchedSince, minute(-500), 'and when that is undone')
  t.equal(add(seeing([log('b', 40)]), 50, none).watchedSince, minute(40), 'unless nobody looked for pods meanwhile')
})

t.test('a first look in the middle of a rollout does not reach back', async (t) => {
  const settled = seeing([log('a', -500)])
  const rolling = { stock: { ...settled.stock, hasOtherPods: true } }
  t.equal(add(settled, 3, add(rolling, 2)).watchedSince, minute(2))
  t.equal(add(rolling, 3, add(settled, 2)).watchedSince, minute(-500))
})

t.test('a process that has not heard of a new pod yet does no lasting harm', async (t) => {
  const [old, added] = [log('a', -500), { ...log('b', 2), node: 'master-1' }]
  const both = add(seeing([old, added]), 3, add(seeing([old]), 1))
  const behind = add(seeing([old]), 4, both)
  t.equal(behind.watchedSince, minute(4))
  t.equal(add(seeing([old, added]), 5, behind).watchedSince, minute(-500))
})

t.test('a process that does not see every server never lengthens the watch', async (t) => {
  const next = add({ stock: { ...seeing([log('a', -500)]).stock, seesAll: false } }, 30)
  t.strictSame([next.watchedSince, next.watchedUntil], [minute(0), minute(0)])
})

t.test('a watch that another writer has restarted stays restarted', async (t) => {
  const pods = seeing([log('a', -500)])
  const restarted = { ...add(pods, 1), watchedSince: minute(2) }
  t.equal(add(pods, 4, add(pods, 3, restarted)).watchedSince, minute(2))
})

t.test('the gaps of pods that are forgotten still count', async (t) => {
  let record = add(seeing([log('first', -500)]), 0)
  for (const at of range(MOST_GONE_LOGS + 10)) {
    const gone = at === 0 ? [] : [log(`pod-${at - 1}`, at, { ended: true })]
    record = add(seeing([log(`pod-${at}`, at + 1)], gone), at + 1, record)
  }
  t.strictSame([record.stock.logs.length, record.watchedSince], [MOST_GONE_LOGS + 1, minute(1)])
})

t.test(
  'a server that is killed is found out by the next to start, and costs the quiet days if a machine joins',
  async (t) => {
    const by = (id, more, nodesCreated = []) => ({
      stock: { ...seeing([]).stock, nodesCreated },
      writer: { id, ...more },
    })
    const problemAt = (at, record) => usageOf(record, minute(at)).problem
    const two = add(by('a'), 2, add(by('b'), 2, add(by('a'), 1)))
    t.equal(problemAt(3, two), undefined)
    t.match(problemAt(13, two), /has not written/, 'a missed heartbeat')

    const replaced = add(by('a'), 4, add(by('c'), 4, add(by('b', { isLeaving: true }), 3, two)))
    t.strictSame([problemAt(4, replaced), add(by('a'), 6, replaced).crash], [undefined, undefined])

    const asked = add(by('a'), 4, add(by('c'), 4, two))
    t.equal(
      problemAt(4, asked),
      'the server b has not written to the usage record lately, so some of its requests may be missing',
    )
    const crashed = add(by('c', { isLeaving: true }), 6, asked)
    t.match(problemAt(6, crashed), /^a server stopped without writing its last requests/)
    t.equal(usageOf(crashed, minute(37)).watchedSince, minute(6), 'if nobody looks at the Nodes')
    for (const [nodesCreated, watchedSince] of [
      [[minute(1)], minute(0)],
      [[minute(20)], minute(6)],
    ]) {
      const usage = usageOf(add(by('a', {}, nodesCreated), 37, crashed), minute(37))
      t.strictSame([usage.watchedSince, usage.problem], [watchedSince, undefined])
    }
  },
)
