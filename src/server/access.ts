import { createHash, timingSafeEqual } from 'node:crypto'
import { LRUCache } from 'lru-cache'
import pLimit from 'p-limit'
import type { Logger } from 'pino'
import type { Guard, ReadGuard } from '../../routes/lib/guard.js'
import { causeOf } from '../core/errors.js'
import { describe, type Finding, problem, type Problem } from '../core/finding.js'
import { parseTokens } from '../files/credentials.js'
import type { Contents } from '../files/read.js'
import { FileSet } from '../files/watch.js'
import type { Api } from '../kubernetes/api.js'
import { limitedWarnings } from '../telemetry/log.js'
import type { ServerOptions } from './options.js'
import { addressMatcher, parseSubnet } from './subnets.js'

// Who may fetch configs, and who may read the metrics port.

export interface Access {
  guard: Guard | undefined
  readGuard: ReadGuard | undefined
  /** Why the token file lets nobody in. */
  errors: () => Finding[]
  close: () => void
}

interface TokenFile {
  fingerprints: Buffer[]
  errors: Finding[]
}

interface TokenReview {
  status: { authenticated?: boolean; user?: { username: string; uid?: string; groups?: string[]; extra?: object } }
}

const ADDRESS_DENIED = problem('address-denied', 'the address of this connection is not in an allowed network')
const TOKEN_MISSING = problem('token-missing', 'the request has no token')
const TOKEN_UNKNOWN = problem('token-unknown', 'this server does not know the token, or not yet')

const CREDENTIALS_MISSING = problem('credentials-missing', 'the request has no token that the API server accepts')
const NOT_REVIEWED = problem('not-ready', 'the API server cannot check the credentials; the log says why')

const TOKEN_REVIEWS = '/apis/authentication.k8s.io/v1/tokenreviews'
const ACCESS_REVIEWS = '/apis/authorization.k8s.io/v1/subjectaccessreviews'
const REVIEW_CACHE = { max: 1000, ttl: 10_000 }
/** Anyone who reaches the port can cause a review, and must not flood the API server. */
const CONCURRENT_REVIEWS = 4

const BEARER = /^Bearer +(\S.*)$/i
const BASIC = /^Basic +(\S+)$/i
const PASSWORD = /^[^:]*:(.+)$/s

/** Digests all have one length, so comparing them reveals nothing about the length of a token. */
const fingerprint = (token: string): Buffer => createHash('sha256').update(token).digest()

/** Browsers and specs 2.2, 2.3 and 3.0 cannot send a header of their own, so the token may be a Basic password. */
function tokenOf(authorization = ''): string | undefined {
  const credentials = BASIC.exec(authorization)?.[1]
  if (credentials === undefined) return BEARER.exec(authorization)?.[1]
  return PASSWORD.exec(Buffer.from(credentials, 'base64').toString())?.[1]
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

  const guard: Guard = (_address, authorization) => {
    const token = tokenOf(authorization)
    if (token === undefined) return TOKEN_MISSING
    const given = fingerprint(token)
    const known = watched.files.get(file)?.fingerprints ?? []
    // Every token is compared, so the time taken does not reveal which one matched.
    const matching = known.filter((candidate) => timingSafeEqual(candidate, given))
    return matching.length > 0 ? undefined : TOKEN_UNKNOWN
  }
  // The status page names nodes and Secrets.
  const readGuard: ReadGuard = async (path, authorization) =>
    path === '/status' ? guard('', authorization) : undefined
  return { guard, readGuard, errors, close: () => watched.close() }
}

/** Asks the API server whose token this is, and whether that user may get the path. */
async function review(api: Api, path: string, token: string): Promise<Problem | undefined> {
  const { status } = await api.call<TokenReview>('POST', TOKEN_REVIEWS, { body: { spec: { token } } })
  if (!status.authenticated || !status.user) return CREDENTIALS_MISSING
  const { username, uid, groups, extra } = status.user
  const spec = { user: username, uid, groups, extra, nonResourceAttributes: { verb: 'get', path } }
  const access = await api.call<{ status: { allowed: boolean } }>('POST', ACCESS_REVIEWS, { body: { spec } })
  return access.status.allowed ? undefined : problem('credentials-denied', `${username} may not get ${path}`)
}

function clusterGuard(api: Api, log: Logger): ReadGuard {
  const limit = pLimit(CONCURRENT_REVIEWS)
  const warn = limitedWarnings(log, 'cannot check the credentials of a request to the metrics port')
  const reviews = new LRUCache<string, Promise<Problem | undefined>>(REVIEW_CACHE)
  return async (path, authorization) => {
    const token = tokenOf(authorization)
    if (token === undefined) return CREDENTIALS_MISSING
    const key = `${path} ${fingerprint(token).toString('hex')}`
    const unreviewed = (error: unknown): Problem => {
      warn(causeOf(error), { cause: causeOf(error) })
      reviews.delete(key)
      return NOT_REVIEWED
    }
    const cached = reviews.get(key)
    if (cached) return cached
    const verdict = limit(review, api, path, token).catch(unreviewed)
    reviews.set(key, verdict)
    return verdict
  }
}

const ONLY_LOOPBACK = problem(
  'address-denied',
  'without a guard, /status is shown only to clients on the same host',
  'Use `oc port-forward`, or start the server with --metrics-auth or --token-file.',
)
const isLoopback = addressMatcher(['127.0.0.0/8', '::1/128'].flatMap((network) => parseSubnet(network) ?? []))

const loopbackGuard: ReadGuard = async (path, _authorization, address) =>
  path === '/status' && !isLoopback(address) ? ONLY_LOOPBACK : undefined

const OPEN_ACCESS: Access = { guard: undefined, readGuard: undefined, errors: () => [], close: () => undefined }

/** The guards that were asked for. For a config, a client must pass both that of addresses and that of tokens. */
export async function openAccess(options: ServerOptions, log: Logger): Promise<Access> {
  const { allowedSubnets, tokenFile, metricsAuth, api } = options
  const byToken = tokenFile === undefined ? OPEN_ACCESS : await tokenAccess(tokenFile, log)
  const withoutCredentials = byToken.readGuard ?? (options.hidesStatus ? loopbackGuard : undefined)
  const isAllowed = addressMatcher(allowedSubnets)
  const byAddressFirst: Guard = (address, authorization) =>
    isAllowed(address) ? byToken.guard?.(address, authorization) : ADDRESS_DENIED
  return {
    ...byToken,
    guard: allowedSubnets.length > 0 ? byAddressFirst : byToken.guard,
    // Every node has a token of the file, so those do not count where cluster credentials are asked for.
    readGuard: metricsAuth && api ? clusterGuard(api, log) : withoutCredentials,
  }
}
