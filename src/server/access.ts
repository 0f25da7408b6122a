import { createHash, timingSafeEqual } from 'node:crypto'
import type { Logger } from 'pino'
import type { Guard } from '../../routes/lib/guard.js'
import { describe, type Finding } from '../core/finding.js'
import { problem } from '../core/problem.js'
import { FileSet } from '../files/watch.js'
import type { Contents } from '../files/read.js'
import { parseTokens } from '../files/credentials.js'
import { addressMatcher, type Subnet } from './subnets.js'

export interface Access {
  guard: Guard | undefined
  /** Why the token file lets nobody in. */
  errors: () => Finding[]
  close: () => void
}

interface TokenFile {
  fingerprints: Buffer[]
  errors: Finding[]
}

const ADDRESS_DENIED = problem('address-denied', 'the address of this connection is not in an allowed network')
const TOKEN_MISSING = problem('token-missing', 'the request has no token')
const TOKEN_UNKNOWN = problem('token-unknown', 'this server does not know the token, or not yet')

const BEARER = /^Bearer +(\S.*)$/i
const BASIC = /^Basic +(\S+)$/i
const PASSWORD = /^[^:]*:(.+)$/s

/** Digests all have one length, so comparing them reveals nothing about the length of a token. */
const fingerprint = (token: string): Buffer => createHash('sha256').update(token).digest()

/** Specs 2.2, 2.3 and 3.0 cannot send a header of their own, so the token may be the password of the URL. */
function tokenOf(authorization: string): string | undefined {
  const credentials = BASIC.exec(authorization)?.[1]
  if (credentials === undefined) return BEARER.exec(authorization)?.[1]
  return PASSWORD.exec(Buffer.from(credentials, 'base64').toString())?.[1]
}

function addressGuard(subnets: Subnet[]): Guard {
  const isAllowed = addressMatcher(subnets)
  return (address) => (isAllowed(address) ? undefined : ADDRESS_DENIED)
}

function loadTokens(contents: Contents, file: string, log: Logger): TokenFile {
  const tokens = parseTokens(contents, file)
  if (!tokens.ok) {
    const errors = tokens.findings.map((found) => ({ ...found, message: `${found.message}; nobody is let in` }))
    return { fingerprints: [], errors }
  }
  log.info({ file, count: tokens.value.length }, 'the tokens were loaded')
  return { fingerprints: tokens.value.map(fingerprint), errors: [] }
}

async function tokenAccess(file: string, log: Logger): Promise<Access> {
  const watched = await FileSet.open<TokenFile>(
    () => [file],
    (contents) => loadTokens(contents, file, log),
  )
  const errors = (): Finding[] => watched.files.get(file)?.errors ?? []
  for (const found of errors()) {
    log.warn({ file, cause: describe(found) }, 'no node can boot until the file of --token-file holds a token')
  }

  const guard: Guard = (_address, authorization = '') => {
    const token = tokenOf(authorization)
    if (token === undefined) return TOKEN_MISSING
    const given = fingerprint(token)
    const known = watched.files.get(file)?.fingerprints ?? []
    // Every token is compared, so the time taken does not reveal which one matched.
    const matching = known.filter((candidate) => timingSafeEqual(candidate, given))
    return matching.length > 0 ? undefined : TOKEN_UNKNOWN
  }
  return { guard, errors, close: () => watched.close() }
}

const OPEN_ACCESS: Access = { guard: undefined, errors: () => [], close: () => undefined }

/** The guards that were asked for, as one. A client must pass both. */
export async function openAccess(subnets: Subnet[], tokenFile: string | undefined, log: Logger): Promise<Access> {
  const byToken = tokenFile === undefined ? OPEN_ACCESS : await tokenAccess(tokenFile, log)
  if (subnets.length === 0) return byToken
  const byAddress = addressGuard(subnets)
  const guard: Guard = (address, authorization) =>
    byAddress(address, authorization) ?? byToken.guard?.(address, authorization)
  return { ...byToken, guard }
}
