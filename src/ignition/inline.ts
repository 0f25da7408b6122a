import { isUtf8 } from 'node:buffer'
import { createHash } from 'node:crypto'
import { type Gunzip, gunzipSync } from 'node:zlib'
import type { Resource } from '../../schemas/ignition-shared.js'
import { failed, type Finding, finding, ok, type Result } from '../core/finding.js'
import { LIMITS, MIB } from '../core/limits.js'
import type { Budget, TranslationContext } from './context.js'
import { originOf } from './origin.js'

// Ignition's decoder is stricter than Node's, and a URL that it rejects ends the boot.
const TOKEN = "[\\w!#$%&'*+.^`{|}~-]"
const MEDIA_TYPE = `(?:text|image|audio|video|application|message|multipart|[xX]-)${TOKEN}*/${TOKEN}*`
const PARAMETER = `;${TOKEN}+=(?:${TOKEN}+|"(?:[ !#-[\\]-~]|\\\\[ -~])*")`
const HEADER = new RegExp(`^data:(?:${MEDIA_TYPE})?(?:${PARAMETER})*(;base64)?,`)
const LONGEST_HEADER = 1024
const NOT_PERCENT_ENCODED = /[^\w!$%&'()*+,./:;=?@~-]|%(?![\dA-Fa-f]{2})/
const NOT_BASE64 = /[^A-Za-z\d+/=]|=[^=]|===/

export const isDataUrl = (source: string | undefined): source is string => source?.slice(0, 5).toLowerCase() === 'data:'

function split(url: string): { payload: string; isBase64: boolean } | undefined {
  const header = HEADER.exec(url.slice(0, LONGEST_HEADER))
  return header ? { payload: url.slice(header[0].length), isBase64: header[1] !== undefined } : undefined
}

/** Why Ignition would reject this data URL, if it would. */
export function dataUrlProblem(url: string): string | undefined {
  const parts = split(url)
  if (!parts) return 'a data URL starts with "data:," or "data:;base64,", or has a media type such as text/plain'
  const { payload, isBase64 } = parts
  if (isBase64 && (payload.length % 4 !== 0 || NOT_BASE64.test(payload))) {
    return 'the data is not padded base64 on one line, without spaces'
  }
  if (!isBase64 && NOT_PERCENT_ENCODED.test(payload)) {
    return 'the data has a character that must be percent-encoded, such as a space, a line break, # or a lone %'
  }
  return undefined
}

function percentDecode(payload: string): Buffer {
  const bytes = Buffer.alloc(payload.length)
  let length = 0
  for (let at = 0; at < payload.length; at++) {
    const escaped = payload[at] === '%'
    bytes[length++] = escaped ? Number.parseInt(payload.slice(at + 1, at + 3), 16) : payload.charCodeAt(at)
    if (escaped) at += 2
  }
  return bytes.subarray(0, length)
}

export function decodeDataUrl(url: string): Buffer | undefined {
  const parts = split(url)
  if (!parts || dataUrlProblem(url)) return undefined
  return parts.isBase64 ? Buffer.from(parts.payload, 'base64') : percentDecode(parts.payload)
}

/** Text stays legible; other bytes become base64. */
export function encodeDataUrl(data: Buffer | string): string {
  const bytes = typeof data === 'string' ? Buffer.from(data) : data
  return isUtf8(bytes) ? `data:,${encodeURIComponent(bytes.toString())}` : `data:;base64,${bytes.toString('base64')}`
}

// The data of resources with a `data:` source.

const hashOf = (algorithm: string, bytes: Buffer): string =>
  `${algorithm}-${createHash(algorithm).update(bytes).digest('hex')}`

function matchesHash(bytes: Buffer, hash: string): boolean {
  const algorithm = hash.slice(0, hash.indexOf('-'))
  return hashOf(algorithm, bytes) === hash.toLowerCase()
}

export const sha512 = (bytes: Buffer): Resource['verification'] => ({ hash: hashOf('sha512', bytes) })

export function unpacksTooFar(resource: Resource): Finding {
  const message = `the gzip in this config unpacks to more than the limit of ${LIMITS.unpackedBytes / MIB} MiB`
  return finding('error', 'too-large', message, originOf(resource, 'source'))
}

function notGzip(resource: Resource): Finding {
  const message = 'the data is not valid gzip, so the boot would fail'
  const remedy = 'Compress the data with gzip, or remove compression.'
  return finding('error', 'invalid-field', message, originOf(resource, 'compression'), remedy)
}

function wrongHash(resource: Resource): Finding {
  const message = 'the hash does not match the data, so the boot would fail'
  const remedy = 'Hash the uncompressed data again, or remove verification.'
  return finding('error', 'invalid-field', message, originOf(resource, 'verification', 'hash'), remedy)
}

function unpack(packed: Buffer, resource: Resource, budget: Budget): Result<Buffer> {
  try {
    // Node's types do not know the result that `info` gives.
    const output: unknown = gunzipSync(packed, { info: true, maxOutputLength: Math.max(1, budget.bytes) })
    const { buffer, engine } = output as { buffer: Buffer; engine: Gunzip }
    budget.bytes -= buffer.length
    // Node ignores padding after the last member, and Ignition fails on it.
    return engine.bytesWritten === packed.length ? ok(buffer) : failed(notGzip(resource))
  } catch (error) {
    if (!(error instanceof RangeError)) return failed(notGzip(resource))
    budget.bytes = 0
    return failed(unpacksTooFar(resource))
  }
}

/** The bytes as Ignition would write them: unpacked, and checked against the hash. */
export function decodeInline(resource: Resource, budget: Budget): Result<Buffer> {
  const stored = decodeDataUrl(resource.source ?? '')
  if (!stored) return failed(finding('error', 'invalid-field', 'is not a data URL', originOf(resource, 'source')))
  const bytes = resource.compression === 'gzip' ? unpack(stored, resource, budget) : ok(stored)
  const hash = resource.verification?.hash
  return bytes.ok && hash && !matchesHash(bytes.value, hash) ? failed(wrongHash(resource)) : bytes
}

/** The same within a translation, which gets the findings. */
export function inlineBytes(resource: Resource, context: TranslationContext): Buffer | undefined {
  const bytes = decodeInline(resource, context.unpackBudget)
  if (!bytes.ok) context.findings.push(...bytes.findings)
  return bytes.value
}

/** The resource with other bytes, in a form that every spec reads. */
export const withBytes = (resource: Resource, bytes: Buffer): Resource => ({
  ...resource,
  source: encodeDataUrl(bytes),
  compression: undefined,
  verification: resource.verification?.hash ? sha512(bytes) : undefined,
})

/** For an empty source, Ignition writes nothing and skips the hash and compression. `data:,` does so in every spec. */
export const orEmpty = (resource: Resource | undefined): Resource =>
  resource?.source ? resource : { source: 'data:,' }
