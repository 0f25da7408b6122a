import type { Spec } from '../../../schemas/spec.js'
import { isOlder, isSpec2 } from '../../core/specs.js'
import type { TranslationContext } from '../context.js'
import { originOf } from '../origin.js'
import { cleanPath } from '../paths.js'
import { comparedFields, reportDifferences } from './comparison.js'
import type { Loss } from './losses.js'
import {
  DIMENSIONS,
  IN_MIB,
  type Disk,
  type ModelDisk,
  type ModelPartition,
  type Partition,
  type Rules,
} from './model.js'

/** Only a numbered partition on a disk that keeps its table can meet one that is already there. */
const mayExist = (partition: Partition, disk: Disk): boolean =>
  !disk.wipeTable && Boolean(partition.number) && partition.shouldExist !== false

/** A spec 2 disk has one unit. Where it has only zeros either will do, and sectors keep the zeros compared. */
function rulesFor(disk: ModelDisk, to: Spec): Rules {
  if (!isSpec2(to)) return 'spec 3'
  if (isOlder(to, '2.3.0')) return 'spec 2.2'
  const { partitions = [] } = disk
  if (partitions.some(({ startMiB, sizeMiB }) => startMiB || sizeMiB)) return 'spec 2 in MiB'

  const needsSectors = (partition: ModelPartition): boolean =>
    partition.rules === 'spec 3' ? mayExist(partition, disk) : partition.rules !== 'spec 2 in MiB'
  return partitions.some(needsSectors) ? 'spec 2 in sectors' : 'spec 2 in MiB'
}

/** Writes each start or size of 0 in the form that makes the target do what the source did. */
function withZerosFor(rules: Rules, given: ModelPartition, disk: Disk): Partition {
  const { rules: givenRules, ...partition } = given
  const impliesZeros = givenRules === 'spec 2.2' && rules !== 'spec 2.2'
  // Unset, the partition is created in the same place, and one that exists is not compared.
  const leavesZerosOut =
    (givenRules === 'spec 2 in MiB' && rules !== givenRules && mayExist(given, disk)) ||
    (rules === 'spec 2.2' && givenRules !== 'spec 2.2')
  const inSectors = rules === 'spec 2.2' || rules === 'spec 2 in sectors'

  for (const dimension of DIMENSIONS) {
    const amount = partition[dimension] ?? partition[IN_MIB[dimension]]
    const isZero = amount === 0 || (amount === undefined && impliesZeros)
    if (!isZero) continue
    delete partition[IN_MIB[dimension]]
    if (!leavesZerosOut) partition[inSectors ? dimension : IN_MIB[dimension]] = 0
  }
  return partition
}

/** Spec 2 accepts these fields and does nothing with them, where spec 3 would reject them or act on them. */
function withoutIdleFields(
  partition: Partition,
  given: ModelPartition,
  disk: Disk,
  context: TranslationContext,
): Partition {
  if (partition.shouldExist === false) return { ...partition, startMiB: undefined, sizeMiB: undefined }

  const alwaysMatches = comparedFields(given, given.rules).length === 0 && !given.guid && !given.typeGuid
  const hasExtent = Boolean(given.startMiB || given.sizeMiB)
  if (!given.wipePartitionEntry || !mayExist(given, disk) || !alwaysMatches || hasExtent) return partition
  context.changed(originOf(given, 'wipePartitionEntry'), 'left out, since spec 2 keeps any partition with this number')
  return { ...partition, wipePartitionEntry: undefined }
}

/**
 * Spec 3 places a partition as if the listed ones were deleted first, and spec 2 places one in MiB around them. That
 * matters only with a fixed size, since both fail on a partition that fills the block of one that is listed later.
 */
function noteFloatingPartitions(disk: ModelDisk, rules: Rules, context: TranslationContext): void {
  const allButLast = (disk.partitions ?? []).filter((partition) => mayExist(partition, disk)).slice(0, -1)
  for (const partition of allButLast) {
    if (partition.rules === rules || partition.startMiB || !partition.sizeMiB) continue
    context.dependsOnImage(
      originOf(partition),
      'spec 2 and spec 3 can choose different free space for a partition without a start; ' +
        'exact unless a partition that is listed after it exists',
      `partition ${partition.number} of ${disk.device}`,
    )
  }
}

function writeDisk(disk: ModelDisk, loss: Loss | undefined, to: Spec, context: TranslationContext): Disk {
  const rules = rulesFor(disk, to)
  const partitions = disk.partitions?.map((given) => {
    const withZeros = withZerosFor(rules, given, disk)
    const goesUp = rules === 'spec 3' && given.rules !== 'spec 3'
    const written = goesUp ? withoutIdleFields(withZeros, given, disk, context) : withZeros
    if (mayExist(given, disk) && given.rules !== rules) {
      reportDifferences({ disk, given, written, rules }, loss, context)
    }
    return written
  })
  if (rules !== 'spec 2.2') noteFloatingPartitions(disk, rules, context)
  return { ...disk, device: isSpec2(to) ? disk.device : cleanPath(disk.device), partitions }
}

/** The disks as spec `to` needs them. Fields that it lacks stay, for the caller to refuse. */
export function writeDisks(disks: ModelDisk[] = [], losses: Loss[], to: Spec, context: TranslationContext): Disk[] {
  return disks.map((disk, index) => {
    const loss = losses.find(({ diskIndex }) => diskIndex >= index)
    return writeDisk(disk, loss, to, context)
  })
}
