import { setTimeout as sleep } from 'node:timers/promises'
import type { Logger } from 'pino'
import type { Spec } from '../../../schemas/spec.js'
import type { Retired, UsageEntry, UsageRecord } from '../../../schemas/usage.js'
import { causeOf } from '../../core/errors.js'
import { hasStatus } from '../../kubernetes/api.js'
import { addToRecord, newRecord, parseRecord, sumEntries, wasBrokenOff } from './record.js'
import type { UsageStore } from './stores.js'
import { Tally } from './tally.js'

/** What is known of past requests. */
export interface Usage {
  entries: UsageEntry[]
  /** Since when requests have been watched without a break, unless there is a `problem`. */
  watchedSince?: string
  /** Why silence proves nothing. */
  problem?: string
  /** What to do about the `problem`, as a sentence. Absent when it passes by itself. */
  remedy?: string
  retired?: Retired
  /** Requests that named a spec and were refused it. They are not use, but the record keeps them too. */
  refused?: UsageEntry[]
}

const HEARTBEAT_MS = 300_000
const FORBIDDEN_RETRY_MS = 30_000
const CONFLICT_RETRIES = 8
const NO_STORE = 'no usage record is kept (see --state-dir)'
const NEWER = 'it was written by a newer release'

/** Reads the record without touching it. */
export async function readUsage(store: UsageStore | undefined): Promise<Usage> {
  if (!store) return { entries: [], problem: NO_STORE }
  const unknown = (why: string): Usage => ({
    entries: [],
    problem: `the usage record ${store.name} cannot be read: ${why}`,
  })
  try {
    const { text } = await store.read()
    const record = text === undefined ? undefined : parseRecord(text)
    if (typeof record !== 'object')
      return unknown(record === undefined ? 'there is none yet' : record === 'newer' ? NEWER : 'it is damaged')
    return wasBrokenOff(record, Date.now())
      ? { ...record, problem: `no server has kept the usage record since ${record.watchedUntil}` }
      : record
  } catch (error) {
    return unknown(causeOf(error))
  }
}

/** Counts requests in memory, and adds them to the stored record when asked to sync. */
export class UsageTracker {
  #record: UsageRecord | undefined
  #tally = new Tally()
  readonly #refused = new Tally()
  /** Taken from the tally, and kept until a write succeeds. */
  #unwritten: UsageEntry[] = []
  #retired: Retired | undefined
  #problem: string | undefined
  #forbiddenUntil = 0
  #syncing = Promise.resolve()
  /** Whether the store has been asked at least once. */
  opened: boolean

  constructor(
    private readonly store: UsageStore | undefined,
    private readonly log: Logger,
  ) {
    this.opened = !store
    this.#problem = store ? 'the usage record has not been read yet' : NO_STORE
  }

  get usage(): Usage {
    const entries = sumEntries([...(this.#record?.entries ?? []), ...this.#unwritten, ...this.#tally.entries])
    return {
      entries,
      watchedSince: this.#record?.watchedSince,
      problem: this.#problem,
      retired: this.#record?.retired,
      refused: this.#refused.entries,
    }
  }

  served(pool: string, spec: Spec, named: boolean, address: string, agent: string): void {
    this.#tally.add(pool, spec, named, address, agent)
  }

  refused(pool: string, spec: Spec, address: string, agent: string): void {
    this.#refused.add(pool, spec, true, address, agent)
  }

  /** Stores which specs are off under this policy, so that a restart does not turn them on. */
  retire(retired: Retired): void {
    this.#retired = retired
  }

  /** Never fails: a record that cannot be kept becomes the `problem` of the usage. */
  sync(): Promise<void> {
    const { store } = this
    if (store && Date.now() >= this.#forbiddenUntil) this.#syncing = this.#syncing.then(() => this.#sync(store))
    return this.#syncing
  }

  async #sync(store: UsageStore): Promise<void> {
    this.#unwritten = sumEntries([...this.#unwritten, ...this.#tally.entries])
    this.#tally = new Tally()
    try {
      await this.#exchangeWithRetries(store)
      this.#problem = undefined
    } catch (error) {
      const problem = `the usage record ${store.name} cannot be kept: ${causeOf(error)}`
      if (problem !== this.#problem) this.log.warn(problem)
      // One denial may come from an API server that is starting.
      else if (hasStatus(error, 403)) this.#forbiddenUntil = Date.now() + FORBIDDEN_RETRY_MS
      this.#problem = problem
    }
    this.opened = true
  }

  async #exchangeWithRetries(store: UsageStore): Promise<void> {
    for (let attempt = 0; ; attempt++) {
      try {
        return await this.#exchange(store)
      } catch (error) {
        if (!hasStatus(error, 409) || attempt === CONFLICT_RETRIES) throw error
        await sleep(Math.random() * 100)
      }
    }
  }

  async #exchange(store: UsageStore): Promise<void> {
    const { text, replace } = await store.read()
    const found = text === undefined ? undefined : parseRecord(text)
    if (found === 'newer') throw new Error(NEWER)
    const retired = this.#retired
    const isSound = typeof found === 'object'
    if (isSound) this.#record = found
    const isQuiet = this.#unwritten.length === 0 && !retired && this.#problem === undefined
    if (isSound && isQuiet && Date.now() - Date.parse(found.watchedUntil) < HEARTBEAT_MS) return

    const now = new Date().toISOString()
    // What this server remembers of a lost record is kept, but others' last entries may be gone, so the watch starts anew.
    const base = isSound ? found : { ...newRecord(now), ...this.#record, watchedSince: now }
    const next = addToRecord(base, this.#unwritten, retired, now)
    await replace(`${JSON.stringify(next)}\n`, found === 'damaged')
    if (found === 'damaged')
      this.log.warn(`the usage record ${store.name} was damaged; it is kept aside, and a new one is begun`)
    this.#record = next
    this.#unwritten = []
    if (this.#retired === retired) this.#retired = undefined
  }
}
