import { isDeepStrictEqual } from 'node:util'
import { findNodeAtLocation, parseTree } from 'jsonc-parser'
import { failed, type Finding, finding, ok, type Path, type Result } from '../core/finding.js'
import { isObject, valueAt } from '../core/json.js'
import { type InputDocument, readDocuments } from './read.js'
import { type Splice, spliceText } from './text.js'
import { toYaml } from './yaml-dialect.js'
import { columnOf, spliceOfYaml, traitsOf } from './yaml-edit.js'

// Changes values in a YAML or JSON file, and leaves the rest as the admin wrote it.

export interface Edit {
  path: Path
  value: unknown
}

export interface EditedDocument {
  document: InputDocument
  edits: Edit[]
}

export interface EditedFile {
  /** In the encoding of the original. */
  bytes: Buffer
  /** Warnings about the comments and merge keys that the edit could not keep. */
  losses: Finding[]
}

const FIRST_INDENTATION = /\n([ \t]+)\S/
const INDENTATION = /^[ \t]*/

function withEdit(whole: unknown, { path: [key, ...rest], value }: Edit): unknown {
  if (key === undefined) return value
  if (Array.isArray(whole)) return whole.with(Number(key), withEdit(whole[Number(key)], { path: rest, value }))
  return isObject(whole) ? { ...whole, [key]: withEdit(whole[key], { path: rest, value }) } : whole
}

const editedValue = ({ document, edits }: EditedDocument): unknown => edits.reduce(withEdit, document.value)

/** The value with the keys that `earlier` has too in their old order. The entries of a list follow its first. */
function inOrderOf(earlier: unknown, value: unknown): unknown {
  if (Array.isArray(value)) return value.map((item) => inOrderOf(valueAt(earlier, [0]), item))
  if (!isObject(value) || !isObject(earlier)) return value
  const keys = Object.keys({ ...earlier, ...value }).filter((key) => Object.hasOwn(value, key))
  return Object.fromEntries(keys.map((key) => [key, inOrderOf(earlier[key], value[key])]))
}

function splicesOfJson({ document, edits }: EditedDocument): Splice[] {
  const { range } = document.layout()
  const source = document.text.slice(...range)
  const tree = parseTree(source)
  const unit = FIRST_INDENTATION.exec(source)?.[1]
  return edits.flatMap(({ path, value }) => {
    const node = tree && findNodeAtLocation(tree, [...path])
    if (!node) return []
    const indentation = INDENTATION.exec(source.slice(source.lastIndexOf('\n', node.offset) + 1))?.[0]
    const json = JSON.stringify(inOrderOf(valueAt(document.value, path), value), undefined, unit)
    const start = range[0] + node.offset
    return { start, end: start + node.length, text: json.replaceAll('\n', `\n${indentation}`) }
  })
}

function splicesOf(edited: EditedDocument): Splice[] {
  const { format, layout, text } = edited.document
  if (format === 'json') return splicesOfJson(edited)
  return edited.edits.flatMap(({ path, value }) => spliceOfYaml(layout().syntax?.getIn(path, true), value, text))
}

const valuesIn = (bytes: Buffer, file: string): unknown[] | undefined =>
  readDocuments(bytes, file).value?.map(({ value }) => value)

/** The text of one document, with the splices made. */
function splicedDocument({ text, layout }: InputDocument, splices: Splice[]): Buffer {
  const [start, end] = layout().range
  const shifted = splices.map((splice) => ({ ...splice, start: splice.start - start, end: splice.end - start }))
  const margin = ' '.repeat(columnOf(text, start))
  return Buffer.concat([Buffer.from(margin), spliceText(Buffer.from(text.slice(start, end)), shifted)])
}

/** When an alias leads into or out of an edited value, the whole document is written again without aliases. */
function workingSplicesOf(edited: EditedDocument, file: string): { splices: Splice[]; losses: Finding[] } {
  const { document } = edited
  const {
    syntax,
    range: [start, end],
  } = document.layout()
  const loss = (message: string, remedy: string): Finding =>
    finding('warning', 'rewritten', message, document.place, remedy)
  const splices = splicesOf(edited)
  if (document.format === 'json') return { splices, losses: [] }

  const spliced = splicedDocument(document, splices)
  if (!isDeepStrictEqual(valuesIn(spliced, file), [editedValue(edited)])) {
    const [cause, remedy] = syntax
      ? ['a YAML alias for a value that changes', 'To keep them, write out that alias first.']
      : ['a value that goes on without being indented', 'To keep them, indent its later lines first.']
    const losses = [loss(`has ${cause}, so the result has none of its aliases and comments`, remedy)]
    return { splices: [{ start, end, text: toYaml(editedValue(edited)) }], losses }
  }
  const [before, after] = [traitsOf(document.text.slice(start, end)), traitsOf(spliced.toString())]
  const losses: Finding[] = []
  if (after.merges < before.merges) {
    losses.push(
      loss('has a YAML << merge in what changes, which the result lacks', 'Write out the merged fields first.'),
    )
  }
  if (!isDeepStrictEqual(after.comments, before.comments)) {
    losses.push(loss('has a comment that the result cannot keep', 'Move it to a line of its own, above a field.'))
  }
  return { splices, losses }
}

/** The file with these edits, once it is seen to read back as it should. `documents` are all that it holds. */
export function editFile(original: Buffer, file: string, documents: EditedDocument[]): Result<EditedFile> {
  const changes = documents.filter(({ edits }) => edits.length > 0).map((edited) => workingSplicesOf(edited, file))
  const bytes = spliceText(
    original,
    changes.flatMap(({ splices }) => splices),
  )
  if (isDeepStrictEqual(valuesIn(bytes, file), documents.map(editedValue))) {
    return ok({ bytes, losses: changes.flatMap(({ losses }) => losses) })
  }
  const message = 'cannot be edited without changing other values in it'
  return failed(finding('error', 'unreadable', message, { file, path: [] }, 'Write out its YAML aliases first.'))
}
