import { execFile } from 'node:child_process'
import {
  access,
  chown,
  constants,
  lstat,
  mkdir,
  readFile,
  realpath,
  rename,
  rm,
  stat,
  writeFile,
} from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { promisify } from 'node:util'
import writeFileAtomic from 'write-file-atomic'
import { causeOf } from '../core/errors.js'
import { finding, type Finding } from '../core/finding.js'
import { sha256 } from '../core/json.js'

export interface FileToWrite {
  /** Relative to the directory. */
  path: string
  contents: Buffer | string
}

const ROOT = 0
const STOP_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const
/** It is hidden from scans, and always the same, so that the next run clears what a killed one left. */
const STAGING = '.machine-config-server-staging'

const unchanged = (file: string, why: string, remedy: string): Finding[] => [
  finding('error', 'unreadable', `${why}, and is unchanged`, { file, path: [] }, remedy),
]

const cannotWrite = (file: string, error: unknown): Finding[] =>
  unchanged(
    file,
    `cannot be written (${causeOf(error)})`,
    'Check the free space, and the permissions of the file and its directory.',
  )

/** Why a new file under this name would not be the same file to its users. */
export async function obstaclesToReplacing(file: string): Promise<Finding[]> {
  try {
    const { mode, nlink, uid } = await stat(file)
    if (!(mode & constants.S_IWUSR))
      return unchanged(file, 'is read-only', 'Make it writable, or skip it with --exclude.')
    if (nlink > 1) return unchanged(file, 'has other hard links', 'Replace them with copies or symbolic links.')
    const user = process.geteuid?.() ?? ROOT
    if (user !== ROOT && user !== uid)
      return unchanged(file, 'belongs to another user', 'Run the command as its owner.')
    await access(file, constants.W_OK)
    return []
  } catch (error) {
    return cannotWrite(file, error)
  }
}

/** A reader, or a crash, finds either the old contents or the new. Only the owner can read them. */
export async function writeAtomically(file: string, contents: string): Promise<void> {
  // The library would overlook a short write on a full disk.
  const fill = (temporary: string): Promise<void> => writeFile(temporary, contents)
  // oxlint-disable-next-line typescript/no-misused-promises -- it is awaited, whatever its type says
  await writeFileAtomic(file, '', { mode: 0o600, tmpfileCreated: fill })
}

/** Tells whether the file still held `before`, and so was replaced. */
async function swapContents(file: string, before: Buffer, after: Buffer): Promise<boolean> {
  const staging = join(dirname(file), `${STAGING}-${sha256(file).slice(0, 8)}`)
  const copy = join(staging, 'copy')
  await rm(staging, { force: true, recursive: true })
  await mkdir(staging, { mode: 0o700 })
  try {
    // This first write tells of a full disk more clearly than cp would.
    await writeFile(copy, after)
    // Node cannot read or copy ACLs and other extended attributes.
    await promisify(execFile)('cp', ['-a', file, copy])
    // cp says nothing of a group that it cannot keep.
    const { uid, gid } = await stat(file)
    await chown(copy, uid, gid)
    await writeFile(copy, after, { flush: true })
    if (!before.equals(await readFile(file))) return false
    await rename(copy, file)
    return true
  } finally {
    await rm(staging, { force: true, recursive: true })
  }
}

/** Replaces the contents of a file in one step, or returns why not. Its permissions, its owner and links to it stay. */
export async function replaceFile(file: string, before: Buffer, after: Buffer): Promise<Finding[]> {
  const obstacles = await obstaclesToReplacing(file)
  if (obstacles.length > 0) return obstacles
  try {
    const isReplaced = await deferringSignals(async () => swapContents(await realpath(file), before, after))
    return isReplaced ? [] : unchanged(file, 'was edited while it was being migrated', 'Run the command again.')
  } catch (error) {
    return cannotWrite(file, error)
  }
}

/** Lets the task clean up after Ctrl-C, and only then lets the signal end the process. */
export async function deferringSignals<T>(task: (interrupted: AbortSignal) => Promise<T>): Promise<T> {
  const controller = new AbortController()
  const abort = (name: NodeJS.Signals): void => controller.abort(name)
  for (const name of STOP_SIGNALS) process.on(name, abort)
  try {
    return await task(controller.signal)
  } finally {
    for (const name of STOP_SIGNALS) process.off(name, abort)
    if (controller.signal.aborted) process.kill(process.pid, controller.signal.reason as NodeJS.Signals)
  }
}

/**
 * Writes files that only their owner can read, and removes the obsolete ones. No existing file is touched until all
 * are on the disk, so a full disk or Ctrl-C leaves everything as it was.
 */
export function writeTogether(directory: string, files: FileToWrite[], obsolete: string[]): Promise<void> {
  const staging = join(directory, STAGING)
  const moves = files.map(({ path, contents }, index) => ({
    contents,
    from: join(staging, String(index)),
    to: join(directory, path),
  }))
  const created: string[] = []
  const makeDirectory = async (path: string): Promise<void> => {
    const first = await mkdir(path, { recursive: true, mode: 0o700 })
    if (first) created.push(first)
  }

  /** Does all that takes space, and returns the files that are still to be replaced. */
  async function prepare(signal: AbortSignal): Promise<typeof moves> {
    await rm(staging, { force: true, recursive: true })
    await makeDirectory(staging)
    for (const { from, contents } of moves) await writeFile(from, contents, { mode: 0o600, flush: true, signal })
    const present: typeof moves = []
    for (const move of moves) {
      await makeDirectory(dirname(move.to))
      if (await lstat(move.to).catch(() => undefined)) present.push(move)
      // Another name can make a directory grow.
      else await rename(move.from, move.to).then(() => created.push(move.to))
    }
    return present
  }

  return deferringSignals(async (signal) => {
    const present = await prepare(signal).catch(async (error: unknown) => {
      for (const path of created.toReversed()) await rm(path, { force: true, recursive: true })
      throw error
    })
    try {
      for (const path of obsolete) await rm(join(directory, path), { force: true })
      for (const { from, to } of present) await rename(from, to)
    } finally {
      await rm(staging, { force: true, recursive: true })
    }
  })
}
