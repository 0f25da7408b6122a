import { KEYS, type Pool } from '../../schemas/kubernetes.js'
import { isControlPlane } from '../machineconfig/objects.js'
import { isDegraded, isSettled, isUpdated, targetOf } from './membership.js'
import type { NodeFacts } from './node-facts.js'

/** Where a rollout stands, from the nodes alone. Keeping no other state is what lets it be interrupted. */
export interface Plan {
  limit: number
  updated: NodeFacts[]
  degraded: NodeFacts[]
  /** Held, and not updated. */
  held: NodeFacts[]
  /** Updating or in trouble. They count against the limit, held or not. */
  unavailable: NodeFacts[]
  /** Free to update, in order. */
  queue: NodeFacts[]
  /** The head of the queue that fits under the limit. */
  next: NodeFacts[]
  /** Nothing is left but held nodes. */
  finished: boolean
}

const ZONE_LABELS = ['topology.kubernetes.io/zone', 'failure-domain.beta.kubernetes.io/zone']

/** A count, or a percentage rounded down, and at least 1. Undefined if it is neither. */
function maxUnavailableOf({ spec }: Pool, total: number): number | undefined {
  const [, count, percent] = /^(-?\d+)(%)?$/.exec(String(spec?.maxUnavailable ?? 1)) ?? []
  return count === undefined
    ? undefined
    : Math.max(1, percent ? Math.floor((Number(count) * total) / 100) : Number(count))
}

/** Why this pool is not ours to move, if it is not. */
export function whyNotRollOut(pool: Pool, isLayered: boolean): string | undefined {
  const { name, labels = {} } = pool.metadata
  if (isControlPlane(name)) return `${name} is the control plane, which only the operator can update safely`
  if (!pool.spec?.paused)
    return `pool ${name} is not paused, so the node controller is moving it; pause it first with: ${pauseCommand(name)}`
  if (isLayered || KEYS.layeringEnabled in labels)
    return `pool ${name} is layered, and its nodes need an image as well as a config; unpause it instead`
  if (!targetOf(pool)) return `pool ${name} has no target config yet`
  return maxUnavailableOf(pool, 1) === undefined
    ? `maxUnavailable of pool ${name} is neither a count nor a percentage`
    : undefined
}

/** Zone by zone and oldest first, as the node controller goes. Nodes without a zone come last. */
function inRolloutOrder(nodes: NodeFacts[]): NodeFacts[] {
  const key = ({ labels, created, name }: NodeFacts): string =>
    `${ZONE_LABELS.map((label) => labels[label]).find(Boolean) ?? '~'} ${created} ${name}`
  return nodes.toSorted((a, b) => (key(a) < key(b) ? -1 : 1))
}

export function planRollout(pool: Pool, nodes: NodeFacts[]): Plan {
  const limit = maxUnavailableOf(pool, nodes.length) ?? 1
  const isAvailable = (node: NodeFacts): boolean => isSettled(node) && !node.trouble
  const behind = nodes.filter((node) => !isUpdated(node, pool))
  const unavailable = nodes.filter((node) => !isAvailable(node))
  const queue = inRolloutOrder(behind.filter((node) => !node.hold && isAvailable(node)))
  return {
    limit,
    updated: nodes.filter((node) => isUpdated(node, pool)),
    degraded: nodes.filter(isDegraded),
    held: behind.filter(({ hold }) => hold),
    unavailable,
    queue,
    next: queue.slice(0, Math.max(0, limit - unavailable.length)),
    finished: behind.every(({ hold }) => hold),
  }
}

export const pauseCommand = (pool: string): string => `oc patch mcp ${pool} --type merge -p '{"spec":{"paused":true}}'`
