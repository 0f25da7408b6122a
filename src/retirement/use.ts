import type { Policy } from '../../schemas/policy.js'
import type { Spec } from '../../schemas/spec.js'
import { UNSERVED_SPEC_2, type UsageEntry } from '../../schemas/usage.js'
import { isSpec2 } from '../core/versions.js'
import { minuteOf, parseDuration } from '../core/wording.js'
import type { Usage } from '../usage/record.js'

// What the usage record shows at one moment, by the policy's quietFor.

export interface UsageFacts {
  now: number
  usage: Usage
}

export type EntryOfSpec = UsageEntry & { spec: Spec }

export const hasServedSpec = <Entry extends UsageEntry>(entry: Entry): entry is Entry & EntryOfSpec =>
  entry.spec !== UNSERVED_SPEC_2

/** A refusal or a failed boot is reported for this long. */
export const REPORT_FAILURE_MS = 3_600_000

export const quietForMs = (policy: Policy): number => parseDuration(policy.quietFor) ?? 0

/** The entries with a request after `time`, without the clients that have been quiet since. */
function since(time: number, entries: UsageEntry[]): UsageEntry[] {
  const isLater = ({ last }: { last: string }): boolean => Date.parse(last) > time
  return entries.filter(isLater).map((entry) => {
    // The clients that are not listed are older than those that are.
    return entry.clients.every(isLater) ? entry : { ...entry, clients: entry.clients.filter(isLater), unlisted: 0 }
  })
}

export const isInUse = (entry: UsageEntry, { now }: UsageFacts, policy: Policy): boolean =>
  entry.named && Date.parse(entry.last) > now - quietForMs(policy)

/** What was served within quietFor, to any client. */
export const recentEntries = ({ now, usage }: UsageFacts, policy: Policy): EntryOfSpec[] =>
  since(now - quietForMs(policy), usage.entries).filter(hasServedSpec)

export const usesOf = (facts: UsageFacts, policy: Policy): EntryOfSpec[] =>
  recentEntries(facts, policy).filter(({ named }) => named)

/** Who was refused a spec in the last hour. */
export const recentRefusals = ({ now, usage }: UsageFacts): EntryOfSpec[] =>
  since(now - REPORT_FAILURE_MS, usage.refused ?? []).filter(hasServedSpec)

/** Who asked for spec 2 within quietFor and was refused, for a pool that was not also served in it. */
export function refusedSpec2(facts: UsageFacts, policy: Policy): UsageEntry[] {
  const uses = usesOf(facts, policy)
  const isServedToo = (refused: UsageEntry): boolean =>
    uses.some(({ pool, spec }) => pool === refused.pool && spec === refused.spec)
  const refusals = since(facts.now - quietForMs(policy), facts.usage.refused ?? [])
  return refusals.filter((entry) => isSpec2(entry.spec) && !isServedToo(entry))
}

/** When the watch will have lasted for quietFor. Undefined while requests are not being watched. */
export function watchedEnoughAt({ usage }: UsageFacts, policy: Policy): number | undefined {
  if (usage.problem || usage.watchedSince === undefined) return undefined
  return Date.parse(usage.watchedSince) + quietForMs(policy)
}

/** Why a spec that was not seen may be in use all the same, if it may. */
export function whySilenceIsUnknown(facts: UsageFacts, policy: Policy): string | undefined {
  const { problem, watchedSince } = facts.usage
  if (problem) return problem
  if (watchedSince === undefined) return 'no requests have been watched'
  const start = Date.parse(watchedSince)
  if (facts.now - start >= quietForMs(policy)) return undefined
  return `requests have been watched only since ${minuteOf(start)}, and the quiet period is ${policy.quietFor}`
}
