// All that differs from one OpenShift release to another.
import type { Spec } from '../../schemas/spec.js'
import { compareReleases, isAtLeast, nameOf, parseRelease, type Release } from '../core/versions.js'
import { REGISTRIES_CONF, USER_CA_BUNDLE } from '../kubernetes/kinds.js'

/** Named as the reasons of the operator's Upgradeable condition. */
export type UpgradeGate =
  | 'DegradedPool'
  | 'PoolUpdating'
  | 'InterruptedBuild'
  | 'ClusterOnCgroupV1'
  | 'RHELNodes'
  | 'ConflictingClusterImagePolicy'

const FIXED_IN_THE_KUBELET = ['cgroupDriver', 'clusterDNS', 'clusterDomain', 'featureGates', 'staticPodPath']
const POOL_GATES: UpgradeGate[] = ['DegradedPool', 'InterruptedBuild']

export interface Traits {
  /** What to add to the release's minor to get that of its Kubernetes. */
  kubernetesOffset: number
  /** How many minors a kubelet may lag. It is largest where an extended-support upgrade ends. */
  skewLimit: (minor: number) => number
  /** The newest spec that the operator reads in a MachineConfig. */
  newestSpec: Spec
  /** Set if the operator converts what it reads down to this spec, and fails for a field that does not fit. */
  convertsDownTo: Spec | undefined
  extensions: string[]
  kernelTypes: string[]
  unpacksGzip: boolean
  /** A pool's MachineConfigs with role worker are merged before the others. Otherwise all go by name. */
  mergesWorkerFirst: boolean
  /** What a later entry for a file does to an earlier one's compression, if it does not name one. */
  omittedCompression: 'inherits' | 'clears'
  /** The merge sets `overwrite: true` on each file that does not say. */
  defaultsOverwrite: boolean
  /** The daemon can apply a new rendered config without a reboot. */
  avoidsReboots: boolean
  /** What it then does for a changed path, unit or `sshkey`, unless the admin says otherwise. */
  defaultActions: Record<string, string[] | undefined>
  hasDisruptionPolicies: boolean
  /** An admin can allow changes to disks for new nodes, with irreconcilableValidationOverrides. */
  hasStorageOverrides: boolean
  /** The running operator blocks the next minor upgrade while the boot image is older than this. */
  oldestBootImage: { openShift: Release; rhel: Release } | undefined
  /** The other reasons for which the running operator blocks the next minor upgrade. */
  upgradeGates: UpgradeGate[]
  /** /opt/cni is a link into the read-only /usr. */
  hasReadOnlyCni: boolean
  /** The settings of the kubelet that a KubeletConfig may not have. */
  fixedKubeletSettings: string[]
  lowestKubeletLogLevel: number
  /** A KubeletConfig may have a number where the kubelet wants text. */
  takesNumbersForText: boolean
  /** Its systemReservedCgroup must be its systemCgroups. */
  matchesSystemCgroups: boolean
  /** The cgroup versions that nodes can run, with the default first. */
  cgroupModes: string[]
  /** The newest spec that the Ignition of this release's boot image reads. */
  bootImageSpec: Spec
}

const FIRST: Traits = {
  kubernetesOffset: 13,
  skewLimit: (minor) => (minor % 2 === 0 ? 2 : 1),
  newestSpec: '2.2.0',
  convertsDownTo: undefined,
  extensions: [],
  kernelTypes: ['default', 'realtime'],
  unpacksGzip: false,
  mergesWorkerFirst: false,
  omittedCompression: 'inherits',
  defaultsOverwrite: false,
  avoidsReboots: false,
  defaultActions: {},
  hasDisruptionPolicies: false,
  hasStorageOverrides: false,
  oldestBootImage: undefined,
  upgradeGates: ['DegradedPool'],
  hasReadOnlyCni: false,
  fixedKubeletSettings: FIXED_IN_THE_KUBELET,
  lowestKubeletLogLevel: 1,
  takesNumbersForText: false,
  matchesSystemCgroups: false,
  cgroupModes: ['v1', 'v2'],
  bootImageSpec: '2.4.0',
}

type Changes = Partial<Traits> & { addsExtensions?: string[]; dropsExtensions?: string[] }

const KUBELET_CA = '/etc/kubernetes/kubelet-ca.crt'
const REGISTRY_PULL_SECRET = '/etc/mco/internal-registry-pull-secret.json'
const RELOAD_CRIO = 'Reload crio.service'
const UPDATE_TRUST = 'Restart coreos-update-ca-trust.service'
const RESTART_KUBELET = 'Restart kubelet.service'
const RESTART_REGISTRY = 'Restart iri-registry.service'

/** Each release has the default actions of the one before it, with these changes. */
const ACTION_CHANGES: Record<string, Traits['defaultActions']> = {
  '4.7': {
    'sshkey': ['None'],
    '/var/lib/kubelet/config.json': ['None'],
    [KUBELET_CA]: ['None'],
    [REGISTRIES_CONF]: ['Drain', RELOAD_CRIO],
  },
  '4.8': { [REGISTRIES_CONF]: ['Special'] },
  '4.10': {
    '/etc/containers/policy.json': [RELOAD_CRIO],
    '/etc/machine-config-daemon/no-reboot/containers-gpg.pub': [RELOAD_CRIO],
  },
  '4.14': {
    [REGISTRY_PULL_SECRET]: ['None'],
    [USER_CA_BUNDLE]: [UPDATE_TRUST, 'Restart crio.service'],
  },
  '4.16': {
    [REGISTRY_PULL_SECRET]: undefined,
    '/etc/nmstate/openshift': ['None'],
    '/etc/containers/registries.d': [RELOAD_CRIO],
  },
  '4.17': { [KUBELET_CA]: undefined },
  '4.18': { '/etc/crio/policies': [RELOAD_CRIO] },
  '4.22': {
    '/etc/kubernetes/credential-providers': [RESTART_KUBELET],
    '/etc/systemd/system/kubelet.service.d/40-kubelet-crio-image-credential-provider.conf': [
      'DaemonReload',
      RESTART_KUBELET,
    ],
    '/etc/pki/ca-trust/source/anchors/iri-root-ca.crt': [UPDATE_TRUST],
    '/etc/iri-registry': [RESTART_REGISTRY],
    '/usr/local/bin/load-registry-image.sh': [RESTART_REGISTRY],
    'iri-registry.service': ['DaemonReload', RESTART_REGISTRY],
  },
}

/** Each release has the traits of the one before it, with these changes. A release without a row is not known. */
const CHANGES: Record<string, Changes> = {
  '4.1': {},
  '4.2': {},
  '4.3': {},
  '4.4': {},
  '4.5': {},
  '4.6': { newestSpec: '3.1.0', bootImageSpec: '3.1.0', addsExtensions: ['kernel-devel', 'usbguard'] },
  '4.7': { newestSpec: '3.2.0', bootImageSpec: '3.2.0', avoidsReboots: true },
  '4.8': { addsExtensions: ['sandboxed-containers'], upgradeGates: ['DegradedPool', 'PoolUpdating'] },
  '4.9': { bootImageSpec: '3.3.0' },
  '4.10': { unpacksGzip: true },
  '4.11': { addsExtensions: ['kerberos'] },
  '4.12': { defaultsOverwrite: true },
  '4.13': { newestSpec: '3.4.0', convertsDownTo: '3.2.0', bootImageSpec: '3.4.0' },
  '4.14': { convertsDownTo: undefined, addsExtensions: ['ipsec', 'wasm'], cgroupModes: ['v2', 'v1'] },
  '4.15': { mergesWorkerFirst: true, kernelTypes: ['default', 'realtime', '64k-pages'] },
  '4.16': { upgradeGates: POOL_GATES },
  '4.17': { hasDisruptionPolicies: true },
  '4.18': { addsExtensions: ['sysstat'], upgradeGates: [...POOL_GATES, 'ClusterOnCgroupV1', 'RHELNodes'] },
  '4.19': {
    newestSpec: '3.5.0',
    bootImageSpec: '3.5.0',
    addsExtensions: ['two-node-ha'],
    upgradeGates: [...POOL_GATES, 'ClusterOnCgroupV1'],
    hasReadOnlyCni: true,
    cgroupModes: ['v2'],
  },
  '4.20': {
    omittedCompression: 'clears',
    takesNumbersForText: true,
    upgradeGates: [...POOL_GATES, 'ConflictingClusterImagePolicy'],
  },
  '4.21': { upgradeGates: POOL_GATES, fixedKubeletSettings: [...FIXED_IN_THE_KUBELET, 'failSwapOn', 'memorySwap'] },
  '4.22': {
    lowestKubeletLogLevel: 0,
    matchesSystemCgroups: true,
    dropsExtensions: ['wasm'],
    oldestBootImage: { openShift: { major: 4, minor: 13 }, rhel: { major: 9, minor: 2 } },
  },
  '4.23': { hasStorageOverrides: true },
  '5.0': { kubernetesOffset: 36, skewLimit: (minor) => (minor % 3) + 1 },
}

/** OpenShift 4.22 upgrades to 5.0. It also upgrades to 4.23, which has the same Kubernetes as 5.0. */
const LAST_BEFORE_5: Release = { major: 4, minor: 22 }
const OPENSHIFT_5: Release = { major: 5, minor: 0 }

/** No path is longer than this. */
export const MOST_UPGRADE_STEPS = 100

interface Row extends Traits {
  release: Release
}

function rowsOf(changesByRelease: Record<string, Changes>): Row[] {
  const rows: Row[] = []
  for (const [name, { addsExtensions = [], dropsExtensions = [], ...changes }] of Object.entries(changesByRelease)) {
    const before = rows.at(-1) ?? FIRST
    const extensions = [...before.extensions, ...addsExtensions].filter(
      (extension) => !dropsExtensions.includes(extension),
    )
    const defaultActions = { ...before.defaultActions, ...ACTION_CHANGES[name] }
    rows.push({ ...before, ...changes, extensions, defaultActions, release: parseRelease(name) as Release })
  }
  return rows
}

/** Oldest first. */
export const RELEASES: readonly Row[] = rowsOf(CHANGES)

export const isKnownRelease = (release: Release): boolean => Object.hasOwn(CHANGES, nameOf(release))

/** A release beyond the table, or none, gets the traits of the newest one before it. */
export const traitsOf = (release?: Release): Traits =>
  RELEASES.findLast((row) => !release || isAtLeast(release, row.release)) ?? FIRST

/** The name of the first release for which `test` holds. */
export function firstReleaseWith(test: (traits: Traits) => boolean): string | undefined {
  const row = RELEASES.find(test)
  return row && nameOf(row.release)
}

/** The Kubernetes release of an OpenShift release: 1.33 for 4.20. */
export function kubernetesOf(release: Release): Release | undefined {
  const isKnownMajor = RELEASES.some((row) => row.release.major === release.major)
  return isKnownMajor ? { major: 1, minor: traitsOf(release).kubernetesOffset + release.minor } : undefined
}

/** The newest OpenShift release with this Kubernetes minor. */
export function releaseWith(kubernetesMinor: number): Release {
  const row = RELEASES.findLast(({ kubernetesOffset }) => kubernetesOffset <= kubernetesMinor)
  return { major: row?.release.major ?? 4, minor: kubernetesMinor - (row ?? FIRST).kubernetesOffset }
}

export const skewLimitOf = (release: Release): number => traitsOf(release).skewLimit(release.minor)

const nextMinor = ({ major, minor }: Release): Release => ({ major, minor: minor + 1 })

function nextRelease(release: Release): Release {
  const leadsTo5 = release.major === LAST_BEFORE_5.major && isAtLeast(release, LAST_BEFORE_5)
  return leadsTo5 ? OPENSHIFT_5 : nextMinor(release)
}

/** The targets of the next minor upgrades: from 4.21 they are 4.22, 5.0, 5.1 and so on. */
export function releasesAfter(from: Release, count: number): Release[] {
  const releases: Release[] = []
  while (releases.length < count) releases.push(nextRelease(releases.at(-1) ?? from))
  return releases
}

/** The target of each upgrade step from one release to another. Undefined if no known path leads there. */
export function upgradePath(from: Release, to: Release): Release[] | undefined {
  const next = from.major === to.major ? nextMinor : nextRelease
  const path: Release[] = []
  let reached = from
  while (compareReleases(reached, to) !== 0) {
    if (path.length === MOST_UPGRADE_STEPS) return undefined
    reached = next(reached)
    path.push(reached)
  }
  return path
}
