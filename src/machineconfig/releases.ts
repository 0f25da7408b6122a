import type { MachineConfig } from '../../schemas/kubernetes.js'
import type { Spec } from '../../schemas/spec.js'
import { below, finding, type Finding } from '../core/finding.js'
import { isAtLeast, nameOf, type Release } from '../core/release.js'
import { isOlder } from '../core/specs.js'
import { declaredSpec } from '../ignition/read.js'
import type { Manifest } from '../kubernetes/manifest.js'

// What the operator takes in a MachineConfig, by OpenShift release.

const openShift4 = (minor: number): Release => ({ major: 4, minor })

/** The newest spec that any release reads. */
export const NEWEST_OPERATOR_SPEC: Spec = '3.5.0'

/** Newest first. */
const NEWEST_SPECS: { since: Release; spec: Spec }[] = [
  { since: openShift4(19), spec: NEWEST_OPERATOR_SPEC },
  { since: openShift4(13), spec: '3.4.0' },
  { since: openShift4(7), spec: '3.2.0' },
  { since: openShift4(6), spec: '3.1.0' },
  { since: openShift4(1), spec: '2.2.0' },
]

const EXTENSIONS = new Map<string, { since: Release; removedIn?: Release }>([
  ['ipsec', { since: openShift4(14) }],
  ['kerberos', { since: openShift4(11) }],
  ['kernel-devel', { since: openShift4(6) }],
  ['sandboxed-containers', { since: openShift4(8) }],
  ['sysstat', { since: openShift4(18) }],
  ['two-node-ha', { since: openShift4(19) }],
  ['usbguard', { since: openShift4(6) }],
  ['wasm', { since: openShift4(14), removedIn: openShift4(22) }],
])

const LARGE_PAGES_SINCE = openShift4(15)

/** These are only warnings, since later releases add extensions, and OKD installs any package. */
export function* unknownExtensions({ value, place }: Manifest<MachineConfig>): Generator<Finding> {
  for (const [index, name] of (value?.spec?.extensions ?? []).entries()) {
    if (EXTENSIONS.has(name)) continue
    const message = `${name} is not a known extension, and the operator refuses one that it does not know`
    const remedy = `Check the name. The known extensions are ${[...EXTENSIONS.keys()].join(', ')}.`
    yield finding('warning', 'suspect-field', message, below(place, 'spec', 'extensions', index), remedy)
  }
}

function* missingExtensions({ value, place }: Manifest<MachineConfig>, release: Release): Generator<Finding> {
  for (const [index, name] of (value?.spec?.extensions ?? []).entries()) {
    const { since, removedIn } = EXTENSIONS.get(name) ?? {}
    const missing = (remedy: string): Finding => {
      const message = `OpenShift ${nameOf(release)} does not have the extension ${name}`
      return finding('warning', 'suspect-field', message, below(place, 'spec', 'extensions', index), remedy)
    }
    if (since && !isAtLeast(release, since)) yield missing(`Remove it, or upgrade to ${nameOf(since)} first.`)
    if (removedIn && isAtLeast(release, removedIn)) yield missing(`Remove it: ${nameOf(removedIn)} dropped it.`)
  }
}

function* tooNewSpec({ value, place }: Manifest<MachineConfig>, release: Release): Generator<Finding> {
  const spec = declaredSpec(value?.spec?.config)
  const newest = NEWEST_SPECS.find(({ since }) => isAtLeast(release, since))?.spec
  const firstToRead = spec && NEWEST_SPECS.findLast((row) => !isOlder(row.spec, spec))?.since
  // A spec that no release reads is refused whatever the release.
  if (!spec || !newest || !firstToRead || !isOlder(newest, spec)) return
  yield finding(
    'warning',
    'operator-rejects',
    `the operator of OpenShift ${nameOf(release)} rejects spec ${spec}`,
    below(place, 'spec', 'config', 'ignition', 'version'),
    `Use spec ${newest} or older, or upgrade to ${nameOf(firstToRead)} first.`,
  )
}

function* tooNewKernel({ value, place }: Manifest<MachineConfig>, release: Release): Generator<Finding> {
  if (value?.spec?.kernelType !== '64k-pages' || isAtLeast(release, LARGE_PAGES_SINCE)) return
  yield finding(
    'warning',
    'operator-rejects',
    `the operator of OpenShift ${nameOf(release)} does not know this kernel type`,
    below(place, 'spec', 'kernelType'),
    `Remove it, or upgrade to ${nameOf(LARGE_PAGES_SINCE)} first.`,
  )
}

/** What this release refuses although another takes it. Reading the MachineConfig finds what every release refuses. */
export function releaseRefusals(manifest: Manifest<MachineConfig>, release: Release | undefined): Finding[] {
  if (!release) return []
  return [...tooNewSpec(manifest, release), ...tooNewKernel(manifest, release), ...missingExtensions(manifest, release)]
}
