// Running work over time: again and again, one run at a time, or in slices.
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises'
import pLimit from 'p-limit'

/** A TLS request takes several turns of the event loop, and may wait for one slice in each. */
const SLICE_MS = 10

/** Calls `work` for each item, and pauses regularly so that requests are answered meanwhile. */
export async function inSlices<T>(items: Iterable<T>, work: (item: T) => unknown): Promise<void> {
  let sliceStart = performance.now()
  for (const item of items) {
    work(item)
    if (performance.now() - sliceStart < SLICE_MS) continue
    await nextTurn()
    sliceStart = performance.now()
  }
}

/** Runs a task again and again, with a pause between runs. Returns a function that stops it. */
export function every(pauseMs: number, task: () => unknown): () => void {
  let stopped = false
  const run = async (): Promise<void> => {
    await task()
    if (!stopped) timer.refresh()
  }
  const timer = setTimeout(() => void run(), pauseMs).unref()
  return () => {
    stopped = true
    clearTimeout(timer)
  }
}

/** Waits for this long, or until the signal is aborted. It never fails. */
export const pause = (milliseconds: number, signal: AbortSignal): Promise<void> =>
  sleep(milliseconds, undefined, { signal }).catch(() => undefined)

/** Returns a function that starts the task. Calls that come while it runs lead to one more run after it. */
export function serially(task: () => Promise<void>): () => void {
  const limit = pLimit(1)
  return () => {
    if (limit.pendingCount === 0) void limit(task)
  }
}
