import type { Policy } from '../../schemas/policy.js'
import { describeSome, isError, type Finding } from '../core/finding.js'
import { isSpec2 } from '../core/specs.js'
import { some } from '../core/wording.js'
import {
  isRecent,
  refusalsOf,
  usesOf,
  waysToMeet,
  whySilenceIsUnknown,
  type Capability,
} from '../retirement/capabilities.js'
import type { Facts } from './facts.js'
import type { Condition, PoolReport, Report } from './report.js'
import { whoUses, whoWasRefused } from './wording.js'

const MOST_DESCRIBED = 10
const BLOCKER_REASONS: Partial<Record<Finding['code'], string>> = {
  'retiring-in-use': 'RetiringSpecInUse',
  'requirement-unmet': 'RequirementUnmet',
  'kubelet-skew': 'KubeletSkew',
}

const condition = (
  type: Condition['type'],
  status: Condition['status'],
  reason: string,
  message: string,
): Condition => ({ type, status, reason, message })

const described = (findings: Finding[]): string => describeSome(findings, MOST_DESCRIBED)

export function available({ pools }: Facts): Condition {
  return pools
    ? condition('Available', 'True', 'AsExpected', 'the inputs are loaded')
    : condition('Available', 'False', 'NotLoaded', 'the inputs are not loaded yet')
}

export function degraded({ findings, outage }: Facts): Condition {
  if (findings.some(isError)) return condition('Degraded', 'True', 'InvalidInput', described(findings.filter(isError)))
  return outage
    ? condition('Degraded', 'True', 'StaleInputs', outage.cause)
    : condition('Degraded', 'False', 'AsExpected', 'every input is valid and current')
}

/** What is Unknown blocks nothing. Patch releases are never blocked. */
export function upgradeable(blockers: Finding[], findings: Finding[]): Condition {
  const [reason = '', another] = new Set(blockers.map(({ code }) => BLOCKER_REASONS[code]))
  if (blockers.length > 0)
    return condition('Upgradeable', 'False', another ? 'SeveralBlockers' : reason, described(blockers))
  const unknown = findings.filter(({ code }) => code === 'usage-unknown' || code === 'release-unknown')
  return condition(
    'Upgradeable',
    'True',
    'AsExpected',
    `nothing known blocks the next minor upgrade${unknown.length > 0 ? `, but ${described(unknown)}` : ''}`,
  )
}

export function implicitlyEnabled(findings: Finding[]): Condition {
  const kept = findings.filter(({ code }) => code === 'implicitly-enabled')
  return kept.length > 0
    ? condition('ImplicitlyEnabledCapabilities', 'True', 'CapabilitiesImplicitlyEnabled', described(kept))
    : condition('ImplicitlyEnabledCapabilities', 'False', 'AsExpected', 'no spec is kept on past its retirement')
}

export function spec2InUse(facts: Facts, policy: Policy): Condition {
  const users = usesOf(facts, policy).filter(({ spec }) => isSpec2(spec))
  if (users.length > 0)
    return condition('Spec2InUse', 'True', 'Requested', users.slice(0, MOST_DESCRIBED).map(whoUses).join('; '))
  const unknown = whySilenceIsUnknown(facts, policy)
  return unknown
    ? condition('Spec2InUse', 'Unknown', 'NotWatched', `no node is known to have been served spec 2, but ${unknown}`)
    : condition('Spec2InUse', 'False', 'Quiet', `no node has been served spec 2 for ${policy.quietFor}`)
}

export function nodesUpdated({ fleet }: Facts, pools: PoolReport[]): Condition {
  if ('unknown' in fleet)
    return condition(
      'NodesUpdated',
      'Unknown',
      'NodesUnknown',
      `nodes, holds and kubelet skew are Unknown: ${fleet.unknown}`,
    )
  const behind = pools.flatMap(({ name, nodes }) =>
    nodes && nodes.updated < nodes.total ? [`${name} (${nodes.updated} of ${nodes.total})`] : [],
  )
  return behind.length > 0
    ? condition('NodesUpdated', 'False', 'NodesBehind', `not all nodes are updated in ${some(behind)}`)
    : condition('NodesUpdated', 'True', 'AsExpected', "every node runs its pool's config")
}

/** Can spec 2 be turned off? */
export function spec2Verdict(facts: Facts, policy: Policy, capabilities: Capability[]): Report['spec2'] {
  if (capabilities.every(({ spec, state }) => !isSpec2(spec) || state === 'off'))
    return { answer: 'off', message: 'the policy has retired spec 2, and requests for it are refused' }
  const { status, message } = spec2InUse(facts, policy)
  if (status === 'True') return { answer: 'no', message }
  const dependents = policy.requires.filter((requirement) => {
    const ways = waysToMeet(requirement, facts)
    return ways.length > 0 && ways.every(isSpec2)
  })
  if (dependents.length > 0)
    return { answer: 'no', message: `only spec 2 meets the requirement of ${some(dependents.map(({ name }) => name))}` }
  const others = facts.usage.entries
    .filter((entry) => isSpec2(entry.spec) && isRecent(entry, facts, policy))
    .map(({ pool }) => pool)
  const caveats = [
    ...(others.length > 0
      ? [`clients that did not name it in Accept, such as scripts, still got it for ${some([...new Set(others)])}`]
      : []),
    ...refusalsOf(facts)
      .filter(({ spec }) => isSpec2(spec))
      .slice(0, MOST_DESCRIBED)
      .map(whoWasRefused),
  ]
  return { answer: status === 'False' ? 'yes' : 'unknown', message: [message, ...caveats].join('; ') }
}
