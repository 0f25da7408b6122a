import { readFile } from 'node:fs/promises'
import type { FastifyInstance } from 'fastify'
import type { Logger } from 'pino'
import { observeConnections } from '../../telemetry/connections.js'
import type { Metrics } from '../../telemetry/metrics.js'
import type { Recorder } from '../../usage/recorder.js'
import type { Cleanup } from '../cleanup.js'
import { DEFAULT_METRICS_PORT, type ServerOptions, servesConfigs } from '../options.js'
import type { Certificate } from '../tls.js'
import { CONNECTION_LIMITS, PortTaken } from './connections.js'
import { listen, type Listener, type Transport } from './listener.js'

export type PortName = 'insecure' | 'secure' | 'metrics' | 'admission'

export interface PortParts {
  log: Logger
  metrics: Metrics
  recorder: Recorder
  certificates: ReadonlyMap<PortName, Certificate>
  metricsApp: (transport: Transport) => FastifyInstance
  admissionApp: (transport: Transport) => FastifyInstance
  configApp: (transport: Transport, metricsPort: number | undefined) => FastifyInstance
}

/** For Node itself, for reading the inputs, and for connections to the API server. */
const RESERVED_DESCRIPTORS = 128
/** The metrics port and the webhook each have their own share, so that a boot storm fails no probe. */
const SMALL_PORT_SHARE = 1 / 16
const OPEN_FILES_LIMIT = /^Max open files +(\d+)/m

/** Infinite where the system does not tell it. */
async function descriptorLimit(): Promise<number> {
  const limits = await readFile('/proc/self/limits', 'utf8').catch(() => '')
  return Number(OPEN_FILES_LIMIT.exec(limits)?.[1] ?? Infinity)
}

/** How many connections each port may have, so that enough file descriptors are left to read the inputs. */
export function shareDescriptors(limit: number, configPorts: number): Record<PortName, number> {
  const forConnections = Math.max(limit - RESERVED_DESCRIPTORS, limit / 4)
  const share = (fraction: number): number =>
    Math.min(Math.ceil(forConnections * fraction), CONNECTION_LIMITS.connections)
  const large = share((1 - 2 * SMALL_PORT_SHARE) / configPorts)
  const small = share(SMALL_PORT_SHARE)
  return { insecure: large, secure: large, metrics: small, admission: small }
}

/** Opens the ports that the options name, and returns their URLs. */
export async function openPorts(
  options: ServerOptions,
  parts: PortParts,
  cleanup: Cleanup,
): Promise<Record<PortName, string | undefined>> {
  const { log, metrics, certificates } = parts
  const configPorts = options.secure && options.insecurePort !== undefined ? 2 : 1
  const shares = shareDescriptors(await descriptorLimit(), configPorts)

  async function open(
    name: PortName,
    port: number | undefined,
    appFor: (transport: Transport) => FastifyInstance,
  ): Promise<Listener | undefined> {
    if (port === undefined) return undefined
    const isForConfigs = name === 'secure' || name === 'insecure'
    const listener = await listen(appFor, {
      host: options.bindAddress,
      port,
      certificate: certificates.get(name),
      limits: { ...CONNECTION_LIMITS, connections: shares[name] },
      trustedProxies: isForConfigs ? options.trustedProxies : [],
      observer: observeConnections(name, log, metrics, isForConfigs ? parts.recorder : undefined),
    })
    return cleanup.add(listener)
  }

  // HyperShift runs several of these on one host, with flags that know nothing of a metrics port.
  function doWithoutMetrics(error: unknown): undefined {
    if (!(error instanceof PortTaken) || options.metricsPort !== DEFAULT_METRICS_PORT) throw error
    if (!servesConfigs(options)) throw error
    log.warn(`${error.message}; serving configs without metrics (see --metrics-port)`)
  }

  const metricsListener = await open('metrics', options.metricsPort, parts.metricsApp).catch(doWithoutMetrics)
  const configApp = (transport: Transport): FastifyInstance => parts.configApp(transport, metricsListener?.port)
  const admission = await open('admission', options.admission?.port, parts.admissionApp)
  const secure = await open('secure', options.secure?.port, configApp)
  const insecure = await open('insecure', options.insecurePort, configApp)
  return { insecure: insecure?.url, secure: secure?.url, metrics: metricsListener?.url, admission: admission?.url }
}
