import { readFileSync, statSync, createReadStream, readFile, type Stats } from 'node:fs'
import type { Readable } from 'node:stream'
import { setTimeout as sleep } from 'node:timers/promises'
import { promisify } from 'node:util'
import pLimit from 'p-limit'
import { codeOf, valueOrThrow } from '../core/errors.js'
import { failed, finding, ok, type Result } from '../core/finding.js'
import { LIMITS, MIB } from '../core/limits.js'
import { cannotRead, type FileFailure, type Listing, listingOf, statOf } from './listing.js'
import { inodeOf, inodesOpenForWriting } from './writers.js'

export type Contents = Result<Buffer, FileFailure>

/** Finds the files. Fixed paths can be given as a plain list. */
export type List = () => string[] | Listing | Promise<string[] | Listing>

/** What can be known of a path without opening it. */
export interface Entry {
  /** It changes whenever the file does. */
  stamp: string
  inode?: string
  size?: number
  /** Why the path is not to be opened. */
  failure?: FileFailure
}

export type Entries = ReadonlyMap<string, Entry>

export interface Scan {
  listing: Listing
  entries: Map<string, Entry>
}

const ATTEMPTS = 5
const RETRY_MS = 600
/** These few leave the thread pool and the descriptors to others. */
const STATS_AT_ONCE = 256
const READS_AT_ONCE = 8

const readWhole = promisify(readFile)

const unreadable = (file: string, message: string, remedy?: string): FileFailure =>
  failed(finding('error', 'unreadable', message, { file, path: [] }, remedy))

const SPLIT_THE_DUMP =
  'Dump each kind to a file of its own, or give a must-gather. `oc adm prune renderedmachineconfigs` lists the old rendered configs.'

function tooLarge(file: string, limit: number): FileFailure {
  const message = `is larger than the limit of ${limit / MIB} MiB`
  return failed(
    finding('error', 'too-large', message, { file, path: [] }, limit === LIMITS.dumpBytes ? SPLIT_THE_DUMP : undefined),
  )
}

/** Reads a file, a pipe, or a stream under that name, up to the size limit. */
export async function readContents(
  file: string,
  stream: Readable = createReadStream(file),
  limit: number = LIMITS.fileBytes,
): Promise<Contents> {
  const chunks: Buffer[] = []
  let size = 0
  try {
    for await (const chunk of stream as AsyncIterable<Buffer>) {
      size += chunk.length
      if (size > limit) return tooLarge(file, limit)
      chunks.push(chunk)
    }
    return ok(Buffer.concat(chunks))
  } catch (error) {
    return cannotRead(file, error)
  }
}

/** The same for a regular file. It blocks, which for thousands of files takes a third of the time. */
export function readRegularFile(file: string, limit: number): Contents {
  try {
    return entryOf(file, statSync(file), limit).failure ?? ok(readFileSync(file))
  } catch (error) {
    return cannotRead(file, error)
  }
}

export async function readOrThrow(file: string, stream?: Readable, limit?: number): Promise<Buffer> {
  return valueOrThrow(await readContents(file, stream, limit))
}

function entryOf(path: string, stats: Stats, limit: number): Entry {
  const { size } = stats
  const stamp = `${stats.ino} ${size} ${stats.mtimeMs} ${stats.ctimeMs}`
  if (stats.isDirectory()) return { stamp }
  // Opening a pipe would wait for ever.
  if (!stats.isFile()) return { stamp: 'special', failure: unreadable(path, 'is not a regular file') }
  return size > limit ? { stamp, failure: tooLarge(path, limit) } : { stamp, size, inode: inodeOf(stats) }
}

export const examine = (path: string, limit: number = LIMITS.fileBytes): Promise<Entry> =>
  statOf(path).then(
    (stats) => entryOf(path, stats, limit),
    (error: unknown) => ({ stamp: `failed ${codeOf(error)}`, failure: cannotRead(path, error) }),
  )

async function forEachPath<T>(
  paths: string[],
  atOnce: number,
  task: (path: string) => Promise<T>,
): Promise<Map<string, T>> {
  return new Map(await pLimit(atOnce).map(paths, async (path) => [path, await task(path)] as const))
}

export async function scan(list: List, limit?: number): Promise<Scan> {
  const listed = await list()
  const listing = Array.isArray(listed) ? listingOf(listed) : listed
  const entries = await forEachPath(listing.files, STATS_AT_ONCE, (path) => examine(path, limit))
  for (const [path, failure] of listing.failures) entries.set(path, { stamp: `unlisted ${failure.errno}`, failure })
  return { listing, entries }
}

/** The paths that were added, changed or removed. */
export function changesBetween(before: Entries, after: Entries): string[] {
  const addedOrChanged = [...after.keys()].filter((path) => before.get(path)?.stamp !== after.get(path)?.stamp)
  const removed = [...before.keys()].filter((path) => !after.has(path))
  return [...addedOrChanged, ...removed]
}

export function readEntries(paths: string[], entries: Entries): Promise<Map<string, Contents>> {
  const read = (path: string): Promise<Contents> =>
    readWhole(path).then(ok, (error: unknown) => cannotRead(path, error))
  return forEachPath(paths, READS_AT_ONCE, async (path) => entries.get(path)?.failure ?? read(path))
}

/** Those of the paths that a process has open for writing. */
export async function beingWritten(paths: string[], entries: Entries): Promise<string[]> {
  if (paths.length === 0) return []
  const inodes = await inodesOpenForWriting()
  return paths.filter((path) => inodes.has(entries.get(path)?.inode ?? ''))
}

/**
 * Reads all files as they were at one moment: a scan after the reading must agree with the one before it.
 * A file that is still unfinished after a few attempts counts as unreadable.
 */
export async function readTogether(
  list: List,
  { waitsForWriters = false, retryMs = RETRY_MS, limit = LIMITS.fileBytes } = {},
): Promise<Scan & { read: Map<string, Contents> }> {
  for (let attempt = 1; ; attempt++) {
    const { listing, entries } = await scan(list, limit)
    const paths = [...entries.keys()]
    const open = waitsForWriters ? await beingWritten(paths, entries) : []
    const read = await readEntries(paths, entries)
    const changed = changesBetween(entries, (await scan(list, limit)).entries)
    for (const path of [...open, ...changed]) {
      const message = open.includes(path) ? 'is open for writing' : 'keeps changing while it is read'
      read.set(path, unreadable(path, message, 'Try again when its writer has finished.'))
      entries.set(path, { stamp: 'unfinished' })
    }
    if (open.length + changed.length === 0 || attempt === ATTEMPTS) return { listing, entries, read }
    await sleep(retryMs)
  }
}

export const sortedByPath = <T>(files: Iterable<[string, T]>): Map<string, T> =>
  new Map([...files].toSorted(([a], [b]) => (a < b ? -1 : 1)))

/** Reads and loads files once, for a command that does not follow them. The result is sorted by path. */
export async function readFiles<T>(
  list: List,
  load: (contents: Contents, path: string) => T,
  limit?: number,
): Promise<ReadonlyMap<string, T>> {
  const { read } = await readTogether(list, { limit })
  return sortedByPath([...read].map(([path, contents]) => [path, load(contents, path)]))
}
