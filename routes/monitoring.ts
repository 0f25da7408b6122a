import type { IncomingHttpHeaders } from 'node:http'
import { negotiate } from '@fastify/accept-negotiator'
import type { FastifyPluginCallback, FastifyReply } from 'fastify'
import type { Registry } from 'prom-client'
import { problem } from '../src/core/finding.js'
import { prettyJson } from '../src/core/json.js'
import { clipped } from '../src/core/wording.js'
import type { Report } from '../src/report/report.js'
import { searched } from '../src/report/search.js'
import { sendProblem } from './lib/problem.js'
import { statusPage } from './lib/status/page.js'

// The routes that tell how the server is.

export interface MetricsRouteOptions {
  registry: Registry
  beforeScrape: () => Promise<void>
}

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

export const metricsRoute: FastifyPluginCallback<MetricsRouteOptions> = (app, { registry, beforeScrape }, done) => {
  app.get('/metrics', async (_request, reply) => {
    await beforeScrape()
    return reply.type(registry.contentType).send(await registry.metrics())
  })
  done()
}

const STATUS_HEADERS = {
  'vary': 'Accept',
  'cache-control': 'no-store',
  'x-content-type-options': 'nosniff',
  'content-security-policy': "default-src 'none'; style-src 'unsafe-inline'",
}

export const wantsPage = ({ accept = '' }: IncomingHttpHeaders): boolean =>
  negotiate(accept.toLowerCase(), ['application/json', 'text/html']) === 'text/html'

export const sendPage = (reply: FastifyReply, page: string): FastifyReply =>
  reply.headers(STATUS_HEADERS).type('text/html; charset=utf-8').send(page)

export const statusRoute: FastifyPluginCallback<{ report: () => Promise<Report> }> = (app, { report }, done) => {
  // The location is relative, so that it also works behind a proxy that adds a prefix.
  app.get('/', (_request, reply) => void reply.redirect('status'))
  app.get<{ Querystring: Record<string, string | string[] | undefined> }>('/status', async (request, reply) => {
    const { query, headers } = request
    const text = clipped(query.q?.toString().trim() ?? '')
    if (wantsPage(headers) && query.format !== 'json') {
      return sendPage(reply, statusPage(await report(), { text, pageOf: (section) => Number(query[section]) }))
    }
    return reply
      .headers(STATUS_HEADERS)
      .type('application/json')
      .send(prettyJson(searched(await report(), text)))
  })
  done()
}
