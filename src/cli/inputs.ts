import { resolve } from 'node:path'
import { type Command, Option } from 'commander'
import { readRelease } from '../cluster/operators.js'
import { readState } from '../cluster/state.js'
import { UserError } from '../core/errors.js'
import type { State } from '../diff/effect.js'
import { type Contents, readFiles } from '../files/read.js'
import { readCluster } from '../kubernetes/cluster-objects.js'
import type { Objects } from '../kubernetes/objects.js'
import type { SeverityOptions } from '../machineconfig/severity.js'
import { Renderer } from '../render/renderer.js'
import { CHECKING, RENDERING, type InputRules } from '../sources/input-file.js'
import {
  type Extras,
  extrasOf,
  NO_NODE_FILES,
  type NodeFiles,
  nodeFilesOf,
  readNodeKubeconfig,
  tokenFiles,
} from '../sources/node-files.js'
import { baseDirectoryOf, type Input, readInputs } from '../sources/read-inputs.js'
import { readSnapshot } from '../sources/snapshot.js'
import type { Inquiry } from '../stuck/details.js'
import {
  apiServerUrlOption,
  asRelease,
  canFindCluster,
  clusterOptions,
  connectToCluster,
  disclosureOf,
  excludeOption,
  ignoreOption,
  nodeKubeconfigOption,
  payloadVersionOption,
  registryCertificatesOption,
  repeated,
  rerenderOption,
  tokenDirectoryOption,
  translationFlags,
  translationOptionsOf,
  withOptions,
  type ClusterFlags,
  type DisclosureFlags,
  type ExtraFlags,
  type LifecycleFlags,
  type TranslationFlags,
} from './flags.js'

// The inputs of commands that read them once.

export interface InputFlags extends ClusterFlags, ExtraFlags, TranslationFlags, SeverityOptions {
  from?: Input[]
  exclude?: string[]
  rerender?: boolean
  payloadVersion?: string
  apiserverUrl?: string
  bootstrapTokenDir: string
}

export interface LoadedInputs {
  objects: Objects
  renderer: Renderer
}

const NO_INPUT = 'give --from DIR or --kubeconfig FILE, or set KUBECONFIG, or log in so that ~/.kube/config exists'

/** How inputs are read, wherever they come from. */
export const inputOptions = (): Option[] => [
  excludeOption(),
  rerenderOption(),
  ignoreOption(),
  payloadVersionOption().argParser((text) => asRelease(text) && text),
  nodeKubeconfigOption(),
  registryCertificatesOption(),
  ...clusterOptions(),
  apiServerUrlOption(),
  tokenDirectoryOption(),
  ...translationFlags(),
]

const fromOption = (): Option =>
  new Option(
    '--from <path>',
    'a directory, a must-gather or its .tar.gz, a file, or - for standard input (repeatable)',
  ).argParser(repeated)

/** KUBECONFIG may be set for other uses, so only a flag conflicts with `--from`. */
function refuseConflicts(command: Command): void {
  const isGiven = (option: string): boolean => command.getOptionValueSource(option) === 'cli'
  const hasPaths = isGiven('from') || (command.name() === 'check' && command.args.length > 0)
  const readsOnlyFiles = hasPaths && command.getOptionValue('base') !== 'cluster'
  if (readsOnlyFiles && isGiven('kubeconfig')) {
    throw new UserError('give either --from or --kubeconfig; the kubeconfig for nodes is --bootstrap-kubeconfig', 2)
  }
  if (readsOnlyFiles && isGiven('context')) throw new UserError('give either --from or --context', 2)
  if (isGiven('exclude') && !hasPaths) throw new UserError('--exclude needs a directory, given as --from', 2)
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

async function readNodeFiles(objects: Objects, flags: InputFlags): Promise<NodeFiles> {
  const { from, apiserverUrl, bootstrapTokenDir } = flags
  const read = (paths: string[]): Promise<ReadonlyMap<string, Contents>> =>
    readFiles(
      () => paths,
      (contents) => contents,
    )
  if (from) {
    const extras = extrasFrom(await baseDirectoryOf(from), flags)
    return nodeFilesOf(extras, await read([...extras.values()]))
  }
  if (apiserverUrl === undefined) return NO_NODE_FILES
  const access = { apiServerUrl: apiserverUrl, tokenDirectory: bootstrapTokenDir }
  return readNodeKubeconfig(objects, access, await read(tokenFiles(access)))
}

/** The objects of `--from`, or else those of the cluster. */
export async function openObjects(flags: InputFlags, rules: InputRules): Promise<Objects> {
  if (flags.from) return readInputs(flags.from, { ...rules, exclude: flags.exclude })
  if (!canFindCluster(flags)) throw new UserError(NO_INPUT, 2)
  return readCluster(await connectToCluster(flags))
}

export async function rendererOf(objects: Objects, flags: InputFlags, rules: InputRules): Promise<Renderer> {
  const snapshot = await readSnapshot(objects, await readNodeFiles(objects, flags), {
    assumesPools: rules.assumesMissingPools ? 'missing' : 'if-none',
    rerender: flags.rerender,
    release: (await readRelease(objects, flags.payloadVersion)).release,
    findsImages: true,
  })
  return new Renderer({ snapshot: () => snapshot }, { ...flags, ...translationOptionsOf(flags) })
}

export async function loadInputs(flags: InputFlags, rules: InputRules = RENDERING): Promise<LoadedInputs> {
  const objects = await openObjects(flags, rules)
  return { objects, renderer: await rendererOf(objects, flags, rules) }
}

/** Without any other input, a policy and a state directory are read by themselves. */
export const namesOnlyOwnFiles = ({
  from,
  kubeconfig,
  context,
  policy,
  stateDir,
}: InputFlags & LifecycleFlags): boolean => !from && !kubeconfig && !context && (policy ?? stateDir) !== undefined

/** The inputs with each pool merged afresh, as the operator would. */
export async function stateOf(objects: Objects, flags: InputFlags): Promise<State> {
  const renderer = await rendererOf(objects, { ...flags, rerender: true, keepsMistakes: true }, CHECKING)
  return readState(objects, await renderer.prepare(), flags.payloadVersion)
}

export async function inquiryOf(objects: Objects, flags: InputFlags & DisclosureFlags): Promise<Inquiry> {
  return { objects, state: await stateOf(objects, flags), disclosure: disclosureOf(flags) }
}
