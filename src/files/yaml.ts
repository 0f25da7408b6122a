import {
  Composer,
  isMap,
  isNode,
  isScalar,
  isSeq,
  Lexer,
  LineCounter,
  Parser,
  visit,
  type CST,
  type Document,
  type ErrorCode,
} from 'yaml'
import type { Code } from '../core/codes/index.js'
import { finding, type Path, type Place } from '../core/finding.js'
import { isObject } from '../core/json.js'
import { LIMITS, MIB } from '../core/limits.js'
import { failed, ok, type Result } from '../core/result.js'
import { decodeText, NOT_TEXT } from './text.js'
import { DIALECT } from './yaml-dialect.js'

export interface YamlDocument {
  value: unknown
  place: Place
  syntax: Document
  /** Of the whole file. */
  text: string
}

// The parser's own messages quote the text, which may be secret.
const SYNTAX_ERRORS: Partial<Record<ErrorCode, string>> = {
  BAD_INDENT: 'the indentation is wrong, or a bracket is not closed',
  TAB_AS_INDENT: 'a tab is used to indent',
  MISSING_CHAR: 'the indentation is wrong, or a quote, bracket, comma, colon or dash is missing',
  BAD_DQ_ESCAPE: 'a backslash escape is not valid',
  BLOCK_AS_IMPLICIT_KEY: 'the indentation is wrong, or a value with ": " in it needs quotes',
  MULTILINE_IMPLICIT_KEY: 'a key has no colon and space after it',
  BAD_SCALAR_START: 'a value starts with a reserved character and needs quotes',
  TAG_RESOLVE_FAILED: 'a value has a !tag that is not supported',
}

class Refusal extends Error {
  constructor(
    readonly code: Code,
    message: string,
    readonly offset?: number,
    readonly remedy?: string,
  ) {
    super(message)
  }
}

const tooDeep = (offset?: number): Refusal =>
  new Refusal(
    'too-large',
    `is nested deeper than the limit of ${LIMITS.nesting} levels`,
    offset,
    'Flatten it, and check for an alias that refers to itself.',
  )

/** Parses while watching the limits, so that a hostile file is refused before it is built. */
function* tokensOf(text: string, lines: LineCounter): Generator<CST.Token> {
  const parser = new Parser(lines.addNewLine)
  lines.addNewLine(0)
  let count = 0
  for (const lexeme of new Lexer().lex(text)) {
    yield* parser.next(lexeme)
    if (parser.stack.length > LIMITS.nesting + 2) throw tooDeep(parser.offset)
    if (++count > LIMITS.yamlTokens)
      throw new Refusal('too-large', `has more than the limit of ${LIMITS.yamlTokens} YAML tokens`)
  }
  yield* parser.end()
}

function checkSyntax(syntax: Document): void {
  const error = syntax.errors[0] ?? syntax.warnings.find(({ code }) => code === 'TAG_RESOLVE_FAILED')
  if (error)
    throw new Refusal(
      'unreadable',
      `is not valid YAML or JSON: ${SYNTAX_ERRORS[error.code] ?? 'something is out of place'}`,
      error.pos[0],
    )
  let aliases = 0
  visit(syntax, {
    Alias(_, alias) {
      if (++aliases > LIMITS.yamlAliases)
        throw new Refusal(
          'too-large',
          `has more than the limit of ${LIMITS.yamlAliases} YAML aliases`,
          alias.range?.[0],
        )
    },
    Map(_, map) {
      const keys = new Set<unknown>()
      for (const { key } of map.items) {
        const offset = isNode(key) ? key.range?.[0] : undefined
        if (isMap(key) || isSeq(key))
          throw new Refusal('unreadable', 'has a mapping or list as a key, as an unfilled {{template}} does', offset)
        if (!isScalar(key) || typeof key.value === 'symbol') continue
        // YAML would take the comment and the key after it as one key.
        if (map.flow && key.type === 'PLAIN' && /^\/[/*]/.test(String(key.value)))
          throw new Refusal('unreadable', 'has a comment, which JSON does not allow', offset, 'Remove the comment.')
        if (keys.has(String(key.value)))
          throw new Refusal(
            'unreadable',
            'has a duplicate key in one mapping',
            offset,
            'Keep one of them, or put --- between two objects.',
          )
        keys.add(String(key.value))
      }
    },
  })
}

/** Aliases share their values, so a small file can stand for a huge or endless one. */
function checkExpansion(value: unknown, depth: number, budget: { bytes: number; values: number }): void {
  if (depth > LIMITS.nesting) throw tooDeep()
  budget.bytes -= typeof value === 'string' ? value.length : 0
  if (budget.bytes < 0 || --budget.values < 0) {
    throw new Refusal(
      'too-large',
      `its YAML aliases expand past the limit of ${LIMITS.fileBytes / MIB} MiB or ${LIMITS.yamlTokens} values`,
    )
  }
  if (isObject(value)) budget.bytes -= Object.keys(value).join('').length
  if (isObject(value) || Array.isArray(value))
    for (const item of Object.values(value)) checkExpansion(item, depth + 1, budget)
}

function valueOf(syntax: Document): unknown {
  try {
    return syntax.toJS({ maxAliasCount: LIMITS.yamlAliases * LIMITS.yamlAliases })
  } catch {
    throw new Refusal(
      'unreadable',
      'has a YAML alias or << merge that has no anchor, or that expands past the limit',
      syntax.range?.[0],
      'Quote a value that starts with *, or write out the alias.',
    )
  }
}

/** The start of the deepest part of a path that the document has. */
function offsetOf(syntax: Document, path: Path): number | undefined {
  let node: unknown = syntax.contents
  let start = node
  for (const step of path) {
    const pair = isMap(node)
      ? node.items.find(({ key }) => isScalar(key) && String(key.value).toLowerCase() === String(step).toLowerCase())
      : undefined
    node = isSeq(node) ? node.items[Number(step)] : pair?.value
    start = pair?.key ?? node ?? start
  }
  return isNode(start) ? start.range?.[0] : undefined
}

/** Reads the YAML or JSON documents of one file as Kubernetes does. Empty documents are left out. */
export function readDocuments(bytes: Buffer, file: string): Result<YamlDocument[]> {
  const lines = new LineCounter()
  const lineAt = (offset: number | undefined): number | undefined =>
    offset === undefined ? undefined : lines.linePos(offset).line
  try {
    const text = decodeText(bytes)
    if (text === undefined) throw new Refusal('unreadable', NOT_TEXT, undefined, 'Save it as UTF-8.')
    const budget = { bytes: LIMITS.fileBytes, values: LIMITS.yamlTokens }
    const documents: YamlDocument[] = []
    for (const syntax of new Composer(DIALECT).compose(tokensOf(text, lines))) {
      checkSyntax(syntax)
      const value = valueOf(syntax)
      checkExpansion(value, 0, budget)
      if (value !== null)
        documents.push({
          value,
          syntax,
          text,
          place: { file, path: [], lineOf: (path) => lineAt(offsetOf(syntax, path)) },
        })
    }
    return ok(documents)
  } catch (error) {
    const refusal = error instanceof Refusal ? error : new Refusal('unreadable', 'is not valid YAML or JSON')
    return failed(
      finding(
        'error',
        refusal.code,
        refusal.message,
        { file, path: [], lineOf: () => lineAt(refusal.offset) },
        refusal.remedy,
      ),
    )
  }
}

/** Reads a file that must hold exactly one document. */
export function readDocument(bytes: Buffer, file: string): Result<YamlDocument> {
  const documents = readDocuments(bytes, file)
  if (!documents.ok) return documents
  const [only, second] = documents.value
  if (only && !second) return ok(only)
  return failed(finding('error', 'unreadable', only ? 'must hold only one document' : 'is empty', { file, path: [] }))
}
