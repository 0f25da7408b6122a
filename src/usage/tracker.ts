import { randomUUID } from 'node:crypto'
import { hostname } from 'node:os'
import pLimit from 'p-limit'
import pRetry from 'p-retry'
import type { Logger } from 'pino'
import type { Retired, UsageRecord } from '../../schemas/usage.js'
import { causeOf } from '../core/errors.js'
import { isoTime } from '../core/wording.js'
import { hasStatus } from '../kubernetes/api.js'
import { HEARTBEAT_MS, millisecondsBetween, restartCoverage, unseenStock } from './coverage.js'
import {
  addToRecord,
  type UsageProblem,
  newRecord,
  type News,
  noLaterThan,
  sumCounts,
  type Tally,
  type Usage,
  usageOf,
} from './record.js'
import type { StockWatch } from './stock/watch.js'
import { ABANDONED, LARGEST_SKEW_MS, NO_STORE, type Stored, UNREADABLE, type UsageStore } from './stores.js'

export interface TrackerOptions {
  /** The requests that this process answers. Left out if it only observes. */
  tally?: Tally
  stock?: StockWatch
}

export const TRACKER_TIMING = { forbiddenRetryMs: 30_000 }
const ON_CONFLICT = { retries: 8, minTimeout: 10, maxTimeout: 100, randomize: true }
/** A smaller step of the clock is an ordinary correction. */
const SMALLEST_STEP_MS = 60_000
/** A clock that keeps its time this long after a step is believed. */
const SETTLING_MS = 60_000

const CLOCK_STEPPED: UsageProblem = {
  problem: "this host's clock has stepped, so the age of a request cannot be told",
  remedy: 'Check the clock. Once it has been steady for a minute, the quiet period starts again.',
  isFault: true,
}

/** It changes only when the wall clock steps. */
const clockOffset = (): number => Date.now() - performance.now()

/** The parts of the record that are worth a write at once. Health checks move a log's cursor all day, and that can wait. */
function substanceOf(record: UsageRecord): string {
  const { watchedSince, retired, entries, refused = [], stock, crash, servers = [] } = record
  const logs = stock?.logs.map(({ uid, goneAt, progress }) => {
    const { began, gapUntil, restartGap, ended } = progress
    return [uid, goneAt, began, gapUntil, restartGap?.until, ended]
  })
  const ids = servers.map(({ id, askedAt }) => `${id} ${askedAt}`).sort()
  return JSON.stringify([watchedSince, retired, entries, refused, stock?.completeAt === undefined, logs, crash, ids])
}

/** Adds what this process has counted to the stored record. */
export class UsageTracker {
  /** Whether the store has been asked at least once. */
  opened: boolean
  readonly #id = `${hostname()}_${randomUUID().slice(0, 8)}`
  readonly #inTurn = pLimit(1)
  #record: UsageRecord | undefined
  #retired: Retired | undefined
  #doubt: UsageProblem | undefined
  #dueAt = 0
  #isClosing = false
  #steady = { offset: clockOffset(), at: performance.now() }

  constructor(
    private readonly store: UsageStore | undefined,
    private readonly log: Logger,
    private readonly options: TrackerOptions,
  ) {
    this.opened = !store
    this.#doubt = store ? { problem: 'the usage record has not been read yet' } : NO_STORE
  }

  /** While the clock has stepped it is the later reading, since use must never look older than it is. */
  get now(): number {
    return Date.now() - Math.min(0, this.#stepMs)
  }

  /** The record as it will be after the next write. */
  get usage(): Usage {
    const { stock } = this.options
    const now = isoTime(this.now)
    const record = addToRecord(this.#record ?? newRecord(now), this.#news(), now)
    const usage = usageOf(record, now, this.#stepMs === 0 ? (this.#doubt ?? stock?.doubt) : CLOCK_STEPPED)
    return {
      ...usage,
      watchedSince: this.#record && usage.watchedSince,
      retired: this.#record?.retired,
      stockServerRuns: stock?.logs.stockServerRuns,
    }
  }

  /** Stores which specs are off under this policy, so that a restart does not turn them on. */
  retire(retired: Retired): void {
    this.#retired = retired
  }

  async syncIfDue(): Promise<void> {
    if (performance.now() >= this.#dueAt) await this.sync()
  }

  /** Never fails: a record that cannot be kept becomes the `problem` of the usage. */
  async sync(): Promise<void> {
    const { store } = this
    if (!store) return
    let pauseMs = store.syncEveryMs
    try {
      const shouldRetry = ({ error }: { error: Error }): boolean => hasStatus(error, 409)
      await this.#inTurn(() => pRetry(() => this.#exchange(store), { ...ON_CONFLICT, shouldRetry }))
    } catch (error) {
      const problem = `the usage record ${store.name} cannot be kept: ${causeOf(error)}`
      if (problem !== this.#doubt?.problem) this.log.warn(problem)
      // One denial may come from an API server that is starting.
      else if (hasStatus(error, 403)) pauseMs = TRACKER_TIMING.forbiddenRetryMs
      this.#doubt = { problem, remedy: store.remedy, isFault: true }
    }
    this.#dueAt = performance.now() + pauseMs
    this.opened = true
  }

  /** Writes what is left. If requests stay unwritten, so does the mark that tells the next server of them. */
  async close(): Promise<void> {
    this.#isClosing = true
    await this.sync()
    const { entries = [], refused = [] } = this.options.tally?.counts ?? {}
    if (entries.length + refused.length === 0) await this.store?.marker?.remove()
  }

  get #stepMs(): number {
    const step = clockOffset() - this.#steady.offset
    return Math.abs(step) < SMALLEST_STEP_MS ? 0 : step
  }

  #news(): News {
    const { tally, stock } = this.options
    const counts = sumCounts([...(tally ? [tally.counts] : []), ...(stock?.logs.counts ?? [])])
    const writer = tally && !this.store?.marker ? { id: this.#id, isLeaving: this.#isClosing } : undefined
    return { ...counts, retired: this.#retired, stock: stock?.news, writer }
  }

  async #exchange(store: UsageStore): Promise<void> {
    const { tally, stock } = this.options
    if (tally) await store.marker?.place()
    const stored = await store.read()
    const { found, clockFault } = stored
    if (!found.ok && found.cause === 'newer') throw new Error(UNREADABLE.newer)
    // What the record says stays in force even while it cannot be written.
    if (found.ok) this.#record = found.value
    if (this.#record) stock?.logs.resumeFrom(this.#record)
    if (clockFault) throw new Error(clockFault)

    const stepMs = this.#stepMs
    if (stepMs === 0) this.#steady = { offset: clockOffset(), at: performance.now() }
    const isUnsettled = stepMs !== 0 && performance.now() - this.#steady.at < SETTLING_MS
    if (isUnsettled && !this.#isClosing) return
    // The clock has stepped, and either time may be the right one. The earlier of the two is never in the future.
    const now = isoTime(Date.now() - (isUnsettled ? Math.max(0, stepMs) : 0))
    const loss = this.#lossIn(stored, now)
    const base = this.#baseOf(stored, loss !== undefined, now)
    if (found.ok) this.#record = base
    const news = this.#news()
    const next = addToRecord(base, news, now)
    const isRoutine = found.ok && !loss && !this.#doubt && !this.#isClosing
    if (isRoutine && !this.#isWorthWriting(found.value, next, now)) return

    const writes = [tally?.beginWrite(), stock?.logs.beginWrite()]
    await stored.replace(next)
    for (const succeeded of writes) succeeded?.()
    this.#record = next
    this.#doubt = undefined
    if (this.#retired === news.retired) this.#retired = undefined
    if (stepMs !== 0) this.#steady = { offset: clockOffset(), at: performance.now() }
    if (loss) this.log.warn({ record: store.name, cause: loss }, 'requests may have been missed; the watch restarts')
  }

  #isWorthWriting(stored: UsageRecord, next: UsageRecord, now: string): boolean {
    const lastBeat = ({ stock, watchedUntil }: UsageRecord): string => stock?.completeAt ?? watchedUntil
    const ownBeat = stored.servers?.find(({ id }) => id === this.#id)?.seenAt ?? now
    const sinceBeat = Math.max(millisecondsBetween(lastBeat(stored), lastBeat(next)), millisecondsBetween(ownBeat, now))
    return sinceBeat >= HEARTBEAT_MS || substanceOf(stored) !== substanceOf(next)
  }

  /** Why requests may have been lost or given the wrong time, if they may. */
  #lossIn({ found, damagedCopy, wasAbandoned }: Stored, now: string): string | undefined {
    if (damagedCopy) return `the record was damaged, and is kept as ${damagedCopy}`
    if (wasAbandoned) return ABANDONED
    if (this.#stepMs !== 0) return 'the clock has stepped'
    if (!found.ok) return this.#record && 'the record was deleted'
    const isAheadOfUs = millisecondsBetween(now, found.value.watchedUntil) > LARGEST_SKEW_MS
    return isAheadOfUs ? "the record is ahead of this host's clock" : undefined
  }

  /** The record to add to. What this server remembers of a lost one is kept. */
  #baseOf({ damagedCopy }: Stored, isRestart: boolean, now: string): UsageRecord {
    const unseen = this.options.stock && unseenStock(now)
    const known = this.#record ?? { ...newRecord(now), stock: unseen }
    if (!isRestart) return known
    const record = { ...known, ...restartCoverage({ ...known, stock: known.stock ?? unseen }, now) }
    if (damagedCopy) record.damaged = { at: now, keptAs: damagedCopy }
    if (this.#stepMs >= 0) return record
    return { ...record, entries: noLaterThan(now, record.entries), refused: noLaterThan(now, record.refused) }
  }
}
