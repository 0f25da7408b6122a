import type { FastifyPluginCallback } from 'fastify'
import type { Registry } from 'prom-client'

interface MetricsRouteOptions {
  registry: Registry
  beforeScrape: () => Promise<void>
}

export const metricsRoute: FastifyPluginCallback<MetricsRouteOptions> = (app, { registry, beforeScrape }, done) => {
  app.get('/metrics', async (_request, reply) => {
    await beforeScrape()
    return reply.type(registry.contentType).send(await registry.metrics())
  })
  done()
}
