import {
  API_VERSION,
  type ControllerConfig,
  type MachineConfig,
  type MachineConfigSpec,
} from '../../schemas/kubernetes.js'
import { SPECS, type Spec } from '../../schemas/spec.js'
import { sha256 } from '../core/digest.js'
import type { Finding } from '../core/finding.js'
import { canonical } from '../core/json.js'
import { failedWith, ok, type Result } from '../core/result.js'
import { isOlder, isSpec2 } from '../core/specs.js'
import { mapFiles, type Config } from '../ignition/config.js'
import { TranslationContext, type TranslationOptions } from '../ignition/context.js'
import { mergeAll3 } from '../ignition/merge.js'
import type { Model, ModelFile } from '../ignition/model.js'
import { validateMerged } from '../ignition/validate/index.js'
import type { Manifest } from '../kubernetes/manifest.js'
import { isGenerated } from './objects.js'
import { DAEMON_SPEC, refusalsOfPool } from './operator.js'
import { withDaemonModes } from './read.js'
import { translateModel } from './translate.js'

/** A pool's name, and the MachineConfigs that it selects, in merge order. */
export interface PoolParts {
  pool: string
  parts: Manifest<MachineConfig>[]
  controller: ControllerConfig['spec']
}

export interface MergedPool {
  model: Model
  /** The rendered MachineConfig. */
  machineConfig: MachineConfig
  /** Warnings about the merged result, such as what the operator would refuse in it. */
  findings: Finding[]
}

const DIGITS_IN_A_NAME = 32

/** For a merged config that the operator's own spec cannot express: the later specs, then the newest spec 2. */
const FALLBACK_SPECS: Spec[] = [
  ...SPECS.filter((spec) => isOlder(DAEMON_SPEC, spec)),
  ...SPECS.filter(isSpec2).slice(-1),
]

/** A source must not inherit the gzip of the one that it replaces. */
function bindCompression(file: ModelFile): ModelFile {
  const { contents } = file
  if (!contents) return file
  const compression = contents.source === undefined ? undefined : (contents.compression ?? '')
  return compression === contents.compression ? file : { ...file, contents: { ...contents, compression } }
}

/** Gzip contents stay the same object, so that pools share the work of unpacking them. */
function finishFile(file: ModelFile): ModelFile {
  const { contents } = file
  if (contents?.source === undefined) return file
  const unbound = contents.compression === '' ? { ...contents, compression: undefined } : contents
  return { ...file, overwrite: file.overwrite ?? true, contents: unbound }
}

/** The Ignition config that the operator makes of these MachineConfigs. A file without a mode stays so. */
export function mergeAsWritten(models: Model[]): Model {
  const merged = mergeAll3(models.map((model) => mapFiles(model, bindCompression)))
  return mapFiles(merged, finishFile)
}

/** The same as the daemon reads it. */
export const mergeModels = (models: Model[]): Model => withDaemonModes(mergeAsWritten(models))

function inSomeSpec(model: Model, options: TranslationOptions): Result<Config> {
  const preferred = translateModel(model, DAEMON_SPEC, options)
  if (preferred.ok) return ok(preferred.value.config)
  for (const spec of FALLBACK_SPECS) {
    const translated = translateModel(model, spec, options)
    if (translated.ok) return ok(translated.value.config)
  }
  return preferred
}

export function mergeSettings({ parts, controller }: PoolParts): MachineConfigSpec {
  const specs = parts.map(({ value }) => value?.spec ?? {})
  const overrides = parts.filter(({ metadata }) => !isGenerated(metadata)).map(({ value }) => value?.spec ?? {})
  const lastImage = (key: 'osImageURL' | 'baseOSExtensionsContainerImage'): string | undefined =>
    overrides.findLast((spec) => spec[key])?.[key]
  return {
    kernelArguments: specs.flatMap((spec) => spec.kernelArguments ?? []),
    extensions: specs.flatMap((spec) => spec.extensions ?? []),
    fips: specs.some((spec) => spec.fips),
    kernelType: specs.findLast(({ kernelType }) => kernelType && kernelType !== 'default')?.kernelType ?? 'default',
    osImageURL: lastImage('osImageURL') ?? controller?.baseOSContainerImage ?? '',
    baseOSExtensionsContainerImage:
      lastImage('baseOSExtensionsContainerImage') ?? controller?.baseOSExtensionsContainerImage ?? '',
  }
}

/** Merges a pool's MachineConfigs as the operator does. `models` are those of `pool.parts`, in the same order. */
export function mergePool(pool: PoolParts, models: Model[], options: TranslationOptions): Result<MergedPool> {
  const context = new TranslationContext(options, 'rhcos')
  const model = mergeModels(models)
  validateMerged(model, context)
  if (context.errorCount > 0) return failedWith(context.allFindings())
  const config = inSomeSpec(model, options)
  if (!config.ok) return config

  const spec = canonical({ ...mergeSettings(pool), config: config.value }) as MachineConfigSpec
  const json = JSON.stringify(spec)
  const metadata = { name: `rendered-${pool.pool}-${sha256(json).slice(0, DIGITS_IN_A_NAME)}` }
  const machineConfig = { apiVersion: API_VERSION, kind: 'MachineConfig', metadata, spec }
  const findings = [...context.allFindings(), ...refusalsOfPool(pool.pool, pool.parts, json)]
  return ok({ model, machineConfig, findings })
}
