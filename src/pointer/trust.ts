// Whether Ignition, given a pointer config, would accept the server's certificate.
import type { X509Certificate } from 'node:crypto'
import { isIP } from 'node:net'
import { type Finding, finding } from '../core/finding.js'
import { isSpec2 } from '../core/versions.js'
import { minuteOf } from '../core/wording.js'
import type { Pointer } from './read.js'

/** What is known of the certificate that the server presents. */
export interface ServerIdentity {
  /** Its own certificate, and then any intermediates. Empty if they cannot be seen. */
  chain: X509Certificate[]
  /** The cluster's published CAs, one of which signs it. They stand in for a chain that cannot be seen. */
  authorities: X509Certificate[]
}

/** Why a machine would not get its config, or why that cannot be told. */
export interface JoinProblem {
  verdict: 'failing' | 'unknown'
  reason: string
  remedy: string
}

type Trusting = Pick<Pointer, 'spec' | 'authorities'>

export interface Expiry {
  what: string
  time: number
  remedy: string
}

export interface Trust {
  joinProblem?: JoinProblem
  /** The first of the certificates that it rests on to expire. */
  expiry?: Expiry
}

export const RENEW_POINTER =
  "Put the server's current CA into the pointer config. " +
  'For the Secrets of a cluster, run: oc adm ocp-certificates update-ignition-ca-bundle-for-machine-config-server'

const RENEW_CERTIFICATE =
  'Renew the serving certificate. If its CA changes too, renew every pointer config outside the cluster. In a cluster, run: oc adm ocp-certificates regenerate-machine-config-server-serving-cert'

const SHOW_CERTIFICATE =
  `Run \`check\` as a user who may read the Secret machine-config-server-tls, on a must-gather, or with a dump of that Secret. ` +
  'Or try the pointer config with `probe`.'

/** The extended key usages serverAuth and any. */
const SERVER_USAGES = ['1.3.6.1.5.5.7.3.1', '2.5.29.37.0']

const failing = (reason: string, remedy: string): Trust => ({ joinProblem: { verdict: 'failing', reason, remedy } })
const unknown = (reason: string, remedy: string): Trust => ({ joinProblem: { verdict: 'unknown', reason, remedy } })

export const endOf = (certificate: X509Certificate): number => Date.parse(certificate.validTo)
export const subjectOf = ({ subject }: X509Certificate): string => (subject || 'no subject').replaceAll('\n', ', ')

const expiryOfCa = (ca: X509Certificate): Expiry => ({
  what: `its CA (${subjectOf(ca)})`,
  time: endOf(ca),
  remedy: RENEW_POINTER,
})

export const expiryOfServing = (certificate: X509Certificate): Expiry => ({
  what: 'the serving certificate',
  time: endOf(certificate),
  remedy: RENEW_CERTIFICATE,
})

const lastToExpire = (certificates: X509Certificate[]): X509Certificate | undefined =>
  certificates.toSorted((a, b) => endOf(b) - endOf(a))[0]

const signed = (issuer: X509Certificate, certificate: X509Certificate): boolean =>
  issuer.ca && certificate.checkIssued(issuer) && certificate.verify(issuer.publicKey)

/** A CA that was renewed with the same key still verifies what the old one signed. */
const isSameCa = (a: X509Certificate, b: X509Certificate): boolean =>
  a.subject === b.subject && a.publicKey.equals(b.publicKey)

/** The server's certificate, and each intermediate that leads on from it. */
function certificationPathOf(chain: X509Certificate[]): X509Certificate[] {
  const path = chain.slice(0, 1)
  for (const certificate of path) {
    const issuer = chain.find((other) => !path.includes(other) && signed(other, certificate))
    if (issuer) path.push(issuer)
  }
  return path
}

/** The Go of a spec 2 Ignition still takes the common name of a certificate that has no other name. */
function hasName(certificate: X509Certificate, host: string, spec: string): boolean {
  if (isIP(host)) return certificate.checkIP(host) !== undefined
  const subject = isSpec2(spec) && !certificate.subjectAltName ? 'default' : 'never'
  return certificate.checkHost(host, { subject, partialWildcards: false }) !== undefined
}

function withExpiries(expiries: Expiry[], now: number): Trust {
  const [first] = expiries.toSorted((a, b) => a.time - b.time)
  if (first && first.time <= now) return failing(`${first.what} expired on ${minuteOf(first.time)}`, first.remedy)
  return { expiry: first }
}

function whyNoneFits(pointer: Trusting, fits: (ca: X509Certificate) => boolean, what: string): Trust {
  if (pointer.authorities.includes(undefined)) {
    return unknown('it fetches a CA from a URL, so that CA cannot be seen', 'Try the pointer config with `probe`.')
  }
  if (pointer.authorities.flatMap((entry) => entry ?? []).some(fits)) {
    const reason = 'the CA that it needs is not the first of its entry, and a spec 2 Ignition reads only the first'
    return failing(reason, 'Give each CA an entry of its own in certificateAuthorities, as `stub` does.')
  }
  return failing(`no CA of its pointer config ${what}`, RENEW_POINTER)
}

function trustInChain(
  pointer: Trusting,
  trusted: X509Certificate[],
  host: string,
  path: X509Certificate[],
  now: number,
): Trust {
  const vouchesFor = (ca: X509Certificate, certificate: X509Certificate): boolean =>
    ca.raw.equals(certificate.raw) || signed(ca, certificate)
  const fits = (ca: X509Certificate): boolean => path.some((certificate) => vouchesFor(ca, certificate))
  const ca = lastToExpire(trusted.filter(fits))
  if (!ca) return whyNoneFits(pointer, fits, 'signed the serving certificate')
  const used = path.slice(0, path.findIndex((certificate) => vouchesFor(ca, certificate)) + 1)
  const [own] = used
  if (own && !hasName(own, host, pointer.spec)) {
    const reason = `the serving certificate is not valid for ${host}, but for ${own.subjectAltName ?? 'no name'}`
    return failing(reason, 'Use one of its names in the pointer config, or issue a certificate that has this one.')
  }
  if (own?.keyUsage && !own.keyUsage.some((usage) => SERVER_USAGES.includes(usage))) {
    return failing('the serving certificate is not for a server: it lacks the usage serverAuth', RENEW_CERTIFICATE)
  }
  const early = [ca, ...used].find(({ validFrom }) => Date.parse(validFrom) > now)
  if (early)
    return failing(
      `the certificate ${subjectOf(early)} is not valid yet`,
      'Check the clock of the host that issued it.',
    )
  return withExpiries([expiryOfCa(ca), ...used.map(expiryOfServing)], now)
}

/** Any CA of the cluster that is still valid may be the one that signs. */
function trustInAuthorities(
  pointer: Trusting,
  trusted: X509Certificate[],
  published: X509Certificate[],
  now: number,
): Trust {
  const fits = (ca: X509Certificate): boolean => published.some((other) => isSameCa(ca, other))
  const ca = lastToExpire(trusted.filter(fits))
  if (!ca) return whyNoneFits(pointer, fits, "is one of the server's")
  const judged = withExpiries([expiryOfCa(ca)], now)
  const lacksOne = published.some((other) => endOf(other) > now && !trusted.some((own) => isSameCa(own, other)))
  if (judged.joinProblem || !lacksOne) return judged
  return {
    ...judged,
    ...unknown("it has only some of the server's CAs, and which one signs cannot be seen", RENEW_POINTER),
  }
}

/** For one https URL of a pointer config. */
export function trustOf(pointer: Trusting, host: string, { chain, authorities }: ServerIdentity, now: number): Trust {
  const trusted = pointer.authorities.flatMap((entry = []) => (isSpec2(pointer.spec) ? entry.slice(0, 1) : entry))
  if (chain.length > 0) return trustInChain(pointer, trusted, host, certificationPathOf(chain), now)
  if (authorities.length > 0) return trustInAuthorities(pointer, trusted, authorities, now)
  const last = pointer.authorities.includes(undefined) ? undefined : lastToExpire(trusted)
  const judged = withExpiries(last ? [expiryOfCa(last)] : [], now)
  return judged.joinProblem
    ? judged
    : { ...judged, ...unknown('the serving certificate and its CA cannot be seen', SHOW_CERTIFICATE) }
}

/** What is wrong with a server's own certificate, for every client. */
export function findingsOfOwn(certificate: X509Certificate, file: string, now: number): Finding[] {
  const place = { file, path: [] }
  const findings: Finding[] = []
  if (endOf(certificate) <= now) {
    const message = `expired on ${minuteOf(endOf(certificate))}, so no client accepts it`
    findings.push(finding('error', 'bad-certificate', message, place))
  }
  if (!certificate.subjectAltName) {
    const message = 'has no subject alternative name (SAN), so no spec 3 Ignition accepts it'
    findings.push(finding('warning', 'bad-certificate', message, place))
  }
  return findings
}
