import type { Directory2, File2, Filesystem2, Link2 } from '../../../schemas/ignition2.js'
import type { Filesystem3 } from '../../../schemas/ignition3.js'
import { DIRECTORY_MODE } from '../config.js'
import type { TranslationContext } from '../context.js'
import type { Steps } from '../model.js'
import { originOf } from '../origin.js'
import { cleanPath, directoryOnRhcos, pathOnRhcos } from '../paths.js'
import { DIRECTORIES_OF_EVERY_IMAGE, MountTable, noteSameFileOnRhcos, upFilesystem } from './mounts.js'

type Entry = Directory2 & File2 & Link2
type EntryKind = 'directory' | 'file' | 'link'

function overwrites(entry: Entry, kind: EntryKind): boolean {
  const overwritesByDefault = kind === 'file' && !entry.append
  return entry.overwrite ?? overwritesByDefault
}

/** Whether spec 3 would create the directory just like this, were it a mount point. */
function isLikeMountPoint({ mode, overwrite, user, group }: Directory2): boolean {
  const belongsToRoot = [user, group].every((owner) => (owner?.id ?? 0) <= 0 && (owner?.name || 'root') === 'root')
  return mode === DIRECTORY_MODE && !overwrite && belongsToRoot
}

/** Turns the named filesystems of spec 2 into the mount paths of spec 3, which --fs-map gives. */
export class MountsGoingUp {
  readonly filesystems: Filesystem3[]
  readonly #mounts: MountTable
  /** Of several filesystems with one name, entries go to the last. */
  readonly #definitions: Map<string | undefined, Filesystem2>
  /** The filesystem that is mounted at each path. Of several that are mapped to one path, it is the last. */
  readonly #mountedAt = new Map<string, Filesystem2>()
  /** The first entry's path for each place on RHCOS. */
  readonly #firstPaths = new Map<string, string>()

  constructor(
    config: Steps,
    private readonly context: TranslationContext,
  ) {
    const { filesystems = [], directories = [] } = config.storage ?? {}
    this.#definitions = new Map(filesystems.map((filesystem) => [filesystem.name, filesystem]))
    for (const name of context.options.fsMap.keys()) {
      const filesystem = this.#definitions.get(name)
      const path = this.#baseOf(name)
      if (name !== 'root' && filesystem?.mount && path) this.#mountedAt.set(path, filesystem)
    }

    const mountPaths = new Map([...this.#mountedAt].map(([path, filesystem]) => [filesystem, path]))
    this.filesystems = filesystems.flatMap((given) => upFilesystem(given, mountPaths.get(given), context))
    this.#mounts = new MountTable(this.filesystems, context)

    this.#mounts.checkUnitsAndAccounts(config)
    const listed = new Set(directories.map((directory) => this.#mountPointIn(directory)))
    for (const [path, filesystem] of this.#mounts.filesystems) this.#noteMountPath(path, filesystem, listed)
  }

  /**
   * The entry's path from the root. Undefined when it is refused, or is only a mount point, which spec 3 creates.
   * It remembers the path for later entries and hard links, so call it in the order that spec 2 writes them.
   */
  pathOf(entry: Entry, kind: EntryKind): string | undefined {
    const base = this.#baseOf(entry.filesystem)
    if (base === undefined) return this.#askForMountPath(entry)
    if (kind === 'directory' && this.#mountPointIn(entry)) return undefined

    const path = cleanPath(base, cleanPath(entry.path))
    if (kind !== 'directory' || entry.overwrite) this.#mounts.refuseIfAboveMount(entry, path)
    this.#checkFilesystemOf(entry, path, base)
    this.#checkLinkToMount(entry, kind, path)
    if (overwrites(entry, kind)) this.#checkReuseOf(entry.filesystem)
    return this.#claimPlace(entry, path)
  }

  /** The path from the root of what a hard link points to. */
  targetOf(link: Link2): string {
    const target = cleanPath(this.#baseOf(link.filesystem) ?? '/', cleanPath(link.target ?? ''))
    return this.context.image === 'rhcos' ? (this.#firstPaths.get(pathOnRhcos(target)) ?? target) : target
  }

  /** Spec 3 fails on a mount path that leads through a link, so a known image's links are resolved. */
  #baseOf(name: string): string | undefined {
    const mapped = name === 'root' ? '/' : this.context.options.fsMap.get(name)
    if (mapped === undefined) return undefined
    return this.context.image === 'rhcos' ? directoryOnRhcos(cleanPath(mapped)) : cleanPath(mapped)
  }

  /** The mount path, if this directory is nothing but the mount point on the filesystem above it. */
  #mountPointIn(directory: Directory2): string | undefined {
    const base = this.#baseOf(directory.filesystem)
    if (base === undefined || !isLikeMountPoint(directory)) return undefined
    const path = cleanPath(base, cleanPath(directory.path))
    const isOnParent = path !== base && this.#mounts.mountOf(cleanPath(path, '..')) === base
    return isOnParent && this.#mounts.filesystems.has(path) ? path : undefined
  }

  #askForMountPath(entry: Entry): undefined {
    const name = entry.filesystem
    const message = `spec 3 needs the mount path of filesystem ${JSON.stringify(name)}; pass --fs-map ${name}=PATH`
    this.context.add('error', 'needs-fs-map', originOf(entry, 'filesystem'), message)
  }

  #noteMountPath(path: string, filesystem: Filesystem3, listedMountPoints: Set<string | undefined>): void {
    const note = (message: string): void => this.context.dependsOnImage(originOf(filesystem), message, path)
    if (directoryOnRhcos(path) !== path) {
      note(
        'spec 3 fails on a mount path that leads through a link, as this one does on RHCOS; ' +
          'exact on other images, or when --fs-map gives the path that the link leads to',
      )
    } else if (!listedMountPoints.has(path) && !DIRECTORIES_OF_EVERY_IMAGE.includes(path)) {
      note('spec 3 creates a missing mount point, and spec 2 does not; exact when the directory exists')
    }
  }

  #checkFilesystemOf(entry: Entry, path: string, base: string): void {
    const mount = this.#mounts.mountOf(path)
    const definition = this.#definitions.get(entry.filesystem)
    const isCovered = mount.length > base.length
    const isDisplaced = this.#mountedAt.has(base) && this.#mountedAt.get(base) !== definition
    if (isCovered || isDisplaced) {
      const message = `in spec 3 this would land on the filesystem mounted at ${mount}`
      this.context.refuse(originOf(entry, 'path'), message, 'Name that filesystem, or change --fs-map.')
    } else if (definition?.mount?.format === 'swap') {
      this.context.refuse(originOf(entry, 'filesystem'), 'swap space cannot hold files', 'Name another filesystem.')
    }
    this.#mounts.noteLinksOnTheWayTo(path, mount)
  }

  #checkLinkToMount(entry: Entry, kind: EntryKind, path: string): void {
    const mount = this.#mounts.mountBehindLink(path)
    if (mount === undefined) return
    const place = originOf(entry, 'path')
    if (overwrites(entry, kind) && this.#mounts.mayHoldData(mount)) {
      this.context.risksData(
        place,
        `on RHCOS this path leads through a link to the filesystem at ${mount}, so spec 3 overwrites what is there, ` +
          'but spec 2 writes to the root filesystem',
        'Name that filesystem in this entry, with the path from its root. Setting wipeFilesystem on it works too, but erases its data.',
        path,
      )
    } else {
      const message =
        'on RHCOS this path leads through a link to a mounted filesystem, so spec 3 writes it there, ' +
        'and spec 2 to the root filesystem, where the mount hides it; exact on other images'
      this.context.dependsOnImage(place, message, path)
    }
  }

  /** For a filesystem on which an entry overwrites something. */
  #checkReuseOf(name: string): void {
    const create = this.#definitions.get(name)?.mount?.create
    if (create && !create.force && name !== 'root') {
      this.context.risksData(
        originOf(create),
        'if the device has a matching filesystem, spec 2 stops here, but spec 3 reuses it and overwrites files on it',
        'Remove create to reuse the filesystem, or replace it by wipeFilesystem, which erases the data on the device.',
        `filesystem ${name}`,
      )
    }
  }

  /** Spec 3 fails on two paths to one place. Under one path, the later entry replaces the earlier as in spec 2. */
  #claimPlace(entry: Entry, path: string): string {
    const place = pathOnRhcos(path)
    const firstPath = this.#firstPaths.get(place) ?? path
    this.#firstPaths.set(place, firstPath)
    if (this.context.image === 'rhcos') return firstPath
    if (firstPath !== path) noteSameFileOnRhcos(entry, path, this.context)
    return path
  }
}
