import { type Retired, USAGE_FORMAT, type UsageEntry, type UsageRecord } from '../../schemas/usage.js'
import { isSpec2 } from '../core/specs.js'
import { coverAlone, coverCluster, type StockNews } from './coverage.js'
import { newestFirst, noLaterThan, sumEntries } from './entries.js'
import type { Counts } from './tally.js'
import { latest } from './times.js'

// With the limits on clients, these keep the record below the 1 MiB of a ConfigMap.
export const MOST_ENTRIES = 400
export const MOST_REFUSED = 50

/** What one server has seen since it last wrote. */
export interface News extends Counts {
  retired?: Retired
  /** Left out without a cluster. */
  stock?: StockNews
}

export const newRecord = (now: string): UsageRecord => ({
  version: USAGE_FORMAT,
  watchedSince: now,
  watchedUntil: now,
  retired: { policy: '', specs: [] },
  entries: [],
})

/** The entries beyond the limit: first those that matter less, then the oldest. */
function excessOf(entries: UsageEntry[], most: number, matters: (entry: UsageEntry) => boolean): UsageEntry[] {
  const byImportance = entries.toSorted((a, b) => Number(matters(b)) - Number(matters(a)) || newestFirst(a, b))
  return byImportance.slice(most)
}

function addRetired(stored: Retired, added: Retired | undefined): Retired {
  if (!added) return stored
  const kept = added.policy === stored.policy ? stored.specs : []
  return { policy: added.policy, specs: [...new Set([...kept, ...added.specs])].sort() }
}

/** Only sums are added, so replicas lose nothing of each other's. */
export function addToRecord(record: UsageRecord, news: News, now: string): UsageRecord {
  const inThePast = (entry: UsageEntry): UsageEntry => noLaterThan(now, entry)
  const entries = sumEntries([...record.entries, ...news.entries.map(inThePast)])
  const refused = sumEntries([...(record.refused ?? []), ...news.refused.map(inThePast)])
  const droppedEntries = excessOf(entries, MOST_ENTRIES, ({ named }) => named)
  const droppedRefusals = excessOf(refused, MOST_REFUSED, ({ spec }) => isSpec2(spec))
  // Use that is forgotten was not watched.
  const lostUntil = latest(droppedEntries.filter(({ named }) => named).map(({ last }) => last))
  return {
    ...record,
    ...(news.stock ? coverCluster(record, news.stock, lostUntil, now) : coverAlone(record, lostUntil, now)),
    retired: addRetired(record.retired, news.retired),
    entries: entries.filter((entry) => !droppedEntries.includes(entry)),
    refused: refused.filter((entry) => !droppedRefusals.includes(entry)),
  }
}

/** For a record that was written by a clock that has since been set back. */
export const withoutFuture = (record: UsageRecord, now: string): UsageRecord => ({
  ...record,
  entries: record.entries.map((entry) => noLaterThan(now, entry)),
  refused: record.refused?.map((entry) => noLaterThan(now, entry)),
})
