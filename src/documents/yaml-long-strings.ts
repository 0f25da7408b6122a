import { CST, Scalar } from 'yaml'
import { isEscaped, Refusal } from './flaws.js'

// The library builds a double-quoted string one character at a time, which takes about 30 bytes for each. A long one
// is therefore passed to it as a plain scalar, which it leaves in one piece, and is decoded here afterwards.

export const LONG_STRING = 4096

const ESCAPE = /\\(?:x.{2}|u.{4}|U.{8}|\n[ \t]*|.)/s
/** The lookbehind keeps a long run of spaces from taking quadratic time. A space after a backslash is an escape. */
const FOLDED_LINES = /(?:(?<![^\\][ \t])[ \t]+)?\n[ \t\n]*/
const ESCAPE_OR_FOLD = new RegExp(`${ESCAPE.source}|${FOLDED_LINES.source}`, 'gs')

const isClosed = (source: string): boolean => source.endsWith('"') && !isEscaped(source, source.length - 1)

export function disguiseLongStrings(document: CST.Document): void {
  CST.visit(document, ({ value }) => {
    if (value?.type === 'double-quoted-scalar' && value.source.length > LONG_STRING && isClosed(value.source)) {
      value.type = 'scalar'
    }
  })
}

function decodePiece(piece: string, offset: number): string {
  const token: CST.FlowScalar = { type: 'double-quoted-scalar', offset, indent: 0, source: `"${piece}"` }
  return CST.resolveAsScalar(token, true, () => {
    throw new Refusal({ message: 'is not valid YAML or JSON: a backslash escape is not valid', offset })
  }).value
}

function decode(inner: string, start: number): string {
  if (!inner.includes('\\') && !inner.includes('\n')) return inner
  const known = new Map<string, string>()
  return inner.replace(ESCAPE_OR_FOLD, (piece, index: number) => {
    const decoded = known.get(piece) ?? decodePiece(piece, start + index)
    known.set(piece, decoded)
    return decoded
  })
}

/** Most strings use only the escapes of JSON, whose parser is the fastest and needs no more than the result. */
function decodeAsJson(source: string): string | undefined {
  try {
    return source.includes('\\') ? (JSON.parse(source) as string) : undefined
  } catch {
    return undefined
  }
}

/** No plain scalar starts with a quote, so one that does is a disguised string. */
export function restoreLongString(scalar: Scalar, text: string): void {
  const [start = 0, end = 0] = scalar.range ?? []
  if (scalar.type !== Scalar.PLAIN || end - start <= LONG_STRING || text[start] !== '"') return
  scalar.source = decodeAsJson(text.slice(start, end)) ?? decode(text.slice(start + 1, end - 1), start + 1)
  scalar.value = scalar.source
  scalar.type = Scalar.QUOTE_DOUBLE
}
