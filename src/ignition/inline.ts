import { createHash } from 'node:crypto'
import { gunzipSync } from 'node:zlib'
import type { Resource } from '../../schemas/ignition-shared.js'
import { LIMITS, MIB } from '../core/limits.js'
import type { TranslationContext } from './context.js'
import { decodeDataUrl, encodeDataUrl } from './data-url.js'
import { originOf } from './origin.js'

const hashOf = (algorithm: string, bytes: Buffer): string =>
  `${algorithm}-${createHash(algorithm).update(bytes).digest('hex')}`

export const matchesHash = (bytes: Buffer, hash: string): boolean =>
  hashOf(hash.slice(0, 6), bytes) === hash.toLowerCase()

export const sha512 = (bytes: Buffer): Resource['verification'] => ({ hash: hashOf('sha512', bytes) })

function unpack(packed: Buffer, resource: Resource, context: TranslationContext): Buffer | undefined {
  try {
    const bytes = gunzipSync(packed, { maxOutputLength: Math.max(1, context.unpackBudget) })
    context.unpackBudget -= bytes.length
    return bytes
  } catch (error) {
    if (error instanceof RangeError) {
      context.unpackBudget = 0
      context.add(
        'error',
        'too-large',
        originOf(resource, 'source'),
        `the gzip in this config unpacks to more than the limit of ${LIMITS.unpackedBytes / MIB} MiB`,
      )
    } else {
      context.invalid(
        originOf(resource, 'compression'),
        'the data is not valid gzip',
        'Pack the data again, or remove compression.',
      )
    }
    return undefined
  }
}

/** The bytes of a valid data URL resource as Ignition would write them: unpacked and checked. */
export function inlineBytes(resource: Resource, context: TranslationContext): Buffer | undefined {
  const stored = decodeDataUrl(resource.source ?? '')
  const bytes = stored && resource.compression === 'gzip' ? unpack(stored, resource, context) : stored
  const hash = resource.verification?.hash
  if (!bytes || !hash || matchesHash(bytes, hash)) return bytes
  context.invalid(
    originOf(resource, 'verification', 'hash'),
    'the hash does not match the data',
    'Hash the unpacked data again.',
  )
  return undefined
}

/** The resource with other bytes, in a form that every spec reads. */
export const withBytes = (resource: Resource, bytes: Buffer): Resource => ({
  ...resource,
  source: encodeDataUrl(bytes),
  compression: undefined,
  verification: resource.verification?.hash ? sha512(bytes) : undefined,
})

/** Ignition writes nothing for an empty source and skips its hash and compression. A data URL says the same in every spec. */
export const orEmpty = (resource: Resource | undefined): Resource =>
  resource?.source ? resource : { source: 'data:,' }
