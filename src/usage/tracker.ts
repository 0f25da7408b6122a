import { setTimeout as sleep } from 'node:timers/promises'
import type { Logger } from 'pino'
import type { Retired, UsageRecord } from '../../schemas/usage.js'
import { causeOf } from '../core/errors.js'
import { isoTime } from '../core/wording.js'
import { hasStatus } from '../kubernetes/api.js'
import { ClockWatch, LARGEST_SKEW_MS } from './clock.js'
import { HEARTBEAT_MS, restartCoverage, unseenStock } from './coverage.js'
import { addToRecord, newRecord, type News, withoutFuture } from './record.js'
import type { StockWatch } from './stock/watch.js'
import { type FoundRecord, isDamaged, UNREADABLE, type UsageStore } from './stores.js'
import { type CountedRequest, sumCounts, Tally } from './tally.js'
import { millisecondsBetween } from './times.js'
import { type Doubt, NO_STORE, type Usage, usageOf } from './usage.js'

const FORBIDDEN_RETRY_MS = 30_000
const CONFLICT_RETRIES = 8
const LONGEST_CONFLICT_PAUSE_MS = 100

const CLOCK_STEPPED: Doubt = {
  problem: "this host's clock has stepped, so the age of a request cannot be told",
  remedy: 'Check the clock. If it keeps this time for a minute, the watch starts again.',
  isFault: true,
}

/** The record without its heartbeat, as text. */
function substanceOf(record: UsageRecord): string {
  const { watchedSince, retired, entries, refused = [], stock } = record
  const logs = stock?.logs.map(({ uid, goneAt, progress }) => {
    const { lines, mark, began, gapUntil, ended } = progress
    return [uid, goneAt, lines, mark?.time, began, gapUntil, ended]
  })
  return JSON.stringify([watchedSince, retired, entries, refused, stock?.completeAt === undefined, logs])
}

function isWorthWriting(stored: UsageRecord, next: UsageRecord): boolean {
  const lastBeat = ({ stock, watchedUntil }: UsageRecord): string => stock?.completeAt ?? watchedUntil
  const isBeatDue = millisecondsBetween(lastBeat(stored), lastBeat(next)) >= HEARTBEAT_MS
  return isBeatDue || substanceOf(stored) !== substanceOf(next)
}

/** Counts requests in memory, and adds them to the stored record when asked to sync. */
export class UsageTracker {
  /** Whether the store has been asked at least once. */
  opened: boolean
  readonly #tally = new Tally()
  readonly #clock = new ClockWatch()
  #record: UsageRecord | undefined
  #retired: Retired | undefined
  #doubt: Doubt | undefined
  #forbiddenUntil = 0
  #syncing = Promise.resolve()
  #isClosing = false

  constructor(
    private readonly store: UsageStore | undefined,
    private readonly log: Logger,
    private readonly stock?: StockWatch,
  ) {
    this.opened = !store
    this.#doubt = store ? { problem: 'the usage record has not been read yet' } : NO_STORE
  }

  /** The record as it will be after the next write. */
  get usage(): Usage {
    const now = isoTime(this.#clock.latest)
    const record = addToRecord(this.#record ?? newRecord(now), this.#news(), now)
    const doubt = this.#clock.stepMs === 0 ? (this.#doubt ?? this.stock?.doubt) : CLOCK_STEPPED
    return {
      ...usageOf(record, doubt),
      watchedSince: this.#record && record.watchedSince,
      retired: this.#record?.retired,
      stockServerRuns: this.stock?.logs.stockServerRuns,
    }
  }

  count(request: CountedRequest): void {
    this.#tally.add(request, this.#clock.latest)
  }

  /** Stores which specs are off under this policy, so that a restart does not turn them on. */
  retire(retired: Retired): void {
    this.#retired = retired
  }

  /** Never fails: a record that cannot be kept becomes the `problem` of the usage. */
  sync(): Promise<void> {
    const { store } = this
    if (store && performance.now() >= this.#forbiddenUntil) this.#syncing = this.#syncing.then(() => this.#sync(store))
    return this.#syncing
  }

  /** Writes what is left, without waiting for a clock to settle. */
  close(): Promise<void> {
    this.#isClosing = true
    return this.sync()
  }

  #news(): News {
    const { stock } = this
    const counts = sumCounts([this.#tally.counts, ...(stock?.logs.counts ?? [])])
    return { ...counts, retired: this.#retired, stock: stock?.news }
  }

  async #sync(store: UsageStore): Promise<void> {
    try {
      await this.#exchangeWithRetries(store)
    } catch (error) {
      const problem = `the usage record ${store.name} cannot be kept: ${causeOf(error)}`
      if (problem !== this.#doubt?.problem) this.log.warn(problem)
      // One denial may come from an API server that is starting.
      else if (hasStatus(error, 403)) this.#forbiddenUntil = performance.now() + FORBIDDEN_RETRY_MS
      this.#doubt = { problem, remedy: store.remedy, isFault: true }
    }
    this.opened = true
  }

  async #exchangeWithRetries(store: UsageStore): Promise<void> {
    for (let attempt = 0; ; attempt++) {
      try {
        return await this.#exchange(store)
      } catch (error) {
        if (!hasStatus(error, 409) || attempt === CONFLICT_RETRIES) throw error
        await sleep(Math.random() * LONGEST_CONFLICT_PAUSE_MS)
      }
    }
  }

  async #exchange(store: UsageStore): Promise<void> {
    const { found, clockFault, replace } = await store.read()
    if (!found.ok && found.cause === 'newer') throw new Error(UNREADABLE.newer)
    // Its retired specs and blockers hold even while nothing can be written.
    if (found.ok) this.#record = found.value
    if (this.#record) this.stock?.logs.resumeFrom(this.#record)
    if (clockFault) throw new Error(clockFault)
    const clock = this.#clock.check()
    if (clock === 'unsettled' && !this.#isClosing) return

    const now = isoTime(clock === 'unsettled' ? this.#clock.earliest : Date.now())
    const base = this.#baseOf(found, now)
    if (found.ok) this.#record = base
    const news = this.#news()
    const next = addToRecord(base, news, now)
    const isSound = found.ok && this.#doubt === undefined && clock === 'steady'
    if (isSound && !isWorthWriting(found.value, next)) return

    const writes = [this.#tally.beginWrite(), this.stock?.logs.beginWrite()]
    await replace(next)
    for (const succeeded of writes) succeeded?.()
    this.#record = next
    this.#doubt = undefined
    if (this.#retired === news.retired) this.#retired = undefined
    if (clock === 'settled') {
      this.log.warn({ stepSeconds: Math.round(this.#clock.stepMs / 1000) }, 'the clock has stepped; the watch restarts')
      this.#clock.accept()
    }
    if (isDamaged(found)) {
      this.log.warn(`the usage record ${store.name} was damaged; it is kept aside, and a new one is begun`)
    }
  }

  /** The record to add to. Its watch starts again if requests may have been lost or given the wrong time. */
  #baseOf(found: FoundRecord, now: string): UsageRecord {
    // What this server remembers of a lost record is kept, but the last entries of others may be gone.
    const known = found.value ?? this.#record
    const record = known ?? { ...newRecord(now), stock: this.stock && unseenStock(now) }
    const wasLost = !found.ok && (known !== undefined || isDamaged(found))
    const isAheadOfUs = millisecondsBetween(now, record.watchedUntil) > LARGEST_SKEW_MS
    const { stepMs } = this.#clock
    if (!wasLost && !isAheadOfUs && stepMs === 0) return record

    const stock = record.stock ?? (this.stock && unseenStock(now))
    const restarted = { ...record, ...restartCoverage({ ...record, stock }, now) }
    return stepMs < 0 ? withoutFuture(restarted, now) : restarted
  }
}
