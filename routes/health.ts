import type { FastifyPluginCallback } from 'fastify'
import { problem } from '../src/core/problem.js'
import { sendProblem } from './lib/problem.js'

export const HEALTH_PATHS = ['/healthz', '/readyz']

/** Both answer 200 with no body: Azure takes a 204 as unhealthy. */
export const healthRoutes: FastifyPluginCallback<{ isReady: () => boolean }> = (app, { isReady }, done) => {
  app.get('/healthz', (_request, reply) => void reply.send())
  app.get('/readyz', (_request, reply) => {
    if (isReady()) reply.send()
    else sendProblem(reply, problem('not-ready', 'the inputs are not loaded yet, or the server is stopping'))
  })
  done()
}
