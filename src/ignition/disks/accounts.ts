// Spec 3 writes units and accounts through its mounts. Spec 2 can write them only to the root filesystem.
import type { Owner } from '../../../schemas/ignition-shared.js'
import type { Config3, Directory3, File3, User3 } from '../../../schemas/ignition3.js'
import type { TranslationContext } from '../context.js'
import { encodeDataUrl } from '../inline.js'
import { originOf, withOrigin } from '../origin.js'
import { ancestors, cleanPath, directoryOnRhcos, NETWORK_DIRECTORY, pathOnRhcos, UNIT_DIRECTORY } from '../paths.js'
import type { MountTable } from './mounts.js'

interface User {
  name: string
  homeDir?: string
}

interface UnitsAndAccounts {
  systemd?: { units?: object[] }
  networkd?: { units?: object[] }
  passwd?: { users?: User[]; groups?: object[] }
}

function homeOf({ name, homeDir }: User): string {
  if (homeDir) return cleanPath(homeDir)
  return name === 'root' ? '/root' : cleanPath('/home', name)
}

export function checkUnitsAndAccounts(config: UnitsAndAccounts, mounts: MountTable, context: TranslationContext): void {
  const { systemd, networkd, passwd } = config
  const isMounted = (path: string): boolean => mounts.mountOf(path) !== '/'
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
    const home = homeOf(user)
    if (isMounted('/etc') || (user.homeDir && isMounted(home))) {
      refuse(user)
    } else if (isMounted(home) || isMounted(directoryOnRhcos(home))) {
      context.dependsOnImage(
        originOf(user),
        'spec 2 creates a home on the root filesystem, where a mount hides it, ' +
          'and spec 3 on the mounted filesystem; exact when this home is not below a mount',
        `user ${user.name}`,
      )
    }
  }
}

export interface KeyEntries {
  directories: Directory3[]
  files: File3[]
}

const KEY_FILE = '.ssh/authorized_keys'
const PRIVATE_DIRECTORY_MODE = 0o700
const PRIVATE_FILE_MODE = 0o600
const GROUP_ID = /^\d+$/

function groupOf({ name, primaryGroup, noUserGroup }: User3): Owner {
  if (primaryGroup) return GROUP_ID.test(primaryGroup) ? { id: Number(primaryGroup) } : { name: primaryGroup }
  return noUserGroup ? undefined : { name }
}

/** The entries that put SSH keys on the mounted filesystem, where spec 3 writes them and sshd looks for them. */
export function keysBelowMounts(config: Config3, mounts: MountTable, context: TranslationContext): KeyEntries {
  const entries: KeyEntries = { directories: [], files: [] }
  const linkPaths = new Set(config.storage?.links?.map(({ path }) => pathOnRhcos(path)))
  for (const user of config.passwd?.users ?? []) {
    const spellings = [homeOf(user), directoryOnRhcos(homeOf(user))]
    const home = spellings.find((spelling) => mounts.mountOf(cleanPath(spelling, KEY_FILE)) !== '/')
    if (!home || !user.sshAuthorizedKeys?.length) continue

    const path = cleanPath(home, KEY_FILE)
    const origin = originOf(user, 'sshAuthorizedKeys')
    if ([path, ...ancestors(path)].some((step) => linkPaths.has(pathOnRhcos(step)))) {
      const message = `a mount hides these keys in spec 2, and a link of the config is in the way of ${path}`
      context.refuse(origin, message, 'Remove the link, or write the keys as a file where it leads.')
    }
    context.changed(origin, `also added the keys to ${path} on the mounted filesystem`)
    const owners = { user: { name: user.name }, group: groupOf(user) }
    for (const directory of [home, cleanPath(path, '..')]) {
      entries.directories.push(withOrigin({ path: directory, mode: PRIVATE_DIRECTORY_MODE, ...owners }, origin))
    }
    // A reused filesystem keeps the keys that it has, whose last line may lack its line break.
    const append = [{ source: encodeDataUrl(`\n${user.sshAuthorizedKeys.join('\n')}\n`) }]
    entries.files.push(withOrigin({ path, mode: PRIVATE_FILE_MODE, ...owners, append }, origin))
  }
  return entries
}
