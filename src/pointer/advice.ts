// What an admin should know about a pointer config that `stub` writes.
import { X509Certificate } from 'node:crypto'
import type { Spec } from '../../schemas/spec.js'
import { isSpec2 } from '../core/versions.js'
import { minuteOf } from '../core/wording.js'
import { endOf, subjectOf } from './trust.js'
import { canSendHeaders } from './write.js'

/** What `stub` was asked for. */
export interface StubRequest {
  url: URL
  spec: Spec
  ca?: string
  tokenFile?: string
  host?: string
  secret?: string
  ownCa?: boolean
}

const INSTALLERS_SECRET = /^(worker|master|arbiter)-user-data$/
/** The installer's CA, or one that the operator made when it rotated that. */
const CLUSTER_CA_SUBJECT = /^CN=(root-ca$|openshift-machine-config-operator_)/m

function warningsFor({ url, spec, ca, tokenFile, secret = '' }: StubRequest): string[] {
  const warnings: string[] = []
  if (url.protocol === 'https:' && ca === undefined) {
    warnings.push("without --ca, the node must already trust the server's certificate")
  }
  if (url.protocol === 'http:' && tokenFile !== undefined) {
    warnings.push('over http the token and the config can be read on the network')
  }
  if (tokenFile !== undefined && !canSendHeaders(spec)) {
    warnings.push(
      `spec ${spec} cannot send a header, so the token is in the URL, ` +
        "which Ignition writes to the node's console and journal",
    )
  }
  if (INSTALLERS_SECRET.test(secret)) {
    warnings.push(`the installer's Secret is named ${secret}; replacing it moves every MachineSet that uses it at once`)
  }
  return warnings
}

function warningsOfAuthorities(certificates: X509Certificate[], { ca, spec, secret, ownCa }: StubRequest): string[] {
  const expired = certificates.filter((certificate) => endOf(certificate) <= Date.now())
  const warnings = expired.map(
    (certificate) => `the CA ${subjectOf(certificate)} in ${ca} expired on ${minuteOf(endOf(certificate))}`,
  )
  if (isSpec2(spec) && certificates.length > 1 && secret !== undefined && !ownCa) {
    warnings.push(
      'spec 2 needs an entry for each CA, and the operator does not rotate the CAs of a Secret with several',
    )
  }
  return warnings
}

/** The operator replaces the CA of every user-data Secret that is not exempt, whichever CA it holds. */
function warningsOfRotation(certificates: X509Certificate[], { ca, ownCa, secret }: StubRequest): string[] {
  const isRotated = secret !== undefined && ca !== undefined && !ownCa
  if (!isRotated || certificates.some(({ subject }) => CLUSTER_CA_SUBJECT.test(subject))) return []
  return [
    `${ca} does not look like the CA of the stock server, which the operator will put in its place\n` +
      '  Add --own-ca if this server has a certificate of its own.',
  ]
}

export const warningsOfStub = (request: StubRequest, certificates: X509Certificate[]): string[] => [
  ...warningsFor(request),
  ...warningsOfAuthorities(certificates, request),
  ...warningsOfRotation(certificates, request),
]
