import { setTimeout as sleep } from 'node:timers/promises'
import { finding } from '../core/finding.js'
import { failed } from '../core/result.js'
import { LoadedFiles, type Load } from './loaded-files.js'
import type { Contents } from './read-file.js'
import { changesBetween, readEntries, scan, type Entry, type List, type Scan } from './scan.js'
import { SHORT_REST_MS } from './unrest.js'

const ATTEMPTS = 5

export interface WholeRead extends Scan {
  read: Map<string, Contents>
}

function keepsChanging(file: string): Entry & { failure: Contents } {
  const remedy = 'Try again when its writer has finished.'
  const found = finding('error', 'unreadable', 'keeps changing while it is read', { file, path: [] }, remedy)
  return { stamp: 'changing', failure: failed(found) }
}

/** Reads all files as they were at one moment: a scan after the reading must agree with the one before it. */
export async function readAtOneMoment(list: List): Promise<WholeRead> {
  for (let attempt = 1; ; attempt++) {
    const before = await scan(list)
    const read = await readEntries([...before.entries.keys()], before.entries)
    const changed = changesBetween(before.entries, (await scan(list)).entries)
    if (changed.length === 0 || attempt === ATTEMPTS) return withFailures({ ...before, read }, changed)
    await sleep(SHORT_REST_MS)
  }
}

function withFailures(whole: WholeRead, changed: string[]): WholeRead {
  const entries = new Map(whole.entries)
  for (const path of changed) {
    const entry = keepsChanging(path)
    entries.set(path, entry)
    whole.read.set(path, entry.failure)
  }
  return { ...whole, entries }
}

/** Reads and loads files once, for a command that does not follow them. The result is sorted by path. */
export async function readFiles<T>(list: List, load: Load<T>): Promise<ReadonlyMap<string, T>> {
  const { read, entries } = await readAtOneMoment(list)
  const loaded = new LoadedFiles(load)
  await loaded.update(read, entries)
  return loaded.values
}
