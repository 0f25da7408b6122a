import { type Command, InvalidArgumentError, Option } from 'commander'
import { type Spec, SPECS } from '../../schemas/spec.js'
import { CODES } from '../core/codes/index.js'
import { parseRelease, type Release } from '../core/release.js'
import { specNamed, specsIn } from '../core/specs.js'

// Parsers and options that several commands share.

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

export function asPair(text: string, form: string): [string, string] {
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
  Object.hasOwn(CODES, text) ? text : invalid('Give the code of a finding, such as operator-rejects.')

export const ignoreOption = (): Option =>
  new Option('--ignore <code>', 'silence the findings of this code (repeatable)').argParser(
    (text, previous: string[] = []) => [...previous, ...text.split(',').map(asCode)],
  )
