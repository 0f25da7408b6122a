import { negotiate } from '@fastify/accept-negotiator'
import type { FastifyPluginCallback } from 'fastify'
import { prettyJson } from '../src/core/json.js'
import type { Report } from '../src/report/report.js'
import { statusPage } from './lib/status/page.js'

const HEADERS = {
  'vary': 'Accept',
  'cache-control': 'no-store',
  'x-content-type-options': 'nosniff',
  'content-security-policy': "default-src 'none'; style-src 'unsafe-inline'",
}

export const statusRoute: FastifyPluginCallback<{ report: () => Promise<Report> }> = (app, { report }, done) => {
  app.get('/status', async (request, reply) => {
    const wantsPage =
      negotiate(request.headers.accept?.toLowerCase() ?? '', ['application/json', 'text/html']) === 'text/html'
    reply.headers(HEADERS)
    if (wantsPage) return reply.type('text/html; charset=utf-8').send(statusPage(await report()))
    return reply.type('application/json').send(prettyJson(await report()))
  })
  done()
}
