// Spec 3 writes units and accounts through its mounts. Spec 2 can write them only to the root filesystem.
import type { TranslationContext } from '../context.js'
import { originOf } from '../origin.js'
import { cleanPath, NETWORK_DIRECTORY, UNIT_DIRECTORY } from '../paths.js'
import type { MountTable } from './mount-table.js'
import { directoryOnRhcos } from './rhcos.js'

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
        'spec 2 writes homes and SSH keys to the root filesystem, where a mount hides them, ' +
          'and spec 3 to the mounted filesystem; exact when this home is not below a mount',
        `user ${user.name}`,
      )
    }
  }
}
