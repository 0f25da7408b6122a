import type { BlindSpell, StoredLog, UsageRecord } from '../../schemas/usage.js'

// Works out since when the record has every request. Time in which requests could be missed never counts as quiet.

/** What one process knows of the stock server's pods. */
export interface StockNews {
  /** The UIDs of the pods that exist, or undefined if they cannot be listed. */
  current: string[] | undefined
  /** Whether the DaemonSet also has pods that are not running the stock server, as in the middle of a rollout. */
  hasOtherPods?: boolean
  logs: Pick<StoredLog, 'uid' | 'pod' | 'node' | 'progress'>[]
  /** Whether this process sees the requests of every server. */
  seesAll: boolean
  /** When each Node was created, or undefined if the Nodes are not known. */
  nodesCreated?: string[]
}

export interface Writer {
  id: string
  isLeaving: boolean
}

export type Coverage = Pick<UsageRecord, 'watchedSince' | 'watchedUntil' | 'stock' | 'servers' | 'crash'>

/** A server that has nothing to add still writes this often, to show that it is watching. */
export const HEARTBEAT_MS = 300_000
/** After a longer break another server may have been answering. */
const LONGEST_BREAK_MS = 3_600_000
/** After a longer break a stock pod may have come and gone. */
const LONGEST_STOCK_BREAK_MS = 2 * HEARTBEAT_MS
export const MOST_GONE_LOGS = 30
/** A first boot pulls an OS image and reboots, which is slow on bare metal. */
export const JOIN_WITHIN_MS = 30 * 60_000
/** The servers that share a record write it this soon after they are asked to. */
const CONFIRM_WITHIN_MS = 60_000

// The record's times are ISO strings of one length, so they compare as text.

export const later = (a: string, b: string): string => (a > b ? a : b)

export const earlier = (a: string, b: string): string => (a < b ? a : b)

export function latest(times: (string | undefined)[]): string | undefined {
  const known = times.filter((time) => time !== undefined)
  return known.length > 0 ? known.reduce(later) : undefined
}

export const millisecondsBetween = (from: string, to: string): number => Date.parse(to) - Date.parse(from)

export const wasBrokenOff = ({ watchedUntil }: Pick<Coverage, 'watchedUntil'>, now: string): boolean =>
  millisecondsBetween(watchedUntil, now) > LONGEST_BREAK_MS

/** The coverage of a record that begins in a cluster, before anyone has looked for stock pods. */
export const unseenStock = (now: string): UsageRecord['stock'] => ({ watchedSince: now, logs: [] })

/** A wrong clock can write a time in the future. That counts as old too, or it would never expire. */
const ageOf = (time: string, now: string): number => Math.abs(millisecondsBetween(time, now))

/** The servers that have missed a heartbeat, or have been asked to write and have not. */
export const silentServers = ({ servers = [] }: Coverage, now: string): NonNullable<Coverage['servers']> =>
  servers.filter(({ seenAt, askedAt }) => askedAt !== undefined || ageOf(seenAt, now) > 2 * HEARTBEAT_MS)

/** A server that starts may replace one that was killed, so it asks all others to write. One that does not has crashed. */
export function updateServers(before: Coverage, writer: Writer | undefined, now: string): Partial<Coverage> {
  const { servers: known = [], crash } = before
  const isStarting = writer !== undefined && known.every(({ id }) => id !== writer.id)
  const asked = isStarting ? known : silentServers(before, now)
  const others = known
    .filter(({ id }) => id !== writer?.id)
    .map((server) => (asked.includes(server) ? { ...server, askedAt: server.askedAt ?? now } : server))
  const crashed = others.filter(({ askedAt = now }) => ageOf(askedAt, now) > CONFIRM_WITHIN_MS)
  const own = writer && !writer.isLeaving ? [{ id: writer.id, seenAt: now }] : []
  const from = crashed.map(({ seenAt }) => seenAt).reduce(earlier, crash?.from ?? now)
  return {
    servers: [...others.filter((server) => !crashed.includes(server)), ...own],
    crash: crashed.length > 0 ? { from, until: now } : crash,
  }
}

/** Whether a machine that fetched its config in this time would have joined by now. */
export const hasSettled = ({ until }: BlindSpell, now: string): boolean =>
  millisecondsBetween(until, now) > JOIN_WITHIN_MS

/** Whether a machine may have booted while requests were missed. After a long gap, its Node may be gone again. */
function mayHideBoot(spell: BlindSpell, nodesCreated: string[] = []): boolean {
  if (millisecondsBetween(spell.from, spell.until) > LONGEST_BREAK_MS) return true
  // A Node's creation time has whole seconds.
  return nodesCreated.some((created) => millisecondsBetween(created, spell.from) < 1000 && !hasSettled(spell, created))
}

/** Without a cluster there is only this server. */
export function coverAlone(before: Coverage, lostUntil: string | undefined, now: string): Coverage {
  const since = wasBrokenOff(before, now) ? now : before.watchedSince
  return {
    watchedSince: later(since, lostUntil ?? since),
    watchedUntil: later(before.watchedUntil, now),
    stock: before.stock,
  }
}

function updateLogs({ stock }: Coverage, { current, logs }: StockNews, now: string): StoredLog[] {
  const completeAt = stock?.completeAt
  const followsGap = completeAt === undefined || millisecondsBetween(completeAt, now) > LONGEST_STOCK_BREAK_MS
  const byUid = new Map(stock?.logs.map((log) => [log.uid, log]))
  for (const log of logs) byUid.set(log.uid, { followsGap, ...byUid.get(log.uid), ...log })
  if (!current) return [...byUid.values()]
  return [...byUid.values()].map((log) => ({
    ...log,
    goneAt: current.includes(log.uid) ? undefined : (log.goneAt ?? now),
  }))
}

/** The end of the last stretch in which requests to this pod, or to unseen pods before it, may have been missed. */
function gapEndOf(log: StoredLog, all: StoredLog[]): string | undefined {
  const { began, gapUntil, ended } = log.progress
  const gaps = [gapUntil, log.followsGap ? began : undefined]
  if (log.goneAt !== undefined && !ended) {
    // Two pods of one node cannot hold the port at once, so this one had stopped when the next began.
    const next = all.slice(all.indexOf(log) + 1).find(({ node }) => node === log.node)
    gaps.push(earlier(log.goneAt, next?.progress.began ?? log.goneAt))
  }
  return latest(gaps)
}

/** Until when requests may have been missed, for a reason other than a gap in a log. */
function lostBefore(before: Coverage, { current, seesAll, hasOtherPods }: StockNews, now: string): string | undefined {
  const { stock, watchedSince } = before
  if (seesAll && current?.length === 0) {
    const wasNeverComplete = stock !== undefined && stock.completeAt === undefined && stock.lostUntil === undefined
    if (wasNeverComplete || wasBrokenOff(before, now)) return now
  }
  // A first look in the middle of a rollout comes too late for the logs of the pods that were replaced.
  if (hasOtherPods && current?.length && stock?.completeAt === undefined) return now
  // Release 1.0 did not look for stock pods, so beside them only their logs count.
  if (!stock) return current?.length ? undefined : watchedSince
  return stock.watchedSince === watchedSince ? stock.lostUntil : watchedSince
}

/** In a cluster, the record is complete since the last gap in any stock pod's log. */
export function coverCluster(before: Coverage, news: StockNews, lostNow: string | undefined, now: string): Coverage {
  const all = updateLogs(before, news, now)
  const forgotten = all.filter(({ goneAt }) => goneAt !== undefined).slice(0, -MOST_GONE_LOGS)
  const { nodesCreated } = news
  const spells = [before.crash, ...all.map(({ progress }) => progress.restartGap)].filter(
    (spell) => spell !== undefined,
  )
  const lostSpells = spells.filter((spell) => mayHideBoot(spell, nodesCreated))
  const ifOpen = (spell: BlindSpell | undefined): BlindSpell | undefined =>
    spell && !lostSpells.includes(spell) && !(nodesCreated && hasSettled(spell, now)) ? spell : undefined
  const logs = all
    .filter((log) => !forgotten.includes(log))
    .map((log) => ({ ...log, progress: { ...log.progress, restartGap: ifOpen(log.progress.restartGap) } }))
  const crash = ifOpen(before.crash)

  const lostUntil = latest([
    lostBefore(before, news, now),
    lostNow,
    ...forgotten.map((log) => gapEndOf(log, all)),
    ...lostSpells.map(({ until }) => until),
  ])
  // Without the Nodes there is no telling whether a machine booted in a gap, so every gap counts.
  const unjudged = nodesCreated ? [] : spells.map(({ until }) => until)
  const gapEnds = logs.map((log) => gapEndOf(log, logs))
  const sinceLastGap = latest([lostUntil, ...unjudged, ...gapEnds]) ?? before.watchedSince
  if (!news.seesAll) {
    const watchedSince = later(before.watchedSince, sinceLastGap)
    const stock = { completeAt: before.stock?.completeAt, lostUntil, watchedSince, logs }
    return { watchedSince, watchedUntil: before.watchedUntil, stock, crash }
  }
  const stock = { completeAt: now, lostUntil, watchedSince: sinceLastGap, logs }
  return { watchedSince: sinceLastGap, watchedUntil: later(before.watchedUntil, now), stock, crash }
}

/** Makes the record count only from `now`, which after a step of the clock may be earlier than its own times. */
export function restartCoverage({ stock }: Coverage, now: string): Coverage {
  return {
    watchedSince: now,
    watchedUntil: now,
    stock: stock && { ...stock, completeAt: undefined, lostUntil: now, watchedSince: now },
    crash: undefined,
  }
}
