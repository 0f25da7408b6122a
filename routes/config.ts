import type { OutgoingHttpHeaders } from 'node:http'
import { negotiate as negotiateEncoding } from '@fastify/accept-negotiator'
import type { FastifyPluginCallback, FastifyReply, FastifyRequest } from 'fastify'
import type { Spec } from '../schemas/spec.js'
import type { Problem } from '../src/core/finding.js'
import { isSpec2 } from '../src/core/versions.js'
import { clipped } from '../src/core/wording.js'
import type { Answer, Form } from '../src/render/answer.js'
import type { HostQuery } from '../src/render/hosts/hosts.js'
import { negotiate } from '../src/render/negotiate.js'
import type { Renderer } from '../src/render/renderer.js'
import type { Delivery, Ending, Exchange, FileExchange, Recorder } from '../src/usage/recorder.js'
import { queryDigestOf } from './lib/guard.js'
import type { Outbox } from './lib/outbox.js'
import { problemBody, problemHeaders, statusOf } from './lib/problem.js'

export interface ConfigRouteOptions {
  renderer: Renderer
  defaultSpec: Spec
  enabledSpecs: () => readonly Spec[]
  outbox: Outbox
  recorder: Recorder
}

const PARAMETERS = ['spec', 'pretty', 'host', 'mac', 'file'] as const

interface Route {
  Params: { pool: string }
  /** A parameter that is repeated comes as a list, and is read as its values joined by commas. */
  Querystring: Partial<Record<(typeof PARAMETERS)[number], string | string[]>>
}

type ConfigRequest = FastifyRequest<Route>

interface PreparedResponse {
  status: number
  headers: OutgoingHttpHeaders
  chunks: readonly Buffer[]
  etag?: string
}

const VARY = 'Accept, Accept-Encoding, User-Agent'
const SPEC_2_WARNING =
  '299 - "Ignition spec 2 is deprecated: update the boot image and its pointer config, or ask for spec 3"'
const NOT_PRETTY = [undefined, 'false', '0']

const matches = (ifNoneMatch: string | undefined, etag: string): boolean =>
  ifNoneMatch !== undefined && ifNoneMatch.split(',').some((tag) => ['*', etag, `W/${etag}`].includes(tag.trim()))

const formOf = ({ headers, query }: ConfigRequest): Form => ({
  pretty: !NOT_PRETTY.includes(query.pretty?.toString()),
  gzip: negotiateEncoding(headers['accept-encoding']?.toLowerCase() ?? '', ['gzip', 'identity']) === 'gzip',
})

function configResponse({ headers: asked }: ConfigRequest, answer: Answer, form: Form): PreparedResponse {
  const { chunks, length, etag } = answer.body(form)
  const headers: OutgoingHttpHeaders = { 'ETag': etag, 'Vary': VARY, 'Cache-Control': 'private, no-cache' }
  if (isSpec2(answer.spec)) headers.Warning = SPEC_2_WARNING
  if (matches(asked['if-none-match'], etag)) return { status: 304, headers, chunks: [], etag }
  headers['Content-Type'] = 'application/json'
  headers['Content-Length'] = length
  if (form.gzip) headers['Content-Encoding'] = 'gzip'
  return { status: 200, headers, chunks, etag }
}

function fileResponse(contents: Buffer): PreparedResponse {
  const headers = {
    'Content-Type': 'text/plain; charset=utf-8',
    'Content-Length': String(contents.length),
    'Cache-Control': 'no-store',
    // A browser must not take a file for a page.
    'X-Content-Type-Options': 'nosniff',
  }
  return { status: 200, headers, chunks: [contents] }
}

function problemResponse(problem: Problem, agent: string): PreparedResponse {
  const status = statusOf(problem.code, agent)
  const body = Buffer.from(problemBody(problem, status))
  const headers = { ...problemHeaders(status), 'vary': VARY, 'content-length': String(body.length) }
  return { status, headers, chunks: [body] }
}

function hostQueryOf({ query }: ConfigRequest): HostQuery | undefined {
  const { host, mac } = query
  const pretty = query.pretty?.toString()
  // Any value will do for `pretty`, so it would swallow a parameter that follows a wrong separator.
  const swallowed = pretty?.includes('=') ? pretty : undefined
  const strayParameter = Object.keys(query).find((name) => !PARAMETERS.some((known) => known === name)) ?? swallowed
  if (host === undefined && mac === undefined && strayParameter === undefined) return undefined
  return { name: host?.toString(), mac: mac?.toString(), strayParameter }
}

export const configRoute: FastifyPluginCallback<ConfigRouteOptions> = (app, options, done) => {
  const { renderer, defaultSpec, enabledSpecs, outbox, recorder } = options

  function hostOf(query: HostQuery | undefined): string | undefined {
    if (query?.name === undefined && query?.mac === undefined) return undefined
    return renderer.current.hosts.nameOf(query) ?? clipped(query.name || query.mac || '')
  }

  // This goes around reply.send, which would hand TLS the whole body at once and cost a boot storm its memory goal.
  function send(reply: FastifyReply, response: PreparedResponse, start: number, onEnd: (ending: Ending) => void): void {
    const raw = reply.hijack().raw.writeHead(response.status, response.headers)
    const chunks = reply.request.method === 'HEAD' ? [] : response.chunks
    outbox.send(raw, chunks, ({ bytes, complete }: Delivery) => {
      onEnd({ bytes, complete, durationMs: Math.round((performance.now() - start) * 100) / 100 })
    })
  }

  function serveConfig(request: ConfigRequest, reply: FastifyReply): void {
    const start = performance.now()
    const { client, method, headers, query } = request
    const { pool } = request.params
    const hostQuery = hostQueryOf(request)
    const asked = { accept: headers.accept, agent: client.agent, query: query.spec?.toString() }
    const choice = negotiate(asked, defaultSpec, enabledSpecs())
    const { candidates } = choice
    const form = formOf(request)
    const isCopy = form.pretty || form.gzip
    const refusal = isCopy ? outbox.refusalOfCopy : outbox.refusal
    const answer = candidates.ok ? (refusal ?? renderer.answer(pool, candidates.value, hostQuery)) : candidates
    const response = answer.ok ? configResponse(request, answer.value, form) : problemResponse(answer, client.agent)
    if (isCopy) outbox.countCopy(reply.raw, response.chunks)
    const exchange: Exchange = {
      client,
      method,
      pool,
      poolExists: renderer.current.poolNames.has(pool),
      host: hostOf(hostQuery),
      query: queryDigestOf(request),
      macs: hostQuery && renderer.current.hosts.macsOf(hostQuery),
      spec: answer.value?.spec ?? choice.spec,
      negotiation: choice.negotiation,
      isSpec2: choice.isSpec2,
      status: response.status,
      code: answer.ok ? undefined : answer.code,
      cause: answer.ok ? undefined : answer.detail,
      remedy: answer.ok ? undefined : answer.remedy,
      config: answer.value?.name,
      etag: response.etag,
    }
    recorder.began(exchange)
    send(reply, response, start, (ending) => recorder.ended(exchange, ending))
  }

  function serveFile(request: ConfigRequest, reply: FastifyReply, file: string): void {
    const start = performance.now()
    const { client } = request
    const { pool } = request.params
    const hostQuery = hostQueryOf(request)
    const contents = outbox.refusalOfCopy ?? renderer.current.file(pool, file, hostQuery)
    const response = contents.ok ? fileResponse(contents.value) : problemResponse(contents, client.agent)
    outbox.countCopy(reply.raw, response.chunks)
    const exchange: FileExchange = {
      client,
      pool,
      file,
      host: hostOf(hostQuery),
      status: response.status,
      code: contents.ok ? undefined : contents.code,
    }
    send(reply, response, start, (ending) => recorder.fileEnded(exchange, ending))
  }

  app.route<Route>({
    method: ['GET', 'HEAD'],
    url: '/config/:pool',
    handler(request, reply) {
      const { file } = request.query
      if (file === undefined) serveConfig(request, reply)
      else serveFile(request, reply, file.toString())
    },
  })
  done()
}
