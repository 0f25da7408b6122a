import { once } from 'node:events'
import { createServer, type AddressInfo, type Socket } from 'node:net'
import { TLSSocket } from 'node:tls'
import { causeOf, codeOf, UserError } from '../../core/errors.js'
import type { ConnectionObserver } from '../../telemetry/connections.js'
import { addressMatcher, unmapped, type Subnet } from '../subnets.js'
import type { Certificate } from '../tls.js'
import { readProxyHeader } from './proxy-protocol.js'

// All that comes before HTTP on a port: accepting a connection, its PROXY header, and its TLS handshake.

export const CONNECTION_LIMITS = {
  headerBytes: 16 * 1024,
  connections: 8192,
  /** Pipelined requests that wait for their turn, on all connections of a port. */
  waitingRequests: 4096,
  /** For the PROXY header, for the TLS handshake, for the request, and between requests. */
  idleMs: 15_000,
  /** For a client that takes no more of its answer. */
  stallMs: 120_000,
}

export interface PortOptions {
  /** Undefined for every address, IPv4 and IPv6. */
  host: string | undefined
  port: number
  /** With a certificate the port speaks TLS. */
  certificate?: Certificate
  limits: typeof CONNECTION_LIMITS
  /** The peers that begin each connection with a PROXY header. */
  trustedProxies: Subnet[]
  observer: ConnectionObserver
}

interface Acceptor {
  address: AddressInfo
  /** Closes the port, and every connection. */
  close: () => void
}

export class PortTaken extends UserError {}

const addresses = new WeakMap<Socket, string>()

/** The peer's address, or the one that a trusted proxy gave. */
export const addressOf = (socket: Socket): string => addresses.get(socket) ?? ''

/** Calls `serve` with each connection once it is ready for HTTP. */
export async function acceptConnections(options: PortOptions, serve: (socket: Socket) => void): Promise<Acceptor> {
  const { host, port, certificate, limits, observer } = options
  const isTrustedProxy = addressMatcher(options.trustedProxies)
  const open = new Set<Socket>()

  function begin(connection: Socket, address: string, proxyHeaderBytes = 0): void {
    const secureContext = certificate?.context()
    const socket = secureContext
      ? new TLSSocket(connection, { isServer: true, secureContext, ALPNProtocols: ['http/1.1'] })
      : connection
    addresses.set(socket, address)
    if (!secureContext) return serve(socket)

    let failure = 'ECONNRESET'
    const noteFailure = (error: Error): void => void (failure = codeOf(error) ?? '')
    const timer = setTimeout(() => socket.destroy(), limits.idleMs)
    function reportFailure(): void {
      clearTimeout(timer)
      const isProbe = connection.bytesRead <= proxyHeaderBytes
      if (server.listening && !isProbe) observer.handshakeFailed(address, failure)
    }
    socket.on('error', noteFailure).once('close', reportFailure)
    socket.once('secure', () => {
      clearTimeout(timer)
      serve(socket.off('close', reportFailure))
    })
  }

  function accept(connection: Socket): void {
    // A peer that has no address has left already, as a load balancer's health check does.
    if (connection.remoteAddress === undefined) return void connection.destroy()
    const peer = unmapped(connection.remoteAddress)
    open.add(connection)
    connection.once('close', () => open.delete(connection))
    if (!isTrustedProxy(peer)) return begin(connection, peer)
    readProxyHeader(connection, limits.idleMs, (header) => {
      if (header) return begin(connection, unmapped(header.client ?? peer), header.length)
      observer.dropped(peer, 'no-proxy-header')
      connection.destroy()
    })
  }

  const server = createServer({ noDelay: true, allowHalfOpen: !certificate }, accept)
  server.maxConnections = limits.connections
  server.on('drop', (peer) => observer.dropped(unmapped(peer?.remoteAddress ?? ''), 'too-many-connections'))
  await once(server.listen({ host, port, backlog: CONNECTION_LIMITS.connections }), 'listening').catch((error) => {
    const message = `cannot listen on ${host ?? 'every address'}, port ${port}: ${causeOf(error)}`
    throw codeOf(error) === 'EADDRINUSE' ? new PortTaken(message) : new UserError(message)
  })
  // One accept that fails must not end the server.
  server.on('error', () => undefined)

  function close(): void {
    server.close()
    for (const connection of open) connection.destroy()
  }
  return { address: server.address() as AddressInfo, close }
}
