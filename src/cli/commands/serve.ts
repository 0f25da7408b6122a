import { join } from 'node:path'
import { Command } from 'commander'
import { readOrThrow } from '../../files/read-file.js'
import type { Server } from '../../server/server.js'
import { openBootstrap, readTlsProfile } from '../../sources/bootstrap.js'
import { openCluster } from '../../sources/cluster/source.js'
import { openDirectory } from '../../sources/directory.js'
import type { Source } from '../../sources/snapshot.js'
import { clusterOptions, connectAsServer, type ClusterFlags } from '../cluster-flags.js'
import {
  apiServerUrlOption,
  excludeOption,
  nodeKubeconfigOption,
  registryCertificatesOption,
  tokenDirectoryOption,
  withOptions,
  type ExtraFlags,
} from '../flags.js'
import { extrasFrom } from '../inputs.js'
import { print, table } from '../output.js'
import { runServer } from '../run-server.js'
import { withServingOptions, type ServingFlags } from '../serving-flags.js'

const GO_DEFAULTS = { cert: '/etc/ssl/mcs/tls.crt', key: '/etc/ssl/mcs/tls.key' }

function printWelcome(source: Source, { insecure, secure, metrics }: Server['urls'], needsToken: boolean): void {
  const pools = [...new Set(source.snapshot()?.pools.map(({ name }) => name))].sort()
  const example = pools.includes('worker') ? 'worker' : (pools[0] ?? 'POOL')
  print(
    table([
      ...pools.flatMap((pool) => [insecure, secure].flatMap((url) => (url ? [[pool, `${url}/config/${pool}`]] : []))),
      ...(pools.length === 0 ? [['No pools yet:', 'add a MachineConfigPool to the directory.']] : []),
      ...(secure ? [] : [['TLS', 'off without --cert and --key']]),
      ...(metrics
        ? [
            ['metrics', `${metrics}/metrics`],
            ['status', `${metrics}/status`],
          ]
        : []),
    ]),
  )
  const token = needsToken ? ' -H "Authorization: Bearer $TOKEN"' : ''
  print(
    `\nTry:\n  curl${token} -H 'Accept: application/vnd.coreos.ignition+json; version=3.4.0' '${insecure}/config/${example}?pretty'\n`,
  )
}

export const serveCommand = (): Command =>
  withServingOptions(
    new Command('serve').description('serve every pool in a directory of manifests').argument('<dir>'),
    { bindAddress: '127.0.0.1' },
  )
    .addOption(excludeOption())
    .addOption(nodeKubeconfigOption())
    .addOption(registryCertificatesOption())
    .action((directory: string, flags: ServingFlags & ExtraFlags & { exclude?: string[] }) =>
      runServer(flags, async () => {
        const source = await openDirectory(directory, extrasFrom(directory, flags), flags.exclude)
        return { source, onListening: (urls) => printWelcome(source, urls, flags.tokenFile !== undefined) }
      }),
    )

export const bootstrapCommand = (): Command =>
  withServingOptions(
    new Command('bootstrap').description('serve the control plane while a cluster is installed'),
    GO_DEFAULTS,
  )
    .option('--server-basedir <dir>', "the directory that the operator's bootstrap writes", '/etc/mcs/bootstrap')
    .addOption(nodeKubeconfigOption().default('/etc/kubernetes/kubeconfig'))
    .addOption(registryCertificatesOption())
    .action((flags: ServingFlags & ExtraFlags & { serverBasedir: string; bootstrapKubeconfig: string }) =>
      runServer(flags, async (log) => {
        await readOrThrow(flags.bootstrapKubeconfig)
        return {
          // As in the Go server, even a path that starts with a slash is below the base directory.
          source: await openBootstrap(flags.serverBasedir, extrasFrom(flags.serverBasedir, flags, join)),
          tlsProfile: await readTlsProfile(flags.serverBasedir, (message) => log.warn(message)),
        }
      }),
    )

export const startCommand = (): Command =>
  withServingOptions(
    withOptions(new Command('start').description('serve the pools of a cluster'), clusterOptions()),
    GO_DEFAULTS,
  )
    .addOption(apiServerUrlOption().makeOptionMandatory())
    .addOption(tokenDirectoryOption())
    .option('--cluster-operator', 'publish the conditions as a ClusterOperator')
    .action((flags: ServingFlags & ClusterFlags & { apiserverUrl: string; bootstrapTokenDir: string }) =>
      runServer(flags, async (log) => {
        const api = await connectAsServer(flags)
        return {
          api,
          source: await openCluster(
            api,
            { apiServerUrl: flags.apiserverUrl, tokenDirectory: flags.bootstrapTokenDir },
            log,
          ),
        }
      }),
    )
