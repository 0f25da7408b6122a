import type { Item } from '../../../schemas/ignition-shared.js'
import type { Filesystem2, Storage2 } from '../../../schemas/ignition2.js'
import type { Filesystem3, Storage3 } from '../../../schemas/ignition3.js'
import type { TranslationContext } from '../context.js'
import { originOf } from '../origin.js'
import { validateLuks } from './luks.js'
import { checkDisk2, checkDisk3 } from './partitions.js'
import { checkAbsolutePath, checkChoice, checkCleanPath, checkLength, type PathCheck } from './values.js'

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
  checkLength(volume.label, LONGEST_LABEL_BY_FORMAT.get(volume.format ?? ''), originOf(volume, 'label'), context)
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
  checkChoice(mount.format, FORMATS, originOf(mount, 'format'), context)
  if (mount.create && (mount.wipeFilesystem || mount.options?.length)) {
    context.invalid(originOf(mount, 'create'), 'cannot stand beside wipeFilesystem or options', 'Remove create.')
  }
}

function checkFilesystem3(filesystem: Filesystem3, context: TranslationContext): void {
  const { device, format, path, label, uuid, wipeFilesystem, options, mountOptions } = filesystem
  checkCleanPath(device, originOf(filesystem, 'device'), context)
  checkLabel(filesystem, context)
  if (path) checkCleanPath(path, originOf(filesystem, 'path'), context)
  const needsFormat = [format, path, label, uuid, wipeFilesystem, options?.length, mountOptions?.length].some(Boolean)
  if (needsFormat) checkChoice(format, [...FORMATS, 'none'], originOf(filesystem, 'format'), context)
}

export function validateDisks2(
  { disks = [], raid = [], filesystems = [] }: Storage2,
  context: TranslationContext,
): void {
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
