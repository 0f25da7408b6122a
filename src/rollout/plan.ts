import { KEYS, type Pool } from '../../schemas/kubernetes.js'
import { isDegraded, isSettled, isUpdated, targetOf } from '../cluster/membership.js'
import type { NodeFacts } from '../cluster/nodes.js'
import { isControlPlane } from '../machineconfig/objects.js'
import { maxUnavailableOf } from '../machineconfig/running-pool.js'

/** Where a rollout stands, from the nodes alone. Keeping no other state is what lets it be interrupted. */
export interface Plan {
  total: number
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
  /** Every node that may be updated is. */
  finished: boolean
}

const ZONE_LABELS = ['topology.kubernetes.io/zone', 'failure-domain.beta.kubernetes.io/zone']
/** It sorts after every name of a zone. */
const NO_ZONE = '~'

export const pauseCommand = (pool: string): string => `oc patch mcp ${pool} --type merge -p '{"spec":{"paused":true}}'`

/** Why this pool is not ours to move, if it is not. `layeredPools` are those that have a MachineOSConfig. */
export function whyNotRollOut(pool: Pool, layeredPools: string[]): string | undefined {
  const { name, labels = {} } = pool.metadata
  if (isControlPlane(name)) return `${name} is the control plane, which only the operator can update safely`
  if (!pool.spec?.paused) {
    return `pool ${name} is not paused, so the node controller is moving it; pause it first with: ${pauseCommand(name)}`
  }
  if (layeredPools.includes(name) || KEYS.layeringEnabled in labels) {
    return `pool ${name} is layered, and its nodes need an image as well as a config; unpause it instead, which can reboot all of its nodes, held ones too`
  }
  if (!targetOf(pool)) return `pool ${name} has no target config yet`
  if (!maxUnavailableOf(pool, 1)) return `maxUnavailable of pool ${name} is neither a count nor a percentage`
  return undefined
}

/** Zone by zone and oldest first, as the node controller goes. Nodes without a zone come last. */
function inRolloutOrder(nodes: NodeFacts[]): NodeFacts[] {
  const keyOf = ({ labels, created, name }: NodeFacts): string => {
    const zone = ZONE_LABELS.map((label) => labels[label]).find(Boolean) ?? NO_ZONE
    return `${zone} ${created} ${name}`
  }
  return nodes.toSorted((a, b) => (keyOf(a) < keyOf(b) ? -1 : 1))
}

const isAvailable = (node: NodeFacts): boolean => isSettled(node) && !node.trouble

/** `strays` are among the nodes, but were booted for another pool. Like held nodes, they are left alone. */
export function planRollout(pool: Pool, nodes: NodeFacts[], strays: ReadonlySet<NodeFacts> = new Set()): Plan {
  // The pool is not layered, so a node that still has an image must drop it.
  const isDone = (node: NodeFacts): boolean => isUpdated(node, pool) && node.desiredImage === undefined
  const limit = maxUnavailableOf(pool, nodes.length) ?? 1
  const behind = nodes.filter((node) => !isDone(node))
  const movable = behind.filter((node) => !node.hold && !strays.has(node))
  const unavailable = nodes.filter((node) => !isAvailable(node))
  const queue = inRolloutOrder(movable.filter(isAvailable))
  return {
    total: nodes.length,
    limit,
    updated: nodes.filter(isDone),
    degraded: nodes.filter(isDegraded),
    held: behind.filter(({ hold }) => hold),
    unavailable,
    queue,
    next: queue.slice(0, Math.max(0, limit - unavailable.length)),
    finished: movable.length === 0,
  }
}
