import { type Command, Option } from 'commander'
import type { Level } from 'pino'
import type { Spec } from '../../schemas/spec.js'
import { DEFAULT_METRICS_PORT } from '../server/options.js'
import { holdsEveryoneByMistake, parseSubnet, type Subnet } from '../server/subnets.js'
import {
  asHttpUrl,
  asPort,
  asSpec,
  ignoreOption,
  invalid,
  type LifecycleFlags,
  lifecycleOptions,
  payloadVersionOption,
  type TranslationFlags,
  translationFlags,
  withOptions,
} from './flags.js'

/** The flags of every command that runs a server. */
export interface ObservingFlags extends TranslationFlags, LifecycleFlags {
  ignore?: string[]
  metricsPort: number
  metricsCert?: string
  metricsKey?: string
  metricsAuth?: boolean
  bindAddress?: string
  tlsMinVersion?: string
  tlsCipherSuites?: string[]
  logLevel?: Level | 'silent'
  v?: number
  alertmanagerUrl?: URL
  alertmanagerTokenFile?: string
  admissionPort?: number
  admissionCert: string
  admissionKey: string
  clusterOperator?: boolean
}

interface ConfigPortFlags {
  securePort: number
  insecurePort: number | 'off'
  cert?: string
  key?: string
  defaultSpec: Spec
  allowCidr?: Subnet[]
  trustedProxy?: Subnet[]
  tokenFile?: string
}

export type ServingFlags = ObservingFlags & ConfigPortFlags
export type ServerFlags = ObservingFlags & Partial<ConfigPortFlags>

export interface ListenerDefaults {
  bindAddress?: string
  cert?: string
  key?: string
}

export const DEFAULT_SPEC: Spec = '2.2.0'

const LOG_LEVELS = ['trace', 'debug', 'info', 'warn', 'error', 'fatal', 'silent']
const IN_BRACKETS = /^\[(.*)\]$/
const DIGITS = /^\d*$/

function asNames(text: string, previous: string[] = []): string[] {
  const names = text.split(',').map((name) => name.trim())
  return [...previous, ...names.filter(Boolean)]
}

function asSubnet(text: string): Subnet {
  const subnet = parseSubnet(text) ?? invalid('Give a network such as 10.0.0.0/16 or fd00::/8.')
  if (!holdsEveryoneByMistake(subnet)) return subnet
  return invalid(
    `${text.trim()} looks narrow, but holds every IPv4 address. ` +
      'Write an IPv4 network as in 10.0.0.0/8, or 0.0.0.0/0 if you mean everyone.',
  )
}

const asSubnets = (text: string, previous: Subnet[] = []): Subnet[] => [...previous, ...text.split(',').map(asSubnet)]

const asAddress = (text: string): string =>
  text.replace(IN_BRACKETS, '$1') || invalid('Give an address, such as 0.0.0.0 or ::.')

const asPortOrOff = (text: string): number | 'off' => (text === 'off' ? text : asPort(text))

const asVerbosity = (text: string): number => (DIGITS.test(text) ? Number(text) : invalid('Give a number.'))

const configPortOptions = ({ cert, key }: ListenerDefaults): Option[] => [
  new Option('--secure-port <port>', 'the TLS port for configs').argParser(asPort).default(22623),
  new Option('--insecure-port <port>', 'the plain port for configs, or "off"').argParser(asPortOrOff).default(22624),
  new Option('--cert <file>', 'the serving certificate').default(cert),
  new Option('--key <file>', 'its private key').default(key),
  new Option('--default-spec <version>', 'the spec for a request that names none')
    .argParser(asSpec)
    .default(DEFAULT_SPEC),
  new Option('--allow-cidr <network>', 'serve only this network (repeatable)').argParser(asSubnets),
  new Option(
    '--trusted-proxy <network>',
    "take the client's address from the PROXY header of these peers (repeatable)",
  ).argParser(asSubnets),
  new Option('--token-file <file>', 'serve only clients that send one of the tokens in this file'),
]

function listenerOptions({ bindAddress }: ListenerDefaults): Option[] {
  const addressHelp = bindAddress ? 'the address to listen on' : 'the address to listen on (default: every address)'
  return [
    new Option('--metrics-port <port>', 'the port for /metrics and /status')
      .argParser(asPort)
      .default(DEFAULT_METRICS_PORT),
    new Option('--metrics-cert <file>', 'the certificate with which that port speaks TLS'),
    new Option('--metrics-key <file>', 'its private key'),
    new Option('--bind-address <address>', addressHelp).argParser(asAddress).default(bindAddress),
    new Option('--tls-min-version <version>', 'VersionTLS10 to VersionTLS13 (default: VersionTLS12)'),
    new Option('--tls-cipher-suites <names>', 'IANA names, separated by commas (repeatable)').argParser(asNames),
  ]
}

const alertmanagerOptions = (): Option[] => [
  new Option('--alertmanager-url <url>', 'send the spec 2 alerts straight to this Alertmanager').argParser(asHttpUrl),
  new Option('--alertmanager-token-file <file>', 'the bearer token for that Alertmanager'),
]

const admissionOptions = (): Option[] => [
  new Option('--admission-port <port>', 'open the validating webhook for MachineConfigs').argParser(asPort),
  new Option('--admission-cert <file>', "the webhook's certificate").default('/etc/ssl/mcs-admission/tls.crt'),
  new Option('--admission-key <file>', 'its private key').default('/etc/ssl/mcs-admission/tls.key'),
]

const logOptions = (): Option[] => [
  new Option('--log-level <level>', '(default: info)').choices(LOG_LEVELS),
  new Option('-v, --v <level>', "the Go server's verbosity; 4 and above is --log-level debug").argParser(asVerbosity),
  // The Go server's logger has these. Ours has no use for them.
  new Option('--vmodule <spec>').hideHelp(),
  new Option('--log-flush-frequency <duration>').hideHelp(),
]

/** For a server that has an API server. */
export const clusterServerOptions = (): Option[] => [
  new Option('--cluster-operator', 'publish the conditions as a ClusterOperator'),
  new Option('--metrics-auth', 'ask for cluster credentials at /metrics and /status'),
]

/** For a server without config ports. */
export const withObservingOptions = (command: Command, defaults: ListenerDefaults = {}): Command =>
  withOptions(command, [
    ...listenerOptions(defaults),
    ...translationFlags(),
    ...lifecycleOptions(),
    payloadVersionOption(),
    ignoreOption(),
    ...alertmanagerOptions(),
    ...admissionOptions(),
    ...logOptions(),
  ])

export const withServingOptions = (command: Command, defaults: ListenerDefaults): Command =>
  withObservingOptions(withOptions(command, configPortOptions(defaults)), defaults)
