import http from 'node:http'
import https from 'node:https'
import type { Socket } from 'node:net'
import type { FastifyServerFactory } from 'fastify'
import { problemBody, statusOf } from '../../../routes/lib/problem.js'
import { codeOf } from '../../core/errors.js'
import { problem, type Problem } from '../../core/problem.js'
import type { Certificate } from '../certificate.js'
import { Connections, type ConnectionOptions } from './connections.js'
import { Pipeline } from './pipeline.js'
import { parseProxyHeader } from './proxy-protocol.js'

export interface TransportOptions extends ConnectionOptions {
  /** With a certificate the port speaks TLS. */
  certificate?: Certificate
}

/** What a Fastify app needs to run on one port. */
export interface Transport {
  serverFactory: FastifyServerFactory
  clientErrorHandler: (error: Error, socket: Socket) => void
  connections: Connections
}

const HEADERS_TOO_LARGE = problem('headers-too-large', 'the headers are past the limit')
const NOT_HTTP = problem('bad-request', 'this is not HTTP/1.1; is it TLS to the plain port?')

/** A request that cannot be parsed has no response object, so its answer is written by hand. */
function rawAnswer(refusal: Problem): string {
  const status = statusOf(refusal.code)
  const body = problemBody(refusal, status)
  const head = [
    `HTTP/1.1 ${status} ${http.STATUS_CODES[status]}`,
    'Content-Type: application/problem+json',
    `Content-Length: ${Buffer.byteLength(body)}`,
    'Connection: close',
  ]
  return `${head.join('\r\n')}\r\n\r\n${body}`
}

function beginsWithProxyHeader({ rawPacket }: Error & { rawPacket?: Buffer }): boolean {
  return rawPacket !== undefined && typeof parseProxyHeader(rawPacket) === 'object'
}

function createServer({ certificate, limits, observer }: TransportOptions, connections: Connections): http.Server {
  const settings = {
    maxHeaderSize: limits.headerBytes,
    headersTimeout: limits.idleMs,
    requestTimeout: limits.idleMs,
    keepAliveTimeout: limits.idleMs,
    connectionsCheckingInterval: limits.idleMs / 10,
  }
  if (!certificate) return http.createServer(settings)

  const server = https.createServer({ ...settings, ...certificate.context(), handshakeTimeout: limits.idleMs })
  certificate.onChange(() => server.setSecureContext(certificate.context()))
  server.prependListener('tlsClientError', (error, socket) => {
    const isProbe = !connections.hasSentAnything(socket)
    if (server.listening && !isProbe) observer.handshakeFailed(connections.addressOf(socket), codeOf(error) ?? '')
  })
  return server
}

export function createTransport(options: TransportOptions): Transport {
  const { limits, observer } = options
  const connections = new Connections(options)
  const pipeline = new Pipeline(limits.waitingRequests, (socket) =>
    observer.dropped(connections.addressOf(socket), 'too-many-requests'),
  )
  return {
    connections,

    serverFactory(handle) {
      const server = createServer(options, connections)
      server.timeout = limits.stallMs
      connections.admitTo(server)
      return server.on('request', pipeline.inTurn(handle))
    },

    // Fastify would answer a slow request with 408, which ends a boot. A closed connection is retried.
    clientErrorHandler(error, socket) {
      const code = codeOf(error) ?? ''
      const isParseError = code.startsWith('HPE_')
      if (!isParseError || !socket.writable || pipeline.isAnswering(socket)) return void socket.destroy()
      // An admin can fix this, so the node behind that proxy must not get a 400.
      if (beginsWithProxyHeader(error)) {
        observer.dropped(connections.addressOf(socket), 'untrusted-proxy')
        return void socket.destroy()
      }
      const refusal = code === 'HPE_HEADER_OVERFLOW' ? HEADERS_TOO_LARGE : NOT_HTTP
      socket.end(rawAnswer(refusal), () => socket.destroy())
    },
  }
}
