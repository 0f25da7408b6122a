import { sha256 } from '../core/digest.js'
import { inSlices } from '../core/slices.js'
import type { Contents } from './read-file.js'
import type { Entries } from './scan.js'

/** Makes a value of a file. `previous` is what it made of the same path before. */
export type Load<T> = (contents: Contents, path: string, previous: T | undefined) => T

const fingerprintOf = (contents: Contents): string =>
  contents.ok ? sha256(contents.value) : JSON.stringify(contents.findings)

const byPath = ([a]: [string, unknown], [b]: [string, unknown]): number => (a < b ? -1 : 1)

/** The values that were made of a set of files. A file is loaded again only if its contents differ. */
export class LoadedFiles<T> {
  /** Sorted by path. Replaced and never changed, so that a reader can tell by identity whether anything differs. */
  values: ReadonlyMap<string, T> = new Map()
  /** The paths whose last read failed. */
  readonly failures = new Set<string>()
  readonly #fingerprints = new Map<string, string>()

  constructor(private readonly load: Load<T>) {}

  /** Takes over the contents that were read, and drops the paths that `entries` lacks, in one step. */
  async update(read: ReadonlyMap<string, Contents>, entries: Entries): Promise<void> {
    const loaded = await this.#loadChanged(read)
    const removed = [...this.values.keys()].filter((path) => !entries.has(path))
    if (loaded.size === 0 && removed.length === 0) return

    const values = new Map([...this.values, ...loaded])
    for (const path of removed) {
      values.delete(path)
      this.#fingerprints.delete(path)
      this.failures.delete(path)
    }
    this.values = new Map([...values].toSorted(byPath))
  }

  async #loadChanged(read: ReadonlyMap<string, Contents>): Promise<Map<string, T>> {
    const loaded = new Map<string, T>()
    // Loading thousands of files takes seconds, and requests must not wait for that.
    await inSlices(read, ([path, contents]) => {
      if (contents.ok) this.failures.delete(path)
      else this.failures.add(path)

      const fingerprint = fingerprintOf(contents)
      if (fingerprint === this.#fingerprints.get(path)) return
      this.#fingerprints.set(path, fingerprint)
      loaded.set(path, this.load(contents, path, this.values.get(path)))
    })
    return loaded
  }
}
