import type { Config2, Unit2, User2 } from '../../schemas/ignition2.js'
import type { Config3 } from '../../schemas/ignition3.js'
import { API_VERSION, type MachineConfig } from '../../schemas/kubernetes.js'
import type { ReadableSpec, Spec } from '../../schemas/spec.js'
import { below, type Finding } from '../core/finding.js'
import { isOlder } from '../core/specs.js'
import { FILE_MODE, isBlank, isConfig2, mapFiles, octal, specOf, type Config } from '../ignition/config.js'
import { TranslationContext, type TranslationOptions } from '../ignition/context.js'
import { isDataUrl } from '../ignition/data-url.js'
import { originOf } from '../ignition/origin.js'
import { readConfig } from '../ignition/read.js'
import { toModel } from '../ignition/translate.js'
import type { Manifest } from '../kubernetes/manifest.js'

// On a running node the daemon applies a MachineConfig, not Ignition, and the two read it differently.

/** The newest spec that the operator and its daemon read. */
export const DAEMON_SPEC: Spec = '3.5.0'
const KERNEL_TYPES = ['', 'default', 'realtime', '64k-pages']
const OBJECT_NAME = /^(?=.{1,253}$)[a-z\d]([a-z\d-]*[a-z\d])?(\.[a-z\d]([a-z\d-]*[a-z\d])?)*$/

export interface ParsedMachineConfig {
  /** In the translator's model. Undefined when there are errors. */
  model: Config3 | undefined
  findings: Finding[]
}

function lastUnits(units: Unit2[], context: TranslationContext): Unit2[] {
  const byName = new Map<string, Unit2>()
  for (const unit of units) {
    const earlier = byName.get(unit.name)
    if (earlier)
      context.changed(originOf(earlier), 'only its drop-ins are kept, since the daemon takes the last entry for a unit')
    const dropins = new Map(
      [...(earlier?.dropins ?? []), ...(unit.dropins ?? [])].map((dropin) => [dropin.name, dropin]),
    )
    byName.set(unit.name, { ...unit, dropins: [...dropins.values()] })
  }
  return [...byName.values()]
}

function withAllCoreKeys(users: User2[]): User2[] {
  const sshAuthorizedKeys = [
    ...new Set(users.filter(({ name }) => name === 'core').flatMap((user) => user.sshAuthorizedKeys ?? [])),
  ]
  return users.map((user) => (user.name === 'core' ? { ...user, sshAuthorizedKeys } : user))
}

function settleRepeats(config: Config2, context: TranslationContext): Config2 {
  const files = config.storage?.files ?? []
  const lastWhole = new Map(
    files.flatMap((file, index) => (file.append ? [] : [[`${file.filesystem}:${file.path}`, index] as const])),
  )
  const kept = files.filter((file, index) => {
    const isReplaced = index < (lastWhole.get(`${file.filesystem}:${file.path}`) ?? 0)
    if (isReplaced) context.changed(originOf(file), 'left out, since the daemon takes the last entry for a path')
    return !isReplaced
  })
  return {
    ...config,
    storage: { ...config.storage, files: kept },
    systemd: { units: lastUnits(config.systemd?.units ?? [], context) },
    passwd: { ...config.passwd, users: withAllCoreKeys(config.passwd?.users ?? []) },
  }
}

/** Valid Ignition that the operator would not accept. It is served, but `check` and the webhook take it as an error. */
export function noteWhatTheOperatorRejects(config: Config, spec: ReadableSpec, context: TranslationContext): void {
  const reject = (holder: object, key: string, message: string, remedy: string): void =>
    context.add('warning', 'operator-rejects', originOf(holder, key), `the operator rejects ${message}`, remedy)
  if (isOlder(DAEMON_SPEC, spec))
    reject(config.ignition, 'version', `spec ${spec}`, `Use spec ${DAEMON_SPEC} or older.`)
  for (const file of config.storage?.files ?? []) {
    if (file.mode && file.mode > 0o777) {
      const remedy = /^[0-7]{3}$/.test(String(file.mode))
        ? `${file.mode} is decimal: write mode: 0${file.mode}.`
        : 'Set special bits from a unit.'
      reject(file, 'mode', `a file mode above 0777, and ${file.path} has ${octal(file.mode)}`, remedy)
    }
    if (file.append && !isBlank(file.append)) reject(file, 'append', 'append', 'Give the whole file as contents.')
    if (file.contents?.source && !isDataUrl(file.contents.source))
      reject(file.contents, 'source', 'a source other than data:', 'Give the contents as a data: URL.')
  }
}

/** The same for the fields around the config. */
function noteWhatAClusterRejects({ name, value, place }: Manifest<MachineConfig>, context: TranslationContext): void {
  const reject = (path: string[], message: string, remedy: string): void =>
    context.add('warning', 'operator-rejects', below(place, ...path), message, remedy)
  if (value && value.apiVersion !== API_VERSION)
    reject(['apiVersion'], 'a cluster has no MachineConfigs of this version', `Write ${API_VERSION}.`)
  if (!OBJECT_NAME.test(name))
    reject(
      ['metadata', 'name'],
      'a cluster rejects this name',
      'Use lower-case letters and digits, with dashes and dots between them.',
    )
  if (!KERNEL_TYPES.includes(value?.spec?.kernelType ?? ''))
    reject(
      ['spec', 'kernelType'],
      'the operator does not know this kernel type',
      `Use one of ${KERNEL_TYPES.slice(1).join(', ')}.`,
    )
}

/** The config of a MachineConfig in its own spec, with repeats settled as the daemon settles them. Undefined if it is invalid or absent. */
export function readDaemonConfig(
  { value, place, findings }: Manifest<MachineConfig>,
  context: TranslationContext,
): Config | undefined {
  context.findings.push(...findings)
  const given = value?.spec?.config
  const config = isBlank(given) ? undefined : readConfig(given, below(place, 'spec', 'config'), context)
  return config && isConfig2(config) ? settleRepeats(config, context) : config
}

/** A file without a mode stays so, since a merge may give it one. */
export function readMachineConfig(manifest: Manifest<MachineConfig>, options: TranslationOptions): ParsedMachineConfig {
  const context = new TranslationContext(options, 'rhcos')
  const config = readDaemonConfig(manifest, context) ?? { ignition: { version: DAEMON_SPEC } }
  noteWhatTheOperatorRejects(config, specOf(config), context)
  noteWhatAClusterRejects(manifest, context)
  const model = isConfig2(config) ? toModel(config, undefined, context) : config
  return { model: context.errorCount === 0 ? model : undefined, findings: context.findings }
}

/** The daemon marks a node Degraded unless a file without a mode is 0644. */
export const withDaemonModes = (config: Config3): Config3 =>
  mapFiles(config, (file) => ({ ...file, mode: file.mode ?? FILE_MODE }))

/** What `check` and the webhook make of a finding. */
export const withOperatorSeverity = (found: Finding): Finding =>
  found.code === 'operator-rejects' ? { ...found, severity: 'error' } : found
