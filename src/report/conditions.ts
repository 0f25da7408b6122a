import { describeSome, type Finding, isError } from '../core/finding.js'
import { isSpec2 } from '../core/versions.js'
import { some } from '../core/wording.js'
import { usesOf, whySilenceIsUnknown } from '../retirement/use.js'
import type { Situation } from './facts.js'
import type { Condition, NotChecked, PoolReport } from './report.js'
import { SUBJECTS, whoUses } from './wording.js'

const MOST_DESCRIBED = 10
const BLOCKER_REASONS: Partial<Record<Finding['code'], string>> = {
  'retiring-in-use': 'RetiringSpecInUse',
  'requirement-unmet': 'RequirementUnmet',
  'kubelet-skew': 'KubeletSkew',
  'operator-blocks': 'OperatorNotUpgradeable',
  'pool-degraded': 'DegradedPool',
  'target-refuses': 'TargetRefusesConfig',
  'boot-image-too-old': 'BootImageTooOld',
}

const condition = (
  type: Condition['type'],
  status: Condition['status'],
  reason: string,
  message: string,
): Condition => ({ type, status, reason, message })

const described = (findings: Finding[]): string => describeSome(findings, MOST_DESCRIBED)

export function available({ pools }: Situation): Condition {
  if (!pools) return condition('Available', 'False', 'NotLoaded', 'the inputs are not loaded yet')
  return condition('Available', 'True', 'AsExpected', 'the inputs are loaded')
}

/** True only while this server cannot do its own job, since OpenShift alerts on a ClusterOperator that is Degraded. */
export function degraded({ findings, outage, observing }: Situation): Condition {
  // The observer serves no pool, so only its own files count.
  const errors = findings.filter((found) => isError(found) && (!observing || found.file !== undefined))
  if (errors.length > 0) return condition('Degraded', 'True', 'InvalidInput', described(errors))
  if (outage) return condition('Degraded', 'True', 'StaleInputs', outage.cause)
  return condition('Degraded', 'False', 'AsExpected', 'every input is valid and current')
}

/** What was not checked blocks nothing, but the message names it. Patch releases are never blocked. */
export function upgradeable(blockers: Finding[], notChecked: NotChecked[]): Condition {
  const [reason, anotherReason] = new Set(blockers.map(({ code }) => BLOCKER_REASONS[code]))
  if (reason) return condition('Upgradeable', 'False', anotherReason ? 'SeveralBlockers' : reason, described(blockers))
  const gaps = notChecked.map(({ subject, why }) => `${SUBJECTS[subject]}: ${why}`)
  const caveat = gaps.length > 0 ? `, but not everything was checked. ${gaps.join('. ')}` : ''
  return condition('Upgradeable', 'True', 'AsExpected', `nothing known blocks the next minor upgrade${caveat}`)
}

export function implicitlyEnabled(findings: Finding[]): Condition {
  const type = 'ImplicitlyEnabledCapabilities'
  const kept = findings.filter(({ code }) => code === 'implicitly-enabled')
  if (kept.length > 0) return condition(type, 'True', 'CapabilitiesImplicitlyEnabled', described(kept))
  return condition(type, 'False', 'AsExpected', 'no spec is kept on past its retirement')
}

export function spec2InUse(situation: Situation): Condition {
  const { policy } = situation
  const uses = usesOf(situation, policy).filter(({ spec }) => isSpec2(spec))
  if (uses.length > 0) return condition('Spec2InUse', 'True', 'Requested', some(uses.map(whoUses), '; '))
  const unknown = whySilenceIsUnknown(situation, policy)
  if (!unknown)
    return condition('Spec2InUse', 'False', 'Quiet', `no node has been served spec 2 for ${policy.quietFor}`)
  return condition('Spec2InUse', 'Unknown', 'NotWatched', `no node is known to have been served spec 2, but ${unknown}`)
}

export function nodesUpdated({ fleet }: Situation, pools: PoolReport[]): Condition {
  const type = 'NodesUpdated'
  if ('unknown' in fleet) {
    return condition(type, 'Unknown', 'NodesUnknown', `nodes, holds and kubelet skew are Unknown: ${fleet.unknown}`)
  }
  const behind = pools.flatMap(({ name, nodes }) =>
    nodes && nodes.updated < nodes.total ? [`${name} (${nodes.updated} of ${nodes.total})`] : [],
  )
  if (behind.length > 0) return condition(type, 'False', 'NodesBehind', `not all nodes are updated in ${some(behind)}`)
  const broken = pools.filter(({ nodes }) => !nodes).map(({ name }) => name)
  if (broken.length > 0) return condition(type, 'Unknown', 'NodesUnknown', `pool ${some(broken)} cannot be read`)
  return condition(type, 'True', 'AsExpected', "every node runs its pool's config")
}
