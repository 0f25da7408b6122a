// What the report says of nodes and pools that do not update, or would not in an upgrade.
import { isDegraded, isSettled, targetOf } from '../cluster/membership.js'
import { CORDONED } from '../cluster/nodes.js'
import { below, type Finding, finding } from '../core/finding.js'
import { valueAt } from '../core/json.js'
import { groupBy } from '../core/lists.js'
import { shellWord, some } from '../core/wording.js'
import { isAuthored, isControlPlane, isHostConfig } from '../machineconfig/objects.js'
import { isOfPool, standingsOf, titleOfStuck, troubleText, type Standing, type Stuck } from '../stuck/causes.js'
import { isQuorumGuard } from '../stuck/drains.js'
import type { Situation } from './facts.js'

export function standingsIn({ pools = [], members = [], origin, now, drains }: Situation): Standing[] {
  const running = origin === 'repository' ? [] : pools.flatMap(({ object }) => object ?? [])
  // A pool with no target and no conditions stands in for one that the inputs lack. Only its failing nodes tell anything.
  return standingsOf(running, members, { now, drains }).filter(
    ({ pool, nodes }) => Boolean(targetOf(pool) ?? pool.status?.conditions?.length) || nodes.some(isDegraded),
  )
}

export const howToAskWhy = (subject: string, { origin }: Situation): string =>
  `${origin === 'cluster' ? '' : ', with the same --from'}: machine-config-server why ${shellWord(subject)}`

/** Workers are paused on purpose, for holds and through an extended-support upgrade. */
const isMeant = ({ cause, pool = '' }: Stuck): boolean => cause === 'paused' && !isControlPlane(pool)

/** That a pool is Degraded has a finding of its own. */
const tellsNoMore = ({ cause, nodes }: Stuck): boolean => cause === 'unknown' && nodes.length === 0

export const stuckFindings = (all: Stuck[], situation: Situation): Finding[] =>
  all
    .filter((stuck) => !isMeant(stuck) && !tellsNoMore(stuck))
    .map((stuck) => {
      const remedy = `See the evidence and the fix${howToAskWhy(isOfPool(stuck) ? `pool/${stuck.pool}` : (stuck.nodes[0] ?? ''), situation)}`
      return {
        ...finding('warning', 'stuck', `${titleOfStuck(stuck)}: ${stuck.summary}`, undefined, remedy),
        pool: stuck.pool,
      }
    })

/** While a node updates, budgets are used up for a time. A single node is never drained. */
function closedBudgets({ drains, members = [] }: Situation): Finding[] {
  const isAtRest = members.length > 1 && members.every(({ node, pool }) => !pool || isSettled(node))
  if (!isAtRest) return []
  const remedyFor = (budget: string): string =>
    isQuorumGuard(budget)
      ? 'Repair the control plane nodes and their pods. Do not change these budgets, since that can take the cluster down.'
      : 'Add a replica to each workload, or relax its budget. They are listed by: oc get pdb -A'
  return [...groupBy(drains?.closedBudgets ?? [], remedyFor)].map(([remedy, budgets]) => {
    const message = `PodDisruptionBudget ${some(budgets)} allows no disruption, so a drain would wait for ever`
    return finding('warning', 'would-stall', message, undefined, remedy)
  })
}

function troubledNodes({ members = [] }: Situation, stuck: Stuck[]): Finding[] {
  return members.flatMap(({ node, pool }) => {
    if (
      !pool ||
      !node.trouble ||
      !isSettled(node) ||
      stuck.some((one) => !isOfPool(one) && one.nodes.includes(node.name))
    )
      return []
    const name = shellWord(node.name)
    const remedy =
      node.trouble === CORDONED
        ? `If nobody works on it: oc adm uncordon ${name}`
        : `Read its conditions: oc describe node ${name}`
    const message = `node ${node.name} is ${troubleText(node)}, so it would hold a slot of pool ${pool.metadata.name}, and not be updated`
    return [{ ...finding('warning', 'would-stall', message, undefined, remedy), pool: pool.metadata.name }]
  })
}

function pinnedImages({ manifests }: Situation): Finding[] {
  const pinning = manifests.filter(
    ({ metadata, value }) => isAuthored(metadata) && !isHostConfig(metadata) && valueAt(value, ['spec', 'osImageURL']),
  )
  const remedy =
    'Build that image on the new release and set it after the upgrade, or delete the MachineConfig. Either reboots the pool.'
  return pinning.map(({ place }) =>
    finding(
      'warning',
      'would-stall',
      'pins the OS image, so its nodes would keep their OS and kubelet through the upgrade',
      below(place, 'spec', 'osImageURL'),
      remedy,
    ),
  )
}

/** Only for `check --to`. */
export const stallWarnings = (situation: Situation, stuck: Stuck[]): Finding[] =>
  situation.to ? [...closedBudgets(situation), ...troubledNodes(situation, stuck), ...pinnedImages(situation)] : []
