import { Composer, CST, isAlias, isMap, isNode, isScalar, isSeq, Lexer, Parser } from 'yaml'
import type { Alias, Document, Node, Pair, YAMLMap } from 'yaml'
import type { Path } from '../core/finding.js'
import { isObject } from '../core/json.js'
import { LIMITS, MIB } from '../core/limits.js'
import { PLACEHOLDER, Refusal, template, tooDeep, type Flaw, type ParsedDocument } from './flaws.js'
import { DIALECT } from './yaml-dialect.js'
import { keyFlaw, oddSpaceAround, syntaxFlaw } from './yaml-mistakes.js'

/** What the documents of one file may still expand to. */
interface Budget {
  bytes: number
  values: number
}

/** The parser's stack also holds the document and the current scalar. */
const DEEPEST_STACK = LIMITS.nesting + 2
const LONG_STRING = 65_536
const SIMPLE_DOUBLE_QUOTED = /^"[^\\'\n]*"$/
const MERGE_KEY = Symbol('<<')

const pastLimit = (message: string, offset?: number): Refusal => new Refusal({ code: 'too-large', message, offset })

function refuse(flaw: Flaw | undefined): void {
  if (flaw) throw new Refusal(flaw)
}

/**
 * The library builds a double-quoted string one character at a time, with about 30 bytes of memory for each.
 * Without an escape, single quotes mean the same and are read in one piece.
 */
function inCheaperQuotes(lexeme: string): string {
  const isSimple = lexeme.length > LONG_STRING && SIMPLE_DOUBLE_QUOTED.test(lexeme)
  return isSimple ? `'${lexeme.slice(1, -1)}'` : lexeme
}

/** Parses while watching the limits, so that a hostile file is refused before it is built. */
export function* tokensOf(text: string): Generator<CST.Token> {
  const parser = new Parser()
  let count = 0
  let isUnquotedText = false
  for (const lexeme of new Lexer().lex(text)) {
    const { offset } = parser
    if (lexeme === '{' && PLACEHOLDER.test(text.slice(offset, offset + 2))) refuse(template(offset))
    yield* parser.next(isUnquotedText ? lexeme : inCheaperQuotes(lexeme))
    isUnquotedText = lexeme === CST.SCALAR
    if (parser.stack.length > DEEPEST_STACK) refuse(tooDeep(parser.offset))
    if (++count > LIMITS.yamlTokens) throw pastLimit(`has more than the limit of ${LIMITS.yamlTokens} YAML tokens`)
  }
  yield* parser.end()
}

/** The library would search the whole document for each alias. */
const anchorsOfAliases = new WeakMap<Alias, Node | undefined>()

export const resolved = (node: unknown): unknown => (isAlias(node) ? anchorsOfAliases.get(node) : node)

/** Checks every node and resolves the aliases. Returns the warnings. */
function inspect(syntax: Document, text: string): Flaw[] {
  const anchors = new Map<string, Node>()
  let warning: Flaw | undefined
  let aliases = 0
  // The library's own `visit` copies the path at every node.
  const walk = (node: unknown): void => {
    if (isNode(node) && node.anchor) anchors.set(node.anchor, node)
    if (isMap(node)) {
      refuse(keyFlaw(node, text))
      for (const { key, value } of node.items) {
        walk(key)
        walk(value)
      }
    } else if (isSeq(node)) {
      node.items.forEach(walk)
    } else if (isScalar(node)) {
      warning ??= oddSpaceAround(node, text)
    } else if (isAlias(node)) {
      anchorsOfAliases.set(node, anchors.get(node.source))
      if (++aliases <= LIMITS.yamlAliases) return
      throw pastLimit(`has more than the limit of ${LIMITS.yamlAliases} YAML aliases`, node.range?.[0])
    }
  }
  walk(syntax.contents)
  return warning ? [{ ...warning, code: 'suspect-field' }] : []
}

/** Aliases share their values, so a small file can stand for a huge or endless one. */
function checkExpansion(value: unknown, depth: number, budget: Budget): void {
  if (depth > LIMITS.nesting) refuse(tooDeep())
  budget.values--
  if (typeof value === 'string') budget.bytes -= value.length
  if (isObject(value)) budget.bytes -= Object.keys(value).join('').length
  if (budget.bytes < 0 || budget.values < 0) {
    const limit = `${LIMITS.fileBytes / MIB} MiB or ${LIMITS.yamlTokens} values`
    throw pastLimit(`its YAML aliases expand past the limit of ${limit}`)
  }
  if (isObject(value) || Array.isArray(value)) {
    for (const item of Object.values(value)) checkExpansion(item, depth + 1, budget)
  }
}

function valueOf(syntax: Document): unknown {
  try {
    return syntax.toJS({ maxAliasCount: LIMITS.yamlAliases * LIMITS.yamlAliases })
  } catch {
    throw new Refusal({
      message: 'has a YAML alias or << merge that has no anchor, or that expands past the limit',
      offset: syntax.range?.[0],
      remedy: 'Quote a value that starts with *, or write out the alias.',
    })
  }
}

const pairsOfMaps = new WeakMap<YAMLMap, Map<string, Pair>>()

/** Ignition ignores the case of keys. The index keeps many findings in a large mapping from taking quadratic time. */
function pairOf(map: YAMLMap, name: string): Pair | undefined {
  let pairs = pairsOfMaps.get(map)
  if (!pairs) {
    pairs = new Map(map.items.map((pair) => [String(pair.key).toLowerCase(), pair]))
    pairsOfMaps.set(map, pairs)
  }
  return pairs.get(name.toLowerCase())
}

function offsetIn(syntax: Document, path: Path): number | undefined {
  let node: unknown = syntax.contents
  let start = node
  for (const step of path) {
    const pair = isMap(node) ? pairOf(node, String(step)) : undefined
    node = isSeq(node) ? node.items[Number(step)] : pair?.value
    start = pair?.key ?? node ?? start
  }
  return isNode(start) ? start.range?.[0] : undefined
}

/** The value that a mapping has for a key, of its own or from a << merge. */
function fieldOf(parent: unknown, name: string): unknown {
  const node = resolved(parent)
  if (isSeq(node)) return node.items[Number(name)]
  if (!isMap(node)) return undefined
  const merged = resolved(pairOf(node, String(MERGE_KEY))?.value)
  const sources = isSeq(merged) ? merged.items : [merged]
  return pairOf(node, name)?.value ?? sources.map((source) => fieldOf(source, name)).find(Boolean)
}

function spellingIn(syntax: Document, path: Path): string | undefined {
  const node = resolved(path.map(String).reduce<unknown>(fieldOf, syntax.contents))
  return isScalar(node) ? node.source : undefined
}

function toDocument(syntax: Document, text: string, budget: Budget): ParsedDocument {
  refuse(syntaxFlaw(syntax, text))
  const warnings = inspect(syntax, text)
  const value = valueOf(syntax)
  checkExpansion(value, 0, budget)
  const [start = 0, end = 0] = syntax.contents?.range ?? []
  return {
    value,
    format: 'yaml',
    range: [start, end],
    offsetOf: (path) => offsetIn(syntax, path),
    spellingOf: (path) => spellingIn(syntax, path),
    syntax,
    warnings,
  }
}

/** Reads YAML as Kubernetes does. Empty documents are left out. */
export function readYaml(text: string): ParsedDocument[] {
  const budget = { bytes: LIMITS.fileBytes, values: LIMITS.yamlTokens }
  const composed = new Composer(DIALECT).compose(tokensOf(text))
  return Array.from(composed, (syntax) => toDocument(syntax, text, budget)).filter(({ value }) => value !== null)
}
