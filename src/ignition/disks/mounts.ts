import type { Filesystem2 } from '../../../schemas/ignition2.js'
import type { Filesystem3, User3 } from '../../../schemas/ignition3.js'
import type { TranslationContext } from '../context.js'
import type { Steps } from '../model.js'
import { originOf, withOrigin } from '../origin.js'
import {
  ancestors,
  cleanPath,
  directoryOnRhcos,
  mountOf,
  NETWORK_DIRECTORY,
  pathOnRhcos,
  UNIT_DIRECTORY,
} from '../paths.js'

// The rules for filesystems and mounts that hold in both directions. docs/disks.md explains them.
// A rule may make a file or unit depend only on mounts, directories and links at or above its path: the answers for
// hosts share all other files (src/render/hosts/shared-bytes.ts).

/** These exist with mode 0755, so it makes no difference which major creates a mount point. */
export const DIRECTORIES_OF_EVERY_IMAGE = ['/', '/boot', '/etc', '/usr', '/var']

const mountPathOf = ({ path, format }: Filesystem3): string | undefined =>
  path && format !== 'swap' ? path : undefined

export function homeOf({ name, homeDir }: User3): string {
  if (homeDir) return cleanPath(homeDir)
  return name === 'root' ? '/root' : cleanPath('/home', name)
}

/** The filesystems that spec 3 mounts before it writes anything. Spec 2 instead visits each on its own. */
export class MountTable {
  readonly filesystems = new Map<string, Filesystem3>()
  readonly #parents = new Set<string>()

  constructor(
    filesystems: Filesystem3[],
    private readonly context: TranslationContext,
  ) {
    for (const filesystem of filesystems) {
      const path = mountPathOf(filesystem)
      if (path === undefined) continue
      this.filesystems.set(path, filesystem)
      for (const parent of ancestors(path)) this.#parents.add(parent)
    }
  }

  /** The deepest mount that holds a path, or `/`. */
  mountOf(path: string): string {
    return this.filesystems.size === 0 ? '/' : mountOf(path, this.filesystems)
  }

  /** The mount that a path of the root filesystem reaches only by one of RHCOS's links, such as /var for /opt/a. */
  mountBehindLink(path: string): string | undefined {
    const mount = this.mountOf(pathOnRhcos(path))
    return mount !== '/' && this.mountOf(path) === '/' ? mount : undefined
  }

  /** Without wipeFilesystem, both majors keep a matching filesystem with everything on it. */
  mayHoldData(mount: string): boolean {
    const filesystem = this.filesystems.get(mount)
    return filesystem !== undefined && !filesystem.wipeFilesystem
  }

  /** For an entry that takes the place of whatever is at its path. */
  refuseIfAboveMount(entry: object, path: string): void {
    if (!this.#parents.has(path) && !this.#parents.has(pathOnRhcos(path))) return
    this.context.refuse(
      originOf(entry),
      `a filesystem is mounted below ${path}, so spec 3 fails to replace that directory, and may empty it first`,
      'Do not overwrite this path, or mount the filesystem elsewhere.',
    )
  }

  /** Spec 3 writes units and accounts through its mounts. Spec 2 can write them only to the root filesystem. */
  checkUnitsAndAccounts({ systemd, networkd, passwd }: Pick<Steps, 'systemd' | 'networkd' | 'passwd'>): void {
    const isMounted = (path: string): boolean => this.mountOf(path) !== '/'
    const refuse = (entry: object): void => {
      const message = 'spec 2 writes this to the root filesystem, and spec 3 to the filesystem that is mounted there'
      this.context.refuse(originOf(entry), message, 'Write it as files, or do not mount a filesystem there.')
    }
    if (isMounted(UNIT_DIRECTORY)) systemd?.units?.forEach(refuse)
    if (isMounted(NETWORK_DIRECTORY)) networkd?.units?.forEach(refuse)
    if (isMounted('/etc')) passwd?.groups?.forEach(refuse)
    for (const user of passwd?.users ?? []) {
      const home = homeOf(user)
      if (isMounted('/etc') || (user.homeDir && isMounted(home))) {
        refuse(user)
      } else if (isMounted(home) || isMounted(directoryOnRhcos(home))) {
        const message =
          'spec 2 creates a home on the root filesystem, where a mount hides it, ' +
          'and spec 3 on the mounted filesystem; exact when this home is not below a mount'
        this.context.dependsOnImage(originOf(user), message, `user ${user.name}`)
      }
    }
  }

  noteLinksOnTheWayTo(path: string, mount: string): void {
    const filesystem = this.filesystems.get(mount)
    const passesADirectory = path.lastIndexOf('/') > mount.length
    if (!filesystem || mount === '/' || !passesADirectory || !this.mayHoldData(mount)) return
    this.context.dependsOnImage(
      originOf(filesystem),
      'spec 3 follows an absolute or upward link on a reused filesystem, and spec 2 fails; ' +
        'exact when no path of the config leads through such a link',
      mount,
    )
  }
}

export function noteSameFileOnRhcos(entry: object, path: string, context: TranslationContext): void {
  context.dependsOnImage(
    originOf(entry),
    'on RHCOS a link makes this the path of another entry, where spec 3 fails and spec 2 writes both in turn; ' +
      'exact on other images',
    path,
  )
}

/** Where the initramfs has mounted the node's root when Ignition runs. */
const ROOT_MOUNT_PATH = '/sysroot'

/** In spec 2 a filesystem is named after its mount path or device, which no other has. */
export const filesystemName = (path: string): string => (path === '/' ? 'root' : path)

function noteOldSignatures(filesystem: Filesystem3, context: TranslationContext): void {
  // mkswap erases every signature itself.
  if (!filesystem.wipeFilesystem || filesystem.format === 'swap') return
  context.dependsOnImage(
    originOf(filesystem),
    'spec 3 erases all old signatures before it formats a device, and spec 2 leaves that to mkfs; ' +
      'exact unless the device held ZFS or was a RAID member',
    filesystem.device,
  )
}

function checkRoot(root: Filesystem2, context: TranslationContext): void {
  if (root.mount) {
    context.dependsOnImage(
      originOf(root),
      'files of the root filesystem go to the root; exact when this device is the one that the node boots from',
      root.mount.device,
    )
  } else if (cleanPath(root.path ?? '') !== ROOT_MOUNT_PATH) {
    context.refuse(originOf(root, 'path'), 'spec 3 cannot move the root filesystem', 'Remove this filesystem.')
  }
}

/** Gives nothing for a filesystem that has only a path: it is mounted already, and asks for nothing. */
export function upFilesystem(given: Filesystem2, path: string | undefined, context: TranslationContext): Filesystem3[] {
  if (given.name === 'root') checkRoot(given, context)
  if (!given.mount) return []

  const { create, ...mount } = given.mount
  const filesystem = {
    ...mount,
    ...(create && { wipeFilesystem: create.force, options: create.options }),
    device: cleanPath(mount.device),
    path,
  }
  if (create && !create.force) {
    context.dependsOnImage(
      originOf(create),
      'spec 3 reuses a matching filesystem where create fails; exact when the device is empty',
      filesystem.device,
    )
  }
  noteOldSignatures(filesystem, context)
  return [filesystem]
}

/** Gives nothing for a filesystem without a format, since spec 3 leaves that device alone. */
export function downFilesystem(filesystem: Filesystem3, context: TranslationContext): Filesystem2[] {
  if (!filesystem.format) return []
  noteOldSignatures(filesystem, context)
  const { path: _path, ...mount } = filesystem
  const name = filesystemName(mountPathOf(filesystem) ?? filesystem.device)
  return [withOrigin({ name, mount }, originOf(filesystem))]
}
