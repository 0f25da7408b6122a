import type { X509Certificate } from 'node:crypto'
import { GROUP, MACHINE_API_NAMESPACE } from '../../schemas/kubernetes.js'
import type { Spec } from '../../schemas/spec.js'
import { failedWith, ok, type Result } from '../core/finding.js'
import { parseMacAddress } from '../core/mac-address.js'
import { isSpec2 } from '../core/versions.js'
import { lackedBy } from '../ignition/features.js'
import { type Config, translate } from '../ignition/index.js'

/** The admin may paste the URL of a config in place of the server's. */
const CONFIG_PATH_OR_SLASHES = /(?:\/config(?:\/([^/]*))?)?\/*$/

/** The pool in a URL such as `https://api-int.example.com:22623/config/worker`. */
export const poolInUrl = (url: URL): string | undefined => CONFIG_PATH_OR_SLASHES.exec(url.pathname)?.[1] || undefined

/** `host` is a host's name, or one of its MAC addresses. */
export function configUrl(server: URL, pool: string, host: string | undefined): URL {
  const url = new URL(server)
  url.pathname = `${server.pathname.replace(CONFIG_PATH_OR_SLASHES, '')}/config/${pool}`
  if (host !== undefined) url.searchParams.set(parseMacAddress(host) ? 'mac' : 'host', host)
  return url
}

/** Where a node is to fetch its config, and how. */
export interface PointerToWrite {
  server: URL
  pool: string
  /** A host's name, or one of its MAC addresses. */
  host?: string
  token?: string
  authorities: X509Certificate[]
}

/** Whether the operator may put the cluster's current CA into a user-data Secret. */
export type CaRotation = 'by-operator' | 'never'

const EXEMPT_FROM_ROTATION = `${GROUP}/managed-ca-bundle-derived-from-configmap`
/** The server reads only the password. */
const BASIC_USER = 'token'
const base64 = (text: string): string => Buffer.from(text).toString('base64')

export const canSendHeaders = (spec: Spec): boolean => !lackedBy(spec, 'ignition.config.merge.httpHeaders', [])

function referenceOf(pointer: PointerToWrite, spec: Spec): object {
  const { token } = pointer
  const source = configUrl(pointer.server, pointer.pool, pointer.host)
  if (token === undefined) return { source: source.href }
  if (canSendHeaders(spec)) {
    return { source: source.href, httpHeaders: [{ name: 'Authorization', value: `Bearer ${token}` }] }
  }
  // Ignition sends the credentials of a URL as Basic authentication.
  source.username = BASIC_USER
  source.password = encodeURIComponent(token)
  return { source: source.href }
}

/**
 * A spec 2 Ignition reads only the first certificate of an entry. For spec 3 all go into one entry without a hash,
 * which is the only form that the operator can rotate.
 */
function authoritiesOf({ authorities }: PointerToWrite, spec: Spec): object[] {
  const pems = [...new Set(authorities.map(String))]
  const entries = isSpec2(spec) ? pems : [pems.join('')].filter(Boolean)
  return entries.map((pem) => ({ source: `data:text/plain;charset=utf-8;base64,${base64(pem)}` }))
}

export function pointerConfig(pointer: PointerToWrite, spec: Spec): Result<Config> {
  const ignition = {
    version: '3.1.0',
    config: { merge: [referenceOf(pointer, spec)] },
    security: { tls: { certificateAuthorities: authoritiesOf(pointer, spec) } },
  }
  const { config, findings } = translate({ ignition }, spec)
  return config ? ok(config) : failedWith(findings)
}

/** The Secret that a MachineSet names. */
export function userDataSecret(name: string, config: Config, rotation: CaRotation): object {
  const labels = rotation === 'never' ? { [EXEMPT_FROM_ROTATION]: '' } : undefined
  return {
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: { name, namespace: MACHINE_API_NAMESPACE, labels },
    type: 'Opaque',
    data: { disableTemplating: base64('true\n'), userData: base64(JSON.stringify(config)) },
  }
}
