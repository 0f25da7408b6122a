import { isDeepStrictEqual } from 'node:util'
import { isMap, isScalar, isSeq, type Document, type ToStringOptions } from 'yaml'
import type { Path } from '../core/finding.js'
import { isObject } from '../core/json.js'
import { remember } from '../core/remember.js'
import { readDocument, type YamlDocument } from './yaml.js'
import { toYaml, WRITING } from './yaml-dialect.js'

export interface Edit {
  path: Path
  value: unknown
}

/** List entries are matched by these, since translation adds, drops and moves entries. */
const NAMING_KEYS = ['path', 'name']

/** The fields that the two majors name differently, in place. */
const RENAMED = new Map([
  ['enable', 'enabled'],
  ['append', 'merge'],
  ['merge', 'append'],
])

/** The layout that the admin's file has: `oc` does not indent a list under its key. All its documents share one scan. */
const styleOf = remember((text: string): ToStringOptions => ({
  ...WRITING,
  indentSeq: !/^( *)\w+:\r?\n\1- /m.test(text),
  flowCollectionPadding: /: [[{] \S/.test(text),
}))

/** A node for `value` that keeps the comments, order and spelling of `node` wherever the two agree. */
function updated(syntax: Document, node: unknown, value: unknown): unknown {
  if (isMap(node) && isObject(value)) {
    for (const { key } of node.items) {
      const renamed = isScalar(key) && !Object.hasOwn(value, String(key.value)) && RENAMED.get(String(key.value))
      if (renamed && !node.has(renamed)) key.value = renamed
    }
    node.items = node.items.filter(({ key }) => isScalar(key) && Object.hasOwn(value, String(key.value)))
    for (const [key, field] of Object.entries(value)) node.set(key, updated(syntax, node.get(key, true), field))
    return node
  }
  if (isSeq(node) && Array.isArray(value)) {
    const identify = (get: (key: string) => unknown, whole: unknown): unknown =>
      NAMING_KEYS.map(get).find(Boolean) ?? whole
    const old = new Map(
      node.items.map((item) => [
        identify((key) => isMap(item) && item.get(key), isScalar(item) ? item.value : item),
        item,
      ]),
    )
    node.items = value.map((item: unknown) => {
      const identity = identify((key) => isObject(item) && item[key], item)
      const match = old.get(identity)
      old.delete(identity)
      return updated(syntax, match, item)
    })
    return node
  }
  if (isScalar(node) && node.value === value) return node
  const fresh = syntax.createNode(value, { aliasDuplicateObjects: false })
  return isScalar(node) ? Object.assign(fresh, { comment: node.comment }) : fresh
}

export function withEdit(whole: unknown, { path: [key, ...rest], value }: Edit): unknown {
  if (key === undefined) return value
  if (Array.isArray(whole)) return whole.with(Number(key), withEdit(whole[Number(key)], { path: rest, value }))
  return isObject(whole) ? { ...whole, [key]: withEdit(whole[key], { path: rest, value }) } : whole
}

/** The document as YAML, with these edits and everything else as the admin wrote it. */
export function editedYaml({ syntax, value, text: original }: YamlDocument, edits: Edit[]): string {
  const expected = edits.reduce(withEdit, value)
  try {
    for (const edit of edits) syntax.setIn(edit.path, updated(syntax, syntax.getIn(edit.path, true), edit.value))
    if (syntax.directives) syntax.directives.docStart = null
    const text = syntax.toString(styleOf(original))
    const again = readDocument(Buffer.from(text), '')
    if (again.ok && isDeepStrictEqual(again.value.value, expected)) return text
  } catch {
    // An alias leads into or out of an edited part.
  }
  return toYaml(expected)
}
