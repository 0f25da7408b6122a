import { readdirSync, readFileSync, statSync } from 'node:fs'
import { join } from 'node:path'
import {
  addToRecord,
  LONGEST_AGENT,
  MOST_CLIENTS,
  MOST_ENTRIES,
  newRecord,
} from '../../dist/src/retirement/usage/record.js'
import { fileStore } from '../../dist/src/retirement/usage/stores.js'
import { readUsage, UsageTracker } from '../../dist/src/retirement/usage/tracker.js'
import { createLog } from '../../dist/src/telemetry/log.js'
import { directory } from '../helpers/files.js'
import t from '../helpers/tap.js'

// Never edit this file: records like it are out there, and every later release must open them.
const VERSION_1 = readFileSync(new URL('usage-v1.json', import.meta.url), 'utf8')

const minute = (count) => new Date(Date.UTC(2026, 0, 1, 0, count)).toISOString()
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
const add = (entries, at, record = newRecord(minute(0)), retired) => addToRecord(record, entries, retired, minute(at))
const range = (length) => Array.from({ length }, (_, index) => index)
const track = (store) => new UsageTracker(store, createLog('silent'))
const serve = (tracker, address = '10.0.0.1') => tracker.served('worker', '2.2.0', true, address, 'a'.repeat(500))
const stored = (state) => readFileSync(join(state, 'usage.json'), 'utf8')

t.test('entries merge in any order, and keep the last few clients', async (t) => {
  const entries = [...range(8).map((at) => entry(at, { address: `10.0.0.${at}` })), entry(9, { address: '10.0.0.6' })]
  const {
    entries: [merged],
  } = add(entries, 10)
  t.match(merged, { first: minute(0), last: minute(9), count: 9 })
  t.same(
    merged.clients.map(({ address }) => address.at(-1)),
    ['6', '7', '5', '4', '3'],
  )
  t.same(add(entries.slice(0, 4), 10, add(entries.slice(4), 10)).entries, [merged])
  t.equal(
    add([entry(1), entry(1, { named: false }), entry(1, { spec: '3.2.0' }), entry(1, { pool: 'infra' })], 2).entries
      .length,
    4,
  )
})

t.test('a full record fits a ConfigMap, and forgetting use shortens the watch', async (t) => {
  const widest = (at) =>
    range(MOST_CLIENTS).map((client) =>
      entry(at, {
        pool: String(at).padEnd(253, 'p'),
        address: `${'ffff:'.repeat(7)}fff${client}`,
        agent: '"'.repeat(LONGEST_AGENT),
      }),
    )
  const full = add(
    range(MOST_ENTRIES).flatMap((at) => widest(at + 5)),
    1,
  )
  t.ok(Buffer.byteLength(JSON.stringify(full)) < 1024 * 1024)
  t.same(add([entry(999, { named: false })], 1, full), full, 'what is not use goes first')
  t.match(add([entry(999)], 1, full), { watchedSince: minute(5), entries: { length: MOST_ENTRIES } })
})

t.test('a break of more than an hour starts the watch anew', async (t) => {
  t.equal(add([], 60).watchedSince, minute(0))
  t.equal(add([], 61).watchedSince, minute(61))
})

t.test('retired specs add up under one policy, and go with it', async (t) => {
  const record = add([], 1, undefined, { policy: 'a', specs: ['2.3.0'] })
  t.same(add([], 2, record, { policy: 'a', specs: ['2.2.0'] }).retired.specs, ['2.2.0', '2.3.0'])
  t.same(add([], 2, record).retired, record.retired)
  t.same(add([], 2, record, { policy: 'b', specs: [] }).retired.specs, [])
})

t.test('a version 1 record opens, and is added to', async (t) => {
  const state = directory({ 'usage.json': VERSION_1 })
  t.match(await readUsage(fileStore(state)), {
    entries: JSON.parse(VERSION_1).entries,
    problem: 'no server has kept the usage record since 2025-03-03',
  })
  const tracker = track(fileStore(state))
  serve(tracker)
  await tracker.sync()
  t.match(JSON.parse(stored(state)).entries, [
    {
      first: '2025-01-07T09:30:00.000Z',
      count: 13,
      clients: [{ agent: new RegExp(`^a{${LONGEST_AGENT}}$`) }, { address: '10.0.3.17' }],
    },
  ])
  t.equal(statSync(join(state, 'usage.json')).mode & 0o777, 0o600)
})

t.test('a damaged record is kept aside', async (t) => {
  for (const text of ['', VERSION_1.slice(0, 200), 'null', VERSION_1.replace('"count": 12', '"count": "12"')]) {
    const state = directory({ 'usage.json': text })
    t.match((await readUsage(fileStore(state))).problem, 'it is damaged')
    const tracker = track(fileStore(state))
    await tracker.sync()
    await tracker.sync()
    t.same(
      readdirSync(state)
        .filter((name) => name !== 'usage.json')
        .map((name) => readFileSync(join(state, name), 'utf8')),
      [text],
    )
    t.equal((await readUsage(fileStore(state))).problem, undefined)
  }
})

t.test('a newer record is left alone', async (t) => {
  const state = directory({ 'usage.json': '{"version": 2}' })
  const tracker = track(fileStore(state))
  serve(tracker)
  await tracker.sync()
  t.match(tracker.usage, { problem: 'written by a newer release', entries: [{ count: 1 }] })
  t.same([readdirSync(state), stored(state)], [['usage.json'], '{"version": 2}'])
})

t.test('what a failed write held is written later, once', async (t) => {
  const state = directory()
  const store = fileStore(state)
  let fails = true
  const tracker = track({
    ...store,
    read: async () => ({
      ...(await store.read()),
      ...(fails && { replace: () => Promise.reject(new Error('the disk is full')) }),
    }),
  })
  serve(tracker)
  await tracker.sync()
  serve(tracker, '10.0.0.2')
  t.match(tracker.usage, { problem: 'the disk is full', entries: [{ count: 2 }] })
  fails = false
  await Promise.all([tracker.sync(), tracker.sync()])
  t.equal(tracker.usage.problem, undefined)
  t.equal(JSON.parse(stored(state)).entries[0].count, 2)
})
