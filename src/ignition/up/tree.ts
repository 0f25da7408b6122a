import type { Directory3, File3, Link3 } from '../../../schemas/ignition3.js'
import type { Job } from '../job.js'
import { originOf } from '../origin.js'
import { ancestors, cleanPath } from '../paths.js'

export type Entry = { list: 'directories'; node: Directory3 } | { list: 'files'; node: File3 } | { list: 'links'; node: Link3 }

/** What spec 2 has written so far, by path. */
export class Tree {
  readonly #entries = new Map<string, Entry>()
  readonly #children = new Map<string, Set<string>>()
  /** Hard links by their targets. */
  readonly #hardLinks = new Map<string, Link3>()

  constructor(private readonly job: Job) {}

  at(path: string): Entry | undefined {
    return this.#entries.get(path)
  }

  /** Also true for a directory that exists only as the parent of something. */
  has(path: string): boolean {
    return this.#entries.has(path) || this.#children.has(path)
  }

  put(entry: Entry): void {
    let child = entry.node.path
    this.#entries.set(child, entry)
    for (const parent of ancestors(child)) {
      this.#children.set(parent, (this.#children.get(parent) ?? new Set<string>()).add(child))
      child = parent
    }
    if (entry.list === 'links' && entry.node.hard) this.#hardLinks.set(cleanPath(entry.node.target ?? ''), entry.node)
  }

  /** Removes a path and everything below it, as overwriting does. */
  clear(path: string, replacement: object): void {
    this.#refuseIfHardLinked(path)
    const replaced = this.#entries.get(path)
    if (replaced) this.job.changed(originOf(replaced.node), `left out, since ${originOf(replacement).path.join('.')} replaces it`)
    this.#entries.delete(path)
    for (const child of this.#children.get(path) ?? []) this.clear(child, replacement)
    this.#children.delete(path)
  }

  #refuseIfHardLinked(path: string): void {
    const link = this.#hardLinks.get(path)
    if (link && this.at(link.path)?.node === link) {
      this.job.refuse(originOf(link), 'the target of this hard link is replaced later, and spec 3 makes hard links last', 'Write the contents as a file.')
    }
  }

  lists(): { directories: Directory3[]; files: File3[]; links: Link3[] } {
    const entries = [...this.#entries.values()]
    return {
      directories: entries.flatMap(({ list, node }) => (list === 'directories' ? [node] : [])),
      files: entries.flatMap(({ list, node }) => (list === 'files' ? [node] : [])),
      links: entries.flatMap(({ list, node }) => (list === 'links' ? [node] : [])),
    }
  }
}
