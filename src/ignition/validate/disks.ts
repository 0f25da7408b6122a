import type { Item } from '../../../schemas/ignition-shared.js'
import type { Disk2, Filesystem2 } from '../../../schemas/ignition2.js'
import type { Filesystem3 } from '../../../schemas/ignition3.js'
import { isConfig2, type Config } from '../config.js'
import type { Job } from '../job.js'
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

function checkPartition(partition: Partition, spec2: boolean, job: Job): void {
  const { label, number, size, start, sizeMiB, startMiB } = partition
  checkLength(label, 36, originOf(partition, 'label'), job)
  if (label?.includes(':')) job[spec2 ? 'suspect' : 'invalid'](originOf(partition, 'label'), 'cannot hold a colon')
  for (const key of ['guid', 'typeGuid'] as const) {
    if (!GUID.test(partition[key] ?? '')) job.invalid(originOf(partition, key), 'is not a GUID')
  }
  if (start !== undefined && start % SECTORS_PER_MIB !== 0)
    job.invalid(originOf(partition, 'start'), `must be a multiple of ${SECTORS_PER_MIB} sectors`)
  if (!spec2 && !number && label === undefined) job.invalid(originOf(partition), 'needs a number or a label in spec 3')
  const described =
    partition.guid || partition.typeGuid || (label ?? (spec2 ? (size ?? start) : (sizeMiB ?? startMiB))) !== undefined
  if (partition.shouldExist === false && described)
    job.invalid(originOf(partition), 'a partition that should not exist can have only a number')
}

function rejectOverlaps(partitions: Partition[], spec2: boolean, job: Job): void {
  const extents = partitions.flatMap((partition) => {
    const [start, size] = spec2 ? [partition.start, partition.size] : [partition.startMiB, partition.sizeMiB]
    return start && size !== undefined ? [{ partition, start, end: start + Math.max(size, 1) }] : []
  })
  let taken = -Infinity
  for (const { partition, start, end } of extents.toSorted((a, b) => a.start - b.start)) {
    if (start < taken) job.invalid(originOf(partition), 'overlaps another partition')
    taken = Math.max(taken, end)
  }
}

function checkDisk(disk: Disk2, spec2: boolean, job: Job): void {
  checkPath(disk.device, !spec2, originOf(disk, 'device'), job)
  const partitions = disk.partitions ?? []
  // Spec 3 finds repeated numbers as it finds any repeated entry.
  const unique = spec2 ? 'number' : 'label'
  const seen = new Set<unknown>()
  for (const partition of partitions) {
    checkPartition(partition, spec2, job)
    const value = partition[unique]
    if (value !== undefined && value !== 0 && seen.has(value))
      job.invalid(originOf(partition, unique), 'is used by another partition')
    seen.add(value)
  }
  rejectOverlaps(partitions, spec2, job)
  const uses = (...keys: (keyof Partition)[]): boolean =>
    partitions.some((partition) => keys.some((key) => partition[key] !== undefined))
  if (uses('size', 'start') && uses('sizeMiB', 'startMiB'))
    job.invalid(originOf(disk, 'partitions'), 'mixes sectors and MiB')
  if (
    spec2 &&
    partitions.some(({ number }) => !number) &&
    partitions.some(({ shouldExist }) => shouldExist === false)
  ) {
    job.invalid(originOf(disk, 'partitions'), 'every partition needs a number when one should not exist')
  }
}

function checkVolume(volume: Filesystem3, spec2: boolean, job: Job): void {
  checkPath(volume.device, !spec2, originOf(volume, 'device'), job)
  checkLength(volume.label, LABEL_BYTES.get(volume.format ?? ''), originOf(volume, 'label'), job)
  if (volume.path) checkPath(volume.path, true, originOf(volume, 'path'), job)
  const described =
    volume.path ||
    volume.label ||
    volume.uuid ||
    volume.wipeFilesystem ||
    volume.options?.length ||
    volume.mountOptions?.length
  if (spec2 || volume.format || described)
    checkChoice(volume.format, [...LABEL_BYTES.keys(), ...(spec2 ? [] : ['none'])], originOf(volume, 'format'), job)
}

function checkFilesystem2(filesystem: Filesystem2, job: Job): void {
  const { mount, path } = filesystem
  if ((mount === undefined) === (path === undefined)) job.invalid(originOf(filesystem), 'needs either mount or path')
  if (path !== undefined) checkPath(path, false, originOf(filesystem, 'path'), job)
  if (!mount) return
  checkVolume(mount, true, job)
  if (mount.create && (mount.wipeFilesystem || mount.options?.length)) {
    job.invalid(originOf(mount, 'create'), 'cannot stand beside wipeFilesystem or options', 'Remove create.')
  }
}

export function validateDisks(config: Config, job: Job): void {
  const spec2 = isConfig2(config)
  for (const disk of config.storage?.disks ?? []) checkDisk(disk, spec2, job)
  for (const raid of config.storage?.raid ?? []) {
    checkChoice(raid.level, RAID_LEVELS, originOf(raid, 'level'), job)
    if (raid.spares && LEVELS_WITHOUT_SPARES.includes(raid.level ?? ''))
      job.invalid(originOf(raid, 'spares'), 'this RAID level has no spares')
    if (!spec2 && !raid.devices?.length) job.invalid(originOf(raid, 'devices'), 'is missing')
    for (const [index, device] of (raid.devices ?? []).entries())
      checkPath(device, !spec2, originOf(raid, 'devices', index), job)
  }
  if (spec2) for (const filesystem of config.storage?.filesystems ?? []) checkFilesystem2(filesystem, job)
  else for (const filesystem of config.storage?.filesystems ?? []) checkVolume(filesystem, false, job)
}
