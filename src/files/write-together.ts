import { lstat, mkdir, rename, rm } from 'node:fs/promises'
import { basename, dirname, join } from 'node:path'
import { isMissing } from './listing.js'
import { createFile } from './write-file.js'

export interface FileToWrite {
  path: string
  contents: Buffer | string
}

/** The name is hidden from scans, and always the same, so that the next run clears what a killed one left. */
const stagedNameOf = (path: string): string => join(dirname(path), `.${basename(path)}.new`)

async function exists(path: string): Promise<boolean> {
  const stats = await lstat(path).catch((error: unknown) => {
    if (!isMissing(error)) throw error
  })
  if (stats?.isDirectory()) throw new Error(`${path} is a directory`)
  return stats !== undefined
}

/** Does all that takes space, and adds what it creates to `created`. Returns the files still to be replaced. */
async function prepare(files: FileToWrite[], created: string[]): Promise<string[]> {
  const [present, absent]: [string[], string[]] = [[], []]
  for (const { path, contents } of files) {
    const firstCreated = await mkdir(dirname(path), { recursive: true, mode: 0o700 })
    if (firstCreated) created.push(firstCreated)
    const group = (await exists(path)) ? present : absent
    group.push(path)

    const staged = stagedNameOf(path)
    await rm(staged, { force: true })
    created.push(staged)
    await createFile(staged, contents)
  }
  // Another name can make a directory grow.
  for (const path of absent) {
    await rename(stagedNameOf(path), path)
    created.push(path)
  }
  return present
}

/**
 * Writes files that only their owner can read, and removes the obsolete ones. No existing file is touched until all
 * are on the disk, so a disk that fills up leaves everything as it was.
 */
export async function writeTogether(files: FileToWrite[], obsolete: string[]): Promise<void> {
  const created: string[] = []
  const toReplace = await prepare(files, created).catch(async (error: unknown) => {
    for (const path of created.toReversed()) await rm(path, { force: true, recursive: true })
    throw error
  })
  for (const path of obsolete) await rm(path, { force: true })
  for (const path of toReplace) await rename(stagedNameOf(path), path)
}
