import type { Socket } from 'node:net'
import type { FastifyInstance, FastifyRequest } from 'fastify'
import { clipped, type Client } from '../../src/telemetry/request-log.js'

declare module 'fastify' {
  interface FastifyRequest {
    readonly client: Client
  }
}

/** Gives each request its `client`. The address is that of the connection, never one from an HTTP header. */
export function decorateWithClient(app: FastifyInstance, addressOf: (socket: Socket) => string): void {
  app.decorateRequest('client', {
    getter(this: FastifyRequest): Client {
      return { address: addressOf(this.socket), agent: clipped(this.headers['user-agent'] ?? '') }
    },
  })
}
