// Tells the log, the metrics and Alertmanager what the recorder has decided.
import type { Level, Logger } from 'pino'
import { clipped, isoTime } from '../core/wording.js'
import { type Ending, type Exchange, knownPoolOf, type Recorder } from '../usage/recorder.js'
import type { AlertPusher } from './alertmanager.js'
import type { Metrics } from './metrics.js'

const SPEC_2_MESSAGE = 'Ignition spec 2 requested'

function labelsOf(exchange: Exchange): Record<string, string | number> {
  return { pool: knownPoolOf(exchange), spec: exchange.spec ?? 'none', code: exchange.status }
}

export function logRequests(recorder: Recorder, log: Logger): void {
  function logAnswer(level: Level, message: string, exchange: Exchange, ending: Ending): void {
    const { client, spec, negotiation, status, code, config, host, etag } = exchange
    const { address, agent } = client
    const pool = clipped(exchange.pool)
    log[level]({ address, agent, pool, spec, negotiation, status, code, config, host, etag, ...ending }, message)
  }

  recorder.on('answered', (exchange, ending, outcome) => {
    if (exchange.isSpec2) logAnswer('warn', SPEC_2_MESSAGE, exchange, ending)
    else logAnswer(outcome === 'cut' ? 'warn' : 'info', 'config requested', exchange, ending)
  })
  recorder.on('inspected', (exchange, ending) => logAnswer('info', 'config compared', exchange, ending))
  recorder.on('fileAnswered', ({ client, pool, file, host, status, code }, ending) => {
    log.info({ ...client, pool: clipped(pool), file: clipped(file), host, status, code, ...ending }, 'file requested')
  })
  recorder.on('denied', ({ client, status, code }) => log.warn({ ...client, status, code }, 'request denied'))
  recorder.on('spec2', (request, time, isAlert) => {
    // Our own requests are logged when their answers end.
    if (!isAlert || !('server' in request)) return
    const { client, pool, spec, negotiation, server } = request
    const asked = { address: client.address, agent: clipped(client.agent), pool: clipped(pool), spec, negotiation }
    log.warn({ ...asked, server, requestedAt: isoTime(time) }, SPEC_2_MESSAGE)
  })
}

export function measureRequests(recorder: Recorder, metrics: Metrics, alerts: AlertPusher | undefined): void {
  recorder.on('began', (exchange) => {
    const { code, spec } = exchange
    const pool = knownPoolOf(exchange)
    metrics.requests.inc(labelsOf(exchange))
    if (code) metrics.failures.inc({ pool, reason: code })
    if (code === 'untranslatable') metrics.translationFailures.inc({ pool, spec })
  })
  recorder.on('answered', (exchange, ending, outcome) => {
    metrics.duration.observe(labelsOf(exchange), ending.durationMs / 1000)
    if (outcome !== 'cut' || exchange.method === 'HEAD') return
    metrics.cut.inc({ pool: exchange.pool })
    metrics.lastCut.note([exchange.pool])
  })
  recorder.on('denied', ({ code }, isAlert) => {
    metrics.denied.inc({ reason: code })
    if (isAlert) metrics.lastDenied.note([code])
  })
  recorder.on('spec2', (request, time, isAlert) => {
    metrics.spec2Requested(knownPoolOf(request), request.negotiation, time)
    if (isAlert) alerts?.spec2Requested(knownPoolOf(request), request.negotiation, time)
  })
}
