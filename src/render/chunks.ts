import { sha256 } from '../core/digest.js'
import { isObject } from '../core/json.js'

/** A shorter string is cheaper to copy than to send on its own. */
const SHORTEST_SHARED = 4096

/** Bytes with their digest, so that the answers which share them need not hash them again. */
export class Chunk {
  readonly bytes: Buffer
  #digest: string | undefined

  constructor(contents: Buffer | string) {
    this.bytes = typeof contents === 'string' ? Buffer.from(contents) : contents
  }

  get digest(): string {
    this.#digest ??= sha256(this.bytes)
    return this.#digest
  }

  /** Text that differs whenever the bytes do. A few bytes are cheaper to repeat than to hash. */
  get fingerprint(): string {
    return this.bytes.length < SHORTEST_SHARED ? this.bytes.toString('latin1') : this.digest
  }
}

/** Strings, each with its JSON. */
export type SharedStrings = ReadonlyMap<string, Chunk>

function stringsIn(value: unknown): string[] {
  if (typeof value === 'string') return [value]
  return typeof value === 'object' && value !== null ? Object.values(value).flatMap(stringsIn) : []
}

export function longStringsIn(value: unknown): SharedStrings {
  const long = stringsIn(value).filter(({ length }) => length >= SHORTEST_SHARED)
  return new Map(long.map((text) => [text, new Chunk(JSON.stringify(text))]))
}

/** The JSON of a value. A chunk in the value stands for its bytes, and neither it nor a shared string is copied. */
export function jsonChunks(root: unknown, sharedStrings: SharedStrings): Chunk[] {
  const chunks: Chunk[] = []
  let text = ''

  function writeList(list: unknown[]): void {
    text += '['
    for (const [index, item] of list.entries()) {
      if (index > 0) text += ','
      write(item)
    }
    text += ']'
  }

  function writeObject(object: object): void {
    const members = Object.entries(object).filter(([, member]) => member !== undefined)
    text += '{'
    for (const [index, [key, member]] of members.entries()) {
      if (index > 0) text += ','
      text += `${JSON.stringify(key)}:`
      write(member)
    }
    text += '}'
  }

  function write(given: unknown): void {
    const value = (typeof given === 'string' && sharedStrings.get(given)) || given
    if (value instanceof Chunk) {
      chunks.push(new Chunk(text), value)
      text = ''
    } else if (Array.isArray(value)) {
      writeList(value)
    } else if (isObject(value)) {
      writeObject(value)
    } else {
      text += JSON.stringify(value)
    }
  }

  write(root)
  return [...chunks, new Chunk(text)]
}
