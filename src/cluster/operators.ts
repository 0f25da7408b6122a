// What the cluster's operators say: the running release, and whether the Machine Config Operator allows an upgrade.
import * as z from 'zod'
import { conditions, type Conditions } from '../../schemas/kubernetes.js'
import { ok } from '../core/finding.js'
import { parseRelease, type Release } from '../core/versions.js'
import { checkedBy, fieldsOf, whyIncomplete, type Located, type Objects } from '../kubernetes/objects.js'
import type { UpgradeGate } from '../machineconfig/releases.js'
import { type BootImage, versionsIn } from '../pointer/boot-image.js'

export interface RunningRelease {
  /** Undefined if it is not known. */
  release: Release | undefined
  /** In full, such as 4.20.3. */
  version?: string
  /** The version that an unfinished upgrade leads to. */
  upgradingTo?: string
  /** Why there is no `release`. */
  releaseUnknown?: string
}

const text = z.string().optional()

const clusterVersion = z.object({
  status: z
    .object({
      desired: z.object({ version: text }).optional(),
      history: z.array(z.object({ state: text, version: text })).optional(),
    })
    .optional(),
})

const clusterOperator = z.object({ status: z.object({ conditions }).optional() })

const bootImageVersions = z.object({ ocpVersion: text, rhcosVersion: text }).optional()

const machineConfiguration = z.object({
  status: z
    .object({
      bootImageSkewEnforcementStatus: z
        .object({ mode: text, automatic: bootImageVersions, manual: bootImageVersions })
        .optional(),
    })
    .optional(),
})

const CLUSTER_VERSION = {
  apiVersion: 'config.openshift.io/v1',
  kind: 'ClusterVersion',
  name: 'version',
  read: checkedBy(clusterVersion),
  optional: 'the running release is not known',
}

const CLUSTER_OPERATOR = {
  apiVersion: 'config.openshift.io/v1',
  kind: 'ClusterOperator',
  name: 'machine-config',
  read: checkedBy(clusterOperator),
  optional: 'it is not known whether the Machine Config Operator allows an upgrade',
}

export const MACHINE_CONFIGURATION = {
  apiVersion: 'operator.openshift.io/v1',
  kind: 'MachineConfiguration',
  name: 'cluster',
  read: checkedBy(machineConfiguration),
  optional: 'the recorded boot image is not checked',
}

const unknown = (releaseUnknown: string): RunningRelease => ({ release: undefined, releaseUnknown })

/** The release that `--payload-version` names. */
export function givenRelease(version: string | undefined): RunningRelease {
  if (!version) return unknown('--payload-version is not given')
  const release = parseRelease(version)
  return release ? { version, release } : unknown('--payload-version is not a release such as 4.20.3')
}

/** A retirement is not undone by a rollback, so a release counts as running only once its upgrade has completed. */
export async function readRelease(objects: Objects, payloadVersion?: string): Promise<RunningRelease> {
  if (payloadVersion) return givenRelease(payloadVersion)
  const listed = await objects.list(CLUSTER_VERSION)
  const status = listed.items[0]?.status
  if (!status) {
    const why = whyIncomplete(listed)
    if (objects.origin !== 'cluster')
      return unknown(`--payload-version is not given, and ${why ?? 'the inputs have no ClusterVersion'}`)
    return unknown(why ? `the ClusterVersion cannot be read: ${why}` : 'the cluster has no ClusterVersion')
  }
  const desired = status.desired?.version || undefined
  const version = status.history?.find(({ state }) => state === 'Completed')?.version ?? desired
  const release = parseRelease(version)
  if (!release) return unknown('the ClusterVersion names no release')
  return { version, release, upgradingTo: desired === version ? undefined : desired }
}

/** The boot image that the operator judges. */
export interface RecordedBootImage {
  /** `None` if the admin has turned the limit off. */
  mode?: string
  image?: BootImage
}

export interface OperatorFacts {
  conditions: Conditions
  /** Why the conditions may be lacking or out of date. */
  unknown?: string
  bootImage?: RecordedBootImage
  /** Objects for which the operator of some release blocks an upgrade. A gate without an entry was not looked for. */
  gates?: Partial<Record<UpgradeGate, { isClosed: boolean; unknown?: string }>>
}

async function readRecordedBootImage(objects: Objects): Promise<RecordedBootImage | undefined> {
  const [configuration] = (await objects.list(MACHINE_CONFIGURATION)).items
  const { mode, automatic, manual } = configuration?.status?.bootImageSkewEnforcementStatus ?? {}
  const { ocpVersion, rhcosVersion } = (mode === 'Automatic' && automatic) || (mode === 'Manual' && manual) || {}
  if (ocpVersion) return { mode, image: { name: ocpVersion, openShift: parseRelease(ocpVersion) } }
  // Of an RHCOS version, the operator looks only at the RHEL release.
  return { mode, image: rhcosVersion ? { name: rhcosVersion, rhel: versionsIn(rhcosVersion).rhel } : undefined }
}

const CGROUP_MODE = {
  apiVersion: 'config.openshift.io/v1',
  kind: 'Node',
  name: 'cluster',
  read: ({ object }: Located) => ok(fieldsOf(object.spec).cgroupMode),
  optional: 'cgroup v1 is not looked for',
}
const RESERVED_IMAGE_POLICY = {
  apiVersion: 'config.openshift.io/v1',
  kind: 'ClusterImagePolicy',
  name: 'openshift',
  read: () => ok(true),
  optional: 'a ClusterImagePolicy named openshift is not looked for',
}

export async function readGates(objects: Objects): Promise<OperatorFacts['gates']> {
  const [modes, policies] = await Promise.all([objects.list(CGROUP_MODE), objects.list(RESERVED_IMAGE_POLICY)])
  const noMode = whyIncomplete(modes)
  // Few clusters have such a policy, and a dump cannot show that there is none.
  const noPolicy = policies.gap?.cause === 'absent' ? undefined : whyIncomplete(policies)
  return {
    ClusterOnCgroupV1: {
      isClosed: modes.items.includes('v1'),
      unknown: noMode && 'the cgroup mode is not known; it is shown by: oc get nodes.config cluster -o yaml',
    },
    ConflictingClusterImagePolicy: {
      isClosed: policies.items.length > 0,
      unknown: noPolicy && `the ClusterImagePolicy openshift cannot be read: ${noPolicy}`,
    },
  }
}

export async function readOperator(objects: Objects): Promise<OperatorFacts> {
  const listed = await objects.list(CLUSTER_OPERATOR)
  const [operator] = listed.items
  const missing = operator ? undefined : 'the cluster has no ClusterOperator machine-config'
  return {
    conditions: operator?.status?.conditions,
    unknown: whyIncomplete(listed) ?? missing,
    bootImage: await readRecordedBootImage(objects),
    gates: await readGates(objects),
  }
}

export const conditionIn = (all: Conditions, wanted: string): NonNullable<Conditions>[number] | undefined =>
  all?.find(({ type }) => type === wanted)
