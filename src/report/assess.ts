import type { Policy } from '../../schemas/policy.js'
import { READABLE_SPECS } from '../../schemas/spec.js'
import { NO_CLUSTER } from '../cluster/facts.js'
import { nodeFindings } from '../cluster/membership.js'
import {
  distinct,
  finding,
  isError,
  needsAttention,
  strictly,
  withRule,
  worstFirst,
  type Finding,
} from '../core/finding.js'
import { nameOf } from '../core/versions.js'
import { isoTime } from '../core/wording.js'
import type { Manifest } from '../kubernetes/manifest.js'
import { isAuthored, isHostConfig } from '../machineconfig/objects.js'
import { isSilenced } from '../machineconfig/severity.js'
import { isRetiredForMachineConfigs } from '../retirement/capabilities.js'
import { isInUse } from '../retirement/use.js'
import {
  bootSourceFindings,
  failingSourceFindings,
  judgeBootSources,
  machineSetReports,
  type JudgedSource,
} from './boot-sources.js'
import { damagedRecordFindings, refusedClients, unservableInUse } from './clients.js'
import { available, degraded, implicitlyEnabled, nodesUpdated, spec2InUse, upgradeable } from './conditions.js'
import { capabilitiesInScope, type Facts, type Question, type Situation, situationOf } from './facts.js'
import { joiningIn, neverJoinedFindings } from './joins.js'
import { judgedFindings, machineConfigFindings, spec2MachineConfigs } from './machine-configs.js'
import { bootReports, machineReport, unknownHostFindings, waitingClients } from './machine-reports.js'
import { machinesIn } from './machines.js'
import { notCheckedIn, redactedContents } from './not-checked.js'
import { policyFindings } from './policy.js'
import { poolReports, refusalFindings } from './pools.js'
import type { HoldReport, Report, UpgradeStep, UsageReport } from './report.js'
import { spec2Verdict } from './spec2-verdict.js'
import { stallWarnings, standingsIn, stuckFindings } from './stuck.js'
import { certainBlockersAt, nextStep, notCheckedFor, upgradeFindings, walkUpgrade } from './upgrade.js'

function fleetFindings({ fleet, members = [], policy, now }: Situation): Finding[] {
  if ('nodes' in fleet) return members.flatMap((member) => nodeFindings(member, policy, now))
  if (fleet.unknown === NO_CLUSTER.unknown) return []
  return [finding('note', 'nodes-unknown', `holds and kubelet skew are Unknown: ${fleet.unknown}`)]
}

/** An early warning about a release after the target. It must not fail the gate of an earlier upgrade. */
const isBeyondTarget = ({ blocks }: Finding, upgrade: UpgradeStep[] | undefined): boolean =>
  upgrade !== undefined && blocks !== undefined && upgrade.every(({ release }) => release !== blocks)

const SAYS_WHAT_IT_DOES = /reboot|--strict|Nothing to do|nodes retry/

/** A MachineConfig that comes from a cluster is on its nodes, so the remedy is not only an edit. */
function withRebootWarning(found: Finding, manifest: Manifest<unknown> | undefined): Finding {
  if (!manifest?.isStored || !needsAttention(found) || SAYS_WHAT_IT_DOES.test(found.remedy)) return found
  if (isHostConfig(manifest.metadata) || !isAuthored(manifest.metadata)) return found
  return { ...found, remedy: `${found.remedy} A change to this object can reboot the nodes that have it.` }
}

/** An input that cannot be served stays an error, whatever is silenced. */
function settled(own: Finding[], upgrade: UpgradeStep[] | undefined, situation: Situation): Finding[] {
  const { findings: ofInputs, manifests, ignore, strict } = situation
  const byObject = new Map(manifests.map((manifest) => [manifest.place.object, manifest]))
  const isShown = (found: Finding): boolean => !isSilenced(found, byObject.get(found.object)?.metadata, ignore)
  return distinct([...ofInputs.filter((found) => isError(found) || isShown(found)), ...own.filter(isShown)])
    .map((found) => (isBeyondTarget(found, upgrade) ? found : strictly(strict)(found)))
    .map((found) => withRule(withRebootWarning(found, byObject.get(found.object))))
    .sort(worstFirst)
}

const findingsOf = (
  situation: Situation,
  ofMachines: Finding[],
  sources: JudgedSource[],
  failing: Finding[],
): Finding[] => [
  ...(situation.change?.findings ?? []),
  ...refusalFindings(situation),
  ...unservableInUse(situation),
  ...damagedRecordFindings(situation),
  ...ofMachines,
  ...machineConfigFindings(situation),
  ...judgedFindings(situation),
  ...bootSourceFindings(sources, situation),
  ...policyFindings(situation),
  ...upgradeFindings(situation, failing),
  ...fleetFindings(situation),
]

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

/** Facts and a policy go in, and the finished report comes out. */
export function assess(facts: Facts, policy: Policy, question: Question = {}): Report {
  const situation = situationOf(facts, policy, question)
  const { release, takenAt } = facts
  const pools = poolReports(situation)
  const joining = joiningIn(situation)
  const seen = machinesIn(situation)
  const machines = seen.map((machine) => machineReport(machine, joining))
  const stuck = standingsIn(situation).flatMap((standing) => standing.stuck)
  const ofMachines = [
    ...stallWarnings(situation, stuck),
    ...refusedClients(machines, situation),
    ...unknownHostFindings(seen, situation),
    ...neverJoinedFindings(machines, situation),
  ]
  const sources = judgeBootSources(situation)
  const notChecked = notCheckedIn(situation)
  const failing = [...stuckFindings(stuck, situation), ...failingSourceFindings(sources)]
  const upgrade = walkUpgrade(situation, notChecked, failing)
  const findings = settled(findingsOf(situation, ofMachines, sources, failing), upgrade, situation)
  const step = nextStep(situation)
  const blockers = certainBlockersAt(step, situation).map(withRule)
  return {
    generatedAt: isoTime(takenAt === undefined ? facts.now : Date.now()),
    takenAt: takenAt === undefined ? undefined : isoTime(takenAt),
    origin: facts.origin,
    policySource: facts.policyFile,
    assumedPools: (facts.pools ?? []).filter(({ isAssumed }) => isAssumed).map(({ name }) => name),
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
    notChecked: [...notChecked, ...redactedContents(situation)],
    capabilities: capabilitiesInScope(situation),
    retiredMachineConfigSpecs: READABLE_SPECS.filter((spec) => isRetiredForMachineConfigs(spec, release, policy)),
    pools,
    usage: usageReport(situation),
    spec2MachineConfigs: spec2MachineConfigs(situation),
    machineSets: machineSetReports(situation),
    bootSources: sources.map(({ expiry: _expiry, ...source }) => source),
    holds: holdReports(situation),
    stuck: stuck.map(({ cause, pool, nodes, summary }) => ({ cause, pool, nodes, summary })),
    machines,
    droppedMachines: facts.machineTable?.dropped ?? 0,
    waiting: waitingClients(machines),
    // Only the JSON has it, and with thousands of machines it takes a while.
    get boots() {
      return bootReports(situation, joining)
    },
    findings,
    upgrade,
    change: facts.change?.review,
  }
}
