import type { FastifyInstance } from 'fastify'
import type { Logger } from 'pino'
import { observeConnections } from '../../telemetry/connections.js'
import type { Metrics } from '../../telemetry/metrics.js'
import type { Certificate } from '../certificate.js'
import type { Cleanup } from '../cleanup.js'
import { DEFAULT_METRICS_PORT, servesConfigs, type ServerOptions } from '../options.js'
import { CONNECTION_LIMITS, descriptorLimit, shareDescriptors } from './limits.js'
import { listen, PortTaken, type Listener } from './listener.js'
import type { Transport } from './transport.js'

export type PortName = 'insecure' | 'secure' | 'metrics' | 'admission'

export interface PortParts {
  log: Logger
  metrics: Metrics
  certificates: ReadonlyMap<PortName, Certificate>
  metricsApp: (transport: Transport) => FastifyInstance
  admissionApp: (transport: Transport) => FastifyInstance
  configApp: (transport: Transport, metricsPort: number | undefined) => FastifyInstance
}

/** Opens the ports that the options name, and returns their URLs. */
export async function openPorts(
  options: ServerOptions,
  parts: PortParts,
  cleanup: Cleanup,
): Promise<Record<PortName, string | undefined>> {
  const { log, metrics, certificates } = parts
  const allowances = shareDescriptors(await descriptorLimit())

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
      limits: CONNECTION_LIMITS,
      allowance: allowances[isForConfigs ? 'configs' : name],
      trustedProxies: isForConfigs ? options.trustedProxies : [],
      observer: observeConnections(name, log, metrics),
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
