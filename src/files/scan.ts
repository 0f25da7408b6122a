import { codeOf } from '../core/errors.js'
import { finding } from '../core/finding.js'
import { LIMITS } from '../core/limits.js'
import { failed } from '../core/result.js'
import { listingOf, statOf, type FileFailure, type Listing } from './listing.js'
import { cannotRead, readRegularFile, tooLarge, type Contents } from './read-file.js'

/** Finds the files. Fixed paths can be given as a plain list. */
export type List = () => string[] | Listing | Promise<string[] | Listing>

/** What can be known of a path without opening it. */
export interface Entry {
  /** It changes whenever the file does. */
  stamp: string
  size?: number
  /** Why the path is not to be opened. */
  failure?: FileFailure
}

export type Entries = ReadonlyMap<string, Entry>

export interface Scan {
  listing: Listing
  entries: Entries
}

/** Calls that run side by side. These few leave the thread pool and the descriptors to others. */
const STATS_AT_ONCE = 256
const READS_AT_ONCE = 8

async function mapInBatches<T>(
  paths: string[],
  size: number,
  task: (path: string) => Promise<T>,
): Promise<Map<string, T>> {
  const results = new Map<string, T>()
  for (let start = 0; start < paths.length; start += size) {
    const batch = paths.slice(start, start + size).map(async (path) => [path, await task(path)] as const)
    for (const [path, result] of await Promise.all(batch)) results.set(path, result)
  }
  return results
}

function notRegular(file: string): FileFailure {
  return failed(finding('error', 'unreadable', 'is not a regular file', { file, path: [] }))
}

export async function examine(path: string): Promise<Entry> {
  try {
    const stats = await statOf(path)
    const { size } = stats
    const stamp = `${stats.ino} ${size} ${stats.mtimeMs} ${stats.ctimeMs}`
    if (stats.isDirectory()) return { stamp }
    // Opening a pipe would wait for ever.
    if (!stats.isFile()) return { stamp: 'special', failure: notRegular(path) }
    return size > LIMITS.fileBytes ? { stamp, failure: tooLarge(path) } : { stamp, size }
  } catch (error) {
    return { stamp: `failed ${codeOf(error)}`, failure: cannotRead(path, error) }
  }
}

export async function scan(list: List): Promise<Scan> {
  const listed = await list()
  const listing = Array.isArray(listed) ? listingOf(listed) : listed
  const entries = await mapInBatches(listing.files, STATS_AT_ONCE, examine)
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
  return mapInBatches(paths, READS_AT_ONCE, async (path) => entries.get(path)?.failure ?? readRegularFile(path))
}
