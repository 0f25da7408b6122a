import type { Directory3, File3, Link3 } from '../../../schemas/ignition3.js'
import { addTo } from '../config.js'
import type { TranslationContext } from '../context.js'
import { originOf } from '../origin.js'
import { ancestors, cleanPath } from '../paths.js'

type Written =
  { list: 'directories'; entry: Directory3 } | { list: 'files'; entry: File3 } | { list: 'links'; entry: Link3 }

/** What spec 2 has written so far, by path. */
export class Tree {
  readonly #written = new Map<string, Written>()
  readonly #children = new Map<string, Set<string>>()
  /** Hard links by their targets, and by each directory above those. */
  readonly #hardLinks = new Map<string, Link3[]>()

  constructor(private readonly context: TranslationContext) {}

  at(path: string): Written | undefined {
    return this.#written.get(path)
  }

  /** Also true for a directory that exists only as the parent of something. */
  has(path: string): boolean {
    return this.#written.has(path) || this.#children.has(path)
  }

  /** True below a directory that was overwritten, where nothing of the image is left. */
  isEmptied(path: string): boolean {
    return ancestors(path).some((parent) => this.at(parent)?.entry.overwrite)
  }

  put(written: Written): void {
    let child = written.entry.path
    this.#written.set(child, written)
    for (const parent of ancestors(child)) {
      const children = this.#children.get(parent) ?? new Set<string>()
      this.#children.set(parent, children.add(child))
      child = parent
    }
    if (written.list !== 'links' || !written.entry.hard) return
    const target = cleanPath(written.entry.target ?? '')
    for (const path of [target, ...ancestors(target)]) addTo(this.#hardLinks, path, written.entry)
  }

  /** Removes a path and everything below it, as overwriting does. */
  clear(path: string, replacement: object): void {
    this.#remove(path, replacement)
    const hardLinks = this.#hardLinks.get(path) ?? []
    for (const link of hardLinks.filter((made) => this.at(made.path)?.entry === made)) {
      this.context.refuse(
        originOf(link),
        'the target of this hard link is replaced later, and spec 3 makes hard links last',
        'Write the contents as a file.',
      )
    }
    this.#hardLinks.delete(path)
  }

  #remove(path: string, replacement: object): void {
    const replaced = this.#written.get(path)
    if (replaced) {
      const field = originOf(replacement).path.join('.')
      this.context.changed(originOf(replaced.entry), `left out, since ${field} replaces it`)
    }
    this.#written.delete(path)
    for (const child of this.#children.get(path) ?? []) this.#remove(child, replacement)
    this.#children.delete(path)
  }

  lists(): { directories: Directory3[]; files: File3[]; links: Link3[] } {
    const written = [...this.#written.values()]
    return {
      directories: written.flatMap(({ list, entry }) => (list === 'directories' ? [entry] : [])),
      files: written.flatMap(({ list, entry }) => (list === 'files' ? [entry] : [])),
      links: written.flatMap(({ list, entry }) => (list === 'links' ? [entry] : [])),
    }
  }
}
