import type { UsageEntry } from '../../schemas/usage.js'
import { earlier, later } from './times.js'

export const MOST_CLIENTS = 5
export const LONGEST_AGENT = 120

export const keyOf = ({ pool, spec, named }: Pick<UsageEntry, 'pool' | 'spec' | 'named'>): string =>
  `${pool} ${spec} ${named}`

export function newestFirst(a: { last: string }, b: { last: string }): number {
  if (a.last === b.last) return 0
  return a.last < b.last ? 1 : -1
}

function newestClients(clients: UsageEntry['clients']): UsageEntry['clients'] {
  const newest = new Map<string, UsageEntry['clients'][number]>()
  for (const client of clients.toSorted(newestFirst)) {
    const key = `${client.address} ${client.agent}`
    if (!newest.has(key)) newest.set(key, client)
  }
  return [...newest.values()].slice(0, MOST_CLIENTS)
}

const sumOf = (known: UsageEntry, added: UsageEntry): UsageEntry => ({
  ...known,
  first: earlier(known.first, added.first),
  last: later(known.last, added.last),
  count: known.count + added.count,
  clients: newestClients([...added.clients, ...known.clients]),
})

/** One entry for each pool, spec and way of asking. The order of the input makes no difference. */
export function sumEntries(entries: UsageEntry[]): UsageEntry[] {
  const sums = new Map<string, UsageEntry>()
  for (const entry of entries) {
    const key = keyOf(entry)
    const known = sums.get(key)
    sums.set(key, known ? sumOf(known, entry) : entry)
  }
  return [...sums].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, entry]) => entry)
}

/** The entry with every time after `now` moved back to it. */
export const noLaterThan = (now: string, entry: UsageEntry): UsageEntry => ({
  ...entry,
  first: earlier(entry.first, now),
  last: earlier(entry.last, now),
  clients: entry.clients.map((client) => ({ ...client, last: earlier(client.last, now) })),
})
