import { isIP, SocketAddress, type Socket } from 'node:net'

// The header with which a load balancer that passes TCP through names its client. Version 1 is text, and 2 is binary.

export interface ProxyHeader {
  length: number
  /** Absent when the balancer speaks for itself, as in a health check. */
  client?: string
}

/** `incomplete` while more bytes may still make a header. */
type Parsed = ProxyHeader | 'incomplete' | 'invalid'

const V1_SIGNATURE = Buffer.from('PROXY ')
const V1_LONGEST = 107
const V1_ADDRESSES = /^PROXY TCP([46]) ([\d.:a-fA-F]+) [\d.:a-fA-F]+ \d{1,5} \d{1,5}$/
const V1_UNKNOWN = /^PROXY UNKNOWN( |$)/
const LINE_END = '\r\n'

const V2_SIGNATURE = Buffer.from('\r\n\r\n\0\r\nQUIT\n')
const V2_OFFSETS = { command: 12, transport: 13, length: 14, addresses: 16 }
const V2_COMMANDS = { local: 0x20, proxy: 0x21 }
const V2_TRANSPORTS = { tcp4: 0x11, tcp6: 0x21 }
const PORTS_BYTES = 4

function ipv6Of(bytes: Buffer): string {
  const groups = Array.from({ length: 8 }, (_, index) => bytes.readUInt16BE(2 * index).toString(16))
  return groups.join(':')
}

/** In the short form in which sockets and Nodes give an address. */
const canonical = (address: string): string =>
  isIP(address) === 6 ? new SocketAddress({ address, family: 'ipv6' }).address : address

function parseV1(bytes: Buffer): Parsed {
  const end = bytes.subarray(0, V1_LONGEST).indexOf(LINE_END)
  if (end < 0) return bytes.length < V1_LONGEST ? 'incomplete' : 'invalid'
  const line = bytes.toString('latin1', 0, end)
  const length = end + LINE_END.length
  if (V1_UNKNOWN.test(line)) return { length }
  const [, version, client = ''] = V1_ADDRESSES.exec(line) ?? []
  return isIP(client) === Number(version) ? { length, client: canonical(client) } : 'invalid'
}

function parseV2(bytes: Buffer): Parsed {
  if (bytes.length < V2_OFFSETS.addresses) return 'incomplete'
  const length = V2_OFFSETS.addresses + bytes.readUInt16BE(V2_OFFSETS.length)
  if (bytes.length < length) return 'incomplete'
  const command = bytes[V2_OFFSETS.command]
  if (command === V2_COMMANDS.local) return { length }
  if (command !== V2_COMMANDS.proxy) return 'invalid'

  const transport = bytes[V2_OFFSETS.transport]
  if (transport !== V2_TRANSPORTS.tcp4 && transport !== V2_TRANSPORTS.tcp6) return { length }
  const addressBytes = transport === V2_TRANSPORTS.tcp4 ? 4 : 16
  const addresses = bytes.subarray(V2_OFFSETS.addresses, length)
  if (addresses.length < 2 * addressBytes + PORTS_BYTES) return 'invalid'
  const source = addresses.subarray(0, addressBytes)
  return { length, client: transport === V2_TRANSPORTS.tcp4 ? source.join('.') : canonical(ipv6Of(source)) }
}

function mayStartWith(bytes: Buffer, signature: Buffer): boolean {
  const length = Math.min(bytes.length, signature.length)
  return bytes.subarray(0, length).equals(signature.subarray(0, length))
}

export function parseProxyHeader(bytes: Buffer): Parsed {
  if (mayStartWith(bytes, V1_SIGNATURE)) return parseV1(bytes)
  if (mayStartWith(bytes, V2_SIGNATURE)) return parseV2(bytes)
  return 'invalid'
}

/**
 * Takes the header off a connection, and leaves what follows it to be read. Calls back without a header if the peer
 * sends something else. A peer that leaves or stays silent is closed without a call.
 */
export function readProxyHeader(socket: Socket, limitMs: number, onRead: (header?: ProxyHeader) => void): void {
  const close = (): void => void socket.destroy()
  const timer = setTimeout(close, limitMs)
  let received = Buffer.alloc(0)

  function onReadable(): void {
    const chunk = socket.read() as Buffer | null
    if (!chunk) return
    received = Buffer.concat([received, chunk])
    const header = parseProxyHeader(received)
    if (header === 'incomplete') return
    clearTimeout(timer)
    socket.off('readable', onReadable).off('end', close)
    if (header === 'invalid') return onRead()
    socket.unshift(received.subarray(header.length))
    onRead(header)
  }

  socket.on('readable', onReadable).on('end', close).on('error', close)
  socket.once('close', () => clearTimeout(timer))
}
