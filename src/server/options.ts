import type { Spec } from '../../schemas/spec.js'
import type { Api } from '../kubernetes/api.js'
import type { ConfigOptions } from '../machineconfig/read.js'
import type { Source } from '../sources/snapshot.js'
import type { UsageStore } from '../usage/stores.js'
import type { Subnet } from './subnets.js'
import type { TlsSettings } from './tls.js'

export const DEFAULT_METRICS_PORT = 9626

export interface TlsPort {
  port: number
  cert: string
  key: string
}

export interface ServerOptions {
  source: Source
  /** Given in cluster mode, for nodes and the ClusterOperator. */
  api?: Api
  usageStore?: UsageStore
  stateDir?: string

  /** Undefined for every address. */
  bindAddress: string | undefined
  /** Without this port and `secure`, the server only observes. */
  insecurePort?: number
  secure?: TlsPort
  metricsPort: number
  /** The metrics port again, if it speaks TLS. */
  metricsTls?: TlsPort
  /** Whether it asks for cluster credentials. */
  metricsAuth?: boolean
  /** The server listens on a cluster's network by default, so without a guard only loopback clients get /status. */
  hidesStatus?: boolean
  admission?: TlsPort
  tls: TlsSettings
  allowedSubnets: Subnet[]
  trustedProxies: Subnet[]
  tokenFile?: string

  defaultSpec: Spec
  translation: ConfigOptions
  payloadVersion?: string
  policyFile?: string
  alertmanagerUrl?: URL
  alertmanagerTokenFile?: string
  clusterOperator?: boolean
}

export const servesConfigs = ({ insecurePort, secure }: ServerOptions): boolean =>
  insecurePort !== undefined || secure !== undefined
