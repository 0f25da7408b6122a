import type { Owner } from '../../../schemas/ignition-shared.js'
import type { Directory2, Entry2, File2, Link2 } from '../../../schemas/ignition2.js'
import type { Directory3, File3, Link3 } from '../../../schemas/ignition3.js'
import { addTo } from '../../core/lists.js'
import { DIRECTORY_MODE, UNCHANGED_OWNER } from '../config.js'
import type { TranslationContext } from '../context.js'
import type { MountsGoingUp } from '../disks/mounts-up.js'
import { orEmpty } from '../inline.js'
import type { Steps } from '../model.js'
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

/** An entry with its path from the root, in place of a filesystem name. */
type Placed<Entry extends Entry2> = Omit<Entry, 'filesystem'>
type Owners = Pick<Directory3, 'user' | 'group'>

const ROOT: Owners = { user: { id: 0 }, group: { id: 0 } }
const NOT_SET: Owners = {}

/** The owners in spec 3, given what spec 2 takes for an unset owner and for the id -1. */
function ownersOf(entry: Owners, { unset, unchanged }: { unset: Owners; unchanged: Owners }): Owners {
  const ownerOf = (key: keyof Owners): Owner => {
    const { id, name } = entry[key] ?? {}
    if (id === UNCHANGED_OWNER.id) return unchanged[key]
    if (id !== undefined) return { id }
    return name ? { name } : unset[key]
  }
  return { user: ownerOf('user'), group: ownerOf('group') }
}

const isRoot = (owner: Owner): boolean => !owner || owner.id === 0 || owner.name === 'root'

function refuseCollision(entry: object, context: TranslationContext): void {
  context.refuse(
    originOf(entry),
    'an earlier entry takes this path, so spec 2 fails here at boot',
    'Remove one of them, or overwrite.',
  )
}

/** Spec 2 gives the missing parents of a directory its mode and owner. */
function addParents(directory: Directory3, tree: Tree, context: TranslationContext): void {
  const { path, mode, user, group } = directory
  if (mode === DIRECTORY_MODE && isRoot(user) && isRoot(group)) return
  const unlisted = ancestors(path).filter((parent) => !tree.has(parent))
  if (tree.isEmptied(path)) {
    for (const parent of unlisted.toReversed()) {
      tree.put({ list: 'directories', entry: { ...directory, path: parent, overwrite: undefined } })
    }
  } else if (unlisted.length > 0) {
    context.dependsOnImage(
      originOf(directory),
      "spec 2 gives missing parents a directory's mode and owner, and spec 3 gives them 0755 and root; " +
        'exact when the parents exist',
      path,
    )
  }
}

function addDirectory(given: Placed<Directory2>, tree: Tree, context: TranslationContext): void {
  if (given.overwrite) tree.clear(given.path, given)
  const earlier = tree.at(given.path)?.entry
  const directory = {
    ...given,
    overwrite: earlier?.overwrite || given.overwrite,
    ...ownersOf(given, { unset: ROOT, unchanged: earlier ?? NOT_SET }),
    mode: given.mode ?? 0,
  }
  addParents(directory, tree, context)
  tree.put({ list: 'directories', entry: directory })
}

type WholeFile = Omit<Placed<File2>, 'append'>

function addFile(file: WholeFile, unsetMode: number | undefined, tree: Tree, context: TranslationContext): void {
  if (file.overwrite === false && tree.has(file.path)) return refuseCollision(file, context)
  tree.clear(file.path, file)
  const entry = {
    ...file,
    ...ownersOf(file, { unset: NOT_SET, unchanged: NOT_SET }),
    overwrite: file.overwrite ?? true,
    mode: file.mode ?? unsetMode,
    contents: orEmpty(file.contents),
  }
  tree.put({ list: 'files', entry })
}

function addFragment(file: WholeFile, unsetMode: number | undefined, tree: Tree, context: TranslationContext): void {
  const written = tree.at(file.path)
  const earlier = written?.list === 'files' ? written.entry : undefined
  if (!earlier && tree.has(file.path)) return refuseCollision(file, context)
  if (earlier) context.changed(originOf(file), 'added to the append list of the earlier entry for this path')
  const modeIfNew = tree.isEmptied(file.path) ? unsetMode : undefined
  // The list is the tree's own, and copying it for each fragment would take quadratic time.
  const append = earlier?.append ?? []
  append.push(orEmpty(file.contents))
  const entry = {
    ...(earlier ?? { ...file, contents: undefined }),
    ...ownersOf(file, { unset: earlier ?? NOT_SET, unchanged: earlier ?? NOT_SET }),
    mode: file.mode ?? earlier?.mode ?? modeIfNew,
    append,
  }
  tree.put({ list: 'files', entry })
}

function addLink(link: Placed<Link2>, tree: Tree, context: TranslationContext): void {
  if (!link.overwrite && tree.has(link.path)) return refuseCollision(link, context)
  if (ancestors(link.path).some((path) => tree.at(path)?.list === 'links')) {
    return context.refuse(
      originOf(link),
      'lies below an earlier link, which spec 3 forbids',
      'Use the path that the earlier link leads to.',
    )
  }
  tree.clear(link.path, link)
  // Spec 3 gives a symlink its target's owner unless told otherwise. Both specs ignore the owner of a hard link.
  const owners = link.hard ? { user: undefined, group: undefined } : ownersOf(link, { unset: ROOT, unchanged: ROOT })
  tree.put({ list: 'links', entry: { ...link, ...owners } })
}

function noteTrailingSlash(entry: Entry2, context: TranslationContext): void {
  if (!entry.path.endsWith('/') || cleanPath(entry.path) === '/') return
  context.dependsOnImage(
    originOf(entry, 'path'),
    'spec 2 follows a link at a path that ends in a slash, and spec 3 does not; exact when the path is not a link',
    entry.path,
  )
}

function noteAppendsWithoutMode(tree: Tree, context: TranslationContext): void {
  for (const file of tree.lists().files.filter(({ mode }) => mode === undefined)) {
    context.dependsOnImage(
      originOf(file),
      'a missing file gets mode 0000 in spec 2 and 0644 in spec 3; exact when the file exists',
      file.path,
    )
  }
}

const byDepth = (a: { path: string }, b: { path: string }): number =>
  a.path.split('/').length - b.path.split('/').length

/** Replays directories, files and links in the order that spec 2 writes them. */
export function upEntries(
  { directories = [], files = [], links = [] }: NonNullable<Steps['storage']>,
  mounts: MountsGoingUp,
  unsetFileMode: number | undefined,
  context: TranslationContext,
): Tree {
  function placed<Entry extends Entry2>(entries: Entry[], kind: 'directory' | 'file' | 'link'): Placed<Entry>[] {
    return entries.flatMap((given) => {
      const { filesystem: _filesystem, ...entry } = given
      const path = mounts.pathOf(given, kind)
      noteTrailingSlash(given, context)
      return path === undefined ? [] : [{ ...entry, path }]
    })
  }
  const withPlacedTarget = (link: Link2): Link2 => (link.hard ? { ...link, target: mounts.targetOf(link) } : link)

  const tree = new Tree(context)
  for (const directory of placed(directories, 'directory').toSorted(byDepth)) addDirectory(directory, tree, context)
  for (const { append, ...file } of placed(files, 'file')) {
    // An append that may not overwrite fails on an existing file, so it is an ordinary new file.
    const add = append && file.overwrite !== false ? addFragment : addFile
    add(file, unsetFileMode, tree, context)
  }
  for (const link of placed(links.map(withPlacedTarget), 'link')) addLink(link, tree, context)
  if (unsetFileMode !== undefined) noteAppendsWithoutMode(tree, context)
  return tree
}
