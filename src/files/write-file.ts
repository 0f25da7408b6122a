import { randomBytes } from 'node:crypto'
import { open, realpath, rename, rm, stat } from 'node:fs/promises'
import { basename, dirname, join } from 'node:path'
import { causeOf } from '../core/errors.js'
import { finding } from '../core/finding.js'
import { failed, ok, type Result } from '../core/result.js'

const PERMISSION_BITS = 0o7777

export interface Ownership {
  mode: number
  uid: number
  gid: number
}

/** A name beside `path` that is hidden, so that no scan takes it for a manifest. */
const temporaryNameFor = (path: string): string =>
  join(dirname(path), `.${basename(path).slice(0, 100)}.${randomBytes(6).toString('hex')}.tmp`)

/** Creates a file and flushes it to the disk. Only its owner can read it, unless `like` gives another mode. */
export async function createFile(file: string, contents: Buffer | string, like?: Ownership): Promise<void> {
  const handle = await open(file, 'wx', 0o600)
  try {
    await handle.writeFile(contents)
    if (like) {
      // Only root can give a file away. Anyone else becomes its owner, as with an editor.
      await handle.chown(like.uid, like.gid).catch(() => undefined)
      await handle.chmod(like.mode & PERMISSION_BITS)
    }
    await handle.sync()
  } finally {
    await handle.close()
  }
}

async function replaceTarget(target: string, contents: Buffer | string): Promise<void> {
  const temporary = temporaryNameFor(target)
  try {
    await createFile(temporary, contents, await stat(target))
    await rename(temporary, target)
  } finally {
    await rm(temporary, { force: true })
  }
}

/** Replaces the contents of a file in one step, or leaves it as it is. Its mode, its owner and links to it stay. */
export async function replaceFile(file: string, contents: Buffer | string): Promise<Result<undefined>> {
  try {
    await replaceTarget(await realpath(file), contents)
    return ok(undefined)
  } catch (error) {
    const message = `cannot be written, and is unchanged: ${causeOf(error)}`
    const remedy = 'Check the free space, and the permissions of its directory.'
    return failed(finding('error', 'unreadable', message, { file, path: [] }, remedy))
  }
}
