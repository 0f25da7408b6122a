import { setImmediate as nextTurn } from 'node:timers/promises'
import type { FastifyPluginCallback } from 'fastify'
import type { Registry } from 'prom-client'

const LONG_METRIC_CHARACTERS = 50_000

interface MetricsRouteOptions {
  registry: Registry
  beforeScrape: () => Promise<void>
}

/** With hundreds of pools the text is long, so requests are answered between one metric and the next. */
async function exposition(registry: Registry): Promise<string> {
  const texts: string[] = []
  for (const { name } of registry.getMetricsAsArray()) {
    const text = await registry.getSingleMetricAsString(name)
    texts.push(text)
    if (text.length > LONG_METRIC_CHARACTERS) await nextTurn()
  }
  return `${texts.join('\n\n')}\n`
}

export const metricsRoute: FastifyPluginCallback<MetricsRouteOptions> = (app, { registry, beforeScrape }, done) => {
  app.get('/metrics', async (_request, reply) => {
    await beforeScrape()
    return reply.type(registry.contentType).send(await exposition(registry))
  })
  done()
}
