import http, { type RequestListener } from 'node:http'
import { isIPv6, type Socket } from 'node:net'
import type { FastifyInstance, FastifyServerFactory } from 'fastify'
import { problemBody, statusOf } from '../../../routes/lib/problem.js'
import { codeOf } from '../../core/errors.js'
import { problem, type Problem } from '../../core/finding.js'
import { acceptConnections, addressOf, type PortOptions } from './connections.js'
import { parseProxyHeader } from './proxy-protocol.js'

// HTTP on one port.

/** The options with which a Fastify app runs on a port. */
export interface Transport {
  serverFactory: FastifyServerFactory
  clientErrorHandler: (error: Error, socket: Socket) => void
}

export interface Listener {
  port: number
  url: string
  close: () => Promise<void>
}

const EVERY_ADDRESS = ['::', '0.0.0.0']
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

const socketsWithRequest = new WeakSet<Socket>()

// Fastify would answer a slow request with 408, which ends a boot. A closed connection is retried.
function answerClientError(error: Error & { rawPacket?: Buffer }, socket: Socket, { observer }: PortOptions): void {
  const code = codeOf(error) ?? ''
  const isParseError = code.startsWith('HPE_')
  // After the first request, a refusal could pass for an answer, or land in the middle of one.
  if (!isParseError || !socket.writable || socketsWithRequest.has(socket)) return void socket.destroy()
  // An admin can fix this, so the node behind that proxy must not get a 400.
  if (error.rawPacket && typeof parseProxyHeader(error.rawPacket) === 'object') {
    observer.dropped(addressOf(socket), 'untrusted-proxy')
    return void socket.destroy()
  }
  socket.end(rawAnswer(code === 'HPE_HEADER_OVERFLOW' ? HEADERS_TOO_LARGE : NOT_HTTP), () => socket.destroy())
}

/** Begins a pipelined request only when its turn comes, so that one whose connection ends first is never left open. */
function inTurn(handle: RequestListener, { limits, observer }: PortOptions): RequestListener {
  let waiting = 0
  return (request, response) => {
    const { socket } = request
    socketsWithRequest.add(socket)
    // Node gives a response the socket when its turn comes.
    if (response.socket) return handle(request, response)
    if (socket.destroyed) return
    // Node keeps every request that it has read, so only closing the connection frees them.
    if (waiting >= limits.waitingRequests) {
      observer.dropped(addressOf(socket), 'too-many-requests')
      return void socket.destroy()
    }
    waiting++
    request.once('close', () => waiting--)
    response.once('socket', () => process.nextTick(() => socket.destroyed || handle(request, response)))
  }
}

function hostInUrl(address: string): string {
  if (EVERY_ADDRESS.includes(address)) return '127.0.0.1'
  return isIPv6(address) ? `[${address}]` : address
}

/** Opens a port, and serves on it the app that `appFor` makes. */
export async function listen(
  appFor: (transport: Transport) => FastifyInstance,
  options: PortOptions,
): Promise<Listener> {
  const { headerBytes, idleMs, stallMs } = options.limits
  const server = http.createServer({
    maxHeaderSize: headerBytes,
    headersTimeout: idleMs,
    requestTimeout: idleMs,
    keepAliveTimeout: idleMs,
    connectionsCheckingInterval: idleMs / 10,
  })
  server.timeout = stallMs
  const app = appFor({
    serverFactory: (handle) => server.on('request', inTurn(handle, options)),
    clientErrorHandler: (error, socket) => answerClientError(error, socket, options),
  })
  await app.ready()
  const acceptor = await acceptConnections(options, (socket) => server.emit('connection', socket))
  // The HTTP server has no port of its own, and checks its timeouts only from this event on.
  server.emit('listening')

  async function close(): Promise<void> {
    acceptor.close()
    server.close()
    await app.close()
  }
  const { address, port } = acceptor.address
  return { port, url: `${options.certificate ? 'https' : 'http'}://${hostInUrl(address)}:${port}`, close }
}
