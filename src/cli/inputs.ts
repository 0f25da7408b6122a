import { existsSync } from 'node:fs'
import { homedir } from 'node:os'
import { join, resolve } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { Option, type Command } from 'commander'
import { UserError } from '../core/errors.js'
import { Api } from '../kubernetes/api.js'
import { Renderer } from '../render/renderer.js'
import { openCluster } from '../sources/cluster/source.js'
import { openDirectory } from '../sources/directory.js'
import { extrasOf, type Extras } from '../sources/file-source.js'
import { createLog } from '../telemetry/log.js'
import {
  apiServerUrlOption,
  kubeconfigOption,
  nodeKubeconfigOption,
  registryCertificatesOption,
  tokenDirectoryOption,
  withOptions,
  type ExtraFlags,
} from './flags.js'
import { translationFlags, translationOptionsOf, type TranslationFlags } from './translation-flags.js'

// The inputs of commands that read them once.

export interface InputFlags extends ExtraFlags, TranslationFlags {
  from?: string
  kubeconfig?: string
  apiserverUrl?: string
  bootstrapTokenDir: string
}

const POLL_MS = 20

export const SILENT = createLog('silent')

export const withInputOptions = (command: Command): Command =>
  withOptions(command, [
    new Option('--from <dir>', 'a directory of manifests'),
    nodeKubeconfigOption(),
    registryCertificatesOption(),
    kubeconfigOption(),
    apiServerUrlOption(),
    tokenDirectoryOption(),
    ...translationFlags(),
  ]).hook('preAction', () => {
    if (command.getOptionValue('from') !== undefined && command.getOptionValueSource('kubeconfig') === 'cli') {
      throw new UserError('give either --from or --kubeconfig; the kubeconfig for nodes is --bootstrap-kubeconfig', 2)
    }
  })

export const extrasFrom = (
  directory: string,
  { bootstrapKubeconfig, bootstrapCerts = [] }: ExtraFlags,
  locate = resolve,
): Extras =>
  extrasOf(
    bootstrapKubeconfig,
    bootstrapCerts.map(([host, file]) => [host, locate(directory, file)]),
  )

export async function eventually<T>(get: () => T | undefined): Promise<T> {
  for (;;) {
    const value = get()
    if (value !== undefined) return value
    await sleep(POLL_MS)
  }
}

/** Connects with the admin's own kubeconfig, found as kubectl finds it. */
export function connectAsAdmin(kubeconfig: string | undefined): Promise<Api> {
  const usual = join(homedir(), '.kube/config')
  if (!kubeconfig && !existsSync(usual))
    throw new UserError('no cluster is named: give --kubeconfig, or set KUBECONFIG', 2)
  return Api.connect(kubeconfig || usual)
}

/** Loads the inputs. A cluster that fails is an error here, where a server would wait. */
export async function loadInputs(flags: InputFlags): Promise<{ renderer: Renderer; api?: Api }> {
  const { from, kubeconfig, apiserverUrl, bootstrapTokenDir } = flags
  if (from === undefined && !kubeconfig)
    throw new UserError('give --from DIR or --kubeconfig FILE, or set KUBECONFIG', 2)
  const api = from === undefined ? await Api.connect(kubeconfig) : undefined
  const source = api
    ? await openCluster(
        api,
        apiserverUrl === undefined ? undefined : { apiServerUrl: apiserverUrl, tokenDirectory: bootstrapTokenDir },
        SILENT,
      )
    : await openDirectory(from ?? '', extrasFrom(from ?? '', flags))
  await eventually(() => source.snapshot() ?? source.outage())
  const loaded = source.snapshot()
  source.close()
  if (!loaded) throw new UserError(`cannot read the cluster: ${source.outage()?.cause}`)
  return { renderer: new Renderer({ snapshot: () => loaded }, translationOptionsOf(flags)), api }
}
