// Where a rollout stands, in words.
import type { Pool } from '../../schemas/kubernetes.js'
import { isDegraded, isSettled } from '../cluster/membership.js'
import type { NodeFacts } from '../cluster/nodes.js'
import { plural, some } from '../core/wording.js'
import type { RolloutState } from './state.js'

const names = (nodes: NodeFacts[]): string => some(nodes.map(({ name }) => name))

function whyUnavailable(node: NodeFacts): string | undefined {
  if (isSettled(node)) return node.trouble
  if (isDegraded(node)) return node.state
  return node.desired ? 'updating' : 'not yet managed'
}

/** The nodes that hold a pool's slots, each with its reason. */
export const awaited = (nodes: NodeFacts[]): string =>
  some(nodes.map((node) => `${node.name} (${whyUnavailable(node)})`))

export function progressLine({ plan, target }: RolloutState): string {
  const count = `${plan.updated.length} of ${plural(plan.total, 'node')} at ${target}`
  if (plan.finished || plan.unavailable.length === 0) return count
  return `${count}; waiting for ${awaited(plan.unavailable)}`
}

function labelAdvice({ name }: NodeFacts, { metadata, spec }: Pool): string {
  const { matchLabels = {}, matchExpressions = [] } = spec?.nodeSelector ?? {}
  const labels = Object.entries(matchLabels).map(([key, value]) => `${key}=${value}`)
  if (labels.length === 0 || matchExpressions.length > 0)
    return `Give it the labels that pool ${metadata.name} selects.`
  return `Label it with: oc label node ${name} ${labels.join(' ')}`
}

function strayLines({ strays }: RolloutState): string[] {
  return [...strays].flatMap(([node, pool]) => [
    `Left alone: ${node.name} booted into pool ${pool.metadata.name}, and does not have its label yet.`,
    `  ${labelAdvice(node, pool)}`,
  ])
}

export function dryRunLines(state: RolloutState): string[] {
  const { queue, limit, held } = state.plan
  return [
    progressLine(state),
    queue.length > 0 ? `Would update, at most ${limit} at a time:` : 'Would update no node now.',
    ...queue.map(({ name }, index) => `  ${index + 1}. ${name}`),
    ...(held.length > 0 ? [`Held, and left alone: ${names(held)}`] : []),
    ...strayLines(state),
  ]
}

export function closingLines(pool: string, state: RolloutState): string[] {
  const { held } = state.plan
  const outcome = held.length > 0 ? `Only held nodes remain: ${names(held)}` : `Pool ${pool} is updated.`
  return [outcome, ...strayLines(state)]
}
