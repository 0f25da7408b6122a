// The entries of the usage record, how they add up, and what the record shows.
import { type Retired, USAGE_FORMAT, type UsageEntry, type UsageRecord } from '../../schemas/usage.js'
import { isSpec2 } from '../core/versions.js'
import { isoTime, minuteOf } from '../core/wording.js'
import {
  coverAlone,
  coverCluster,
  earlier,
  hasSettled,
  JOIN_WITHIN_MS,
  later,
  latest,
  silentServers,
  type StockNews,
  updateServers,
  type Writer,
} from './coverage.js'
import type { Client } from './recorder.js'

/** Why the record may lack requests, so that a spec without any may still be in use. */
export interface UsageProblem {
  problem: string
  /** What to do about it, as a sentence. Absent when it passes by itself. */
  remedy?: string
  /** Set if something that should work does not, unlike a record that is not loaded yet or was not asked for. */
  isFault?: true
}

/** What is known of past requests. Without a `problem`, all have been seen since `watchedSince`. */
export interface Usage extends Partial<UsageProblem>, Partial<Pick<UsageRecord, Shown>> {
  entries: UsageEntry[]
  /** Whether the cluster has pods of the stock server, if that is known. */
  stockServerRuns?: boolean
}

type Shown = 'refused' | 'watchedSince' | 'retired' | 'damaged'

/** Requests that are still to be added to the record. */
export interface Counts {
  entries: UsageEntry[]
  refused: UsageEntry[]
}

/** What one process has seen since it last wrote the record. */
export interface News extends Counts {
  retired?: Retired
  /** Left out without a cluster. */
  stock?: StockNews
  /** Set if it answers requests itself, and shares the record. */
  writer?: Writer
}

// These keep the record below the 1 MiB of a ConfigMap.
export const MOST_ENTRIES = 400
export const MOST_REFUSED = 50
export const MOST_CLIENTS = 5
/** They are the ones to update, so all are kept. This is about what a ConfigMap can hold. */
const MOST_SPEC_2_CLIENTS = 12_000
export const LONGEST_AGENT = 120

function newestFirst(a: { last: string }, b: { last: string }): number {
  if (a.last === b.last) return 0
  return a.last < b.last ? 1 : -1
}

const mostClientsOf = ({ spec }: UsageEntry): number => (isSpec2(spec) ? MOST_SPEC_2_CLIENTS : MOST_CLIENTS)

/** At most so many clients are missing from an entry's list. Without a count, each other request may have had its own. */
export const unlistedClients = ({ unlisted, clients, count }: UsageEntry): number =>
  unlisted ?? (clients.length < MOST_CLIENTS ? 0 : count - clients.length)

function withClients(entry: UsageEntry, clients: UsageEntry['clients'], dropped: number): UsageEntry {
  const { unlisted: _earlier, ...rest } = entry
  const needsCount = isSpec2(entry.spec) && clients.length >= MOST_CLIENTS
  return needsCount ? { ...rest, clients, unlisted: unlistedClients(entry) + dropped } : { ...rest, clients }
}

/** Each client once, the newest first, and no more than are kept. */
function tidied(entry: UsageEntry): UsageEntry {
  const oldestFirst = entry.clients.toSorted((a, b) => newestFirst(b, a))
  const latestOfEach = new Map(oldestFirst.map((client) => [`${client.address} ${client.agent}`, client]))
  const clients = [...latestOfEach]
    .sort(([a], [b]) => (a < b ? 1 : -1))
    .map(([, client]) => client)
    .sort(newestFirst)
  const kept = clients.slice(0, mostClientsOf(entry))
  return withClients(entry, kept, clients.length - kept.length)
}

const keyOf = ({ pool, spec, named }: UsageEntry): string => `${pool} ${spec} ${named}`

/** It runs for every request and every line of a log, so the sum is changed in place, and tidied only now and then. */
function addEntry(sums: Map<string, UsageEntry>, entry: UsageEntry): void {
  const sum = sums.get(keyOf(entry))
  if (!sum) return void sums.set(keyOf(entry), { ...entry, clients: [...entry.clients] })
  if (isSpec2(sum.spec)) sum.unlisted = unlistedClients(sum) + unlistedClients(entry)
  sum.first = earlier(sum.first, entry.first)
  sum.last = later(sum.last, entry.last)
  sum.count += entry.count
  for (const client of entry.clients) sum.clients.push(client)
  if (sum.clients.length > 2 * mostClientsOf(sum)) sums.set(keyOf(sum), tidied(sum))
}

/** One entry for each pool, spec and way of asking. The order of the input makes no difference. */
function sumEntries(entries: UsageEntry[]): UsageEntry[] {
  const sums = new Map<string, UsageEntry>()
  for (const entry of entries) addEntry(sums, entry)
  return [...sums].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, entry]) => tidied(entry))
}

export const sizeAsJson = (value: unknown): number => Buffer.byteLength(JSON.stringify(value))

/** The record without as many of the oldest spec 2 clients as must go for it to fit. Each entry keeps its last five. */
export function fittedTo(bytes: number, record: UsageRecord): UsageRecord {
  const { entries, refused = [] } = record
  const spare = [...entries, ...refused].flatMap(({ clients }) => clients.slice(MOST_CLIENTS)).sort(newestFirst)
  const dropped = new Set<unknown>()
  for (let excess = sizeAsJson(record) - bytes; excess > 0 && spare.length > 0;) {
    const oldest = spare.pop()
    dropped.add(oldest)
    excess -= sizeAsJson(oldest)
  }
  function withoutDropped(entry: UsageEntry): UsageEntry {
    const clients = entry.clients.filter((client) => !dropped.has(client))
    return withClients(entry, clients, entry.clients.length - clients.length)
  }
  return { ...record, entries: entries.map(withoutDropped), refused: refused.map(withoutDropped) }
}

export const sumCounts = (all: Counts[]): Counts => ({
  entries: sumEntries(all.flatMap(({ entries }) => entries)),
  refused: sumEntries(all.flatMap(({ refused }) => refused)),
})

/** Counts requests until they are written. */
export class Tally {
  readonly #fresh = { entries: new Map<string, UsageEntry>(), refused: new Map<string, UsageEntry>() }
  #beingWritten = sumCounts([])

  get counts(): Counts {
    const { entries, refused } = this.#fresh
    return sumCounts([this.#beingWritten, { entries: [...entries.values()], refused: [...refused.values()] }])
  }

  add(list: keyof Counts, kind: Pick<UsageEntry, 'pool' | 'spec' | 'named'>, client: Client, time: number): void {
    const last = isoTime(time)
    const clients = [{ address: client.address, agent: client.agent.slice(0, LONGEST_AGENT), last }]
    addEntry(this.#fresh[list], {
      pool: kind.pool,
      spec: kind.spec,
      named: kind.named,
      first: last,
      last,
      count: 1,
      clients,
    })
  }

  /** Call as a write begins, and call the result if it succeeds. What is counted meanwhile stays for the next one. */
  beginWrite(): () => void {
    this.#beingWritten = this.counts
    this.#fresh.entries.clear()
    this.#fresh.refused.clear()
    return () => {
      this.#beingWritten = sumCounts([])
    }
  }
}

export const newRecord = (now: string): UsageRecord => ({
  version: USAGE_FORMAT,
  watchedSince: now,
  watchedUntil: now,
  retired: { policy: '', specs: [] },
  entries: [],
})

/** The entries with every time after `now` moved back to it. */
export const noLaterThan = (now: string, entries: UsageEntry[] = []): UsageEntry[] =>
  entries.map((entry) => ({
    ...entry,
    first: earlier(entry.first, now),
    last: earlier(entry.last, now),
    clients: entry.clients.map((client) => ({ ...client, last: earlier(client.last, now) })),
  }))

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
export function addToRecord(stored: UsageRecord, news: News, now: string): UsageRecord {
  const entries = sumEntries([...stored.entries, ...noLaterThan(now, news.entries)])
  const refused = sumEntries([...(stored.refused ?? []), ...noLaterThan(now, news.refused)])
  const droppedEntries = excessOf(entries, MOST_ENTRIES, ({ named }) => named)
  const droppedRefusals = excessOf(refused, MOST_REFUSED, ({ spec }) => isSpec2(spec))
  // Once an entry is dropped, the record no longer covers the time up to its last request.
  const lostUntil = latest(droppedEntries.filter(({ named }) => named).map(({ last }) => last))
  const record = news.stock ? { ...stored, ...updateServers(stored, news.writer, now) } : stored
  return {
    ...record,
    ...(news.stock ? coverCluster(record, news.stock, lostUntil, now) : coverAlone(record, lostUntil, now)),
    retired: addRetired(record.retired, news.retired),
    entries: entries.filter((entry) => !droppedEntries.includes(entry)),
    refused: refused.filter((entry) => !droppedRefusals.includes(entry)),
  }
}

/** Why a server that shares the record may have answered requests that are not in it. */
function doubtOfServers(record: UsageRecord, now: string): UsageProblem | undefined {
  const { crash } = record
  if (crash && !hasSettled(crash, now)) {
    return {
      problem: 'a server stopped without writing its last requests, and a machine that it served may still join',
      remedy: `Look again after ${minuteOf(Date.parse(crash.until) + JOIN_WITHIN_MS)}.`,
    }
  }
  const [silent] = silentServers(record, now)
  return (
    silent && {
      problem: `the server ${silent.id} has not written to the usage record lately, so some of its requests may be missing`,
    }
  )
}

export function usageOf(record: UsageRecord, now: string, doubt?: UsageProblem): Usage {
  const { entries, refused, retired, damaged, crash } = record
  // No server has checked whether a machine joined unseen after this crash, so the record counts only from then.
  const watchedSince = crash && hasSettled(crash, now) ? later(record.watchedSince, crash.until) : record.watchedSince
  return { entries, refused, watchedSince, retired, damaged, ...(doubt ?? doubtOfServers(record, now)) }
}
