import type { Policy } from '../../schemas/policy.js'
import type { Spec } from '../../schemas/spec.js'
import type { UsageEntry } from '../../schemas/usage.js'
import { below, describe, finding, type Finding } from '../core/finding.js'
import { nameOf } from '../core/release.js'
import { isSpec2 } from '../core/specs.js'
import {
  isRetiredForMachineConfigs,
  providersOf,
  refusalsOf,
  retirementOf,
  usesOf,
  whySilenceIsUnknown,
  type Capability,
} from '../retirement/capabilities.js'
import { MIGRATION_SPEC, type AuthoredMachineConfig, type Facts } from './facts.js'
import type { Spec2MachineConfig } from './report.js'
import { whoUses, whoWasRefused } from './wording.js'

// Findings about specs that retire: who uses them, and who needs them.

const isOff = (spec: Spec, capabilities: Capability[]): boolean =>
  capabilities.some((capability) => capability.spec === spec && capability.state === 'off')

const stillUsed = (facts: Facts, policy: Policy, capabilities: Capability[]): UsageEntry[] =>
  usesOf(facts, policy).filter(({ spec }) => !isOff(spec, capabilities))

function migrationCommand({ manifest }: AuthoredMachineConfig): string {
  const translate = `machine-config-server translate --to ${MIGRATION_SPEC}`
  const { file } = manifest.place
  if (file === undefined) return `oc get machineconfig ${manifest.name} -o yaml | ${translate} | oc apply -f -`
  return `${translate} ${/^[\w./-]+$/.test(file) ? file : `'${file.replaceAll("'", "'\\''")}'`}`
}

const versionPlace = ({ manifest }: AuthoredMachineConfig): AuthoredMachineConfig['manifest']['place'] =>
  below(manifest.place, 'spec', 'config', 'ignition', 'version')

/** Requirements that are first unmet after `hop` minor upgrades. Hop 0 is now. */
export function unmetRequirements(hop: number, facts: Facts, policy: Policy, capabilities: Capability[]): Finding[] {
  // A spec that is kept on past its release stays on in later ones too.
  const lastsFor = (spec: Spec): number => {
    const hops = retirementOf('serving', spec, facts, policy)?.hops ?? Infinity
    return isOff(spec, capabilities) ? 0 : hops > 0 ? hops : Infinity
  }
  return policy.requires
    .filter((requirement) => Math.max(0, ...providersOf(requirement, facts).map(lastsFor)) === hop)
    .map(({ name, pool, specs }) => {
      if (facts.pools?.every((known) => known.name !== pool)) {
        return {
          ...finding(
            'error',
            'requirement-unmet',
            `${name} requires pool ${pool}, and there is no such pool`,
            undefined,
            'Correct the requires entry, or create the pool.',
          ),
          pool,
        }
      }
      const when = hop > 0 && facts.release ? `from ${nameOf(facts.release, hop)} on, ` : ''
      return {
        ...finding(
          hop === 0 ? 'error' : 'warning',
          'requirement-unmet',
          `${name} requires pool ${pool} in a spec of ${specs}, and ${when}none is served`,
        ),
        pool,
      }
    })
}

/** What is in use and retires after exactly `hop` minor upgrades. */
export function retiringAt(hop: number, facts: Facts, policy: Policy, capabilities: Capability[]): Finding[] {
  const served = stillUsed(facts, policy, capabilities).flatMap((entry) => {
    const retirement = retirementOf('serving', entry.spec, facts, policy)
    if (retirement?.hops !== hop) return []
    return [
      {
        ...finding('warning', 'retiring-in-use', `${whoUses(entry)}, and that spec retires in ${retirement.release}`),
        pool: entry.pool,
        spec: entry.spec,
      },
    ]
  })
  const written = facts.authored.flatMap((authored) => {
    const retirement = retirementOf('machineConfigs', authored.spec, facts, policy)
    if (retirement?.hops !== hop) return []
    const message = `is written in spec ${authored.spec}, which MachineConfigs may not use from ${retirement.release} on`
    return [
      {
        ...finding(
          'warning',
          'retiring-in-use',
          message,
          versionPlace(authored),
          `Migrate it: ${migrationCommand(authored)}`,
        ),
        spec: authored.spec,
      },
    ]
  })
  return [...served, ...written, ...unmetRequirements(hop, facts, policy, capabilities)]
}

export const spec2MachineConfigs = (facts: Facts): Spec2MachineConfig[] =>
  facts.authored
    .filter(({ spec }) => isSpec2(spec))
    .map((authored) => ({
      name: authored.manifest.name,
      spec: authored.spec,
      translatable: authored.obstacles().length === 0,
      command: migrationCommand(authored),
    }))

function machineConfigFindings(authored: AuthoredMachineConfig, facts: Facts, policy: Policy): Finding[] {
  const { spec } = authored
  const isRetired = isRetiredForMachineConfigs(spec, facts, policy)
  if (!isRetired && !isSpec2(spec)) return []
  const [obstacle] = authored.obstacles()
  const remedy = `${obstacle ? `${obstacle.remedy} Then migrate` : 'Migrate'} it: ${migrationCommand(authored)}`
  const verdict = obstacle
    ? `cannot be translated: ${describe({ ...obstacle, file: undefined, object: undefined })}`
    : 'can be translated'
  return isRetired
    ? [
        finding(
          'error',
          'retired-machineconfig',
          `is written in spec ${spec}, which the policy has retired, and ${verdict}`,
          versionPlace(authored),
          remedy,
        ),
      ]
    : [
        finding(
          obstacle ? 'warning' : 'note',
          'spec2-machineconfig',
          `is written in spec ${spec} and ${verdict}`,
          versionPlace(authored),
          remedy,
        ),
      ]
}

function unservableInUse(facts: Facts, policy: Policy, capabilities: Capability[]): Finding[] {
  return stillUsed(facts, policy, capabilities).flatMap((entry) => {
    const refusal = facts.pools?.find(({ name }) => name === entry.pool)?.refusal(entry.spec)
    if (refusal?.code !== 'untranslatable') return []
    return [
      {
        ...finding('error', 'unservable-in-use', `${whoUses(entry)}, but cannot be served in it: ${refusal.detail}`),
        pool: entry.pool,
        spec: entry.spec,
      },
    ]
  })
}

/** A client that would now be served is no longer waiting. */
function refusedClients(facts: Facts, capabilities: Capability[]): Finding[] {
  return refusalsOf(facts).flatMap((entry) => {
    const cause = isOff(entry.spec, capabilities)
      ? 'the policy has retired it'
      : facts.pools?.find(({ name }) => name === entry.pool)?.refusal(entry.spec)?.detail
    return cause
      ? [
          {
            ...finding('warning', 'client-refused', `${whoWasRefused(entry)}: ${cause}`),
            pool: entry.pool,
            spec: entry.spec,
          },
        ]
      : []
  })
}

/** How things stand in the running release. */
export function presentFindings(facts: Facts, policy: Policy, capabilities: Capability[]): Finding[] {
  const unknown = whySilenceIsUnknown(facts, policy)
  const scheduled = policy.retire.filter((rule) => rule.in !== undefined)
  const unreachable = scheduled.filter((rule) => !facts.release || Number.parseInt(rule.in ?? '') > facts.release.major)
  return [
    ...unmetRequirements(0, facts, policy, capabilities),
    ...unservableInUse(facts, policy, capabilities),
    ...refusedClients(facts, capabilities),
    ...facts.authored.flatMap((authored) => machineConfigFindings(authored, facts, policy)),
    ...capabilities
      .filter(({ state }) => state === 'implicit')
      .map(({ spec, retiresIn, keptBecause }) => ({
        ...finding(
          'warning',
          'implicitly-enabled',
          `spec ${spec} retired in ${retiresIn}, but stays on because ${keptBecause}`,
        ),
        spec,
      })),
    ...(unknown && scheduled.some((rule) => rule.serving)
      ? [
          finding(
            'note',
            'usage-unknown',
            `the use of specs that were not seen is Unknown, so they are neither retired by release nor block an upgrade: ${unknown}`,
          ),
        ]
      : []),
    ...unreachable.map((rule) =>
      facts.release
        ? finding(
            'note',
            'release-unknown',
            `${rule.in} is of a later major, so the upgrades until then cannot be counted`,
            undefined,
            'Retire it in the last minor of this major.',
          )
        : finding(
            'warning',
            'release-unknown',
            `the running release is not known, so nothing is retired in ${rule.in} and no upgrade is blocked`,
          ),
    ),
  ]
}
