import { setTimeout as sleep } from 'node:timers/promises'
import type { Logger } from 'pino'
import { FindingsError, traceOf } from '../core/errors.js'
import { every } from '../core/every.js'
import { parseRelease } from '../core/release.js'
import { FileSet } from '../files/file-set.js'
import { watchFleet } from '../nodes/fleet.js'
import type { Renderer } from '../render/renderer.js'
import { ClusterOperatorPublisher } from '../report/cluster-operator.js'
import { NO_CLUSTER } from '../report/facts.js'
import { Monitor } from '../report/monitor.js'
import { loadPolicy, type PolicyFile } from '../retirement/policy-file.js'
import { UsageTracker } from '../retirement/usage/tracker.js'
import { AlertPusher } from '../telemetry/alertmanager.js'
import type { Access } from './access.js'
import type { ServerOptions } from './options.js'

const REFRESH_MS = 200
const PUSH_MS = 250
const PUBLISH_MS = 2000
/** An API or Alertmanager that does not answer must not hold up the end. */
const LAST_WORDS_MS = 5000

export interface Background {
  monitor: Monitor
  usage: UsageTracker
  alerts: AlertPusher | undefined
  /** Writes what is still unwritten. */
  stop: () => Promise<void>
}

/** Starts everything that runs beside the requests and never delays one. */
export async function startBackground(
  options: ServerOptions,
  renderer: Renderer,
  access: Access,
  log: Logger,
): Promise<Background> {
  const { api, source, usageStore, policyFile, alertmanagerUrl, payloadVersion } = options
  const policies = await FileSet.open<PolicyFile>(() => (policyFile === undefined ? [] : [policyFile]), loadPolicy)
  const currentPolicy = (): PolicyFile | undefined => policies.files.get(policyFile ?? '')
  const errors = currentPolicy()?.errors ?? []
  if (errors.length > 0) throw new FindingsError(errors)

  const usage = new UsageTracker(usageStore, log)
  const nodes = api && watchFleet(api, log)
  const monitor = new Monitor({
    renderer,
    usage,
    log,
    release: parseRelease(payloadVersion),
    policyFile: currentPolicy,
    tokenErrors: access.errors,
    fleet: () => (nodes ? (nodes.fleet() ?? { unknown: 'they are not loaded yet' }) : NO_CLUSTER),
    outage: source.outage,
  })
  const alerts = alertmanagerUrl && new AlertPusher(alertmanagerUrl, log)
  const publisher = api && options.clusterOperator ? new ClusterOperatorPublisher(api, payloadVersion, log) : undefined

  const repeat = (pauseMs: number, task: () => unknown): (() => void) =>
    every(pauseMs, async () => {
      try {
        await task()
      } catch (error) {
        log.error({ trace: traceOf(error) }, 'a background task failed')
      }
    })
  monitor.refresh()
  // A cluster's API may be down, and the ports must open all the same.
  const opening = usage.sync().then(() => monitor.refresh())
  if (!api) await opening
  // Before everything is loaded, the report would say that nothing blocks an upgrade.
  const isLoaded = (): boolean => renderer.snapshot !== undefined && usage.opened && nodes?.fleet() !== undefined
  const stops = [
    repeat(REFRESH_MS, () => monitor.refresh()),
    usageStore && repeat(usageStore.syncEveryMs, () => usage.sync()),
    alerts && repeat(PUSH_MS, () => alerts.pushIfDue()),
    publisher && repeat(PUBLISH_MS, () => isLoaded() && publisher.publish(() => monitor.report())),
    () => policies.close(),
    nodes?.close,
  ]

  async function stop(): Promise<void> {
    for (const stopOne of stops) stopOne?.()
    await Promise.race([
      Promise.all([usage.sync(), alerts?.push(), publisher?.resign()]),
      sleep(LAST_WORDS_MS, undefined, { ref: false }),
    ])
  }
  return { monitor, usage, alerts, stop }
}
