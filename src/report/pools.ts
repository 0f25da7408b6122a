import type { Spec } from '../../schemas/spec.js'
import { countNodes } from '../cluster/membership.js'
import type { Finding } from '../core/finding.js'
import { isSpec2, specsIn } from '../core/versions.js'
import { DAEMON_SPEC } from '../machineconfig/operator.js'
import type { Capability } from '../retirement/capabilities.js'
import { capabilitiesInScope, type Situation } from './facts.js'
import type { PoolFacts } from './input-facts.js'
import type { PoolReport, SpecState } from './report.js'

function stateOf(pool: PoolFacts, { spec, state }: Capability): SpecState {
  if (state === 'off') return 'retired'
  const refusal = pool.refusal(spec)
  if (!refusal) return 'served'
  return refusal.code === 'untranslatable' ? 'refused' : 'broken'
}

export function poolReports(situation: Situation): PoolReport[] {
  const capabilities = capabilitiesInScope(situation)
  return (situation.pools ?? []).map((pool) => {
    const { name, config, object } = pool
    const nodes = situation.members?.filter((member) => member.pool === object).map(({ node }) => node)
    return {
      name,
      config,
      paused: object?.spec?.paused ?? false,
      specs: Object.fromEntries(capabilities.map((capability) => [capability.spec, stateOf(pool, capability)])),
      nodes: object && nodes && countNodes(nodes, object),
    }
  })
}

const LEAVE_THE_POOL =
  'Leave the pool as it is, and boot its machines from an image that reads another spec. ' +
  'If no machine asks for these specs, leave them out with --specs.'

/** One warning for each field that keeps a pool from some specs. */
function refusalsOf(pool: PoolFacts, capabilities: Capability[]): Finding[] {
  const byField = new Map<string, { found: Finding; specs: Set<string> }>()
  for (const { spec } of capabilities.filter((capability) => stateOf(pool, capability) === 'refused')) {
    for (const found of pool.refusal(spec)?.findings ?? []) {
      const field = [found.file, found.object, found.path].join()
      const specs = byField.get(field)?.specs ?? new Set()
      byField.set(field, { found, specs: specs.add(spec) })
    }
  }
  return [...byField.values()].map(({ found, specs }) => ({
    ...found,
    severity: 'warning',
    // The translator's remedy is for a config that no node runs yet.
    remedy: LEAVE_THE_POOL,
    pool: pool.name,
    message: `pool ${pool.name} cannot be served in ${[...specs].join(', ')}: ${found.message}`,
  }))
}

/** Whether a client, a boot source, a dependent or a MachineConfig shows that a spec may be asked for. */
function isWanted(spec: Spec, { usage, policy, bootSources, authored }: Situation): boolean {
  const named = [
    ...[...usage.entries, ...(usage.refused ?? [])].map((entry) => entry.spec),
    ...policy.requires.flatMap(({ specs }) => specsIn(specs)),
    ...(bootSources?.sources ?? []).flatMap(({ pointer }) => pointer?.spec ?? []),
    ...authored.map((machineConfig) => machineConfig.spec).filter(isSpec2),
  ]
  return spec === DAEMON_SPEC || named.some((other) => other === spec || (isSpec2(other) && isSpec2(spec)))
}

export function refusalFindings(situation: Situation): Finding[] {
  const wanted = capabilitiesInScope(situation).filter(
    ({ spec }) => situation.warnsOfUnusedSpecs || isWanted(spec, situation),
  )
  return (situation.pools ?? []).flatMap((pool) => refusalsOf(pool, wanted))
}
