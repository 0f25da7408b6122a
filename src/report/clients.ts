import type { Spec } from '../../schemas/spec.js'
import type { UsageEntry } from '../../schemas/usage.js'
import { CODES } from '../core/codes.js'
import { type Finding, finding, type Problem } from '../core/finding.js'
import { minuteOf } from '../core/wording.js'
import { comesAt, isOff, retirementOf, type Step } from '../retirement/capabilities.js'
import { type EntryOfSpec, hasServedSpec, quietForMs, recentRefusals, refusedSpec2, usesOf } from '../retirement/use.js'
import type { Situation } from './facts.js'
import type { MachineReport } from './report.js'
import { whoUses, whoWasRefused } from './wording.js'

// The clients that the usage record names.

const about = ({ pool, spec }: EntryOfSpec, found: Finding): Finding => ({ ...found, pool, spec })

const stillOn = (entries: EntryOfSpec[], { capabilities }: Situation): EntryOfSpec[] =>
  entries.filter(({ spec }) => !isOff(spec, capabilities))

const refusalOf = (pool: string, spec: Spec, { pools }: Situation): Problem | undefined =>
  pools?.find(({ name }) => name === pool)?.refusal(spec)

/** Why a request for this pool and spec would be refused at this moment, if it would. */
export const whyRefused = (pool: string, spec: Spec, situation: Situation): string | undefined =>
  isOff(spec, situation.capabilities) ? 'the policy has retired it' : refusalOf(pool, spec, situation)?.detail

export const unservableInUse = (situation: Situation): Finding[] =>
  stillOn(usesOf(situation, situation.policy), situation).flatMap((entry) => {
    const refusal = refusalOf(entry.pool, entry.spec, situation)
    if (refusal?.code !== 'untranslatable') return []
    const message = `${whoUses(entry)}, but cannot be served in it: ${refusal.detail}`
    return [about(entry, finding('error', 'unservable-in-use', message))]
  })

/** Another boot image helps only where the spec is the cause. */
function remedyForRefused({ pool, spec }: EntryOfSpec, situation: Situation): string | undefined {
  const isSpecTheCause =
    isOff(spec, situation.capabilities) || refusalOf(pool, spec, situation)?.code === 'untranslatable'
  return isSpecTheCause ? undefined : 'Fix the input that is named. A node retries by itself.'
}

const ONCE_IT_IS_OVER = 'Nothing to do if the machine has a new boot image. The status page tells what became of it.'

/** A refusal is left out as soon as a retry would be served. */
export const refusedClients = (machines: MachineReport[], situation: Situation): Finding[] =>
  recentRefusals(situation).flatMap((entry) => {
    const cause = whyRefused(entry.pool, entry.spec, situation)
    if (cause === undefined) return []
    const message = `in the last hour, ${whoWasRefused(entry)}: ${cause}`
    const isWaitedFor = machines.some(
      ({ state, pool, spec }) => state === 'waiting' && pool === entry.pool && spec === entry.spec,
    )
    const over = `${message}; that is over, and no machine has asked since ${minuteOf(Date.parse(entry.last))}`
    const remedy = isWaitedFor ? remedyForRefused(entry, situation) : ONCE_IT_IS_OVER
    return [about(entry, finding('warning', 'client-refused', isWaitedFor ? message : over, undefined, remedy))]
  })

export function usesRetiringAt(step: Step, situation: Situation): Finding[] {
  const { policy } = situation
  const blockers = (entries: UsageEntry[], who: (entry: UsageEntry) => string): Finding[] =>
    stillOn(entries.filter(hasServedSpec), situation).flatMap((entry) => {
      const retirement = retirementOf('serving', entry.spec, policy)
      if (!comesAt(retirement, step)) return []
      const message = `${who(entry)}, and that spec retires in ${retirement?.name}`
      const end = minuteOf(Date.parse(entry.last) + quietForMs(policy))
      const remedy = `${CODES['retiring-in-use'].remedy} If nobody asks for it again, this blocker ends on ${end}.`
      return [about(entry, finding('warning', 'retiring-in-use', message, undefined, remedy))]
    })
  return [...blockers(usesOf(situation, policy), whoUses), ...blockers(refusedSpec2(situation, policy), whoWasRefused)]
}

/** It is news until the watch that began with it has lasted for the quiet period. */
export function damagedRecordFindings({ usage: { damaged }, now, policy }: Situation): Finding[] {
  if (!damaged || now - Date.parse(damaged.at) > quietForMs(policy)) return []
  const message = `the usage record was found damaged on ${minuteOf(Date.parse(damaged.at))}, and is kept as ${damaged.keptAs}`
  return [finding('warning', 'usage-damaged', message)]
}
