import { negotiate as negotiateEncoding } from '@fastify/accept-negotiator'
import type { FastifyPluginCallback, FastifyReply, FastifyRequest } from 'fastify'
import type { Spec } from '../schemas/spec.js'
import { remember } from '../src/core/remember.js'
import { isSpec2 } from '../src/core/specs.js'
import type { Answer } from '../src/render/answer.js'
import { negotiate } from '../src/render/negotiate.js'
import type { Renderer } from '../src/render/renderer.js'
import type { RequestObserver } from '../src/telemetry/requests.js'
import type { Outbox } from './lib/outbox.js'
import { clientOf, sendProblem, statusOf } from './lib/problem.js'

export interface ConfigRouteOptions {
  renderer: Renderer
  defaultSpec: Spec
  enabledSpecs: () => readonly Spec[]
  outbox: Outbox
  observer: RequestObserver
}

interface Route {
  Params: { pool: string }
  Querystring: { spec?: string | string[]; pretty?: string | string[] }
}

const VARY = 'Accept, Accept-Encoding, User-Agent'
const SPEC_2_WARNING = '299 - "Ignition spec 2 is deprecated: update the boot image, or ask for spec 3"'

const matches = (ifNoneMatch: string | undefined, etag: string): boolean =>
  ifNoneMatch !== undefined && ifNoneMatch.split(',').some((tag) => ['*', etag, `W/${etag}`].includes(tag.trim()))

/** Writes the head of the answer. Returns its body, unless none is to be sent. */
function beginAnswer(
  { headers, method, query }: FastifyRequest<Route>,
  reply: FastifyReply,
  answer: Answer,
): Buffer | undefined {
  const pretty = query.pretty !== undefined && query.pretty !== 'false' && query.pretty !== '0'
  const gzip = negotiateEncoding(headers['accept-encoding']?.toLowerCase() ?? '', ['gzip', 'identity']) === 'gzip'
  const { bytes, etag } = answer.body(pretty, gzip)
  const isFresh = matches(headers['if-none-match'], etag)
  const head = ['ETag', etag, 'Vary', VARY, 'Cache-Control', 'private, no-cache']
  if (isSpec2(answer.spec)) head.push('Warning', SPEC_2_WARNING)
  if (!isFresh) head.push('Content-Type', 'application/json', 'Content-Length', String(bytes.length))
  if (!isFresh && gzip) head.push('Content-Encoding', 'gzip')
  reply.hijack().raw.writeHead(isFresh ? 304 : 200, head)
  return isFresh || method === 'HEAD' ? undefined : bytes
}

export const configRoute: FastifyPluginCallback<ConfigRouteOptions> = (
  app,
  { renderer, defaultSpec, enabledSpecs, outbox, observer },
  done,
) => {
  // Nodes that boot together ask alike.
  const choose = remember(
    (accept: string | undefined, agent: string, query: string | undefined, enabled: readonly Spec[]) =>
      negotiate({ accept, agent, query }, defaultSpec, enabled),
  )

  function serve(request: FastifyRequest<Route>, reply: FastifyReply): void {
    const start = performance.now()
    const { pool } = request.params
    const client = clientOf(request)
    const choice = choose(request.headers.accept, client.agent, request.query.spec?.toString(), enabledSpecs())
    const { candidates } = choice
    const result = candidates.ok ? (outbox.refusal ?? renderer.answer(pool, candidates.value)) : candidates
    const body = result.ok ? beginAnswer(request, reply, result.value) : undefined
    const status = result.ok ? reply.raw.statusCode : statusOf(result.code, client.agent)
    const ended = observer.answered({
      address: client.address,
      agent: client.agent,
      pool,
      poolExists: renderer.poolNames.has(pool),
      spec: result.value?.spec ?? choice.spec,
      negotiation: choice.negotiation,
      isSpec2: choice.isSpec2,
      status,
      code: result.ok ? undefined : result.code,
    })
    reply.raw.once('close', () => ended((performance.now() - start) / 1000))
    if (!result.ok) sendProblem(reply.header('vary', VARY), result, status)
    else if (body) outbox.send(reply.raw, body)
    else reply.raw.end()
  }

  app.route<Route>({
    method: ['GET', 'HEAD'],
    url: '/config/:pool',
    // A pipelined request waits for its turn. If the connection ends first, it is never begun and so never left open.
    preHandler: (_request, reply, next) => {
      if (reply.raw.socket) next()
      else reply.raw.once('socket', () => process.nextTick(next))
    },
    handler: serve,
  })
  done()
}
