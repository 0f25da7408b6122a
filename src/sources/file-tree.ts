// The files of a directory or of a tar archive, read in the same way.
import { createReadStream } from 'node:fs'
import { readdir, stat } from 'node:fs/promises'
import { join, posix } from 'node:path'
import { PassThrough, Readable } from 'node:stream'
import { buffer } from 'node:stream/consumers'
import { pipeline } from 'node:stream/promises'
import { createGunzip } from 'node:zlib'
import { extract } from 'tar-stream'
import { causeOf, codeOf, UserError } from '../core/errors.js'
import { LIMITS, MIB } from '../core/limits.js'

export interface TreeEntry {
  name: string
  isFile: boolean
}

/** Paths are relative to the top, which is `.`. */
export interface FileTree {
  /** The path as the user would write it. */
  shown: (path: string) => string
  /** A folder that does not exist is empty. */
  entriesOf: (folder: string) => Promise<TreeEntry[]>
  open: (file: string) => Readable
  modifiedAt: (file: string) => Promise<number>
}

export const ARCHIVE_NAME = /\.(tar|tar\.gz|tgz)$/i

export function directoryTree(top: string, isExcluded: (path: string) => boolean): FileTree {
  return {
    shown: (path) => join(top, path),
    async entriesOf(folder) {
      const entries = await readdir(join(top, folder), { withFileTypes: true }).catch((error: unknown) => {
        if (['ENOENT', 'ENOTDIR'].includes(codeOf(error) ?? '')) return []
        throw error
      })
      return entries
        .filter(({ name }) => !name.startsWith('.') && !isExcluded(posix.join(folder, name)))
        .map((entry) => ({ name: entry.name, isFile: entry.isFile() }))
    },
    open: (file) => createReadStream(join(top, file)),
    modifiedAt: async (file) => (await stat(join(top, file))).mtimeMs,
  }
}

/** Only the files that `wants` accepts are kept, and in memory, so that no secret is left on a disk. */
export async function archiveTree(archive: string, wants: (path: string) => boolean): Promise<FileTree> {
  const files = new Map<string, { bytes: Buffer; modifiedAt: number }>()
  const folders = new Map<string, Map<string, TreeEntry>>()
  let keptBytes = 0

  function addEntry(path: string, isFile: boolean): void {
    const { dir, base: name } = posix.parse(path)
    const entries = folders.get(dir || '.') ?? new Map<string, TreeEntry>()
    folders.set(dir || '.', entries)
    if (entries.has(name) || name.startsWith('.')) return
    entries.set(name, { name, isFile })
    if (dir) addEntry(dir, false)
  }

  async function keepWanted(entries: ReturnType<typeof extract>): Promise<void> {
    for await (const entry of entries) {
      const { name, type, size, mtime } = entry.header
      const path = posix.join('/', name).slice(1)
      if (type !== 'file' || !wants(path)) {
        entry.resume()
        continue
      }
      keptBytes += size
      if (keptBytes > LIMITS.archiveBytes) {
        throw new Error(`its objects and logs take more than ${LIMITS.archiveBytes / MIB} MiB, so unpack it first`)
      }
      files.set(path, { bytes: await buffer(entry), modifiedAt: mtime?.getTime() ?? 0 })
      addEntry(path, true)
    }
  }

  const entries = extract()
  const unpacking = archive.toLowerCase().endsWith('.tar') ? new PassThrough() : createGunzip()
  await Promise.all([keepWanted(entries), pipeline(createReadStream(archive), unpacking, entries)]).catch(
    (error: unknown) => {
      throw new UserError(`cannot read the archive ${archive}: ${causeOf(error)}`)
    },
  )
  return {
    shown: (path) => join(archive, path),
    entriesOf: async (folder) => [...(folders.get(folder)?.values() ?? [])],
    open: (file) => Readable.from([files.get(file)?.bytes ?? Buffer.alloc(0)], { objectMode: false }),
    modifiedAt: async (file) => files.get(file)?.modifiedAt ?? 0,
  }
}
