import { type FSWatcher, watch } from 'node:fs'
import { extname } from 'node:path'
import { isDeepStrictEqual } from 'node:util'
import type { Outage } from '../core/errors.js'
import { describeSome } from '../core/finding.js'
import { sha256 } from '../core/json.js'
import { every, inSlices } from '../core/tasks.js'
import type { FileFailure, Listing } from './listing.js'
import {
  beingWritten,
  changesBetween,
  type Contents,
  type Entries,
  examine,
  type List,
  readEntries,
  readTogether,
  type Scan,
  scan,
  sortedByPath,
} from './read.js'

/** Makes a value of a file. `previous` is what it made of the same path before. */
export type Load<T> = (contents: Contents, path: string, previous: T | undefined) => T

export type OnChange<T> = (files: ReadonlyMap<string, T>) => void

export const FILE_TIMING = {
  /** How often a set asks itself whether a scan is due. */
  tickMs: 100,
  /** Polling sees what the filesystem does not report. Larger trees are polled less often, to bound the cost. */
  shortestPollMs: 200,
  pollMsPerPath: 2,
  debounceMs: 500,
  /** After a removal, or while one file after another changes, a copy or a checkout may be under way. */
  longDebounceMs: 2000,
  staleAfterMs: 5000,
}

/** Errors that describe the state of the machine, and tell nothing about the file. */
const OUT_OF_RESOURCES = ['EMFILE', 'ENFILE', 'ENOMEM', 'ENOBUFS', 'EAGAIN', 'EINTR', 'EBUSY']
const STORAGE_IS_DOWN = ['EIO', 'ESTALE', 'ETIMEDOUT', 'ENOTCONN', 'EHOSTDOWN', 'EHOSTUNREACH']
const MACHINE_FAULTS = new Set([...OUT_OF_RESOURCES, ...STORAGE_IS_DOWN])

const openSets = new Set<{ reread: () => void }>()

/** Has every open set read all of its files again, even those that look unchanged. */
export function rereadWatchedFiles(): void {
  for (const set of openSets) set.reread()
}

const canBeRead = (entries: Entries, path: string): boolean => entries.has(path) && !entries.get(path)?.failure

/** Changes that have been seen but not yet loaded. Its times are on the clock of `performance.now()`. */
export class Debounce {
  endsAt = 0
  cause = ''
  readonly #since = Date.now()
  readonly #startedAt = performance.now()
  readonly #touched = new Set<string>()
  #isLong = false

  note(changed: string[], before: Entries, after: Entries, seenAt: number): void {
    const isRemoved = (path: string): boolean => canBeRead(before, path) && !canBeRead(after, path)
    const reachesMoreFiles = this.#touched.size > 0 && changed.some((path) => !this.#touched.has(path))
    this.#isLong ||= reachesMoreFiles || changed.some(isRemoved)
    for (const path of changed) this.#touched.add(path)

    // `command > file` empties the file long before it fills it.
    const isEmptied = changed.some((path) => after.get(path)?.size === 0 && before.get(path)?.size)
    this.endsAt = seenAt + (this.#isLong || isEmptied ? FILE_TIMING.longDebounceMs : FILE_TIMING.debounceMs)
    this.cause = `the files keep changing, most recently ${changed[0]}`
  }

  waitForWriterOf(path: string): void {
    this.endsAt = performance.now() + FILE_TIMING.debounceMs
    this.cause = `a process has ${path} open for writing`
  }

  get outage(): Outage | undefined {
    const isStale = performance.now() - this.#startedAt >= FILE_TIMING.staleAfterMs
    return isStale ? { since: this.#since, cause: this.cause } : undefined
  }
}

/** Events only make a change known sooner: a network mount reports none, and the kernel limits the watches. */
function watchDirectories({ files, directories }: Listing, onEvent: () => void): FSWatcher[] {
  const endings = new Set(files.map((file) => extname(file)))
  const listener = (event: string, name: string | null): void => {
    // A log that grows beside the manifests is of no interest.
    if (event === 'rename' || name === null || endings.has(extname(name))) onEvent()
  }
  return directories.flatMap((directory) => {
    try {
      return watch(directory, { persistent: false }, listener).on('error', onEvent)
    } catch {
      return []
    }
  })
}

/**
 * Files that are followed as they change. `files` always shows one whole state: changes are loaded together, once
 * they have stopped, no writer has them open, and a scan after the reading agrees with the one before it.
 */
export class FileSet<T> {
  /** Sorted by path. It is the same object for as long as no contents change. */
  files: ReadonlyMap<string, T> = new Map()
  readonly #digests = new Map<string, string>()
  /** The paths whose last read failed. They are tried again at each poll. */
  readonly #failed = new Set<string>()
  /** What `files` was read from. */
  #loaded: Entries
  #debounce: Debounce | undefined
  #fault: Outage | undefined
  #watchers: FSWatcher[] = []
  #rootStamp: string | undefined
  #scansAt = 0
  #rereadsAsked = 0
  #rereadsDone = 0
  #stop?: () => void

  private constructor(
    private readonly list: List,
    private readonly load: Load<T>,
    private lastScan: Scan,
    private readonly onChange?: OnChange<T>,
  ) {
    this.#loaded = lastScan.entries
  }

  static async open<T>(list: List, load: Load<T>, onChange?: OnChange<T>): Promise<FileSet<T>> {
    const { read, ...first } = await readTogether(list, { waitsForWriters: true, retryMs: FILE_TIMING.debounceMs })
    const set = new FileSet(list, load, first, onChange)
    await set.#load(read, first.entries)
    openSets.add(set)
    set.#watch(first.listing)
    set.#stop = every(FILE_TIMING.tickMs, () => set.#tick())
    return set
  }

  /** Files at fixed paths, as bytes. */
  static of(paths: string[], onChange?: OnChange<Contents>): Promise<FileSet<Contents>> {
    const asBytes: Load<Contents> = (contents) => contents
    return FileSet.open(() => paths, asBytes, onChange)
  }

  /** Set while `files` is out of date, because the machine cannot read them or because a writer does not finish. */
  get outage(): Outage | undefined {
    return this.#fault ?? this.#debounce?.outage
  }

  reread(): void {
    this.#rereadsAsked++
    this.#scansAt = 0
  }

  close(): void {
    openSets.delete(this)
    this.#stop?.()
    for (const watcher of this.#watchers) watcher.close()
  }

  /** The directories may have been replaced, so all are watched anew. */
  #watch(listing: Listing): void {
    if (!openSets.has(this)) return
    const earlier = this.#watchers
    this.#watchers = watchDirectories(listing, () => (this.#scansAt = 0))
    for (const watcher of earlier) watcher.close()
  }

  async #tick(): Promise<void> {
    const { listing, entries } = this.lastScan
    // No watch sees a link above the root being swapped, but the root's stamp does.
    const rootStamp = listing.root && (await examine(listing.root)).stamp
    const now = performance.now()
    const isDebounceOver = this.#debounce !== undefined && now >= this.#debounce.endsAt
    if (now < this.#scansAt && rootStamp === this.#rootStamp && !isDebounceOver) return

    const { shortestPollMs, pollMsPerPath } = FILE_TIMING
    this.#scansAt = now + Math.max(shortestPollMs, (entries.size + listing.directories.length) * pollMsPerPath)
    this.#rootStamp = rootStamp
    if (this.#debounce && !isDebounceOver) await this.#scanAgrees()
    else await this.#loadChanges()
  }

  /** Scans, and tells whether all is as last seen. A scan that the machine could not finish counts for nothing. */
  async #scanAgrees(): Promise<boolean> {
    const startedAt = performance.now()
    const { lastScan } = this
    const found = await scan(this.list)
    const changed = changesBetween(lastScan.entries, found.entries)
    if (this.#noteFault(changed.flatMap((path) => found.entries.get(path)?.failure ?? []))) return false

    this.lastScan = found
    const hasOtherDirectories = !isDeepStrictEqual(found.listing.directories, lastScan.listing.directories)
    if (changed.length > 0 || hasOtherDirectories) this.#watch(found.listing)
    if (changed.length === 0) return true
    this.#debounce ??= new Debounce()
    this.#debounce.note(changed, lastScan.entries, found.entries, startedAt)
    this.#fault = undefined
    return false
  }

  async #loadChanges(): Promise<void> {
    const { entries } = this.lastScan
    const rereads = this.#rereadsAsked
    const changed = changesBetween(this.#loaded, entries)
    const [unfinished] = await beingWritten(changed, entries)
    if (unfinished !== undefined) {
      this.#debounce?.waitForWriterOf(unfinished)
      await this.#scanAgrees()
      return
    }

    const outdated = rereads > this.#rereadsDone ? [...entries.keys()] : changed
    const toRead = [...new Set([...outdated, ...this.#failed])].filter((path) => entries.has(path))
    const read = await readEntries(toRead, entries)
    if (!(await this.#scanAgrees()) || !openSets.has(this)) return

    // A file that is broken already does not hold back the others.
    const ofGoodFiles = outdated.filter((path) => !this.#failed.has(path)).flatMap((path) => read.get(path) ?? [])
    if (this.#noteFault(ofGoodFiles.filter((contents) => !contents.ok))) return

    const before = this.files
    await this.#load(read, entries)
    this.#rereadsDone = rereads
    this.#debounce = undefined
    this.#fault = undefined
    if (this.files !== before && openSets.has(this)) this.onChange?.(this.files)
  }

  /** Loads the files whose contents differ, and drops the paths that `entries` lacks, in one step. */
  async #load(read: ReadonlyMap<string, Contents>, entries: Entries): Promise<void> {
    const values = new Map<string, T>()
    // Loading thousands of files takes seconds, and requests must not wait for that.
    await inSlices(read, ([path, contents]) => {
      if (contents.ok) this.#failed.delete(path)
      else this.#failed.add(path)
      const digest = contents.ok ? sha256(contents.value) : JSON.stringify(contents.findings)
      if (digest !== this.#digests.get(path)) values.set(path, this.load(contents, path, this.files.get(path)))
      this.#digests.set(path, digest)
    })
    this.#loaded = entries

    const removed = [...this.files.keys()].filter((path) => !entries.has(path))
    for (const path of removed) {
      this.#digests.delete(path)
      this.#failed.delete(path)
    }
    if (values.size === 0 && removed.length === 0) return
    const all = new Map([...this.files, ...values])
    this.files = sortedByPath([...all].filter(([path]) => entries.has(path)))
  }

  /** Tells whether the machine is to blame for one of these failures, and keeps that as the outage. */
  #noteFault(failures: FileFailure[]): boolean {
    const fault = failures.find(({ errno = '' }) => MACHINE_FAULTS.has(errno))
    if (fault) this.#fault = { since: this.#fault?.since ?? Date.now(), cause: describeSome(fault.findings, 1) }
    return fault !== undefined
  }
}
