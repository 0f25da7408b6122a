import { createHash, timingSafeEqual } from 'node:crypto'
import { BlockList, isIP, isIPv6 } from 'node:net'
import type { Logger } from 'pino'
import type { Guard } from '../../routes/lib/guard.js'
import type { Finding } from '../core/finding.js'
import { problem } from '../core/problem.js'
import { FileSet } from '../files/file-set.js'
import { parseTokens } from '../files/tokens.js'

export interface Subnet {
  address: string
  prefix: number
}

export interface Access {
  guard: Guard | undefined
  /** Why the token file lets nobody in. */
  errors: () => Finding[]
  close: () => void
}

const ADDRESS_DENIED = problem('address-denied', 'the address of this connection is not in an allowed network')
const TOKEN_MISSING = problem('token-missing', 'the request has no bearer token')
const TOKEN_UNKNOWN = problem('token-unknown', 'this server does not know the token, or not yet')

const familyOf = (address: string): 'ipv4' | 'ipv6' => (isIPv6(address) ? 'ipv6' : 'ipv4')

/** Digests have one length, so comparing them says nothing of a token's. */
const fingerprint = (token: string): Buffer => createHash('sha256').update(token).digest()

/** Reads `10.0.0.0/16`, `fd00::/8`, or one address. */
export function parseSubnet(text: string): Subnet | undefined {
  const [, address = '', prefix] = /^([^/%]+)(?:\/(\d{1,3}))?$/.exec(text.trim()) ?? []
  const bits = isIPv6(address) ? 128 : 32
  return isIP(address) && Number(prefix ?? bits) <= bits ? { address, prefix: Number(prefix ?? bits) } : undefined
}

function addressGuard(subnets: Subnet[]): Guard {
  // Node's list takes an IPv4 address and its mapped form as one.
  const allowed = new BlockList()
  for (const { address, prefix } of subnets) allowed.addSubnet(address, prefix, familyOf(address))
  return (address) => (allowed.check(address.replace(/%.*/, ''), familyOf(address)) ? undefined : ADDRESS_DENIED)
}

async function tokenGuard(file: string, log: Logger): Promise<Access & { guard: Guard }> {
  const watched = await FileSet.open<{ known: Buffer[]; errors: Finding[] }>(
    () => [file],
    (contents) => {
      const tokens = parseTokens(contents, file)
      if (!tokens.ok) {
        const errors = tokens.findings.map((found) => ({ ...found, message: `${found.message}; nobody is let in` }))
        return { known: [], errors }
      }
      log.info({ file, count: tokens.value.length }, 'the tokens were loaded')
      return { known: tokens.value.map(fingerprint), errors: [] }
    },
  )
  const guard: Guard = (_address, authorization) => {
    const token = /^Bearer +(\S.*)$/i.exec(authorization ?? '')?.[1]
    if (token === undefined) return TOKEN_MISSING
    const given = fingerprint(token)
    // Every token is compared, so the time does not say which one matched.
    return watched.files.get(file)?.known.filter((known) => timingSafeEqual(known, given)).length
      ? undefined
      : TOKEN_UNKNOWN
  }
  return { guard, errors: () => watched.files.get(file)?.errors ?? [], close: () => watched.close() }
}

/** The guards that were asked for, as one. A client must pass both. */
export async function openAccess(subnets: Subnet[], tokenFile: string | undefined, log: Logger): Promise<Access> {
  const byAddress = subnets.length > 0 ? addressGuard(subnets) : undefined
  const byToken = tokenFile === undefined ? undefined : await tokenGuard(tokenFile, log)
  return {
    guard:
      byAddress || byToken
        ? (address, authorization) => byAddress?.(address, authorization) ?? byToken?.guard(address, authorization)
        : undefined,
    errors: () => byToken?.errors() ?? [],
    close: () => byToken?.close(),
  }
}
