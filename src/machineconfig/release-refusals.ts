// What the operator of one release refuses or gets wrong, although that of another does not.
import type { MachineConfig } from '../../schemas/kubernetes.js'
import { below, type Finding, finding, type Place } from '../core/finding.js'
import { isAtLeast, isOlder, nameOf, type Release } from '../core/versions.js'
import { shellWord } from '../core/wording.js'
import { NO_OPTIONS } from '../ignition/context.js'
import type { Model, ModelFile } from '../ignition/model.js'
import { originOf } from '../ignition/origin.js'
import { declaredSpec } from '../ignition/read.js'
import type { Manifest } from '../kubernetes/manifest.js'
import { firstReleaseWith, RELEASES, traitsOf } from './releases.js'
import { refusalsOf } from './translate.js'

const EVERY_EXTENSION = [...new Set(RELEASES.flatMap(({ extensions }) => extensions))].sort()

export const rejected = (place: Place, message: string, remedy: string): Finding =>
  finding('warning', 'operator-rejects', message, place, remedy)

/** These are only warnings, since later releases add extensions, and OKD installs any package. */
export function* unknownExtensions({ value, place }: Manifest<MachineConfig>): Generator<Finding> {
  for (const [index, name] of (value?.spec?.extensions ?? []).entries()) {
    if (EVERY_EXTENSION.includes(name)) continue
    const message = `${name} is not a known extension, and except on OKD the operator refuses one that it does not know`
    const remedy = `Check the name. The known extensions are ${EVERY_EXTENSION.join(', ')}.`
    yield finding('warning', 'suspect-field', message, below(place, 'spec', 'extensions', index), remedy)
  }
}

export function* missingExtensions(
  { name: object, value, place }: Manifest<MachineConfig>,
  release: Release,
): Generator<Finding> {
  for (const [index, name] of (value?.spec?.extensions ?? []).entries()) {
    const first = RELEASES.find(({ extensions }) => extensions.includes(name))?.release
    if (!first || traitsOf(release).extensions.includes(name)) continue
    const remove = `Remove it from spec.extensions, which reboots the pool. Do so in its file, or with: oc edit machineconfig ${shellWord(object)}`
    const remedy = isAtLeast(release, first) ? remove : `Remove it, or upgrade to ${nameOf(first)} first.`
    const message = `OpenShift ${nameOf(release)} does not have the extension ${name}`
    yield rejected(below(place, 'spec', 'extensions', index), message, remedy)
  }
}

function* tooNewKernel({ value, place }: Manifest<MachineConfig>, release: Release): Generator<Finding> {
  const type = value?.spec?.kernelType ?? ''
  const first = firstReleaseWith(({ kernelTypes }) => kernelTypes.includes(type))
  if (!first || traitsOf(release).kernelTypes.includes(type)) return
  const message = `the operator of OpenShift ${nameOf(release)} does not know this kernel type`
  yield rejected(below(place, 'spec', 'kernelType'), message, `Remove it, or upgrade to ${first} first.`)
}

function* tooNewSpec({ value, place }: Manifest<MachineConfig>, release: Release): Generator<Finding> {
  const spec = declaredSpec(value?.spec?.config)
  const { newestSpec } = traitsOf(release)
  // A spec that no release reads is refused whatever the release.
  const first = spec && firstReleaseWith((traits) => !isOlder(traits.newestSpec, spec))
  if (!spec || !first || !isOlder(newestSpec, spec)) return
  yield rejected(
    below(place, 'spec', 'config', 'ignition', 'version'),
    `the operator of OpenShift ${nameOf(release)} rejects spec ${spec}`,
    `Use spec ${newestSpec} or older, or upgrade to ${first} first.`,
  )
}

function tooNewFields(manifest: Manifest<MachineConfig>, model: Model, release: Release): Finding[] {
  const { convertsDownTo } = traitsOf(release)
  const spec = declaredSpec(manifest.value?.spec?.config)
  if (!convertsDownTo || !spec || !isOlder(convertsDownTo, spec)) return []
  // The operator moves Ignition's kernel arguments out before it converts.
  const refusals = refusalsOf({ ...model, kernelArguments: undefined }, NO_OPTIONS)(convertsDownTo)
  const message = `the operator of OpenShift ${nameOf(release)} takes only what fits spec ${convertsDownTo}`
  const { code, severity, remedy } = rejected(manifest.place, message, 'Remove the field, or upgrade first.')
  return refusals.map((found) => ({ ...found, code, severity, message, remedy }))
}

function* packedFiles({ storage }: Model, release: Release): Generator<Finding> {
  if (traitsOf(release).unpacksGzip) return
  for (const { path, contents } of storage?.files ?? []) {
    if (!contents?.compression) continue
    const message = `the daemon of OpenShift ${nameOf(release)} does not unpack gzip, and would write ${path} still packed`
    const remedy = `Give the contents without compression, or upgrade to ${firstReleaseWith(({ unpacksGzip }) => unpacksGzip)} first.`
    yield rejected(originOf(contents, 'compression'), message, remedy)
  }
}

/** Reading a MachineConfig finds what every release refuses. `model` is the result of that, if it is valid. */
export function releaseRefusals(
  manifest: Manifest<MachineConfig>,
  model: Model | undefined,
  release: Release | undefined,
): Finding[] {
  if (!release) return []
  return [
    ...tooNewSpec(manifest, release),
    ...tooNewKernel(manifest, release),
    ...missingExtensions(manifest, release),
    ...(model ? [...tooNewFields(manifest, model, release), ...packedFiles(model, release)] : []),
  ]
}

function mistakeOverGzip(file: ModelFile, release: Release | undefined): Finding[] {
  const hasSource = file.contents?.source !== undefined
  const failsIf = hasSource ? 'inherits' : 'clears'
  const boundary = firstReleaseWith(({ omittedCompression }) => omittedCompression === 'clears')
  const message = hasSource
    ? `before OpenShift ${boundary}, ${file.path} inherits gzip from an earlier MachineConfig, and nodes fail to unpack it`
    : `from OpenShift ${boundary}, this entry clears the gzip that an earlier MachineConfig gives ${file.path}, so nodes get the packed bytes`
  const remedy = `Write compression: ${hasSource ? '""' : 'gzip'} under its contents.`
  if (!release) return [finding('note', 'depends-on-release', message, originOf(file), remedy)]
  return traitsOf(release).omittedCompression === failsIf ? [rejected(originOf(file), message, remedy)] : []
}

/** Where a file's entry names no compression, and comes after one that is gzipped. `models` are in merge order. */
export function compressionMistakes(models: Model[], release: Release | undefined): Finding[] {
  const gzipped = new Set<string>()
  const mistakes = new Map<string, Finding[]>()
  for (const file of models.flatMap(({ storage }) => storage?.files ?? [])) {
    const compression = file.contents?.compression
    if (compression !== undefined || file.contents?.source !== undefined) mistakes.delete(file.path)
    if (compression) gzipped.add(file.path)
    else if (compression === '') gzipped.delete(file.path)
    else if (gzipped.has(file.path) && !mistakes.has(file.path)) mistakes.set(file.path, mistakeOverGzip(file, release))
  }
  return [...mistakes.values()].flat()
}

/**
 * For a merged config. Ignition and the daemon refuse `overwrite: true` without a source. Unless the merge `isWhole`,
 * with the MachineConfigs that the operator generates, one of those may give the file its contents.
 */
export function filesWithoutSource({ storage }: Model, release: Release | undefined, isWhole: boolean): Finding[] {
  if (!traitsOf(release).defaultsOverwrite) return []
  return (storage?.files ?? [])
    .filter(
      ({ contents, overwrite, append }) => contents?.source === undefined && overwrite === undefined && !append?.length,
    )
    .map((file) => {
      const message = `${file.path} has no contents, and the operator makes that invalid by setting overwrite: true`
      const remedy = 'Give it contents, such as source: "data:,", or write overwrite: false.'
      return finding('warning', isWhole ? 'operator-rejects' : 'suspect-field', message, originOf(file), remedy)
    })
}
