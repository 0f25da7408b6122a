import { Recorder } from '../../dist/src/usage/recorder.js'
import { readdirSync, readFileSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { createLog } from '../../dist/src/telemetry/log.js'
import { readStore, usageInRecord } from '../../dist/src/usage/read.js'
import { LONGEST_AGENT } from '../../dist/src/usage/record.js'
import { fileStore } from '../../dist/src/usage/stores.js'
import { UsageTracker } from '../../dist/src/usage/tracker.js'
import { directory } from '../helpers/files.js'
import { DAY } from '../helpers/stock-log.js'
import t from '../helpers/tap.js'

// Never edit this file: records like it are out there, and every later release must open them.
const VERSION_1 = readFileSync(new URL('usage-v1.json', import.meta.url), 'utf8')
const ISO_TIME = /\d{4}-\d\d-\d\dT[\d:.]+Z/g
const MINUTE = 60_000

const REQUEST = {
  client: { address: '10.0.0.1', agent: 'a'.repeat(500) },
  pool: 'worker',
  poolExists: true,
  spec: '2.2.0',
  negotiation: 'accept',
}

function track(store) {
  const recorder = new Recorder(() => tracker.now)
  const tracker = new UsageTracker(store, createLog('silent'), { tally: recorder.tally })
  return Object.assign(tracker, { count: (request) => recorder.began(request) })
}

const filesIn = (state) => readdirSync(state).filter((name) => !name.startsWith('.serving-'))
const storedText = (state) => readFileSync(join(state, 'usage.json'), 'utf8')
const stored = (state) => JSON.parse(storedText(state))
const countsOf = (entries) => entries.map(({ count }) => count)
const iso = (time) => new Date(time).toISOString()

/** Takes over both clocks. `step` moves only the wall clock, and `pass` moves both. */
function fakeClocks(t) {
  const clocks = { wall: Date.now(), monotonic: 0 }
  const real = { now: Date.now }
  Date.now = () => clocks.wall
  performance.now = () => clocks.monotonic
  t.teardown(() => {
    Date.now = real.now
    delete performance.now
  })
  return {
    step: (milliseconds) => (clocks.wall += milliseconds),
    pass: (milliseconds) => {
      clocks.wall += milliseconds
      clocks.monotonic += milliseconds
    },
  }
}

/** A tracker whose record has been watched for 50 days, and holds one request of this moment. */
async function watching(t) {
  const clocks = fakeClocks(t)
  const watchedSince = iso(Date.now() - 50 * DAY)
  const record = { ...JSON.parse(VERSION_1), watchedSince, watchedUntil: iso(Date.now()), entries: [] }
  const state = directory({ 'usage.json': record })
  const tracker = track(fileStore(state))
  tracker.count(REQUEST)
  await tracker.sync()
  const futureTimes = () =>
    storedText(state)
      .match(ISO_TIME)
      .filter((time) => time > iso(Date.now()))
  return { ...clocks, state, tracker, watchedSince, futureTimes }
}

const readUsage = async (store) => usageInRecord(await readStore(store))

t.test('a version 1 record opens, and is added to', async (t) => {
  const state = directory({ 'usage.json': VERSION_1 })
  const usage = await readUsage(fileStore(state))
  t.strictSame(usage.entries, JSON.parse(VERSION_1).entries)
  t.equal(usage.problem, 'no server has kept the usage record since 2025-03-03 12:00 UTC')

  const tracker = track(fileStore(state))
  tracker.count(REQUEST)
  await tracker.sync()
  const [{ first, count, clients }] = stored(state).entries
  t.strictSame([first, count], ['2025-01-07T09:30:00.000Z', 13])
  t.strictSame(
    clients.map(({ agent }) => agent),
    ['a'.repeat(LONGEST_AGENT), 'Ignition/0.33.0'],
  )
  t.equal(statSync(join(state, 'usage.json')).mode & 0o777, 0o600)
})

t.test('a refusal survives a restart, and is not use', async (t) => {
  const store = fileStore(directory())
  const tracker = track(store)
  tracker.count({ ...REQUEST, code: 'untranslatable' })
  await tracker.close()
  const { entries, refused } = await readUsage(store)
  t.strictSame([entries, countsOf(refused)], [[], [1]])
})

t.test('a record with nothing to add is written only for its heartbeat', async (t) => {
  const { state, tracker, pass } = await watching(t)
  const before = storedText(state)
  pass(4 * MINUTE)
  await tracker.sync()
  t.equal(storedText(state), before)
  pass(MINUTE)
  await tracker.sync()
  t.equal(stored(state).watchedUntil, iso(Date.now()))
})

t.test('a damaged record is kept aside', async (t) => {
  for (const text of ['', VERSION_1.slice(0, 200), 'null', VERSION_1.replace('"count": 12', '"count": "12"')]) {
    const state = directory({ 'usage.json': text })
    t.match((await readUsage(fileStore(state))).problem, /cannot be read: it is damaged$/)
    const tracker = track(fileStore(state))
    await tracker.sync()
    await tracker.sync()
    const aside = filesIn(state).filter((name) => name !== 'usage.json')
    t.strictSame(
      aside.map((name) => readFileSync(join(state, name), 'utf8')),
      [text],
    )
    const { problem, damaged } = await readUsage(fileStore(state))
    t.strictSame([problem, damaged.keptAs], [undefined, join(state, aside[0])])
  }
})

t.test('a newer record is left alone', async (t) => {
  const state = directory({ 'usage.json': '{"version": 2}' })
  const tracker = track(fileStore(state))
  tracker.count(REQUEST)
  await tracker.sync()
  t.match(tracker.usage.problem, /cannot be kept: it was written by a newer release$/)
  t.strictSame(countsOf(tracker.usage.entries), [1])
  t.strictSame([filesIn(state), storedText(state)], [['usage.json'], '{"version": 2}'])
})

t.test('what a failed write held is written later, once', async (t) => {
  const state = directory()
  const store = fileStore(state)
  let fault = { replace: () => Promise.reject(new Error('the disk is full')) }
  const tracker = track({ ...store, read: async () => ({ ...(await store.read()), ...fault }) })
  tracker.count(REQUEST)
  await tracker.sync()
  tracker.count(REQUEST)
  t.match(tracker.usage.problem, /cannot be kept: the disk is full$/)
  t.strictSame([tracker.usage.isFault, countsOf(tracker.usage.entries)], [true, [2]])
  fault = {}
  await Promise.all([tracker.sync(), tracker.sync()])
  t.equal(tracker.usage.problem, undefined)
  t.strictSame(countsOf(stored(state).entries), [2])
})

const withFullDisk = (store) => ({
  ...store,
  read: async () => ({ ...(await store.read()), replace: () => Promise.reject(new Error('the disk is full')) }),
})

t.test('the next server keeps the quiet days only if the last one wrote all that it had', async (t) => {
  for (const [name, wrap, end, isKept] of [
    ['it stopped', (store) => store, (last) => last.count(REQUEST) ?? last.close(), true],
    ['it was killed', (store) => store, (last) => last.count(REQUEST), false],
    [
      'its disk was full from its start to its stop',
      withFullDisk,
      (last) => last.count(REQUEST) ?? last.close(),
      false,
    ],
    ['but it had no request', withFullDisk, (last) => last.close(), true],
  ]) {
    const [watchedSince, watchedUntil] = [iso(Date.now() - 50 * DAY), iso(Date.now())]
    const state = directory({ 'usage.json': { ...JSON.parse(VERSION_1), watchedSince, watchedUntil } })
    const last = track(wrap(fileStore(state)))
    await last.sync()
    await end(last)
    const next = track(fileStore(state))
    await next.sync()
    t.equal(next.usage.watchedSince === watchedSince, isKept, name)
    await next.close()
    t.strictSame(readdirSync(state), ['usage.json'])
  }
})

t.test('a host with a wrong clock reads the record, and writes nothing', async (t) => {
  const record = { ...JSON.parse(VERSION_1), retired: { policy: 'a', specs: ['2.3.0'] } }
  const state = directory({ 'usage.json': record })
  const files = fileStore(state)
  const store = { ...files, read: async () => ({ ...(await files.read()), clockFault: 'the clocks differ' }) }
  const tracker = track(store)
  await tracker.sync()
  for (const { entries, retired, problem } of [tracker.usage, await readUsage(store)]) {
    t.strictSame([entries, retired], [record.entries, record.retired])
    t.match(problem, /the clocks differ$/)
  }
  t.strictSame(stored(state), record)
})

for (const days of [40, -40]) {
  t.test(`a clock that steps ${days} days for two seconds makes use Unknown, and leaves no trace`, async (t) => {
    const { state, tracker, watchedSince, step, pass, futureTimes } = await watching(t)
    step(days * DAY)
    t.match(tracker.usage.problem, /^this host's clock has stepped/)
    tracker.count(REQUEST)
    await tracker.sync()
    pass(2000)
    step(-days * DAY)
    await tracker.sync()
    t.strictSame([tracker.usage.problem, tracker.usage.watchedSince, futureTimes()], [undefined, watchedSince, []])
    const [{ count, last }] = stored(state).entries
    t.equal(count, 2)
    t.ok(Date.now() - Date.parse(last) <= 2000)
  })

  t.test(`a clock that is corrected by ${days} days starts the watch again`, async (t) => {
    const { state, tracker, step, pass, futureTimes } = await watching(t)
    step(days * DAY)
    await tracker.sync()
    pass(MINUTE)
    t.ok(tracker.usage.problem)
    await tracker.sync()
    const now = iso(Date.now())
    t.strictSame([tracker.usage.problem, stored(state).watchedSince, futureTimes()], [undefined, now, []])
  })

  t.test(`a server that stops during a step of ${days} days writes nothing that may be in the future`, async (t) => {
    const { state, tracker, step, futureTimes } = await watching(t)
    const earliest = iso(Date.now() + Math.min(0, days * DAY))
    step(days * DAY)
    tracker.count(REQUEST)
    await tracker.close()
    step(Math.min(0, -days * DAY))
    t.strictSame([stored(state).watchedSince, countsOf(stored(state).entries), futureTimes()], [earliest, [2], []])
  })

  t.test(`a server that starts ${days} days off trusts no silence, before or after its next start`, async (t) => {
    const { state, step, tracker } = await watching(t)
    await tracker.close()
    for (const milliseconds of [days * DAY, -days * DAY]) {
      step(milliseconds)
      const restarted = track(fileStore(state))
      await restarted.sync()
      t.strictSame([restarted.usage.watchedSince, countsOf(restarted.usage.entries)], [iso(Date.now()), [1]])
      await restarted.close()
    }
  })
}
