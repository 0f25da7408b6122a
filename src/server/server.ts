import type { Logger } from 'pino'
import { Outbox } from '../../routes/lib/outbox.js'
import { judgeChange } from '../admission/verdict.js'
import { isError } from '../core/finding.js'
import { Renderer } from '../render/renderer.js'
import type { Report } from '../report/report.js'
import type { LogSink } from '../telemetry/log.js'
import { Metrics } from '../telemetry/metrics.js'
import { reportMetrics } from '../telemetry/report-metrics.js'
import { openAccess } from './access.js'
import { admissionApp, configApp, metricsApp } from './apps.js'
import { startBackground } from './background.js'
import { Cleanup } from './cleanup.js'
import type { ServerOptions } from './options.js'
import { openPorts, type PortName, type PortParts } from './ports/ports.js'
import { type Certificate, watchCertificate } from './tls.js'

export interface Server {
  urls: Record<PortName, string | undefined>
  /** Turns unready, finishes the answers under way, and ends all the work that the server began. */
  stop: () => Promise<void>
}

async function watchCertificates(
  options: ServerOptions,
  log: Logger,
  cleanup: Cleanup,
): Promise<Map<PortName, Certificate>> {
  const certificates = new Map<PortName, Certificate>()
  const tlsPorts = [
    ['secure', options.secure],
    ['admission', options.admission],
    ['metrics', options.metricsTls],
  ] as const
  for (const [name, files] of tlsPorts) {
    if (files) certificates.set(name, cleanup.add(await watchCertificate(files.cert, files.key, options.tls, log)))
  }
  return certificates
}

async function compose(options: ServerOptions, log: Logger, cleanup: Cleanup, sink?: LogSink): Promise<Server> {
  const { source, defaultSpec } = options
  const certificates = await watchCertificates(options, log, cleanup)
  const access = cleanup.add(await openAccess(options, log))
  const metrics = new Metrics()
  const renderer = new Renderer(source, options.translation, (pool, spec, seconds) =>
    metrics.renders.observe({ pool, spec }, seconds),
  )
  const background = await startBackground({ ...options, metrics, certificates }, renderer, access, log)
  const { monitor, usage, recorder } = background
  const outbox = new Outbox()
  const isReady = (): boolean => source.snapshot() !== undefined && usage.opened && !outbox.draining
  const report = (): Promise<Report> => monitor.currentReport()

  metrics.read({
    payloadVersion: () => options.payloadVersion ?? monitor.version ?? '',
    inputErrors: () => monitor.inputFindings.filter(isError).length,
    staleSeconds: () => Math.max(0, Date.now() - (source.outage()?.since ?? Infinity)) / 1000,
    ready: isReady,
    answersUnderWay: () => outbox.size,
    droppedLogLines: () => sink?.dropped ?? 0,
    certificateExpiries: () => [...certificates].map(([name, certificate]) => [name, certificate.expiry()]),
  })
  const setReportMetrics = reportMetrics(metrics)
  const beforeScrape = async (): Promise<void> => setReportMetrics(await report())
  const common = { log, isReady }
  const configs = {
    ...common,
    renderer,
    defaultSpec,
    outbox,
    recorder,
    guard: access.guard,
    enabledSpecs: () => monitor.enabled,
  }
  const parts: PortParts = {
    log,
    metrics,
    recorder,
    certificates,
    metricsApp: (transport) =>
      metricsApp(transport, {
        ...common,
        readGuard: access.readGuard,
        registry: metrics.registry,
        report,
        beforeScrape,
      }),
    admissionApp: (transport) =>
      admissionApp(transport, { ...common, judge: (request) => judgeChange(request, renderer, report) }),
    configApp: (transport, metricsPort) => configApp(transport, { ...configs, metricsPort }),
  }

  async function stop(): Promise<void> {
    // What is known now is written at once, in case a slow client outlasts the pod's grace period.
    await Promise.all([outbox.drain(), background.stop()])
    await cleanup.run()
  }

  try {
    return { urls: await openPorts(options, parts, cleanup), stop }
  } catch (error) {
    await stop()
    throw error
  }
}

/** Puts the server together and opens its ports. The caller closes the source and the API that it passed in. */
export async function startServer(options: ServerOptions, log: Logger, sink?: LogSink): Promise<Server> {
  const cleanup = new Cleanup()
  try {
    return await compose(options, log, cleanup, sink)
  } catch (error) {
    await cleanup.run()
    throw error
  }
}
