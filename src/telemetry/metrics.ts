import { collectDefaultMetrics, Counter, Gauge, Histogram, Registry } from 'prom-client'
import { VERSION } from '../core/user-agent.js'
import type { Negotiation } from '../render/negotiate.js'

const SECONDS = [0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, 60]

/** Numbers that are read from their owners at each scrape. */
export interface LiveValues {
  payloadVersion: () => string
  inputErrors: () => number
  staleSeconds: () => number
  ready: () => boolean
  answersUnderWay: () => number
  droppedLogLines: () => number
  /** Seconds since 1970, by listener. */
  certificateExpiries: () => [listener: string, expiry: number][]
}

/** When something last happened, by labels. The alerts fire for an hour from that time. */
class LastEventGauge {
  readonly #events = new Map<string, { labels: string[]; time: number }>()

  constructor(registry: Registry, name: string, help: string, labelNames: string[]) {
    const gauge: Gauge = new Gauge({ name, help, labelNames, registers: [registry], collect: () => this.#show(gauge) })
  }

  /** `time` is in milliseconds. Events that are read from logs come in any order, so the latest is kept. */
  note(labels: string[], time = Date.now()): void {
    const key = labels.join(' ')
    this.#events.set(key, { labels, time: Math.max(time, this.#events.get(key)?.time ?? 0) })
  }

  #show(gauge: Gauge): void {
    for (const event of this.#events.values()) {
      // A time from a clock that was ahead would keep an alert firing until that time has come.
      event.time = Math.min(event.time, Date.now())
      gauge.labels(...event.labels).set(event.time / 1000)
    }
  }
}

/** The metrics of requests and of the server itself. No label value comes from a client. */
export class Metrics {
  readonly registry = new Registry()
  readonly requests = this.#counter('mcs_config_requests_total', 'Requests for a config.', ['pool', 'spec', 'code'])
  readonly failures = this.#counter('mcs_config_failures_total', 'Requests that got no config, by error code.', [
    'pool',
    'reason',
  ])
  readonly duration = this.#histogram(
    'mcs_config_request_duration_seconds',
    'Time from a request for a config to its last byte.',
    ['pool', 'spec', 'code'],
  )
  readonly renders = this.#histogram(
    'mcs_render_duration_seconds',
    'Time to render one pool in one spec. A repeat request renders nothing.',
    ['pool', 'spec'],
  )
  readonly translationFailures = this.#counter(
    'mcs_translation_failures_total',
    'Requests refused because the config cannot be expressed in their spec.',
    ['pool', 'spec'],
  )
  readonly denied = this.#counter('mcs_denied_requests_total', 'Requests that an access guard denied.', ['reason'])
  readonly lastDenied = new LastEventGauge(
    this.registry,
    'mcs_denied_last_request_timestamp_seconds',
    'When an access guard last denied a request.',
    ['reason'],
  )
  readonly #spec2 = this.#counter('mcs_spec2_requests_total', 'Requests for Ignition spec 2, failed ones too.', [
    'pool',
    'negotiation',
  ])
  readonly #lastSpec2 = new LastEventGauge(
    this.registry,
    'mcs_spec2_last_request_timestamp_seconds',
    'When Ignition spec 2 was last asked for.',
    ['pool', 'negotiation'],
  )

  readonly cut = this.#counter('mcs_answers_cut_total', 'Configs whose download was cut short.', ['pool'])
  readonly lastCut = new LastEventGauge(
    this.registry,
    'mcs_answers_last_cut_timestamp_seconds',
    'When a download was last cut short.',
    ['pool'],
  )
  readonly handshakeFailures = this.#counter('mcs_tls_handshake_failures_total', 'TLS handshakes that failed.', [
    'listener',
    'reason',
  ])
  readonly droppedConnections = this.#counter(
    'mcs_connections_dropped_total',
    'Connections closed for passing a limit, or for a missing or untrusted PROXY header.',
    ['listener', 'reason'],
  )

  constructor() {
    collectDefaultMetrics({ register: this.registry })
    // Gauges whose names end in _total, against Prometheus naming. Each has a twin without the suffix.
    for (const kind of ['handles', 'requests', 'resources']) {
      this.registry.removeSingleMetric(`nodejs_active_${kind}_total`)
    }
  }

  /** `time` is in milliseconds. */
  spec2Requested(pool: string, negotiation: Negotiation, time: number): void {
    this.#spec2.inc({ pool, negotiation })
    this.#lastSpec2.note([pool, negotiation], time)
  }

  read(values: LiveValues): void {
    const track = (name: string, help: string, read: () => number): Gauge =>
      this.gauge(name, help, [], (gauge) => gauge.set(read()))
    this.gauge(
      'mcs_build_info',
      'The versions of this server and of the release that it serves.',
      ['version', 'payload_version'],
      (gauge) => {
        gauge.reset()
        gauge.set({ version: VERSION, payload_version: values.payloadVersion() }, 1)
      },
    )
    track('mcs_input_errors', 'Errors that the inputs, the policy and the token file have now.', values.inputErrors)
    track(
      'mcs_inputs_stale_seconds',
      'How long the server has been unable to follow its inputs. 0 while they are current.',
      values.staleSeconds,
    )
    track('mcs_ready', '1 while /readyz answers 200.', () => Number(values.ready()))
    track('mcs_answers_in_flight', 'Answers that are being sent.', values.answersUnderWay)
    this.gauge(
      'mcs_tls_certificate_expiry_timestamp_seconds',
      'When the certificate in use expires.',
      ['listener'],
      (gauge) => {
        for (const [listener, expiry] of values.certificateExpiries()) gauge.set({ listener }, expiry)
      },
    )
    const dropped: Counter = this.#counter(
      'mcs_log_lines_dropped_total',
      'Log lines dropped because nothing read them.',
      [],
      () => {
        dropped.reset()
        dropped.inc(values.droppedLogLines())
      },
    )
  }

  gauge(name: string, help: string, labelNames: string[], collect?: (gauge: Gauge) => void): Gauge {
    const gauge: Gauge = new Gauge({
      name,
      help,
      labelNames,
      registers: [this.registry],
      collect: () => collect?.(gauge),
    })
    return gauge
  }

  #counter(name: string, help: string, labelNames: string[], collect?: () => void): Counter {
    return new Counter({ name, help, labelNames, registers: [this.registry], collect })
  }

  #histogram(name: string, help: string, labelNames: string[]): Histogram {
    return new Histogram({ name, help, labelNames, buckets: SECONDS, registers: [this.registry] })
  }
}
