import { BlockList, isIP, isIPv6 } from 'node:net'

export interface Subnet {
  address: string
  prefix: number
}

const ADDRESS_AND_PREFIX = /^([^/%]+)(?:\/(\d{1,3}))?$/
const ZONE = /%.*/
const MAPPED_IPV4_PREFIX = /^::ffff:(?=\d+\.)/i

/** The ways to name every address on purpose. */
const EVERYONE: Subnet[] = [
  { address: '0.0.0.0', prefix: 0 },
  { address: '::', prefix: 0 },
  { address: '::ffff:0.0.0.0', prefix: 96 },
]

const familyOf = (address: string): 'ipv4' | 'ipv6' => (isIPv6(address) ? 'ipv6' : 'ipv4')
const bitsOf = (address: string): number => (isIPv6(address) ? 128 : 32)

/** A dual-stack socket shows an IPv4 peer as `::ffff:10.0.0.1`. */
export const unmapped = (address: string): string => address.replace(MAPPED_IPV4_PREFIX, '')

/** Reads `10.0.0.0/16`, `fd00::/8`, or one address. */
export function parseSubnet(text: string): Subnet | undefined {
  const [, address = '', written] = ADDRESS_AND_PREFIX.exec(text.trim()) ?? []
  const prefix = Number(written ?? bitsOf(address))
  return isIP(address) && prefix <= bitsOf(address) ? { address, prefix } : undefined
}

/** Returns a test for the addresses in these networks. An IPv4 address and its mapped form count as one. */
export function addressMatcher(subnets: Subnet[]): (address: string) => boolean {
  if (subnets.length === 0) return () => false
  const list = new BlockList()
  for (const { address, prefix } of subnets) list.addSubnet(address, prefix, familyOf(address))
  return (address) => list.check(address.replace(ZONE, ''), familyOf(address))
}

/** Whether a network holds every IPv4 address without saying so, as `10.0.0.0/0` and `::ffff:10.0.0.0/8` do. */
export function holdsEveryoneByMistake(subnet: Subnet): boolean {
  const holds = addressMatcher([subnet])
  const isOwnAddress = addressMatcher([{ address: subnet.address, prefix: bitsOf(subnet.address) }])
  const isOnPurpose = EVERYONE.some(({ address, prefix }) => prefix === subnet.prefix && isOwnAddress(address))
  return holds('0.0.0.0') && holds('255.255.255.255') && !isOnPurpose
}
