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
import { ok } from '../core/finding.js'
import { LIMITS, MIB } from '../core/limits.js'
import { readRegularFile, type Contents } from '../files/read.js'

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
  /** One file after the other, in any order. */
  read: (files: string[]) => AsyncIterable<[file: string, contents: Contents]>
  modifiedAt: (file: string) => Promise<number>
}

const MOST_RARE_BYTES = 16 * MIB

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
    async *read(files) {
      for (const file of files) yield [file, readRegularFile(join(top, file), LIMITS.dumpBytes)]
    },
    modifiedAt: async (file) => (await stat(join(top, file))).mtimeMs,
  }
}

interface ArchivedFile {
  path: string
  size: number
  modifiedAt: number
  bytes: () => Promise<Buffer>
}

/** Goes through the files of an archive once. */
async function* filesIn(archive: string): AsyncGenerator<ArchivedFile> {
  const entries = extract()
  const unpacking = archive.toLowerCase().endsWith('.tar') ? new PassThrough() : createGunzip()
  // A failure reaches the loop too.
  pipeline(createReadStream(archive), unpacking, entries).catch(() => undefined)
  try {
    for await (const entry of entries) {
      const { name, type, size, mtime } = entry.header
      const path = posix.join('/', name).slice(1)
      if (type === 'file') yield { path, size, modifiedAt: mtime?.getTime() ?? 0, bytes: () => buffer(entry) }
      entry.resume()
    }
  } catch (error) {
    throw new UserError(`cannot read the archive ${archive}: ${causeOf(error)}`)
  }
}

/**
 * Only the files that `wants` accepts are kept, and in memory, so that no secret is left on a disk. Those that are
 * rarely needed are kept only while they are few, and else the archive is read again for them.
 */
export async function archiveTree(
  archive: string,
  wants: (path: string) => boolean,
  isRarelyNeeded: (path: string) => boolean,
): Promise<FileTree> {
  const files = new Map<string, { bytes?: Buffer; modifiedAt: number }>()
  const folders = new Map<string, Map<string, TreeEntry>>()
  const bytesSeen = { usual: 0, rare: 0 }

  function addEntry(path: string, isFile: boolean): void {
    const { dir, base: name } = posix.parse(path)
    const entries = folders.get(dir || '.') ?? new Map<string, TreeEntry>()
    folders.set(dir || '.', entries)
    if (entries.has(name) || name.startsWith('.')) return
    entries.set(name, { name, isFile })
    if (dir) addEntry(dir, false)
  }

  for await (const { path, size, modifiedAt, bytes } of filesIn(archive)) {
    if (!wants(path)) continue
    const isRare = isRarelyNeeded(path)
    bytesSeen[isRare ? 'rare' : 'usual'] += size
    if (bytesSeen.usual > LIMITS.archiveBytes) {
      const why = `its objects and logs take more than ${LIMITS.archiveBytes / MIB} MiB, so unpack it first`
      throw new UserError(`cannot read the archive ${archive}: ${why}`)
    }
    files.set(path, { bytes: isRare && bytesSeen.rare > MOST_RARE_BYTES ? undefined : await bytes(), modifiedAt })
    addEntry(path, true)
  }
  return {
    shown: (path) => join(archive, path),
    entriesOf: async (folder) => [...(folders.get(folder)?.values() ?? [])],
    open: (file) => Readable.from([files.get(file)?.bytes ?? Buffer.alloc(0)], { objectMode: false }),
    async *read(wanted) {
      const lacking = new Set(wanted.filter((file) => !files.get(file)?.bytes))
      for (const file of wanted.filter((kept) => !lacking.has(kept))) yield [file, ok(files.get(file)?.bytes as Buffer)]
      for await (const { path, bytes } of lacking.size > 0 ? filesIn(archive) : []) {
        if (lacking.delete(path)) yield [path, ok(await bytes())]
        if (lacking.size === 0) return
      }
    },
    modifiedAt: async (file) => files.get(file)?.modifiedAt ?? 0,
  }
}
