// The program keeps its pauses in exported objects. Whatever runs in a test's process gets shorter ones.
import { FILE_TIMING } from '../../dist/src/files/watch.js'
import { MIRROR_TIMING } from '../../dist/src/kubernetes/mirror.js'
import { ROLLOUT_TIMING } from '../../dist/src/rollout/run.js'
import { BACKGROUND_TIMING } from '../../dist/src/server/background.js'
import { MONITOR_TIMING } from '../../dist/src/server/monitor.js'
import { LOG_TIMING } from '../../dist/src/usage/stock/watch.js'
import { STORE_TIMING } from '../../dist/src/usage/stores.js'
import { TRACKER_TIMING } from '../../dist/src/usage/tracker.js'

export { FILE_TIMING, LOG_TIMING, MIRROR_TIMING }

export const SHIPPED_FILE_TIMING = { ...FILE_TIMING }

// Only pauses are shortened here. A shorter limit would make a test depend on the speed of the machine.
Object.assign(BACKGROUND_TIMING, { refreshMs: 40, usageMs: 40, pushMs: 40, publishMs: 200 })
Object.assign(FILE_TIMING, { tickMs: 20, shortestPollMs: 100, debounceMs: 60, longDebounceMs: 200 })
Object.assign(LOG_TIMING, { firstRetryMs: 50, longestRetryMs: 200 })
Object.assign(MIRROR_TIMING, { pollMs: 300, firstRetryMs: 50, longestRetryMs: 500 })
Object.assign(MONITOR_TIMING, { matchNodesMs: 100 })
Object.assign(ROLLOUT_TIMING, { shortestPauseMs: 50 })
Object.assign(STORE_TIMING, { fileMs: 80, configMapMs: 200 })
Object.assign(TRACKER_TIMING, { forbiddenRetryMs: 1000 })

/** Changes one of the timing objects until the test ends. */
export function setTiming(t, timing, changes) {
  const before = { ...timing }
  Object.assign(timing, changes)
  t.teardown(() => Object.assign(timing, before))
}
