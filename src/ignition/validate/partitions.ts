import type { Item } from '../../../schemas/ignition-shared.js'
import type { Disk2 } from '../../../schemas/ignition2.js'
import type { TranslationContext } from '../context.js'
import { SECTORS_PER_MIB } from '../features.js'
import { originOf } from '../origin.js'
import { checkAbsolutePath, checkCleanPath, checkLength } from './values.js'

// A model's partition may be in sectors or in MiB, so the rules of both majors take the wider shape.
type Disk = Disk2
type Partition = Item<Disk['partitions']>

/** The fields that place a partition on its disk. */
interface Unit {
  start: 'start' | 'startMiB'
  size: 'size' | 'sizeMiB'
}
const SECTORS: Unit = { start: 'start', size: 'size' }
const MEBIBYTES: Unit = { start: 'startMiB', size: 'sizeMiB' }

const GUID = /^([\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12})?$/i
const LONGEST_LABEL = 36

const uses = (partition: Partition, { start, size }: Unit): boolean =>
  partition[start] !== undefined || partition[size] !== undefined

function checkPartition(partition: Partition, unit: Unit, context: TranslationContext): void {
  const { label, start, guid, typeGuid, shouldExist } = partition
  checkLength(label, LONGEST_LABEL, originOf(partition, 'label'), context)
  for (const key of ['guid', 'typeGuid'] as const) {
    if (!GUID.test(partition[key] ?? '')) context.invalid(originOf(partition, key), 'is not a GUID')
  }
  if (start !== undefined && start % SECTORS_PER_MIB !== 0) {
    context.invalid(originOf(partition, 'start'), `must be a multiple of ${SECTORS_PER_MIB} sectors`)
  }
  const isDescribed = Boolean(guid || typeGuid) || label !== undefined || uses(partition, unit)
  if (shouldExist === false && isDescribed) {
    context.invalid(originOf(partition), 'a partition that should not exist can have only a number')
  }
}

function rejectRepeated(key: 'number' | 'label', partitions: Partition[], context: TranslationContext): void {
  const seen = new Set<unknown>()
  for (const partition of partitions) {
    const value = partition[key]
    if (value === undefined || value === 0) continue
    if (seen.has(value)) context.invalid(originOf(partition, key), 'is used by another partition')
    seen.add(value)
  }
}

function rejectOverlaps(partitions: Partition[], unit: Unit, context: TranslationContext): void {
  const extents = partitions.flatMap((partition) => {
    const { [unit.start]: start, [unit.size]: size } = partition
    return start && size !== undefined ? [{ partition, start, end: start + Math.max(size, 1) }] : []
  })
  let takenUpTo = -Infinity
  for (const { partition, start, end } of extents.toSorted((a, b) => a.start - b.start)) {
    if (start < takenUpTo) context.invalid(originOf(partition), 'overlaps another partition')
    takenUpTo = Math.max(takenUpTo, end)
  }
}

export function checkDisk2(disk: Disk, context: TranslationContext): void {
  const { partitions = [] } = disk
  checkAbsolutePath(disk.device, originOf(disk, 'device'), context)
  for (const partition of partitions) {
    checkPartition(partition, SECTORS, context)
    if (partition.label?.includes(':')) context.suspect(originOf(partition, 'label'), 'cannot hold a colon')
  }
  rejectRepeated('number', partitions, context)
  rejectOverlaps(partitions, SECTORS, context)

  const isUsed = (unit: Unit): boolean => partitions.some((partition) => uses(partition, unit))
  if (isUsed(SECTORS) && isUsed(MEBIBYTES)) context.invalid(originOf(disk, 'partitions'), 'mixes sectors and MiB')
  const deletesOne = partitions.some(({ shouldExist }) => shouldExist === false)
  if (deletesOne && partitions.some(({ number }) => !number)) {
    context.invalid(originOf(disk, 'partitions'), 'every partition needs a number when one should not exist')
  }
}

/** Repeated numbers are found as any repeated entry of spec 3 is. */
export function checkDisk3(disk: Disk, context: TranslationContext): void {
  const { partitions = [] } = disk
  checkCleanPath(disk.device, originOf(disk, 'device'), context)
  for (const partition of partitions) {
    const { number, label } = partition
    checkPartition(partition, MEBIBYTES, context)
    if (label?.includes(':')) context.invalid(originOf(partition, 'label'), 'cannot hold a colon')
    if (!number && label === undefined) context.invalid(originOf(partition), 'needs a number or a label in spec 3')
  }
  rejectRepeated('label', partitions, context)
  rejectOverlaps(partitions, MEBIBYTES, context)
}
