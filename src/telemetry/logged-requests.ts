import type { Logger } from 'pino'
import type { LoggedRequest } from '../usage/stock/counter.js'
import { type AlertPusher, FIRES_FOR_MS } from './alertmanager.js'
import type { Metrics } from './metrics.js'
import { clipped, SPEC_2_MESSAGE } from './request-log.js'

/** Tells the metrics, the log and Alertmanager of a spec 2 request in a log. The caller keeps the usage record. */
export function observeLoggedRequests(
  log: Logger,
  metrics: Metrics,
  alerts: AlertPusher | undefined,
): (request: LoggedRequest) => void {
  return (request) => {
    const { address, agent, spec, negotiation, time, server } = request
    if (!request.isSpec2) return
    const pool = request.poolExists ? request.pool : 'unknown'
    metrics.spec2Requested(pool, negotiation, time)

    const isRecent = Date.now() - time < FIRES_FOR_MS
    if (!isRecent) return
    alerts?.spec2Requested(pool, negotiation, time)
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
