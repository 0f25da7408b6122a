import { isMap, isNode, isScalar, isSeq, Scalar, visit } from 'yaml'
import type { Document, ErrorCode, YAMLError, YAMLMap } from 'yaml'
import { MIB } from '../core/limits.js'
import { comment, ODD_SPACE, oddSpace, SLASH_COMMENT, template, type Flaw } from './flaws.js'
import { syntaxOf } from './yaml-syntax.js'

// The parser's own messages quote the text, which may be secret.
const CAUSES: Partial<Record<ErrorCode, string>> = {
  BAD_INDENT: 'the indentation is wrong, or a bracket is not closed',
  TAB_AS_INDENT: 'a tab is used to indent',
  MISSING_CHAR: 'the indentation is wrong, or a quote, bracket, comma, colon or dash is missing',
  BAD_DQ_ESCAPE: 'a backslash escape is not valid',
  BLOCK_AS_IMPLICIT_KEY: 'the indentation is wrong, or a value with ": " in it needs quotes',
  MULTILINE_IMPLICIT_KEY: 'a key has no colon and space after it',
  BAD_SCALAR_START: 'a value starts with a reserved character and needs quotes',
}

/** In the indentation, or after a dash, colon or quote: there YAML needs a real space. */
const MISPLACED_ODD_SPACE = new RegExp(`(?<=^|[-:"'|>] ?|^ {1,80})${ODD_SPACE.source}`, 'm')
const SWALLOWED_ODD_SPACE = new RegExp(`(^-?|^[\\w./-]+:)${ODD_SPACE.source}`)
const LONGEST_KEY = 320

/** Where the quoted scalar starts that has swallowed the text up to an error. */
function runawayQuote(syntax: Document, text: string, errorOffset: number): number | undefined {
  let opening: number | undefined
  visit(syntax, {
    Scalar(_, { type, range }) {
      const [start = 0, end = 0] = range ?? []
      const isQuoted = type === Scalar.QUOTE_DOUBLE || type === Scalar.QUOTE_SINGLE
      if (!isQuoted || errorOffset < start || errorOffset > end + 1) return
      const source = text.slice(start, end)
      const isOpen = source.length === 1 || source.at(-1) !== source[0]
      // The quote that opens a later value closes this one.
      const hasRunOn = source.includes('\n') && errorOffset >= end
      if (isOpen || hasRunOn) opening ??= start
    },
  })
  return opening
}

function linesAround(text: string, { pos: [from, to] }: YAMLError): { start: number; lines: string } {
  const start = from === 0 ? 0 : text.lastIndexOf('\n', from - 1) + 1
  const lineEnd = text.indexOf('\n', to)
  return { start, lines: text.slice(start, lineEnd < 0 ? text.length : lineEnd) }
}

/** The likeliest cause of the document's first syntax error, if it has one. */
function syntaxFlaw(syntax: Document, text: string): Flaw | undefined {
  const [error] = syntax.errors
  if (!error) return undefined
  const [offset] = error.pos

  const opening = runawayQuote(syntax, text, offset)
  if (opening !== undefined) {
    const message = 'has a quote that opens on this line and is never closed'
    return { message, offset: opening, remedy: 'Add the closing quote.' }
  }

  const { start, lines } = linesAround(text, error)
  const oddSpaceAt = lines.search(MISPLACED_ODD_SPACE)
  if (oddSpaceAt >= 0) return oddSpace(text, start + oddSpaceAt)
  if (lines.startsWith('```')) {
    return { message: 'has a ``` line, as around code in Markdown', offset, remedy: 'Remove the ``` lines.' }
  }
  if (lines.includes('{{')) return template(start + lines.indexOf('{{'))
  return { message: `is not valid YAML or JSON: ${CAUSES[error.code] ?? 'something is out of place'}`, offset }
}

/** An unquoted scalar swallows an odd space at its start or end, and with it the dash or key in front of one. */
function oddSpaceAround({ type, value, range }: Scalar, text: string): Flaw | undefined {
  if (type !== Scalar.PLAIN || typeof value !== 'string') return undefined
  const hasOne = SWALLOWED_ODD_SPACE.test(value.slice(0, LONGEST_KEY)) || ODD_SPACE.test(value.slice(-1))
  return hasOne ? oddSpace(text, range?.[0] ?? 0) : undefined
}

/** The first key that YAML allows but that cannot be what was meant. */
function keyFlaw(map: YAMLMap, text: string): Flaw | undefined {
  for (const { key } of map.items) {
    const offset = isNode(key) ? key.range?.[0] : undefined
    if (isMap(key) || isSeq(key)) {
      return { message: 'has a mapping or list as a key, as an unfilled {{template}} does', offset }
    }
    // The value of a << merge key is a symbol.
    if (!isScalar(key) || typeof key.value === 'symbol') continue
    const name = String(key.value)
    // YAML would take the comment and the key after it as one key.
    if (map.flow && key.type === Scalar.PLAIN && SLASH_COMMENT.test(name)) return comment(offset)

    const odd = oddSpaceAround(key, text)
    if (odd) return odd
  }
  return undefined
}

export const EMPTY_AFTER_BACKSLASH = /\\\n[ \t]*\n/

/** kubectl makes a line break of this, and js-yaml nothing. */
function backslashFlaw({ type, range }: Scalar, text: string): Flaw | undefined {
  if (type !== Scalar.QUOTE_DOUBLE || !EMPTY_AFTER_BACKSLASH.test(text.slice(range?.[0], range?.[1]))) return undefined
  const message = 'has an empty line after a backslash in quotes, which YAML parsers read differently'
  return { message, offset: range?.[0], remedy: 'Write \\n in place of the empty line.' }
}

const PLACEHOLDER_AS_VALUE = /(?<=^[ \t]*|[:,[-][ \t]{1,80})\{[{%]/m
const UNKNOWN_TAG = 'has a !tag, which Kubernetes ignores'

/** A larger text was not written by hand, and its syntax tree would take too long. */
const documentsOf = (text: string): Document[] => (text.length > MIB ? [] : syntaxOf(text))

/** What YAML may allow, but cannot be what was meant. */
export function mistakesIn(text: string): { error?: Flaw; warning?: Flaw; template?: Flaw } {
  let error: Flaw | undefined
  let warning: Flaw | undefined
  for (const syntax of documentsOf(text)) {
    const [offset] = syntax.warnings.find(({ code }) => code === 'TAG_RESOLVE_FAILED')?.pos ?? []
    if (offset !== undefined)
      warning ??= { message: UNKNOWN_TAG, offset, remedy: 'Render the file first, or remove the tag.' }
    visit(syntax, {
      Map: (_, map) => void (error ??= keyFlaw(map, text)),
      Scalar(_, scalar) {
        error ??= backslashFlaw(scalar, text)
        warning ??= oddSpaceAround(scalar, text)
      },
    })
  }
  const placeholder = text.search(PLACEHOLDER_AS_VALUE)
  return {
    error,
    warning: warning && { ...warning, code: 'suspect-field' },
    template: error && placeholder >= 0 ? template(placeholder) : undefined,
  }
}

/** The likeliest cause of an error that the parser of values has found, at `offset` if it knows where. */
export function explainSyntaxError(text: string, offset?: number): Flaw {
  const flaw =
    documentsOf(text)
      .map((syntax) => syntaxFlaw(syntax, text))
      .find(Boolean) ?? mistakesIn(text).error
  const placeholder = text.search(PLACEHOLDER_AS_VALUE)
  const lineEnd = text.indexOf('\n', flaw?.offset ?? offset ?? text.length)
  if (placeholder >= 0 && (lineEnd < 0 || placeholder < lineEnd)) return template(placeholder)
  return flaw ?? { message: 'is not valid YAML or JSON: something is out of place', offset }
}
