// Fetches a config from a running server, ours or the Go server.
import { once } from 'node:events'
import http, { type IncomingMessage } from 'node:http'
import https from 'node:https'
import type { Spec } from '../../schemas/spec.js'
import { causeOf, codeOf, UserError, valueOrThrow } from '../core/errors.js'
import { LIMITS } from '../core/limits.js'
import { DIFF_AGENT } from '../core/user-agent.js'
import { readContents } from '../files/read.js'
import { configUrl } from '../pointer/write.js'

export interface ServerAccess {
  ca?: string
  token?: string
}

export interface ConfigRequest {
  pool: string
  spec: Spec
  host?: string
}

export interface ServerAnswer {
  status: number
  bytes: Buffer
  /** Only our server sends an ETag. */
  isOurs: boolean
}

const TIMEOUT_MS = 60_000
const UNTRUSTED_CERTIFICATE = /SELF_SIGNED|UNABLE_TO_(VERIFY|GET_ISSUER)/

function whyUnreachable(error: unknown): string {
  const code = codeOf(error) ?? ''
  if (code === 'ABORT_ERR') return `it did not answer within ${TIMEOUT_MS / 1000} seconds`
  if (code === 'EPROTO') return 'the TLS handshake failed; for the plain port, use http://'
  return UNTRUSTED_CERTIFICATE.test(code) ? 'its certificate is not trusted; give its CA with --ca' : causeOf(error)
}

async function fetchOnce(
  server: URL,
  { pool, spec, host }: ConfigRequest,
  { ca, token }: ServerAccess,
): Promise<ServerAnswer> {
  const url = configUrl(server, encodeURIComponent(pool), host)
  const headers = {
    'accept': `application/vnd.coreos.ignition+json; version=${spec}`,
    'user-agent': DIFF_AGENT,
    ...(token !== undefined && { authorization: `Bearer ${token}` }),
  }
  try {
    const client = url.protocol === 'https:' ? https : http
    const request = client.get(url, { headers, ca, agent: false, signal: AbortSignal.timeout(TIMEOUT_MS) })
    const [response] = (await once(request, 'response')) as [IncomingMessage]
    // From here on, a failure ends the body.
    request.on('error', () => undefined)
    const bytes = valueOrThrow(await readContents('the answer', response, LIMITS.answerBytes))
    return { status: response.statusCode ?? 0, bytes, isOurs: 'etag' in response.headers }
  } catch (error) {
    // The origin has no credentials in it.
    throw new UserError(`cannot fetch pool ${pool} from ${server.origin}: ${whyUnreachable(error)}`)
  }
}

/** The token goes only to a server that asks for one, since the other side may be a server that must not learn it. */
export async function fetchConfig(server: URL, request: ConfigRequest, access: ServerAccess): Promise<ServerAnswer> {
  const answer = await fetchOnce(server, request, { ca: access.ca })
  return answer.status === 401 && access.token !== undefined ? fetchOnce(server, request, access) : answer
}
