import type { Requirement } from '../../schemas/policy.js'
import type { Spec } from '../../schemas/spec.js'
import { type Finding, finding } from '../core/finding.js'
import { nameOf, type Release } from '../core/versions.js'
import { minuteOf } from '../core/wording.js'
import { hasCome, isOff, providersOf, retirementOf, type Step, waysToMeet } from '../retirement/capabilities.js'
import { watchedEnoughAt, whySilenceIsUnknown } from '../retirement/use.js'
import { capabilitiesInScope, type Situation } from './facts.js'

// Where the policy's schedule is not being followed, and which of the dependents under `requires` are not served.

function keptOn(situation: Situation): Finding[] {
  const remedy = situation.observing
    ? 'Only `start` can turn it off, once it has replaced the stock server.'
    : undefined
  return capabilitiesInScope(situation)
    .filter(({ state }) => state === 'implicit')
    .map(({ spec, retiresIn, keptBecause }) => {
      const retired = retiresIn ? `retired in ${retiresIn}` : 'is retired'
      const message = `spec ${spec} ${retired}, but stays on because ${keptBecause}`
      return { ...finding('warning', 'implicitly-enabled', message, undefined, remedy), spec }
    })
}

function unknownUse(situation: Situation): Finding[] {
  const { policy, usage } = situation
  const why = whySilenceIsUnknown(situation, policy)
  if (!why || !policy.retire.some((rule) => rule.serving && rule.in)) return []
  const message = `some requests may have been missed, so no spec turns off in its release: ${why}`
  const until = watchedEnoughAt(situation, policy)
  const remedy = until === undefined ? usage.remedy : `Keep the server running until ${minuteOf(until)}.`
  return [finding('note', 'usage-unknown', message, undefined, remedy)]
}

function unknownRelease({ policy, release }: Situation): Finding[] {
  if (release) return []
  return policy.retire
    .filter((rule) => rule.in !== undefined)
    .map((rule) => {
      const message = `the running release is not known, so nothing is retired in ${rule.in} and no upgrade is blocked`
      return finding('warning', 'release-unknown', message)
    })
}

export const policyFindings = (situation: Situation): Finding[] => [
  ...keptOn(situation),
  ...unknownUse(situation),
  ...unknownRelease(situation),
]

const isMet = (requirement: Requirement, situation: Situation): boolean =>
  providersOf(requirement, situation).some((spec) => !isOff(spec, situation.capabilities))

const needOf = ({ name, pool, specs }: Requirement): string => `${name} requires pool ${pool} in a spec of ${specs}`

function unmetNow(requirement: Requirement, { pools, unread }: Situation): Finding {
  const { name, pool } = requirement
  const isMissing = unread.length === 0 && pools?.every((known) => known.name !== pool)
  if (!isMissing)
    return { ...finding('error', 'requirement-unmet', `${needOf(requirement)}, and none is served`), pool }
  const message = `${name} requires pool ${pool}, and there is no such pool`
  const remedy = 'Correct the requires entry, or create the pool.'
  return { ...finding('error', 'requirement-unmet', message, undefined, remedy), pool }
}

export const unmetRequirements = (situation: Situation): Finding[] =>
  situation.policy.requires
    .filter((requirement) => !isMet(requirement, situation))
    .map((requirement) => unmetNow(requirement, situation))

/** A spec that is kept on past its release stays on in later ones too. */
function isServedIn(later: Release | undefined, spec: Spec, { policy, release, capabilities }: Situation): boolean {
  const retirement = retirementOf('serving', spec, policy)
  return !isOff(spec, capabilities) && (hasCome(retirement, release) || !hasCome(retirement, later))
}

/** The requirements that lose their last spec in this step. One whose pool is broken today still does. */
export function requirementsLostAt({ from, to }: Step, situation: Situation): Finding[] {
  if (!to) return []
  const canBeMetIn = (release: Release | undefined, requirement: Requirement): boolean =>
    waysToMeet(requirement, situation).some((spec) => isServedIn(release, spec, situation))
  return situation.policy.requires
    .filter((requirement) => canBeMetIn(from, requirement) && !canBeMetIn(to, requirement))
    .map((requirement) => {
      const message = `${needOf(requirement)}, and from ${nameOf(to)} on, none is served`
      return { ...finding('warning', 'requirement-unmet', message), pool: requirement.pool }
    })
}
