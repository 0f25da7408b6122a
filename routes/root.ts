import type { FastifyPluginCallback } from 'fastify'

/** The location is relative, so that it also works behind a proxy that adds a prefix, as `oc proxy` does. */
export const rootRoute: FastifyPluginCallback = (app, _options, done) => {
  app.get('/', (_request, reply) => void reply.redirect('status'))
  done()
}
