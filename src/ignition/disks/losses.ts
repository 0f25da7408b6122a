// What a config destroys on disks that are not blank. Where spec 3 stops and spec 2 goes on, only spec 2 destroys it.
import type { Storage3 } from '../../../schemas/ignition3.js'
import { entriesOf } from '../config.js'
import type { Image } from '../context.js'
import { cleanPath, mountOf, pathOnRhcos } from '../paths.js'
import type { Disk } from './partitions.js'

export interface Loss {
  /** Completes "spec 2 goes on and ...". */
  action: string
  /** Ignition partitions the disks in the order of their list. It does everything else after the last of them. */
  diskIndex: number
}

const AFTER_ALL_DISKS = Infinity

/** Stands for the losses of a spec 2 config. Within spec 2, only an empty label on its way to 2.2 is compared less. */
export const ANY_LOSS: Loss = { action: 'writes to the disks', diskIndex: AFTER_ALL_DISKS }

const PARTITION_SUFFIX = /(p|-part)?\d+$/

/** Tells whether a device is one that the config has just created. A device has many names, so in doubt it is not. */
function newDevicesOf({ disks = [], raid = [] }: Storage3): (device: string) => boolean {
  const wipedDisks = new Set(disks.filter(({ wipeTable }) => wipeTable).map(({ device }) => cleanPath(device)))
  const partitions = disks.flatMap(({ wipeTable, partitions = [] }) =>
    partitions.filter(({ number, label }) => label && (wipeTable || !number)),
  )
  const names = new Set([
    ...partitions.map(({ label }) => `/dev/disk/by-partlabel/${label}`),
    ...raid.map(({ name }) => `/dev/md/${name}`),
  ])
  return (device) => names.has(device) || wipedDisks.has(device.replace(PARTITION_SUFFIX, ''))
}

function lossesOnDisk({ device, wipeTable, partitions = [] }: Disk, diskIndex: number): Loss[] {
  if (wipeTable) return [{ action: `wipes the partition table of ${device}`, diskIndex }]
  return partitions
    .filter(({ number, wipePartitionEntry }) => number && wipePartitionEntry)
    .map((partition) => {
      const verb = partition.shouldExist === false ? 'deletes' : 'can replace'
      return { action: `${verb} partition ${partition.number} of ${device}`, diskIndex }
    })
}

/** The path of the first entry that overwrites something on a reused filesystem. The root comes from the image. */
export function overwrittenPath(storage: Storage3, image: Image): string | undefined {
  const isNew = newDevicesOf(storage)
  const mounts = new Map(storage.filesystems?.map((filesystem) => [filesystem.path, filesystem]))
  mounts.delete('/')
  function isReused(path: string): boolean {
    const filesystem = mounts.get(mountOf(image === 'rhcos' ? pathOnRhcos(path) : path, mounts))
    return filesystem !== undefined && !filesystem.wipeFilesystem && !isNew(filesystem.device)
  }
  return entriesOf(storage).find(({ overwrite, path }) => overwrite && isReused(path))?.path
}

/** In the order that Ignition causes them. */
export function lossesOf(storage: Storage3, image: Image): Loss[] {
  const { disks = [], raid = [], filesystems = [] } = storage
  if (disks.length === 0) return []
  const isNew = newDevicesOf(storage)
  const members = raid.flatMap(({ devices = [] }) => devices).filter((device) => !isNew(device))
  const wiped = filesystems.filter(({ device, wipeFilesystem }) => wipeFilesystem && !isNew(device))
  const overwritten = overwrittenPath(storage, image)
  const laterActions = [
    ...members.map((device) => `adds ${device} to an array`),
    ...wiped.map(({ device }) => `formats ${device}`),
    ...(overwritten ? [`overwrites ${overwritten} on a reused filesystem`] : []),
  ]
  return [...disks.flatMap(lossesOnDisk), ...laterActions.map((action) => ({ action, diskIndex: AFTER_ALL_DISKS }))]
}
