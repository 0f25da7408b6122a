import type { Policy } from '../../schemas/policy.js'
import { READABLE_SPECS } from '../../schemas/spec.js'
import { distinct, finding, type Finding } from '../core/finding.js'
import { hopsBetween, nameOf, type Release } from '../core/release.js'
import { countNodes, membershipOf, nodeFindings, type Member } from '../nodes/membership.js'
import { skewAt } from '../nodes/skew.js'
import { capabilitiesOf, isInUse, isRetiredForMachineConfigs, type Capability } from '../retirement/capabilities.js'
import {
  available,
  degraded,
  implicitlyEnabled,
  nodesUpdated,
  spec2InUse,
  spec2Verdict,
  upgradeable,
} from './conditions.js'
import { NO_CLUSTER, type Facts, type PoolFacts } from './facts.js'
import type { PoolReport, Report } from './report.js'
import { presentFindings, retiringAt, spec2MachineConfigs, unmetRequirements } from './retirement-findings.js'

const LOOK_AHEAD_MINORS = 4
const SEVERITIES = ['error', 'warning', 'note', 'change']

const hopsUpTo = (count: number): number[] => Array.from({ length: count }, (_, index) => index + 1)

function reportPool(pool: PoolFacts, capabilities: Capability[], members: Member[] | undefined): PoolReport {
  const specs = capabilities.map(({ spec, state }) => {
    const refusal = pool.refusal(spec)
    return [
      spec,
      state === 'off' ? 'retired' : !refusal ? 'served' : refusal.code === 'untranslatable' ? 'refused' : 'broken',
    ] as const
  })
  const nodes =
    pool.object &&
    members &&
    countNodes(
      members.filter((member) => member.pool === pool.object).map(({ node }) => node),
      pool.object,
    )
  return {
    name: pool.name,
    config: pool.config,
    paused: pool.object?.spec?.paused ?? false,
    specs: Object.fromEntries(specs),
    nodes,
  }
}

/** One warning for each field that keeps a pool from some specs. */
function refusalFindings(pool: PoolFacts, { specs }: PoolReport, capabilities: Capability[]): Finding[] {
  const byField = new Map<string, { found: Finding; refused: string[] }>()
  for (const { spec } of capabilities.filter((capability) => specs[capability.spec] === 'refused')) {
    for (const found of pool.refusal(spec)?.findings ?? []) {
      const key = [found.file, found.object, found.path].join()
      byField.set(key, { found, refused: [...new Set([...(byField.get(key)?.refused ?? []), spec])] })
    }
  }
  return [...byField.values()].map(({ found, refused }) => ({
    ...found,
    severity: 'warning',
    pool: pool.name,
    message: `pool ${pool.name} cannot be served in ${refused.join(', ')}: ${found.message}`,
  }))
}

/** The one model: facts and a policy go in, a report comes out. With `to`, it also walks the upgrade to that release. */
export function assess(facts: Facts, policy: Policy, to?: Release): Report {
  const { fleet, release, usage } = facts
  const capabilities = capabilitiesOf(facts, policy)
  const poolObjects = (facts.pools ?? []).flatMap(({ object }) => object ?? [])
  const members = 'nodes' in fleet ? fleet.nodes.map((node) => membershipOf(node, poolObjects)) : undefined
  const pools = (facts.pools ?? []).map((pool) => ({ pool, report: reportPool(pool, capabilities, members) }))

  const skew = (hop: number): Finding[] =>
    'nodes' in fleet ? skewAt(hop, members ?? [], fleet.apiServerVersion, policy) : []
  const blockersAt = (hop: number): Finding[] => [
    ...(hop === 1 ? unmetRequirements(0, facts, policy, capabilities) : []),
    ...retiringAt(hop, facts, policy, capabilities),
    ...skew(hop),
  ]

  const findings = distinct([
    ...facts.findings,
    ...pools.flatMap(({ pool, report }) => refusalFindings(pool, report, capabilities)),
    ...presentFindings(facts, policy, capabilities),
    ...hopsUpTo(LOOK_AHEAD_MINORS).flatMap((hop) => retiringAt(hop, facts, policy, capabilities)),
    ...skew(1),
    ...(members ?? []).flatMap((member) => nodeFindings(member, policy, facts.now)),
    ...('unknown' in fleet && fleet !== NO_CLUSTER
      ? [finding('note', 'nodes-unknown', `holds and kubelet skew are Unknown: ${fleet.unknown}`)]
      : []),
  ]).sort((a, b) => SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity))
  const poolReports = pools.map(({ report }) => report)

  return {
    generatedAt: new Date(facts.now).toISOString(),
    release: release && nameOf(release),
    spec2: spec2Verdict(facts, policy, capabilities),
    conditions: [
      available(facts),
      degraded(facts),
      upgradeable(blockersAt(1), findings),
      implicitlyEnabled(findings),
      spec2InUse(facts, policy),
      nodesUpdated(facts, poolReports),
    ],
    capabilities,
    retiredMachineConfigSpecs: READABLE_SPECS.filter((spec) => isRetiredForMachineConfigs(spec, facts, policy)),
    pools: poolReports,
    usage: {
      quietFor: policy.quietFor,
      watchedSince: usage.watchedSince,
      entries: usage.entries.map((entry) => ({ ...entry, inUse: isInUse(entry, facts, policy) })),
    },
    spec2MachineConfigs: spec2MachineConfigs(facts),
    holds: (members ?? []).flatMap(({ node, pool }) =>
      node.hold ? [{ node: node.name, pool: pool?.metadata.name, ...node.hold }] : [],
    ),
    findings,
    upgrade:
      release &&
      to &&
      hopsUpTo(hopsBetween(release, to)).map((hop) => ({ release: nameOf(release, hop), blockers: blockersAt(hop) })),
  }
}
