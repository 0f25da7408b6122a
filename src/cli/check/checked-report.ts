import { SPECS, type Spec } from '../../../schemas/spec.js'
import { describe, distinct, type Finding } from '../../core/finding.js'
import type { Release } from '../../core/release.js'
import { plural } from '../../core/wording.js'
import type { Catalog } from '../../render/catalog.js'
import { assess } from '../../report/assess.js'
import { releaseFacts } from '../../report/facts.js'
import { factsOf, NO_INPUTS } from '../../report/input-facts.js'
import type { NotChecked, Report } from '../../report/report.js'
import { retiredUnder } from '../../retirement/capabilities.js'
import { isBuiltIn } from '../../sources/built-in-pools.js'
import { CHECKING } from '../../sources/reading.js'
import type { LifecycleFlags } from '../flags.js'
import { loadInputs, type InputFlags } from '../inputs.js'
import { strictly } from '../output.js'
import type { ClusterFacts } from './cluster-facts.js'
import { describesCluster } from './dump.js'
import { readDumpedCluster } from './dumped-cluster.js'
import { findingsBeyondServing } from './input-findings.js'
import { readLiveCluster } from './live-cluster.js'
import { choosePolicy } from './policy.js'

export interface CheckFlags extends InputFlags, LifecycleFlags {
  to?: Release
  specs?: Spec[]
  strict?: boolean
}

/** The server's report, and what `check` went by. */
export interface CheckReport extends Report {
  /** The file or ConfigMap of the policy. Left out if there is none. */
  policySource?: string
  /** When the must-gather was taken. The report is for that moment. */
  takenAt?: string
  /** The built-in pools that the inputs do not have. */
  assumedPools: string[]
}

export interface CheckInputs {
  /** Undefined when only a policy or a usage record is checked. */
  rendering: Catalog | undefined
  cluster: ClusterFacts
  /** How many objects have redacted contents. */
  redacted: number
}

/** Without any other input, a policy and a usage record are checked by themselves. */
const namesOnlyOwnFiles = ({ from, kubeconfig, context, policy, stateDir }: CheckFlags): boolean =>
  !from && !kubeconfig && !context && (policy ?? stateDir) !== undefined

export async function lookAtInputs(flags: CheckFlags): Promise<CheckInputs> {
  const isAlone = namesOnlyOwnFiles(flags)
  const loaded = await loadInputs(isAlone ? { ...flags, from: [] } : flags, { ...CHECKING, keeps: describesCluster })
  const rendering = await loaded.renderer.prepare()
  const question = { ...flags, isPool: (name: string) => rendering.poolNames.has(name) }
  if (loaded.files) {
    const cluster = await readDumpedCluster(loaded.files, question)
    return { rendering: isAlone ? undefined : rendering, cluster, redacted: loaded.files.redacted }
  }
  try {
    return { rendering, cluster: await readLiveCluster(loaded.api, question), redacted: 0 }
  } finally {
    loaded.api.close()
  }
}

const missingInputs = (rendering: Catalog | undefined): NotChecked[] =>
  rendering?.snapshot?.machineConfigs.length === 0 ? [{ subject: 'inputs', why: 'there is no MachineConfig' }] : []

/** No blocker depends on what a file or a unit contains, so this leaves no upgrade step unknown. */
const redactedContents = (count: number): NotChecked[] =>
  count > 0 ? [{ subject: 'inputs', why: `the redacted contents of ${plural(count, 'object')}` }] : []

/** Secrets do not belong in a repository, so the lack of a MachineSet's must not fail `--strict`. */
const withoutAskingForSecrets = (found: Finding): Finding =>
  found.code === 'machineset-unknown' ? { ...found, severity: 'note' } : found

const UPGRADE_CODES: Finding['code'][] = ['retiring-in-use', 'requirement-unmet', 'kubelet-skew']

/** An early warning about a release after the one of `--to`. It must not fail the gate of an earlier upgrade. */
function isBeyondTarget(found: Finding, { upgrade }: Report): boolean {
  if (!upgrade || !UPGRADE_CODES.includes(found.code)) return false
  return upgrade.every(({ blockers }) => blockers.every((blocker) => describe(blocker) !== describe(found)))
}

export async function checkedReport(
  { rendering, cluster, redacted }: CheckInputs,
  flags: CheckFlags,
): Promise<CheckReport> {
  const { running, fleet, machineSets, usage, takenAt } = cluster
  const chosen = await choosePolicy(flags.policy, cluster.policies)
  const inputs = rendering ? await factsOf(rendering) : NO_INPUTS
  const beyondServing = rendering ? findingsBeyondServing(rendering, flags.specs ?? SPECS) : []
  const report = assess(
    {
      ...inputs,
      findings: distinct([...inputs.findings, ...beyondServing, ...chosen.findings]),
      now: takenAt ?? Date.now(),
      ...releaseFacts(running),
      fleet,
      machineSets,
      usage,
      retired: retiredUnder(chosen.policy, usage.retired),
      policyFile: chosen.source,
      specs: flags.specs,
      notChecked: [...missingInputs(rendering), ...cluster.notChecked, ...chosen.notChecked],
    },
    chosen.policy,
    flags.to,
  )
  const findings = cluster.isRepository ? report.findings.map(withoutAskingForSecrets) : report.findings
  const pools = rendering?.snapshot?.pools ?? []
  return {
    ...report,
    generatedAt: new Date().toISOString(),
    takenAt: takenAt === undefined ? undefined : report.generatedAt,
    findings: findings.map((found) => (isBeyondTarget(found, report) ? found : strictly(flags.strict)(found))),
    notChecked: [...report.notChecked, ...redactedContents(redacted)],
    policySource: chosen.source,
    assumedPools: pools.filter(isBuiltIn).map(({ name }) => name),
  }
}
