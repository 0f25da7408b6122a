import type { Config2 } from '../../schemas/ignition2.js'
import { API_VERSION, type MachineConfig, OBJECT_NAME } from '../../schemas/kubernetes.js'
import type { ReadableSpec, Spec } from '../../schemas/spec.js'
import { below, type Finding, type Place } from '../core/finding.js'
import { MIB } from '../core/limits.js'
import { isOlder, isSpec2 } from '../core/versions.js'
import { type Config, isBlank, isConfig2, octal } from '../ignition/config.js'
import { isDataUrl } from '../ignition/inline.js'
import { originOf } from '../ignition/origin.js'
import type { Manifest } from '../kubernetes/manifest.js'
import { conversionRefusals } from './conversion-limits.js'
import { rejected, unknownExtensions } from './release-refusals.js'
import { traitsOf } from './releases.js'

// What the Machine Config Operator of every release refuses although Ignition would take it. These are found as
// warnings, and severity.ts says when they are errors.

/** The newest spec that the operator and its daemon read. */
export const DAEMON_SPEC: Spec = traitsOf().newestSpec
/** The newest spec 2 that they read. */
const DAEMON_SPEC_2: Spec = '2.2.0'

const KERNEL_TYPES = traitsOf().kernelTypes
const SPECIAL_KERNELS = KERNEL_TYPES.filter((type) => type !== 'default')
const THREE_OCTAL_DIGITS = /^[0-7]{3}$/
const ETCD_OBJECT_BYTES = 1.5 * MIB

type File = NonNullable<NonNullable<Config['storage']>['files']>[number]

export function refusalsOfSpec(spec: ReadableSpec, place: Place): Finding[] {
  if (!isOlder(isSpec2(spec) ? DAEMON_SPEC_2 : DAEMON_SPEC, spec)) return []
  const remedy = `Use spec ${DAEMON_SPEC_2}, or a spec 3 up to ${DAEMON_SPEC}.`
  return [rejected(place, `the operator rejects spec ${spec}`, remedy)]
}

function* refusalsOfFile(file: File): Generator<Finding> {
  const { path, mode = 0, append, contents } = file
  if (mode > 0o777) {
    const wasMeantAsOctal = THREE_OCTAL_DIGITS.test(String(mode))
    const remedy = wasMeantAsOctal ? `${mode} is decimal: write mode: 0${mode}.` : 'Set special bits from a unit.'
    const intent = wasMeantAsOctal ? `; 0${mode} was probably meant` : ''
    const message = `the operator rejects a file mode above 0777, and ${path} has ${octal(mode)}${intent}`
    yield rejected(originOf(file, 'mode'), message, remedy)
  }
  if (append && !isBlank(append)) {
    const message = `the operator rejects append, which ${path} has`
    yield rejected(originOf(file, 'append'), message, 'Give the whole file as contents.')
  }
  if (contents?.source && !isDataUrl(contents.source)) {
    const message = `the operator rejects a source other than data:, which ${path} has`
    yield rejected(originOf(contents, 'source'), message, 'Give the contents as a data: URL.')
  }
}

/** The operator converts a spec 2 file without a source to one with an empty source. */
function* refusalsOfEmptySources(config: Config): Generator<Finding> {
  const isEmpty = ({ contents, append }: File): boolean =>
    isConfig2(config) ? !contents?.source && !append : contents?.source === ''
  for (const file of config.storage?.files ?? []) {
    if (!isEmpty(file)) continue
    const message = `the daemon fails on an empty source, which ${file.path} has`
    yield rejected(originOf(file, 'contents', 'source'), message, 'For an empty file, write source: "data:,".')
  }
}

/** For a spec 2 config as it is written, with its repeats. */
export const refusalsOfConversion = (config: Config2): Finding[] =>
  conversionRefusals(config).map(({ place, what }) =>
    rejected(
      place,
      `in spec 2, the operator rejects ${what}`,
      'Write it in spec 3, as `translate --to 3.2` does. Applying that can reboot the pool.',
    ),
  )

export const refusalsOfFiles = (config: Config): Finding[] => [
  ...(config.storage?.files ?? []).flatMap((file) => [...refusalsOfFile(file)]),
  ...refusalsOfEmptySources(config),
]

function* refusalsOfSize(json: string, place: Place, what: string): Generator<Finding> {
  const bytes = Buffer.byteLength(json)
  if (bytes <= ETCD_OBJECT_BYTES) return
  const message = `${what} takes ${bytes} bytes, and etcd stores at most ${ETCD_OBJECT_BYTES}`
  yield rejected(place, message, 'Compress large files with gzip, or move them to an image.')
}

/** The operator merges extensions and the kernel type, so the two may come from different MachineConfigs. */
function* refusalsOfKernelDevel(parts: Manifest<MachineConfig>[]): Generator<Finding> {
  const kernelPart = parts.findLast(({ value }) => SPECIAL_KERNELS.includes(value?.spec?.kernelType ?? ''))
  if (!kernelPart) return
  for (const { value, place } of parts) {
    const index = value?.spec?.extensions?.indexOf('kernel-devel') ?? -1
    if (index < 0) continue
    const kernel = `the ${kernelPart.value?.spec?.kernelType} kernel of ${kernelPart.name}`
    const message = `the operator rejects the kernel-devel extension together with ${kernel}`
    yield rejected(below(place, 'spec', 'extensions', index), message, 'Remove the extension or the kernelType.')
  }
}

/** The checks of a merged pool, which one MachineConfig can fail by itself. */
export function* refusalsAsAPool(manifest: Manifest<MachineConfig>): Generator<Finding> {
  if (manifest.value) yield* refusalsOfSize(JSON.stringify(manifest.value), manifest.place, 'this MachineConfig')
  yield* refusalsOfKernelDevel([manifest])
}

/** For the fields around the config. */
export function* refusalsOfObject(manifest: Manifest<MachineConfig>): Generator<Finding> {
  const { name, value, place } = manifest
  if (value && value.apiVersion !== API_VERSION) {
    const message = 'a cluster has no MachineConfigs of this version'
    yield rejected(below(place, 'apiVersion'), message, `Write ${API_VERSION}.`)
  }
  if (value && !OBJECT_NAME.test(name)) {
    const remedy = 'Use lower-case letters and digits, with dashes and dots between them.'
    yield rejected(below(place, 'metadata', 'name'), 'a cluster rejects this name', remedy)
  }
  if (!KERNEL_TYPES.includes(value?.spec?.kernelType || 'default')) {
    const message = 'the operator does not know this kernel type'
    yield rejected(below(place, 'spec', 'kernelType'), message, `Use one of ${KERNEL_TYPES.join(', ')}.`)
  }
  yield* refusalsAsAPool(manifest)
  yield* unknownExtensions(manifest)
}

/** For what MachineConfigs that are fine alone make together. */
export const refusalsOfPool = (pool: string, parts: Manifest<MachineConfig>[], mergedJson: string): Finding[] => [
  ...refusalsOfKernelDevel(parts),
  ...refusalsOfSize(mergedJson, { object: `MachineConfigPool ${pool}`, path: [] }, 'the rendered config'),
]
