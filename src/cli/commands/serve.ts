// The commands that run a server.
import { join } from 'node:path'
import { Command } from 'commander'
import { parseRelease } from '../../core/versions.js'
import { readOrThrow } from '../../files/read.js'
import type { Server } from '../../server/server.js'
import { openBootstrap, readTlsProfile } from '../../sources/bootstrap.js'
import { openCluster, openDirectory } from '../../sources/follow.js'
import {
  apiServerUrlOption,
  type ClusterFlags,
  clusterOptions,
  connectAsServer,
  excludeOption,
  type ExtraFlags,
  nodeKubeconfigOption,
  registryCertificatesOption,
  tokenDirectoryOption,
  withOptions,
} from '../flags.js'
import { extrasFrom } from '../inputs.js'
import { print, table } from '../output.js'
import { runServer } from '../run-server.js'
import {
  clusterServerOptions,
  type ObservingFlags,
  type ServingFlags,
  withObservingOptions,
  withServingOptions,
} from '../serving-flags.js'

export interface Welcome {
  pools: string[]
  urls: Server['urls']
  needsToken: boolean
}

function addresses({ pools, urls: { insecure, secure, metrics } }: Welcome): string {
  const bases = [insecure, secure].filter((url) => url !== undefined)
  const rows = pools.flatMap((pool) => bases.map((base) => [pool, `${base}/config/${pool}`]))
  if (pools.length === 0) rows.push(['No pools yet:', 'add a MachineConfigPool to the directory.'])
  if (!secure) rows.push(['TLS', 'off without --cert and --key'])
  if (metrics) rows.push(['metrics', `${metrics}/metrics`], ['status', `${metrics}/status`])
  return table(rows)
}

function exampleRequest({ pools, urls: { insecure, secure }, needsToken }: Welcome): string {
  const pool = pools.includes('worker') ? 'worker' : (pools[0] ?? 'POOL')
  const words = ['curl']
  if (!insecure) words.push('--cacert CA_FILE')
  if (needsToken) words.push('-H "Authorization: Bearer $TOKEN"')
  words.push("-H 'Accept: application/vnd.coreos.ignition+json; version=3.4.0'")
  words.push(`'${insecure ?? secure}/config/${pool}?pretty'`)
  return words.join(' ')
}

const welcomeText = (welcome: Welcome): string => `${addresses(welcome)}\n\nTry:\n  ${exampleRequest(welcome)}\n`

const GO_DEFAULTS = { cert: '/etc/ssl/mcs/tls.crt', key: '/etc/ssl/mcs/tls.key' }

interface ServeFlags extends ServingFlags, ExtraFlags {
  exclude?: string[]
}

interface BootstrapFlags extends ServingFlags, ExtraFlags {
  serverBasedir: string
  bootstrapKubeconfig: string
}

interface StartFlags extends ServingFlags, ClusterFlags {
  apiserverUrl: string
  bootstrapTokenDir: string
}

const serve = (directory: string, flags: ServeFlags): Promise<void> =>
  runServer(flags, async () => {
    const source = await openDirectory(directory, extrasFrom(directory, flags), {
      exclude: flags.exclude,
      release: parseRelease(flags.payloadVersion),
    })
    const onListening = (urls: Server['urls']): void => {
      const pools = [...new Set(source.snapshot()?.pools.map(({ name }) => name))].sort()
      print(welcomeText({ pools, urls, needsToken: flags.tokenFile !== undefined }))
    }
    return { source, onListening, showsStatus: true }
  })

const bootstrap = (flags: BootstrapFlags): Promise<void> =>
  runServer(flags, async (log) => {
    const base = flags.serverBasedir
    await readOrThrow(flags.bootstrapKubeconfig)
    const tlsProfile = await readTlsProfile(base, (message) => log.warn(message))
    // As in the Go server, even a path that starts with a slash is below the base directory.
    return { source: await openBootstrap(base, extrasFrom(base, flags, join)), tlsProfile }
  })

const start = (flags: StartFlags): Promise<void> =>
  runServer(flags, async (log) => {
    const api = await connectAsServer(flags)
    const access = { apiServerUrl: flags.apiserverUrl, tokenDirectory: flags.bootstrapTokenDir }
    return { api, source: await openCluster(api, access, log) }
  })

export const serveCommand = (): Command =>
  withServingOptions(new Command('serve'), { bindAddress: '127.0.0.1' })
    .description('serve every pool in a directory of manifests')
    .argument('<dir>')
    .addOption(excludeOption())
    .addOption(nodeKubeconfigOption())
    .addOption(registryCertificatesOption())
    .action(serve)

export const bootstrapCommand = (): Command =>
  withServingOptions(new Command('bootstrap'), GO_DEFAULTS)
    .description('serve the control plane while a cluster is installed')
    .option('--server-basedir <dir>', "the directory that the operator's bootstrap writes", '/etc/mcs/bootstrap')
    .addOption(nodeKubeconfigOption().default('/etc/kubernetes/kubeconfig'))
    .addOption(registryCertificatesOption())
    .action(bootstrap)

export const startCommand = (): Command =>
  withOptions(withServingOptions(new Command('start'), GO_DEFAULTS), [...clusterOptions(), ...clusterServerOptions()])
    .description('serve the pools of a cluster')
    .addOption(apiServerUrlOption().makeOptionMandatory())
    .addOption(tokenDirectoryOption())
    .action(start)

const DESCRIPTION = "report who uses which spec, from the stock server's logs; it serves no configs"

function observe(flags: ObservingFlags & ClusterFlags): Promise<void> {
  return runServer(flags, async (log) => {
    const api = await connectAsServer(flags)
    return { api, source: await openCluster(api, undefined, log) }
  })
}

export function observeCommand(): Command {
  const command = withOptions(new Command('observe').description(DESCRIPTION), [
    ...clusterOptions(),
    ...clusterServerOptions(),
  ])
  return withObservingOptions(command).action(observe)
}
