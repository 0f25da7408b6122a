import { join } from 'node:path'
import { Command } from 'commander'
import { parseRelease } from '../../core/release.js'
import { readOrThrow } from '../../files/read.js'
import type { Server } from '../../server/server.js'
import { openBootstrap, readTlsProfile } from '../../sources/bootstrap.js'
import { openCluster, openDirectory } from '../../sources/follow.js'
import { type ClusterFlags, clusterOptions, connectAsServer } from '../cluster-flags.js'
import {
  apiServerUrlOption,
  excludeOption,
  type ExtraFlags,
  nodeKubeconfigOption,
  registryCertificatesOption,
  tokenDirectoryOption,
  withOptions,
} from '../flags.js'
import { extrasFrom } from '../inputs.js'
import { print } from '../output.js'
import { runServer } from '../run-server.js'
import { clusterServerOptions, withServingOptions, type ServingFlags } from '../serving-flags.js'
import { welcomeText } from '../welcome.js'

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
    return { source, onListening }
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
