import type { Logger } from 'pino'
import type { Spec } from '../../schemas/spec.js'
import { isDiffAgent } from '../core/user-agent.js'
import type { Negotiation } from '../render/negotiate.js'
import { FIRES_FOR_MS, type AlertPusher } from './alertmanager.js'
import type { Metrics } from './metrics.js'
import { clipped, SPEC_2_MESSAGE, type Client } from './request-log.js'

/** A request that another server answered, as its log tells it. */
export interface LoggedRequest extends Client {
  /** When it was made, in milliseconds since 1970. */
  time: number
  /** As the client wrote it. */
  pool: string
  poolExists: boolean
  spec: Spec | undefined
  negotiation: Negotiation
  isSpec2: boolean
  /** The pod that answered it. */
  server: string
}

/** Tells the metrics, the log and Alertmanager of a spec 2 request in a log. The caller keeps the usage record. */
export function observeLoggedRequests(
  log: Logger,
  metrics: Metrics,
  alerts: AlertPusher | undefined,
): (request: LoggedRequest) => void {
  return (request) => {
    const { address, agent, spec, negotiation, time, server } = request
    if (!request.isSpec2 || isDiffAgent(agent)) return
    const pool = request.poolExists ? request.pool : 'unknown'
    metrics.spec2Requested(pool, negotiation, time)

    const isRecent = Date.now() - time < FIRES_FOR_MS
    if (!isRecent) return
    alerts?.spec2Requested(pool, negotiation === 'accept', time)
    const line = {
      address,
      agent: clipped(agent),
      pool: clipped(request.pool),
      spec,
      negotiation,
      server,
      requestedAt: new Date(time).toISOString(),
    }
    log.warn(line, SPEC_2_MESSAGE)
  }
}
