import type { Pool } from '../../schemas/kubernetes.js'
import type { Policy } from '../../schemas/policy.js'
import { parseDuration } from '../core/duration.js'
import { finding, type Finding } from '../core/finding.js'
import { selects } from '../kubernetes/selector.js'
import type { NodeFacts } from './node-facts.js'

/** A node and the pool that it belongs to, if any. */
export interface Member {
  node: NodeFacts
  pool: Pool | undefined
  /** Custom pools that all select it, which leaves it in none. */
  rivals: string[]
}

const nameOf = (pool: Pool | undefined): string | undefined => pool?.metadata.name

/** Master if it selects the node, else the one custom pool that does, else worker. */
export function membershipOf(node: NodeFacts, pools: Pool[]): Member {
  const selecting =
    node.labels['kubernetes.io/os'] === 'windows'
      ? []
      : pools.filter(({ spec }) => selects(spec?.nodeSelector, node.labels))
  const master = selecting.find((pool) => nameOf(pool) === 'master')
  const custom = selecting.filter((pool) => nameOf(pool) !== 'worker')
  if (!master && custom.length > 1)
    return { node, pool: undefined, rivals: custom.map(({ metadata }) => metadata.name) }
  return { node, pool: master ?? custom[0] ?? selecting[0], rivals: [] }
}

export const targetOf = (pool: Pool): string | undefined => pool.spec?.configuration?.name || undefined
export const isDegraded = ({ state }: NodeFacts): boolean => state === 'Degraded' || state === 'Unreconcilable'
export const isSettled = ({ current, desired, state }: NodeFacts): boolean =>
  current !== undefined && current === desired && state === 'Done'
export const isUpdated = (node: NodeFacts, pool: Pool): boolean => isSettled(node) && node.current === targetOf(pool)

export function countNodes(nodes: NodeFacts[], pool: Pool): NodeCounts {
  const count = (test: (node: NodeFacts) => unknown): number => nodes.filter(test).length
  return {
    total: nodes.length,
    updated: count((node) => isUpdated(node, pool)),
    updating: count((node) => node.desired !== undefined && !isSettled(node) && !isDegraded(node)),
    degraded: count(isDegraded),
    held: count(({ hold }) => hold),
  }
}

export const holdIsIneffective = (node: string, pool: string): string =>
  `pool ${pool} is not paused, and the node controller ignores the hold on ${node}`

export function nodeFindings({ node, pool, rivals }: Member, policy: Policy, now: number): Finding[] {
  const findings: Finding[] = []
  const add = (code: Finding['code'], message: string): unknown =>
    findings.push({ ...finding('warning', code, message), pool: nameOf(pool) })
  if (rivals.length > 0)
    add('pool-ambiguous', `node ${node.name} is selected by ${rivals.join(' and ')}, so it belongs to no pool`)
  if (node.hold && pool && !pool.spec?.paused) add('hold-ineffective', holdIsIneffective(node.name, pool.metadata.name))
  if (node.hold?.since && now - Date.parse(node.hold.since) > (parseDuration(policy.holdLimit) ?? 0)) {
    add('hold-too-old', `node ${node.name} has been held since ${node.hold.since}, longer than ${policy.holdLimit}`)
  }
  return findings
}

export interface NodeCounts {
  total: number
  updated: number
  updating: number
  degraded: number
  held: number
}
