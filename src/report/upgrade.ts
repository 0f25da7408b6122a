import type { Spec } from '../../schemas/spec.js'
import { skewAt } from '../cluster/skew.js'
import { distinct, type Finding } from '../core/finding.js'
import { isSpec2, nameOf } from '../core/versions.js'
import { isKnownRelease, kubernetesOf, releasesAfter, upgradePath } from '../machineconfig/releases.js'
import { comesAt, retirementOf, type Step, stepsAlong } from '../retirement/capabilities.js'
import { oldNamedImagesAt, oldRecordedImageAt, sourcesRetiringAt } from './boot-sources.js'
import { usesRetiringAt } from './clients.js'
import { capabilitiesInScope, type Situation } from './facts.js'
import { closedGatesAt, whyGatesAreUnknown } from './gates.js'
import { machineConfigsRetiringAt } from './machine-configs.js'
import { requirementsLostAt, unmetRequirements } from './policy.js'
import type { NotChecked, UpgradeStep } from './report.js'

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
  ...sourcesRetiringAt(step, situation),
  ...machineConfigsRetiringAt(step, situation),
  ...requirementsLostAt(step, situation),
]

/** What the target refuses, and the release before it did not. */
function newRefusalsAt({ from, to }: Step, { pools = [] }: Situation): Finding[] {
  if (!from || !to) return []
  const placeOf = ({ object, path }: Finding): string => `${object} ${path}`
  const refusals = pools.flatMap(({ refusedBy }) => {
    const before = new Set(refusedBy(from).map(placeOf))
    return refusedBy(to).filter((found) => !before.has(placeOf(found)))
  })
  return distinct(refusals).map((found) => ({ ...found, code: 'target-refuses' }))
}

/** What blocks a step without any estimate of ours. `before` is the step before this one. */
export const certainBlockersAt = (step: Step, situation: Situation, before?: Step): Finding[] => [
  ...closedGatesAt(step, situation, before),
  ...(step.number === 1 ? unmetRequirements(situation) : []),
  ...newRefusalsAt(step, situation),
  ...oldRecordedImageAt(step, before?.from, situation),
  ...retiringAt(step, situation),
  ...skewFindings(step, situation),
]

/** For the next upgrade, and for those up to the target. */
function oldImageWarnings(situation: Situation): Finding[] {
  const { release, to } = situation
  const asked = release && to ? stepsAlong(release, upgradePath(release, to) ?? []) : []
  const steps = asked.length > 0 ? asked : [nextStep(situation)]
  return steps.flatMap((step, index) => oldNamedImagesAt(step, steps[index - 1]?.from, situation))
}

/** What blocks the next upgrade, and early warnings of what retires in the next few releases. */
export const upgradeFindings = (situation: Situation): Finding[] => [
  ...stepsAhead(situation).flatMap((step) => retiringAt(step, situation)),
  ...certainBlockersAt(nextStep(situation), situation),
  ...oldImageWarnings(situation),
]

const specsRetiringAt = (step: Step, situation: Situation): Spec[] =>
  capabilitiesInScope(situation)
    .filter(({ spec, state }) => state !== 'off' && comesAt(retirementOf('serving', spec, situation.policy), step))
    .map(({ spec }) => spec)

/** Of what was not checked, that which could hold a blocker of this step. */
export function notCheckedFor(step: Step, situation: Situation, notChecked: NotChecked[], before?: Step): NotChecked[] {
  const retiring = specsRetiringAt(step, situation)
  const dependsOn: Record<NotChecked['subject'], boolean> = {
    inputs: true,
    nodes: true,
    operator: true,
    bootImages: false,
    policy: true,
    usage: retiring.length > 0,
    machineSets: retiring.some(isSpec2),
    release: situation.policy.retire.some((rule) => rule.in !== undefined),
  }
  const beyond = [step.from, step.to].find((release) => release && !isKnownRelease(release))
  const why =
    beyond && `OpenShift ${nameOf(beyond)} is not in this version's table of releases; update machine-config-server`
  return [
    ...notChecked.filter(({ subject }) => dependsOn[subject]),
    ...whyGatesAreUnknown(step, situation, before).map((why) => ({ subject: 'operator', why }) as const),
    ...(why ? [{ subject: 'release', why } as const] : []),
  ]
}

function verdictOf(blockers: Finding[], notChecked: NotChecked[]): UpgradeStep['verdict'] {
  if (blockers.length > 0) return 'blocked'
  return notChecked.length > 0 ? 'unknown' : 'clear'
}

/**
 * Undefined if no known path leads from the running release to the target. `failing` are the findings of failing boot
 * sources. They block the first step here, and never the cluster's own upgrade, which OpenShift would allow.
 */
export function walkUpgrade(
  situation: Situation,
  allNotChecked: NotChecked[],
  failing: Finding[],
): UpgradeStep[] | undefined {
  const { release, to } = situation
  const path = release && to && upgradePath(release, to)
  if (!path) return undefined
  return stepsAlong(release, path).map((step, index, steps) => {
    const before = steps[index - 1]
    const blockers = [
      ...certainBlockersAt(step, situation, before),
      ...(situation.operator.bootImage?.mode ? [] : oldNamedImagesAt(step, before?.from, situation, 'MachineSet')),
      ...(index === 0 ? failing : []),
    ]
    const notChecked = notCheckedFor(step, situation, allNotChecked, before)
    return { release: nameOf(step.to), verdict: verdictOf(blockers, notChecked), blockers, notChecked }
  })
}
