import { LRUCache } from 'lru-cache'
import {
  type Alias,
  CST,
  Document,
  isAlias,
  isCollection,
  isMap,
  isNode,
  isScalar,
  isSeq,
  Lexer,
  type Node,
  Pair,
  type ToStringOptions,
  visit,
  type YAMLMap,
  type YAMLSeq,
} from 'yaml'
import { isObject, type JsonObject } from '../core/json.js'
import type { Splice } from './text.js'
import { DIALECT, WRITING } from './yaml-dialect.js'
import { resolved } from './yaml-syntax.js'

// Writes a new value over a YAML node, with the comments, order, spelling and aliases of the old one.

/** List entries are matched by these, since translation adds, drops and moves entries. */
const NAMING_KEYS = ['path', 'name']

/** The fields that the two majors name differently, in place. */
const RENAMED = new Map([
  ['enable', 'enabled'],
  ['append', 'merge'],
  ['merge', 'append'],
])

const LIST_LEVEL_WITH_ITS_KEY = /^( *)\w+:\n\1- /m
const FIRST_INDENTED_KEY = /^\w+:\n( +)\w/m
const PADDED_FLOW_COLLECTION = /: [[{] \S/
const START_OF_LATER_LINE = /\n(?=[^\n])/g
const BASE64 = /^[A-Za-z\d+/]+=*$/

/** The layout of the admin's file: `oc` does not indent a list under its key. */
const styleOf = (text: string): ToStringOptions => ({
  ...WRITING,
  indent: FIRST_INDENTED_KEY.exec(text)?.[1]?.length ?? 2,
  indentSeq: !LIST_LEVEL_WITH_ITS_KEY.test(text),
  flowCollectionPadding: PADDED_FLOW_COLLECTION.test(text),
  // An anchor may stand outside the part that is written.
  verifyAliasOrder: false,
})

/** All documents of a file share one scan of it. */
const styles = new LRUCache<string, ToStringOptions>({ max: 1, memoMethod: styleOf })

const joined = (...comments: (string | null | undefined)[]): string | undefined =>
  comments.filter(Boolean).join('\n') || undefined

function commentsIn(node: unknown): string | undefined {
  const comments: (string | undefined)[] = []
  if (isNode(node)) visit(node, { Node: (_, inner) => void comments.push(joined(inner.commentBefore, inner.comment)) })
  return joined(...comments)
}

function identityOfNode(node: unknown): unknown {
  const target = resolved(node)
  if (isMap(target)) return NAMING_KEYS.map((key) => identityOfNode(target.get(key, true))).find(Boolean)
  return isScalar(target) ? target.value : target
}

const identityOfValue = (value: unknown): unknown =>
  isObject(value) ? NAMING_KEYS.map((key) => value[key]).find(Boolean) : value

/** It goes through the nodes in the order in which they will be written, so that it can keep anchors first. */
class Updater {
  readonly document = new Document(undefined, DIALECT)
  readonly #written = new Set<Node>()
  readonly #aliasInPlaceOf = new Map<Node, Alias>()

  /** `start` is where the edited value begins. An anchor before it is not ours to move. */
  constructor(private readonly start: number) {}

  updated(old: unknown, value: unknown): Node {
    if (!isNode(old)) return this.#created(value)
    const node = this.#withAnchorFirst(old)
    this.#written.add(node)
    if (isMap(node) && isObject(value)) return this.#updatedMap(node, value)
    if (isSeq(node) && Array.isArray(value)) return this.#updatedList(node, value)
    if (isAlias(node) || (isScalar(node) && node.value === value)) return node
    const comments = isScalar(node)
      ? { comment: node.comment, commentBefore: node.commentBefore }
      : { commentBefore: commentsIn(node) }
    return Object.assign(this.#created(value), comments, { anchor: node.anchor })
  }

  #created(value: unknown): Node {
    return this.document.createNode(value, { aliasDuplicateObjects: false })
  }

  /** If an alias now comes before its anchor, the two change places. Their comments stay where they were. */
  #withAnchorFirst(node: Node): Node {
    const target = resolved(node)
    if (!isAlias(node) || !isNode(target)) return this.#aliasInPlaceOf.get(node) ?? node
    if (this.#written.has(target) || (target.range?.[0] ?? 0) < this.start) return node
    const { comment, commentBefore } = node
    this.#aliasInPlaceOf.set(
      target,
      Object.assign(node, { comment: target.comment, commentBefore: target.commentBefore }),
    )
    return Object.assign(target, { comment, commentBefore })
  }

  /** The comments of a field that is removed go above the next field. */
  #updatedMap(map: YAMLMap, value: JsonObject): YAMLMap {
    const missing = new Set(Object.keys(value).filter((name) => !map.has(name)))
    const pairs: Pair[] = []
    let orphaned: string | undefined
    const keep = (key: Node, name: string, old?: unknown): void => {
      key.commentBefore = joined(orphaned, key.commentBefore)
      orphaned = undefined
      pairs.push(new Pair(key, this.updated(old, value[name])))
    }
    for (const { key, value: old } of map.items) {
      if (!isScalar(key)) continue
      const given = String(key.value)
      const otherName = [...missing].find(
        (name) => name === RENAMED.get(given) || name.toLowerCase() === given.toLowerCase(),
      )
      const name = Object.hasOwn(value, given) ? given : otherName
      if (name === undefined) {
        orphaned = joined(orphaned, commentsIn(key), commentsIn(old))
        continue
      }
      missing.delete(name)
      keep(Object.assign(key, { value: name }), name, old)
    }
    for (const name of missing) keep(this.#created(name), name)
    return Object.assign(map, { items: pairs, comment: joined(orphaned, map.comment) })
  }

  /** The comments of an entry that is removed go below the list. */
  #updatedList(list: YAMLSeq, values: unknown[]): YAMLSeq {
    const [first] = list.items
    // The comment above the first entry is parsed as the list's, but must move with that entry.
    if (list.commentBefore && isCollection(first) && !first.commentBefore) {
      first.commentBefore = list.commentBefore
      list.commentBefore = undefined
    }
    const unused = new Set(list.items)
    const byIdentity = new Map(list.items.map((item) => [identityOfNode(item), item]))
    const items = values.map((value) => {
      const match = byIdentity.get(identityOfValue(value))
      return this.updated(unused.delete(match) ? match : undefined, value)
    })
    return Object.assign(list, {
      items,
      comment: joined([...unused].map(commentsIn).filter(Boolean).join('\n'), list.comment),
    })
  }
}

function mappingText(map: YAMLMap, value: JsonObject, style: ToStringOptions): string {
  const updater = new Updater(map.range?.[0] ?? 0)
  // These stand outside the part of the file that is replaced.
  Object.assign(map, { anchor: undefined, comment: undefined, commentBefore: undefined, spaceBefore: false })
  updater.document.contents = updater.updated(map, value)
  return updater.document.toString(style)
}

const scalarText = (value: unknown): string =>
  `${typeof value === 'string' && BASE64.test(value) ? value : JSON.stringify(value)}\n`

export const columnOf = (text: string, offset: number): number => offset - text.slice(0, offset).lastIndexOf('\n') - 1

/** Replaces only this node of the text. There is no splice for an alias. */
export function spliceOfYaml(node: unknown, value: unknown, text: string): Splice[] {
  if (!(isMap(node) || isScalar(node)) || !node.range) return []
  const [start, end] = node.range
  const written = isMap(node) && isObject(value) ? mappingText(node, value, styles.memo(text)) : scalarText(value)
  const indented = written.replace(START_OF_LATER_LINE, `\n${' '.repeat(columnOf(text, start))}`)
  return [{ start, end, text: text[end - 1] === '\n' ? indented : indented.slice(0, -1) }]
}

/** What a YAML text has besides its values, and an edit might lose. */
export function traitsOf(text: string): { comments: string[]; merges: number } {
  const lexemes = [...new Lexer().lex(text)]
  const comments = lexemes.filter((lexeme, index) => lexeme.startsWith('#') && lexemes[index - 1] !== CST.SCALAR)
  return {
    comments: comments.map((comment) => comment.trim()).toSorted(),
    merges: lexemes.filter((lexeme) => lexeme === '<<').length,
  }
}
