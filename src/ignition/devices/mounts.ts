import type { Directory2, Entry2, Filesystem2, Link2 } from '../../../schemas/ignition2.js'
import type { Config3, Filesystem3 } from '../../../schemas/ignition3.js'
import type { TranslationContext } from '../context.js'
import type { Steps } from '../model.js'
import { originOf, withOrigin } from '../origin.js'
import { cleanPath, mountOf, NETWORK_DIRECTORY, UNIT_DIRECTORY } from '../paths.js'

export interface MountsGoingUp {
  filesystems: Filesystem3[]
  /** The entry's path from the root, or undefined if the entry is to be left out. */
  pathOf: (entry: Entry2, kind: 'directory' | 'file' | 'link') => string | undefined
  /** The same for the target of a hard link. */
  targetOf: (link: Link2) => string
}

export interface MountsGoingDown {
  filesystems: Filesystem2[]
  mountPoints: Directory2[]
  place: (entry: object, path: string) => { filesystem: string; path: string }
}

const USUAL_HOMES = ['/var/home', '/home']

/** Spec 3 writes units and accounts through its mounts. Spec 2 can write them only to the root filesystem. */
function checkMountsHideNothing(
  { systemd, passwd, networkd }: Pick<Steps, 'systemd' | 'passwd' | 'networkd'>,
  mounts: Set<string>,
  context: TranslationContext,
): void {
  const isMounted = (path: string): boolean => mounts.size > 0 && mountOf(path, mounts) !== '/'
  const refuse = (entry: object): void =>
    context.refuse(
      originOf(entry),
      'spec 2 writes this to the root filesystem, and spec 3 to the filesystem that is mounted there',
      'Write it as files, or do not mount a filesystem there.',
    )

  if (isMounted(UNIT_DIRECTORY)) systemd?.units?.forEach(refuse)
  if (isMounted(NETWORK_DIRECTORY)) networkd?.units?.forEach(refuse)
  if (isMounted('/etc')) passwd?.groups?.forEach(refuse)
  for (const user of passwd?.users ?? []) {
    if (isMounted('/etc') || (user.homeDir && isMounted(cleanPath(user.homeDir)))) refuse(user)
    else if (!user.homeDir && USUAL_HOMES.some((homes) => isMounted(cleanPath(homes, user.name)))) {
      context.dependsOnImage(
        originOf(user),
        'spec 2 writes homes and SSH keys to the root filesystem, and spec 3 through its mounts; ' +
          'exact when this home is not below a mount',
        `user ${user.name}`,
      )
    }
  }
}

function upFilesystem(filesystem: Filesystem2, path: string | undefined, context: TranslationContext): Filesystem3[] {
  if (filesystem.name === 'root' && filesystem.mount) {
    context.dependsOnImage(
      originOf(filesystem),
      'files of the root filesystem go to the root; exact when this device is the one that the node boots from',
      filesystem.mount.device,
    )
  } else if (filesystem.name === 'root' && cleanPath(filesystem.path ?? '') !== '/sysroot') {
    context.refuse(originOf(filesystem, 'path'), 'spec 3 cannot move the root filesystem', 'Remove this filesystem.')
  }
  // One that has only a path is mounted already, and asks for nothing.
  if (!filesystem.mount) return []
  const { create, ...mount } = filesystem.mount
  if (create && !create.force) {
    context.dependsOnImage(
      originOf(create),
      'spec 3 reuses a matching filesystem where create fails; exact when the device is empty',
      mount.device,
    )
  }
  const created = create && { wipeFilesystem: create.force, options: create.options }
  return [{ ...mount, ...created, device: cleanPath(mount.device), path }]
}

export function mountsGoingUp(steps: Steps, context: TranslationContext): MountsGoingUp {
  const { fsMap } = context.options
  const filesystems = steps.storage?.filesystems ?? []
  // Of several filesystems with one name, entries go to the last.
  const definitionOf = (name: string): Filesystem2 | undefined => filesystems.findLast((given) => given.name === name)
  const mounted = [...fsMap].filter(([name]) => name !== 'root' && definitionOf(name)?.mount)
  const names = new Map(mounted.map(([name, path]) => [cleanPath(path), name]))
  const paths = new Map([...names].map(([path, name]) => [definitionOf(name), path]))
  const baseOf = ({ filesystem }: Entry2): string | undefined => (filesystem === 'root' ? '/' : fsMap.get(filesystem))
  checkMountsHideNothing(steps, new Set(names.keys()), context)

  function pathOf(entry: Entry2): string | undefined {
    const { filesystem } = entry
    const given = baseOf(entry)
    if (given === undefined) {
      context.add(
        'error',
        'needs-fs-map',
        originOf(entry, 'filesystem'),
        `spec 3 needs the mount path of filesystem ${JSON.stringify(filesystem)}; pass --fs-map ${filesystem}=PATH`,
      )
      return undefined
    }
    const base = cleanPath(given)
    const path = cleanPath(base, cleanPath(entry.path))
    const mount = mountOf(path, names)
    if (mount.length > base.length || (names.has(base) && names.get(mount) !== filesystem)) {
      context.refuse(
        originOf(entry, 'path'),
        `in spec 3 this would land on the filesystem mounted at ${mount}`,
        'Name that filesystem, or change --fs-map.',
      )
    }
    return path
  }

  return {
    filesystems: filesystems.flatMap((filesystem) => upFilesystem(filesystem, paths.get(filesystem), context)),
    pathOf,
    targetOf: (link) => cleanPath(baseOf(link) ?? '/', cleanPath(link.target ?? '')),
  }
}

const mountPath = ({ path, format }: Filesystem3): string | undefined => (path && format !== 'swap' ? path : undefined)

/** A filesystem is named after its mount path or device, which no other has. */
const filesystemName = (path: string): string => (path === '/' ? 'root' : path)

function downFilesystem(filesystem: Filesystem3): Filesystem2[] {
  // Without a format, spec 3 does nothing to the device.
  if (!filesystem.format) return []
  const { path: _path, ...mount } = filesystem
  return [withOrigin({ name: filesystemName(mountPath(filesystem) ?? filesystem.device), mount }, originOf(filesystem))]
}

export function mountsGoingDown(config: Config3, context: TranslationContext): MountsGoingDown {
  const filesystems = config.storage?.filesystems ?? []
  const mounts = new Set(filesystems.flatMap((filesystem) => mountPath(filesystem) ?? []))
  checkMountsHideNothing(config, mounts, context)
  return {
    filesystems: filesystems.flatMap(downFilesystem),
    mountPoints: [],
    place: (_entry, path) => {
      const mount = mountOf(path, mounts)
      return { filesystem: filesystemName(mount), path: mount === '/' ? path : path.slice(mount.length) || '/' }
    },
  }
}
