import type { FastifyRequest, onRequestAsyncHookHandler, onRequestHookHandler } from 'fastify'
import { SPECS } from '../../schemas/spec.js'
import type { Problem } from '../../src/core/finding.js'
import { sha256 } from '../../src/core/json.js'
import { isIgnitionAgent } from '../../src/core/user-agent.js'
import { negotiate } from '../../src/render/negotiate.js'
import type { Client, Denial, Recorder } from '../../src/usage/recorder.js'
import { HEALTH_PATHS, sendPage, wantsPage } from '../monitoring.js'
import { sendProblem, statusOf } from './problem.js'
import { deniedPage } from './status/page.js'

declare module 'fastify' {
  interface FastifyRequest {
    /** Its address is that of the connection, never one from an HTTP header. */
    readonly client: Client
  }
}

/** Why a client may not fetch configs, if it may not. */
export type Guard = (address: string, authorization: string | undefined) => Problem | undefined

/** Why a client may not read this path of the metrics port, if it may not. */
export type ReadGuard = (
  path: string,
  authorization: string | undefined,
  address: string,
) => Promise<Problem | undefined>

const GUARDED_PATHS = ['/metrics', '/status']
/** A browser asks its user for a password only after a 401 with this challenge. */
const BROWSER_CHALLENGE = 'Basic realm="machine-config-server", charset="UTF-8"'

/** It tells the machines behind one address apart, and does not keep a token that was put in the URL. */
export function queryDigestOf({ url }: Pick<FastifyRequest, 'url'>): string | undefined {
  const start = url.indexOf('?')
  return start < 0 ? undefined : sha256(url.slice(start)).slice(0, 12)
}

/** What a denied request asked for, if it came from a machine that is booting. */
function bootOf({ method, params, headers, client, url }: FastifyRequest): Denial['boot'] {
  const { pool } = params as { pool?: string }
  if (method !== 'GET' || pool === undefined || !isIgnitionAgent(client.agent)) return undefined
  const choice = negotiate({ accept: headers.accept, agent: client.agent, query: undefined }, SPECS[0], SPECS)
  return { pool, query: queryDigestOf({ url }), spec: choice.negotiation === 'accept' ? choice.spec : undefined }
}

/** Runs before anything looks at the pools, so a denied client learns nothing of them. */
export function guardHook(guard: Guard, recorder: Recorder): onRequestHookHandler {
  return (request, reply, next) => {
    if (HEALTH_PATHS.includes(request.routeOptions.url ?? '')) return next()
    const { client } = request
    const refusal = guard(client.address, request.headers.authorization)
    if (!refusal) return next()
    const { code, detail: cause, remedy } = refusal
    recorder.denied({ client, code, cause, remedy, status: statusOf(code), boot: bootOf(request) })
    if (code === 'token-missing') reply.header('www-authenticate', 'Bearer')
    sendProblem(reply, refusal)
  }
}

/** A denial here is not counted, since every visit of a browser begins with one. */
export function readGuardHook(guard: ReadGuard): onRequestAsyncHookHandler {
  return async ({ routeOptions: { url = '' }, headers, client }, reply) => {
    const refusal = GUARDED_PATHS.includes(url) && (await guard(url, headers.authorization, client.address))
    if (!refusal) return undefined
    // Nodes get 511 for an unknown token so that they wait, but a browser has to ask again.
    const status = refusal.code === 'token-unknown' ? 401 : statusOf(refusal.code)
    if (status === 401) reply.header('www-authenticate', BROWSER_CHALLENGE)
    if (url === '/status' && wantsPage(headers)) sendPage(reply.code(status), deniedPage(refusal))
    else sendProblem(reply, refusal, status)
    return reply
  }
}
