import type { Config2 } from '../../../schemas/ignition2.js'
import type { Config3 } from '../../../schemas/ignition3.js'
import type { TranslationContext } from '../context.js'
import { mountsGoingDown } from '../disks/mounts-down.js'
import { originOf } from '../origin.js'
import { downEntries } from './entries.js'
import { downUnits, emptyDropinsAsFiles } from './units.js'

function noteGroups({ passwd }: Config3, context: TranslationContext): void {
  for (const group of passwd?.groups ?? []) {
    context.dependsOnImage(
      originOf(group),
      'recent spec 3 releases change a group that exists, and spec 2 fails; exact when the group is new',
      `group ${group.name}`,
    )
  }
}

/** From the shape of spec 3 to that of spec 2, for a config that is already narrowed to what its spec 2 has. */
export function down(config: Config3, context: TranslationContext): Config2 {
  const { ignition, systemd } = config
  const { merge, replace } = ignition.config ?? {}
  const files = [...(config.storage?.files ?? []), ...emptyDropinsAsFiles(config, context)]
  const storage = { ...config.storage, files }
  const mounts = mountsGoingDown({ ...config, storage }, context)
  noteGroups(config, context)
  return {
    ...config,
    ignition: { ...ignition, config: { append: merge, replace } },
    storage: { ...config.storage, filesystems: mounts.filesystems, ...downEntries(storage, mounts, context) },
    systemd: systemd && { ...systemd, units: downUnits(config, context) },
  }
}
