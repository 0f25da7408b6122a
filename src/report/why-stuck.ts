// The answer of `why` for a node that has joined, for a pool, and for the whole cluster.
import { isDegraded, isSettled, isUpdated } from '../cluster/membership.js'
import { NOT_READY, type NodeFacts } from '../cluster/nodes.js'
import { UserError } from '../core/errors.js'
import { plural, some } from '../core/wording.js'
import {
  describePod,
  isOfPool,
  ofTrouble,
  SHOW_DRAIN,
  standingOf,
  troubleText,
  type Standing,
  type Stuck,
} from '../stuck/causes.js'
import { absentConfigs, withDetails, type Inquiry } from '../stuck/details.js'
import type { Situation } from './facts.js'
import { isFailing } from './not-checked.js'
import { standingsIn } from './stuck.js'

export interface Progress {
  state: 'done' | 'updating' | 'stuck' | 'unknown'
  /** A sentence. */
  verdict: string
  stuck: Stuck[]
  /** What is not stuck, but may become so. */
  hints?: string[]
}

async function detailed(standing: Standing, inquiry: Inquiry, stuck: Stuck[]): Promise<Stuck[]> {
  const all: Stuck[] = []
  for (const one of stuck) all.push(await withDetails(one, standing, inquiry))
  return all
}

const OPERATOR_FAILS = 'The operator is Degraded or not Available; see: oc describe clusteroperator machine-config'

function nodesUnknown({ fleet }: Situation): string | undefined {
  const why = 'unknown' in fleet ? fleet.unknown : fleet.incomplete
  return why && `Not every node is known: ${why}.`
}

/** What a drain that is not stuck waits for. */
function drainHints({ name, isDraining }: NodeFacts, { drains }: Situation): string[] {
  if (!isDraining) return []
  const pods = drains?.blockedByNode.get(name) ?? []
  if (pods.length > 0)
    return [`For now, the drain of ${name} waits for ${some(pods.map(describePod), ', and for ', 3)}.`]
  return [`If the drain of ${name} takes long:`, ...SHOW_DRAIN.map((line) => `  ${line}`)]
}

function hintsFor(node: NodeFacts, situation: Situation): string[] {
  if (!node.trouble || !isSettled(node)) return drainHints(node, situation)
  return [
    `Node ${node.name} is ${troubleText(node)}, so it counts as unavailable, and holds one of its pool's slots for updates.`,
  ]
}

const rivalry = (rivals: string[]): string =>
  `gets no updates, since both ${rivals.join(' and ')} select it. Remove one of its role labels.`

export async function progressOfNode(name: string, situation: Situation, inquiry: Inquiry): Promise<Progress> {
  const { node, rivals = [] } = situation.members?.find((member) => member.node.name === name) ?? {}
  const standing = standingsIn(situation).find(({ nodes }) => node && nodes.includes(node))
  if (!node || !standing) {
    if (rivals.length > 0)
      return {
        state: 'stuck',
        verdict: `It ${rivalry(rivals)}`,
        stuck: [],
      }
    const isManaged = node?.desired !== undefined
    return {
      state: isManaged ? 'unknown' : 'done',
      verdict: isManaged ? 'Its pool is not among the inputs.' : 'No pool manages it.',
      stuck: [],
    }
  }
  const { pool, stuck, waitsFor, isMoving } = standing
  const own = stuck.filter((one) => !isOfPool(one) && one.nodes.includes(name))
  const ofPool = stuck.filter(isOfPool)
  const stuckOn = async (verdict: string, causes: Stuck[]): Promise<Progress> => ({
    state: 'stuck',
    verdict,
    stuck: await detailed(standing, inquiry, causes),
  })
  // The commands are for the first node of a cause.
  const alone = standingOf(pool, [node], situation).stuck.filter((one) => !isOfPool(one) && isDegraded(node))
  if (own.length > 0) return stuckOn('It is stuck.', alone.length > 0 ? alone : own)
  if (!isSettled(node)) {
    const step = node.isDraining ? 'being drained for its update' : 'updating'
    return {
      state: 'updating',
      verdict: `It is ${step} to ${node.desired ?? 'its first config'}.`,
      stuck: [],
      hints: drainHints(node, situation),
    }
  }
  if (node.trouble === NOT_READY)
    return stuckOn('It is not ready.', [{ ...ofTrouble(node, ''), pool: pool.metadata.name, nodes: [name] }])
  if (isUpdated(node, pool)) {
    const failing = ofPool.filter(({ cause }) => cause !== 'paused')
    return failing.length > 0
      ? stuckOn("It runs its pool's last config, and gets no newer one.", failing)
      : { state: 'done', verdict: "It runs its pool's config.", stuck: [], hints: hintsFor(node, situation) }
  }
  if (ofPool.length > 0) return stuckOn('It waits for its pool.', ofPool)
  const verdict = `It waits for its turn, behind ${waitsFor}.`
  return isMoving ? { state: 'updating', verdict, stuck: [] } : stuckOn(verdict, stuck)
}

const lacksNodes = ({ pool, nodes }: Standing): boolean => (pool.status?.machineCount ?? 0) > nodes.length

function sentenceOf(standing: Standing): string {
  const { pool, nodes, behind, waitsFor, stuck } = standing
  const subject = `Pool ${pool.metadata.name}`
  if (lacksNodes(standing))
    return `${subject} ${stuck.length > 0 ? 'is stuck, and has' : 'has'} nodes that are not among the inputs.`
  if (stuck.length === 0 && behind.length === 0) return `${subject} is updated.`
  const count = `${nodes.length - behind.length} of ${plural(nodes.length, 'node')} updated`
  return stuck.length > 0
    ? `${subject} is stuck, with ${count}.`
    : `${subject} is updating, with ${count}, and waits for ${waitsFor}.`
}

/** Without a name, it is about every pool. */
export async function progressOfPools(
  name: string | undefined,
  situation: Situation,
  inquiry: Inquiry,
): Promise<Progress> {
  const all = standingsIn(situation)
  const standings = all.filter(({ pool }) => name === undefined || pool.metadata.name === name)
  if (standings.length === 0) {
    const known =
      all.length > 0
        ? `the pools are: ${some(all.map(({ pool }) => pool.metadata.name))}`
        : 'the inputs need the MachineConfigPools of a cluster, with their status'
    throw new UserError(`${name === undefined ? 'no running pool is known' : `there is no pool ${name}`}; ${known}`)
  }
  const stuck: Stuck[] = []
  for (const standing of standings) stuck.push(...(await detailed(standing, inquiry, standing.stuck)))
  const nodes = standings.flatMap((standing) => standing.nodes)
  const torn = (situation.members ?? []).filter(({ rivals }) => rivals.some((rival) => (name ?? rival) === rival))
  const doubts = [
    ...(await absentConfigs(nodes, inquiry)),
    ...[nodesUnknown(situation) ?? []].flat(),
    ...(isFailing(situation.operator) ? [OPERATOR_FAILS] : []),
  ]
  const verdict = [
    ...standings.map(sentenceOf),
    ...torn.map(({ node, rivals }) => `Node ${node.name} ${rivalry(rivals)}`),
    ...doubts,
  ].join(' ')
  if (stuck.length + torn.length > 0) return { state: 'stuck', verdict, stuck }
  if (standings.some(lacksNodes) || doubts.length > 0) return { state: 'unknown', verdict, stuck }
  const state = standings.some(({ behind }) => behind.length > 0) ? 'updating' : 'done'
  return { state, verdict, stuck, hints: nodes.flatMap((node) => hintsFor(node, situation)) }
}
