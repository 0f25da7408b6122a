import { isConfig2, type Config } from './config.js'
import type { TranslationContext } from './context.js'
import { originOf } from './origin.js'
import { cleanPath, mountOf, NETWORK_DIRECTORY, UNIT_DIRECTORY } from './paths.js'

const USUAL_HOMES = ['/var/home', '/home']

/** Spec 3 writes units and accounts through its mounts. Spec 2 can write them only to the root filesystem. */
export function checkMountsHideNothing(config: Config, mounts: Set<string>, context: TranslationContext): void {
  const { systemd, passwd } = config
  const isMounted = (path: string): boolean => mounts.size > 0 && mountOf(path, mounts) !== '/'
  const refuse = (entry: object): void =>
    context.refuse(
      originOf(entry),
      'spec 2 writes this to the root filesystem, and spec 3 to the filesystem that is mounted there',
      'Write it as files, or do not mount a filesystem there.',
    )

  if (isMounted(UNIT_DIRECTORY)) systemd?.units?.forEach(refuse)
  if (isMounted(NETWORK_DIRECTORY) && isConfig2(config)) config.networkd?.units?.forEach(refuse)
  if (isMounted('/etc')) passwd?.groups?.forEach(refuse)
  for (const user of passwd?.users ?? []) {
    if (isMounted('/etc') || (user.homeDir && isMounted(cleanPath(user.homeDir)))) refuse(user)
    else if (!user.homeDir && USUAL_HOMES.some((homes) => isMounted(cleanPath(homes, user.name)))) {
      context.dependsOnImage(
        originOf(user),
        'spec 2 writes homes and SSH keys to the root filesystem, and spec 3 through its mounts; exact when this home is not below a mount',
      )
    }
  }
}
