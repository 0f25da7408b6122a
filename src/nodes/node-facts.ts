import { z } from 'zod'
import { KEYS, node, type KubernetesNode } from '../../schemas/kubernetes.js'
import { isObject } from '../core/json.js'

export interface Hold {
  /** Unknown for some holds that were set by hand. */
  since?: string
  reason?: string
}

/** The little that is kept of a Node. */
export interface NodeFacts {
  name: string
  resourceVersion: string
  created: string
  labels: Record<string, string>
  current?: string
  desired?: string
  state?: string
  kubelet?: string
  /** Why it cannot take work, apart from an update. */
  trouble?: string
  hold?: Hold
}

/** The cluster's nodes, or why they are not known. */
export type Fleet = { nodes: NodeFacts[]; apiServerVersion: string | undefined } | { unknown: string }

const LONGEST_REASON = 200
const recordedHold = z.object({ since: z.iso.datetime({ offset: true }), reason: z.string().optional() })
const HEALTHY: Record<string, [status: string, otherwise: string]> = {
  Ready: ['True', 'not ready'],
  DiskPressure: ['False', 'short of disk'],
  NetworkUnavailable: ['False', 'without network'],
}

export const holdAnnotation = ({ since, reason }: Hold): string => JSON.stringify({ since, reason })

function parseHold(annotation: string): Hold | undefined {
  try {
    return recordedHold.parse(JSON.parse(annotation))
  } catch {
    return undefined
  }
}

/** Any value is a hold. For one set by hand, the API server's record of who wrote the field gives the time. */
function holdOf({ annotations, managedFields }: KubernetesNode['metadata']): Hold | undefined {
  const annotation = annotations?.[KEYS.hold]
  if (annotation === undefined) return undefined
  const writer = managedFields?.find(
    ({ fieldsV1 }) => isObject(fieldsV1) && JSON.stringify(fieldsV1['f:metadata'] ?? {}).includes(`"f:${KEYS.hold}"`),
  )
  const { since, reason } = parseHold(annotation) ?? { since: writer?.time, reason: annotation }
  return { since, reason: reason?.slice(0, LONGEST_REASON) || undefined }
}

function troubleOf({ spec, status }: KubernetesNode): string | undefined {
  const unhealthy = status?.conditions?.find(
    ({ type, status: actual }) => Object.hasOwn(HEALTHY, type) && HEALTHY[type]?.[0] !== actual,
  )
  return unhealthy ? HEALTHY[unhealthy.type]?.[1] : spec?.unschedulable ? 'unschedulable' : undefined
}

/** The API server validates Nodes, so one that does not parse is a fault of the call. */
export function toNodeFacts(object: unknown): NodeFacts {
  const parsed = node.parse(object)
  const { name, resourceVersion, creationTimestamp, labels = {}, annotations = {} } = parsed.metadata
  return {
    name,
    resourceVersion,
    created: creationTimestamp ?? '',
    labels,
    current: annotations[KEYS.currentConfig],
    desired: annotations[KEYS.desiredConfig],
    state: annotations[KEYS.state],
    kubelet: parsed.status?.nodeInfo?.kubeletVersion,
    trouble: troubleOf(parsed),
    hold: holdOf(parsed.metadata),
  }
}
