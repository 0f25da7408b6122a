import type { FastifyPluginCallback } from 'fastify'
import type { Registry } from 'prom-client'

export const metricsRoute: FastifyPluginCallback<{ registry: Registry; beforeScrape: () => void }> = (
  app,
  { registry, beforeScrape },
  done,
) => {
  app.get('/metrics', async (_request, reply) => {
    beforeScrape()
    return reply.type(registry.contentType).send(await registry.metrics())
  })
  done()
}
