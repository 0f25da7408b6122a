import { isIPv6, type AddressInfo } from 'node:net'
import type { FastifyInstance } from 'fastify'
import { causeOf, codeOf, UserError } from '../../core/errors.js'
import { createTransport, type Transport, type TransportOptions } from './transport.js'

export interface ListenerOptions extends TransportOptions {
  /** Undefined for every address, IPv4 and IPv6. */
  host: string | undefined
  port: number
}

export interface Listener {
  port: number
  url: string
  close: () => Promise<void>
}

export class PortTaken extends UserError {}

const EVERY_ADDRESS = { dualStack: '::', ipv4: '0.0.0.0' }
const NO_IPV6 = ['EAFNOSUPPORT', 'EADDRNOTAVAIL']

async function bind(app: FastifyInstance, { host, port, limits }: ListenerOptions): Promise<void> {
  const backlog = limits.connections
  try {
    await app.listen({ host: host ?? EVERY_ADDRESS.dualStack, port, backlog })
  } catch (error) {
    if (host !== undefined || !NO_IPV6.includes(codeOf(error) ?? '')) throw error
    await app.listen({ host: EVERY_ADDRESS.ipv4, port, backlog })
  }
}

function hostInUrl(address: string): string {
  if (Object.values(EVERY_ADDRESS).includes(address)) return '127.0.0.1'
  return isIPv6(address) ? `[${address}]` : address
}

/** Opens a port, and serves on it the app that `appFor` makes. */
export async function listen(
  appFor: (transport: Transport) => FastifyInstance,
  options: ListenerOptions,
): Promise<Listener> {
  const transport = createTransport(options)
  const app = appFor(transport)
  app.addHook('preClose', (done) => {
    // The port is closed first, so that no connection comes in after the others are gone.
    app.server.close()
    transport.connections.closeAll()
    done()
  })
  await app.ready()
  try {
    await bind(app, options)
  } catch (error) {
    const message = `cannot listen on ${options.host ?? 'every address'}, port ${options.port}: ${causeOf(error)}`
    throw codeOf(error) === 'EADDRINUSE' ? new PortTaken(message) : new UserError(message)
  }
  // One accept that fails must not end the server.
  app.server.on('error', () => undefined)

  const { address, port } = app.server.address() as AddressInfo
  const scheme = options.certificate ? 'https' : 'http'
  return { port, url: `${scheme}://${hostInUrl(address)}:${port}`, close: () => app.close() }
}
