import { cleanPath } from '../paths.js'
import type { Disk, Partition } from './model.js'

const BY_LABEL = /^\/dev\/disk\/by-partlabel\/(?<label>[\w.-]+)$/
const BY_GUID = /^\/dev\/disk\/by-partuuid\/(?<guid>.+)$/
const BY_HARDWARE = /^\/dev\/disk\/by-(id|path)\/(?!dm-).*?(-part(?<number>\d+))?$/
const ARRAY = /^\/dev\/md[/\d]/
const KERNEL_NAME = /^\/dev\/(?<disk>(sd|vd|xvd|dasd)[a-z]+(?=\d*$)|nvme\d+n\d+|mmcblk\d+)(p?(?<number>\d+))?$/

/**
 * A device has many names, so this is false only when the name shows that it is another device. Another name of a whole
 * disk counts as another disk, since a config that formats a disk which it also partitions makes no sense.
 */
export function mayBePartition(name: string, disk: Disk, partition: Partition): boolean {
  const device = cleanPath(name)
  const diskDevice = cleanPath(disk.device)
  if (device === diskDevice) return true
  if (ARRAY.test(device) && !ARRAY.test(diskDevice)) return false

  const label = BY_LABEL.exec(device)?.groups?.label
  if (label && partition.label) return label === partition.label
  if (label) return !disk.partitions?.some((other) => other.label === label)

  const guid = BY_GUID.exec(device)?.groups?.guid
  if (guid && partition.guid) return guid.toLowerCase() === partition.guid.toLowerCase()

  const named = (KERNEL_NAME.exec(device) ?? BY_HARDWARE.exec(device))?.groups
  if (!named) return true
  const kernelDisk = KERNEL_NAME.exec(diskDevice)?.groups?.disk
  if (named.disk && kernelDisk && named.disk !== kernelDisk) return false
  return Number(named.number) === partition.number
}
