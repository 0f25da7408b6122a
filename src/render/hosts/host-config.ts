import { KEYS, LABEL_VALUE, type MachineConfig, type Pool } from '../../../schemas/kubernetes.js'
import { SPECS } from '../../../schemas/spec.js'
import { below, failedWith, type Finding, finding, isError, ok, type Path, type Result } from '../../core/finding.js'
import { parseMacAddress, splitMacList } from '../../core/mac-address.js'
import { joinInlineChildren, SPEC_3 } from '../../ignition/children.js'
import { isBlank } from '../../ignition/config.js'
import { TranslationContext, type TranslationOptions } from '../../ignition/context.js'
import { isDataUrl } from '../../ignition/inline.js'
import type { Model } from '../../ignition/model.js'
import { originOf } from '../../ignition/origin.js'
import type { Manifest } from '../../kubernetes/manifest.js'
import { selects } from '../../kubernetes/selector.js'
import { mergeModels } from '../../machineconfig/merge.js'
import { refusalsOf } from '../../machineconfig/translate.js'

// The rules for one host config: a MachineConfig that belongs to one machine and to no pool.

const NEWEST_SPEC = SPECS.at(-1) ?? SPECS[0]

export const NAME_FIELD: Path = ['metadata', 'labels', KEYS.host]
export const MACS_FIELD: Path = ['metadata', 'annotations', KEYS.macs]

export const hostNameOf = ({ metadata }: Manifest<MachineConfig>): string => metadata.labels?.[KEYS.host] ?? ''

const macEntriesOf = ({ metadata }: Manifest<MachineConfig>): string[] =>
  splitMacList(metadata.annotations?.[KEYS.macs] ?? '')

export function macAddressesOf(manifest: Manifest<MachineConfig>): string[] {
  const addresses = macEntriesOf(manifest).flatMap((entry) => parseMacAddress(entry) ?? [])
  return [...new Set(addresses)]
}

export const hostError = (manifest: Manifest<MachineConfig>, field: Path, message: string, remedy: string): Finding =>
  finding('error', 'invalid-host', message, below(manifest.place, ...field), remedy)

function nameErrors(manifest: Manifest<MachineConfig>): Finding[] {
  if (LABEL_VALUE.test(hostNameOf(manifest))) return []
  const remedy = 'Use at most 63 letters, digits, dashes, underscores and dots, with a letter or digit at each end.'
  const message = hostNameOf(manifest)
    ? 'is not a valid host name'
    : 'is missing or empty, so no request finds this host'
  return [hostError(manifest, NAME_FIELD, message, remedy)]
}

function macErrors(manifest: Manifest<MachineConfig>): Finding[] {
  const remedy = 'Write addresses such as 52:54:00:ab:cd:ef, separated by commas.'
  return macEntriesOf(manifest).flatMap((entry, index) =>
    parseMacAddress(entry) ? [] : hostError(manifest, MACS_FIELD, `entry ${index + 1} is not a MAC address`, remedy),
  )
}

function selectionErrors(manifest: Manifest<MachineConfig>, pools: Manifest<Pool>[]): Finding[] {
  const { labels } = manifest.metadata
  const pool = pools.find(({ value }) => selects(value?.spec?.machineConfigSelector, labels))
  if (!pool && labels?.[KEYS.role] === undefined) return []
  const cause = pool ? `pool ${pool.name} selects this host config` : 'this host config has a role label'
  const message = `${cause}, so the operator would give it to every node of the pool`
  const remedy = 'Remove the role label, and any other label that a pool selects.'
  return [hostError(manifest, ['metadata', 'labels'], message, remedy)]
}

/** Tools write every field of a MachineConfig, with an empty value where it is not used. */
function asksForNothing(field: string, value: unknown): boolean {
  return isBlank(value) || value === '' || value === false || (field === 'kernelType' && value === 'default')
}

function otherFieldErrors(manifest: Manifest<MachineConfig>): Finding[] {
  const others = Object.entries(manifest.value?.spec ?? {}).filter(
    ([field, value]) => field !== 'config' && !asksForNothing(field, value),
  )
  return others.map(([field]) => {
    const remedy =
      field === 'kernelArguments'
        ? 'Move them to spec.config.kernelArguments.shouldExist, which needs spec 3.3.'
        : 'Move the field to a MachineConfig of the pool.'
    return hostError(manifest, ['spec', field], 'a host config can set only spec.config', remedy)
  })
}

/** What is wrong with a host config, apart from its Ignition config and from the other hosts. */
export const hostConfigErrors = (manifest: Manifest<MachineConfig>, pools: Manifest<Pool>[]): Finding[] => [
  ...nameErrors(manifest),
  ...macErrors(manifest),
  ...selectionErrors(manifest, pools),
  ...otherFieldErrors(manifest),
]

/** What a host config adds to a pool. Its inline configs are joined into it, so that their files are checked too. */
function modelToAdd(read: Model): Result<Model> {
  const { replace, merge = [] } = read.ignition.config ?? {}
  const refuse = (reference: object, message: string, remedy: string): Result<Model> =>
    failedWith([finding('error', 'invalid-host', message, originOf(reference), remedy)])
  if (replace?.source) return refuse(replace, "the node would get this in place of the pool's config", 'Remove it.')

  const context = new TranslationContext(undefined, 'rhcos')
  // A host's files get the same default mode and overwrite as those of any other MachineConfig.
  const withDefaults = mergeModels([read])
  const model = merge.length > 0 ? joinInlineChildren(withDefaults, SPEC_3, context) : withDefaults
  const unjoined = model.ignition.config?.merge?.find(({ source }) => isDataUrl(source))
  if (unjoined) {
    const message = 'this inline config follows a remote one, so it cannot be compared with the pool'
    return refuse(unjoined, message, 'List it before the remote config.')
  }
  return context.findings.some(isError) ? failedWith(context.findings) : ok(model)
}

const hostModels = new WeakMap<Model, Result<Model>>()

/** The same object for as long as the host config is unchanged, so that its translations outlive a snapshot. */
export function hostModelOf(read: Model): Result<Model> {
  const model = hostModels.get(read) ?? modelToAdd(read)
  hostModels.set(read, model)
  return model
}

/** Warnings for disks that only spec 2 can express. No request shows them until a boot image is updated. */
export function disksThatNeedSpec2({ storage }: Model, options: TranslationOptions): Finding[] {
  if (!storage?.disks?.length) return []
  const { disks, raid, filesystems } = storage
  const refusals = refusalsOf({ ignition: {}, storage: { disks, raid, filesystems } }, options)(NEWEST_SPEC)
  return refusals.map((found) => ({
    ...found,
    severity: 'warning',
    message: `this host cannot be served in spec 3: ${found.message}`,
  }))
}
