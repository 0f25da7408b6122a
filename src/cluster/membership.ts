import { BUILT_IN_POOL_NAMES, type Pool } from '../../schemas/kubernetes.js'
import type { Policy } from '../../schemas/policy.js'
import { type Finding, finding } from '../core/finding.js'
import { parseDuration } from '../core/wording.js'
import { selects } from '../kubernetes/selector.js'
import type { NodeFacts } from './nodes.js'

/** A node and the pool that it belongs to, if any. */
export interface Member {
  node: NodeFacts
  pool: Pool | undefined
  /** Custom pools that all select it, which leaves it in none. */
  rivals: string[]
}

export interface NodeCounts {
  total: number
  updated: number
  updating: number
  degraded: number
  held: number
}

export const poolNameOf = ({ metadata }: Pool): string => metadata.name

/** None if two custom pools select the node. Otherwise master, else the custom pool, else worker. */
export function membershipOf(node: NodeFacts, pools: Pool[]): Member {
  if (node.labels['kubernetes.io/os'] === 'windows') return { node, pool: undefined, rivals: [] }
  const selecting = pools.filter(({ spec }) => selects(spec?.nodeSelector, node.labels))
  const custom = selecting.filter((pool) => !BUILT_IN_POOL_NAMES.includes(poolNameOf(pool)))
  if (custom.length > 1) return { node, pool: undefined, rivals: custom.map(poolNameOf) }
  const master = selecting.find((pool) => poolNameOf(pool) === 'master')
  return { node, pool: master ?? custom[0] ?? selecting[0], rivals: [] }
}

export const targetOf = (pool: Pool): string | undefined => pool.spec?.configuration?.name || undefined

export const isDegraded = ({ state }: NodeFacts): boolean => state === 'Degraded' || state === 'Unreconcilable'

/** Its daemon has done all that it was told to do. */
export function isSettled(node: NodeFacts): boolean {
  const hasConfig = node.current !== undefined && node.current === node.desired
  return hasConfig && node.currentImage === node.desiredImage && node.state === 'Done'
}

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

export function nodeFindings({ node, pool, rivals }: Member, { holdLimit }: Policy, now: number): Finding[] {
  const findings: Finding[] = []
  const warn = (code: Finding['code'], message: string): void => {
    findings.push({ ...finding('warning', code, message), pool: pool?.metadata.name })
  }
  if (rivals.length > 0) {
    warn('pool-ambiguous', `node ${node.name} is selected by ${rivals.join(' and ')}, so it belongs to no pool`)
  }
  if (node.hold && pool && !pool.spec?.paused) warn('hold-ineffective', holdIsIneffective(node.name, poolNameOf(pool)))

  const since = node.hold?.since
  if (since && now - Date.parse(since) > (parseDuration(holdLimit) ?? 0)) {
    warn('hold-too-old', `node ${node.name} has been held since ${since}, longer than ${holdLimit}`)
  }
  return findings
}
