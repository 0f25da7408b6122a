import { setTimeout as sleep } from 'node:timers/promises'
import { isDeepStrictEqual } from 'node:util'
import { every } from '../core/every.js'
import { describeSome } from '../core/finding.js'
import type { Outage } from '../core/outage.js'
import { ChangeHints } from './change-hints.js'
import { isMachineFault, type FileFailure } from './listing.js'
import { LoadedFiles, type Load } from './loaded-files.js'
import type { Contents } from './read-file.js'
import { readAtOneMoment } from './read-files.js'
import { changesBetween, readEntries, scan, type Entries, type List, type Scan } from './scan.js'
import { Unrest } from './unrest.js'

export type OnChange<T> = (files: ReadonlyMap<string, T>) => void

/** How often a set asks itself whether a scan is due. */
const TICK_MS = 100
/** Polling sees what the filesystem does not report. Larger trees are polled less often, to bound the cost. */
const SHORTEST_POLL_MS = 200
const POLL_MS_PER_PATH = 1.5

const openSets = new Set<{ reread: () => void }>()

/** Has every open set read all of its files again, even those that look unchanged. They must still be at rest. */
export function rereadWatchedFiles(): void {
  for (const set of openSets) set.reread()
}

const failuresIn = (read: ReadonlyMap<string, Contents>, paths: string[]): FileFailure[] =>
  paths.flatMap((path) => read.get(path) ?? []).filter((contents) => !contents.ok)

/**
 * Files that are followed as they change. `files` always shows them as they were at one moment of rest: changes are
 * taken over together, and only when a scan after the reading agrees with the scan before the rest.
 */
export class FileSet<T> {
  readonly #hints = new ChangeHints()
  readonly #stop = every(TICK_MS, () => this.#tick())
  /** What `files` was read from. */
  #taken: Entries
  /** The last scan that succeeded. */
  #seen: Scan
  #unrest: Unrest | undefined
  #fault: Outage | undefined
  #pollsAt = 0
  #rereadsAsked = 0
  #rereadsDone = 0

  private constructor(
    private readonly list: List,
    private readonly loaded: LoadedFiles<T>,
    first: Scan,
    private readonly onChange?: OnChange<T>,
  ) {
    this.#taken = first.entries
    this.#seen = first
    this.#hints.follow(first.listing)
    openSets.add(this)
  }

  static async open<T>(list: List, load: Load<T>, onChange?: OnChange<T>): Promise<FileSet<T>> {
    const { read, ...first } = await readAtOneMoment(list)
    const loaded = new LoadedFiles(load)
    await loaded.update(read, first.entries)
    return new FileSet(list, loaded, first, onChange)
  }

  /** Files at fixed paths, as bytes. */
  static of(paths: string[], onChange?: OnChange<Contents>): Promise<FileSet<Contents>> {
    return FileSet.open<Contents>(
      () => paths,
      (contents) => contents,
      onChange,
    )
  }

  /** Sorted by path. It is the same object for as long as no contents change. */
  get files(): ReadonlyMap<string, T> {
    return this.loaded.values
  }

  /** Set while `files` is out of date, because the machine cannot read them or because they do not rest. */
  get outage(): Outage | undefined {
    return this.#fault ?? this.#unrest?.outage
  }

  reread(): void {
    this.#rereadsAsked++
    this.#pollsAt = 0
  }

  close(): void {
    openSets.delete(this)
    this.#stop()
    this.#hints.close()
  }

  async #tick(): Promise<void> {
    const restLeftMs = (this.#unrest?.restsAt ?? 0) - performance.now()
    const hasRested = restLeftMs < TICK_MS
    // Waiting for the next tick would make the rest longer than it has to be.
    if (hasRested && restLeftMs > 0) await sleep(restLeftMs)

    const now = performance.now()
    const isHinted = await this.#hints.take()
    if (!isHinted && now < this.#pollsAt && !(this.#unrest && hasRested)) return

    const paths = this.#seen.entries.size + this.#seen.listing.directories.length
    this.#pollsAt = now + Math.max(SHORTEST_POLL_MS, paths * POLL_MS_PER_PATH)
    if (hasRested) await this.#takeOverChanges()
    else await this.#scanAgrees()
  }

  /** Scans, and tells whether all is as last seen. A scan that the machine could not finish counts for nothing. */
  async #scanAgrees(): Promise<boolean> {
    const startedAt = performance.now()
    const found = await scan(this.list)
    const changed = changesBetween(this.#seen.entries, found.entries)
    if (this.#noteFault(changed.flatMap((path) => found.entries.get(path)?.failure ?? []))) return false

    if (changed.length > 0) {
      this.#unrest ??= new Unrest()
      this.#unrest.note(changed, this.#seen.entries, found.entries, startedAt)
      this.#fault = undefined
    }
    const hasOtherDirectories = !isDeepStrictEqual(found.listing.directories, this.#seen.listing.directories)
    if ((changed.length > 0 || hasOtherDirectories) && openSets.has(this)) this.#hints.follow(found.listing)
    this.#seen = found
    return changed.length === 0
  }

  async #takeOverChanges(): Promise<void> {
    const { entries } = this.#seen
    const rereads = this.#rereadsAsked
    const outdated = rereads > this.#rereadsDone ? [...entries.keys()] : changesBetween(this.#taken, entries)
    const toRead = [...new Set([...outdated, ...this.loaded.failures])].filter((path) => entries.has(path))
    const read = await readEntries(toRead, entries)
    if (!(await this.#scanAgrees()) || !openSets.has(this)) return

    // A file that is broken already does not hold back the others.
    const wasGood = outdated.filter((path) => !this.loaded.failures.has(path))
    if (this.#noteFault(failuresIn(read, wasGood))) return

    const before = this.files
    await this.loaded.update(read, entries)
    this.#taken = entries
    this.#rereadsDone = rereads
    this.#unrest = undefined
    this.#fault = undefined
    if (this.files !== before && openSets.has(this)) this.onChange?.(this.files)
  }

  /** Tells whether the machine is to blame for one of these failures, and keeps that as the outage. */
  #noteFault(failures: FileFailure[]): boolean {
    const fault = failures.find(isMachineFault)
    if (fault) this.#fault = { since: this.#fault?.since ?? Date.now(), cause: describeSome(fault.findings, 1) }
    return fault !== undefined
  }
}
