import type { Config2, Directory2 } from '../../schemas/ignition2.js'
import type { Config3 } from '../../schemas/ignition3.js'
import type { MachineConfig } from '../../schemas/kubernetes.js'
import type { Spec } from '../../schemas/spec.js'
import { below, failedWith, type Finding, finding, isError, ok, type Place, type Result } from '../core/finding.js'
import { isSpec2, type Release } from '../core/versions.js'
import { type Config, entriesOf, FILE_MODE, isConfig2, mapFiles, plain, specOf } from '../ignition/config.js'
import { TranslationContext, type TranslationOptions } from '../ignition/context.js'
import { isDataUrl, orEmpty } from '../ignition/inline.js'
import { type ModelFile, modelOf, stepsOf } from '../ignition/model.js'
import { originOf } from '../ignition/origin.js'
import { stepsToModel, translateConfig, writeModel } from '../ignition/translate.js'
import type { Manifest } from '../kubernetes/manifest.js'
import { partsLostInConversion, partsReadDifferently } from '../machineconfig/conversion-limits.js'
import { convertAsTheOperator } from '../machineconfig/conversion.js'
import { isHostConfig } from '../machineconfig/objects.js'
import { operatorCanRender, rendersAlike } from '../machineconfig/operator-view.js'
import { refusalsAsAPool, refusalsOfConversion, refusalsOfFiles, refusalsOfSpec } from '../machineconfig/operator.js'
import { readOwnConfig, settleRepeats } from '../machineconfig/read.js'
import { releaseRefusals } from '../machineconfig/release-refusals.js'
import { asErrorIfMistake } from '../machineconfig/severity.js'

// A migration must not update the nodes, so it aims at a config from which the operator renders the same bytes.

export interface Migration {
  /** Undefined for a MachineConfig that has no config. */
  config: Config | undefined
  findings: Finding[]
}

/** An exact translation of what the daemon reads. A file without a mode stays so, which is 0644 in spec 3. */
function translateUp(config: Config2, to: Spec, context: TranslationContext): Config | undefined {
  const steps = stepsOf(settleRepeats(config, context))
  return writeModel(stepsToModel(steps, { unsetFileMode: undefined, childSpec: to }, context), to, context)
}

/** The operator leaves an inline child in spec 2, where no node can use it, and knows no mount paths. */
function needsTranslation({ ignition, storage }: Config2, { fsMap }: TranslationOptions): boolean {
  const children = [...(ignition.config?.append ?? []), ignition.config?.replace]
  const isMapped = ({ filesystem }: { filesystem: string }): boolean => filesystem !== 'root' && fsMap.has(filesystem)
  return children.some((child) => isDataUrl(child?.source)) || entriesOf(storage).some(isMapped)
}

const withSource = (file: ModelFile): ModelFile => ({ ...file, contents: file.contents && orEmpty(file.contents) })

/** Of two entries for one file or unit only the last counts, so the text of the other is lost. */
function warnOfRepeats(config: Config2, context: TranslationContext): void {
  const settling = new TranslationContext(context.options, context.image)
  settleRepeats(config, settling)
  const remedy = 'Join the two entries, or remove this one.'
  context.addAll(settling.findings.map((found) => ({ ...found, severity: 'warning', code: 'ignored-field', remedy })))
}

function migrateUp(config: Config2, to: Spec, context: TranslationContext): Config | undefined {
  const converted = needsTranslation(config, context.options) ? undefined : convertAsTheOperator(config)
  // If the conversion is no valid spec 3, the operator fails on it, and the translator may still find a way.
  const trial = new TranslationContext(context.options, context.image)
  const written = converted && writeModel(mapFiles(modelOf(converted), withSource), to, trial)
  if (!written) return translateUp(config, to, context)
  for (const { place, what } of partsLostInConversion(config)) {
    const remedy = 'If the nodes need it, add it to the migrated MachineConfig. That can reboot them.'
    context.ignored(place, `the operator ignores ${what}, so the result does not have it`, remedy)
  }
  for (const { place, what } of partsReadDifferently(config)) {
    const remedy = 'Nothing changes on a cluster. If you serve this file yourself, write the value that you want.'
    context.suspect(place, `the result follows the operator, which ${what}`, remedy)
  }
  return written
}

/** The translator would write Ignition's defaults, which are not the operator's. */
function withOperatorDefaults(file: ModelFile, context: TranslationContext): ModelFile {
  const hasSource = file.contents?.source !== undefined
  if (file.mode === undefined) {
    const message = `wrote mode 0644 for ${file.path}, as the daemon takes a file without a mode`
    const remedy = 'If an earlier MachineConfig gives this file a mode, repeat it here.'
    context.add('note', 'rewritten', originOf(file), message, remedy)
  }
  if (!hasSource && !file.append?.length) {
    const message = 'spec 2 can express a file without contents only with append, which the operator rejects'
    context.refuse(originOf(file), message, 'Give it contents.')
  }
  return { ...file, mode: file.mode ?? FILE_MODE, overwrite: file.overwrite ?? (hasSource || undefined) }
}

/** The translator lists a directory twice for the sake of its parents, and the operator refuses that. */
function withEachDirectoryOnce(config: Config2, place: Place, context: TranslationContext): Config2 {
  const byPath = new Map<string, Directory2>()
  for (const directory of config.storage?.directories ?? []) {
    const key = `${directory.filesystem}:${directory.path}`
    if (byPath.has(key)) {
      const message = "spec 2 Ignition gives missing parents a directory's mode and owner; exact when the parents exist"
      context.dependsOnImage(place, message, directory.path)
    }
    byPath.set(key, { ...byPath.get(key), ...directory })
  }
  return plain({ ...config, storage: { ...config.storage, directories: [...byPath.values()] } })
}

const withFilesAndUnitsReversed = (config: Config2): Config2 =>
  plain({
    ...config,
    storage: { ...config.storage, files: config.storage?.files?.toReversed() },
    systemd: { units: config.systemd?.units?.toReversed() },
  })

function migrateDown(config: Config3, to: Spec, context: TranslationContext): Config | undefined {
  const model = mapFiles(modelOf(config), (file) => withOperatorDefaults(file, context))
  const written = context.errorCount === 0 ? writeModel(model, to, context) : undefined
  if (!written || !isConfig2(written)) return undefined
  const inOrder = withEachDirectoryOnce(written, originOf(config, 'storage', 'directories'), context)
  const reversed = withFilesAndUnitsReversed(inOrder)
  return rendersAlike(config, reversed) ? reversed : inOrder
}

function rewrite(config: Config, to: Spec, context: TranslationContext): Config | undefined {
  if (isConfig2(config) === isSpec2(to)) return translateConfig(config, to, context)
  return isConfig2(config) ? migrateUp(config, to, context) : migrateDown(config, to, context)
}

const allRefusalsOf = (config: Config): Finding[] => [
  ...refusalsOfFiles(config),
  ...(isConfig2(config) ? refusalsOfConversion(config) : []),
]

/** The output has no origins, so a refusal takes its place from the same refusal of the input, if there is one. */
function refusalsOfOutput(input: Config, output: Config, place: Place): Finding[] {
  const ofInput = new Map(allRefusalsOf(input).map((found) => [found.message, found]))
  return allRefusalsOf(output).map(({ severity, code, message, remedy }) => {
    const advice = isConfig2(output) && !isConfig2(input) ? 'Keep the MachineConfig in spec 3.' : remedy
    return ofInput.get(message) ?? finding(severity, code, message, place, advice)
  })
}

function warnOfUpdate(input: Config, { place }: Manifest<MachineConfig>, context: TranslationContext): void {
  const message = operatorCanRender(input)
    ? 'the operator renders other bytes from the result than from the original, so the nodes of its pools will update'
    : 'the operator cannot convert the original, so the nodes of its pools will update when the result is applied'
  context.add('warning', 'updates-nodes', below(place, 'spec', 'config'), message)
}

/** Everything that the operator would refuse in the MachineConfig, once it has the output as its config. */
function refusalsOfResult(
  manifest: Manifest<MachineConfig>,
  input: Config,
  output: Config,
  release: Release | undefined,
): Finding[] {
  const { value, place } = manifest
  const result = { ...manifest, value: value && { ...value, spec: { ...value.spec, config: output } } }
  return [
    ...refusalsOfSpec(specOf(output), below(place, 'spec', 'config', 'ignition', 'version')),
    ...refusalsOfOutput(input, output, below(place, 'spec', 'config')),
    ...refusalsAsAPool(result),
    ...releaseRefusals(result, isConfig2(output) ? undefined : modelOf(output), release),
  ].map(asErrorIfMistake)
}

/** The operator never reads a host config, so only the machine has to stay the same. */
const migrateHostConfig = (input: Config, to: Spec, context: TranslationContext): Config | undefined =>
  isConfig2(input) && !isSpec2(to) ? translateUp(input, to, context) : rewrite(input, to, context)

/** A MachineConfig's config in another spec, such that the operator of `release`, or of some release, accepts it. */
export function migrateMachineConfig(
  manifest: Manifest<MachineConfig>,
  to: Spec,
  options: TranslationOptions,
  release?: Release,
): Result<Migration> {
  const context = new TranslationContext(options, 'rhcos')
  const isForTheOperator = !isHostConfig(manifest.metadata)
  const input = readOwnConfig(manifest, context)
  if (input && isConfig2(input) && !isSpec2(to)) warnOfRepeats(input, context)
  const config = input && (isForTheOperator ? rewrite(input, to, context) : migrateHostConfig(input, to, context))
  if (config && isForTheOperator) {
    context.findings.push(...refusalsOfResult(manifest, input, config, release))
    if (context.errorCount === 0 && !rendersAlike(input, config)) warnOfUpdate(input, manifest, context)
  }
  const findings = context.allFindings()
  return findings.some(isError) ? failedWith(findings) : ok({ config, findings })
}
