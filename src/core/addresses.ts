import { isIPv6, SocketAddress } from 'node:net'

/** Names ignore case, and an IPv6 address has several spellings. */
export const normalAddress = (name: string): string =>
  isIPv6(name) ? new SocketAddress({ address: name, family: 'ipv6' }).address : name.toLowerCase()
