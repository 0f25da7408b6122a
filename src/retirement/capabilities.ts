// When the policy retires each spec, and which specs are on.
import semver from 'semver'
import type { Policy, Requirement } from '../../schemas/policy.js'
import { type ReadableSpec, type Spec, SPECS } from '../../schemas/spec.js'
import type { Retired } from '../../schemas/usage.js'
import { type BootSources, spec2Sources, titleOf, whyBootSourcesAreUnknown } from '../cluster/boot-sources.js'
import type { Problem } from '../core/finding.js'
import { digestOf } from '../core/json.js'
import { compareReleases, isAtLeast, isSpec2, parseRelease, type Release, specsIn } from '../core/versions.js'
import { type UsageFacts, usesOf, whySilenceIsUnknown } from './use.js'

export interface Retirement {
  /** As the policy writes it. Undefined for a retirement that takes effect at once. */
  name?: string
  release?: Release
}

/** One minor upgrade. Its releases are undefined while the running release is not known. */
export interface Step {
  /** 1 for the next upgrade. */
  number: number
  from?: Release
  to?: Release
}

export const stepsAlong = (from: Release, path: Release[]): Required<Step>[] =>
  path.map((to, index) => ({ number: index + 1, from: path[index - 1] ?? from, to }))

/** The earliest retirement of a spec in the policy. */
export function retirementOf(
  kind: 'serving' | 'machineConfigs',
  spec: ReadableSpec,
  policy: Policy,
): Retirement | undefined {
  const rules = policy.retire.filter((rule) => rule[kind] !== undefined && semver.satisfies(spec, rule[kind]))
  const scheduled = []
  for (const rule of rules) {
    const release = parseRelease(rule.in)
    if (!release) return {}
    scheduled.push({ name: rule.in, release })
  }
  return scheduled.sort((a, b) => compareReleases(a.release, b.release))[0]
}

const isImmediate = (retirement: Retirement | undefined): boolean => retirement !== undefined && !retirement.release

export function hasCome(retirement: Retirement | undefined, running: Release | undefined): boolean {
  if (!retirement?.release) return isImmediate(retirement)
  return running !== undefined && isAtLeast(running, retirement.release)
}

export const comesAt = (retirement: Retirement | undefined, { from, to }: Step): boolean =>
  hasCome(retirement, to) && !hasCome(retirement, from)

export const isRetiredForMachineConfigs = (spec: ReadableSpec, running: Release | undefined, policy: Policy): boolean =>
  hasCome(retirementOf('machineConfigs', spec, policy), running)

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
export interface RetirementFacts extends UsageFacts {
  release: Release | undefined
  /** The specs that have already gone off under this policy. */
  retired: readonly Spec[]
  /** Undefined while the inputs are not loaded. */
  pools: ServablePool[] | undefined
  /** Undefined without a cluster. */
  bootSources?: BootSources
  /** The stock server answers every request, and this process only reads its logs. */
  observing?: boolean
}

export const CANNOT_TURN_OFF = 'observe only reads the logs of the stock server, and cannot turn a spec off'

/** Release 1.0 filled in a missing maxKubeletSkew before it took the digest, and its records must still match. */
export const digestOfPolicy = (policy: Policy): string =>
  digestOf({ ...policy, maxKubeletSkew: policy.maxKubeletSkew ?? 2 })

/** The specs that went off by release under this very policy. Only a change of policy turns them on again. */
export const retiredUnder = (policy: Policy, stored: Retired | undefined): Spec[] =>
  stored?.policy === digestOfPolicy(policy) ? stored.specs : []

export const isOff = (spec: string, capabilities: Capability[]): boolean =>
  capabilities.some((capability) => capability.spec === spec && capability.state === 'off')

export const isSpec2Off = (capabilities: Capability[]): boolean =>
  capabilities.every(({ spec, state }) => !isSpec2(spec) || state === 'off')

/** The specs that would meet a requirement, retirement aside. Before the inputs are loaded, all in its range might. */
export function providersOf({ pool, specs }: Requirement, facts: RetirementFacts): Spec[] {
  if (!facts.pools) return specsIn(specs)
  const found = facts.pools.find(({ name }) => name === pool)
  return found ? specsIn(specs).filter((spec) => !found.refusal(spec)) : []
}

/** The specs that a dependent counts on. A pool that is broken for a while must not cost it one for good. */
export function waysToMeet(requirement: Requirement, facts: RetirementFacts): Spec[] {
  const providers = providersOf(requirement, facts)
  return providers.length > 0 ? providers : specsIn(requirement.specs)
}

export function useOfSpecs(facts: UsageFacts, policy: Policy): (spec: Spec) => Capability['use'] {
  const used = new Set(usesOf(facts, policy).map(({ spec }) => spec))
  const otherwise = whySilenceIsUnknown(facts, policy) ? 'Unknown' : 'Quiet'
  return (spec) => (used.has(spec) ? 'InUse' : otherwise)
}

/** Why a spec whose release has come stays on, if it does. */
function whyKept({ spec, use }: Omit<Capability, 'state'>, facts: RetirementFacts, policy: Policy): string | undefined {
  if (use === 'InUse') return 'it is in use'

  const isDue = (way: Spec): boolean => hasCome(retirementOf('serving', way, policy), facts.release)
  const dependent = policy.requires.find((requirement) => {
    const ways = waysToMeet(requirement, facts)
    // Until the inputs are loaded, it is not known that another way works.
    return ways.includes(spec) && (!facts.pools || ways.every(isDue))
  })
  if (dependent) return `${dependent.name} requires it`

  // A pointer config does not tell which spec 2 its boot image asks for, so one keeps them all.
  const bootSources = isSpec2(spec) ? facts.bootSources : undefined
  const [source] = spec2Sources(bootSources)
  if (source) return `${titleOf(source)} boots from a spec 2 pointer config`
  const unknown = whySilenceIsUnknown(facts, policy) ?? whyBootSourcesAreUnknown(bootSources)
  return unknown && `its use is Unknown: ${unknown}`
}

/** What is enabled: everything, less what the policy has retired and nothing depends on. */
export function capabilitiesOf(facts: RetirementFacts, policy: Policy): Capability[] {
  const useOf = useOfSpecs(facts, policy)
  return SPECS.map((spec): Capability => {
    const retirement = retirementOf('serving', spec, policy)
    const capability = { spec, use: useOf(spec), retiresIn: retirement?.name }
    const isDue = hasCome(retirement, facts.release)
    if (facts.observing && isDue) return { ...capability, state: 'implicit', keptBecause: CANNOT_TURN_OFF }
    if (facts.observing) return { ...capability, state: 'on' }
    if (facts.retired.includes(spec) || isImmediate(retirement)) return { ...capability, state: 'off' }
    if (!isDue) return { ...capability, state: 'on' }
    const keptBecause = whyKept(capability, facts, policy)
    return keptBecause ? { ...capability, state: 'implicit', keptBecause } : { ...capability, state: 'off' }
  })
}
