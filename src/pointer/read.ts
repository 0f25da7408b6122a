// What a pointer config tells a machine: where its config is, and whom to trust. No token or header of it is kept.
import { X509Certificate } from 'node:crypto'
import type { Resource } from '../../schemas/ignition-shared.js'
import { describe, isError, ok } from '../core/finding.js'
import { parseObject, valueAt } from '../core/json.js'
import { isSpec2, minorOf } from '../core/versions.js'
import { parseCertificates } from '../files/credentials.js'
import type { Config } from '../ignition/config.js'
import { parse } from '../ignition/index.js'
import { isDataUrl } from '../ignition/inline.js'
import { fieldsOf, itemsOf } from '../kubernetes/objects.js'
import { decodedBytes } from '../machineconfig/translate.js'

/** A config that the pointer has Ignition fetch. */
export interface PointerTarget {
  /** An IPv6 address has no brackets. */
  host: string
  port: string
  isSecure: boolean
  /** Set if the URL is that of a Machine Config Server. */
  pool?: string
}

export interface Pointer {
  spec: string
  /** Why Ignition would reject it, if it would. */
  invalid?: string
  targets: PointerTarget[]
  /** The certificates of each entry of `certificateAuthorities`. Undefined for an entry that must be fetched. */
  authorities: (X509Certificate[] | undefined)[]
}

/** A spec 3 Ignition fails on anything after the last block, even an empty line. */
const ENDS_WITH_A_BLOCK = /-----END CERTIFICATE-----[ \t]*\r?\n?$/
const START_OF_A_BLOCK = /^-----BEGIN (.*?)-----/gm
export const POOL_IN_PATH = /^\/config\/([^/]+)$/
const BRACKETS = /^\[|\]$/g

/** None unless all that the PEM text holds can be parsed. */
export const certificatesIn = (pem: Buffer | string): X509Certificate[] =>
  parseCertificates(ok(Buffer.from(pem)), '').value ?? []

/** Whether Ignition takes these bytes as an entry of `certificateAuthorities`. If not, the boot ends. */
export function isUsableAuthority(bytes: Buffer, spec: string): boolean {
  const pem = bytes.toString()
  const kinds = [...pem.matchAll(START_OF_A_BLOCK)].map(([, kind]) => kind)
  if (kinds[0] !== 'CERTIFICATE' || certificatesIn(pem).length === 0) return false
  return isSpec2(spec) || (kinds.every((kind) => kind === 'CERTIFICATE') && ENDS_WITH_A_BLOCK.test(pem))
}

export const NOT_PEM =
  'an entry of certificateAuthorities is not a PEM file of certificates alone, with nothing after the last'

/** The configs that this one has Ignition fetch. One that replaces it is the only one. */
export function referencesOf({ ignition }: Config): Resource[] {
  const { merge, append, replace } = fieldsOf(ignition.config)
  const references = itemsOf(fieldsOf(replace).source ? [replace] : (merge ?? append))
  return references as Resource[]
}

export const authoritiesIn = ({ ignition }: Config): Resource[] => ignition.security?.tls?.certificateAuthorities ?? []

export const hostOf = (url: URL): string => url.hostname.replace(BRACKETS, '')

function targetOf({ source = '' }: Resource): PointerTarget[] {
  const url = URL.canParse(source) ? new URL(source) : undefined
  if (!url || url.protocol === 'data:') return []
  const isWeb = ['http:', 'https:'].includes(url.protocol)
  const pool = isWeb ? POOL_IN_PATH.exec(url.pathname)?.[1] : undefined
  return [{ host: hostOf(url), port: url.port, isSecure: url.protocol === 'https:', pool }]
}

const inlineBytesOf = (entry: Resource): Buffer | undefined =>
  isDataUrl(entry.source ?? '') ? (decodedBytes([entry]).value ?? Buffer.alloc(0)) : undefined

/** Undefined unless the text is JSON that declares an Ignition spec. */
export function readPointer(json: string): Pointer | undefined {
  const written = parseObject(json)
  const version = valueAt(written, ['ignition', 'version'])
  const spec = typeof version === 'string' ? minorOf(version) : undefined
  if (!spec) return undefined
  const { config, findings } = parse(written)
  const error = findings.find(isError)
  const authorities = config ? authoritiesIn(config).map(inlineBytesOf) : []
  const hasBadAuthority = authorities.some((bytes) => bytes && !isUsableAuthority(bytes, spec))
  const ofAuthorities = hasBadAuthority ? NOT_PEM : undefined
  return {
    spec,
    invalid: error ? describe(error) : ofAuthorities,
    targets: config ? referencesOf(config).flatMap(targetOf) : [],
    authorities: authorities.map((bytes) => bytes && certificatesIn(bytes)),
  }
}
