import type { Server, Socket } from 'node:net'
import type { ConnectionObserver } from '../../telemetry/connections.js'
import { addressMatcher, unmapped, type Subnet } from '../subnets.js'
import type { Allowance, ConnectionLimits } from './limits.js'
import { readProxyHeader } from './proxy-protocol.js'

export interface ConnectionOptions {
  allowance: Allowance
  limits: ConnectionLimits
  /** The peers that begin each connection with a PROXY header. */
  trustedProxies: Subnet[]
  observer: ConnectionObserver
}

interface Peer {
  address: string
  proxyHeaderBytes: number
}

/** Node has no public way from a TLS socket to the connection under it, and a reset one no longer tells its peer. */
const connectionUnder = (socket: Socket): Socket => (socket as { _parent?: Socket | null })._parent ?? socket

/** The open connections of one port: which are let in, and whose each one is. */
export class Connections {
  readonly #open = new Set<Socket>()
  readonly #peers = new WeakMap<Socket, Peer>()
  readonly #isTrustedProxy: (address: string) => boolean

  constructor(private readonly options: ConnectionOptions) {
    this.#isTrustedProxy = addressMatcher(options.trustedProxies)
  }

  /** Steps in front of the server's own handling of a connection, since the PROXY header comes before TLS and HTTP. */
  admitTo(server: Server): void {
    const handlers = server.listeners('connection')
    server.removeAllListeners('connection')
    server.on('connection', (socket) => {
      this.#admit(socket, () => {
        for (const handler of handlers) handler.call(server, socket)
      })
    })
  }

  /** The peer's address, or the one that a trusted proxy gave. An HTTP header never has a part in it. */
  addressOf(socket: Socket): string {
    return this.#peers.get(connectionUnder(socket))?.address ?? ''
  }

  /** False for a probe that only connects, even through a proxy. */
  hasSentAnything(socket: Socket): boolean {
    const connection = connectionUnder(socket)
    return connection.bytesRead > (this.#peers.get(connection)?.proxyHeaderBytes ?? 0)
  }

  /** Unlike the HTTP server's own method, this also closes connections whose handshake is not done. */
  closeAll(): void {
    for (const socket of this.#open) socket.destroy()
  }

  #admit(socket: Socket, serve: () => void): void {
    const { allowance, limits, observer } = this.options
    // A peer that has no address has left already, as a load balancer's health check does.
    if (socket.remoteAddress === undefined) return void socket.destroy()
    const address = unmapped(socket.remoteAddress)
    if (allowance.free <= 0 || this.#open.size >= limits.connections) {
      observer.dropped(address, 'too-many-connections')
      return void socket.destroy()
    }
    this.#keep(socket)
    if (!this.#isTrustedProxy(address)) {
      this.#peers.set(socket, { address, proxyHeaderBytes: 0 })
      return serve()
    }
    readProxyHeader(socket, limits.idleMs, (header) => {
      if (!header) {
        observer.dropped(address, 'no-proxy-header')
        return void socket.destroy()
      }
      this.#peers.set(socket, { address: unmapped(header.client ?? address), proxyHeaderBytes: header.length })
      serve()
    })
  }

  #keep(socket: Socket): void {
    const { allowance } = this.options
    allowance.free--
    this.#open.add(socket)
    socket.once('close', () => {
      allowance.free++
      this.#open.delete(socket)
    })
  }
}
