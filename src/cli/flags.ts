// Parsers and options that several commands share.
import { existsSync } from 'node:fs'
import { homedir } from 'node:os'
import { join } from 'node:path'
import { type Command, InvalidArgumentError, Option } from 'commander'
import { type Spec, SPECS } from '../../schemas/spec.js'
import { CODES } from '../core/codes.js'
import { UserError } from '../core/errors.js'
import { parseRelease, type Release, specNamed, specsIn } from '../core/versions.js'
import { some } from '../core/wording.js'
import type { Disclosure } from '../diff/secrets.js'
import type { FsMap, TranslationOptions } from '../ignition/context.js'
import { Api } from '../kubernetes/api.js'
import { isInPod } from '../kubernetes/credentials.js'
import { RULES } from '../lint/rules/index.js'
import type { HostQuery } from '../render/hosts/hosts.js'
import type { Renderer } from '../render/renderer.js'

const DIGITS = /^\d+$/
const HIGHEST_PORT = 65_535
const KEY_AND_VALUE = /^([^=]+)=(.+)$/

export const withOptions = (command: Command, options: Option[]): Command =>
  options.reduce((all, option) => all.addOption(option), command)

export function invalid(message: string): never {
  throw new InvalidArgumentError(message)
}

/** For a flag that may be given several times. */
export const repeated = (text: string, previous: string[] = []): string[] => [...previous, text]

export const asSpec = (text: string): Spec => specNamed(text) ?? invalid(`Choose one of ${SPECS.join(', ')}.`)

export function asSpecRange(text: string): Spec[] {
  const specs = specsIn(text)
  return specs.length > 0 ? specs : invalid('The range matches no spec. Join several with ||, as in "2.2 || 3.4".')
}

export const asRelease = (text: string): Release =>
  parseRelease(text) ?? invalid('Give a release such as 4.22 or 4.20.3.')

export const asPort = (text: string): number =>
  DIGITS.test(text) && Number(text) <= HIGHEST_PORT ? Number(text) : invalid('A port is a number from 0 to 65535.')

export function asHttpUrl(text: string): URL {
  const url = URL.canParse(text) ? new URL(text) : undefined
  return url && ['http:', 'https:'].includes(url.protocol)
    ? url
    : invalid('Give an http or https URL. An IPv6 address goes in brackets, as in https://[fd00::1]:22623.')
}

function asPair(text: string, form: string): [string, string] {
  const [, key, value] = KEY_AND_VALUE.exec(text) ?? []
  return key && value ? [key, value] : invalid(`The form is ${form}.`)
}

export interface ExtraFlags {
  bootstrapKubeconfig?: string
  bootstrapCerts?: [host: string, file: string][]
}

export const nodeKubeconfigOption = (): Option =>
  new Option('--bootstrap-kubeconfig <file>', 'the kubeconfig to give to nodes')

export const registryCertificatesOption = (): Option =>
  new Option(
    '--bootstrap-certs <host=file>',
    'a registry CA to give to nodes; FILE is relative to the directory (repeatable)',
  ).argParser((text, previous?: [string, string][]) => {
    const pair = asPair(text, 'HOST=FILE')
    if (previous?.some(([host, file]) => host === pair[0] && file !== pair[1])) {
      invalid('That registry already has a file. Put all of its CAs in one.')
    }
    return pair[0].split('/').some((part) => ['', '.', '..'].includes(part))
      ? invalid('HOST must be the name of a registry.')
      : [...(previous ?? []), pair]
  })

export const tokenDirectoryOption = (): Option =>
  new Option(
    '--bootstrap-token-dir <dir>',
    "the directory with the token and ca.crt for the nodes' kubeconfig",
  ).default('/etc/mcs/bootstrap-token')

export const apiServerUrlOption = (): Option =>
  new Option('--apiserver-url <url>', "the API server's URL, for the nodes' kubeconfig").argParser(
    (text) => asHttpUrl(text) && text,
  )

export const excludeOption = (): Option =>
  new Option('--exclude <glob>', 'skip these files; GLOB is relative to the directory (repeatable)').argParser(repeated)

export const rerenderOption = (): Option =>
  new Option('--rerender', "merge each pool's MachineConfigs, in place of the rendered config that the pool names")

export const strictOption = (): Option => new Option('--strict', 'take warnings as errors')

export const payloadVersionOption = (): Option =>
  new Option('--payload-version <version>', 'the running OpenShift release, such as 4.20.3')

export interface LifecycleFlags {
  policy?: string
  payloadVersion?: string
  stateDir?: string
}

export const lifecycleOptions = (): Option[] => [
  new Option('--policy <file>', 'what retires when'),
  new Option('--state-dir <dir>', 'where the usage record is kept; in a cluster the default is a ConfigMap'),
]

const asCode = (text: string): string =>
  Object.hasOwn(CODES, text) || RULES.some(({ name }) => name === text)
    ? text
    : invalid('Give the rule or the code of a finding, such as overwrite-false or likely-mistake.')

export const ignoreOption = (): Option =>
  new Option('--ignore <rule>', 'silence the findings of this rule or code (repeatable)').argParser(
    (text, previous?: string[]) => [...(previous ?? []), ...text.split(',').map(asCode)],
  )

export interface ClusterFlags {
  kubeconfig?: string
  context?: string
}

const NO_CLUSTER_NAMED =
  'no cluster is named: give --kubeconfig, set KUBECONFIG, or log in so that ~/.kube/config exists'

export const clusterOptions = (): Option[] => [
  new Option('--kubeconfig <file>', 'how to reach the cluster (default: ~/.kube/config)').env('KUBECONFIG'),
  new Option('--context <name>', "the kubeconfig's context to use (default: its current one)"),
]

function findKubeconfig({ kubeconfig }: ClusterFlags): string | undefined {
  if (kubeconfig) return kubeconfig
  const usual = join(homedir(), '.kube/config')
  return existsSync(usual) ? usual : undefined
}

/** Whether `connectToCluster` has anything to try. */
export const canFindCluster = (flags: ClusterFlags): boolean => findKubeconfig(flags) !== undefined || isInPod()

/** Connects as kubectl would: by --kubeconfig or KUBECONFIG, else ~/.kube/config, else the pod's service account. */
export async function connectToCluster(flags: ClusterFlags): Promise<Api> {
  if (!canFindCluster(flags)) throw new UserError(NO_CLUSTER_NAMED, 2)
  return Api.connect(findKubeconfig(flags), flags.context)
}

/** A server in a pod uses its service account, even if the image has a ~/.kube/config. */
export async function connectAsServer(flags: ClusterFlags): Promise<Api> {
  const usesAccount = isInPod() && flags.context === undefined
  return Api.connect(usesAccount ? flags.kubeconfig : findKubeconfig(flags), flags.context)
}

export interface TranslationFlags {
  fsMap?: FsMap
  assumeBlankDisks?: boolean
}

function addToFsMap(text: string, previous: FsMap = new Map()): FsMap {
  const [name, path] = asPair(text, 'NAME=PATH')
  if (!path.startsWith('/')) invalid('The path must be absolute.')
  if (previous.has(name) && previous.get(name) !== path) invalid(`${name} already has another path.`)
  return new Map([...previous, [name, path]])
}

export const translationFlags = (): Option[] => [
  new Option('--fs-map <name=path>', 'the mount path of a spec 2 filesystem (repeatable)').argParser(addToFsMap),
  new Option('--assume-blank-disks', 'accept, with a note, a translation that could destroy data on a used disk'),
]

export const translationOptionsOf = ({
  fsMap = new Map(),
  assumeBlankDisks,
}: TranslationFlags): TranslationOptions => ({ fsMap, assumeBlankDisks })

export const hostOption = (): Option =>
  new Option('--host <name>', "add this host's config, named by its label or by one of its MAC addresses")

/** The query for --host. A server ignores a host while there are no host configs, but here it must exist. */
export function requireHost({ current: { hosts } }: Renderer, given: string | undefined): HostQuery | undefined {
  if (given === undefined) return undefined
  const query = hosts.names.includes(given) ? { name: given } : { mac: given }
  const found = hosts.find(query)
  const isUnknown = found.ok ? found.value === undefined : found.code === 'unknown-host'
  if (!isUnknown) return query

  const known = hosts.names.length > 0 ? `the hosts are: ${some(hosts.names)}` : 'there are no host configs'
  throw new UserError(`there is no host ${given}; ${known}`)
}

export interface DisclosureFlags {
  showText?: boolean
  showSecrets?: boolean
}

export const disclosureOptions = (): Option[] => [
  new Option('--show-text', 'show all text that is not known to be secret, as on a terminal'),
  new Option('--show-secrets', 'show keys, passwords and private files too'),
]

/** Output that no terminal gets is likely to be kept, as in a CI log. Some CI systems give their jobs a terminal. */
export function disclosureOf({ showText, showSecrets }: DisclosureFlags): Disclosure {
  if (showSecrets) return 'secrets'
  return showText || (process.stdout.isTTY && !process.env.CI) ? 'text' : 'harmless'
}
