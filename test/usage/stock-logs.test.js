// Several processes count one log into one record. The kubelet and the store are in memory here, so that any order of
// events can be arranged; test/e2e/cluster/observe.js has the real API server.
import { DIFF_AGENT } from '../../dist/src/core/user-agent.js'
import { ApiError } from '../../dist/src/kubernetes/api.js'
import { Recorder } from '../../dist/src/usage/recorder.js'
import { failingIfCut, logLinesOf } from '../../dist/src/kubernetes/pod-logs.js'
import { createLog } from '../../dist/src/telemetry/log.js'
import { StockLogs } from '../../dist/src/usage/stock/log.js'
import { UsageTracker } from '../../dist/src/usage/tracker.js'
import { accepting, OLD_NODE } from '../helpers/server.js'
import { ContainerLogs, DAY, handshakeLine, requestLine } from '../helpers/stock-log.js'
import t from '../helpers/tap.js'

const START = Date.now() - 40 * DAY
const at = (second) => START + second * 1000
const iso = (second) => new Date(at(second)).toISOString()
const total = (entries) => entries.reduce((sum, { count }) => sum + count, 0)

function memoryStore() {
  const store = { name: 'memory', record: undefined, losesAnswers: false }
  store.read = async () => {
    const { record } = store
    async function replace(next) {
      if (store.record !== record) throw new ApiError('conflict', 409)
      store.record = structuredClone(next)
      if (store.losesAnswers) throw new ApiError('no answer in time')
    }
    return { found: record ? { ok: true, value: structuredClone(record) } : { ok: false, cause: 'missing' }, replace }
  }
  return store
}

/** A process that reads the log when it is told to. */
async function startReader(store, kubelet) {
  const heard = []
  const recorder = new Recorder().on('spec2', (_request, time) => heard.push(time))
  const logs = new StockLogs({ isPool: (name) => name === 'worker', recorder })
  const pod = () => ({ name: 'pod', uid: 'uid', node: 'master-0', kind: 'stock', restarts: kubelet.restarts })
  logs.setPods([pod()])
  let seesAll = false
  const stock = Object.defineProperty({ logs }, 'news', {
    get: () => ({ ...logs.news, seesAll, nodesCreated: store.nodesCreated }),
  })
  const tracker = new UsageTracker(store, createLog('silent'), { stock })
  await tracker.sync()
  async function read() {
    logs.setPods([pod()])
    await logs.logOf(pod()).catchUp(failingIfCut((query) => logLinesOf(kubelet.read(query))))
    seesAll = true
  }
  async function count() {
    await read()
    await tracker.sync()
    return [total(store.record.entries), store.record.watchedSince]
  }
  return { heard, read, count, sync: () => tracker.sync() }
}

async function oneReader() {
  const [store, kubelet] = [memoryStore(), new ContainerLogs(at(0))]
  const request = (second, ...line) => kubelet.write(requestLine(...line), at(second))
  request(1)
  return { store, kubelet, request, ...(await startReader(store, kubelet)) }
}

t.test('equal lines of one instant are each counted once', async (t) => {
  const { request, count, heard } = await oneReader()
  request(1)
  t.strictSame(await count(), [2, iso(0)])
  request(1)
  t.strictSame(await count(), [3, iso(0)])
  t.equal(heard.length, 3)
})

t.test('the rest of the log before a restart is read', async (t) => {
  const { kubelet, request, count } = await oneReader()
  await count()
  request(2)
  kubelet.restart(at(3))
  request(4)
  t.strictSame(await count(), [3, iso(0)])
})

t.test('a first reading takes in the previous container, and no more', async (t) => {
  const { kubelet, request, count } = await oneReader()
  kubelet.restart(at(2))
  request(3)
  kubelet.restart(at(4))
  request(5)
  t.strictSame(await count(), [2, iso(2)])
})

t.test('a container that waits to be restarted has its log counted once', async (t) => {
  const { kubelet, count } = await oneReader()
  Object.assign(kubelet, { previous: kubelet.current, restarts: 1 })
  t.strictSame(await count(), [1, iso(0)])
})

t.test('what a rotation took is not quiet time', async (t) => {
  const { kubelet, request, count } = await oneReader()
  await count()
  request(2)
  kubelet.rotate()
  request(3)
  t.strictSame(await count(), [2, iso(3)])

  kubelet.rotate()
  const before = new Date().toISOString()
  const [, watchedSince] = await count()
  t.ok(watchedSince >= before, 'an empty log shows nothing of the past')
  t.strictSame(await count(), [2, watchedSince], 'and that is noted once')
})

t.test('a log that is cut is an error, and reading it again counts nothing twice', async (t) => {
  for (const cutAfter of [1, 2, 3]) {
    const { kubelet, request, read, count, heard } = await oneReader()
    request(1)
    await count()
    request(1)
    request(2)
    kubelet.cutAfter = cutAfter
    await t.rejects(read(), /^it was cut short$/)
    kubelet.cutAfter = undefined
    t.strictSame([await count(), heard.length], [[4, iso(0)], 4])
  }
})

t.test('a log that is cut before its first line is not quiet time, and is not counted again', async (t) => {
  const { kubelet, request, count } = await oneReader()
  await count()
  const before = new Date().toISOString()
  kubelet.cutAfter = 0
  t.ok((await count())[1] >= before)
  kubelet.cutAfter = undefined
  request(2)
  t.equal((await count())[0], 2)
})

t.test('a reboot that takes the end of a log keeps the quiet days, unless a machine joins', async (t) => {
  const { store, kubelet, count } = await oneReader()
  store.nodesCreated = [iso(0)]
  await count()
  const rebootedAt = Date.now()
  kubelet.reboot(rebootedAt)
  t.strictSame(await count(), [1, iso(0)])
  const afterReboot = [1, new Date(rebootedAt).toISOString()]
  store.nodesCreated = undefined
  t.strictSame(await count(), afterReboot, 'not while the Nodes are unknown')
  store.nodesCreated = [iso(0), new Date(rebootedAt + 31 * 60_000).toISOString()]
  t.strictSame(await count(), [1, iso(0)], 'a Node that joins much later booted later')
  store.nodesCreated = [new Date(rebootedAt + 10 * 60_000).toISOString()]
  t.strictSame(await count(), afterReboot)
  store.nodesCreated = []
  t.strictSame(await count(), afterReboot, 'even if that Node is deleted')
})

t.test('health checks in a log cause no write', async (t) => {
  const { store, kubelet, count } = await oneReader()
  await count()
  const { record } = store
  kubelet.write(handshakeLine('10.0.0.2', 'EOF'))
  await count()
  t.equal(store.record, record)
})

t.test('a line that cannot be read is not quiet time', async (t) => {
  const { kubelet, count } = await oneReader()
  kubelet.write('{"msg":"Ignition spec 2 requested"}', at(7))
  t.strictSame(await count(), [1, iso(7)])
})

t.test("a step of the node's clock hides nothing, and stores no time in the future", async (t) => {
  const { store, kubelet, request, count } = await oneReader()
  kubelet.write(requestLine(), Date.now() + 40 * DAY)
  await count()
  request(2)
  t.strictSame(await count(), [3, iso(0)])
  t.strictSame(await count(), [3, iso(0)])
  t.ok(Date.parse(store.record.entries[0].last) <= Date.now())
})

t.test('a request for spec 2.1 is a refusal', async (t) => {
  const { store, request, count } = await oneReader()
  request(2, accepting('2.1.0'))
  await count()
  t.strictSame(
    store.record.refused.map(({ pool, spec }) => [pool, spec]),
    [['worker', '2.x']],
  )
})

t.test('a pool that does not exist is a refusal under one name, and diff is no request', async (t) => {
  const { store, request, count, heard } = await oneReader()
  request(2, OLD_NODE, 'typo')
  request(3, { ...OLD_NODE, 'user-agent': DIFF_AGENT })
  await count()
  const summary = (entries) => entries.map(({ pool, count }) => [pool, count])
  t.strictSame([summary(store.record.entries), summary(store.record.refused)], [[['worker', 1]], [['unknown', 1]]])
  t.strictSame(heard, [at(1), at(2)])
})

/** Lehmer's generator, so that a failure can be repeated from its seed. */
function randomOf(seed) {
  let state = seed * 7919
  return (below) => (state = (state * 48_271) % 2_147_483_647) % below
}

async function playAtRandom(seed) {
  const random = randomOf(seed)
  const [store, kubelet] = [memoryStore(), new ContainerLogs(at(0))]
  const readers = [await startReader(store, kubelet), await startReader(store, kubelet)]
  const requests = []
  const isLossy = seed % 2 === 0
  let second = 0
  function request() {
    kubelet.write(requestLine(OLD_NODE), at(++second))
    requests.push(second)
  }
  const events = [
    request,
    request,
    () => readers[random(2)].read(),
    () => readers[random(2)].read(),
    () => readers[random(2)].sync(),
    () => Promise.all(readers.map(({ sync }) => sync())),
    () => (store.losesAnswers = !store.losesAnswers),
    async () => (readers[random(2)] = await startReader(store, kubelet)),
    async () => {
      kubelet.cutAfter = 1 + random(3)
      await readers[random(2)].read().catch(() => undefined)
      kubelet.cutAfter = undefined
    },
    () => isLossy && kubelet.restart(at(++second)),
    () => isLossy && random(3) === 0 && kubelet.rotate(),
  ]
  for (let step = 0; step < 40; step++) await Promise.resolve(events[random(events.length)]())
  store.losesAnswers = false
  for (const reader of [...readers, ...readers]) await reader.count()
  const stillLogged = [...(kubelet.previous ?? []), ...kubelet.current].filter(({ text }) => text.includes('Pool'))
  return { isLossy, requests, stillLogged: stillLogged.length, record: store.record, readers }
}

t.test('in any order of events, nothing is counted twice, and what is missed shortens the watch', async (t) => {
  const failing = []
  for (let seed = 1; seed <= 60; seed++) {
    const { isLossy, requests, stillLogged, record, readers } = await playAtRandom(seed)
    const counted = total(record.entries)
    const whileWatched = requests.filter((second) => iso(second) > record.watchedSince).length
    const isCountRight = counted <= requests.length && counted >= Math.max(stillLogged, whileWatched)
    const isWatchWhole = isLossy || record.watchedSince === iso(0)
    const isHeardOnce = readers.every(({ heard }) => new Set(heard).size === heard.length)
    if (!isCountRight || !isWatchWhole || !isHeardOnce) failing.push({ seed, isCountRight, isWatchWhole, isHeardOnce })
  }
  t.strictSame(failing, [])
})
