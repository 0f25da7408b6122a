import type { onRequestHookHandler } from 'fastify'
import type { Problem } from '../../src/core/problem.js'
import type { RequestObserver } from '../../src/telemetry/requests.js'
import { HEALTH_PATHS } from '../health.js'
import { sendProblem, statusOf } from './problem.js'

/** Why a client may not fetch configs, if it may not. */
export type Guard = (address: string, authorization: string | undefined) => Problem | undefined

/** Runs before anything looks at the path, so a denied client learns nothing of the pools. */
export const guardHook =
  (guard: Guard, observer: RequestObserver): onRequestHookHandler =>
  (request, reply, next) => {
    if (HEALTH_PATHS.includes(request.routeOptions.url ?? '')) return next()
    const { client } = request
    const denial = guard(client.address, request.headers.authorization)
    if (!denial) return next()
    observer.denied(client, denial.code, statusOf(denial.code))
    if (denial.code === 'token-missing') reply.header('www-authenticate', 'Bearer')
    sendProblem(reply, denial)
  }
