import Fastify, {
  type FastifyError,
  type FastifyInstance,
  type FastifyReply,
  type FastifyRequest,
  type onRequestHookHandler,
} from 'fastify'
import type { Logger } from 'pino'
import { admissionRoute } from '../../routes/admission.js'
import { configRoute, type ConfigRouteOptions } from '../../routes/config.js'
import { type Guard, guardHook, type ReadGuard, readGuardHook } from '../../routes/lib/guard.js'
import { sendProblem } from '../../routes/lib/problem.js'
import { healthRoutes, metricsRoute, type MetricsRouteOptions, statusRoute } from '../../routes/monitoring.js'
import type { AdmissionRequest } from '../../schemas/kubernetes.js'
import type { Verdict } from '../admission/verdict.js'
import { traceOf } from '../core/errors.js'
import { problem } from '../core/finding.js'
import { MIB } from '../core/limits.js'
import { clipped } from '../core/wording.js'
import type { Report } from '../report/report.js'
import { addressOf, CONNECTION_LIMITS } from './ports/connections.js'
import type { Transport } from './ports/listener.js'

// One app for each port, so that no route can appear on the wrong one.

interface CommonOptions {
  log: Logger
  isReady: () => boolean
}

interface ConfigAppOptions extends CommonOptions, ConfigRouteOptions {
  guard: Guard | undefined
  metricsPort: number | undefined
}

interface MetricsAppOptions extends CommonOptions, MetricsRouteOptions {
  readGuard: ReadGuard | undefined
  report: () => Promise<Report>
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
    ...transport,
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
  app.decorateRequest('client', {
    getter(this: FastifyRequest) {
      return { address: addressOf(this.socket), agent: clipped(this.headers['user-agent'] ?? '') }
    },
  })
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
  const { guard, recorder, metricsPort = 'not open: see --metrics-port' } = options
  const whatIsHere =
    `this port serves /config/POOL; /metrics and /status are on the metrics port (${metricsPort}), ` +
    'since OpenShift blocks this one inside the cluster'
  const app = baseApp(transport, options, whatIsHere)
  if (guard) app.addHook('onRequest', guardHook(guard, recorder))
  app.addHook('onRequest', onlyReads)
  app.register(configRoute, options)
  return app
}

export function metricsApp(transport: Transport, options: MetricsAppOptions): FastifyInstance {
  const app = baseApp(transport, options, 'this port serves /metrics and /status, and never a config')
  app.addHook('onRequest', onlyReads)
  if (options.readGuard) app.addHook('onRequest', readGuardHook(options.readGuard))
  app.register(metricsRoute, options)
  app.register(statusRoute, options)
  return app
}

export function admissionApp(transport: Transport, options: AdmissionAppOptions): FastifyInstance {
  const app = baseApp(transport, options, 'this port takes POST /validate')
  app.register(admissionRoute, options)
  return app
}
