import { getCiphers, type SecureVersion } from 'node:tls'
import type { TlsProfile } from '../../schemas/kubernetes.js'

export interface TlsSettings {
  minVersion: SecureVersion
  ciphers: string
}

export interface TlsFlags {
  minVersion?: string
  cipherSuites?: string[]
}

const VERSIONS = new Map<string, SecureVersion>([
  ['VersionTLS10', 'TLSv1'],
  ['VersionTLS11', 'TLSv1.1'],
  ['VersionTLS12', 'TLSv1.2'],
  ['VersionTLS13', 'TLSv1.3'],
])

const ecdhe = (...suites: string[]): string[] =>
  suites.flatMap((suite) => [`ECDHE-ECDSA-${suite}`, `ECDHE-RSA-${suite}`])
const TLS_1_3 = ['TLS_AES_128_GCM_SHA256', 'TLS_AES_256_GCM_SHA384', 'TLS_CHACHA20_POLY1305_SHA256']
const GCM = ['AES128-GCM-SHA256', 'AES256-GCM-SHA384']
const INTERMEDIATE = { minTLSVersion: 'VersionTLS12', ciphers: [...TLS_1_3, ...ecdhe(...GCM, 'CHACHA20-POLY1305')] }
const OLD_CIPHERS = [
  ...ecdhe('AES128-SHA256', 'AES128-SHA', 'AES256-SHA384', 'AES256-SHA'),
  ...GCM,
  'AES128-SHA256',
  'AES256-SHA256',
  'AES128-SHA',
  'AES256-SHA',
]

/** OpenShift's profiles. */
const PROFILES = new Map([
  ['Old', { minTLSVersion: 'VersionTLS10', ciphers: [...INTERMEDIATE.ciphers, ...OLD_CIPHERS] }],
  ['Intermediate', INTERMEDIATE],
  ['Modern', { minTLSVersion: 'VersionTLS13', ciphers: TLS_1_3 }],
])

/** Real suites that are never offered, whoever lists them. */
const BROKEN = /3DES|DES-CBC3|RC4/

/** Node takes IANA names for TLS 1.3 and OpenSSL names for the rest. */
function nodeName(suite: string): string {
  if (!suite.includes('_WITH_')) return suite
  return suite
    .replace(/^TLS_(RSA_WITH_)?|WITH_|CBC_/g, '')
    .replace(/AES_(\d+)/, 'AES$1')
    .replace('POLY1305_SHA256', 'POLY1305')
    .replaceAll('_', '-')
}

function usable(suites: string[] | undefined, warn: (message: string) => void): string[] | undefined {
  const known = new Set(getCiphers())
  const offered = (suites ?? []).filter((suite) => !BROKEN.test(suite))
  const unknown = offered.filter((suite) => !known.has(nodeName(suite).toLowerCase()))
  if (unknown.length === 0 && offered.length > 0) return offered.map(nodeName)
  if (suites?.length)
    warn(
      `${unknown.length > 0 ? `unknown TLS cipher suites ${unknown.join(', ')}` : 'no TLS cipher suite that is listed is safe'}; using those of the Intermediate profile`,
    )
  return undefined
}

/** A flag that is given wins over the profile. What is bad or empty falls back to Intermediate. */
export function tlsSettings(flags: TlsFlags, profile: TlsProfile, warn: (message: string) => void): TlsSettings {
  const chosen = profile?.type === 'Custom' ? profile.custom : PROFILES.get(profile?.type || 'Intermediate')
  if (!chosen) warn('the TLS profile is not Old, Intermediate, Modern or a filled Custom; using Intermediate')
  const version = flags.minVersion || chosen?.minTLSVersion || INTERMEDIATE.minTLSVersion
  if (!VERSIONS.has(version)) warn(`unknown TLS version ${version}; using ${INTERMEDIATE.minTLSVersion}`)
  const minVersion = VERSIONS.get(version) ?? 'TLSv1.2'
  // Modern has no suite for an older version that the flag lets in.
  const ofProfile = profile?.type === 'Modern' && minVersion !== 'TLSv1.3' ? INTERMEDIATE.ciphers : chosen?.ciphers
  const suites = usable(flags.cipherSuites?.length ? flags.cipherSuites : ofProfile, warn) ?? INTERMEDIATE.ciphers
  return {
    minVersion,
    ciphers: [
      // As in Go, a list of TLS 1.2 suites does not turn TLS 1.3 off.
      ...(suites.some((suite) => suite.startsWith('TLS_')) ? [] : TLS_1_3),
      ...suites,
      // OpenSSL 3 speaks TLS 1.0 and 1.1 only at this level.
      ...(minVersion === 'TLSv1' || minVersion === 'TLSv1.1' ? ['@SECLEVEL=0'] : []),
    ].join(':'),
  }
}
