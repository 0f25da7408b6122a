import { isUtf8 } from 'node:buffer'
import { isDeepStrictEqual } from 'node:util'
import { structuredPatch, type StructuredPatchHunk } from 'diff'
import type { FieldValue } from './fields.js'
import type { Item } from './items.js'
import { hasSecretContents, withoutCredentials, withoutSecrets } from './secrets.js'

export interface FieldChange {
  field: string
  old?: FieldValue
  new?: FieldValue
}

export interface ContentsChange {
  /** The lines of a unified diff, unless `omitted` says why there are none. */
  lines?: string[]
  omitted?: 'secret' | 'binary' | 'too-different'
}

export interface Change {
  kind: string
  name: string
  change: 'added' | 'removed' | 'changed'
  fields: FieldChange[]
  contents?: ContentsChange
}

export interface Disclosure {
  showSecrets?: boolean
}

const CONTEXT_LINES = 3
/** Finding the differences takes time that grows with the square of their number. */
const MOST_CHANGED_LINES = 4000
const NO_CONTENTS = Buffer.alloc(0)

const isText = (bytes: Buffer): boolean => isUtf8(bytes) && !bytes.includes(0)

function hunkLines({ oldStart, oldLines, newStart, newLines, lines }: StructuredPatchHunk): string[] {
  // In a unified diff, an empty range starts at the line before it.
  const range = (start: number, count: number): string => `${count === 0 ? start - 1 : start},${count}`
  return [`@@ -${range(oldStart, oldLines)} +${range(newStart, newLines)} @@`, ...lines]
}

function contentsChange(
  old: Item | undefined,
  next: Item | undefined,
  { showSecrets }: Disclosure,
): ContentsChange | undefined {
  const before = old?.contents ?? NO_CONTENTS
  const after = next?.contents ?? NO_CONTENTS
  if (before.equals(after)) return undefined
  if (!showSecrets && [old, next].some((item) => item && hasSecretContents(item))) return { omitted: 'secret' }
  if (!isText(before) || !isText(after)) return { omitted: 'binary' }
  const limits = { context: CONTEXT_LINES, maxEditLength: MOST_CHANGED_LINES }
  const patch = structuredPatch('', '', before.toString(), after.toString(), undefined, undefined, limits)
  if (!patch) return { omitted: 'too-different' }
  const lines = patch.hunks.flatMap(hunkLines)
  return { lines: showSecrets ? lines : lines.map(withoutCredentials) }
}

function fieldChanges(old: Item | undefined, next: Item | undefined, { showSecrets }: Disclosure): FieldChange[] {
  const fields = new Set([...(old?.fields.keys() ?? []), ...(next?.fields.keys() ?? [])])
  return [...fields].flatMap((field) => {
    const before = old?.fields.get(field)
    const after = next?.fields.get(field)
    if (isDeepStrictEqual(before, after)) return []
    const shown = (value: FieldValue | undefined): FieldValue | undefined =>
      value === undefined || showSecrets ? value : withoutSecrets(field, value)
    return [{ field, old: shown(before), new: shown(after) }]
  })
}

const byIdentity = (items: Item[]): Map<string, Item> =>
  new Map(items.map((item) => [`${item.kind} ${item.name}`, item]))

/** What differs between two machines, by kind and name. */
export function changesBetween(oldItems: Item[], newItems: Item[], disclosure: Disclosure): Change[] {
  const before = byIdentity(oldItems)
  const after = byIdentity(newItems)
  const all = [...new Map([...before, ...after])].toSorted(([a], [b]) => (a < b ? -1 : 1))
  return all.flatMap(([identity, { kind, name }]): Change[] => {
    const old = before.get(identity)
    const next = after.get(identity)
    const details = { fields: fieldChanges(old, next, disclosure), contents: contentsChange(old, next, disclosure) }
    if (!old) return [{ kind, name, change: 'added', ...details }]
    if (!next) return [{ kind, name, change: 'removed', ...details }]
    return details.fields.length > 0 || details.contents ? [{ kind, name, change: 'changed', ...details }] : []
  })
}
