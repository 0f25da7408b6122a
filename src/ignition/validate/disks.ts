import type { Item } from '../../../schemas/ignition-shared.js'
import type { Disk2, Filesystem2, Storage2 } from '../../../schemas/ignition2.js'
import type { Filesystem3, Luks, Storage3 } from '../../../schemas/ignition3.js'
import type { TranslationContext } from '../context.js'
import { SECTORS_PER_MIB } from '../features.js'
import { originOf } from '../origin.js'
import {
  checkAbsolutePath,
  checkChoice,
  checkCleanPath,
  checkLength,
  isHttp,
  repeatsIn,
  type PathCheck,
} from './values.js'

// A model's partition may be in sectors or in MiB, so the rules of both majors take the wider shape.
type Partition = Item<Disk2['partitions']>

/** The fields that place a partition on its disk. */
interface Unit {
  start: 'start' | 'startMiB'
  size: 'size' | 'sizeMiB'
}
const SECTORS: Unit = { start: 'start', size: 'size' }
const MEBIBYTES: Unit = { start: 'startMiB', size: 'sizeMiB' }

const GUID = /^([\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12})?$/i
const LONGEST_PARTITION_LABEL = 36

const uses = (partition: Partition, { start, size }: Unit): boolean =>
  partition[start] !== undefined || partition[size] !== undefined

function checkPartition(partition: Partition, unit: Unit, context: TranslationContext): void {
  const { label, start, guid, typeGuid, shouldExist } = partition
  checkLength(label, LONGEST_PARTITION_LABEL, originOf(partition, 'label'), context)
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
  const described = partitions.filter((partition) => partition[key] !== undefined && partition[key] !== 0)
  for (const repeat of repeatsIn(described, (partition) => partition[key])) {
    context.invalid(originOf(repeat, key), 'is used by another partition')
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

function checkDisk2(disk: Disk2, context: TranslationContext): void {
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
function checkDisk3(disk: Disk2, context: TranslationContext): void {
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

const LONGEST_LUKS_LABEL = 47

type Clevis = NonNullable<Luks['clevis']>

function isJson(text: string): boolean {
  try {
    JSON.parse(text)
    return true
  } catch {
    return false
  }
}

const hasStandardPins = ({ tang = [], tpm2, threshold }: Clevis): boolean =>
  tang.length > 0 || Boolean(tpm2 || threshold)

function checkTang(server: Item<Clevis['tang']>, context: TranslationContext): void {
  if (!isHttp(server.url)) context.invalid(originOf(server, 'url'), 'must be an http or https URL')
  if (!server.thumbprint) context.invalid(originOf(server, 'thumbprint'), 'is missing')
  if (server.advertisement && !isJson(server.advertisement)) {
    context.invalid(originOf(server, 'advertisement'), 'is not valid JSON')
  }
}

function checkClevis(clevis: Clevis, context: TranslationContext): void {
  const { custom, tang = [] } = clevis
  if (custom && (custom.pin || custom.config || custom.needsNetwork)) {
    if (!custom.pin) context.invalid(originOf(custom, 'pin'), 'is missing')
    if (!custom.config) context.invalid(originOf(custom, 'config'), 'is missing')
  }
  if (custom?.pin && hasStandardPins(clevis)) {
    context.invalid(originOf(clevis), 'custom cannot stand beside tang, tpm2 or threshold')
  }
  for (const server of tang) checkTang(server, context)
}

function validateLuks(luks: Luks, context: TranslationContext): void {
  const { name, device, label, keyFile, clevis = {}, cex } = luks
  if (name.includes('/')) context.invalid(originOf(luks, 'name'), 'cannot hold a slash')
  checkCleanPath(device, originOf(luks, 'device'), context)
  checkLength(label, LONGEST_LUKS_LABEL, originOf(luks, 'label'), context)
  checkClevis(clevis, context)
  const hasOtherKey = hasStandardPins(clevis) || Boolean(clevis.custom?.pin || keyFile?.source)
  if (cex?.enabled && hasOtherKey) context.invalid(originOf(luks, 'cex'), 'cannot stand beside clevis or keyFile')
}

const LONGEST_LABEL_BY_FORMAT = new Map([
  ['ext4', 16],
  ['btrfs', 256],
  ['xfs', 12],
  ['swap', 15],
  ['vfat', 11],
])
const FORMATS = [...LONGEST_LABEL_BY_FORMAT.keys()]
const LEVELS_WITHOUT_SPARES = ['linear', 'raid0', '0', 'stripe']
const LEVELS_WITH_SPARES = ['raid1', '1', 'mirror', 'raid4', '4', 'raid5', '5', 'raid6', '6', 'raid10', '10']

function checkRaid(raid: Item<Storage3['raid']>, checkPath: PathCheck, context: TranslationContext): void {
  const { level = '', spares, devices = [] } = raid
  checkChoice(level, [...LEVELS_WITHOUT_SPARES, ...LEVELS_WITH_SPARES], originOf(raid, 'level'), context)
  if (spares && LEVELS_WITHOUT_SPARES.includes(level)) {
    context.invalid(originOf(raid, 'spares'), 'this RAID level has no spares')
  }
  for (const [index, device] of devices.entries()) checkPath(device, originOf(raid, 'devices', index), context)
}

function checkLabel(volume: Filesystem3, context: TranslationContext): void {
  const limit = LONGEST_LABEL_BY_FORMAT.get(volume.format ?? '') ?? Infinity
  checkLength(volume.label, limit, originOf(volume, 'label'), context)
}

function checkFilesystem2(filesystem: Filesystem2, context: TranslationContext): void {
  const { mount, path } = filesystem
  if ((mount === undefined) === (path === undefined)) {
    context.invalid(originOf(filesystem), 'needs either mount or path')
  }
  if (path !== undefined) checkAbsolutePath(path, originOf(filesystem, 'path'), context)
  if (!mount) return
  checkAbsolutePath(mount.device, originOf(mount, 'device'), context)
  checkLabel(mount, context)
  checkChoice(mount.format ?? '', FORMATS, originOf(mount, 'format'), context)
  if (mount.create && (mount.wipeFilesystem || mount.options?.length)) {
    context.invalid(originOf(mount, 'create'), 'cannot stand beside wipeFilesystem or options', 'Remove create.')
  }
}

function checkFilesystem3(filesystem: Filesystem3, context: TranslationContext): void {
  const { device, format = '', path, label, uuid, wipeFilesystem, options, mountOptions } = filesystem
  checkCleanPath(device, originOf(filesystem, 'device'), context)
  checkLabel(filesystem, context)
  if (path) checkCleanPath(path, originOf(filesystem, 'path'), context)
  const needsFormat = [format, path, label, uuid, wipeFilesystem, options?.length, mountOptions?.length].some(Boolean)
  if (needsFormat) checkChoice(format, [...FORMATS, 'none'], originOf(filesystem, 'format'), context)
}

export function validateDisks2(storage: Storage2, context: TranslationContext): void {
  const { disks = [], raid = [], filesystems = [] } = storage
  for (const disk of disks) checkDisk2(disk, context)
  for (const array of raid) checkRaid(array, checkAbsolutePath, context)
  for (const filesystem of filesystems) checkFilesystem2(filesystem, context)
}

export function validateDisks3(storage: Storage3, context: TranslationContext): void {
  const { disks = [], raid = [], luks = [], filesystems = [] } = storage
  for (const disk of disks) checkDisk3(disk, context)
  for (const array of raid) {
    checkRaid(array, checkCleanPath, context)
    if (!array.devices?.length) context.invalid(originOf(array, 'devices'), 'is missing')
  }
  for (const volume of luks) validateLuks(volume, context)
  for (const filesystem of filesystems) checkFilesystem3(filesystem, context)
}
