import { Recorder } from '../../dist/src/usage/recorder.js'
import { once } from 'node:events'
import { logLinesOf } from '../../dist/src/kubernetes/pod-logs.js'
import { StockLogs } from '../../dist/src/usage/stock/log.js'
import { LogFollower } from '../../dist/src/usage/stock/watch.js'
import { ContainerLogs, requestLine } from '../helpers/stock-log.js'
import t from '../helpers/tap.js'
import { LOG_TIMING, setTiming } from '../helpers/timings.js'
import { until } from '../helpers/wait.js'

const TIMING = { renewMs: 600_000, firstRetryMs: 5, longestRetryMs: 20, drainMs: 600_000 }
const POD = { name: 'stock', uid: 'uid', node: 'master-0', restarts: 0, kind: 'stock' }

/** Follows a log whose kubelet a test can break. */
async function follow(t, timing, fault = {}) {
  setTiming(t, LOG_TIMING, { ...TIMING, ...timing })
  const kubelet = new ContainerLogs()
  const [heard, logged] = [[], []]
  const recorder = new Recorder().on('spec2', (request) => heard.push(request))
  const reader = new StockLogs({ isPool: () => true, recorder }).logOf(POD)
  let isFollowing = false
  async function* read(query) {
    if (fault.isDown) throw new Error('the node is down')
    isFollowing ||= query.follow
    if (query.follow && fault.isSilent) await once(query.signal, 'abort')
    else yield* logLinesOf(kubelet.read(query))
  }
  const keep = (_fields, message) => logged.push(message)
  const follower = new LogFollower(reader, read, { warn: keep, info: keep })
  t.teardown(() => follower.close())
  await until(() => isFollowing || follower.doubt?.isFault)
  return { kubelet, follower, heard, logged, progress: () => reader.progress }
}

t.test('a stream that has died in silence hides no request for long', async (t) => {
  const { kubelet, heard } = await follow(t, { renewMs: 30 }, { isSilent: true })
  kubelet.write(requestLine())
  await until(() => heard.length > 0)
  t.equal(heard.length, 1)
})

t.test('the last lines of a deleted pod are taken, and its log counts as seen to the end', async (t) => {
  const { kubelet, follower, heard, progress } = await follow(t)
  const drained = follower.drain()
  kubelet.write(requestLine())
  kubelet.stop()
  await drained
  t.strictSame([heard.length, progress().ended], [1, true])
})

t.test('a log whose stream never ends was not seen to the end', async (t) => {
  const { follower, progress } = await follow(t, { drainMs: 10 }, { isSilent: true })
  await follower.drain()
  t.equal(progress().ended, false)
})

t.test('a stream that ended because the kubelet was lost was not seen to the end', async (t) => {
  const fault = {}
  const { kubelet, follower, progress } = await follow(t, {}, fault)
  fault.isDown = true
  kubelet.stop()
  await until(() => follower.doubt)
  await follower.drain()
  t.equal(progress().ended, false)
})

t.test('a log that cannot be read is a fault, which is logged once and passes', async (t) => {
  const fault = { isDown: true }
  const { follower, logged } = await follow(t, {}, fault)
  t.equal(follower.doubt.problem, 'the log of the stock pod stock cannot be read: the node is down')
  fault.isDown = false
  await until(() => follower.doubt === undefined)
  t.strictSame(logged, ["cannot read the stock server's log; retrying", "the stock server's log can be read again"])
})
