import { Option, type Command } from 'commander'
import type { Level } from 'pino'
import type { Spec } from '../../schemas/spec.js'
import { parseSubnet, type Subnet } from '../server/access.js'
import { DEFAULT_METRICS_PORT } from '../server/options.js'
import { asHttpUrl, asPort, asSpec, invalid, lifecycleOptions, withOptions, type LifecycleFlags } from './flags.js'
import { translationFlags, type TranslationFlags } from './translation-flags.js'

export interface ServingFlags extends TranslationFlags, LifecycleFlags {
  securePort: number
  insecurePort: number
  metricsPort: number
  bindAddress?: string
  cert?: string
  key?: string
  tlsMinVersion?: string
  tlsCipherSuites?: string[]
  defaultSpec: Spec
  logLevel?: Level | 'silent'
  v?: number
  allowCidr?: Subnet[]
  tokenFile?: string
  alertmanagerUrl?: URL
  admissionPort?: number
  admissionCert: string
  admissionKey: string
  clusterOperator?: boolean
}

export interface ListenerDefaults {
  bindAddress?: string
  cert?: string
  key?: string
}

const commaSeparated = (text: string): string[] =>
  text
    .split(',')
    .map((item) => item.trim())
    .filter(Boolean)

const asSubnets = (text: string, previous: Subnet[] = []): Subnet[] => [
  ...previous,
  ...text.split(',').map((item) => parseSubnet(item) ?? invalid('Give a network such as 10.0.0.0/16 or fd00::/8.')),
]

export const withServingOptions = (command: Command, defaults: ListenerDefaults): Command =>
  withOptions(command, [
    new Option('--secure-port <port>', 'the TLS port for configs').argParser(asPort).default(22623),
    new Option('--insecure-port <port>', 'the plain port for configs').argParser(asPort).default(22624),
    new Option('--metrics-port <port>', 'the port for /metrics and /status')
      .argParser(asPort)
      .default(DEFAULT_METRICS_PORT),
    new Option(
      '--bind-address <address>',
      `the address to listen on${defaults.bindAddress ? '' : ' (default: every address)'}`,
    )
      .argParser((text) => text.replace(/^\[(.*)\]$/, '$1') || invalid('Give an address, such as 0.0.0.0 or ::.'))
      .default(defaults.bindAddress),
    new Option('--cert <file>', 'the serving certificate').default(defaults.cert),
    new Option('--key <file>', 'its private key').default(defaults.key),
    new Option('--tls-min-version <version>', 'VersionTLS10 to VersionTLS13 (default: VersionTLS12)'),
    new Option('--tls-cipher-suites <names>', 'IANA names, separated by commas').argParser(
      (text, previous?: string[]) => [...(previous ?? []), ...commaSeparated(text)],
    ),
    new Option('--default-spec <version>', 'the spec for a request that names none').argParser(asSpec).default('2.2.0'),
    ...translationFlags(),
    new Option('--allow-cidr <network>', 'serve only this network (repeatable)').argParser(asSubnets),
    new Option('--token-file <file>', 'serve only those who send one of these bearer tokens'),
    ...lifecycleOptions(),
    new Option('--alertmanager-url <url>', 'send the spec 2 alerts straight to this Alertmanager').argParser(asHttpUrl),
    new Option('--admission-port <port>', 'open the validating webhook for MachineConfigs').argParser(asPort),
    new Option('--admission-cert <file>', "the webhook's certificate").default('/etc/ssl/mcs-admission/tls.crt'),
    new Option('--admission-key <file>', 'its private key').default('/etc/ssl/mcs-admission/tls.key'),
    new Option('--log-level <level>', '(default: info)').choices([
      'trace',
      'debug',
      'info',
      'warn',
      'error',
      'fatal',
      'silent',
    ]),
    new Option('-v, --v <level>', "the Go server's verbosity; 4 and above is --log-level debug").argParser((text) =>
      /^\d*$/.test(text) ? Number(text) : invalid('Give a number.'),
    ),
    // The Go server's logger has these. Ours has no use for them.
    new Option('--vmodule <spec>').hideHelp(),
    new Option('--log-flush-frequency <duration>').hideHelp(),
  ])
