import { isDeepStrictEqual } from 'node:util'
import { Document, isCollection, isMap, isScalar, isSeq, type ToStringOptions, type YAMLMap, type YAMLSeq } from 'yaml'
import { finding, type Finding, type Path } from '../core/finding.js'
import { isObject, type JsonObject } from '../core/json.js'
import { remember } from '../core/remember.js'
import { failed, ok, type Result } from '../core/result.js'
import { readDocuments, type InputDocument } from './read.js'
import { spliceText, type Splice } from './text.js'
import { DIALECT, toYaml, WRITING } from './yaml-dialect.js'

// Changes values in a YAML or JSON file, and leaves the rest as the admin wrote it.

export interface Edit {
  path: Path
  value: unknown
}

export interface EditedDocument {
  document: InputDocument
  edits: Edit[]
}

/** List entries are matched by these, since translation adds, drops and moves entries. */
const NAMING_KEYS = ['path', 'name']

/** The fields that the two majors name differently, in place. */
const RENAMED = new Map([
  ['enable', 'enabled'],
  ['append', 'merge'],
  ['merge', 'append'],
])

const LIST_LEVEL_WITH_ITS_KEY = /^( *)\w+:\n\1- /m
const PADDED_FLOW_COLLECTION = /: [[{] \S/
const FIRST_INDENTATION = /\n([ \t]+)\S/
const START_OF_LATER_LINE = /\n(?=[^\n])/g
const BASE64 = /^[A-Za-z\d+/]+=*$/

/** The layout of the admin's file: `oc` does not indent a list under its key. All its documents share one scan. */
const styleOf = remember((text: string): ToStringOptions => ({
  ...WRITING,
  indentSeq: !LIST_LEVEL_WITH_ITS_KEY.test(text),
  flowCollectionPadding: PADDED_FLOW_COLLECTION.test(text),
}))

function updateMap(syntax: Document, map: YAMLMap, value: JsonObject): void {
  const keys = map.items.map(({ key }) => key).filter(isScalar)
  for (const key of keys.filter((given) => !Object.hasOwn(value, String(given.value)))) {
    const renamed = RENAMED.get(String(key.value))
    if (renamed && !map.has(renamed)) key.value = renamed
  }
  map.items = map.items.filter(({ key }) => isScalar(key) && Object.hasOwn(value, String(key.value)))
  for (const [key, field] of Object.entries(value)) map.set(key, updated(syntax, map.get(key, true), field))
}

function identityOfNode(node: unknown): unknown {
  if (isMap(node)) return NAMING_KEYS.map((key) => node.get(key)).find(Boolean)
  return isScalar(node) ? node.value : node
}

const identityOfValue = (value: unknown): unknown =>
  isObject(value) ? NAMING_KEYS.map((key) => value[key]).find(Boolean) : value

function updateList(syntax: Document, list: YAMLSeq, values: unknown[]): void {
  const [first] = list.items
  // The comment above the first entry is parsed as the list's, but must move with that entry.
  if (list.commentBefore && isCollection(first) && !first.commentBefore) {
    first.commentBefore = list.commentBefore
    list.commentBefore = undefined
  }
  const unused = new Map(list.items.map((item) => [identityOfNode(item), item]))
  list.items = values.map((value) => {
    const identity = identityOfValue(value)
    const match = unused.get(identity)
    unused.delete(identity)
    return updated(syntax, match, value)
  })
}

/** A node for `value` that keeps the comments, order and spelling of `node` wherever the two agree. */
function updated(syntax: Document, node: unknown, value: unknown): unknown {
  if (isMap(node) && isObject(value)) {
    updateMap(syntax, node, value)
    return node
  }
  if (isSeq(node) && Array.isArray(value)) {
    updateList(syntax, node, value)
    return node
  }
  if (isScalar(node) && node.value === value) return node
  const fresh = syntax.createNode(value, { aliasDuplicateObjects: false })
  return isScalar(node) ? Object.assign(fresh, { comment: node.comment }) : fresh
}

function withEdit(whole: unknown, { path: [key, ...rest], value }: Edit): unknown {
  if (key === undefined) return value
  if (Array.isArray(whole)) return whole.with(Number(key), withEdit(whole[Number(key)], { path: rest, value }))
  return isObject(whole) ? { ...whole, [key]: withEdit(whole[key], { path: rest, value }) } : whole
}

export const editedValue = ({ document, edits }: EditedDocument): unknown => edits.reduce(withEdit, document.value)

function mappingText(map: YAMLMap, value: JsonObject, style: ToStringOptions): string {
  const alone = new Document(undefined, DIALECT)
  updateMap(alone, map, value)
  // These stand outside the part of the file that is replaced.
  alone.contents = Object.assign(map, { anchor: undefined, comment: undefined, commentBefore: undefined })
  map.spaceBefore = false
  return alone.toString(style)
}

const scalarText = (value: unknown): string =>
  `${typeof value === 'string' && BASE64.test(value) ? value : JSON.stringify(value)}\n`

/** Replaces only the edited value. There is no splice for one that is reached through an alias. */
function spliceOfValue({ syntax, text }: InputDocument, { path, value }: Edit): Splice[] {
  const node = syntax.getIn(path, true)
  if (!(isMap(node) || isScalar(node)) || !node.range) return []
  const [start, end] = node.range
  const written = isMap(node) && isObject(value) ? mappingText(node, value, styleOf(text)) : scalarText(value)
  const column = start - text.lastIndexOf('\n', start - 1) - 1
  const indented = written.replace(START_OF_LATER_LINE, `\n${' '.repeat(column)}`)
  return [{ start, end, text: text[end - 1] === '\n' ? indented : indented.slice(0, -1) }]
}

/** Replaces the whole document, which loses the comments of YAML. */
function spliceOfDocument(edited: EditedDocument): Splice {
  const { format, range, text } = edited.document
  const [start, end] = range
  if (format === 'yaml') return { start, end, text: toYaml(editedValue(edited)) }
  const indentation = FIRST_INDENTATION.exec(text.slice(start, end))?.[1]
  return { start, end, text: JSON.stringify(editedValue(edited), undefined, indentation) }
}

function splicesOfValues(edited: EditedDocument): Splice[] {
  const { document, edits } = edited
  return document.format === 'json'
    ? [spliceOfDocument(edited)]
    : edits.flatMap((edit) => spliceOfValue(document, edit))
}

const valuesIn = (bytes: Buffer, file: string): unknown[] | undefined =>
  readDocuments(bytes, file).value?.map(({ value }) => value)

/** False when an alias leads into or out of an edited value. */
function splicesWork(edited: EditedDocument, splices: Splice[], file: string): boolean {
  const { range, text } = edited.document
  const [start, end] = range
  const shifted = splices.map((splice) => ({ ...splice, start: splice.start - start, end: splice.end - start }))
  const alone = spliceText(Buffer.from(text.slice(start, end)), shifted)
  return isDeepStrictEqual(valuesIn(alone, file), [editedValue(edited)])
}

function lostComments({ document }: EditedDocument): Finding {
  const message = 'has a YAML alias for a value that changes, so the document is written again without its comments'
  return finding('warning', 'rewritten', message, document.place, 'To keep them, write out the alias first.')
}

export interface EditedFile {
  /** In the encoding of the original. */
  bytes: Buffer
  warnings: Finding[]
}

/** The file with these edits, once it is seen to read back as it should. `documents` are all that it holds. */
export function editFile(original: Buffer, file: string, documents: EditedDocument[]): Result<EditedFile> {
  const expected = documents.map(editedValue)
  const changed = documents.filter(({ edits }) => edits.length > 0)
  const splices = new Map(changed.map((edited) => [edited, splicesOfValues(edited)]))
  const spliced = (): Buffer | undefined => {
    const bytes = spliceText(original, [...splices.values()].flat())
    return isDeepStrictEqual(valuesIn(bytes, file), expected) ? bytes : undefined
  }
  const inPlace = spliced()
  if (inPlace) return ok({ bytes: inPlace, warnings: [] })

  const rewritten = changed.filter((edited) => !splicesWork(edited, splices.get(edited) ?? [], file))
  for (const edited of rewritten) splices.set(edited, [spliceOfDocument(edited)])
  const bytes = spliced()
  if (bytes) return ok({ bytes, warnings: rewritten.map(lostComments) })
  const message = 'cannot be edited without changing other values in it'
  return failed(finding('error', 'unreadable', message, { file, path: [] }, 'Write out its YAML aliases first.'))
}
