import { setTimeout as sleep } from 'node:timers/promises'

/** Waits for this long, or until the signal is aborted. It never fails. */
export const pause = (milliseconds: number, signal: AbortSignal): Promise<void> =>
  sleep(milliseconds, undefined, { signal }).catch(() => undefined)
