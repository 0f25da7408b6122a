import type { Logger } from 'pino'
import type { Spec } from '../../schemas/spec.js'
import type { HttpCode } from '../core/codes/index.js'
import type { Negotiation } from '../render/negotiate.js'
import type { UsageTracker } from '../retirement/usage/tracker.js'
import type { AlertPusher } from './alertmanager.js'
import type { Metrics } from './metrics.js'

export interface Client {
  address: string
  agent: string
}

/** One request for a config, and what came of it. */
export interface Exchange extends Client {
  /** As the client wrote it. */
  pool: string
  poolExists: boolean
  /** The spec that was served, else the one that was asked for. */
  spec: Spec | undefined
  negotiation: Negotiation
  isSpec2: boolean
  status: number
  code: HttpCode | undefined
}

export interface RequestObserver {
  /** Called as the answer begins. Returns what to call when it has ended. */
  answered: (exchange: Exchange) => (seconds: number) => void
  denied: (client: Client, code: HttpCode, status: number) => void
}

const LONGEST_POOL = 253

/** Tells the log, the metrics, the usage record and Alertmanager of each request. */
export function observeRequests(
  log: Logger,
  metrics: Metrics,
  usage: UsageTracker,
  alerts: AlertPusher | undefined,
): RequestObserver {
  return {
    answered({ address, agent, pool: asked, poolExists, spec, negotiation, isSpec2, status, code }) {
      const pool = poolExists ? asked : 'unknown'
      const labels = { pool, spec: spec ?? 'none', code: status }
      const line = { address, agent, pool: asked.slice(0, LONGEST_POOL), spec, negotiation, status, code }
      metrics.requests.inc(labels)
      if (code) metrics.failures.inc({ pool, reason: code })
      if (code === 'untranslatable') metrics.translationFailures.inc({ pool, spec })
      if (spec && !code) usage.served(pool, spec, negotiation === 'accept', address, agent)
      if (spec && poolExists && negotiation === 'accept' && (code === 'untranslatable' || code === 'spec-retired'))
        usage.refused(pool, spec, address, agent)
      if (isSpec2) {
        metrics.spec2Requested(pool, negotiation, Date.now())
        alerts?.spec2Requested(pool, negotiation === 'accept')
        log.warn(line, 'Ignition spec 2 requested')
      } else {
        log.info(line, 'config requested')
      }
      return (seconds) => metrics.duration.observe(labels, seconds)
    },
    denied(client, code, status) {
      metrics.denied.inc({ reason: code })
      metrics.lastDenied.set({ reason: code }, Date.now() / 1000)
      log.warn({ ...client, status, code }, 'request denied')
    },
  }
}
