import { parseTree, printParseErrorCode, visit, type Node } from 'jsonc-parser'
import type { Path } from '../core/finding.js'
import { LIMITS } from '../core/limits.js'
import { comment, duplicateKey, ODD_SPACE, oddSpace, PLACEHOLDER, Refusal, template, tooDeep } from './flaws.js'
import type { Flaw, ParsedDocument } from './flaws.js'

// JSON.parse alone will not do: it takes a repeated key in silence, knows no lines, and quotes the text in its errors.

/** The text is not JSON, but YAML has a meaning for such a text that its writer may have intended. */
export class MaybeYaml extends Refusal {}

type ErrorName = ReturnType<typeof printParseErrorCode>
type Cause = [cause: string, remedy: string]

const BAD_ESCAPE: Cause = [
  'a string has a backslash that starts no valid escape',
  'Write a backslash as \\\\, as in "my\\\\x2ddata.mount".',
]

/** YAML would read each of these as another string. */
const BAD_STRINGS: Partial<Record<ErrorName, Cause>> = {
  InvalidEscapeCharacter: BAD_ESCAPE,
  InvalidUnicode: BAD_ESCAPE,
  UnexpectedEndOfString: [
    'a string that opens on this line has a raw line break, or its quote is never closed',
    'Write a line break as \\n, or add the closing quote.',
  ],
  InvalidCharacter: [
    'a string has a raw tab or another control character',
    'Write a tab as \\t, and another control character as \\u followed by four digits.',
  ],
}

const EXPECTED: Partial<Record<ErrorName, string>> = {
  InvalidSymbol: 'a value, or a key in double quotes,',
  PropertyNameExpected: 'a key in double quotes',
  ColonExpected: 'a colon',
  CommaExpected: 'a comma',
  CloseBraceExpected: 'a comma or }',
  CloseBracketExpected: 'a comma or ]',
  EndOfFileExpected: 'the end of the file',
}

const TRAILING_COMMA: Flaw = {
  code: 'suspect-field',
  message: 'has a comma after the last item, so it is not valid JSON and Ignition cannot read it as it is',
  remedy: 'Remove the comma.',
}

const LEADING_ZERO = /^0\d/
const CURLY_QUOTE = /[\u2018\u2019\u201C\u201D]/
/** Between documents there may also be YAML's separator. */
const SEPARATOR_OR_START = /^---$|[^ \t\n]/gm
const CLOSING_BRACKET = /[ \t\n]*[\]}]/y

function refusalOf(error: ErrorName, text: string, offset: number): Refusal {
  const invalid = ([cause, remedy]: Cause, at = offset): Flaw => ({
    message: `is not valid JSON: ${cause}`,
    offset: at,
    remedy,
  })
  const expected = `${EXPECTED[error] ?? 'a value'} is expected`
  const next = text.charAt(offset)
  const badString = BAD_STRINGS[error]
  if (badString) return new Refusal(invalid(badString))
  if (next === '') {
    const remedy = 'Close each bracket, or copy the whole file again.'
    return new Refusal(invalid([`it ends where ${expected}`, remedy], text.trimEnd().length - 1))
  }
  if (next === '/') return new Refusal(comment(offset))
  if (next === '#') return new MaybeYaml(comment(offset))
  if (ODD_SPACE.test(next)) return new Refusal(oddSpace(text, offset))
  if (CURLY_QUOTE.test(next)) return new Refusal(invalid(['it has a curly quote', 'Use straight quotes (").']))
  // The parser has taken the first brace of a placeholder for an object, and a leading zero for a number.
  const withPrevious = text.slice(offset - 1, offset + 1)
  if (PLACEHOLDER.test(withPrevious)) return new Refusal(template(offset))
  if (LEADING_ZERO.test(withPrevious)) {
    return new MaybeYaml(
      invalid(['a number starts with 0', 'Write the number in decimal, such as 420 for the mode 0644.']),
    )
  }
  return new MaybeYaml(invalid([expected, 'Check the commas, quotes and brackets here.']))
}

/** Checks the object or list at `start`, and finds its end. */
function check(text: string, start: number, budget: { values: number }): { end: number; trailingCommas: number[] } {
  const openKeys: Set<string>[] = []
  const trailingCommas: number[] = []
  let end: number | undefined
  const count = (): void => {
    if (--budget.values >= 0) return
    throw new Refusal({ code: 'too-large', message: `has more than the limit of ${LIMITS.jsonValues} JSON values` })
  }
  const open = (offset: number): void => {
    count()
    if (openKeys.push(new Set()) > LIMITS.nesting + 1) throw new Refusal(tooDeep(start + offset))
  }
  const close = (offset: number, length: number): void => {
    openKeys.pop()
    // At the end of the text the bracket is missing, and the error follows.
    if (openKeys.length === 0 && length > 0) end = start + offset + length
  }
  visit(
    text.slice(start),
    {
      onObjectBegin: open,
      onArrayBegin: open,
      onObjectEnd: close,
      onArrayEnd: close,
      onLiteralValue: count,
      onObjectProperty(key, offset) {
        if (openKeys.at(-1)?.has(key)) throw new Refusal(duplicateKey(start + offset))
        openKeys.at(-1)?.add(key)
      },
      onSeparator(character, offset) {
        CLOSING_BRACKET.lastIndex = start + offset + 1
        if (character === ',' && CLOSING_BRACKET.test(text)) trailingCommas.push(start + offset)
      },
      onError(error, offset) {
        if (end === undefined) throw refusalOf(printParseErrorCode(error), text, start + offset)
      },
    },
    { disallowComments: true, allowTrailingComma: true },
  )
  return { end: end ?? text.length, trailingCommas }
}

const fieldsOfNodes = new WeakMap<Node, Map<string, Node>>()

/** Ignition ignores the case of keys. The index keeps many findings in a large object from taking quadratic time. */
function childOf(node: Node | undefined, step: string | number): Node | undefined {
  if (node?.type !== 'object') return node?.children?.[Number(step)]
  let fields = fieldsOfNodes.get(node)
  if (!fields) {
    fields = new Map(node.children?.map((field) => [String(field.children?.[0]?.value).toLowerCase(), field]))
    fieldsOfNodes.set(node, fields)
  }
  return fields.get(String(step).toLowerCase())
}

function offsetIn(root: Node | undefined, path: Path): number {
  let node = root
  let offset = 0
  for (const step of path) {
    const child = childOf(node, step)
    offset = child?.offset ?? offset
    node = child?.type === 'property' ? child.children?.[1] : child
  }
  return offset
}

function documentAt(text: string, start: number, budget: { values: number }): ParsedDocument {
  if (text[start] !== '{' && text[start] !== '[') throw refusalOf('EndOfFileExpected', text, start)
  const { end, trailingCommas } = check(text, start, budget)
  const pieces = [start - 1, ...trailingCommas].map((after, index) =>
    text.slice(after + 1, trailingCommas[index] ?? end),
  )
  // Most documents have no finding, and never need their tree.
  let tree: Node | undefined
  return {
    value: JSON.parse(pieces.join('')),
    format: 'json',
    layout: () => ({ range: [start, end] }),
    offsetOf: (path) => start + offsetIn((tree ??= parseTree(text.slice(start, end))), path),
    warnings: trailingCommas.slice(0, 1).map((offset) => ({ ...TRAILING_COMMA, offset })),
  }
}

/** Reads one JSON object or list, or several in a row, as `jq` prints them. */
export function readJson(text: string): ParsedDocument[] {
  // Only a dump is larger than a manifest may be, and it has about one value in 30 bytes.
  const budget = { values: text.length > LIMITS.fileBytes ? Infinity : LIMITS.jsonValues }
  const documents: ParsedDocument[] = []
  const starts = new RegExp(SEPARATOR_OR_START)
  for (let match = starts.exec(text); match; match = starts.exec(text)) {
    if (match[0] === '---') continue
    const document = documentAt(text, match.index, budget)
    documents.push(document)
    starts.lastIndex = document.layout().range[1]
  }
  return documents
}
