import type { MachineConfig } from '../../schemas/kubernetes.js'
import type { Spec } from '../../schemas/spec.js'
import { distinct, isError, type Finding } from '../core/finding.js'
import { problemOf, type Problem } from '../core/problem.js'
import { ok, type Result } from '../core/result.js'
import type { Config } from '../ignition/config.js'
import type { TranslationOptions } from '../ignition/context.js'
import type { Model } from '../ignition/model.js'
import { mergePool, type MergedPool } from '../machineconfig/merge.js'
import { withDaemonModes, type ConfigOptions, type ParsedMachineConfig } from '../machineconfig/read.js'
import { withFinalSeverity } from '../machineconfig/severity.js'
import { translateModel } from '../machineconfig/translate.js'
import type { Recipe } from '../sources/snapshot.js'
import { addedFiles, emptyAddedFiles, withCurrentCertificates, withFiles, withoutPaths } from './added-files.js'
import { untranslatable } from './candidates.js'
import {
  kernelArgumentFindings,
  movesKernelArguments,
  refusalsInPool,
  withKernelArgumentsOf,
  withoutKernelArguments,
} from './kernel-arguments.js'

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
    readonly options: TranslationOptions,
  ) {
    const added = emptyAddedFiles(recipe)
    const addedPaths = added.map(({ path }) => path)
    const renewed = withCurrentCertificates(merged.model, recipe)
    const cleared = withoutPaths(renewed.model, addedPaths)

    this.name = recipe.rendered ?? merged.machineConfig.metadata.name
    this.findings = distinct([...merged.findings, ...renewed.findings, ...cleared.findings])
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

function merge(recipe: Recipe, models: Model[], options: TranslationOptions): Result<MergedPool> {
  const [model] = models
  const machineConfig = recipe.parts[0]?.value
  if (recipe.rendered && model && machineConfig) {
    return ok({ model: withDaemonModes(model), machineConfig, findings: [] })
  }
  return mergePool(recipe, models, options)
}

/** Makes a pool's config from its recipe. `parts` are the recipe's parts, as read. */
export function composePool(
  recipe: Recipe,
  parts: ParsedMachineConfig[],
  options: ConfigOptions,
): Result<PoolConfig, Problem> {
  const findingsOfParts = parts.flatMap(({ findings }) => findings)
  const models = parts.flatMap(({ model }) => model ?? [])
  if (findingsOfParts.some(isError)) return problemOf('invalid-input', findingsOfParts)

  const merged = merge(recipe, models, options)
  if (!merged.ok) return problemOf('invalid-input', merged.findings)
  // The merged config has each mode of its parts, and those have been judged.
  const ofMerge = merged.value.findings.filter(({ code }) => code !== 'decimal-mode')
  const findings = [...findingsOfParts, ...withFinalSeverity(ofMerge, recipe.parts, options)]
  if (findings.some(isError)) return problemOf('invalid-input', findings)
  return ok(new PoolConfig(recipe, { ...merged.value, findings }, options))
}
