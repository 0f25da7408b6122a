import type { Filesystem3 } from '../../../schemas/ignition3.js'
import type { TranslationContext } from '../context.js'
import { originOf } from '../origin.js'
import { ancestors, mountOf } from '../paths.js'
import { pathOnRhcos } from './rhcos.js'

/** These exist with mode 0755, so it makes no difference which major creates a mount point. */
export const DIRECTORIES_OF_EVERY_IMAGE = ['/', '/boot', '/etc', '/usr', '/var']

export const mountPathOf = ({ path, format }: Filesystem3): string | undefined =>
  path && format !== 'swap' ? path : undefined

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
