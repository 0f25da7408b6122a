import { GROUP, MACHINE_API_NAMESPACE } from '../../schemas/kubernetes.js'
import type { Spec } from '../../schemas/spec.js'
import { failedWith, ok, type Result } from '../core/result.js'
import { lackedBy } from '../ignition/features.js'
import { translate, type Config } from '../ignition/index.js'
import { configUrl } from './config-url.js'

/** Where a node is to fetch its config, and how. */
export interface Pointer {
  server: URL
  pool: string
  /** A host's name, or one of its MAC addresses. */
  host?: string
  token?: string
  /** The CA certificates in PEM. */
  authority?: string
}

/** Whether the operator may put the cluster's current CA into a user-data Secret. */
export type CaRotation = 'by-operator' | 'never'

const EXEMPT_FROM_ROTATION = `${GROUP}/managed-ca-bundle-derived-from-configmap`
/** The server reads only the password. */
const BASIC_USER = 'token'
const base64 = (text: string): string => Buffer.from(text).toString('base64')

export const canSendHeaders = (spec: Spec): boolean => !lackedBy(spec, 'ignition.config.merge.httpHeaders', [])

function referenceOf(pointer: Pointer, spec: Spec): object {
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

/** All certificates go into one entry without a hash, which is the only form that the operator can rotate. */
const authoritiesOf = ({ authority }: Pointer): object[] =>
  authority === undefined ? [] : [{ source: `data:text/plain;charset=utf-8;base64,${base64(authority)}` }]

export function pointerConfig(pointer: Pointer, spec: Spec): Result<Config> {
  const ignition = {
    version: '3.1.0',
    config: { merge: [referenceOf(pointer, spec)] },
    security: { tls: { certificateAuthorities: authoritiesOf(pointer) } },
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
