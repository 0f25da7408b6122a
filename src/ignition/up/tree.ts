import type { Directory3, File3, Link3 } from '../../../schemas/ignition3.js'
import { addTo } from '../config.js'
import type { TranslationContext } from '../context.js'
import { originOf } from '../origin.js'
import { ancestors, cleanPath } from '../paths.js'

export type Entry =
  { list: 'directories'; node: Directory3 } | { list: 'files'; node: File3 } | { list: 'links'; node: Link3 }

/** What spec 2 has written so far, by path. */
export class Tree {
  readonly #entries = new Map<string, Entry>()
  readonly #children = new Map<string, Set<string>>()
  /** Hard links by their targets, and by each directory above those. */
  readonly #hardLinks = new Map<string, Link3[]>()

  constructor(private readonly context: TranslationContext) {}

  at(path: string): Entry | undefined {
    return this.#entries.get(path)
  }

  /** Also true for a directory that exists only as the parent of something. */
  has(path: string): boolean {
    return this.#entries.has(path) || this.#children.has(path)
  }

  /** True below a directory that was overwritten, where nothing of the image is left. */
  isEmptied(path: string): boolean {
    return ancestors(path).some((parent) => this.at(parent)?.node.overwrite)
  }

  put(entry: Entry): void {
    let child = entry.node.path
    this.#entries.set(child, entry)
    for (const parent of ancestors(child)) {
      this.#children.set(parent, (this.#children.get(parent) ?? new Set<string>()).add(child))
      child = parent
    }
    if (entry.list !== 'links' || !entry.node.hard) return
    const target = cleanPath(entry.node.target ?? '')
    for (const path of [target, ...ancestors(target)]) addTo(this.#hardLinks, path, entry.node)
  }

  /** Removes a path and everything below it, as overwriting does. */
  clear(path: string, replacement: object): void {
    this.#remove(path, replacement)
    for (const link of this.#hardLinks.get(path)?.filter((made) => this.at(made.path)?.node === made) ?? []) {
      this.context.refuse(
        originOf(link),
        'the target of this hard link is replaced later, and spec 3 makes hard links last',
        'Write the contents as a file.',
      )
    }
    this.#hardLinks.delete(path)
  }

  #remove(path: string, replacement: object): void {
    const replaced = this.#entries.get(path)
    if (replaced)
      this.context.changed(
        originOf(replaced.node),
        `left out, since ${originOf(replacement).path.join('.')} replaces it`,
      )
    this.#entries.delete(path)
    for (const child of this.#children.get(path) ?? []) this.#remove(child, replacement)
    this.#children.delete(path)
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
