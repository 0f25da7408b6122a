import { setImmediate as nextTurn } from 'node:timers/promises'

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
