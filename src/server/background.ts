import { setTimeout as sleep } from 'node:timers/promises'
import type { Logger } from 'pino'
import {
  factsWhileLoading,
  factsWithoutCluster,
  nodesCreatedIn,
  readClusterFacts,
  type ClusterFacts,
} from '../cluster/facts.js'
import { FindingsError, traceOf } from '../core/errors.js'
import { distinct } from '../core/finding.js'
import { every } from '../core/tasks.js'
import { FileSet } from '../files/watch.js'
import { followCluster } from '../kubernetes/cluster-objects.js'
import type { Renderer } from '../render/renderer.js'
import { loadPolicy, type PolicyFile } from '../retirement/policy-file.js'
import { AlertPusher } from '../telemetry/alertmanager.js'
import type { Metrics } from '../telemetry/metrics.js'
import { logRequests, measureRequests } from '../telemetry/requests.js'
import { MachineFile } from '../usage/machine-file.js'
import { Recorder } from '../usage/recorder.js'
import { StockWatch } from '../usage/stock/watch.js'
import { UsageTracker } from '../usage/tracker.js'
import type { Access } from './access.js'
import { ClusterOperatorPublisher } from './cluster-operator.js'
import { Monitor } from './monitor.js'
import { type ServerOptions, servesConfigs } from './options.js'
import type { PortName } from './ports/ports.js'
import type { Certificate } from './tls.js'

/** The pause between two runs of each task. */
export const BACKGROUND_TIMING = { refreshMs: 200, usageMs: 100, machinesMs: 2000, pushMs: 250, publishMs: 2000 }
/** An API or Alertmanager that does not answer must not hold up the end. */
const LAST_WRITES_MS = 5000

export interface Background {
  monitor: Monitor
  usage: UsageTracker
  recorder: Recorder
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
  const clusterFacts = (): ClusterFacts => cluster?.current() ?? firstFacts

  const recorder: Recorder = new Recorder(() => usage.now)
  logRequests(recorder, log)
  measureRequests(recorder, metrics, alerts)
  const stockOptions = {
    recorder,
    isPool: (name: string) => renderer.poolNames.has(name),
    servesConfigs: servesConfigs(options),
    nodesCreated: () => nodesCreatedIn(clusterFacts()),
  }
  const stock = api && new StockWatch(api, stockOptions, log)
  const tally = servesConfigs(options) ? recorder.tally : undefined
  const usage = new UsageTracker(options.usageStore, log, { tally, stock })
  const monitor = new Monitor({
    cluster: clusterFacts,
    machines: recorder.machines,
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
    // How a record is continued depends on whether there are stock pods.
    if (stock && !stock.hasListed) return
    const wasOpened = usage.opened
    await usage.syncIfDue()
    if (renderer.snapshot) stock?.startReading()
    // The server is ready from here on, and must not serve a spec that the record has as retired.
    if (!wasOpened) monitor.refresh()
  }
  // Before everything is loaded, the report would say that nothing blocks an upgrade.
  const isLoaded = (): boolean => renderer.snapshot !== undefined && usage.opened && cluster?.current() !== undefined

  const machineFile =
    options.stateDir === undefined ? undefined : new MachineFile(options.stateDir, recorder.machines, log)
  await machineFile?.sync()
  monitor.refresh()
  // A cluster's API may be down, and the ports must open all the same.
  if (!api) await keepUsage()
  const stops = [
    repeat(BACKGROUND_TIMING.refreshMs, log, () => monitor.refresh()),
    options.usageStore && repeat(BACKGROUND_TIMING.usageMs, log, keepUsage),
    machineFile && repeat(BACKGROUND_TIMING.machinesMs, log, () => machineFile.sync()),
    alerts && repeat(BACKGROUND_TIMING.pushMs, log, () => alerts.pushIfDue()),
    publisher && repeat(BACKGROUND_TIMING.publishMs, log, () => isLoaded() && publisher.publish()),
    options.usageStore?.watch?.(log),
    () => stock?.close(),
    policies.close,
    cluster?.close,
  ]

  async function stop(): Promise<void> {
    for (const stopOne of stops) stopOne?.()
    const lastWrites = Promise.all([usage.close(), machineFile?.sync(), alerts?.close(), publisher?.resign()])
    await Promise.race([lastWrites, sleep(LAST_WRITES_MS, undefined, { ref: false })])
  }
  return { monitor, usage, recorder, stop }
}
