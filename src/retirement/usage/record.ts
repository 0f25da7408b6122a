import { USAGE_FORMAT, usageRecord, type Retired, type UsageEntry, type UsageRecord } from '../../../schemas/usage.js'
import { isObject } from '../../core/json.js'

// Together these keep the record below the 1 MiB of a ConfigMap.
export const MOST_ENTRIES = 400
export const MOST_CLIENTS = 5
export const LONGEST_AGENT = 120

/** After a longer break another server may have been answering, so the watch starts anew. */
const LONGEST_BREAK_MS = 3_600_000

export const keyOf = ({ pool, spec, named }: Pick<UsageEntry, 'pool' | 'spec' | 'named'>): string =>
  `${pool} ${spec} ${named}`
const newestFirst = (a: { last: string }, b: { last: string }): number =>
  a.last === b.last ? 0 : a.last < b.last ? 1 : -1
const later = (a: string, b: string): string => (a > b ? a : b)

function addEntry(entries: Map<string, UsageEntry>, added: UsageEntry): void {
  const key = keyOf(added)
  const known = entries.get(key)
  if (!known) return void entries.set(key, added)
  const clients = [...added.clients, ...known.clients]
    .sort(newestFirst)
    .filter(
      (client, index, all) =>
        all.findIndex(({ address, agent }) => address === client.address && agent === client.agent) === index,
    )
  entries.set(key, {
    ...known,
    first: known.first < added.first ? known.first : added.first,
    last: later(known.last, added.last),
    count: known.count + added.count,
    clients: clients.slice(0, MOST_CLIENTS),
  })
}

export function sumEntries(entries: UsageEntry[]): UsageEntry[] {
  const sums = new Map<string, UsageEntry>()
  for (const entry of entries) addEntry(sums, entry)
  return [...sums.values()].sort((a, b) => (keyOf(a) < keyOf(b) ? -1 : 1))
}

export const newRecord = (now: string): UsageRecord => ({
  version: USAGE_FORMAT,
  watchedSince: now,
  watchedUntil: now,
  retired: { policy: '', specs: [] },
  entries: [],
})

export const wasBrokenOff = (record: UsageRecord, now: number): boolean =>
  now - Date.parse(record.watchedUntil) > LONGEST_BREAK_MS

/** Adds what one server has seen since it last wrote. Only sums are added, so replicas lose nothing of each other's. */
export function addToRecord(
  record: UsageRecord,
  seen: UsageEntry[],
  retired: Retired | undefined,
  now: string,
): UsageRecord {
  const all = sumEntries([...record.entries, ...seen])
  const dropped = all.toSorted((a, b) => Number(b.named) - Number(a.named) || newestFirst(a, b)).slice(MOST_ENTRIES)
  // Use that is forgotten was not watched.
  const watchedSince = dropped
    .filter(({ named }) => named)
    .reduce((since, { last }) => later(since, last), wasBrokenOff(record, Date.parse(now)) ? now : record.watchedSince)
  const kept = retired?.policy === record.retired.policy ? record.retired.specs : []
  return {
    ...record,
    watchedSince,
    watchedUntil: later(record.watchedUntil, now),
    retired: retired
      ? { policy: retired.policy, specs: [...new Set([...kept, ...retired.specs])].sort() }
      : record.retired,
    entries: all.filter((entry) => !dropped.includes(entry)),
  }
}

/** `newer` is a record of a later release, which must be left as it is. */
export function parseRecord(text: string): UsageRecord | 'damaged' | 'newer' {
  try {
    const value: unknown = JSON.parse(text)
    return isObject(value) && typeof value.version === 'number' && value.version > USAGE_FORMAT
      ? 'newer'
      : usageRecord.parse(value)
  } catch {
    return 'damaged'
  }
}
