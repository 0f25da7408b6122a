import semver from 'semver'
import type { Policy, Requirement } from '../../schemas/policy.js'
import { SPECS, type ReadableSpec, type Spec } from '../../schemas/spec.js'
import type { UsageEntry } from '../../schemas/usage.js'
import { parseDuration } from '../core/duration.js'
import type { Problem } from '../core/problem.js'
import { hopsBetween, parseRelease, type Release } from '../core/release.js'
import { specsIn } from '../core/specs.js'
import type { Usage } from './usage/tracker.js'

export interface Capability {
  spec: Spec
  /** `implicit` is past its retirement, but kept on. */
  state: 'on' | 'implicit' | 'off'
  use: 'InUse' | 'Quiet' | 'Unknown'
  retiresIn?: string
  keptBecause?: string
}

export interface ServablePool {
  name: string
  /** Why a client that names this spec gets no config, retirement aside. */
  refusal: (spec: Spec) => Problem | undefined
}

/** What decides, with the policy, which specs are on. */
export interface RetirementFacts {
  now: number
  release: Release | undefined
  usage: Usage
  /** The specs that have already gone off under this policy. */
  retired: readonly Spec[]
  /** Undefined while the inputs are not loaded. */
  pools: ServablePool[] | undefined
}

const HOUR_MS = 3_600_000

export interface Retirement {
  /** Undefined for one that takes effect at once. */
  release: string | undefined
  /** Minor upgrades until then. Zero or less when it has come. */
  hops: number
}

/** The earliest retirement of a spec in the policy. */
export function retirementOf(
  kind: 'serving' | 'machineConfigs',
  spec: ReadableSpec,
  facts: RetirementFacts,
  policy: Policy,
): Retirement | undefined {
  const rules = policy.retire.filter((rule) => rule[kind] !== undefined && semver.satisfies(spec, rule[kind]))
  if (rules.some((rule) => rule.in === undefined)) return { release: undefined, hops: -Infinity }
  const [release] = rules.map((rule) => rule.in ?? '').sort((a, b) => a.localeCompare(b, 'en', { numeric: true }))
  return release === undefined ? undefined : { release, hops: hopsBetween(facts.release, parseRelease(release)) }
}

export const isRetiredForMachineConfigs = (spec: ReadableSpec, facts: RetirementFacts, policy: Policy): boolean =>
  (retirementOf('machineConfigs', spec, facts, policy)?.hops ?? Infinity) <= 0

const quietSince = (facts: RetirementFacts, policy: Policy): number => facts.now - (parseDuration(policy.quietFor) ?? 0)

export const isRecent = ({ last }: { last: string }, facts: RetirementFacts, policy: Policy): boolean =>
  Date.parse(last) > quietSince(facts, policy)

export const isInUse = (entry: UsageEntry, facts: RetirementFacts, policy: Policy): boolean =>
  entry.named && isRecent(entry, facts, policy)

/** The entries that are in use, without the clients that have since gone quiet. */
export const usesOf = (facts: RetirementFacts, policy: Policy): UsageEntry[] =>
  facts.usage.entries
    .filter((entry) => isInUse(entry, facts, policy))
    .map((entry) => ({ ...entry, clients: entry.clients.filter((client) => isRecent(client, facts, policy)) }))

/** Who was refused a spec in the last hour, and so may be waiting to boot. */
export const refusalsOf = ({ usage, now }: RetirementFacts): UsageEntry[] =>
  (usage.refused ?? [])
    .map((entry) => ({ ...entry, clients: entry.clients.filter(({ last }) => now - Date.parse(last) < HOUR_MS) }))
    .filter(({ clients }) => clients.length > 0)

/** Why a spec that was not seen may be in use all the same, if it may. */
export function whySilenceIsUnknown(facts: RetirementFacts, policy: Policy): string | undefined {
  const { problem, watchedSince = '' } = facts.usage
  if (problem) return problem
  return Date.parse(watchedSince) <= quietSince(facts, policy)
    ? undefined
    : `requests have been watched only since ${watchedSince}, which is less than quietFor (${policy.quietFor})`
}

/** The specs that would meet a requirement, retirement aside. Before the inputs are loaded, all in its range might. */
export function providersOf({ pool, specs }: Requirement, facts: RetirementFacts): Spec[] {
  const found = facts.pools?.find(({ name }) => name === pool)
  return specsIn(specs).filter((spec) => !facts.pools || (found && !found.refusal(spec)))
}

/** The specs that a dependent counts on. A pool that is broken for now must not cost it one for good. */
export function waysToMeet(requirement: Requirement, facts: RetirementFacts): Spec[] {
  const providers = providersOf(requirement, facts)
  return providers.length > 0 ? providers : specsIn(requirement.specs)
}

/** What is enabled: everything, less what the policy has retired and nothing depends on. */
export function capabilitiesOf(facts: RetirementFacts, policy: Policy): Capability[] {
  const unknown = whySilenceIsUnknown(facts, policy)
  const used = new Set(usesOf(facts, policy).map(({ spec }) => spec))
  const retirements = new Map(SPECS.map((spec) => [spec, retirementOf('serving', spec, facts, policy)]))
  const isDue = (spec: Spec): boolean => (retirements.get(spec)?.hops ?? Infinity) <= 0

  const dependsOn =
    (spec: Spec) =>
    (requirement: Requirement): boolean => {
      if (!specsIn(requirement.specs).includes(spec)) return false
      const ways = waysToMeet(requirement, facts)
      return ways.includes(spec) && ways.every(isDue)
    }

  return SPECS.map((spec): Capability => {
    const retirement = retirements.get(spec)
    const use = used.has(spec) ? 'InUse' : unknown ? 'Unknown' : 'Quiet'
    const capability = { spec, use, retiresIn: retirement?.release } as const
    if (facts.retired.includes(spec) || (retirement && !retirement.release)) return { ...capability, state: 'off' }
    if (!isDue(spec)) return { ...capability, state: 'on' }
    const dependent = policy.requires.find(dependsOn(spec))
    const keptBecause =
      use === 'InUse'
        ? 'it is in use'
        : dependent
          ? `${dependent.name} requires it`
          : unknown && `its use is Unknown: ${unknown}`
    return keptBecause ? { ...capability, state: 'implicit', keptBecause } : { ...capability, state: 'off' }
  })
}
