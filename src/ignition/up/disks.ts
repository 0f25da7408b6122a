import type { Config2, Disk2, Filesystem2, Storage2 } from '../../../schemas/ignition2.js'
import type { Filesystem3 } from '../../../schemas/ignition3.js'
import { isOlder } from '../../core/specs.js'
import type { TranslationContext } from '../context.js'
import { checkMountsHideNothing } from '../mounts.js'
import { originOf } from '../origin.js'
import { cleanPath } from '../paths.js'

/** Before 2.3 a size or start that is left out is 0, "as much as fits". Later it also means "whatever is there". */
export function withImpliedZeros(disk: Disk2): Disk2 {
  const implied = isOlder(originOf(disk).spec ?? '2.3.0', '2.3.0')
  return implied
    ? {
        ...disk,
        partitions: disk.partitions?.map((partition) => ({
          size: 0,
          start: 0,
          ...partition,
          label: partition.label || undefined,
        })),
      }
    : disk
}

/** Zero is the same in any unit. Other sector counts stay, for a spec 3 target to refuse. */
export function upDisk(given: Disk2): Disk2 {
  const disk = { ...withImpliedZeros(given), device: cleanPath(given.device) }
  if (disk.partitions?.some(({ size, start }) => size || start)) return disk
  return {
    ...disk,
    partitions: disk.partitions?.map(({ size, start, ...partition }) => ({
      sizeMiB: size,
      startMiB: start,
      ...partition,
    })),
  }
}

/** Of several filesystems with one name, nodes go to the last. */
const definitionOf = (storage: Storage2 | undefined, name: string | undefined): Filesystem2 | undefined =>
  storage?.filesystems?.findLast((filesystem) => filesystem.name === name)

/** Where the named filesystems are mounted in spec 3: paths to names. */
export function mountsOf(storage: Storage2 | undefined, context: TranslationContext): Map<string, string> {
  const named = [...context.options.fsMap].filter(([name]) => name !== 'root' && definitionOf(storage, name)?.mount)
  return new Map(named.map(([name, path]) => [cleanPath(path), name]))
}

export function upFilesystems(config: Config2, context: TranslationContext): Filesystem3[] {
  const paths = new Map(
    [...mountsOf(config.storage, context)].map(([path, name]) => [definitionOf(config.storage, name), path]),
  )
  checkMountsHideNothing(config, new Set(paths.values()), context)
  return (config.storage?.filesystems ?? []).flatMap((filesystem) => {
    if (filesystem.name === 'root' && filesystem.mount) {
      context.dependsOnImage(
        originOf(filesystem),
        'files of the root filesystem go to the root; exact when this device is the one that the node boots from',
      )
    } else if (filesystem.name === 'root' && cleanPath(filesystem.path ?? '') !== '/sysroot') {
      context.refuse(originOf(filesystem, 'path'), 'spec 3 cannot move the root filesystem', 'Remove this filesystem.')
    }
    // One that has only a path is mounted already, and asks for nothing.
    if (!filesystem.mount) return []
    const { create, ...mount } = filesystem.mount
    if (create && !create.force)
      context.dependsOnImage(
        originOf(create),
        'spec 3 reuses a matching filesystem where create fails; exact when the device is empty',
      )
    return [
      {
        ...mount,
        ...(create && { wipeFilesystem: create.force, options: create.options }),
        device: cleanPath(mount.device),
        path: paths.get(filesystem),
      },
    ]
  })
}
