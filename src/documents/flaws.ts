import type { Document } from 'yaml'
import type { Code } from '../core/codes.js'
import type { Path } from '../core/finding.js'
import { LIMITS } from '../core/limits.js'

// What the JSON reader and the YAML reader have in common.

/** Something wrong at an offset in a text. It never quotes the text, which may be secret. */
export interface Flaw {
  message: string
  offset?: number
  remedy?: string
  /** The default is `unreadable`. */
  code?: Code
}

/** Ends the reading of a file from any depth. */
export class Refusal extends Error {
  constructor(readonly flaw: Flaw) {
    super(flaw.message)
  }
}

export interface Layout {
  /** Where a document's contents start and end in the text. */
  range: [start: number, end: number]
  /** Only YAML has it. */
  syntax?: Document
}

export interface ParsedDocument {
  value: unknown
  format: 'json' | 'yaml'
  layout: () => Layout
  /** The start of the deepest part of a path that the document has. */
  offsetOf: (path: Path) => number | undefined
  /** The text of the scalar at a path. JSON has only one way to write a number. */
  spellingOf?: (path: Path) => string | undefined
  warnings: Flaw[]
}

export const tooDeep = (offset?: number): Flaw => ({
  code: 'too-large',
  message: `is nested deeper than the limit of ${LIMITS.nesting} levels`,
  offset,
  remedy: 'Flatten it, and check for an alias that refers to itself.',
})

export const duplicateKey = (offset: number | undefined): Flaw => ({
  message: 'has a duplicate key in one mapping',
  offset,
  remedy: 'Keep one of them, or put --- between two objects.',
})

export const comment = (offset: number | undefined): Flaw => ({
  message: 'has a comment, which JSON does not allow',
  offset,
  remedy: 'Remove the comment.',
})

export const template = (offset: number): Flaw => ({
  message: 'is a template, as Helm and Ansible use, with a {{placeholder}} that is not filled in',
  offset,
  remedy: 'Render it first, as with `helm template`, or skip it with --exclude.',
})

export const SLASH_COMMENT = /^\/[/*]/
export const PLACEHOLDER = /^\{[{%]/

/** Characters that look like a space or like nothing. They come with text that is copied from a web page. */
export const ODD_SPACE = /[\u00A0\u2000-\u200B\u202F\u205F\u2060\u3000\uFEFF]/

const ODD_SPACE_NAMES = new Map([
  ['00A0', 'a no-break space'],
  ['202F', 'a narrow no-break space'],
  ['200B', 'a zero-width space'],
  ['2060', 'a word joiner'],
  ['FEFF', 'a byte order mark'],
])

/** Names the first odd space at or after `from`. */
export function oddSpace(text: string, from: number): Flaw {
  const offset = from + text.slice(from).search(ODD_SPACE)
  const hex = text.charCodeAt(offset).toString(16).toUpperCase().padStart(4, '0')
  return {
    message: `has ${ODD_SPACE_NAMES.get(hex) ?? 'a typographic space'} (U+${hex}), which does not count as a space`,
    offset,
    remedy: 'Replace it with an ordinary space, or remove it.',
  }
}
