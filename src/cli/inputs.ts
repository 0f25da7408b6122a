import { resolve } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { Option, type Command } from 'commander'
import { CODES } from '../core/codes/index.js'
import { UserError } from '../core/errors.js'
import type { Api } from '../kubernetes/api.js'
import type { SeverityOptions } from '../machineconfig/severity.js'
import { Renderer } from '../render/renderer.js'
import { openCluster } from '../sources/cluster/source.js'
import { extrasOf, type Extras } from '../sources/file-source.js'
import { leftOutFindings } from '../sources/left-out.js'
import { baseDirectoryOf, readInputs, type Input, type ReadInputs } from '../sources/read-inputs.js'
import { RENDERING, type InputRules } from '../sources/reading.js'
import { withFindings, type Snapshot } from '../sources/snapshot.js'
import { createLog } from '../telemetry/log.js'
import { canFindCluster, clusterOptions, connectToCluster, type ClusterFlags } from './cluster-flags.js'
import {
  apiServerUrlOption,
  excludeOption,
  invalid,
  nodeKubeconfigOption,
  registryCertificatesOption,
  repeated,
  rerenderOption,
  tokenDirectoryOption,
  withOptions,
  type ExtraFlags,
} from './flags.js'
import { translationFlags, translationOptionsOf, type TranslationFlags } from './translation-flags.js'

// The inputs of commands that read them once.

export interface InputFlags extends ClusterFlags, ExtraFlags, TranslationFlags, SeverityOptions {
  from?: Input[]
  exclude?: string[]
  rerender?: boolean
  apiserverUrl?: string
  bootstrapTokenDir: string
}

/** The inputs are either files or a cluster's. */
export type LoadedInputs = { renderer: Renderer } & (
  { files: ReadInputs; api?: undefined } | { files?: undefined; api: Api }
)

const POLL_MS = 20
const NO_INPUT = 'give --from DIR or --kubeconfig FILE, or set KUBECONFIG, or log in so that ~/.kube/config exists'

export const SILENT = createLog('silent')

const asCode = (text: string): string =>
  Object.hasOwn(CODES, text) ? text : invalid('Give the code of a finding, such as operator-rejects.')

export const ignoreOption = (): Option =>
  new Option('--ignore <code>', 'silence the findings of this code (repeatable)').argParser(
    (text, previous: string[] = []) => [...previous, ...text.split(',').map(asCode)],
  )

/** How inputs are read, wherever they come from. */
export const inputOptions = (): Option[] => [
  excludeOption(),
  rerenderOption(),
  ignoreOption(),
  nodeKubeconfigOption(),
  registryCertificatesOption(),
  ...clusterOptions(),
  apiServerUrlOption(),
  tokenDirectoryOption(),
  ...translationFlags(),
]

const fromOption = (): Option =>
  new Option('--from <path>', 'a directory, a must-gather, a file, or - for standard input (repeatable)').argParser(
    repeated,
  )

/** KUBECONFIG may be set for other uses, so only a flag conflicts with `--from`. */
function refuseConflicts(command: Command): void {
  const isGiven = (option: string): boolean => command.getOptionValueSource(option) === 'cli'
  if (isGiven('from') && isGiven('kubeconfig')) {
    throw new UserError('give either --from or --kubeconfig; the kubeconfig for nodes is --bootstrap-kubeconfig', 2)
  }
  if (isGiven('from') && isGiven('context')) throw new UserError('give either --from or --context', 2)
  if (isGiven('exclude') && !isGiven('from')) throw new UserError('--exclude needs a directory, given as --from', 2)
}

export const withInputOptions = (command: Command): Command =>
  withOptions(command, [fromOption(), ...inputOptions()]).hook('preAction', () => refuseConflicts(command))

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

/** A cluster that fails is an error here, where a server would wait. */
async function readCluster(api: Api, { apiserverUrl, bootstrapTokenDir, rerender }: InputFlags): Promise<Snapshot> {
  const access =
    apiserverUrl === undefined ? undefined : { apiServerUrl: apiserverUrl, tokenDirectory: bootstrapTokenDir }
  const source = await openCluster(api, access, SILENT, { rerender })
  await eventually(() => source.snapshot() ?? source.outage())
  const snapshot = source.snapshot()
  const outage = source.outage()
  source.close()
  if (!snapshot) throw new UserError(`cannot read the cluster: ${outage?.cause}`)
  // A server in a cluster does not warn of these, since every rollout has some.
  return withFindings(snapshot, leftOutFindings(snapshot))
}

/** Loads the inputs of `--from`, or else those of the cluster. */
export async function loadInputs(flags: InputFlags, reading: InputRules = RENDERING): Promise<LoadedInputs> {
  const rendererOf = (snapshot: Snapshot): Renderer =>
    new Renderer({ snapshot: () => snapshot }, { ...flags, ...translationOptionsOf(flags) })
  const { from, exclude, rerender } = flags
  if (from) {
    const extras = extrasFrom(await baseDirectoryOf(from), flags)
    const files = await readInputs(from, { ...reading, exclude, rerender, extras })
    return { renderer: rendererOf(files.snapshot), files }
  }
  if (!canFindCluster(flags)) throw new UserError(NO_INPUT, 2)
  const api = await connectToCluster(flags)
  try {
    return { renderer: rendererOf(await readCluster(api, flags)), api }
  } catch (error) {
    api.close()
    throw error
  }
}
