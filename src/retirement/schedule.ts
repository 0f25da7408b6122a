import semver from 'semver'
import type { Policy } from '../../schemas/policy.js'
import type { ReadableSpec } from '../../schemas/spec.js'
import { compareReleases, isAtLeast, parseRelease, type Release } from '../core/release.js'

// When the policy retires a spec.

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

export const isImmediate = (retirement: Retirement | undefined): boolean =>
  retirement !== undefined && !retirement.release

export function hasCome(retirement: Retirement | undefined, running: Release | undefined): boolean {
  if (!retirement?.release) return isImmediate(retirement)
  return running !== undefined && isAtLeast(running, retirement.release)
}

export const comesAt = (retirement: Retirement | undefined, { from, to }: Step): boolean =>
  hasCome(retirement, to) && !hasCome(retirement, from)

export const isRetiredForMachineConfigs = (spec: ReadableSpec, running: Release | undefined, policy: Policy): boolean =>
  hasCome(retirementOf('machineConfigs', spec, policy), running)
