import type { FastifyReply, FastifyRequest } from 'fastify'
import { CODES, type HttpCode } from '../../src/core/codes/index.js'
import { prettyJson } from '../../src/core/json.js'
import type { Problem } from '../../src/core/problem.js'
import { isIgnitionAgent } from '../../src/core/user-agent.js'
import type { Client } from '../../src/telemetry/requests.js'

const RETRY_AFTER_SECONDS = '5'
const MOST_FINDINGS = 50
const LONGEST_AGENT = 256

/** An admin can fix these, so a node is told to wait: Ignition retries a 5xx, and ends the boot on a 4xx. */
const NODES_WAIT_FOR: HttpCode[] = ['unknown-pool', 'unknown-host', 'spec-retired']

export const statusOf = (code: HttpCode, agent = ''): number =>
  NODES_WAIT_FOR.includes(code) && isIgnitionAgent(agent) ? 503 : CODES[code].status

/** RFC 9457 problem details. */
export function problemBody({ code, detail, remedy, findings }: Problem, status: number): string {
  const problem = {
    type: `urn:machine-config-server:${code}`,
    title: CODES[code].title,
    status,
    code,
    detail,
    cause: detail,
    remedy,
  }
  return prettyJson({ ...problem, findings: findings.length > 0 ? findings.slice(0, MOST_FINDINGS) : undefined })
}

export function sendProblem(reply: FastifyReply, problem: Problem, status = statusOf(problem.code)): void {
  if (status === 503 || status === 511) reply.header('retry-after', RETRY_AFTER_SECONDS)
  reply
    .code(status)
    .headers({ 'content-type': 'application/problem+json', 'cache-control': 'no-store' })
    .send(Buffer.from(problemBody(problem, status)))
}

/** The socket's address, never a header's. A dual-stack socket shows IPv4 as mapped. */
export const clientOf = ({ socket, headers }: FastifyRequest): Client => ({
  address: socket.remoteAddress?.replace(/^::ffff:(?=\d+\.)/, '') ?? '',
  agent: headers['user-agent']?.slice(0, LONGEST_AGENT) ?? '',
})
