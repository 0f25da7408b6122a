import type { Item } from '../../../schemas/ignition-shared.js'
import type { Disk2 } from '../../../schemas/ignition2.js'
import type { Disk3 } from '../../../schemas/ignition3.js'
import type { ReadableSpec, Spec } from '../../../schemas/spec.js'
import type { Place } from '../../core/finding.js'
import { isOlder, isSpec2 } from '../../core/versions.js'
import type { TranslationContext } from '../context.js'
import { originOf } from '../origin.js'
import { cleanPath } from '../paths.js'
import type { Loss } from './losses.js'

/** A partition with the fields of both majors. Validation sees that an output has only those of its own spec. */
export type Partition = Item<Disk2['partitions']> & Item<Disk3['partitions']>
export type Disk = Omit<Disk3, 'partitions'> & { partitions?: Partition[] }

/**
 * How Ignition compares a partition's start and size with a partition that is already on the disk.
 * - Specs up to 2.2 compare both, and take one that is unset as 0: the start or the whole of the largest free block.
 * - Later spec 2 compares them when they are given in sectors, and never when they are given in MiB.
 * - Spec 3 compares those that are given. With `wipePartitionEntry`, Ignition after 2.26 takes an unset one as 0.
 */
export type Rules = 'spec 2.2' | 'spec 2 in sectors' | 'spec 2 in MiB' | 'spec 3'

/** A start or size of 0 means the same in either unit, and the model holds it in MiB. */
export type ModelPartition = Partition & { rules: Rules }
export type ModelDisk = Omit<Disk3, 'partitions'> & { partitions?: ModelPartition[] }

/** Each dimension by the name of its field in sectors, with its field in MiB. */
const IN_MIB = { start: 'startMiB', size: 'sizeMiB' } as const
export type Dimension = keyof typeof IN_MIB
const DIMENSIONS: Dimension[] = ['size', 'start']

function rulesOf(partition: Partition, spec: ReadableSpec): Rules {
  if (!isSpec2(spec)) return 'spec 3'
  if (isOlder(spec, '2.3.0')) return 'spec 2.2'
  const usesSectors = DIMENSIONS.some((dimension) => partition[dimension] !== undefined)
  return usesSectors ? 'spec 2 in sectors' : 'spec 2 in MiB'
}

function readPartition(given: Partition, spec: ReadableSpec): ModelPartition {
  const partition = { ...given, rules: rulesOf(given, spec) }
  for (const dimension of DIMENSIONS.filter((name) => given[name] === 0)) {
    delete partition[dimension]
    partition[IN_MIB[dimension]] = 0
  }
  // Spec 2.2 cannot tell an empty label from none.
  if (partition.rules === 'spec 2.2' && partition.label === '') delete partition.label
  return partition
}

/** The disks of a valid config, in the form that no longer depends on its spec. */
export const readDisks = (disks: Disk[], spec: ReadableSpec): ModelDisk[] =>
  disks.map((disk) => ({ ...disk, partitions: disk.partitions?.map((partition) => readPartition(partition, spec)) }))

// Ignition compares a numbered partition with the one on the disk. If they differ it fails, or with wipePartitionEntry
// creates the partition again. So a translation that compares more can lose the partition, and one that compares less
// can go on to format a partition at which the input would have stopped.

/** A partition that may already exist, before and after translation. */
interface PartitionChange {
  disk: Disk
  given: ModelPartition
  written: Partition
  rules: Rules
  /** What the config goes on to destroy, unless this partition stops it. */
  loss: Loss | undefined
}

type Field = Dimension | 'label'

const isGiven = (partition: Partition, dimension: Dimension): boolean =>
  (partition[dimension] ?? partition[IN_MIB[dimension]]) !== undefined

/** What every Ignition release compares. GUIDs are not listed, since all specs compare them alike. */
function comparedFields(partition: Partition, rules: Rules): Field[] {
  if (rules === 'spec 2.2') return partition.label ? [...DIMENSIONS, 'label'] : DIMENSIONS
  const dimensions = rules === 'spec 2 in MiB' ? [] : DIMENSIONS.filter((dimension) => isGiven(partition, dimension))
  return partition.label === undefined ? dimensions : [...dimensions, 'label']
}

/** What any release may compare. */
function possiblyComparedFields(partition: Partition, rules: Rules): Field[] {
  const comparesUnset = rules === 'spec 3' && partition.wipePartitionEntry
  return [...comparedFields(partition, rules), ...(comparesUnset ? DIMENSIONS : [])]
}

const nameOf = (disk: Disk, { number }: Partition): string => `partition ${number} of ${disk.device}`
const isInSectors = (rules: Rules): boolean => rules === 'spec 2.2' || rules === 'spec 2 in sectors'

/** The first of these fields that the input has, or else the partition. */
function placeOf(given: ModelPartition, fields: Field[]): Place {
  const field = fields.find((name) => name === 'label' || isGiven(given, name))
  if (!field) return originOf(given)
  return originOf(given, field === 'label' || isInSectors(given.rules) ? field : IN_MIB[field])
}

function reportAdded(change: PartitionChange, fields: Field[], context: TranslationContext): void {
  const { disk, given, written, rules } = change
  if (written.wipePartitionEntry && rules !== 'spec 2.2') {
    context.risksData(
      originOf(given, 'wipePartitionEntry'),
      'spec 3 can move or resize an existing partition that spec 2 keeps, which destroys its data',
      'Remove wipePartitionEntry, which keeps an existing partition.',
      nameOf(disk, given),
    )
    return
  }
  const message =
    rules === 'spec 2.2'
      ? 'spec 2.2 fails on an existing partition that does not fill the largest free block'
      : 'spec 3 fails on an existing partition with another start or size, and spec 2 does not compare MiB'
  context.dependsOnImage(placeOf(given, fields), `${message}; exact when the partition is new`, nameOf(disk, given))
}

function reportLost(change: PartitionChange, fields: Field[], context: TranslationContext): void {
  const { disk, given, loss } = change
  const place = placeOf(given, fields)
  const name = nameOf(disk, given)
  if (given.wipePartitionEntry) {
    const message = 'spec 3 can move or resize an existing partition that spec 2 keeps; exact when the partition is new'
    context.dependsOnImage(place, message, name)
  } else if (loss) {
    context.risksData(
      place,
      `the input fails on an existing partition that does not match this field, but spec 2 goes on and ${loss.action}`,
      'Give the partition a label and no number, so that it is always a new one. ' +
        'To keep an existing partition, leave out its start and size.',
      name,
    )
  } else {
    const message =
      'the input fails on an existing partition that does not match this field, and spec 2 uses it; ' +
      'exact when the partition is new or matches'
    context.dependsOnImage(place, message, name)
  }
}

/** Refuses or notes what the output would do differently to a partition that is already on the disk. */
function reportDifferences(change: PartitionChange, context: TranslationContext): void {
  const { given, written, rules } = change
  const before = comparedFields(given, given.rules)
  const after = comparedFields(written, rules)
  const added = possiblyComparedFields(written, rules).filter((field) => !before.includes(field))
  const lost = possiblyComparedFields(given, given.rules).filter((field) => !after.includes(field))
  if (added.length > 0) reportAdded(change, added, context)
  if (lost.length > 0) reportLost(change, lost, context)
}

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

  for (const dimension of DIMENSIONS) {
    const amount = partition[dimension] ?? partition[IN_MIB[dimension]]
    const isZero = amount === 0 || (amount === undefined && impliesZeros)
    if (!isZero) continue
    delete partition[IN_MIB[dimension]]
    if (!leavesZerosOut) partition[isInSectors(rules) ? dimension : IN_MIB[dimension]] = 0
  }
  return partition
}

/** Spec 2 accepts these fields and does nothing with them, where spec 3 would reject them or act on them. */
function withoutIdleFields({ disk, given, written }: PartitionChange, context: TranslationContext): Partition {
  if (written.shouldExist === false) return { ...written, startMiB: undefined, sizeMiB: undefined }

  const alwaysMatches = comparedFields(given, given.rules).length === 0 && !given.guid && !given.typeGuid
  const hasExtent = Boolean(given.startMiB || given.sizeMiB)
  if (!given.wipePartitionEntry || !mayExist(given, disk) || !alwaysMatches || hasExtent) return written
  context.changed(originOf(given, 'wipePartitionEntry'), 'left out, since spec 2 keeps any partition with this number')
  return { ...written, wipePartitionEntry: undefined }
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
      nameOf(disk, partition),
    )
  }
}

function writeDisk(disk: ModelDisk, loss: Loss | undefined, to: Spec, context: TranslationContext): Disk {
  const rules = rulesFor(disk, to)
  const partitions = disk.partitions?.map((given) => {
    const change = { disk, given, rules, loss, written: withZerosFor(rules, given, disk) }
    if (rules === 'spec 3' && given.rules !== 'spec 3') change.written = withoutIdleFields(change, context)
    if (mayExist(given, disk) && given.rules !== rules) reportDifferences(change, context)
    return change.written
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
