import {
  API_VERSION,
  type ControllerConfig,
  KEYS,
  type MachineConfig,
  type MachineConfigSpec,
  type Pool,
} from '../../schemas/kubernetes.js'
import { type Spec, SPECS } from '../../schemas/spec.js'
import { below, finding, ok, type Finding, type Result } from '../core/finding.js'
import { canonical, sha256 } from '../core/json.js'
import { isOlder, isSpec2, type Release } from '../core/versions.js'
import { type Config, mapFiles } from '../ignition/config.js'
import { TranslationContext, type TranslationOptions } from '../ignition/context.js'
import { mergeAll3 } from '../ignition/merge.js'
import type { Model, ModelFile } from '../ignition/model.js'
import { validateMerged } from '../ignition/validate/index.js'
import type { Manifest } from '../kubernetes/manifest.js'
import { selects } from '../kubernetes/selector.js'
import { isGenerated, isHostConfig } from './objects.js'
import { DAEMON_SPEC, refusalsOfPool } from './operator.js'
import { withDaemonModes } from './read.js'
import { rejected } from './release-refusals.js'
import { traitsOf } from './releases.js'
import { translateModel } from './translate.js'

/** A pool's name, and the MachineConfigs that it selects, in merge order. */
export interface PoolParts {
  pool: string
  parts: Manifest<MachineConfig>[]
  /** The name of the rendered config, which is then the only part. Without it the parts are merged. */
  rendered?: string
  controller: ControllerConfig['spec']
  poolManifest?: Manifest<Pool>
  /** The release whose operator is imitated. Without it, a merge that differs by release gets a note. */
  release?: Release
}

export interface MergedPool {
  model: Model
  /** The rendered MachineConfig. */
  machineConfig: MachineConfig
}

const DIGITS_IN_A_NAME = 32

/** For a merged config that the operator's own spec cannot express: the later specs, then the newest spec 2. */
const FALLBACK_SPECS: Spec[] = [
  ...SPECS.filter((spec) => isOlder(DAEMON_SPEC, spec)),
  ...SPECS.filter(isSpec2).slice(-1),
]

/** From the release that does so, a custom pool's own come after those of worker, and win. */
export function inMergeOrder(machineConfigs: Manifest<MachineConfig>[], release?: Release): Manifest<MachineConfig>[] {
  const { mergesWorkerFirst } = traitsOf(release)
  const rank = ({ metadata }: Manifest<MachineConfig>): number =>
    mergesWorkerFirst && metadata.labels?.[KEYS.role] === 'worker' ? 0 : 1
  return machineConfigs.toSorted((a, b) => rank(a) - rank(b) || (a.name < b.name ? -1 : 1))
}

/** In merge order. */
export function selectedBy(
  pool: Pool,
  machineConfigs: Manifest<MachineConfig>[],
  release?: Release,
): Manifest<MachineConfig>[] {
  const isSelected = ({ metadata }: Manifest<MachineConfig>): boolean =>
    selects(pool.spec?.machineConfigSelector, metadata.labels) && !isHostConfig(metadata)
  return inMergeOrder(machineConfigs.filter(isSelected), release)
}

/** Without a release, the compression goes with the source, as each release has it where it works. */
function bindCompression(file: ModelFile, release: Release | undefined): ModelFile {
  const { contents } = file
  const clears = release ? traitsOf(release).omittedCompression === 'clears' : contents?.source !== undefined
  if (!clears || contents?.compression !== undefined) return file
  return { ...file, contents: { ...contents, compression: '' } }
}

/** Gzip contents stay the same object, so that pools share the work of unpacking them. */
function finishFile(file: ModelFile): ModelFile {
  const { contents } = file
  if (contents?.source === undefined)
    return contents?.compression === undefined ? file : { ...file, contents: undefined }
  const unbound = contents.compression === '' ? { ...contents, compression: undefined } : contents
  return { ...file, overwrite: file.overwrite ?? true, contents: unbound }
}

/** The Ignition config that the operator makes of these MachineConfigs. A file without a mode stays so. */
export function mergeAsWritten(models: Model[], release?: Release): Model {
  const merged = mergeAll3(models.map((model) => mapFiles(model, (file) => bindCompression(file, release))))
  return mapFiles(merged, finishFile)
}

/** The same as the daemon reads it. */
export const mergeModels = (models: Model[], release?: Release): Model =>
  withDaemonModes(mergeAsWritten(models, release))

function inSomeSpec(model: Model, options: TranslationOptions): Result<Config> {
  const preferred = translateModel(model, DAEMON_SPEC, options)
  if (preferred.ok) return ok(preferred.value.config)
  for (const spec of FALLBACK_SPECS) {
    const translated = translateModel(model, spec, options)
    if (translated.ok) return ok(translated.value.config)
  }
  return preferred
}

export function mergeSettings({ parts, controller, poolManifest }: PoolParts): MachineConfigSpec {
  // The images of a stream are known only to the cluster.
  const defaults = poolManifest?.value?.spec?.osImageStream?.name ? undefined : controller
  const specs = parts.map(({ value }) => value?.spec ?? {})
  const overrides = parts.filter(({ metadata }) => !isGenerated(metadata)).map(({ value }) => value?.spec ?? {})
  const lastImage = (key: 'osImageURL' | 'baseOSExtensionsContainerImage'): string | undefined =>
    overrides.findLast((spec) => spec[key])?.[key]
  return {
    kernelArguments: specs.flatMap((spec) => spec.kernelArguments ?? []),
    extensions: specs.flatMap((spec) => spec.extensions ?? []),
    fips: specs.some((spec) => spec.fips),
    kernelType: specs.findLast(({ kernelType }) => kernelType && kernelType !== 'default')?.kernelType ?? 'default',
    osImageURL: lastImage('osImageURL') ?? defaults?.baseOSContainerImage ?? '',
    baseOSExtensionsContainerImage:
      lastImage('baseOSExtensionsContainerImage') ?? defaults?.baseOSExtensionsContainerImage ?? '',
  }
}

function imageStreamFindings({ poolManifest, parts }: PoolParts): Finding[] {
  const stream = poolManifest?.value?.spec?.osImageStream?.name
  if (!stream) return []
  const place = below(poolManifest.place, 'spec', 'osImageStream')
  const override = parts.find(({ metadata, value }) => value?.spec?.osImageURL && !isGenerated(metadata))
  if (override) {
    return [
      rejected(
        place,
        `the operator rejects an OS image stream together with the osImageURL of ${override.name}`,
        'Remove one of the two.',
      ),
    ]
  }
  const message = 'only the cluster knows the OS image of this stream, so the merged config names none'
  return [
    finding(
      'note',
      'depends-on-release',
      message,
      place,
      "For nodes that join a cluster, serve the pool's rendered config.",
    ),
  ]
}

/** The rendered MachineConfig of a pool whose parts merge into `model`, and what the operator would refuse in it. */
export function mergePool(
  pool: PoolParts,
  model: Model,
  options: TranslationOptions,
): { merged?: MergedPool; findings: Finding[] } {
  const context = new TranslationContext(options, 'rhcos')
  validateMerged(model, context)
  if (context.errorCount > 0) return { findings: context.allFindings() }
  const config = inSomeSpec(model, options)
  if (!config.ok) return config

  const spec = canonical({ ...mergeSettings(pool), config: config.value }) as MachineConfigSpec
  const json = JSON.stringify(spec)
  const metadata = { name: `rendered-${pool.pool}-${sha256(json).slice(0, DIGITS_IN_A_NAME)}` }
  const machineConfig = { apiVersion: API_VERSION, kind: 'MachineConfig', metadata, spec }
  const findings = [
    ...context.allFindings(),
    ...imageStreamFindings(pool),
    ...refusalsOfPool(pool.pool, pool.parts, json),
  ]
  return { merged: { model, machineConfig }, findings }
}
