import { setTimeout as sleep } from 'node:timers/promises'
import type { Logger } from 'pino'
import { factsWhileLoading, factsWithoutCluster, readClusterFacts } from '../cluster/facts.js'
import { FindingsError, traceOf } from '../core/errors.js'
import { distinct } from '../core/finding.js'
import { every } from '../core/tasks.js'
import { FileSet } from '../files/watch.js'
import { followCluster } from '../kubernetes/cluster-objects.js'
import type { Renderer } from '../render/renderer.js'
import { ClusterOperatorPublisher } from './cluster-operator.js'
import { loadPolicy, type PolicyFile } from '../retirement/policy-file.js'
import { AlertPusher } from '../telemetry/alertmanager.js'
import { observeLoggedRequests } from '../telemetry/logged-requests.js'
import type { Metrics } from '../telemetry/metrics.js'
import type { LoggedRequest } from '../usage/stock/counter.js'
import type { UsageTracker } from '../usage/tracker.js'
import type { Access } from './access.js'
import { Monitor } from './monitor.js'
import { type ServerOptions, servesConfigs } from './options.js'
import type { PortName } from './ports/ports.js'
import type { Certificate } from './tls.js'
import { UsageKeeper } from './usage-keeper.js'

const REFRESH_MS = 200
const USAGE_MS = 100
const PUSH_MS = 250
const PUBLISH_MS = 2000
/** An API or Alertmanager that does not answer must not hold up the end. */
const LAST_WRITES_MS = 5000
/** An older line of the stock server's log is history, not a boot to look into. */
const RECENT_BOOT_MS = 24 * 3_600_000

export interface Background {
  monitor: Monitor
  usage: UsageTracker
  alerts: AlertPusher | undefined
  /** Writes what is still unwritten. */
  stop: () => Promise<void>
}

interface Policies {
  current: () => PolicyFile | undefined
  close: () => void
}

/** A policy that is broken at the start is an error. */
async function watchPolicy(path: string | undefined): Promise<Policies> {
  const files = await FileSet.open<PolicyFile>(() => (path === undefined ? [] : [path]), loadPolicy)
  const current = (): PolicyFile | undefined => files.files.get(path ?? '')
  const errors = current()?.errors ?? []
  if (errors.length === 0) return { current, close: () => files.close() }
  files.close()
  throw new FindingsError(errors)
}

function noteBoot(monitor: Monitor, { time, address, agent, pool, spec }: LoggedRequest): void {
  if (Date.now() - time > RECENT_BOOT_MS) return
  monitor.boots.add({ time, address, agent, pool, spec, outcome: 'requested' })
}

function repeat(pauseMs: number, log: Logger, task: () => unknown): () => void {
  return every(pauseMs, async () => {
    try {
      await task()
    } catch (error) {
      log.error({ trace: traceOf(error) }, 'a background task failed')
    }
  })
}

/** Starts everything that runs beside the requests and never delays one. */
export async function startBackground(
  options: ServerOptions & { metrics: Metrics; certificates: Map<PortName, Certificate> },
  renderer: Renderer,
  access: Access,
  log: Logger,
): Promise<Background> {
  const { api, source, metrics, alertmanagerUrl } = options
  const policies = await watchPolicy(options.policyFile)
  const { payloadVersion } = options
  const cluster = api && followCluster(api, log, (objects) => readClusterFacts(objects, { payloadVersion }))
  const firstFacts = api ? factsWhileLoading(payloadVersion) : factsWithoutCluster(payloadVersion)
  const alerts = alertmanagerUrl && new AlertPusher(alertmanagerUrl, log, options.alertmanagerTokenFile)
  const announce = observeLoggedRequests(log, metrics, alerts)
  function onLoggedRequest(request: LoggedRequest): void {
    announce(request)
    noteBoot(monitor, request)
  }
  const keeper = new UsageKeeper(options, renderer, onLoggedRequest, log)
  const usage = keeper.tracker
  const monitor = new Monitor({
    cluster: () => cluster?.current() ?? firstFacts,
    ignore: options.translation.ignore,
    renderer,
    usage,
    log,
    observing: !servesConfigs(options),
    policyFile: policies.current,
    credentialFindings: () => [
      ...access.errors(),
      ...distinct([...options.certificates.values()].flatMap(({ findings }) => findings())),
    ],
    ownCertificate: options.certificates.get('secure')?.chain,
    outage: () => source.outage(),
  })
  const publisher = api && options.clusterOperator ? new ClusterOperatorPublisher(api, monitor, log) : undefined

  async function keepUsage(): Promise<void> {
    const wasOpened = usage.opened
    await keeper.work()
    // The server is ready from here on, and must not serve a spec that the record has as retired.
    if (!wasOpened) monitor.refresh()
  }
  // Before everything is loaded, the report would say that nothing blocks an upgrade.
  const isLoaded = (): boolean => renderer.snapshot !== undefined && usage.opened && cluster?.current() !== undefined

  monitor.refresh()
  // A cluster's API may be down, and the ports must open all the same.
  if (!api) await keepUsage()
  const stops = [
    repeat(REFRESH_MS, log, () => monitor.refresh()),
    options.usageStore && repeat(USAGE_MS, log, keepUsage),
    alerts && repeat(PUSH_MS, log, () => alerts.pushIfDue()),
    publisher && repeat(PUBLISH_MS, log, () => isLoaded() && publisher.publish()),
    policies.close,
    cluster?.close,
  ]

  async function stop(): Promise<void> {
    for (const stopOne of stops) stopOne?.()
    const lastWrites = Promise.all([keeper.close(), alerts?.close(), publisher?.resign()])
    await Promise.race([lastWrites, sleep(LAST_WRITES_MS, undefined, { ref: false })])
  }
  return { monitor, usage, alerts, stop }
}
