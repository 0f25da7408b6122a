// Two different objects of one name, in different directories, are never applied together.
import { posix } from 'node:path'
import { digestOf } from '../core/json.js'
import { groupBy } from '../core/lists.js'
import { kindOf } from '../kubernetes/kinds.js'
import { keyOfObject } from '../kubernetes/objects.js'
import type { InputFile } from '../sources/input-file.js'

/** A file of one side of a change. Both sides are split alike. */
export interface Entry {
  side: number
  /** The directories above it, from the top of the inputs. */
  folders: string[]
  file: InputFile
}

export interface Variant {
  /** The directory that sets it apart. Empty if there is only one. */
  name: string
  entries: Entry[]
}

function namesIn({ side, file }: Entry): { name: string; digest: string }[] {
  return file.objects
    .filter(({ object }) => ['manifest', 'rendered'].includes(kindOf(object)?.role ?? ''))
    .map(({ object }) => ({ name: `${side} ${keyOfObject(object)}`, digest: digestOf(object) }))
}

/** The groups that have an object which another group has differently. */
function rivalsAmong(groups: Map<string, Entry[]>): Set<string> {
  const objects = [...groups].flatMap(([group, entries]) =>
    entries.flatMap(namesIn).map((object) => ({ ...object, group })),
  )
  const contested = [...groupBy(objects, ({ name }) => name).values()].filter(
    (same) => new Set(same.map(({ digest }) => digest)).size > 1 && new Set(same.map(({ group }) => group)).size > 1,
  )
  return new Set(contested.flat().map(({ group }) => group))
}

/** Each variant is one of the rival directories, together with all that has no rival. */
export function variantsOf(entries: Entry[], above: string[] = []): Variant[] {
  const groups = groupBy(entries, ({ folders }) => folders[above.length] ?? '.')
  const rivals = rivalsAmong(groups)
  const [common, own]: [Entry[], Variant[]] = [[], []]
  for (const [folder, group] of groups) {
    const variants = folder === '.' ? [{ name: '', entries: group }] : variantsOf(group, [...above, folder])
    if (variants.length === 1 && !rivals.has(folder)) common.push(...group)
    else own.push(...variants.map((variant) => ({ ...variant, name: variant.name || posix.join(...above, folder) })))
  }
  if (own.length === 0) return [{ name: '', entries }]
  return own.map((variant) => ({ ...variant, entries: [...common, ...variant.entries] }))
}
