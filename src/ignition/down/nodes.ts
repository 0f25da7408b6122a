import type { Owner } from '../../../schemas/ignition-shared.js'
import type { Directory2, File2, Link2, Storage2 } from '../../../schemas/ignition2.js'
import type { Directory3, File3, Link3, Storage3 } from '../../../schemas/ignition3.js'
import { DIRECTORY_MODE, FILE_MODE } from '../config.js'
import type { TranslationContext } from '../context.js'
import { orEmpty } from '../inline.js'
import { originOf } from '../origin.js'
import { ancestors, cleanPath, mountOf } from '../paths.js'

type Mounts = Set<string>

const UNCHANGED: Owner = { id: -1 }

/** A filesystem is named after its mount path or device, which no other has. */
export const filesystemName = (path: string): string => (path === '/' ? 'root' : path)

function place(path: string, mounts: Mounts): { filesystem: string; path: string } {
  const mount = mountOf(path, mounts)
  return { filesystem: filesystemName(mount), path: mount === '/' ? path : path.slice(mount.length) || '/' }
}

const isGiven = (owner: Owner): boolean => owner?.id !== undefined || Boolean(owner?.name)

function downDirectory(directory: Directory3, mounts: Mounts, context: TranslationContext): Directory2[] {
  const { mode = DIRECTORY_MODE, user, group } = directory
  if (directory.mode === undefined && !directory.overwrite) {
    context.dependsOnImage(
      originOf(directory),
      'spec 2 cannot keep the mode of an existing directory, so it gets 0755; exact when the directory is new',
    )
  }
  const created = {
    ...directory,
    ...place(directory.path, mounts),
    mode: DIRECTORY_MODE,
    user: UNCHANGED,
    group: UNCHANGED,
  }
  if (mode === DIRECTORY_MODE && !isGiven(user) && !isGiven(group)) return [created]
  context.changed(originOf(directory), 'listed twice, so that missing parents get 0755 and root')
  return [
    created,
    {
      ...created,
      overwrite: undefined,
      mode,
      user: isGiven(user) ? user : UNCHANGED,
      group: isGiven(group) ? group : UNCHANGED,
    },
  ]
}

function downFile({ contents, append = [], ...given }: File3, mounts: Mounts, context: TranslationContext): File2[] {
  const file = { ...given, ...place(given.path, mounts) }
  const appends = append.map((fragment) => ({
    ...file,
    overwrite: undefined,
    append: true,
    contents: orEmpty(fragment),
  }))
  if (appends.length > 0) context.changed(originOf(given, 'append'), 'wrote each fragment as an entry of its own')
  if (contents?.source !== undefined) {
    const defaults = [file.mode === undefined && 'mode 0644', file.overwrite === undefined && 'overwrite false'].filter(
      Boolean,
    )
    if (defaults.length > 0)
      context.changed(originOf(given), `wrote ${defaults.join(' and ')}, since the defaults of spec 2 differ`)
    return [
      { ...file, overwrite: file.overwrite ?? false, mode: file.mode ?? FILE_MODE, contents: orEmpty(contents) },
      ...appends,
    ]
  }
  if (appends.length > 0) {
    if (file.mode === undefined)
      context.dependsOnImage(
        originOf(given),
        'a missing file gets mode 0644 in spec 3 and 0000 in spec 2; exact when the file exists',
      )
    return appends
  }
  if (file.mode === undefined)
    context.dependsOnImage(
      originOf(given),
      'spec 2 cannot both keep and default a mode, so it gets 0644; exact when the file is new',
    )
  context.changed(originOf(given), 'wrote an empty append, which keeps an existing file')
  return [{ ...file, overwrite: undefined, mode: file.mode ?? FILE_MODE, append: true, contents: orEmpty(undefined) }]
}

/** Spec 3 gives a symlink the owner of its target, if it finds one: an absolute target is looked for outside the new root. */
function withTargetOwner(link: Link3, nodes: Map<string, Directory3>, context: TranslationContext): Link3 {
  if (link.hard || link.target?.startsWith('/') || (isGiven(link.user) && isGiven(link.group))) return link
  const path = cleanPath(link.path, '..', link.target ?? '')
  const target = nodes.get(path)
  if (!target)
    context.dependsOnImage(
      originOf(link),
      "spec 3 gives a link the owner of its target, and spec 2 gives it root; exact when the target is missing or root's",
    )
  // Spec 3 goes by depth, so a deeper target does not exist yet.
  if (!target || ancestors(path).length > ancestors(link.path).length) return link
  return {
    ...link,
    user: isGiven(link.user) ? link.user : target.user,
    group: isGiven(link.group) ? link.group : target.group,
  }
}

function downLink(link: Link3, mounts: Mounts, context: TranslationContext): Link2 {
  if (!link.overwrite)
    context.dependsOnImage(
      originOf(link),
      'spec 3 accepts a link that is already there, and spec 2 fails; exact when the link is new',
    )
  const placed = { ...link, ...place(link.path, mounts) }
  if (!link.hard) return placed
  const target = place(cleanPath(link.target ?? ''), mounts)
  if (target.filesystem !== placed.filesystem)
    context.refuse(originOf(link, 'target'), 'a hard link cannot cross filesystems', 'Use a symbolic link.')
  return { ...placed, target: target.path }
}

/** `lateFiles` are files that spec 3 writes after all nodes. */
export function downNodes(
  storage: Storage3,
  lateFiles: File3[],
  mounts: Mounts,
  context: TranslationContext,
): Required<Pick<Storage2, 'directories' | 'files' | 'links'>> {
  const { directories = [], files = [], links = [] } = storage
  const linkPaths = new Set(links.map(({ path }) => path))
  for (const file of lateFiles.filter(({ path }) => [path, ...ancestors(path)].some((taken) => linkPaths.has(taken)))) {
    context.refuse(
      originOf(file),
      'spec 2 writes this only as a file, before the link on its path exists',
      'Remove the link.',
    )
  }
  const nodes = new Map([...directories, ...files].map((node) => [node.path, node]))
  // Below an overwritten directory every node is new, so it gets the default mode.
  const ifNew = <Node extends Directory3>(node: Node, mode: number): Node =>
    node.mode === undefined && ancestors(node.path).some((parent) => nodes.get(parent)?.overwrite)
      ? { ...node, mode }
      : node
  return {
    directories: directories.flatMap((directory) => downDirectory(ifNew(directory, DIRECTORY_MODE), mounts, context)),
    files: [...files, ...lateFiles].flatMap((file) => downFile(ifNew(file, FILE_MODE), mounts, context)),
    // Spec 3 makes hard links last, and spec 2 goes by the list.
    links: [...links.filter(({ hard }) => !hard), ...links.filter(({ hard }) => hard)].map((link) =>
      downLink(withTargetOwner(link, nodes, context), mounts, context),
    ),
  }
}
