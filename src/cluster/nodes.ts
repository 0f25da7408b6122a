import { isIP } from 'node:net'
import * as z from 'zod'
import { GROUP, KEYS, type KubernetesNode, node } from '../../schemas/kubernetes.js'
import { ok } from '../core/finding.js'
import { isObject, valueAt } from '../core/json.js'
import { checkedBy, fieldsOf, metadataOf, type ApiResource } from '../kubernetes/objects.js'

export interface Hold {
  /** Unknown for some holds that were set without the `hold` command. */
  since?: string
  reason?: string
}

/** The little that is kept of a Node. */
export interface NodeFacts {
  name: string
  resourceVersion: string
  created: string
  labels: Record<string, string>
  /** Its IP addresses, internal and external. */
  addresses: string[]
  current?: string
  desired?: string
  /** The rendered config that it first booted with. */
  firstPivotConfig?: string
  /** The node controller has given it the labels of the custom pool that it booted into. */
  hadPoolLabelsApplied: boolean
  /** Set on a node that runs, or is to run, a layered image. */
  currentImage?: string
  desiredImage?: string
  state?: string
  /** The daemon's error. It can quote a config. */
  reason?: string
  /** Its daemon has asked for a drain, and that is not done. */
  isDraining?: boolean
  kubelet?: string
  /** Why it cannot take work, apart from an update. */
  trouble?: string
  troubleSince?: string
  hold?: Hold
}

/** The cluster's nodes, or why they are not known. */
export type Fleet =
  | { nodes: NodeFacts[]; apiServerVersion: string | undefined; /** Why there may be more. */ incomplete?: string }
  | { unknown: string }

const POOL_LABELS_APPLIED = `${GROUP}/customPoolLabelsApplied`
export const CORDONED = 'unschedulable'
export const NOT_READY = 'not ready'
const LONGEST_REASON = 200
const recordedHold = z.object({ since: z.iso.datetime({ offset: true }), reason: z.string().optional() })
const HEALTH_CONDITIONS = new Map([
  ['Ready', { healthy: 'True', trouble: NOT_READY }],
  ['DiskPressure', { healthy: 'False', trouble: 'short of disk' }],
  ['NetworkUnavailable', { healthy: 'False', trouble: 'without network' }],
])

export const holdAnnotation = ({ since, reason }: Hold): string => JSON.stringify({ since, reason })

function parseHold(annotation: string): Hold | undefined {
  try {
    return recordedHold.parse(JSON.parse(annotation))
  } catch {
    return undefined
  }
}

/** Any value is a hold. If another tool set it, the API server's record of who wrote the field gives the time. */
function holdOf({ annotations, managedFields }: KubernetesNode['metadata']): Hold | undefined {
  const annotation = annotations?.[KEYS.hold]
  if (annotation === undefined) return undefined
  const writer = managedFields?.find(
    ({ fieldsV1 }) => isObject(fieldsV1) && JSON.stringify(fieldsV1['f:metadata'] ?? {}).includes(`"f:${KEYS.hold}"`),
  )
  const { since, reason } = parseHold(annotation) ?? { since: writer?.time, reason: annotation }
  return { since, reason: reason?.slice(0, LONGEST_REASON) || undefined }
}

function troubleOf({ spec, status }: KubernetesNode): Pick<NodeFacts, 'trouble' | 'troubleSince'> {
  for (const condition of status?.conditions ?? []) {
    const expected = HEALTH_CONDITIONS.get(condition.type)
    if (expected && condition.status !== expected.healthy)
      return { trouble: expected.trouble, troubleSince: condition.lastTransitionTime }
  }
  const cordon = spec?.taints?.find(({ key }) => key === 'node.kubernetes.io/unschedulable')
  return spec?.unschedulable ? { trouble: CORDONED, troubleSince: cordon?.timeAdded } : {}
}

function isDraining({
  [KEYS.desiredDrain]: desired = '',
  [KEYS.lastAppliedDrain]: applied,
}: Record<string, string>): boolean {
  return desired.startsWith('drain-') && desired !== applied
}

export function toNodeFacts(parsed: KubernetesNode): NodeFacts {
  const { name, resourceVersion, creationTimestamp, labels = {}, annotations = {} } = parsed.metadata
  const addresses = parsed.status?.addresses?.map(({ address }) => address) ?? []
  return {
    name,
    resourceVersion,
    created: creationTimestamp ?? '',
    labels,
    addresses: addresses.filter((address) => isIP(address)),
    current: annotations[KEYS.currentConfig],
    desired: annotations[KEYS.desiredConfig],
    firstPivotConfig: annotations[KEYS.firstPivotConfig] || undefined,
    hadPoolLabelsApplied: POOL_LABELS_APPLIED in annotations,
    currentImage: annotations[KEYS.currentImage] || undefined,
    desiredImage: annotations[KEYS.desiredImage] || undefined,
    state: annotations[KEYS.state],
    kubelet: parsed.status?.nodeInfo?.kubeletVersion,
    reason: annotations[KEYS.reason] || undefined,
    isDraining: isDraining(annotations),
    ...troubleOf(parsed),
    hold: holdOf(parsed.metadata),
  }
}

export const NODES: ApiResource<NodeFacts> = {
  apiVersion: 'v1',
  kind: 'Node',
  optional: 'holds and kubelet skew are Unknown',
  read(located) {
    // The list of images and the record of who wrote each field are most of a Node. Only a hold needs that record.
    const { metadata, status } = located.object
    const isHeld = valueAt(metadata, ['annotations', KEYS.hold]) !== undefined
    const needed = {
      metadata: isHeld ? metadata : metadataOf(located.object),
      status: { ...fieldsOf(status), images: undefined },
    }
    const checked = checkedBy(node)({ ...located, object: { ...located.object, ...needed } })
    return checked.ok ? ok(toNodeFacts(checked.value)) : checked
  },
}
