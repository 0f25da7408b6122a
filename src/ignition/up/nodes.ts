import type { Owner } from '../../../schemas/ignition-shared.js'
import type { Directory2, File2, Link2, Node2, Storage2 } from '../../../schemas/ignition2.js'
import { DIRECTORY_MODE } from '../config.js'
import type { TranslationContext } from '../context.js'
import { orEmpty } from '../inline.js'
import { originOf } from '../origin.js'
import { ancestors, cleanPath, mountOf } from '../paths.js'
import { mountsOf } from './disks.js'
import { Tree } from './tree.js'

type Placed<Node extends Node2> = Omit<Node, 'filesystem'>

const ROOT: Owner = { id: 0 }
const UNCHANGED = -1

/** The owner in spec 3, given what spec 2 takes for an unset one and for the id -1. */
function ownerOf(owner: Owner, unset: Owner, unchanged?: Owner): Owner {
  if (owner?.id === UNCHANGED) return unchanged
  if (owner?.id !== undefined) return { id: owner.id }
  return owner?.name ? { name: owner.name } : unset
}

function refuseCollision(node: object, context: TranslationContext): void {
  context.refuse(
    originOf(node),
    'an earlier entry takes this path, so spec 2 fails here at boot',
    'Remove one of them, or overwrite.',
  )
}

function addDirectory(directory: Placed<Directory2>, tree: Tree, context: TranslationContext): void {
  const { path, mode = 0 } = directory
  if (directory.overwrite) tree.clear(path, directory)
  const earlier = tree.at(path)?.node
  const user = ownerOf(directory.user, ROOT, earlier?.user)
  const group = ownerOf(directory.group, ROOT, earlier?.group)
  const isLikeParents =
    mode === DIRECTORY_MODE && [user, group].every((owner) => !owner || owner.id === 0 || owner.name === 'root')
  const unlisted = isLikeParents ? [] : ancestors(path).filter((parent) => !tree.has(parent))
  if (tree.isEmptied(path)) {
    for (const parent of unlisted.toReversed())
      tree.put({ list: 'directories', node: { ...directory, path: parent, overwrite: undefined, user, group, mode } })
  } else if (unlisted.length > 0) {
    context.dependsOnImage(
      originOf(directory),
      'spec 2 gives missing parents this mode and owner, and spec 3 gives them 0755 and root; exact when the parents exist',
    )
  }
  tree.put({
    list: 'directories',
    node: { ...directory, overwrite: earlier?.overwrite || directory.overwrite, user, group, mode },
  })
}

function addFile(
  { append, ...file }: Placed<File2>,
  unsetMode: number | undefined,
  tree: Tree,
  context: TranslationContext,
): void {
  const { path } = file
  const contents = orEmpty(file.contents)
  // An append that may not overwrite fails on an existing file, so it is an ordinary new file.
  if (!append || file.overwrite === false) {
    if (file.overwrite === false && tree.has(path)) return refuseCollision(file, context)
    tree.clear(path, file)
    const owners = { user: ownerOf(file.user, undefined), group: ownerOf(file.group, undefined) }
    return tree.put({
      list: 'files',
      node: { ...file, ...owners, overwrite: file.overwrite ?? true, mode: file.mode ?? unsetMode, contents },
    })
  }
  const entry = tree.at(path)
  const earlier = entry?.list === 'files' ? entry.node : undefined
  if (!earlier && tree.has(path)) return refuseCollision(file, context)
  if (earlier) context.changed(originOf(file), 'added to the append list of the earlier entry for this path')
  const mode = file.mode ?? earlier?.mode ?? (tree.isEmptied(path) ? unsetMode : undefined)
  const fragments = earlier?.append ?? []
  fragments.push(contents)
  const owners = {
    user: ownerOf(file.user, earlier?.user, earlier?.user),
    group: ownerOf(file.group, earlier?.group, earlier?.group),
  }
  tree.put({
    list: 'files',
    node: { ...(earlier ?? { ...file, contents: undefined }), ...owners, mode, append: fragments },
  })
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
  const owners = link.hard
    ? { user: undefined, group: undefined }
    : { user: ownerOf(link.user, ROOT, ROOT), group: ownerOf(link.group, ROOT, ROOT) }
  tree.put({ list: 'links', node: { ...link, ...owners } })
}

/** Gives nodes the paths that they have from the root, in place of a filesystem name. */
function placed<Node extends Node2>(
  nodes: Node[] | undefined,
  mounts: Map<string, string>,
  context: TranslationContext,
): Placed<Node>[] {
  return (nodes ?? []).flatMap((given) => {
    const { filesystem, ...node } = given
    const base = filesystem === 'root' ? '/' : context.options.fsMap.get(filesystem)
    if (base === undefined) {
      context.add(
        'error',
        'needs-fs-map',
        originOf(given, 'filesystem'),
        `spec 3 needs the mount path of filesystem ${JSON.stringify(filesystem)}; pass --fs-map ${filesystem}=PATH`,
      )
      return []
    }
    const fromRoot = (path: string): string => cleanPath(base, cleanPath(path))
    const path = fromRoot(given.path)
    if (given.path.endsWith('/') && path !== cleanPath(base))
      context.dependsOnImage(
        originOf(given, 'path'),
        'spec 2 follows a link at a path that ends in a slash, and spec 3 does not; exact when this path is not a link',
      )
    const mount = mountOf(path, mounts)
    if (mount.length > cleanPath(base).length || (mounts.has(cleanPath(base)) && mounts.get(mount) !== filesystem)) {
      context.refuse(
        originOf(given, 'path'),
        `in spec 3 this would land on the filesystem mounted at ${mount}`,
        'Name that filesystem, or change --fs-map.',
      )
    }
    return [{ ...node, path, ...('hard' in given && given.hard && { target: fromRoot(given.target ?? '') }) }]
  })
}

/** Replays directories, files and links in the order that spec 2 writes them. */
export function upNodes(storage: Storage2, unsetFileMode: number | undefined, context: TranslationContext): Tree {
  const tree = new Tree(context)
  const mounts = mountsOf(storage, context)
  const depth = ({ path }: { path: string }): number => path.split('/').length
  for (const directory of placed(storage.directories, mounts, context).toSorted((a, b) => depth(a) - depth(b)))
    addDirectory(directory, tree, context)
  for (const file of placed(storage.files, mounts, context)) addFile(file, unsetFileMode, tree, context)
  for (const link of placed(storage.links, mounts, context)) addLink(link, tree, context)
  for (const file of tree.lists().files.filter(({ mode }) => mode === undefined && unsetFileMode !== undefined)) {
    context.dependsOnImage(
      originOf(file),
      'a missing file gets mode 0000 in spec 2 and 0644 in spec 3; exact when the file exists',
    )
  }
  return tree
}
