import { gzipSync } from 'node:zlib'
import type { Spec } from '../../schemas/spec.js'
import { sha256 } from '../core/digest.js'
import { prettyJson } from '../core/json.js'
import type { Config } from '../ignition/config.js'

export interface Body {
  bytes: Buffer
  etag: string
}

/** One pool's config in one spec, as bytes. Each form is made once, when it is first asked for. */
export class Answer {
  readonly #bodies: (Body | undefined)[] = []

  constructor(
    readonly spec: Spec,
    readonly config: Config,
  ) {
    this.body()
  }

  body(pretty = false, gzip = false): Body {
    return (this.#bodies[Number(pretty) * 2 + Number(gzip)] ??= this.#make(pretty, gzip))
  }

  #make(pretty: boolean, gzip: boolean): Body {
    const bytes = gzip
      ? gzipSync(this.body(pretty).bytes)
      : Buffer.from(pretty ? prettyJson(this.config) : JSON.stringify(this.config))
    return { bytes, etag: `"${sha256(bytes).slice(0, 32)}"` }
  }
}
