import type { Item } from '../../../schemas/ignition-shared.js'
import type { Disk2, Filesystem2 } from '../../../schemas/ignition2.js'
import type { Filesystem3 } from '../../../schemas/ignition3.js'
import { isConfig2, type Config } from '../config.js'
import type { TranslationContext } from '../context.js'
import { originOf } from '../origin.js'
import { checkChoice, checkLength, checkPath } from './values.js'

type Partition = Item<Disk2['partitions']>

const GUID = /^([\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12})?$/i
const LABEL_BYTES = new Map([
  ['ext4', 16],
  ['btrfs', 256],
  ['xfs', 12],
  ['swap', 15],
  ['vfat', 11],
])
const LEVELS_WITHOUT_SPARES = ['linear', 'raid0', '0', 'stripe']
const RAID_LEVELS = [
  ...LEVELS_WITHOUT_SPARES,
  'raid1',
  '1',
  'mirror',
  'raid4',
  '4',
  'raid5',
  '5',
  'raid6',
  '6',
  'raid10',
  '10',
]
const SECTORS_PER_MIB = 2048

function checkPartition(partition: Partition, spec2: boolean, context: TranslationContext): void {
  const { label, number, size, start, sizeMiB, startMiB } = partition
  checkLength(label, 36, originOf(partition, 'label'), context)
  if (label?.includes(':')) context[spec2 ? 'suspect' : 'invalid'](originOf(partition, 'label'), 'cannot hold a colon')
  for (const key of ['guid', 'typeGuid'] as const) {
    if (!GUID.test(partition[key] ?? '')) context.invalid(originOf(partition, key), 'is not a GUID')
  }
  if (start !== undefined && start % SECTORS_PER_MIB !== 0)
    context.invalid(originOf(partition, 'start'), `must be a multiple of ${SECTORS_PER_MIB} sectors`)
  if (!spec2 && !number && label === undefined)
    context.invalid(originOf(partition), 'needs a number or a label in spec 3')
  const described =
    partition.guid || partition.typeGuid || (label ?? (spec2 ? (size ?? start) : (sizeMiB ?? startMiB))) !== undefined
  if (partition.shouldExist === false && described)
    context.invalid(originOf(partition), 'a partition that should not exist can have only a number')
}

function rejectOverlaps(partitions: Partition[], spec2: boolean, context: TranslationContext): void {
  const extents = partitions.flatMap((partition) => {
    const [start, size] = spec2 ? [partition.start, partition.size] : [partition.startMiB, partition.sizeMiB]
    return start && size !== undefined ? [{ partition, start, end: start + Math.max(size, 1) }] : []
  })
  let taken = -Infinity
  for (const { partition, start, end } of extents.toSorted((a, b) => a.start - b.start)) {
    if (start < taken) context.invalid(originOf(partition), 'overlaps another partition')
    taken = Math.max(taken, end)
  }
}

function checkDisk(disk: Disk2, spec2: boolean, context: TranslationContext): void {
  checkPath(disk.device, !spec2, originOf(disk, 'device'), context)
  const partitions = disk.partitions ?? []
  // Spec 3 finds repeated numbers as it finds any repeated entry.
  const unique = spec2 ? 'number' : 'label'
  const seen = new Set<unknown>()
  for (const partition of partitions) {
    checkPartition(partition, spec2, context)
    const value = partition[unique]
    if (value !== undefined && value !== 0 && seen.has(value))
      context.invalid(originOf(partition, unique), 'is used by another partition')
    seen.add(value)
  }
  rejectOverlaps(partitions, spec2, context)
  const uses = (...keys: (keyof Partition)[]): boolean =>
    partitions.some((partition) => keys.some((key) => partition[key] !== undefined))
  if (uses('size', 'start') && uses('sizeMiB', 'startMiB'))
    context.invalid(originOf(disk, 'partitions'), 'mixes sectors and MiB')
  if (
    spec2 &&
    partitions.some(({ number }) => !number) &&
    partitions.some(({ shouldExist }) => shouldExist === false)
  ) {
    context.invalid(originOf(disk, 'partitions'), 'every partition needs a number when one should not exist')
  }
}

function checkVolume(volume: Filesystem3, spec2: boolean, context: TranslationContext): void {
  checkPath(volume.device, !spec2, originOf(volume, 'device'), context)
  checkLength(volume.label, LABEL_BYTES.get(volume.format ?? ''), originOf(volume, 'label'), context)
  if (volume.path) checkPath(volume.path, true, originOf(volume, 'path'), context)
  const described =
    volume.path ||
    volume.label ||
    volume.uuid ||
    volume.wipeFilesystem ||
    volume.options?.length ||
    volume.mountOptions?.length
  if (spec2 || volume.format || described)
    checkChoice(volume.format, [...LABEL_BYTES.keys(), ...(spec2 ? [] : ['none'])], originOf(volume, 'format'), context)
}

function checkFilesystem2(filesystem: Filesystem2, context: TranslationContext): void {
  const { mount, path } = filesystem
  if ((mount === undefined) === (path === undefined))
    context.invalid(originOf(filesystem), 'needs either mount or path')
  if (path !== undefined) checkPath(path, false, originOf(filesystem, 'path'), context)
  if (!mount) return
  checkVolume(mount, true, context)
  if (mount.create && (mount.wipeFilesystem || mount.options?.length)) {
    context.invalid(originOf(mount, 'create'), 'cannot stand beside wipeFilesystem or options', 'Remove create.')
  }
}

export function validateDisks(config: Config, context: TranslationContext): void {
  const spec2 = isConfig2(config)
  for (const disk of config.storage?.disks ?? []) checkDisk(disk, spec2, context)
  for (const raid of config.storage?.raid ?? []) {
    checkChoice(raid.level, RAID_LEVELS, originOf(raid, 'level'), context)
    if (raid.spares && LEVELS_WITHOUT_SPARES.includes(raid.level ?? ''))
      context.invalid(originOf(raid, 'spares'), 'this RAID level has no spares')
    if (!spec2 && !raid.devices?.length) context.invalid(originOf(raid, 'devices'), 'is missing')
    for (const [index, device] of (raid.devices ?? []).entries())
      checkPath(device, !spec2, originOf(raid, 'devices', index), context)
  }
  if (spec2) for (const filesystem of config.storage?.filesystems ?? []) checkFilesystem2(filesystem, context)
  else for (const filesystem of config.storage?.filesystems ?? []) checkVolume(filesystem, false, context)
}
