import type { Owner } from '../../schemas/ignition-shared.js'
import type { Config2, Directory2, File2, Link2, Storage2 } from '../../schemas/ignition2.js'
import type { Config3, Directory3, File3, Link3, Storage3 } from '../../schemas/ignition3.js'
import { DIRECTORY_MODE, FILE_MODE, UNCHANGED_OWNER } from './config.js'
import type { TranslationContext } from './context.js'
import { MountsGoingDown } from './disks/mounts-down.js'
import { orEmpty } from './inline.js'
import { originOf } from './origin.js'
import { ancestors, cleanPath } from './paths.js'
import { downUnits, emptyDropinsAsFiles } from './units.js'

type Entries2 = Required<Pick<Storage2, 'directories' | 'files' | 'links'>>

const isGiven = (owner: Owner): boolean => owner?.id !== undefined || Boolean(owner?.name)

const givenOr = (owner: Owner, fallback: Owner): Owner => (isGiven(owner) ? owner : fallback)

function note(entry: { path: string }, message: string, context: TranslationContext): void {
  context.dependsOnImage(originOf(entry), message, entry.path)
}

function downDirectory(directory: Directory3, mounts: MountsGoingDown, context: TranslationContext): Directory2[] {
  const { mode = DIRECTORY_MODE, user, group } = directory
  if (directory.mode === undefined && !directory.overwrite) {
    const message = 'spec 2 cannot keep the mode of an existing directory, so it gets 0755'
    note(directory, `${message}; exact when the directory is new`, context)
  }
  const placed = { ...directory, ...mounts.place(directory, directory.path) }
  const created = { ...placed, mode: DIRECTORY_MODE, user: UNCHANGED_OWNER, group: UNCHANGED_OWNER }
  if (mode === DIRECTORY_MODE && !isGiven(user) && !isGiven(group)) return [created]
  context.changed(originOf(directory), 'listed twice, so that missing parents get 0755 and root')
  const owners = { user: givenOr(user, UNCHANGED_OWNER), group: givenOr(group, UNCHANGED_OWNER) }
  return [created, { ...created, overwrite: undefined, mode, ...owners }]
}

function recordWrittenDefaults(file: File3, context: TranslationContext): void {
  const defaults: string[] = []
  if (file.mode === undefined) defaults.push('mode 0644')
  if (file.overwrite === undefined) defaults.push('overwrite false')
  if (defaults.length === 0) return
  context.changed(originOf(file), `wrote ${defaults.join(' and ')}, since the defaults of spec 2 differ`)
}

function downFile(given: File3, mounts: MountsGoingDown, context: TranslationContext): File2[] {
  const { contents, append = [], ...rest } = given
  const file = { ...rest, ...mounts.place(given, given.path) }
  const mode = file.mode ?? FILE_MODE
  const appends = append.map((fragment) => ({
    ...file,
    overwrite: undefined,
    append: true,
    contents: orEmpty(fragment),
  }))
  if (appends.length > 0) context.changed(originOf(given, 'append'), 'wrote each fragment as an entry of its own')

  if (contents?.source !== undefined) {
    recordWrittenDefaults(given, context)
    return [{ ...file, overwrite: file.overwrite ?? false, mode, contents: orEmpty(contents) }, ...appends]
  }
  if (appends.length > 0) {
    if (file.mode === undefined) {
      note(given, 'a missing file gets mode 0644 in spec 3 and 0000 in spec 2; exact when the file exists', context)
    }
    return appends
  }
  if (file.mode === undefined) {
    note(given, 'spec 2 cannot both keep and default a mode, so it gets 0644; exact when the file is new', context)
  }
  context.changed(originOf(given), 'wrote an empty append, which keeps an existing file')
  return [{ ...file, overwrite: undefined, mode, append: true, contents: orEmpty(undefined) }]
}

/** Spec 3 gives a symlink the owner of its target, if it finds one. It seeks an absolute one outside the new root. */
function withTargetOwner(link: Link3, listed: Map<string, Directory3>, context: TranslationContext): Link3 {
  if (link.hard || link.target?.startsWith('/') || (isGiven(link.user) && isGiven(link.group))) return link
  const path = cleanPath(link.path, '..', link.target ?? '')
  const target = listed.get(path)
  if (!target) {
    const message = 'spec 3 gives a link the owner of its target, and spec 2 gives it root'
    note(link, `${message}; exact when the target is missing or root's`, context)
    return link
  }
  // Spec 3 goes by depth, so a deeper target does not exist yet.
  if (ancestors(path).length > ancestors(link.path).length) return link
  return { ...link, user: givenOr(link.user, target.user), group: givenOr(link.group, target.group) }
}

function downLink(link: Link3, mounts: MountsGoingDown, context: TranslationContext): Link2 {
  if (!link.overwrite) {
    note(link, 'spec 3 accepts a link that is already there, and spec 2 fails; exact when the link is new', context)
  }
  const placed = { ...link, ...mounts.place(link, link.path) }
  if (!link.hard) return placed
  const target = mounts.place(link, cleanPath(link.target ?? ''))
  if (target.filesystem !== placed.filesystem) {
    context.refuse(originOf(link, 'target'), 'a hard link cannot cross filesystems', 'Use a symbolic link.')
  }
  return { ...placed, target: target.path }
}

function downEntries(storage: Storage3, mounts: MountsGoingDown, context: TranslationContext): Entries2 {
  const { directories = [], files = [], links = [] } = storage
  const listed = new Map([...directories, ...files].map((entry) => [entry.path, entry]))

  /** Below an overwritten directory every entry is new, so it gets the default mode. */
  function withModeIfNew<Entry extends Directory3>(entry: Entry, mode: number): Entry {
    if (entry.mode !== undefined) return entry
    const isNew = ancestors(entry.path).some((parent) => listed.get(parent)?.overwrite)
    return isNew ? { ...entry, mode } : entry
  }

  // Spec 3 makes hard links last, and spec 2 goes by the list.
  const orderedLinks = [...links.filter(({ hard }) => !hard), ...links.filter(({ hard }) => hard)]
  const allDirectories = [...mounts.keyDirectories, ...directories].map((entry) => withModeIfNew(entry, DIRECTORY_MODE))
  return {
    directories: [...mounts.mountPoints, ...allDirectories.flatMap((entry) => downDirectory(entry, mounts, context))],
    files: [...files, ...mounts.keyFiles].flatMap((file) => downFile(withModeIfNew(file, FILE_MODE), mounts, context)),
    links: orderedLinks.map((link) => downLink(withTargetOwner(link, listed, context), mounts, context)),
  }
}

/** From the shape of spec 3 to that of spec 2, for a config that is already narrowed to what its spec 2 has. */
export function down(config: Config3, context: TranslationContext): Config2 {
  const { ignition, systemd } = config
  const { merge, replace } = ignition.config ?? {}
  const files = [...(config.storage?.files ?? []), ...emptyDropinsAsFiles(config, context)]
  const storage = { ...config.storage, files }
  const mounts = new MountsGoingDown({ ...config, storage }, context)
  for (const group of config.passwd?.groups ?? []) {
    const message = 'recent spec 3 releases change a group that exists, and spec 2 fails; exact when the group is new'
    context.dependsOnImage(originOf(group), message, `group ${group.name}`)
  }
  return {
    ...config,
    ignition: { ...ignition, config: { append: merge, replace } },
    storage: { ...config.storage, filesystems: mounts.filesystems, ...downEntries(storage, mounts, context) },
    systemd: systemd && { ...systemd, units: downUnits(config, context) },
  }
}
