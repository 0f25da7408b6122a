import { constants, createPrivateKey, X509Certificate } from 'node:crypto'
import { createSecureContext, getCiphers, type SecureContext, type SecureVersion } from 'node:tls'
import type { Logger } from 'pino'
import type { TlsProfile } from '../../schemas/kubernetes.js'
import { UserError, valueOrThrow } from '../core/errors.js'
import type { Finding } from '../core/finding.js'
import { decodeText } from '../documents/text.js'
import type { Contents } from '../files/read.js'
import { FileSet } from '../files/watch.js'
import { certificatesIn } from '../pointer/read.js'
import { endOf, findingsOfOwn } from '../pointer/trust.js'

// The versions, cipher suites and certificate of a TLS port.

export interface TlsSettings {
  minVersion: SecureVersion
  ciphers: string
}

export interface TlsFlags {
  minVersion?: string
  cipherSuites?: string[]
}

type Warn = (message: string) => void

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
const BROKEN_SUITE = /3DES|DES-CBC3|RC4/
const WORDS_THAT_OPENSSL_OMITS = /^TLS_(RSA_WITH_)?|WITH_|CBC_/g
const AES_KEY_SIZE = /AES_(\d+)/

/** Node takes IANA names for TLS 1.3 and OpenSSL names for the rest. */
function nodeName(suite: string): string {
  if (!suite.includes('_WITH_')) return suite
  const shortened = suite.replace(WORDS_THAT_OPENSSL_OMITS, '').replace('POLY1305_SHA256', 'POLY1305')
  return shortened.replace(AES_KEY_SIZE, 'AES$1').replaceAll('_', '-')
}

/** The listed suites under Node's names, or those of the Intermediate profile if the list cannot be used. */
function usableSuites(listed: string[], warn: Warn): string[] {
  const known = new Set(getCiphers())
  const safe = listed.filter((suite) => !BROKEN_SUITE.test(suite))
  const unknown = safe.filter((suite) => !known.has(nodeName(suite).toLowerCase()))
  if (safe.length > 0 && unknown.length === 0) return safe.map(nodeName)

  const fallback = 'using those of the Intermediate profile'
  if (unknown.length > 0) warn(`unknown TLS cipher suites ${unknown.join(', ')}; ${fallback}`)
  else if (listed.length > 0) warn(`no TLS cipher suite that is listed is safe; ${fallback}`)
  return INTERMEDIATE.ciphers
}

function cipherString(suites: string[], minVersion: SecureVersion): string {
  const parts = [...suites]
  // As in Go, a list of TLS 1.2 suites does not turn TLS 1.3 off.
  if (!suites.some((suite) => suite.startsWith('TLS_'))) parts.unshift(...TLS_1_3)
  // OpenSSL 3 speaks TLS 1.0 and 1.1 only at this level.
  if (minVersion === 'TLSv1' || minVersion === 'TLSv1.1') parts.push('@SECLEVEL=0')
  return parts.join(':')
}

/** A flag that is given wins over the profile. What is bad or empty falls back to Intermediate. */
export function tlsSettings(flags: TlsFlags, profile: TlsProfile, warn: Warn): TlsSettings {
  const chosen = profile?.type === 'Custom' ? profile.custom : PROFILES.get(profile?.type || 'Intermediate')
  if (!chosen) warn('the TLS profile is not Old, Intermediate, Modern or a filled Custom; using Intermediate')

  const version = flags.minVersion || chosen?.minTLSVersion || INTERMEDIATE.minTLSVersion
  if (!VERSIONS.has(version)) warn(`unknown TLS version ${version}; using ${INTERMEDIATE.minTLSVersion}`)
  const minVersion = VERSIONS.get(version) ?? 'TLSv1.2'

  // Modern has no suite for an older version that the flag lets in.
  const ofProfile = profile?.type === 'Modern' && minVersion !== 'TLSv1.3' ? INTERMEDIATE.ciphers : chosen?.ciphers
  const listed = flags.cipherSuites?.length ? flags.cipherSuites : ofProfile
  return { minVersion, ciphers: cipherString(usableSuites(listed ?? [], warn), minVersion) }
}

interface Pair {
  context: SecureContext
  /** Its own certificate first. */
  chain: X509Certificate[]
  /** Seconds since 1970. */
  expiry: number
}

/** A serving certificate that follows its files. */
export interface Certificate {
  context: () => SecureContext
  chain: () => X509Certificate[]
  expiry: () => number
  /** What no client would accept in it. */
  findings: () => Finding[]
  close: () => void
}

/** Renegotiation would let a client make the server repeat the costly part of a handshake. */
const SERVER_OPTIONS = { honorCipherOrder: true, secureOptions: constants.SSL_OP_NO_RENEGOTIATION }

function attempt<T>(action: () => T, problem: string): T {
  try {
    return action()
  } catch {
    throw new UserError(problem)
  }
}

function loadPair(
  files: ReadonlyMap<string, Contents>,
  certFile: string,
  keyFile: string,
  settings: TlsSettings,
): Pair {
  const [cert = '', key = ''] = [certFile, keyFile].map((file) => {
    const contents = files.get(file)
    return contents && decodeText(valueOrThrow(contents))
  })
  const leaf = attempt(() => new X509Certificate(cert), `${certFile} is not a PEM certificate`)
  const privateKey = attempt(() => createPrivateKey(key), `${keyFile} is not an unencrypted PEM private key`)
  if (!leaf.checkPrivateKey(privateKey)) throw new UserError(`${keyFile} is not the key of ${certFile}`)
  const context = attempt(
    () => createSecureContext({ ...SERVER_OPTIONS, ...settings, cert, key }),
    `${certFile} cannot be used: its chain is damaged, or its key is too weak`,
  )
  return { context, chain: certificatesIn(cert), expiry: endOf(leaf) / 1000 }
}

/** Fails if the pair is broken now. Later, a broken or half-written pair leaves the old one in use. */
export async function watchCertificate(
  certFile: string,
  keyFile: string,
  settings: TlsSettings,
  log: Logger,
): Promise<Certificate> {
  let pair: Pair
  const watched = await FileSet.of([certFile, keyFile], (files) => {
    try {
      pair = loadPair(files, certFile, keyFile, settings)
      log.info({ file: certFile }, 'the certificate was reloaded')
    } catch (error) {
      log.warn({ cause: (error as Error).message }, 'the certificate changed but cannot be used; keeping the old one')
    }
  })
  try {
    pair = loadPair(watched.files, certFile, keyFile, settings)
  } catch (error) {
    watched.close()
    throw error
  }
  return {
    context: () => pair.context,
    chain: () => pair.chain,
    expiry: () => pair.expiry,
    findings: () => pair.chain.slice(0, 1).flatMap((own) => findingsOfOwn(own, certFile, Date.now())),
    close: () => watched.close(),
  }
}
