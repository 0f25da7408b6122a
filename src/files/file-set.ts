import { stat } from 'node:fs/promises'
import { setTimeout as sleep } from 'node:timers/promises'
import { codeOf } from '../core/errors.js'
import { every } from '../core/every.js'
import { finding } from '../core/finding.js'
import { failed } from '../core/result.js'
import { readContents, type Contents } from './read-file.js'

// Polling sees what inotify misses: swapped symlinks, replaced directories and network mounts.
const POLL_MS = 200
/** A file must rest this long before it is read, so that a write under way is not taken for the whole. */
const SETTLE_MS = 50
/** After this many polls, files that keep changing no longer hold back the others. */
const PATIENCE = 2
const SPECIAL = 'special'

type Stamps = Map<string, string>

async function stampOf(path: string): Promise<string> {
  try {
    const stats = await stat(path, { bigint: true })
    return stats.isFile() || stats.isDirectory()
      ? [stats.ino, stats.size, stats.mtimeNs, stats.ctimeNs].join()
      : SPECIAL
  } catch (error) {
    return codeOf(error) ?? 'error'
  }
}

const differences = (a: Stamps, b: Stamps): string[] =>
  [...new Set([...a.keys(), ...b.keys()])].filter((path) => a.get(path) !== b.get(path))

/** Files that are read again when they change. Only a changed file is loaded again. */
export class FileSet<T> {
  /** Replaced, never changed, so that a reader can tell by identity whether anything is new. */
  files: ReadonlyMap<string, T> = new Map()
  #stamps: Stamps = new Map()
  #waited = 0
  #stop = (): void => undefined

  private constructor(
    private readonly list: () => string[] | Promise<string[]>,
    private readonly load: (contents: Contents, path: string, previous: T | undefined) => T,
  ) {}

  static async open<T>(
    list: FileSet<T>['list'],
    load: FileSet<T>['load'],
    onChange?: (files: ReadonlyMap<string, T>) => void,
  ): Promise<FileSet<T>> {
    const set = new FileSet(list, load)
    const stamps = await set.#scan()
    set.#commit(await set.#read([...stamps.keys()], stamps), stamps)
    set.#stop = every(POLL_MS, async () => {
      if (await set.#refresh()) onChange?.(set.files)
    })
    return set
  }

  /** Files at fixed paths, as bytes. */
  static of(paths: string[], onChange?: (files: ReadonlyMap<string, Contents>) => void): Promise<FileSet<Contents>> {
    return FileSet.open<Contents>(
      () => paths,
      (contents) => contents,
      onChange,
    )
  }

  close(): void {
    this.#stop()
  }

  async #scan(): Promise<Stamps> {
    return new Map(await Promise.all((await this.list()).map(async (path) => [path, await stampOf(path)] as const)))
  }

  /** The contents of each path, or undefined for one that is gone. */
  async #read(paths: string[], stamps: Stamps): Promise<Map<string, Contents | undefined>> {
    const read = new Map<string, Contents | undefined>()
    for (const path of paths) {
      const stamp = stamps.get(path)
      if (stamp === SPECIAL)
        read.set(path, failed(finding('error', 'unreadable', 'is not a regular file', { file: path, path: [] })))
      else read.set(path, stamp === undefined ? undefined : await readContents(path))
    }
    return read
  }

  #commit(read: Map<string, Contents | undefined>, stamps: Stamps): void {
    const files = new Map(this.files)
    for (const [path, contents] of read) {
      if (contents) {
        files.set(path, this.load(contents, path, files.get(path)))
        this.#stamps.set(path, stamps.get(path) ?? '')
      } else {
        files.delete(path)
        this.#stamps.delete(path)
      }
    }
    this.files = new Map([...files].toSorted(([a], [b]) => (a < b ? -1 : 1)))
  }

  async #refresh(): Promise<boolean> {
    const stamps = await this.#scan()
    const changed = differences(this.#stamps, stamps)
    if (changed.length === 0) return false
    await sleep(SETTLE_MS)
    const read = await this.#read(changed, stamps)
    const restless = differences(stamps, await this.#scan())
    if (restless.length > 0 && this.#waited++ < PATIENCE) return false
    this.#waited = 0
    for (const path of restless) read.delete(path)
    this.#commit(read, stamps)
    return true
  }
}
