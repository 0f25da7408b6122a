import { type Finding, ok, type Path, type Place, type Result } from '../core/finding.js'
import { isObject, type JsonObject } from '../core/json.js'
import { readDocuments } from '../documents/read.js'
import type { Contents } from '../files/read.js'
import type { Located } from '../kubernetes/objects.js'

const LIST_SUFFIX = 'List'

/** The objects of a document, with lists opened. The items of a typed list, such as a NodeList, get its type. */
export function objectsIn(value: unknown, place: Place, within: Path = [], type: JsonObject = {}): Located[] {
  if (Array.isArray(value)) return value.flatMap((item, index) => objectsIn(item, place, [...within, index], type))
  if (!isObject(value)) return []
  const { apiVersion, kind } = value
  if (typeof kind === 'string' && kind.endsWith(LIST_SUFFIX) && 'items' in value) {
    const itemType = kind === LIST_SUFFIX ? {} : { apiVersion, kind: kind.slice(0, -LIST_SUFFIX.length) }
    return objectsIn(value.items, place, [...within, 'items'], itemType)
  }
  const lineOf = (path: Path): number | undefined => place.lineOf?.([...within, ...path])
  const spellingOf = (path: Path): string | undefined => place.spellingOf?.([...within, ...path])
  return [{ object: { ...type, ...value }, within, place: { ...place, lineOf, spellingOf } }]
}

export interface FileObjects {
  objects: Located[]
  /** The documents that are neither a mapping nor a list of mappings. */
  others: Place[]
  warnings: Finding[]
}

export function objectsOfFile(contents: Contents, file: string): Result<FileObjects> {
  const documents = contents.ok ? readDocuments(contents.value, file) : contents
  if (!documents.ok) return documents
  return ok({
    objects: documents.value.flatMap(({ value, place }) => objectsIn(value, place)),
    others: documents.value.filter(({ value }) => ![value].flat().every(isObject)).map(({ place }) => place),
    warnings: documents.value.flatMap(({ warnings }) => warnings),
  })
}
