import { once } from 'node:events'
import http from 'node:http'
import https from 'node:https'
import { isIPv6, type AddressInfo } from 'node:net'
import type { Duplex } from 'node:stream'
import type { FastifyInstance } from 'fastify'
import { problemBody, statusOf } from '../../routes/lib/problem.js'
import { causeOf, codeOf, UserError } from '../core/errors.js'
import { problem } from '../core/problem.js'
import type { Certificate } from './certificate.js'

export const CONNECTION_LIMITS = {
  headerBytes: 16 * 1024,
  connections: 8192,
  /** For the TLS handshake, for the request, and between requests. */
  idleMs: 15_000,
  /** For a client that takes no more of its answer. */
  stallMs: 120_000,
}

export interface Listener {
  port: number
  url: string
  close: () => void
}

export class PortTaken extends UserError {}

/** Node would answer a slow request with 408, which ends a boot. A closed connection is retried. */
function onClientError(error: Error, socket: Duplex): void {
  const code = codeOf(error) ?? ''
  const isAnswering = Boolean((socket as { _httpMessage?: unknown })._httpMessage)
  if (!code.startsWith('HPE_') || !socket.writable || isAnswering) return void socket.destroy()
  const refusal =
    code === 'HPE_HEADER_OVERFLOW'
      ? problem('headers-too-large', 'the headers are past the limit')
      : problem('bad-request', 'this is not HTTP/1.1; is it TLS to the plain port?')
  const status = statusOf(refusal.code)
  const body = problemBody(refusal, status)
  const head = [
    `HTTP/1.1 ${status} ${http.STATUS_CODES[status]}`,
    'Content-Type: application/problem+json',
    `Content-Length: ${Buffer.byteLength(body)}`,
    'Connection: close',
  ]
  socket.end(`${head.join('\r\n')}\r\n\r\n${body}`, () => socket.destroy())
}

/** Without a host it listens on every address, IPv4 and IPv6. With a certificate it speaks TLS. */
export async function listen(
  app: FastifyInstance,
  host: string | undefined,
  port: number,
  certificate?: Certificate,
  limits = CONNECTION_LIMITS,
): Promise<Listener> {
  await app.ready()
  const options = {
    maxHeaderSize: limits.headerBytes,
    headersTimeout: limits.idleMs,
    requestTimeout: limits.idleMs,
    keepAliveTimeout: limits.idleMs,
    connectionsCheckingInterval: limits.idleMs / 10,
  }
  const server = certificate
    ? https.createServer({ ...options, ...certificate.context, handshakeTimeout: limits.idleMs })
    : http.createServer(options)
  if (server instanceof https.Server) certificate?.onChange((context) => server.setSecureContext(context))
  server.maxConnections = limits.connections
  server.timeout = limits.stallMs
  server.on('request', (request, response) => app.routing(request, response)).on('clientError', onClientError)
  await once(server.listen({ host, port, backlog: limits.connections }), 'listening').catch((error: unknown) => {
    throw new (codeOf(error) === 'EADDRINUSE' ? PortTaken : UserError)(
      `cannot listen on ${host ?? 'every address'}, port ${port}: ${causeOf(error)}`,
    )
  })
  // Running out of file descriptors fails one accept, and must not end the server.
  server.on('error', () => undefined)

  const { address, port: bound } = server.address() as AddressInfo
  const reachable = address === '::' || address === '0.0.0.0' ? '127.0.0.1' : address
  return {
    port: bound,
    url: `${certificate ? 'https' : 'http'}://${isIPv6(reachable) ? `[${reachable}]` : reachable}:${bound}`,
    close: () => server.close().closeAllConnections(),
  }
}
