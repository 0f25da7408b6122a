import type { Config3, File3 } from '../../schemas/ignition3.js'
import type { MachineConfig } from '../../schemas/kubernetes.js'
import type { Spec } from '../../schemas/spec.js'
import { distinct, finding, type Finding } from '../core/finding.js'
import { problemOf, type Problem } from '../core/problem.js'
import { ok, type Result } from '../core/result.js'
import { isOlder } from '../core/specs.js'
import type { Config } from '../ignition/config.js'
import { TranslationContext } from '../ignition/context.js'
import { originOf } from '../ignition/origin.js'
import { translateConfig } from '../ignition/translate.js'
import { mergedMachineConfig, mergeModels } from '../machineconfig/merge.js'
import { withDaemonModes, type ParsedMachineConfig } from '../machineconfig/read.js'
import type { Recipe } from '../sources/recipe.js'
import { encapsulatedFile, filesFor, withCurrentCertificates, withFiles } from './added-files.js'

const KERNEL_ARGUMENTS_SINCE: Spec = '3.3.0'

export interface Translation {
  spec: Spec
  config: Config
  /** What was translated. Its entries know which MachineConfig they came from. */
  model: Config3
  findings: Finding[]
}

/** A pool's config before it is said in any spec. */
export interface PoolConfig {
  name: string
  findings: Finding[]
  translate: (spec: Spec) => Result<Translation, Problem>
}

/** Below 3.3 the first-boot daemon sets kernel arguments in Ignition's place. It can add them but not remove them. */
export function withoutKernelArguments(config: Config3, spec: Spec, context: TranslationContext): Config3 {
  const { kernelArguments, ...rest } = config
  if (!kernelArguments || !isOlder(spec, KERNEL_ARGUMENTS_SINCE)) return config
  if (kernelArguments.shouldNotExist?.length) {
    const message = `spec ${spec} cannot remove a kernel argument; it needs spec ${KERNEL_ARGUMENTS_SINCE}`
    context.findings.push({
      ...finding('error', 'untranslatable', message, originOf(kernelArguments, 'shouldNotExist')),
      needs: KERNEL_ARGUMENTS_SINCE,
    })
  }
  if (kernelArguments.shouldExist?.length)
    context.changed(
      originOf(kernelArguments, 'shouldExist'),
      'moved to the kernelArguments of the embedded MachineConfig',
    )
  return rest
}

function refusal(findings: Finding[], pool: string): Problem {
  const needs = findings
    .flatMap((found) => found.needs ?? [])
    .reduce<Finding['needs']>((a, b) => (a && isOlder(b, a) ? a : b), undefined)
  const ask = `Ask for spec ${needs}, as /config/${pool}?spec=${needs} or with "Accept: application/vnd.coreos.ignition+json; version=${needs}". A node needs a boot image that reads it.`
  return problemOf('untranslatable', findings, needs && ask)
}

function translator(model: Config3, machineConfig: MachineConfig, recipe: Recipe): PoolConfig['translate'] {
  const moved = model.kernelArguments?.shouldExist ?? []
  const withMoved =
    moved.length === 0
      ? machineConfig
      : {
          ...machineConfig,
          spec: { ...machineConfig.spec, kernelArguments: [...(machineConfig.spec?.kernelArguments ?? []), ...moved] },
        }
  // The embedded MachineConfig is most of an answer, so specs share its encoding.
  const encoded = new Map<MachineConfig, File3[]>()
  return (spec) => {
    const context = new TranslationContext()
    const embedded = isOlder(spec, KERNEL_ARGUMENTS_SINCE) ? withMoved : machineConfig
    const files = encoded.get(embedded) ?? filesFor(embedded, recipe)
    encoded.set(embedded, files)
    const whole = withFiles(
      withCurrentCertificates(model, recipe, context),
      [...files, encapsulatedFile(embedded, spec)],
      context,
    )
    const config = translateConfig(withoutKernelArguments(whole, spec, context), spec, context)
    return config && context.errorCount === 0
      ? ok({ spec, config, model: whole, findings: distinct(context.findings) })
      : refusal(context.findings, recipe.pool)
  }
}

/** Makes a pool's config from its recipe and the readings of the recipe's parts. */
export function composePool(recipe: Recipe, readings: ParsedMachineConfig[]): Result<PoolConfig, Problem> {
  const context = new TranslationContext()
  const findings = readings.flatMap((reading) => reading.findings)
  const models = readings.flatMap(({ model }) => model ?? [])
  const [first] = models
  if (!first || models.length < readings.length) return problemOf('invalid-input', findings)

  const model = recipe.rendered ? withDaemonModes(first) : mergeModels(models)
  const rendered = recipe.rendered ? recipe.parts[0]?.value : mergedMachineConfig(recipe, model, context)
  if (!rendered) return problemOf('invalid-input', context.findings)
  const machineConfig = recipe.layeredImage
    ? { ...rendered, spec: { ...rendered.spec, osImageURL: recipe.layeredImage } }
    : rendered
  return ok({
    name: recipe.rendered ?? rendered.metadata.name,
    findings: distinct([...findings, ...context.findings]),
    translate: translator(model, machineConfig, recipe),
  })
}
