// Why nodes and pools do not update, as far as their own objects tell.
import { type Pool } from '../../schemas/kubernetes.js'
import { isDegraded, isSettled, isUpdated, type Member, poolNameOf, targetOf } from '../cluster/membership.js'
import { CORDONED, type NodeFacts, NOT_READY } from '../cluster/nodes.js'
import { conditionIn } from '../cluster/operators.js'
import { groupBy } from '../core/lists.js'
import { minuteOf, plural, shellWord, some } from '../core/wording.js'
import { planRollout } from '../rollout/plan.js'
import { awaited } from '../rollout/wording.js'
import { type DaemonCause, daemonErrorIn, daemonLog } from './daemon-errors.js'
import { type BlockedPod, type Drains, isQuorumGuard } from './drains.js'

export type Cause = DaemonCause | 'not-ready' | 'cordoned' | 'paused' | 'render' | 'image-build' | 'unknown'

/** One root cause, with all the nodes that it stops. */
export interface Stuck {
  cause: Cause
  pool?: string
  nodes: string[]
  /** One line, which holds no contents of a config. */
  summary: string
  evidence: string[]
  /** The safe one first. They are for the first of the nodes. */
  fixes: string[]
  /** The path, unit or config that it is about. */
  subject?: string
}

export interface Circumstances {
  now: number
  drains?: Drains
}

/** Pods may take their time to end, and a server cannot see what they wait for. */
const LONGEST_DRAIN_MS = 15 * 60_000
/** A reboot of bare metal is slow. */
const LONGEST_REBOOT_MS = 30 * 60_000
const LONGEST_UPDATE_MS = 120 * 60_000
const CONTROLLER_LOG =
  'oc logs -n openshift-machine-config-operator deployment/machine-config-controller -c machine-config-controller'

type OwnCause = Omit<Stuck, 'pool' | 'nodes'>

export const SHOW_DRAIN = [
  `See which pods stay: ${CONTROLLER_LOG} | grep "error when"`,
  'See which budgets allow no disruption: oc get pdb -A',
]

export function describePod({ pod, budget, isRefused }: BlockedPod): string {
  if (budget) return `pod ${pod}, whose PodDisruptionBudget ${budget} allows no disruption`
  return isRefused ? `pod ${pod}, whose eviction a PodDisruptionBudget refuses` : `pod ${pod}, which does not end`
}

function fixesFor({ pod, budget }: BlockedPod): string[] {
  const [namespace = '', name = ''] = (budget ?? pod).split('/').map(shellWord)
  if (!name) return SHOW_DRAIN
  if (isQuorumGuard(pod)) {
    return [
      `Repair the other control plane nodes and their pods. Do not delete this pod or change its budget, since that can take the cluster down: oc get pods -n ${namespace} -o wide`,
    ]
  }
  return [
    budget
      ? `Make the workload's other pods ready, or add a replica on another node. Failing that, relax the budget for a time: oc edit pdb -n ${namespace} ${name}`
      : `See what holds the pod: oc get pdb -n ${namespace}; oc describe pod -n ${namespace} ${name}`,
    'As a last resort, delete the pod. That ignores its budget, and can interrupt its service.',
  ]
}

function blockedDrain(pods: BlockedPod[], evidence: string[]): OwnCause {
  const first = pods.find(({ pod }) => isQuorumGuard(pod)) ?? pods[0]
  const source = first?.source === 'log' ? "The controller's log names the pod." : 'The pod is still on the node.'
  return {
    cause: 'drain',
    summary: `its drain is blocked by ${some(pods.map(describePod), ', and by ', 3)}`,
    evidence: [...evidence, source],
    fixes: first ? fixesFor(first) : SHOW_DRAIN,
  }
}

function ofDaemon({ name, state, reason }: NodeFacts, blocked: BlockedPod[]): OwnCause {
  const evidence = [`The daemon has set the state ${state}.`]
  const { error, subject = '' } = daemonErrorIn(reason) ?? {}
  if (!error) {
    return {
      cause: 'unknown',
      summary: 'the daemon reports an error that is not known here',
      evidence,
      fixes: [`Read the daemon's log: ${daemonLog(name)}`],
    }
  }
  if (error.cause === 'drain' && blocked.length > 0) return blockedDrain(blocked, evidence)
  const fixes = error.fixes(name, subject)
  return {
    cause: error.cause,
    summary: error.says(subject),
    evidence,
    fixes: fixes.length > 0 ? fixes : SHOW_DRAIN,
    subject: subject || undefined,
  }
}

const sinceText = ({ troubleSince }: NodeFacts): string =>
  troubleSince ? ` since ${minuteOf(Date.parse(troubleSince))}` : ''

/** As admins say it. */
export const troubleText = ({ trouble }: NodeFacts): string | undefined => (trouble === CORDONED ? 'cordoned' : trouble)

/** `consequence` follows "It is cordoned". */
export function ofTrouble(node: NodeFacts, consequence: string): OwnCause {
  const name = shellWord(node.name)
  const isCordoned = node.trouble === CORDONED
  const state = troubleText(node)
  return {
    cause: isCordoned ? 'cordoned' : 'not-ready',
    summary: `it is ${state}${consequence}`,
    evidence: [`Node ${node.name} has been ${state}${sinceText(node)}.`],
    fixes: isCordoned
      ? [
          `If nobody works on it, uncordon it. The pool then goes on to update its nodes, which can reboot them: oc adm uncordon ${name}`,
        ]
      : [`Read its conditions, and then its console: oc describe node ${name}`],
  }
}

/** A daemon that reports no error, and does not get on. */
function silentDaemon(node: NodeFacts, now: number): OwnCause | undefined {
  const hasReported = node.state !== undefined
  const since = Date.parse((hasReported ? node.troubleSince : node.created) ?? '')
  if (!(now - since > LONGEST_UPDATE_MS)) return undefined
  return {
    cause: 'unknown',
    summary: hasReported ? 'its update does not end, and the daemon reports no error' : 'its daemon has never reported',
    evidence: [`It has been so since ${minuteOf(since)}.`],
    fixes: [`Read the daemon's log: ${daemonLog(node.name)}`],
  }
}

/** Why a node cannot finish what its daemon has begun. */
function ownCauseOf(node: NodeFacts, { now, drains }: Circumstances): OwnCause | undefined {
  const blocked = drains?.blockedByNode.get(node.name) ?? []
  const troubledMs = now - Date.parse(node.troubleSince ?? '')
  if (isDegraded(node)) return ofDaemon(node, blocked)
  if (isSettled(node)) return undefined
  if (node.trouble === NOT_READY && troubledMs > LONGEST_REBOOT_MS)
    return ofTrouble(node, ', and has not come back from its update')
  if (!node.isDraining) return silentDaemon(node, now)
  const evidence = [`Its daemon has been waiting for a drain${sinceText(node)}.`]
  const isOverdue = troubledMs > LONGEST_DRAIN_MS
  const blocking = blocked.filter(({ mayPass }) => isOverdue || !mayPass)
  if (blocking.length > 0) return blockedDrain(blocked, evidence)
  return isOverdue ? { cause: 'drain', summary: 'its drain takes long', evidence, fixes: SHOW_DRAIN } : undefined
}

const isTrue = ({ status }: Pool, type: string): boolean => conditionIn(status?.conditions, type)?.status === 'True'

function causeOfPool(pool: Pool, behind: NodeFacts[]): OwnCause | undefined {
  const name = shellWord(poolNameOf(pool))
  const build = ['BuildFailed', 'BuildInterrupted', 'ImageBuildDegraded'].find((type) => isTrue(pool, type))
  if (isTrue(pool, 'RenderDegraded')) {
    const fixes = [`Read the operator's message, which can quote a config: oc describe mcp ${name}`]
    return {
      cause: 'render',
      summary: 'the operator cannot render its MachineConfigs',
      evidence: ['Its condition RenderDegraded is True.'],
      fixes,
    }
  }
  if (build) {
    const fixes = [
      'Find the build, and read its log: oc get machineosbuilds; oc get jobs -n openshift-machine-config-operator',
    ]
    return {
      cause: 'image-build',
      summary: 'the build of its OS image has failed',
      evidence: [`Its condition ${build} is True.`],
      fixes,
    }
  }
  if (!pool.spec?.paused || behind.length === 0) return undefined
  return {
    cause: 'paused',
    summary: `it is paused, with ${plural(behind.length, 'node')} not yet at ${targetOf(pool)}`,
    evidence: ['Its field spec.paused is true.'],
    fixes: [
      `If the pause is no longer meant, end it. That updates its nodes, held ones too, and can reboot them: oc patch mcp ${name} --type merge -p '{"spec":{"paused":false}}'`,
    ],
  }
}

/** How a pool stands. */
export interface Standing {
  pool: Pool
  nodes: NodeFacts[]
  behind: NodeFacts[]
  stuck: Stuck[]
  /** What the nodes that are behind wait for. */
  waitsFor: string
  /** Whether a node that waits for its turn will get it. */
  isMoving: boolean
}

export function standingOf(pool: Pool, nodes: NodeFacts[], circumstances: Circumstances): Standing {
  const behind = nodes.filter((node) => !isUpdated(node, pool))
  const causes = new Map(
    nodes.flatMap((node) => [ownCauseOf(node, circumstances) ?? []].flat().map((cause) => [node, cause] as const)),
  )
  const { limit, unavailable } = planRollout(pool, nodes)
  // The controller gives a failing node a newer config at once, so that one holds no slot.
  const holders = unavailable.filter((node) => !isDegraded(node) || node.desired === targetOf(pool))
  const ofPool = causeOfPool(pool, behind.filter(isSettled))
  const isBuilding = isTrue(pool, 'Building') || isTrue(pool, 'BuildPending')
  const isAnyUpdating = behind.some((node) => !isSettled(node) && !causes.has(node))
  const canStartOne = !ofPool && holders.length < limit && behind.some((node) => !unavailable.includes(node))
  const isMoving = isAnyUpdating || canStartOne || isBuilding

  if (!isMoving && !ofPool && behind.some(isSettled)) {
    const slots = limit === 1 ? "the pool's only slot" : `one of the pool's ${limit} slots`
    for (const node of holders.filter((holder) => isSettled(holder))) {
      if (holders.length >= limit) causes.set(node, ofTrouble(node, `, and holds ${slots} for updates`))
      else if (behind.includes(node)) causes.set(node, ofTrouble(node, ', so the controller does not update it'))
    }
  }
  const name = poolNameOf(pool)
  const stuck = [...groupBy([...causes], ([, { summary }]) => summary).values()].flatMap((same) =>
    same.slice(0, 1).map(([, cause]): Stuck => ({ ...cause, pool: name, nodes: same.map(([node]) => node.name) })),
  )
  if (ofPool) stuck.unshift({ ...ofPool, pool: name, nodes: behind.map((node) => node.name) })
  if (stuck.length === 0 && isTrue(pool, 'Degraded') && (nodes.length === 0 || !isTrue(pool, 'NodeDegraded'))) {
    const fixes = [`Read its conditions: oc describe mcp ${shellWord(name)}`]
    stuck.push({
      cause: 'unknown',
      pool: name,
      nodes: [],
      summary: 'it is Degraded, and no node that is known tells why',
      evidence: [],
      fixes,
    })
  }
  const waitsFor = isBuilding ? 'the build of its OS image' : awaited(holders) || 'the node controller'
  return { pool, nodes, behind, stuck, waitsFor, isMoving }
}

export function standingsOf(pools: Pool[], members: Member[], circumstances: Circumstances): Standing[] {
  const byPool = groupBy(members, ({ pool }) => pool)
  return pools.map((pool) => standingOf(pool, byPool.get(pool)?.map(({ node }) => node) ?? [], circumstances))
}

const OF_A_POOL: Cause[] = ['paused', 'render', 'image-build']

export const isOfPool = ({ cause, nodes }: Pick<Stuck, 'cause' | 'nodes'>): boolean =>
  OF_A_POOL.includes(cause) || nodes.length === 0

/** Such as `node a, b` or `pool worker`. */
export const titleOfStuck = (stuck: Pick<Stuck, 'cause' | 'nodes' | 'pool'>): string =>
  isOfPool(stuck) ? `pool ${stuck.pool}` : `${stuck.nodes.length > 1 ? 'nodes' : 'node'} ${some(stuck.nodes)}`
