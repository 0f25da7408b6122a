import type { Spec } from '../../schemas/spec.js'
import { skewAt } from '../cluster/skew.js'
import { withRule, type Finding } from '../core/finding.js'
import { isSpec2, nameOf } from '../core/versions.js'
import { isKnownRelease, kubernetesOf, releasesAfter, upgradePath } from '../machineconfig/releases.js'
import { comesAt, retirementOf, type Step, stepsAlong } from '../retirement/capabilities.js'
import { oldNamedImageAt, oldRecordedImageAt } from './boot-images.js'
import { sourcesRetiringAt } from './boot-sources.js'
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
function newRefusalsAt({ from, to }: Step, { refusedBy }: Situation): Finding[] {
  if (!from || !to) return []
  const placeOf = ({ object, path }: Finding): string => `${object} ${path}`
  const before = new Set(refusedBy(from).map(placeOf))
  const refusals = refusedBy(to).filter((found) => !before.has(placeOf(found)))
  return refusals.map((found) => ({ ...found, severity: 'warning', code: 'target-refuses' }))
}

const blocking = ({ to }: Step, findings: Finding[]): Finding[] =>
  findings.map((found) => ({ ...found, blocks: to ? nameOf(to) : 'next' }))

/** What blocks a step without any estimate of ours. `before` is the step before this one. */
export const certainBlockersAt = (step: Step, situation: Situation, before?: Step): Finding[] =>
  blocking(step, [
    ...closedGatesAt(step, situation, before),
    ...(step.number === 1 ? unmetRequirements(situation) : []),
    ...newRefusalsAt(step, situation),
    ...oldRecordedImageAt(step, before?.from, situation),
    ...retiringAt(step, situation),
    ...skewFindings(step, situation),
  ])

/**
 * Our estimates, which can block a step of `check --to` and never the cluster's own upgrade. `failing` are the findings
 * of failing boot sources and stuck nodes. Only MachineSets feed the operator's record of the boot image, which decides.
 */
function estimatesAt(step: Step, situation: Situation, failing: Finding[], before?: Step): Finding[] {
  const isAsked = situation.to !== undefined
  const ofImages = (situation.bootSources?.sources ?? []).flatMap((source) => {
    const found = oldNamedImageAt(step, before?.from, source, situation)
    return isAsked && source.kind === 'MachineSet' && !situation.operator.bootImage?.mode
      ? blocking(step, found)
      : found
  })
  if (step.number > 1) return ofImages
  return [...ofImages, ...(isAsked ? blocking(step, failing) : failing)]
}

/** The steps up to the target, if a known path leads there. */
function stepsAsked({ release, to }: Situation): Required<Step>[] | undefined {
  const path = release && to && upgradePath(release, to)
  return path && stepsAlong(release, path)
}

/** What blocks the next upgrade, our estimates, and early warnings of what retires in the next few releases. */
export function upgradeFindings(situation: Situation, failing: Finding[]): Finding[] {
  const asked = stepsAsked(situation) ?? []
  const estimates =
    asked.length > 0
      ? asked.flatMap((step, index) => estimatesAt(step, situation, failing, asked[index - 1]))
      : estimatesAt(nextStep(situation), { ...situation, to: undefined }, failing)
  return [
    ...stepsAhead(situation).flatMap((step) => blocking(step, retiringAt(step, situation))),
    ...certainBlockersAt(nextStep(situation), situation),
    ...estimates,
  ]
}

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
    budgets: false,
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

/** Undefined if no known path leads from the running release to the target. */
export function walkUpgrade(
  situation: Situation,
  allNotChecked: NotChecked[],
  failing: Finding[],
): UpgradeStep[] | undefined {
  return stepsAsked(situation)?.map((step, index, steps) => {
    const before = steps[index - 1]
    const estimates = estimatesAt(step, situation, failing, before).filter(({ blocks }) => blocks)
    const blockers = [...certainBlockersAt(step, situation, before), ...estimates].map(withRule)
    const notChecked = notCheckedFor(step, situation, allNotChecked, before)
    return { release: nameOf(step.to), verdict: verdictOf(blockers, notChecked), blockers, notChecked }
  })
}
