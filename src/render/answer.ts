import { gzipSync } from 'node:zlib'
import type { Spec } from '../../schemas/spec.js'
import { sha256 } from '../core/digest.js'
import { prettyJson } from '../core/json.js'
import type { Config } from '../ignition/config.js'
import { Chunk } from './chunks.js'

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
