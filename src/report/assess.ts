import type { Policy } from '../../schemas/policy.js'
import { READABLE_SPECS } from '../../schemas/spec.js'
import { distinct, finding, type Finding, type Severity } from '../core/finding.js'
import { nameOf, type Release } from '../core/release.js'
import { isoTime } from '../core/wording.js'
import { nodeFindings } from '../nodes/membership.js'
import { listMachineSets } from '../retirement/machine-sets.js'
import { isRetiredForMachineConfigs } from '../retirement/schedule.js'
import { isInUse } from '../retirement/use.js'
import { available, degraded, implicitlyEnabled, nodesUpdated, spec2InUse, upgradeable } from './conditions.js'
import { NO_CLUSTER, type Facts } from './facts.js'
import { refusedClients, unservableInUse } from './findings/clients.js'
import { machineConfigFindings, refusedByRelease, spec2MachineConfigs } from './findings/machine-configs.js'
import { spec2MachineSetFindings, unknownMachineSetFindings } from './findings/machine-sets.js'
import { policyFindings } from './findings/policy.js'
import { unmetRequirements } from './findings/requirements.js'
import { bootReports, neverJoinedFindings } from './joins.js'
import { notCheckedIn } from './not-checked.js'
import { poolReports, refusalFindings } from './pools.js'
import type { BootReport, HoldReport, Report, UsageReport } from './report.js'
import { capabilitiesInScope, situationOf, type Situation } from './situation.js'
import { spec2Verdict } from './spec2-verdict.js'
import { blockersAt, nextStep, notCheckedFor, upgradeFindings, walkUpgrade } from './upgrade.js'
import { unknownHostFindings, waitingClients } from './waiting.js'

const WORST_FIRST: Severity[] = ['error', 'warning', 'note', 'change']

function fleetFindings({ fleet, members = [], policy, now }: Situation): Finding[] {
  if ('nodes' in fleet) return members.flatMap((member) => nodeFindings(member, policy, now))
  if (fleet.unknown === NO_CLUSTER.unknown) return []
  return [finding('note', 'nodes-unknown', `holds and kubelet skew are Unknown: ${fleet.unknown}`)]
}

function findingsOf(situation: Situation, boots: BootReport[]): Finding[] {
  const findings = distinct([
    ...situation.findings,
    ...refusalFindings(situation),
    ...unmetRequirements(situation),
    ...unservableInUse(situation),
    ...refusedClients(situation),
    ...unknownHostFindings(situation),
    ...neverJoinedFindings(boots, situation.now),
    ...machineConfigFindings(situation),
    ...refusedByRelease(situation),
    ...spec2MachineSetFindings(situation),
    ...unknownMachineSetFindings(situation),
    ...policyFindings(situation),
    ...upgradeFindings(situation),
    ...fleetFindings(situation),
  ])
  return findings.sort((a, b) => WORST_FIRST.indexOf(a.severity) - WORST_FIRST.indexOf(b.severity))
}

function usageReport(situation: Situation): UsageReport {
  const { usage, policy } = situation
  return {
    quietFor: policy.quietFor,
    watchedSince: usage.watchedSince,
    fault: usage.isFault ? usage.problem : undefined,
    entries: usage.entries.map((entry) => ({ ...entry, inUse: isInUse(entry, situation, policy) })),
    refused: usage.refused ?? [],
  }
}

const holdReports = ({ members = [] }: Situation): HoldReport[] =>
  members.flatMap(({ node, pool }) => (node.hold ? [{ node: node.name, pool: pool?.metadata.name, ...node.hold }] : []))

/** Facts and a policy go in, and a report comes out. With `to`, it also walks the upgrade to that release. */
export function assess(facts: Facts, policy: Policy, to?: Release): Report {
  const situation = situationOf(facts, policy)
  const { release } = facts
  const pools = poolReports(situation)
  const boots = bootReports(situation)
  const findings = findingsOf(situation, boots)
  const notChecked = notCheckedIn(situation)
  const step = nextStep(situation)
  const blockers = blockersAt(step, situation)

  return {
    generatedAt: isoTime(facts.now),
    release: release && nameOf(release),
    upgradingTo: facts.upgradingTo,
    observing: facts.observing ?? false,
    spec2: spec2Verdict(situation),
    conditions: [
      available(situation),
      degraded(situation),
      upgradeable(blockers, notCheckedFor(step, situation, notChecked)),
      implicitlyEnabled(findings),
      spec2InUse(situation),
      nodesUpdated(situation, pools),
    ],
    blockers,
    notChecked,
    capabilities: capabilitiesInScope(situation),
    retiredMachineConfigSpecs: READABLE_SPECS.filter((spec) => isRetiredForMachineConfigs(spec, release, policy)),
    pools,
    usage: usageReport(situation),
    spec2MachineConfigs: spec2MachineConfigs(situation),
    machineSets: listMachineSets(facts.machineSets),
    holds: holdReports(situation),
    waiting: waitingClients(situation),
    boots,
    findings,
    upgrade: to && walkUpgrade(to, situation, notChecked),
  }
}
