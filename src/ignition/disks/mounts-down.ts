import type { Owner } from '../../../schemas/ignition-shared.js'
import type { Directory2, Filesystem2 } from '../../../schemas/ignition2.js'
import type { Config3, Directory3, File3, Filesystem3, User3 } from '../../../schemas/ignition3.js'
import { DIRECTORY_MODE, entriesOf, UNCHANGED_OWNER } from '../config.js'
import type { TranslationContext } from '../context.js'
import { encodeDataUrl } from '../inline.js'
import { originOf, withOrigin } from '../origin.js'
import { ancestors, cleanPath, directoryOnRhcos, pathOnRhcos } from '../paths.js'
import { overwrittenPath } from './losses.js'
import {
  DIRECTORIES_OF_EVERY_IMAGE,
  downFilesystem,
  filesystemName,
  homeOf,
  MountTable,
  noteSameFileOnRhcos,
} from './mounts.js'

/** Where spec 2 finds an entry: the name of a filesystem, and a path from that filesystem's root. */
interface Location {
  filesystem: string
  path: string
}

const KEY_FILE = '.ssh/authorized_keys'
const PRIVATE_DIRECTORY_MODE = 0o700
const PRIVATE_FILE_MODE = 0o600
const GROUP_ID = /^\d+$/

function locationOn(mount: string, path: string): Location {
  const pathFromMount = mount === '/' ? path : path.slice(mount.length)
  return { filesystem: filesystemName(mount), path: pathFromMount || '/' }
}

function groupOf({ name, primaryGroup, noUserGroup }: User3): Owner {
  if (primaryGroup) return GROUP_ID.test(primaryGroup) ? { id: Number(primaryGroup) } : { name: primaryGroup }
  return noUserGroup ? undefined : { name }
}

/** Turns the mount paths of spec 3 into the named filesystems of spec 2. */
export class MountsGoingDown {
  readonly filesystems: Filesystem2[]
  /** The directories that spec 3 creates to mount the filesystems on. */
  readonly mountPoints: Directory2[]
  /** The entries that put SSH keys on a mounted filesystem, where spec 3 writes them and sshd looks for them. */
  readonly keyDirectories: Directory3[] = []
  readonly keyFiles: File3[] = []
  readonly #mounts: MountTable
  /** Whether spec 2 overwrites files on a reused filesystem, which spec 3 keeps if it fails first. */
  readonly #risksFiles: boolean

  constructor(
    config: Config3,
    private readonly context: TranslationContext,
  ) {
    const { storage = {}, passwd } = config
    const { filesystems = [], links = [] } = storage
    this.#mounts = new MountTable(filesystems, context)
    this.#risksFiles = overwrittenPath(storage, context.image) !== undefined
    const mounted = [...this.#mounts.filesystems].filter(([path]) => path !== '/')

    this.#mounts.checkUnitsAndAccounts(config)
    for (const [path, filesystem] of mounted) this.#checkMountPath(path, filesystem)
    this.#checkEntries(entriesOf(storage))
    this.filesystems = filesystems.flatMap((filesystem) => downFilesystem(filesystem, context))
    this.mountPoints = mounted.map(([path, filesystem]) => this.#mountPointOf(path, filesystem))
    const linkPaths = new Set(links.map(({ path }) => pathOnRhcos(path)))
    for (const user of passwd?.users ?? []) this.#addKeysBelowMount(user, linkPaths)
  }

  /** `path` is the entry's own, or the target of a hard link. */
  place(entry: object, path: string): Location {
    const isBehindLink = this.#mounts.mountBehindLink(path) !== undefined
    // Another image may have no such link, and there the resolved path would overwrite a file that the input keeps.
    if (isBehindLink && this.context.image !== 'rhcos') {
      const message =
        'on RHCOS this path leads through a link to a mounted filesystem, but spec 2 writes it to the root filesystem, ' +
        'where the mount hides it; exact on other images, or when you write the path that the link leads to'
      this.context.dependsOnImage(originOf(entry), message, path)
      return locationOn('/', path)
    }
    const resolved = isBehindLink ? pathOnRhcos(path) : path
    const mount = this.#mounts.mountOf(resolved)
    this.#mounts.noteLinksOnTheWayTo(resolved, mount)
    return locationOn(mount, resolved)
  }

  #mountPointOf(path: string, filesystem: Filesystem3): Directory2 {
    const origin = originOf(filesystem, 'path')
    this.context.changed(origin, `listed the mount point ${path} as a directory`)
    if (!DIRECTORIES_OF_EVERY_IMAGE.includes(path)) {
      const message =
        'spec 2 sets the mode of the directory under this mount to 0755; exact when it is new or has that mode'
      this.context.dependsOnImage(origin, message, path)
    }
    const location = locationOn(this.#mounts.mountOf(cleanPath(path, '..')), path)
    return withOrigin({ ...location, mode: DIRECTORY_MODE, user: UNCHANGED_OWNER, group: UNCHANGED_OWNER }, origin)
  }

  /** Spec 3 fails on a mount path that leads through a link. Spec 2 has no mount path, so it goes on. */
  #checkMountPath(path: string, filesystem: Filesystem3): void {
    const resolved = directoryOnRhcos(path)
    if (resolved === path) return
    const place = originOf(filesystem, 'path')
    if (this.#risksFiles) {
      const message =
        'on RHCOS spec 3 fails at this mount path, which leads through a link, but spec 2 goes on and overwrites files'
      this.context.risksData(place, message, `Mount the filesystem at ${resolved}.`, path)
    } else {
      const message =
        'spec 3 fails on a mount path that leads through a link, and spec 2 goes on; exact except on RHCOS'
      this.context.dependsOnImage(place, message, path)
    }
  }

  #checkEntries(entries: Directory3[]): void {
    const paths = new Set(entries.map(({ path }) => path))
    for (const entry of entries) {
      if (entry.overwrite) this.#mounts.refuseIfAboveMount(entry, entry.path)
      const resolved = pathOnRhcos(entry.path)
      if (resolved === entry.path || !paths.has(resolved)) continue
      if (this.#risksFiles) {
        const message = 'on RHCOS spec 3 fails at this second path to one file, but spec 2 goes on and overwrites files'
        this.context.risksData(originOf(entry), message, 'Remove one of the two entries.', entry.path)
      } else {
        noteSameFileOnRhcos(entry, entry.path, this.context)
      }
    }
  }

  #addKeysBelowMount(user: User3, linkPaths: Set<string>): void {
    const spellings = [homeOf(user), directoryOnRhcos(homeOf(user))]
    const home = spellings.find((spelling) => this.#mounts.mountOf(cleanPath(spelling, KEY_FILE)) !== '/')
    if (!home || !user.sshAuthorizedKeys?.length) return

    const path = cleanPath(home, KEY_FILE)
    const origin = originOf(user, 'sshAuthorizedKeys')
    if ([path, ...ancestors(path)].some((step) => linkPaths.has(pathOnRhcos(step)))) {
      const message = `a mount hides these keys in spec 2, and a link of the config is in the way of ${path}`
      this.context.refuse(origin, message, 'Remove the link, or write the keys as a file where it leads.')
    }
    this.context.changed(origin, `also added the keys to ${path} on the mounted filesystem`)
    const owners = { user: { name: user.name }, group: groupOf(user) }
    for (const directory of [home, cleanPath(path, '..')]) {
      this.keyDirectories.push(withOrigin({ path: directory, mode: PRIVATE_DIRECTORY_MODE, ...owners }, origin))
    }
    // A reused filesystem keeps the keys that it has, whose last line may lack its line break.
    const append = [{ source: encodeDataUrl(`\n${user.sshAuthorizedKeys.join('\n')}\n`) }]
    this.keyFiles.push(withOrigin({ path, mode: PRIVATE_FILE_MODE, ...owners, append }, origin))
  }
}
