// What a pointer config tells a machine: where its config is, and whom to trust. No token or header of it is kept.
import { X509Certificate } from 'node:crypto'
import type { Resource } from '../../schemas/ignition-shared.js'
import { describe, isError } from '../core/finding.js'
import { type JsonObject, parseObject, valueAt } from '../core/json.js'
import { minorOf } from '../core/specs.js'
import { parse } from '../ignition/index.js'
import { isDataUrl } from '../ignition/inline.js'
import { fieldsOf, itemsOf } from '../kubernetes/unchecked.js'
import { decodedBytes } from '../machineconfig/translate.js'

/** A config that the pointer has Ignition fetch. */
export interface PointerTarget {
  /** An IPv6 address has no brackets. */
  host: string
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

const PEM_CERTIFICATE = /-----BEGIN CERTIFICATE-----[^-]*-----END CERTIFICATE-----/g
const POOL_IN_PATH = /^\/config\/([^/]+)$/
const BRACKETS = /^\[|\]$/g

/** The certificates of a PEM text, without any that cannot be parsed. */
export function certificatesIn(pem: Buffer | string): X509Certificate[] {
  return [...pem.toString().matchAll(PEM_CERTIFICATE)].flatMap(([block]) => {
    try {
      return [new X509Certificate(block)]
    } catch {
      return []
    }
  })
}

function targetOf(source: unknown): PointerTarget[] {
  const url = typeof source === 'string' && URL.canParse(source) ? new URL(source) : undefined
  if (!url || url.protocol === 'data:') return []
  const isWeb = ['http:', 'https:'].includes(url.protocol)
  const pool = isWeb ? POOL_IN_PATH.exec(url.pathname)?.[1] : undefined
  return [{ host: url.hostname.replace(BRACKETS, ''), isSecure: url.protocol === 'https:', pool }]
}

function certificatesOf(entry: JsonObject): X509Certificate[] | undefined {
  if (typeof entry.source !== 'string' || !isDataUrl(entry.source)) return undefined
  return certificatesIn(decodedBytes([entry as Resource]).value ?? '')
}

/** Undefined unless the text is JSON that declares an Ignition spec. */
export function readPointer(json: string): Pointer | undefined {
  const written = parseObject(json)
  const version = valueAt(written, ['ignition', 'version'])
  const spec = typeof version === 'string' ? minorOf(version) : undefined
  if (!spec) return undefined
  const { config, findings } = parse(written)
  const error = findings.find(isError)
  const references = fieldsOf(config?.ignition.config)
  const sources = itemsOf([references.merge, references.append, references.replace].flat()).map(({ source }) => source)
  return {
    spec,
    invalid: error && describe(error),
    targets: sources.flatMap(targetOf),
    authorities: itemsOf(config?.ignition.security?.tls?.certificateAuthorities).map(certificatesOf),
  }
}
