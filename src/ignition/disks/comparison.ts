// Ignition compares a numbered partition with the one on the disk. If they differ it fails, or with wipePartitionEntry
// creates the partition again. So a translation that compares more can lose the partition, and one that compares less
// can go on to format a partition at which the input would have stopped.
import type { Place } from '../../core/finding.js'
import type { TranslationContext } from '../context.js'
import { originOf } from '../origin.js'
import type { Loss } from './losses.js'
import {
  DIMENSIONS,
  IN_MIB,
  type Dimension,
  type Disk,
  type ModelPartition,
  type Partition,
  type Rules,
} from './model.js'

/** A partition that may already exist, before and after translation. */
interface PartitionChange {
  disk: Disk
  given: ModelPartition
  written: Partition
  rules: Rules
}

type Field = Dimension | 'label'

const isGiven = (partition: Partition, dimension: Dimension): boolean =>
  (partition[dimension] ?? partition[IN_MIB[dimension]]) !== undefined

/** What every Ignition release compares. GUIDs are not listed, since all specs compare them alike. */
export function comparedFields(partition: Partition, rules: Rules): Field[] {
  if (rules === 'spec 2.2') return partition.label ? [...DIMENSIONS, 'label'] : DIMENSIONS
  const dimensions = rules === 'spec 2 in MiB' ? [] : DIMENSIONS.filter((dimension) => isGiven(partition, dimension))
  return partition.label === undefined ? dimensions : [...dimensions, 'label']
}

/** What any release may compare. */
function possiblyComparedFields(partition: Partition, rules: Rules): Field[] {
  const comparesUnset = rules === 'spec 3' && partition.wipePartitionEntry
  return [...comparedFields(partition, rules), ...(comparesUnset ? DIMENSIONS : [])]
}

const nameOf = ({ disk, given }: PartitionChange): string => `partition ${given.number} of ${disk.device}`

/** The first of these fields that the input has, or else the partition. */
function placeOf({ given }: PartitionChange, fields: Field[]): Place {
  const inSectors = given.rules === 'spec 2.2' || given.rules === 'spec 2 in sectors'
  const field = fields.find((name) => name === 'label' || isGiven(given, name))
  if (!field) return originOf(given)
  return originOf(given, field === 'label' || inSectors ? field : IN_MIB[field])
}

function reportAdded(change: PartitionChange, fields: Field[], context: TranslationContext): void {
  const { given, written, rules } = change
  if (written.wipePartitionEntry && rules !== 'spec 2.2') {
    context.risksData(
      originOf(given, 'wipePartitionEntry'),
      'spec 3 can move or resize an existing partition that spec 2 keeps, which destroys its data',
      'Remove wipePartitionEntry to keep an existing partition, or set wipeTable on the disk to replace them all.',
      nameOf(change),
    )
    return
  }
  const message =
    rules === 'spec 2.2'
      ? 'spec 2.2 fails on an existing partition that does not fill the largest free block'
      : 'spec 3 fails on an existing partition with another start or size, and spec 2 does not compare MiB'
  context.dependsOnImage(placeOf(change, fields), `${message}; exact when the partition is new`, nameOf(change))
}

function reportLost(
  change: PartitionChange,
  fields: Field[],
  loss: Loss | undefined,
  context: TranslationContext,
): void {
  const place = placeOf(change, fields)
  const name = nameOf(change)
  if (change.given.wipePartitionEntry) {
    const message = 'spec 3 can move or resize an existing partition that spec 2 keeps; exact when the partition is new'
    context.dependsOnImage(place, message, name)
  } else if (loss) {
    context.risksData(
      place,
      `the input fails on an existing partition that does not match this field, but spec 2 goes on and ${loss.action}`,
      'Give the partition a label and no number, so that it is always a new one, or set wipeTable on the disk. ' +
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

/**
 * Refuses or notes what the output would do differently to a partition that is already on the disk. `loss` is
 * what the config would go on to destroy, if this partition did not stop it.
 */
export function reportDifferences(change: PartitionChange, loss: Loss | undefined, context: TranslationContext): void {
  const { given, written, rules } = change
  const before = comparedFields(given, given.rules)
  const after = comparedFields(written, rules)
  const added = possiblyComparedFields(written, rules).filter((field) => !before.includes(field))
  const lost = possiblyComparedFields(given, given.rules).filter((field) => !after.includes(field))
  if (added.length > 0) reportAdded(change, added, context)
  if (lost.length > 0) reportLost(change, lost, loss, context)
}
