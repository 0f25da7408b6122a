import type { Item } from '../../../schemas/ignition-shared.js'
import type { Disk2 } from '../../../schemas/ignition2.js'
import type { Storage3 } from '../../../schemas/ignition3.js'
import type { ReadableSpec } from '../../../schemas/spec.js'
import { isOlder, isSpec2 } from '../../core/specs.js'

type Disk3 = Item<Storage3['disks']>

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
export const IN_MIB = { start: 'startMiB', size: 'sizeMiB' } as const
export type Dimension = keyof typeof IN_MIB
export const DIMENSIONS: Dimension[] = ['size', 'start']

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
