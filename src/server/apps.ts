import Fastify, { type FastifyError, type FastifyInstance, type FastifyReply, type onRequestHookHandler } from 'fastify'
import type { Logger } from 'pino'
import type { Registry } from 'prom-client'
import { admissionRoute } from '../../routes/admission.js'
import { configRoute, type ConfigRouteOptions } from '../../routes/config.js'
import { healthRoutes } from '../../routes/health.js'
import { decorateWithClient } from '../../routes/lib/client.js'
import { guardHook, type Guard } from '../../routes/lib/guard.js'
import { sendProblem } from '../../routes/lib/problem.js'
import { metricsRoute } from '../../routes/metrics.js'
import { rootRoute } from '../../routes/root.js'
import { statusRoute } from '../../routes/status.js'
import type { AdmissionRequest } from '../../schemas/kubernetes.js'
import { traceOf } from '../core/errors.js'
import { MIB } from '../core/limits.js'
import { problem } from '../core/problem.js'
import type { Verdict } from '../report/admission.js'
import type { Report } from '../report/report.js'
import { CONNECTION_LIMITS } from './ports/limits.js'
import type { Transport } from './ports/transport.js'

// One app for each port, so that no route can appear on the wrong one.

interface CommonOptions {
  log: Logger
  isReady: () => boolean
}

interface ConfigAppOptions extends CommonOptions, ConfigRouteOptions {
  guard: Guard | undefined
  metricsPort: number | undefined
}

interface MetricsAppOptions extends CommonOptions {
  registry: Registry
  report: () => Promise<Report>
  beforeScrape: () => Promise<void>
}

interface AdmissionAppOptions extends CommonOptions {
  judge: (request: AdmissionRequest) => Promise<Verdict>
}

/** An AdmissionReview holds the old object and the new. */
const BODY_LIMIT_BYTES = 8 * MIB

/** It stands in for Fastify's own messages, which quote the request. */
const MALFORMED = problem('bad-request', 'the URL or the body cannot be read')
const ONLY_READS = problem('method-not-allowed', 'this port only answers GET and HEAD')

const onlyReads: onRequestHookHandler = ({ method }, reply, next) => {
  if (method === 'GET' || method === 'HEAD') next()
  else sendProblem(reply.header('allow', 'GET, HEAD'), ONLY_READS)
}

function baseApp(transport: Transport, { log, isReady }: CommonOptions, whatIsHere: string): FastifyInstance {
  const app = Fastify({
    serverFactory: transport.serverFactory,
    clientErrorHandler: transport.clientErrorHandler,
    routerOptions: {
      ignoreTrailingSlash: true,
      ignoreDuplicateSlashes: true,
      maxParamLength: CONNECTION_LIMITS.headerBytes,
    },
    bodyLimit: BODY_LIMIT_BYTES,
    onProtoPoisoning: 'ignore',
    onConstructorPoisoning: 'ignore',
    frameworkErrors: (_error, _request, reply) => sendProblem(reply as FastifyReply, MALFORMED),
  })
  decorateWithClient(app, (socket) => transport.connections.addressOf(socket))
  app.setNotFoundHandler((_request, reply) => sendProblem(reply, problem('not-found', whatIsHere)))
  app.setErrorHandler((error: FastifyError, _request, reply) => {
    if ((error.statusCode ?? 500) < 500) return sendProblem(reply, MALFORMED)
    log.error({ trace: traceOf(error) }, 'a request failed')
    sendProblem(reply, problem('internal-error', 'the log has a trace'))
  })
  app.register(healthRoutes, { isReady })
  return app
}

export function configApp(transport: Transport, options: ConfigAppOptions): FastifyInstance {
  const { guard, observer, metricsPort = 'not open: see --metrics-port' } = options
  const whatIsHere =
    `this port serves /config/POOL; /metrics and /status are on the metrics port (${metricsPort}), ` +
    'since OpenShift blocks this one inside the cluster'
  const app = baseApp(transport, options, whatIsHere)
  if (guard) app.addHook('onRequest', guardHook(guard, observer))
  app.addHook('onRequest', onlyReads)
  app.register(configRoute, options)
  return app
}

export function metricsApp(transport: Transport, options: MetricsAppOptions): FastifyInstance {
  const app = baseApp(transport, options, 'this port serves /metrics and /status, and never a config')
  app.addHook('onRequest', onlyReads)
  app.register(rootRoute)
  app.register(metricsRoute, options)
  app.register(statusRoute, options)
  return app
}

export function admissionApp(transport: Transport, options: AdmissionAppOptions): FastifyInstance {
  const app = baseApp(transport, options, 'this port takes POST /validate')
  app.register(admissionRoute, options)
  return app
}
