import type { Config3, File3 } from '../../schemas/ignition3.js'
import {
  API_VERSION,
  type ControllerConfig,
  type MachineConfig,
  type MachineConfigSpec,
} from '../../schemas/kubernetes.js'
import type { Spec } from '../../schemas/spec.js'
import { digestOf } from '../core/digest.js'
import type { Finding } from '../core/finding.js'
import { canonical } from '../core/json.js'
import { failedWith, ok, type Result } from '../core/result.js'
import { mapFiles, type Config } from '../ignition/config.js'
import { TranslationContext, type TranslationOptions } from '../ignition/context.js'
import type { Model } from '../ignition/model.js'
import { merge3 } from '../ignition/merge.js'
import { translateConfig } from '../ignition/translate.js'
import { validate } from '../ignition/validate/index.js'
import type { Manifest } from '../kubernetes/manifest.js'
import { isGenerated } from './objects.js'
import { DAEMON_SPEC, withDaemonModes } from './read.js'

/** A pool's name, and the MachineConfigs that it selects, in merge order. */
export interface PoolParts {
  pool: string
  parts: Manifest<MachineConfig>[]
  controller: ControllerConfig['spec']
}

/** The operator's own spec, unless the config needs another. */
const SPECS_FOR_A_MERGED_CONFIG: Spec[] = [DAEMON_SPEC, '3.6.0', '2.4.0']

/** A new source must not inherit the gzip of the one that it replaces. */
const bindCompression = (file: File3): File3 =>
  file.contents
    ? {
        ...file,
        contents: {
          ...file.contents,
          compression: file.contents.source === undefined ? undefined : (file.contents.compression ?? ''),
        },
      }
    : file

const finishFile = (file: File3): File3 =>
  file.contents?.source === undefined
    ? file
    : {
        ...file,
        overwrite: file.overwrite ?? true,
        contents: { ...file.contents, compression: file.contents.compression || undefined },
      }

/** The Ignition config that the operator makes of these MachineConfigs. */
export function mergeModels(models: Config3[]): Config3 {
  const merged = models.map((model) => mapFiles(model, bindCompression)).reduce(merge3)
  return withDaemonModes(mapFiles({ ...merged, ignition: { ...merged.ignition, version: DAEMON_SPEC } }, finishFile))
}

function inSomeSpec(model: Config3, context: TranslationContext): Config | undefined {
  for (const spec of SPECS_FOR_A_MERGED_CONFIG) {
    const config = translateConfig(model, spec, new TranslationContext())
    if (config) return config
  }
  // Once more, for the findings.
  return translateConfig(model, DAEMON_SPEC, context)
}

function mergeSettings({ parts, controller }: PoolParts): MachineConfigSpec {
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

/** The rendered MachineConfig of a pool that names none. */
export function mergedMachineConfig(
  pool: PoolParts,
  model: Config3,
  context: TranslationContext,
): MachineConfig | undefined {
  // Valid configs can merge into an invalid one.
  validate(model, context)
  const config = context.errorCount === 0 ? inSomeSpec(model, context) : undefined
  if (!config) return undefined
  const spec = canonical({ ...mergeSettings(pool), config }) as MachineConfigSpec
  return {
    apiVersion: API_VERSION,
    kind: 'MachineConfig',
    metadata: { name: `rendered-${pool.pool}-${digestOf(spec)}` },
    spec,
  }
}

export interface MergedPool {
  model: Model
  /** The rendered MachineConfig. */
  machineConfig: MachineConfig
  /** Warnings about the merged result, such as what the operator would refuse in it. */
  findings: Finding[]
}

/** Merges a pool's MachineConfigs as the operator does. `models` are those of `pool.parts`, in the same order. */
export function mergePool(pool: PoolParts, models: Model[], options: TranslationOptions): Result<MergedPool> {
  const context = new TranslationContext(options, 'rhcos')
  const model = mergeModels(models)
  const machineConfig = mergedMachineConfig(pool, model, context)
  const { findings } = context
  return machineConfig ? ok({ model, machineConfig, findings }) : failedWith(findings)
}
