import type { Config2, File2, Unit2, User2 } from '../../schemas/ignition2.js'
import type { MachineConfig } from '../../schemas/kubernetes.js'
import { below, type Finding } from '../core/finding.js'
import { FILE_MODE, isBlank, isConfig2, mapFiles, specOf, type Config } from '../ignition/config.js'
import { TranslationContext, type TranslationOptions } from '../ignition/context.js'
import { modelOf, stepsOf, type Model } from '../ignition/model.js'
import { originOf } from '../ignition/origin.js'
import { readConfig } from '../ignition/read.js'
import { stepsToModel } from '../ignition/translate.js'
import type { Manifest } from '../kubernetes/manifest.js'
import { isHostConfig } from './objects.js'
import { refusalsOfConversion, refusalsOfFiles, refusalsOfObject, refusalsOfSpec } from './operator.js'
import { withFinalSeverity, type SeverityOptions } from './severity.js'

// On a running node the daemon applies a MachineConfig, not Ignition, and the two read it differently.

export type ConfigOptions = TranslationOptions & SeverityOptions

export interface ParsedMachineConfig {
  /** Undefined unless it is valid Ignition. A mistake that stops its pools is an error among the findings. */
  model: Model | undefined
  findings: Finding[]
}

const EMPTY_MODEL: Model = { ignition: {} }

function lastFiles(files: File2[], context: TranslationContext): File2[] {
  const keyOf = ({ filesystem, path }: File2): string => `${filesystem}:${path}`
  const lastWholeAt = new Map<string, number>()
  for (const [index, file] of files.entries()) {
    if (!file.append) lastWholeAt.set(keyOf(file), index)
  }
  return files.filter((file, index) => {
    const isReplaced = index < (lastWholeAt.get(keyOf(file)) ?? 0)
    if (isReplaced) context.changed(originOf(file), 'left out, since the daemon takes the last entry for a path')
    return !isReplaced
  })
}

function lastUnits(units: Unit2[], context: TranslationContext): Unit2[] {
  const byName = new Map<string, Unit2>()
  for (const unit of units) {
    const earlier = byName.get(unit.name)
    if (earlier) {
      context.changed(originOf(earlier), 'only its drop-ins are kept, since the daemon takes the last entry for a unit')
    }
    const allDropins = [...(earlier?.dropins ?? []), ...(unit.dropins ?? [])]
    const dropins = new Map(allDropins.map((dropin) => [dropin.name, dropin]))
    byName.set(unit.name, { ...unit, dropins: [...dropins.values()] })
  }
  return [...byName.values()]
}

function withAllCoreKeys(users: User2[]): User2[] {
  const keys = users.filter(({ name }) => name === 'core').flatMap((user) => user.sshAuthorizedKeys ?? [])
  const sshAuthorizedKeys = [...new Set(keys)]
  return users.map((user) => (user.name === 'core' ? { ...user, sshAuthorizedKeys } : user))
}

/** A spec 2 config with its repeated files, units and users settled as the daemon settles them. */
export function settleRepeats(config: Config2, context: TranslationContext): Config2 {
  return {
    ...config,
    storage: { ...config.storage, files: lastFiles(config.storage?.files ?? [], context) },
    systemd: { units: lastUnits(config.systemd?.units ?? [], context) },
    passwd: { ...config.passwd, users: withAllCoreKeys(config.passwd?.users ?? []) },
  }
}

/** The config of a MachineConfig as it is written. Undefined if it is invalid or absent. */
export function readOwnConfig(manifest: Manifest<MachineConfig>, context: TranslationContext): Config | undefined {
  context.findings.push(...manifest.findings)
  const given = manifest.value?.spec?.config
  return isBlank(given) ? undefined : readConfig(given, below(manifest.place, 'spec', 'config'), context)
}

/** A file without a mode stays so, since a merge may give it one. */
function daemonModelOf(written: Config, context: TranslationContext): Model {
  context.findings.push(...refusalsOfSpec(specOf(written), originOf(written.ignition, 'version')))
  if (!isConfig2(written)) {
    context.addAll(refusalsOfFiles(written))
    return modelOf(written)
  }
  const settled = settleRepeats(written, context)
  context.addAll([...refusalsOfFiles(settled), ...refusalsOfConversion(written)])
  return stepsToModel(stepsOf(settled), { unsetFileMode: undefined }, context)
}

/** The operator never reads the spec of a host config, so its limits do not apply there. */
const appliesToHost = ({ code, path }: Finding): boolean => code !== 'operator-rejects' || !path?.startsWith('spec.')

/** The operator's refusal of a decimal mode already says what was meant. */
function withEachModeOnce(findings: Finding[]): Finding[] {
  const rejected = new Set(findings.filter(({ code }) => code === 'operator-rejects').map(({ path }) => path))
  return findings.filter(({ code, path }) => code !== 'decimal-mode' || !rejected.has(path))
}

export function readMachineConfig(manifest: Manifest<MachineConfig>, options: ConfigOptions): ParsedMachineConfig {
  const context = new TranslationContext(options, 'rhcos')
  const config = readOwnConfig(manifest, context)
  const model = config ? daemonModelOf(config, context) : EMPTY_MODEL
  context.addAll([...refusalsOfObject(manifest)])
  const all = context.allFindings()
  const applying = isHostConfig(manifest.metadata) ? all.filter(appliesToHost) : all
  const findings = withEachModeOnce(withFinalSeverity(applying, [manifest], options))
  return { model: context.errorCount === 0 ? model : undefined, findings }
}

/** The daemon marks a node Degraded unless a file without a mode is 0644. */
export const withDaemonModes = (model: Model): Model =>
  mapFiles(model, (file) => (file.mode === undefined ? { ...file, mode: FILE_MODE } : file))
