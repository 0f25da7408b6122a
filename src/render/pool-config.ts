import type { MachineConfig } from '../../schemas/kubernetes.js'
import type { Spec } from '../../schemas/spec.js'
import { distinct, type Finding, finding, isError, ok, type Problem, problemOf, type Result } from '../core/finding.js'
import { isOlder, isSpec2 } from '../core/versions.js'
import type { Config } from '../ignition/config.js'
import type { TranslationOptions } from '../ignition/context.js'
import type { Model } from '../ignition/model.js'
import { originOf } from '../ignition/origin.js'
import type { MergedPool } from '../machineconfig/merge.js'
import { refusalsOf, translateModel } from '../machineconfig/translate.js'
import type { Recipe } from '../sources/recipe.js'
import { addedFiles, emptyAddedFiles, withCurrentCertificates, withFiles, withoutPaths } from './added-files.js'

// Below spec 3.3 the first-boot daemon sets kernel arguments in Ignition's place. It can add them but not remove them.

export const KERNEL_ARGUMENTS_SINCE: Spec = '3.3.0'

const movesKernelArguments = (model: Model, spec: Spec): boolean =>
  model.kernelArguments !== undefined && isOlder(spec, KERNEL_ARGUMENTS_SINCE)

function withoutKernelArguments({ kernelArguments: _moved, ...model }: Model): Model {
  return model
}

/** The MachineConfig to embed, with the model's kernel arguments after its own. */
function withKernelArgumentsOf(model: Model, machineConfig: MachineConfig): MachineConfig {
  const moved = model.kernelArguments?.shouldExist ?? []
  if (moved.length === 0) return machineConfig
  const kernelArguments = [...(machineConfig.spec?.kernelArguments ?? []), ...moved]
  return { ...machineConfig, spec: { ...machineConfig.spec, kernelArguments } }
}

/** What was moved for this spec, and an error for what cannot be. */
function kernelArgumentFindings(model: Model, spec: Spec): Finding[] {
  const { kernelArguments } = model
  if (!kernelArguments || !movesKernelArguments(model, spec)) return []
  const findings: Finding[] = []
  if (kernelArguments.shouldNotExist?.length) {
    const message = `spec ${spec} cannot remove a kernel argument; it needs spec ${KERNEL_ARGUMENTS_SINCE}`
    const refused = finding('error', 'untranslatable', message, originOf(kernelArguments, 'shouldNotExist'))
    findings.push({ ...refused, needs: KERNEL_ARGUMENTS_SINCE })
  }
  if (kernelArguments.shouldExist?.length) {
    const message = 'moved to the kernelArguments of the embedded MachineConfig'
    findings.push(finding('change', 'rewritten', message, originOf(kernelArguments, 'shouldExist')))
  }
  return findings
}

/** Tells for any spec why a pool with this model could not be served in it. The list is empty if it could. */
export function refusalsInPool(model: Model, options: TranslationOptions): (spec: Spec) => Finding[] {
  const whole = refusalsOf(model, options)
  const afterMove = refusalsOf(withoutKernelArguments(model), options)
  return (spec) => {
    const findings = movesKernelArguments(model, spec)
      ? [...kernelArgumentFindings(model, spec), ...afterMove(spec)]
      : whole(spec)
    return findings.filter(isError)
  }
}

export interface Translation {
  spec: Spec
  config: Config
  /** What was translated. Its entries know which MachineConfig they came from. */
  model: Model
  findings: Finding[]
}

/** A pool's config before it is written in any spec. It keeps no translation, so many pools take little memory. */
export class PoolConfig {
  /** The name of the rendered config. */
  readonly name: string
  readonly findings: Finding[]
  /** Everything that a node gets, but with empty contents in the files that the server adds. */
  readonly outline: Model
  readonly #model: Model
  readonly #machineConfig: MachineConfig
  readonly #refusalsOfOutline: (spec: Spec) => Finding[]
  readonly #refusals = new Map<Spec, Problem | undefined>()

  constructor(
    readonly recipe: Recipe,
    merged: MergedPool,
    findings: Finding[],
    readonly options: TranslationOptions,
  ) {
    const added = emptyAddedFiles(recipe)
    const addedPaths = added.map(({ path }) => path)
    const renewed = withCurrentCertificates(merged.model, recipe)
    const cleared = withoutPaths(renewed.model, addedPaths)

    this.name = recipe.rendered ?? merged.machineConfig.metadata.name
    this.findings = distinct([...findings, ...renewed.findings, ...cleared.findings])
    this.outline = withFiles(cleared.model, added)
    this.#model = cleared.model
    this.#machineConfig = withImage(merged.machineConfig, recipe.layeredImage)
    this.#refusalsOfOutline = refusalsInPool(this.outline, options)
  }

  /** Everything that a node gets in this spec. */
  modelFor(spec: Spec): Model {
    if (!movesKernelArguments(this.#model, spec)) {
      return withFiles(this.#model, addedFiles(this.#machineConfig, this.recipe, spec))
    }
    const embedded = withKernelArgumentsOf(this.#model, this.#machineConfig)
    return withFiles(withoutKernelArguments(this.#model), addedFiles(embedded, this.recipe, spec))
  }

  /** Why this very spec cannot express the config, if it cannot. It costs much less than a translation. */
  refusal(spec: Spec): Problem | undefined {
    if (!this.#refusals.has(spec)) {
      const errors = this.#refusalsOfOutline(spec)
      this.#refusals.set(spec, errors.length > 0 ? untranslatable(errors, this.recipe.pool) : undefined)
    }
    return this.#refusals.get(spec)
  }

  translate(spec: Spec): Result<Translation, Problem> {
    // A node that is refused keeps asking, and must not cost a translation each time.
    const known = this.#refusals.get(spec)
    if (known) return known
    const translation = this.translateVariant(this.modelFor(spec), spec)
    if (!translation.ok) this.#refusals.set(spec, translation)
    return translation
  }

  /** Translates a model that was made from `modelFor(spec)`, such as one with a host's config added. */
  translateVariant(model: Model, spec: Spec, host?: string): Result<Translation, Problem> {
    const translated = translateModel(model, spec, this.options)
    const findings = [
      ...kernelArgumentFindings(this.#model, spec),
      ...(translated.ok ? translated.value.findings : translated.findings),
    ]
    if (!translated.ok || findings.some(isError)) return untranslatable(findings, this.recipe.pool, host)
    return ok({ spec, config: translated.value.config, model, findings })
  }
}

const withImage = (machineConfig: MachineConfig, osImageURL: string | undefined): MachineConfig =>
  osImageURL ? { ...machineConfig, spec: { ...machineConfig.spec, osImageURL } } : machineConfig

/** The answer for a config that a spec cannot express. Its remedy names a spec that has every refused field, if any. */
function untranslatable(findings: Finding[], pool: string, host?: string): Problem {
  const errors = findings.filter(isError)
  const needed = errors.flatMap(({ needs }) => needs ?? [])
  const majors = new Set(needed.map(isSpec2))
  if (needed.length < errors.length || majors.size !== 1) return problemOf('untranslatable', findings)
  const newest = needed.reduce((a, b) => (isOlder(a, b) ? b : a))
  const query = host ? `host=${host}&spec=${newest}` : `spec=${newest}`
  const remedy =
    `Ask for spec ${newest}, as /config/${pool}?${query} or with ` +
    `"Accept: application/vnd.coreos.ignition+json; version=${newest}". A node needs a boot image that reads it.`
  return problemOf('untranslatable', findings, remedy)
}
