import Fastify, { type FastifyError, type FastifyInstance, type FastifyReply, type onRequestHookHandler } from 'fastify'
import type { Logger } from 'pino'
import type { Registry } from 'prom-client'
import { admissionRoute } from '../../routes/admission.js'
import { configRoute, type ConfigRouteOptions } from '../../routes/config.js'
import { healthRoutes } from '../../routes/health.js'
import { guardHook, type Guard } from '../../routes/lib/guard.js'
import { sendProblem } from '../../routes/lib/problem.js'
import { metricsRoute } from '../../routes/metrics.js'
import { statusRoute } from '../../routes/status.js'
import type { AdmissionRequest } from '../../schemas/kubernetes.js'
import { traceOf } from '../core/errors.js'
import { MIB } from '../core/limits.js'
import { problem } from '../core/problem.js'
import type { Verdict } from '../report/admission.js'
import type { Report } from '../report/report.js'

// One app for each kind of port, so that no route can appear on the wrong one.

export interface CommonAppOptions {
  log: Logger
  isReady: () => boolean
}

/** An AdmissionReview holds the old object and the new. */
const BODY_LIMIT_BYTES = 8 * MIB

const onlyReads: onRequestHookHandler = ({ method }, reply, next) => {
  if (method === 'GET' || method === 'HEAD') next()
  else
    sendProblem(
      reply.header('allow', 'GET, HEAD'),
      problem('method-not-allowed', 'this port only answers GET and HEAD'),
    )
}

function baseApp(
  { log, isReady }: CommonAppOptions,
  hooks: onRequestHookHandler[],
  whatIsHere: () => string,
): FastifyInstance {
  // Fastify's own messages quote the request.
  const malformed = (reply: FastifyReply): void =>
    sendProblem(reply, problem('bad-request', 'the URL or the body cannot be read'))
  const app = Fastify({
    routerOptions: { ignoreTrailingSlash: true, ignoreDuplicateSlashes: true, maxParamLength: 16 * 1024 },
    bodyLimit: BODY_LIMIT_BYTES,
    onProtoPoisoning: 'ignore',
    onConstructorPoisoning: 'ignore',
    frameworkErrors: (_error, _request, reply) => malformed(reply as FastifyReply),
  })
  for (const hook of hooks) app.addHook('onRequest', hook)
  app.setNotFoundHandler((_request, reply) => sendProblem(reply, problem('not-found', whatIsHere())))
  app.setErrorHandler((error: FastifyError, _request, reply) => {
    if ((error.statusCode ?? 500) < 500) return malformed(reply)
    log.error({ trace: traceOf(error) }, 'a request failed')
    sendProblem(reply, problem('internal-error', 'the log has a trace'))
  })
  return app.register(healthRoutes, { isReady })
}

export function configApp(
  common: CommonAppOptions,
  options: ConfigRouteOptions,
  guard: Guard | undefined,
  metricsPort: () => number | undefined,
): FastifyInstance {
  const whatIsHere = (): string =>
    `this port serves /config/POOL; /metrics and /status are on the metrics port (${metricsPort() ?? 'not open: see --metrics-port'}), since OpenShift blocks this one inside the cluster`
  return baseApp(common, guard ? [guardHook(guard, options.observer), onlyReads] : [onlyReads], whatIsHere).register(
    configRoute,
    options,
  )
}

export function metricsApp(
  common: CommonAppOptions,
  registry: Registry,
  report: () => Report,
  present: (report: Report) => void,
): FastifyInstance {
  return baseApp(common, [onlyReads], () => 'this port serves /metrics and /status, and never a config')
    .register(metricsRoute, { registry, beforeScrape: () => present(report()) })
    .register(statusRoute, { report })
}

export function admissionApp(common: CommonAppOptions, judge: (request: AdmissionRequest) => Verdict): FastifyInstance {
  return baseApp(common, [], () => 'this port takes POST /validate').register(admissionRoute, { judge })
}
