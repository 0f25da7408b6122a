import { isUtf8 } from 'node:buffer'
import { isDeepStrictEqual } from 'node:util'
import { structuredPatch, type StructuredPatchHunk } from 'diff'
import { MIB } from '../core/limits.js'
import type { FieldValue } from './fields.js'
import { contentsOf, type Item } from './items.js'
import { disclosureFor, shownLine, shownValue, type Disclosure } from './secrets.js'

export interface FieldChange {
  field: string
  old?: FieldValue
  new?: FieldValue
  /** For kernel arguments, unless only their order differs: those that only one side has. */
  removed?: FieldValue
  added?: FieldValue
}

export interface ContentsChange {
  /** The lines of a unified diff, unless `omitted` says why there are none. */
  lines?: string[]
  omitted?: 'secret' | 'binary' | 'too-different' | 'too-large'
  /** For a `secret`: what would show it, and how many lines differ, if they can be counted. */
  shownWith?: Disclosure
  addedLines?: number
  removedLines?: number
}

export interface Change {
  kind: string
  name: string
  change: 'added' | 'removed' | 'changed'
  fields: FieldChange[]
  contents?: ContentsChange
}

const CONTEXT_LINES = 3
/** Finding the differences takes time that grows with the square of their number. */
const MOST_CHANGED_LINES = 4000
/** The operator stores at most 1.5 MiB for a whole pool. */
const MOST_BYTES_OF_A_FILE = 2 * MIB
const MOST_BYTES_OF_A_POOL = 32 * MIB

const isText = (bytes: Buffer): boolean => isUtf8(bytes) && !bytes.includes(0)

function hunkLines({ oldStart, oldLines, newStart, newLines, lines }: StructuredPatchHunk): string[] {
  // In a unified diff, an empty range starts at the line before it.
  const range = (start: number, count: number): string => `${count === 0 ? start - 1 : start},${count}`
  return [`@@ -${range(oldStart, oldLines)} +${range(newStart, newLines)} @@`, ...lines]
}

function changedLines(before: Buffer, after: Buffer): ContentsChange {
  if (!isText(before) || !isText(after)) return { omitted: 'binary' }
  const limits = { context: CONTEXT_LINES, maxEditLength: MOST_CHANGED_LINES }
  const patch = structuredPatch('', '', before.toString(), after.toString(), undefined, undefined, limits)
  return patch ? { lines: patch.hunks.flatMap(hunkLines) } : { omitted: 'too-different' }
}

function hidden({ lines }: ContentsChange, shownWith: Disclosure): ContentsChange {
  const count = (sign: string): number | undefined => lines?.filter((line) => line.startsWith(sign)).length
  return { omitted: 'secret', shownWith, addedLines: count('+'), removedLines: count('-') }
}

function contentsChange(
  old: Item | undefined,
  next: Item | undefined,
  disclosure: Disclosure,
  budget: { bytes: number },
): ContentsChange | undefined {
  if (isDeepStrictEqual(old?.pieces, next?.pieces)) return undefined
  const before = contentsOf(old)
  const after = contentsOf(next)
  if (before.equals(after)) return undefined
  const size = Math.max(before.length, after.length)
  if (size > Math.min(MOST_BYTES_OF_A_FILE, budget.bytes)) return { omitted: 'too-large' }
  budget.bytes -= size

  const change = changedLines(before, after)
  if (disclosure === 'secrets') return change
  const needed = [old && disclosureFor(old, before), next && disclosureFor(next, after)]
  if (needed.includes('secrets')) return hidden(change, 'secrets')
  if (needed.includes('text') && disclosure !== 'text' && change.lines) return hidden(change, 'text')
  return { ...change, lines: change.lines?.map((line) => shownLine(line, disclosure)) }
}

function fieldChanges(old: Item | undefined, next: Item | undefined, disclosure: Disclosure): FieldChange[] {
  const fields = new Set([...(old?.fields.keys() ?? []), ...(next?.fields.keys() ?? [])])
  return [...fields].flatMap((field) => {
    const before = old?.fields.get(field)
    const after = next?.fields.get(field)
    if (isDeepStrictEqual(before, after)) return []
    const shown = (value: FieldValue | undefined): FieldValue | undefined =>
      value === undefined ? value : shownValue(field, value, disclosure)
    const change = { field, old: shown(before), new: shown(after) }
    if (!field.startsWith('kernelArguments') || !Array.isArray(before) || !Array.isArray(after)) return [change]
    const [removed, added] = [
      before.filter((entry) => !after.includes(entry)),
      after.filter((entry) => !before.includes(entry)),
    ]
    return [removed.length + added.length > 0 ? { ...change, removed: shown(removed), added: shown(added) } : change]
  })
}

const byIdentity = (items: Item[]): Map<string, Item> =>
  new Map(items.map((item) => [`${item.kind} ${item.name}`, item]))

/** What differs between two machines, by kind and name. */
export function changesBetween(oldItems: Item[], newItems: Item[], disclosure: Disclosure): Change[] {
  const before = byIdentity(oldItems)
  const after = byIdentity(newItems)
  const budget = { bytes: MOST_BYTES_OF_A_POOL }
  const all = [...new Map([...before, ...after])].toSorted(([a], [b]) => (a < b ? -1 : 1))
  return all.flatMap(([identity, { kind, name }]): Change[] => {
    const old = before.get(identity)
    const next = after.get(identity)
    const fields = fieldChanges(old, next, disclosure)
    const contents = contentsChange(old, next, disclosure, budget)
    if (!old) return [{ kind, name, change: 'added', fields, contents }]
    if (!next) return [{ kind, name, change: 'removed', fields, contents }]
    return fields.length > 0 || contents ? [{ kind, name, change: 'changed', fields, contents }] : []
  })
}
