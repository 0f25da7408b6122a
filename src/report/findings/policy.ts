import { finding, type Finding } from '../../core/finding.js'
import { minuteOf } from '../../core/wording.js'
import { watchedEnoughAt, whySilenceIsUnknown } from '../../retirement/use.js'
import { capabilitiesInScope, type Situation } from '../situation.js'

// Where the policy's schedule is not being followed, and why.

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
