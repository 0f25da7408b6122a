// The files that another program needs, whether they are on the disk or in a Git revision.
import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { dirname, join, posix, relative, resolve } from 'node:path'
import { LIMITS } from '../core/limits.js'
import { type GitEntry, type Revision, UnreadablePath } from './git.js'
import { readRegularFile } from './read.js'
import { deferringSignals } from './write.js'

/** A private directory that lasts for one task. */
export interface Workplace {
  directory: string
  /** Where a program finds a path of the worktree. */
  locate: (path: string) => string
  interrupted: AbortSignal
}

/** Its paths are as the user would write them. */
export interface Worktree {
  /** Those of these paths that are files. */
  filesAt: (paths: string[]) => Promise<Map<string, Buffer>>
  /** Runs a task while these files and directories are on a disk. */
  onDisk: <T>(paths: string[], task: (workplace: Workplace) => Promise<T>) => Promise<T>
}

function inTemporaryDirectory<T>(task: (directory: string, interrupted: AbortSignal) => Promise<T>): Promise<T> {
  return deferringSignals(async (interrupted) => {
    const directory = await mkdtemp(join(tmpdir(), 'machine-config-server-'))
    try {
      return await task(directory, interrupted)
    } finally {
      await rm(directory, { recursive: true, force: true })
    }
  })
}

export const DISK: Worktree = {
  async filesAt(paths) {
    const files = new Map<string, Buffer>()
    for (const path of paths) {
      const { value } = readRegularFile(path, LIMITS.fileBytes)
      if (value) files.set(path, value)
    }
    return files
  },
  onDisk: (_paths, task) =>
    inTemporaryDirectory((directory, interrupted) => task({ directory, interrupted, locate: (path) => resolve(path) })),
}

/** `shown` is a path as the user wrote it, and `inRepository` the same path from the top of the repository. */
export function worktreeOf(revision: Revision, shown: string, inRepository: string): Worktree {
  const fromTop = (path: string): string => posix.join(inRepository, relative(shown, path))
  const entryAt = (path: string): Promise<GitEntry | undefined> =>
    revision.find(fromTop(path)).catch((error: unknown) => {
      if (error instanceof UnreadablePath) return undefined
      throw error
    })

  async function filesAt(paths: string[]): Promise<Map<string, Buffer>> {
    const entries = new Map<string, GitEntry>()
    for (const path of paths) {
      const entry = await entryAt(path)
      if (entry?.kind === 'file') entries.set(path, entry)
    }
    const read = await revision.read([...entries.values()])
    return new Map(
      [...entries].flatMap(([path, entry]) =>
        [read.get(entry)].filter((bytes) => Buffer.isBuffer(bytes)).map((bytes) => [path, bytes]),
      ),
    )
  }

  async function pathsBelow(paths: string[]): Promise<string[]> {
    const [all, entered] = [new Set(paths), new Set<GitEntry>()]
    for (const path of all) {
      const entry = await entryAt(path)
      if (entry?.kind !== 'directory' || entered.has(entry)) continue
      entered.add(entry)
      for (const name of (await revision.entriesOf(entry)).keys()) all.add(join(path, name))
    }
    return [...all].filter((path) => !fromTop(path).startsWith('../'))
  }

  const onDisk: Worktree['onDisk'] = (paths, task) =>
    inTemporaryDirectory(async (directory, interrupted) => {
      const locate = (path: string): string => join(directory, 'revision', fromTop(path))
      for (const [path, bytes] of await filesAt(await pathsBelow(paths))) {
        await mkdir(dirname(locate(path)), { recursive: true })
        await writeFile(locate(path), bytes)
      }
      return task({ directory, interrupted, locate })
    })
  return { filesAt, onDisk }
}
