import type { Spec } from '../../schemas/spec.js'
import type { Finding } from '../core/finding.js'
import { kubernetesOf, nameOf, releasesAfter, upgradePath, type Release } from '../core/release.js'
import { isSpec2 } from '../core/specs.js'
import { skewAt } from '../nodes/skew.js'
import { comesAt, retirementOf, stepsAlong, type Step } from '../retirement/schedule.js'
import { usesRetiringAt } from './findings/clients.js'
import { machineConfigsRetiringAt } from './findings/machine-configs.js'
import { machineSetsRetiringAt } from './findings/machine-sets.js'
import { requirementsLostAt, unmetRequirements } from './findings/requirements.js'
import type { NotChecked, UpgradeStep } from './report.js'
import { capabilitiesInScope, type Situation } from './situation.js'

// What stands in the way of each minor upgrade.

const STEPS_LOOKED_AHEAD = 4

function stepsAhead({ release }: Situation): Step[] {
  return release ? stepsAlong(release, releasesAfter(release, STEPS_LOOKED_AHEAD)) : []
}

/** Kubelet skew can be judged even while the release is not known. */
export const nextStep = (situation: Situation): Step => stepsAhead(situation)[0] ?? { number: 1 }

function skewFindings(step: Step, { fleet, members, policy, release, upgradingTo, unread }: Situation): Finding[] {
  if (!members || 'unknown' in fleet) return []
  // Steps count from the running release, and the API server leaves that early in an upgrade.
  const beforeUpgrade = upgradingTo && release && kubernetesOf(release)
  const apiServerVersion = beforeUpgrade ? nameOf(beforeUpgrade) : fleet.apiServerVersion
  const path = release && step.to && upgradePath(release, step.to)
  // A node whose pool cannot be read only seems to be in none, and so to stay behind.
  const mayLackPool = step.number > 1 && unread.length > 0
  const judged = mayLackPool ? members.filter(({ pool, node }) => pool ?? node.hold) : members
  return skewAt(step.number, judged, apiServerVersion, policy, path)
}

const retiringAt = (step: Step, situation: Situation): Finding[] => [
  ...usesRetiringAt(step, situation),
  ...machineSetsRetiringAt(step, situation),
  ...machineConfigsRetiringAt(step, situation),
  ...requirementsLostAt(step, situation),
]

export const blockersAt = (step: Step, situation: Situation): Finding[] => [
  ...(step.number === 1 ? unmetRequirements(situation) : []),
  ...retiringAt(step, situation),
  ...skewFindings(step, situation),
]

/** Early warnings of what retires in the next few releases, and of the next upgrade's kubelet skew. */
export const upgradeFindings = (situation: Situation): Finding[] => [
  ...stepsAhead(situation).flatMap((step) => retiringAt(step, situation)),
  ...skewFindings(nextStep(situation), situation),
]

const specsRetiringAt = (step: Step, situation: Situation): Spec[] =>
  capabilitiesInScope(situation)
    .filter(({ spec, state }) => state !== 'off' && comesAt(retirementOf('serving', spec, situation.policy), step))
    .map(({ spec }) => spec)

/** Of what was not checked, that which could hold a blocker of this step. */
export function notCheckedFor(step: Step, situation: Situation, notChecked: NotChecked[]): NotChecked[] {
  const retiring = specsRetiringAt(step, situation)
  const dependsOn: Record<NotChecked['subject'], boolean> = {
    inputs: true,
    nodes: true,
    policy: true,
    usage: retiring.length > 0,
    machineSets: retiring.some(isSpec2),
    release: situation.policy.retire.some((rule) => rule.in !== undefined),
  }
  return notChecked.filter(({ subject }) => dependsOn[subject])
}

function verdictOf(blockers: Finding[], notChecked: NotChecked[]): UpgradeStep['verdict'] {
  if (blockers.length > 0) return 'blocked'
  return notChecked.length > 0 ? 'unknown' : 'clear'
}

/** Undefined if no known path leads from the running release to `to`. */
export function walkUpgrade(to: Release, situation: Situation, allNotChecked: NotChecked[]): UpgradeStep[] | undefined {
  const { release } = situation
  const path = release && upgradePath(release, to)
  if (!path) return undefined
  return stepsAlong(release, path).map((step) => {
    const blockers = blockersAt(step, situation)
    const notChecked = notCheckedFor(step, situation, allNotChecked)
    return { release: nameOf(step.to), verdict: verdictOf(blockers, notChecked), blockers, notChecked }
  })
}
