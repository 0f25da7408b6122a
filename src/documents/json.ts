import { parseDocument } from 'yaml'
import type { Path } from '../core/finding.js'
import { LIMITS } from '../core/limits.js'
import { badString, TRAILING_COMMA, unexpected } from './json-mistakes.js'
import { duplicateKey, isEscaped, Refusal, tooDeep, type Flaw, type ParsedDocument } from './flaws.js'
import { DIALECT } from './yaml-dialect.js'

// JSON.parse alone will not do: it takes a repeated key in silence, knows no lines, and quotes the text in its errors.

/** Where a value, or the key of a field, starts. */
interface Position {
  offset: number
  /** By index, or by key in lower case, since Ignition ignores the case of keys. */
  children?: Map<string, Position>
}

const WHITESPACE = /[ \t\n]*/y
/** Between documents there may also be YAML's separator. */
const SEPARATOR = /^---$/my
const LITERAL = /(true|false|null|-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?)(?![\w.])/y
// oxlint-disable-next-line no-control-regex
const ESCAPE_OR_CONTROL = /[\\\x00-\x1F]/

function offsetIn(root: Position, path: Path): number {
  let position = root
  for (const step of path) {
    const child = position.children?.get(String(step).toLowerCase())
    if (!child) break
    position = child
  }
  return position.offset
}

function addChild(parent: Position, step: string | number, offset: number): Position {
  const child = { offset }
  parent.children ??= new Map()
  parent.children.set(String(step).toLowerCase(), child)
  return child
}

class JsonReader {
  #offset = 0
  #values = 0
  #warnings: Flaw[] = []

  constructor(private readonly text: string) {}

  *documents(): Generator<ParsedDocument> {
    while (this.#peek() !== undefined) {
      if (this.#match(SEPARATOR) === undefined) yield this.#document()
    }
  }

  #document(): ParsedDocument {
    const { text } = this
    const start = this.#offset
    if (text[start] !== '{' && text[start] !== '[') throw unexpected(text, start, 'the end of the file')
    const root = { offset: start }
    this.#warnings = []
    const value = this.#value(root, 0)
    const end = this.#offset
    return {
      value,
      format: 'json',
      range: [start, end],
      offsetOf: (path) => offsetIn(root, path),
      syntax: () => parseDocument(text.slice(start, end), DIALECT),
      warnings: this.#warnings,
    }
  }

  #match(sticky: RegExp): string | undefined {
    sticky.lastIndex = this.#offset
    const matched = sticky.exec(this.text)?.[0]
    this.#offset += matched?.length ?? 0
    return matched
  }

  /** Skips whitespace, and returns the character after it. */
  #peek(): string | undefined {
    this.#match(WHITESPACE)
    return this.text[this.#offset]
  }

  #take(character: string): boolean {
    const isNext = this.#peek() === character
    if (isNext) this.#offset++
    return isNext
  }

  #expected(what: string): Refusal {
    return unexpected(this.text, this.#offset, what)
  }

  #value(position: Position, depth: number): unknown {
    if (depth > LIMITS.nesting) throw new Refusal(tooDeep(this.#offset))
    if (++this.#values > LIMITS.jsonValues) {
      throw new Refusal({ code: 'too-large', message: `has more than the limit of ${LIMITS.jsonValues} JSON values` })
    }
    if (this.#take('{')) return this.#object(position, depth)
    if (this.#take('[')) return this.#array(position, depth)
    if (this.#peek() === '"') return this.#string()
    const literal = this.#match(LITERAL)
    if (literal === undefined) throw this.#expected('a value')
    return JSON.parse(literal)
  }

  #object(position: Position, depth: number): unknown {
    const fields = new Map<string, unknown>()
    this.#eachItem('}', () => {
      const offset = this.#offset
      if (this.text[offset] !== '"') throw this.#expected('a key in double quotes')
      const key = this.#string()
      if (fields.has(key)) throw new Refusal(duplicateKey(offset))
      if (!this.#take(':')) throw this.#expected('a colon')
      fields.set(key, this.#value(addChild(position, key, offset), depth + 1))
    })
    return Object.fromEntries(fields)
  }

  #array(position: Position, depth: number): unknown {
    const items: unknown[] = []
    this.#eachItem(']', () => items.push(this.#value(addChild(position, items.length, this.#offset), depth + 1)))
    return items
  }

  #eachItem(closing: string, readItem: () => void): void {
    while (!this.#take(closing)) {
      readItem()
      if (this.#take(closing)) return
      const offset = this.#offset
      if (!this.#take(',')) throw this.#expected(`a comma or ${closing}`)
      // The first one makes the point.
      if (this.#peek() === closing && this.#warnings.length === 0) this.#warnings.push({ ...TRAILING_COMMA, offset })
    }
  }

  #string(): string {
    const { text } = this
    const start = this.#offset
    let end = text.indexOf('"', start + 1)
    while (end >= 0 && isEscaped(text, end)) end = text.indexOf('"', end + 1)
    if (end < 0) throw badString(text, start)
    this.#offset = end + 1

    // A slice shares the memory of the text, which counts for a value of many megabytes.
    const inner = text.slice(start + 1, end)
    try {
      return ESCAPE_OR_CONTROL.test(inner) ? (JSON.parse(text.slice(start, end + 1)) as string) : inner
    } catch {
      throw badString(text, start)
    }
  }
}

/** Reads one JSON object or list, or several in a row, as `jq` prints them. */
export const readJson = (text: string): ParsedDocument[] => [...new JsonReader(text).documents()]
