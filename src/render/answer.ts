import { gzipSync } from 'node:zlib'
import type { Spec } from '../../schemas/spec.js'
import { isObject, prettyJson, sha256 } from '../core/json.js'
import type { Config } from '../ignition/config.js'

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

const ETAG_DIGITS = 32

/** The bytes of an answer. Its chunks may be shared with other answers. */
class Body {
  readonly chunks: Buffer[]
  readonly length: number
  readonly etag: string

  constructor(chunks: Chunk[]) {
    const [first, second] = chunks
    const digest = first && !second ? first.digest : sha256(chunks.map(({ fingerprint }) => fingerprint).join(''))
    this.chunks = chunks.map(({ bytes }) => bytes)
    this.length = this.chunks.reduce((sum, { length }) => sum + length, 0)
    this.etag = `"${digest.slice(0, ETAG_DIGITS)}"`
  }

  /** All of it in one piece, which for several chunks is a copy. */
  get bytes(): Buffer {
    const [first, second] = this.chunks
    return first && !second ? first : Buffer.concat(this.chunks)
  }
}

export interface Form {
  pretty?: boolean
  gzip?: boolean
}

/** Which config an answer holds. */
export interface AnswerIdentity {
  spec: Spec
  /** The name of the pool's rendered config. */
  name: string
  host?: string
}

/** One config in one spec, as bytes. The indented and gzipped forms are made once, when they are first asked for. */
export class Answer implements AnswerIdentity {
  readonly spec: Spec
  readonly name: string
  readonly host: string | undefined
  readonly #compact: Body
  #indented: Body | undefined
  readonly #gzipped = new Map<Body, Body>()

  constructor({ spec, name, host }: AnswerIdentity, json: Chunk[]) {
    this.spec = spec
    this.name = name
    this.host = host
    this.#compact = new Body(json)
  }

  /** Parsed anew each time, since keeping it would double the memory of every answer. */
  get config(): Config {
    return JSON.parse(this.#compact.bytes.toString()) as Config
  }

  body({ pretty, gzip }: Form = {}): Body {
    const text = pretty ? this.#indent() : this.#compact
    return gzip ? this.#gzip(text) : text
  }

  #indent(): Body {
    this.#indented ??= new Body([new Chunk(prettyJson(this.config))])
    return this.#indented
  }

  #gzip(text: Body): Body {
    const gzipped = this.#gzipped.get(text) ?? new Body([new Chunk(gzipSync(text.bytes))])
    this.#gzipped.set(text, gzipped)
    return gzipped
  }
}
