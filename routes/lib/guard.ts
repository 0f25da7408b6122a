import type { FastifyRequest, onRequestHookHandler } from 'fastify'
import { SPECS } from '../../schemas/spec.js'
import type { Problem } from '../../src/core/problem.js'
import { isIgnitionAgent } from '../../src/core/user-agent.js'
import { negotiate } from '../../src/render/negotiate.js'
import type { Denial, RequestObserver } from '../../src/telemetry/requests.js'
import { HEALTH_PATHS } from '../health.js'
import { sendProblem, statusOf } from './problem.js'

/** Why a client may not fetch configs, if it may not. */
export type Guard = (address: string, authorization: string | undefined) => Problem | undefined

/** What a denied request asked for, if it came from a machine that is booting. */
function bootOf({ method, params, headers, client }: FastifyRequest): Denial['boot'] {
  const { pool } = params as { pool?: string }
  if (method !== 'GET' || pool === undefined || !isIgnitionAgent(client.agent)) return undefined
  const choice = negotiate({ accept: headers.accept, agent: client.agent, query: undefined }, SPECS[0], SPECS)
  return { pool, spec: choice.negotiation === 'accept' ? choice.spec : undefined }
}

/** Runs before anything looks at the pools, so a denied client learns nothing of them. */
export function guardHook(guard: Guard, observer: RequestObserver): onRequestHookHandler {
  return (request, reply, next) => {
    if (HEALTH_PATHS.includes(request.routeOptions.url ?? '')) return next()
    const { client } = request
    const refusal = guard(client.address, request.headers.authorization)
    if (!refusal) return next()
    const { code } = refusal
    observer.denied({ client, code, status: statusOf(code), boot: bootOf(request) })
    if (code === 'token-missing') reply.header('www-authenticate', 'Bearer')
    sendProblem(reply, refusal)
  }
}
