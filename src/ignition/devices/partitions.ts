import type { Item } from '../../../schemas/ignition-shared.js'
import type { Disk2 } from '../../../schemas/ignition2.js'
import type { Disk3, Storage3 } from '../../../schemas/ignition3.js'
import type { ReadableSpec, Spec } from '../../../schemas/spec.js'
import { isOlder, isSpec2 } from '../../core/specs.js'
import type { TranslationContext } from '../context.js'
import { originOf } from '../origin.js'
import { cleanPath } from '../paths.js'

type Partition = Item<Disk2['partitions']> & Item<Disk3['partitions']>
type Disk = Omit<Disk3, 'partitions'> & { partitions?: Partition[] }

export interface ModelPartition extends Partition {
  /** The major by whose rules a partition that exists is compared. */
  rules: 2 | 3
}

export interface ModelDisk extends Disk {
  partitions?: ModelPartition[]
}

type Devices = Pick<Storage3, 'raid' | 'luks' | 'filesystems'> & { disks?: ModelDisk[] }

function readPartition(partition: Partition, spec: ReadableSpec): ModelPartition {
  const rules = isSpec2(spec) ? 2 : 3
  if (!isOlder(spec, '2.3.0')) return { ...partition, rules }
  // Before 2.3 a size or start that is left out is 0, "as much as fits". Later it also means "whatever is there".
  return { size: 0, start: 0, ...partition, label: partition.label || undefined, rules }
}

export const readDisks = (disks: Disk[], spec: ReadableSpec): ModelDisk[] =>
  disks.map((disk) => ({ ...disk, partitions: disk.partitions?.map((partition) => readPartition(partition, spec)) }))

/** Zero is the same in any unit. Other sector counts stay, for a spec 3 target to refuse. */
function inMiB(disk: Disk): Disk {
  if (disk.partitions?.some(({ size, start }) => size || start)) return disk
  const partitions = disk.partitions?.map(({ size, start, ...rest }) => ({ sizeMiB: size, startMiB: start, ...rest }))
  return { ...disk, partitions }
}

function noteOpenExtents(disk: Disk, context: TranslationContext): void {
  for (const partition of disk.wipeTable ? [] : (disk.partitions ?? [])) {
    if ((partition.size ?? partition.sizeMiB) === undefined || (partition.start ?? partition.startMiB) === undefined) {
      context.dependsOnImage(
        originOf(partition),
        'spec 2.2 takes an unset size or start as "as much as fits"; exact when the partition is new',
        `partition ${partition.number || partition.label} of ${disk.device}`,
      )
    }
  }
}

export function writeDisks({ disks = [] }: Devices, to: Spec, context: TranslationContext): Disk[] {
  return disks.map((given) => {
    const disk = { ...given, partitions: given.partitions?.map(({ rules: _rules, ...partition }) => partition) }
    if (isOlder(to, '2.3.0')) noteOpenExtents(disk, context)
    return isSpec2(to) ? disk : inMiB({ ...disk, device: cleanPath(disk.device) })
  })
}
