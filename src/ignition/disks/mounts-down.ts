import type { Directory2, Filesystem2 } from '../../../schemas/ignition2.js'
import type { Config3, Filesystem3 } from '../../../schemas/ignition3.js'
import { DIRECTORY_MODE } from '../config.js'
import type { TranslationContext } from '../context.js'
import { originOf, withOrigin } from '../origin.js'
import { cleanPath, directoryOnRhcos, pathOnRhcos } from '../paths.js'
import { checkUnitsAndAccounts, keysBelowMounts, type KeyEntries } from './accounts.js'
import { overwrittenPath } from './losses.js'
import {
  DIRECTORIES_OF_EVERY_IMAGE,
  downFilesystem,
  filesystemName,
  MountTable,
  noteSameFileOnRhcos,
} from './mounts.js'

/** Where spec 2 finds an entry: the name of a filesystem, and a path from that filesystem's root. */
interface Location {
  filesystem: string
  path: string
}

export interface MountsGoingDown {
  filesystems: Filesystem2[]
  /** The directories that spec 3 creates to mount the filesystems on. */
  mountPoints: Directory2[]
  keys: KeyEntries
  /** `path` is the entry's own, or the target of a hard link. */
  place: (entry: object, path: string) => Location
}

type Entry = { path: string; overwrite?: boolean }

const UNCHANGED_OWNER = { id: -1 }

function locationOn(mount: string, path: string): Location {
  const pathFromMount = mount === '/' ? path : path.slice(mount.length)
  return { filesystem: filesystemName(mount), path: pathFromMount || '/' }
}

function mountPointOf(
  path: string,
  filesystem: Filesystem3,
  mounts: MountTable,
  context: TranslationContext,
): Directory2 {
  const origin = originOf(filesystem, 'path')
  context.changed(origin, `listed the mount point ${path} as a directory`)
  if (!DIRECTORIES_OF_EVERY_IMAGE.includes(path)) {
    const message =
      'spec 2 sets the mode of the directory under this mount to 0755; exact when it is new or has that mode'
    context.dependsOnImage(origin, message, path)
  }
  const location = locationOn(mounts.mountOf(cleanPath(path, '..')), path)
  const directory = { ...location, mode: DIRECTORY_MODE, user: UNCHANGED_OWNER, group: UNCHANGED_OWNER }
  return withOrigin(directory, origin)
}

/** Spec 3 fails on a mount path that leads through a link. Spec 2 has no mount path, so it goes on. */
function checkMountPath(path: string, filesystem: Filesystem3, risksFiles: boolean, context: TranslationContext): void {
  const resolved = directoryOnRhcos(path)
  if (resolved === path) return
  const place = originOf(filesystem, 'path')
  if (risksFiles) {
    context.risksData(
      place,
      'on RHCOS spec 3 fails at this mount path, which leads through a link, but spec 2 goes on and overwrites files',
      `Mount the filesystem at ${resolved}.`,
      path,
    )
  } else {
    const message = 'spec 3 fails on a mount path that leads through a link, and spec 2 goes on; exact except on RHCOS'
    context.dependsOnImage(place, message, path)
  }
}

function reportSameFile(entry: Entry, risksFiles: boolean, context: TranslationContext): void {
  if (!risksFiles) return noteSameFileOnRhcos(entry, entry.path, context)
  context.risksData(
    originOf(entry),
    'on RHCOS a link makes this the path of another entry, where spec 3 fails, but spec 2 goes on and overwrites files',
    'Remove one of the two entries.',
    entry.path,
  )
}

function placeEntry(entry: object, path: string, mounts: MountTable, context: TranslationContext): Location {
  const isBehindLink = mounts.mountBehindLink(path) !== undefined
  // Another image may have no such link, and there the resolved path would overwrite a file that the input keeps.
  if (isBehindLink && context.image !== 'rhcos') {
    context.dependsOnImage(
      originOf(entry),
      'on RHCOS this path leads through a link to a mounted filesystem, but spec 2 writes it to the root filesystem, ' +
        'where the mount hides it; exact on other images, or when you write the path that the link leads to',
      path,
    )
    return locationOn('/', path)
  }
  const resolved = isBehindLink ? pathOnRhcos(path) : path
  const mount = mounts.mountOf(resolved)
  mounts.noteLinksOnTheWayTo(resolved, mount)
  return locationOn(mount, resolved)
}

/** Turns the mount paths of spec 3 into the named filesystems of spec 2. */
export function mountsGoingDown(config: Config3, context: TranslationContext): MountsGoingDown {
  const { filesystems = [], directories = [], files = [], links = [] } = config.storage ?? {}
  const entries: Entry[] = [...directories, ...files, ...links]
  const mounts = new MountTable(filesystems, context)
  const mounted = [...mounts.filesystems].filter(([path]) => path !== '/')

  checkUnitsAndAccounts(config, mounts, context)
  const risksFiles = overwrittenPath(config.storage ?? {}, context.image) !== undefined
  for (const [path, filesystem] of mounted) checkMountPath(path, filesystem, risksFiles, context)
  const paths = new Set(entries.map(({ path }) => path))
  for (const entry of entries) {
    if (entry.overwrite) mounts.refuseIfAboveMount(entry, entry.path)
    const resolved = pathOnRhcos(entry.path)
    if (resolved !== entry.path && paths.has(resolved)) reportSameFile(entry, risksFiles, context)
  }
  return {
    filesystems: filesystems.flatMap((filesystem) => downFilesystem(filesystem, context)),
    mountPoints: mounted.map(([path, filesystem]) => mountPointOf(path, filesystem, mounts, context)),
    keys: keysBelowMounts(config, mounts, context),
    place: (entry, path) => placeEntry(entry, path, mounts, context),
  }
}
