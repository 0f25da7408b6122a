import type { FastifyReply } from 'fastify'
import { CODES, type HttpCode } from '../../src/core/codes.js'
import type { Problem } from '../../src/core/finding.js'
import { prettyJson } from '../../src/core/json.js'
import { isIgnitionAgent } from '../../src/core/user-agent.js'

const RETRY_AFTER_SECONDS = '5'
const STATUSES_TO_RETRY = [503, 511]
const MOST_FINDINGS = 50

/** An admin can fix these, so a node is told to wait: Ignition retries a 5xx, and ends the boot on a 4xx. */
const NODES_WAIT_FOR: HttpCode[] = ['unknown-pool', 'unknown-host', 'unknown-file', 'bad-parameter', 'spec-retired']

export const statusOf = (code: HttpCode, agent = ''): number =>
  NODES_WAIT_FOR.includes(code) && isIgnitionAgent(agent) ? 503 : CODES[code].status

/** RFC 9457 problem details. */
export const problemBody = ({ code, detail, remedy, findings }: Problem, status: number): string =>
  prettyJson({
    type: `urn:machine-config-server:${code}`,
    title: CODES[code].title,
    status,
    code,
    detail,
    cause: detail,
    remedy,
    findings: findings.length > 0 ? findings.slice(0, MOST_FINDINGS) : undefined,
  })

export const problemHeaders = (status: number): Record<string, string> => ({
  'content-type': 'application/problem+json',
  'cache-control': 'no-store',
  ...(STATUSES_TO_RETRY.includes(status) && { 'retry-after': RETRY_AFTER_SECONDS }),
})

export function sendProblem(reply: FastifyReply, problem: Problem, status = statusOf(problem.code)): void {
  const body = Buffer.from(problemBody(problem, status))
  reply.code(status).headers(problemHeaders(status)).send(body)
}
