import type { Outage } from '../core/outage.js'
import type { Entries } from './scan.js'

/** Long enough to span a writer's pauses, and short enough that an edit is served within a second. */
export const SHORT_REST_MS = 600
/** Thousands of files need a part of that second to be scanned and merged. */
const WORK_MS_PER_FILE = 0.06
const SHORTEST_REST_MS = 300
/** After a removal, or while one file after another changes, a copy or a checkout may be under way. */
const LONG_REST_MS = 2000
/** Files that take longer than this to rest are reported as stale. */
const STALE_AFTER_MS = 5000

const shortRestOf = ({ size }: Entries): number =>
  Math.max(SHORTEST_REST_MS, Math.ceil(SHORT_REST_MS - size * WORK_MS_PER_FILE))

const canBeRead = (entries: Entries, path: string): boolean => entries.has(path) && !entries.get(path)?.failure

/** Changes that have been seen but not yet taken over, and how long the files must rest before they are. */
export class Unrest {
  readonly #since = Date.now()
  readonly #startedAt = performance.now()
  readonly #touched = new Set<string>()
  #needsLongRest = false
  #restsAt = 0
  #latest = ''

  /** `seenAt` is when the scan that found the changes began. */
  note(changed: string[], before: Entries, after: Entries, seenAt: number): void {
    const isRemoved = (path: string): boolean => canBeRead(before, path) && !canBeRead(after, path)
    const reachesMoreFiles = this.#touched.size > 0 && changed.some((path) => !this.#touched.has(path))
    if (reachesMoreFiles || changed.some(isRemoved)) this.#needsLongRest = true
    for (const path of changed) this.#touched.add(path)

    // `command > file` empties the file long before it fills it.
    const isEmptied = changed.some((path) => after.get(path)?.size === 0 && before.get(path)?.size)
    this.#restsAt = seenAt + (this.#needsLongRest || isEmptied ? LONG_REST_MS : shortRestOf(after))
    this.#latest = changed[0] ?? this.#latest
  }

  /** On the clock of `performance.now()`, which does not step. */
  get restsAt(): number {
    return this.#restsAt
  }

  get outage(): Outage | undefined {
    if (performance.now() - this.#startedAt < STALE_AFTER_MS) return undefined
    return { since: this.#since, cause: `the files keep changing, most recently ${this.#latest}` }
  }
}
