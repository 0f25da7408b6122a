import type { Logger } from 'pino'
import { Outbox } from '../../routes/lib/outbox.js'
import { isError } from '../core/finding.js'
import { Renderer } from '../render/renderer.js'
import { judge } from '../report/admission.js'
import type { LogSink } from '../telemetry/log.js'
import { Metrics } from '../telemetry/metrics.js'
import { reportMetrics } from '../telemetry/report-metrics.js'
import { observeRequests } from '../telemetry/requests.js'
import { openAccess } from './access.js'
import { admissionApp, configApp, metricsApp } from './apps.js'
import { startBackground } from './background.js'
import { watchCertificate } from './certificate.js'
import { listen, PortTaken, type Listener } from './listener.js'
import { DEFAULT_METRICS_PORT, type ServerOptions } from './options.js'

export interface Server {
  urls: Record<'insecure' | 'secure' | 'metrics' | 'admission', string | undefined>
  /** Turns unready, finishes the answers under way, and lets go of everything. */
  stop: () => Promise<void>
}

/** Puts the server together and opens its ports. */
export async function startServer(options: ServerOptions, log: Logger, sink?: LogSink): Promise<Server> {
  const { source, bindAddress, secure, admission, defaultSpec } = options
  const certificates = {
    secure: secure && (await watchCertificate(secure.cert, secure.key, options.tls, log)),
    admission: admission && (await watchCertificate(admission.cert, admission.key, options.tls, log)),
  }
  const access = await openAccess(options.allowedSubnets, options.tokenFile, log)
  const metrics = new Metrics(options.payloadVersion ?? '')
  const renderer = new Renderer(source, options.translation, (pool, spec, seconds) =>
    metrics.renders.observe({ pool, spec }, seconds),
  )
  const backgroundOptions = { ...options, metrics }
  const background = await startBackground(backgroundOptions, renderer, access, log)
  const { monitor, usage } = background
  const outbox = new Outbox()
  const common = { log, isReady: () => renderer.snapshot !== undefined && usage.opened && !outbox.draining }
  const report = monitor.report.bind(monitor)

  metrics.read({
    inputErrors: () => monitor.inputFindings.filter(isError).length,
    staleSeconds: () => (Date.now() - (source.outage()?.since ?? Date.now())) / 1000,
    ready: common.isReady,
    answersUnderWay: () => outbox.size,
    droppedLogLines: () => sink?.dropped ?? 0,
    certificateExpiries: () =>
      Object.entries(certificates).flatMap(([name, certificate]) => (certificate ? [[name, certificate.expiry]] : [])),
  })

  // HyperShift runs several of these on one host, with flags that know nothing of a metrics port.
  const doWithoutMetrics = (error: unknown): undefined => {
    if (!(error instanceof PortTaken) || options.metricsPort !== DEFAULT_METRICS_PORT) throw error
    log.warn(`${error.message}; serving configs without metrics (see --metrics-port)`)
  }
  const metricsListener: Listener | undefined = await listen(
    metricsApp(common, metrics.registry, report, reportMetrics(metrics)),
    bindAddress,
    options.metricsPort,
  ).catch(doWithoutMetrics)
  const observer = observeRequests(log, metrics, usage, background.alerts)
  const configs = configApp(
    common,
    { renderer, defaultSpec, enabledSpecs: () => monitor.enabled, outbox, observer },
    access.guard,
    () => metricsListener?.port,
  )
  const listeners = {
    metrics: metricsListener,
    admission:
      admission &&
      (await listen(
        admissionApp(common, (request) => judge(request, renderer, report)),
        bindAddress,
        admission.port,
        certificates.admission,
      )),
    secure: secure && (await listen(configs, bindAddress, secure.port, certificates.secure)),
    insecure: options.insecurePort === undefined ? undefined : await listen(configs, bindAddress, options.insecurePort),
  }

  return {
    urls: {
      insecure: listeners.insecure?.url,
      secure: listeners.secure?.url,
      metrics: listeners.metrics?.url,
      admission: listeners.admission?.url,
    },
    async stop() {
      // What is known now is written first, in case a slow client outlasts the pod's grace period.
      await Promise.all([outbox.drain(), background.stop()])
      for (const part of [...Object.values(listeners), ...Object.values(certificates), access, source]) part?.close()
    },
  }
}
