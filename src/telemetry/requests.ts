import type { Logger } from 'pino'
import type { Spec } from '../../schemas/spec.js'
import type { HttpCode } from '../core/codes/index.js'
import { remember } from '../core/remember.js'
import { isDiffAgent } from '../core/user-agent.js'
import type { Negotiation } from '../render/negotiate.js'
import type { BootLog, Outcome } from '../usage/boots.js'
import type { UsageTracker } from '../usage/tracker.js'
import type { AlertPusher } from './alertmanager.js'
import type { Metrics } from './metrics.js'
import { type Client, clipped, SPEC_2_MESSAGE } from './request-log.js'

interface Answered {
  client: Client
  /** As the client wrote it. */
  pool: string
  /** The name of the host config, or else the name or MAC address that the client gave. */
  host: string | undefined
  status: number
  code: HttpCode | undefined
}

/** One request for a config, and how it is answered. */
export interface Exchange extends Answered {
  method: string
  poolExists: boolean
  /** The spec that is served, or else the one that was asked for. */
  spec: Spec | undefined
  negotiation: Negotiation
  isSpec2: boolean
  /** Why it got no config. */
  cause?: string
  /** The name of the rendered config. */
  config?: string
  etag?: string
}

/** One request for a single file of a config. */
export interface FileExchange extends Answered {
  file: string
}

/** One request that a guard denied. */
export interface Denial {
  client: Client
  code: HttpCode
  status: number
  /** What it asked for, if it came from Ignition. */
  boot: { pool: string; spec: Spec | undefined } | undefined
}

/** How much of a body the kernel took. Whether that reached the client, a server cannot know. */
export interface Delivery {
  bytes: number
  complete: boolean
}

export interface Ending extends Delivery {
  durationMs: number
}

export interface RequestObserver {
  /** What must not wait for a slow download: the usage record and the spec 2 alert. */
  began: (exchange: Exchange) => void
  ended: (exchange: Exchange, ending: Ending) => void
  fileEnded: (exchange: FileExchange, ending: Ending) => void
  denied: (denial: Denial) => void
}

export interface RequestListeners {
  log: Logger
  metrics: Metrics
  usage: UsageTracker
  boots: BootLog
  alerts: AlertPusher | undefined
}

/** A client cannot invent a label value. */
const poolLabelOf = ({ pool, poolExists }: Exchange): string => (poolExists ? pool : 'unknown')

function labelsOf(exchange: Exchange): Record<string, string | number> {
  return { pool: poolLabelOf(exchange), spec: exchange.spec ?? 'none', code: exchange.status }
}

const isCut = ({ status }: Answered, { complete }: Ending): boolean => status === 200 && !complete

const outcomeOfFailure = (status: number): Outcome => (status >= 500 ? 'waiting' : 'refused')

function outcomeOf(exchange: Exchange, ending: Ending): Outcome {
  if (exchange.code) return outcomeOfFailure(exchange.status)
  return isCut(exchange, ending) ? 'cut' : 'served'
}

function countFailure(metrics: Metrics, exchange: Exchange): void {
  const { code, spec } = exchange
  const pool = poolLabelOf(exchange)
  if (code) metrics.failures.inc({ pool, reason: code })
  if (code === 'untranslatable') metrics.translationFailures.inc({ pool, spec })
}

function countUse(usage: UsageTracker, exchange: Exchange): void {
  const { spec, code } = exchange
  const { address, agent } = exchange.client
  const named = exchange.negotiation === 'accept'
  const served = code === undefined
  if (spec && (served || named)) usage.count({ pool: poolLabelOf(exchange), spec, named, address, agent, served })
}

/** Nodes that boot together ask alike, and a child logger formats the fields that they share only once. */
function exchangeLogger(log: Logger): (exchange: Exchange, ending: Ending) => void {
  const childFor = remember<unknown[], Logger>((agent, pool, spec, negotiation, status, code, config, host, etag) =>
    log.child({ agent, pool, spec, negotiation, status, code, config, host, etag }),
  )
  return (exchange, ending) => {
    const { client, pool, spec, negotiation, status, code, config, host, etag } = exchange
    const { address, agent } = client
    const { bytes, durationMs, complete } = ending
    const child = childFor(agent, clipped(pool), spec, negotiation, status, code, config, host, etag)
    const line = { address, bytes, durationMs, complete }
    if (isDiffAgent(agent)) child.info(line, 'config compared')
    else if (exchange.isSpec2) child.warn(line, SPEC_2_MESSAGE)
    else child[isCut(exchange, ending) ? 'warn' : 'info'](line, 'config requested')
  }
}

/** Tells the log, the metrics, the usage record, the list of boots and Alertmanager of each request. */
export function observeRequests({ log, metrics, usage, boots, alerts }: RequestListeners): RequestObserver {
  const logExchange = exchangeLogger(log)
  return {
    began(exchange) {
      if (isDiffAgent(exchange.client.agent)) return
      metrics.requests.inc(labelsOf(exchange))
      countFailure(metrics, exchange)
      countUse(usage, exchange)
      if (!exchange.isSpec2) return
      metrics.spec2Requested(poolLabelOf(exchange), exchange.negotiation, Date.now())
      alerts?.spec2Requested(poolLabelOf(exchange), exchange.negotiation)
    },

    ended(exchange, ending) {
      const { pool, host, spec, config, code, cause } = exchange
      const { address, agent } = exchange.client
      logExchange(exchange, ending)
      if (isDiffAgent(agent)) return
      metrics.duration.observe(labelsOf(exchange), ending.durationMs / 1000)
      if (exchange.method !== 'GET') return
      const outcome = outcomeOf(exchange, ending)
      boots.add({ time: Date.now(), address, agent, pool, host, spec, config, outcome, code, cause })
      if (outcome !== 'cut') return
      metrics.cut.inc({ pool })
      metrics.lastCut.note([pool])
    },

    fileEnded({ client, pool, file, host, status, code }, ending) {
      log.info({ ...client, pool: clipped(pool), file: clipped(file), host, status, code, ...ending }, 'file requested')
    },

    denied({ client, code, status, boot }) {
      metrics.denied.inc({ reason: code })
      // The alert reads this gauge.
      if (!isDiffAgent(client.agent)) metrics.lastDenied.note([code])
      log.warn({ ...client, status, code }, 'request denied')
      // The usage record is left alone, so that a stranger cannot block an upgrade.
      if (boot) boots.add({ time: Date.now(), ...client, ...boot, outcome: outcomeOfFailure(status), code })
    },
  }
}
