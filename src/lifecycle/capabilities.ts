import semver from 'semver'
import { parseDuration, type Policy, type Requirement } from '../../schemas/policy.js'
import type { Capability } from '../../schemas/report.js'
import { SPECS, specsIn, type ReadableSpec, type Spec } from '../../schemas/spec.js'
import type { UsageEntry } from '../../schemas/usage.js'
import type { Facts } from './facts.js'
import { hopsBetween, parseRelease } from './release.js'

type Basis = Pick<Facts, 'now' | 'release' | 'usage' | 'retired' | 'pools'>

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
  facts: Basis,
  policy: Policy,
): Retirement | undefined {
  const rules = policy.retire.filter((rule) => rule[kind] !== undefined && semver.satisfies(spec, rule[kind]))
  if (rules.some((rule) => rule.in === undefined)) return { release: undefined, hops: -Infinity }
  const [release] = rules.map((rule) => rule.in ?? '').sort((a, b) => a.localeCompare(b, 'en', { numeric: true }))
  return release === undefined ? undefined : { release, hops: hopsBetween(facts.release, parseRelease(release)) }
}

export const isRetiredForMachineConfigs = (spec: ReadableSpec, facts: Basis, policy: Policy): boolean =>
  (retirementOf('machineConfigs', spec, facts, policy)?.hops ?? Infinity) <= 0

const quietSince = (facts: Basis, policy: Policy): number => facts.now - (parseDuration(policy.quietFor) ?? 0)

export const isRecent = ({ last }: { last: string }, facts: Basis, policy: Policy): boolean =>
  Date.parse(last) > quietSince(facts, policy)

export const isInUse = (entry: UsageEntry, facts: Basis, policy: Policy): boolean =>
  entry.named && isRecent(entry, facts, policy)

/** The entries that are in use, without the clients that have since gone quiet. */
export const usesOf = (facts: Basis, policy: Policy): UsageEntry[] =>
  facts.usage.entries
    .filter((entry) => isInUse(entry, facts, policy))
    .map((entry) => ({ ...entry, clients: entry.clients.filter((client) => isRecent(client, facts, policy)) }))

/** Who was refused a spec in the last hour, and so may be waiting to boot. */
export const refusalsOf = ({ usage, now }: Basis): UsageEntry[] =>
  (usage.refused ?? [])
    .map((entry) => ({ ...entry, clients: entry.clients.filter(({ last }) => now - Date.parse(last) < HOUR_MS) }))
    .filter(({ clients }) => clients.length > 0)

/** Why a spec that was not seen may be in use all the same, if it may. */
export function whySilenceIsUnknown(facts: Basis, policy: Policy): string | undefined {
  const { problem, watchedSince = '' } = facts.usage
  if (problem) return problem
  return Date.parse(watchedSince) <= quietSince(facts, policy)
    ? undefined
    : `requests have been watched only since ${watchedSince}, which is less than quietFor (${policy.quietFor})`
}

/** The specs that would meet a requirement, retirement aside. Before the inputs are loaded, all in its range might. */
export function providersOf({ pool, specs }: Requirement, facts: Basis): Spec[] {
  const found = facts.pools?.find(({ name }) => name === pool)
  return specsIn(specs).filter((spec) => !facts.pools || (found && !found.refusal(spec)))
}

/** The specs that a dependent counts on. A pool that is broken for now must not cost it one for good. */
export function waysToMeet(requirement: Requirement, facts: Basis): Spec[] {
  const providers = providersOf(requirement, facts)
  return providers.length > 0 ? providers : specsIn(requirement.specs)
}

/** What is enabled: everything, less what the policy has retired and nothing depends on. */
export function capabilitiesOf(facts: Basis, policy: Policy): Capability[] {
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
