import type { Retired, UsageEntry, UsageRecord } from '../../schemas/usage.js'

/** Why silence proves nothing. */
export interface Doubt {
  problem: string
  /** What to do about it, as a sentence. Absent when it passes by itself. */
  remedy?: string
  /** Set if something that should work does not, unlike a record that is not loaded yet or was not asked for. */
  isFault?: true
}

/** What is known of past requests. */
export interface Usage extends Partial<Doubt> {
  entries: UsageEntry[]
  /** Requests that named a spec and got no config. They are not use. */
  refused?: UsageEntry[]
  /** Since when requests have been watched without a break, unless there is a `problem`. */
  watchedSince?: string
  retired?: Retired
  /** Whether the cluster has pods of the stock server, if that is known. */
  stockServerRuns?: boolean
}

export const NO_STORE: Doubt = {
  problem: 'no usage record is kept (see --state-dir)',
  remedy: 'Run the server with --state-dir, so that it keeps a usage record.',
}

export function usageOf({ entries, refused, watchedSince, retired }: UsageRecord, doubt?: Doubt): Usage {
  return { entries, refused, watchedSince, retired, ...doubt }
}
