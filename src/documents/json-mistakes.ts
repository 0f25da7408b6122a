import {
  comment,
  ODD_SPACE,
  oddSpace,
  Refusal,
  SLASH_COMMENT,
  startsPlaceholder,
  template,
  unclosedQuote,
  type Flaw,
} from './flaws.js'

/** The text is not JSON, but YAML has a meaning for such a text that its writer may have intended. */
export class MaybeYaml extends Refusal {}

export const TRAILING_COMMA: Flaw = {
  code: 'suspect-field',
  message: 'has a comma after the last item, so it is not valid JSON and Ignition cannot read it as it is',
  remedy: 'Remove the comma.',
}

const LEADING_ZERO = /^0\d/
const CURLY_QUOTE = /^[\u2018\u2019\u201C\u201D]/
/** Valid escapes are matched too, so that the second backslash of a pair is not taken for a first. */
// oxlint-disable-next-line no-control-regex
const ESCAPE_OR_CONTROL = /(?<valid>\\["\\/bfnrt]|\\u[\da-fA-F]{4})|[\\\x00-\x1F]/g

const invalid = (cause: string, offset: number, remedy: string): Flaw => ({
  message: `is not valid JSON: ${cause}`,
  offset,
  remedy,
})

/** Explains why the text at `offset` is not what the grammar expects. */
export function unexpected(text: string, offset: number, expected: string): Refusal {
  const next = text.slice(offset, offset + 2)
  if (next === '') {
    const lastCharacter = text.trimEnd().length - 1
    const remedy = 'Close each bracket, or copy the whole file again.'
    return new Refusal(invalid(`it ends where ${expected} is expected`, lastCharacter, remedy))
  }
  if (SLASH_COMMENT.test(next)) return new Refusal(comment(offset))
  if (ODD_SPACE.test(next.charAt(0))) return new Refusal(oddSpace(text, offset))
  // The first brace of a placeholder may have been taken for the start of an object.
  if (startsPlaceholder(text, offset) || startsPlaceholder(text, offset - 1)) return new Refusal(template(offset))
  if (CURLY_QUOTE.test(next)) return new Refusal(invalid('it has a curly quote', offset, 'Use straight quotes (").'))
  if (next.startsWith('#')) return new MaybeYaml(comment(offset))
  if (LEADING_ZERO.test(next)) {
    const remedy = 'Write the number in decimal, such as 420 for the mode 0644.'
    return new MaybeYaml(invalid('a number starts with 0', offset, remedy))
  }
  return new MaybeYaml(invalid(`${expected} is expected`, offset, 'Check the commas, quotes and brackets here.'))
}

function flawAt(text: string, offset: number, opening: number): Flaw {
  if (text[offset] === '\\') {
    const remedy = 'Write a backslash as \\\\, as in "my\\\\x2ddata.mount".'
    return invalid('a string has a backslash that starts no valid escape', offset, remedy)
  }
  if (text[offset] === '\n') {
    const cause = 'a string that opens on this line has a raw line break, or its quote is never closed'
    return invalid(cause, opening, 'Write a line break as \\n, or add the closing quote.')
  }
  const remedy = 'Write a tab as \\t, and another control character as \\u followed by four digits.'
  return invalid('a string has a raw tab or another control character', offset, remedy)
}

/** Explains what is wrong with the string whose quote is at `opening`. YAML would read it as another string. */
export function badString(text: string, opening: number): Refusal {
  for (const match of text.slice(opening).matchAll(ESCAPE_OR_CONTROL)) {
    if (!match.groups?.valid) return new Refusal(flawAt(text, opening + match.index, opening))
  }
  return new Refusal(unclosedQuote(opening))
}
