// The facts that `check` goes by. It reads them once, and looks further than a server does.
import type { MachineConfig } from '../../schemas/kubernetes.js'
import type { Policy } from '../../schemas/policy.js'
import { type Spec, SPECS } from '../../schemas/spec.js'
import { nodesCreatedIn, readClusterFacts } from '../cluster/facts.js'
import { readRelease, type RunningRelease } from '../cluster/operators.js'
import { UserError } from '../core/errors.js'
import { distinct, finding, isError, newIn, type Finding } from '../core/finding.js'
import { isAtLeast, isSpec2, nameOf, type Release } from '../core/versions.js'
import { reviewChange, type State } from '../diff/effect.js'
import { findingsOfObjects } from '../diff/rendered.js'
import type { Manifest } from '../kubernetes/manifest.js'
import type { Objects } from '../kubernetes/objects.js'
import { isAuthored } from '../machineconfig/objects.js'
import { MOST_UPGRADE_STEPS, upgradePath } from '../machineconfig/releases.js'
import { withFinalSeverity } from '../machineconfig/severity.js'
import type { Catalog } from '../render/catalog.js'
import { candidatesFor } from '../render/negotiate.js'
import { retiredUnder } from '../retirement/capabilities.js'
import { type ChosenPolicy, readDeployedPolicy } from '../retirement/policy-file.js'
import type { Snapshot } from '../sources/snapshot.js'
import { readDrains } from '../stuck/drains.js'
import { readMachines } from '../usage/machine-file.js'
import { readUsage } from '../usage/read.js'
import { assess } from './assess.js'
import type { Facts, Question } from './facts.js'
import { factsOf, NO_INPUTS } from './input-facts.js'
import { findingsBesideSteps, type Report, type UpgradeStep } from './report.js'

export interface CheckOptions extends Question {
  payloadVersion?: string
  stateDir?: string
  /** Without it, the one that is deployed counts. */
  policy?: ChosenPolicy
  /** The base, and what the inputs make of it. */
  change?: [State, State]
  /** What a survey of the repository has found beside these objects. With it, to have no objects is no error. */
  surveyed?: Finding[]
}

/** A dump has the operator's old output too. Nobody can change that, and no node gets it. */
const isAdminsOwn = ({ isStored, metadata }: Manifest<MachineConfig>): boolean => !isStored || isAuthored(metadata)

/** The notes of what the newest client of each major is sent. In spec 2 that is 2.2, if 2.2 can express the pool. */
function translationNotes(catalog: Catalog, specs: readonly Spec[]): Finding[] {
  const newest = [specs.findLast(isSpec2), specs.findLast((spec) => !isSpec2(spec))].filter(
    (spec) => spec !== undefined,
  )
  return [...catalog.poolNames].flatMap((pool) =>
    newest.flatMap((spec) => catalog.translation(pool, candidatesFor(spec)).value?.findings ?? []),
  )
}

function emptyInputFindings({ pools, machineConfigs, findings }: Snapshot): Finding[] {
  if (pools.length + machineConfigs.length > 0 || findings.some(isError)) return []
  const message =
    'there is no MachineConfig, no pool and no other object of the Machine Config Operator, so there is nothing to check'
  return [
    finding('error', 'missing-input', message, undefined, 'Check the path, or the command that writes the input.'),
  ]
}

/** A change may break a node only together with a MachineConfig that is in the cluster, and not in the files. */
function newMergeFindings([old, next]: [State, State]): Finding[] {
  const ofMerges = ({ catalog }: State): Finding[] => catalog.asWritten().flatMap((pool) => catalog.judge(pool).ofMerge)
  const { snapshot, options } = next.catalog
  return withFinalSeverity(newIn(ofMerges(next), ofMerges(old)), snapshot?.machineConfigs ?? [], {
    ignore: options.ignore,
  })
}

/** What a server does not look at: the MachineConfigs that no pool uses, and the notes of files and translations. */
function findingsBeyondServing(catalog: Catalog, specs: readonly Spec[]): Finding[] {
  const { snapshot } = catalog
  if (!snapshot) return []
  const findings = [
    ...snapshot.findings,
    ...snapshot.machineConfigs.filter(isAdminsOwn).flatMap((manifest) => catalog.read(manifest).findings),

    ...translationNotes(catalog, specs),
  ]
  return findings.filter(({ severity }) => severity !== 'change')
}

/** `catalog` is undefined when only a policy or a usage record is checked. */
export async function gatherFacts(
  objects: Objects,
  catalog: Catalog | undefined,
  options: CheckOptions,
): Promise<{ facts: Facts; policy: Policy }> {
  const { payloadVersion, stateDir, specs = SPECS } = options
  // A record that is given beside the dump may be newer.
  const takenAt = stateDir === undefined ? objects.takenAt : undefined
  const cluster = await readClusterFacts(objects, { payloadVersion, readsServingSecret: true })
  const isPool = (name: string): boolean => catalog?.poolNames.has(name) ?? false
  const usage = await readUsage(objects, { stateDir, isPool, takenAt, nodesCreated: nodesCreatedIn(cluster) })
  const chosen = options.policy ?? (await readDeployedPolicy(objects))
  const inputs = catalog ? await factsOf(catalog, cluster.release) : NO_INPUTS
  const beyondServing = catalog ? findingsBeyondServing(catalog, specs) : []
  const { change } = options
  const ofChange = change ? newMergeFindings(change) : []
  const side = change?.[1] ?? (catalog && { catalog, documents: objects.documents, release: cluster.release })
  const ofObjects = side ? findingsOfObjects(side) : []
  const { surveyed = catalog?.snapshot ? emptyInputFindings(catalog.snapshot) : [] } = options
  const facts: Facts = {
    ...inputs,
    ...cluster,
    findings: distinct([
      ...inputs.findings,
      ...beyondServing,
      ...ofChange,
      ...ofObjects,
      ...withFinalSeverity(surveyed, [], options),
      ...chosen.findings,
    ]),
    now: takenAt ?? Date.now(),
    takenAt,
    usage,
    drains: 'nodes' in cluster.fleet ? await readDrains(objects, cluster.fleet.nodes) : undefined,
    machineTable: stateDir === undefined ? undefined : await readMachines(stateDir),
    retired: retiredUnder(chosen.policy, usage.retired),
    policyFile: chosen.source,
    policyDoubt: chosen.doubt,
    change: options.change && reviewChange(...options.change),
  }
  return { facts, policy: chosen.policy }
}

function requireUpgradePath({ release: from, releaseUnknown }: RunningRelease, to: Release): void {
  if (!from) {
    const hint = 'Give it as --payload-version, such as 4.20.3.'
    throw new UserError(`--to needs the running release, but ${releaseUnknown}. ${hint}`, 2)
  }
  if (!isAtLeast(to, from)) {
    throw new UserError(`--to ${nameOf(to)} is older than the running release, ${nameOf(from)}`, 2)
  }
  if (!upgradePath(from, to)) {
    const path = `from ${nameOf(from)} to ${nameOf(to)}`
    throw new UserError(`no known upgrade path of at most ${MOST_UPGRADE_STEPS} steps leads ${path}`, 2)
  }
}

export async function check(objects: Objects, catalog: Catalog | undefined, options: CheckOptions): Promise<Report> {
  if (options.to) requireUpgradePath(await readRelease(objects, options.payloadVersion), options.to)
  const { facts, policy } = await gatherFacts(objects, catalog, options)
  return assess(facts, policy, { ...options, warnsOfUnusedSpecs: options.specs !== undefined })
}

/** Moves the findings that the base has too out of a report, so that only what the change brings in can fail it. */
export function withoutOlderFindings(report: Report, ofBase: Report): Report {
  // The blockers that --to asks about stay, however old they are.
  const judged = findingsBesideSteps(report)
  const added = new Set(newIn(judged, ofBase.findings))
  const older = judged.filter((found) => !added.has(found))
  const findings = report.findings.filter((found) => !older.includes(found))
  return { ...report, findings, change: report.change && { ...report.change, olderFindings: older } }
}

/** Whether `check` exits with 1. No step of a repository can be clear, so there an unknown one fails only on request. */
export function fails({ findings, upgrade, notChecked, origin }: Report, failsOnUnknown: boolean): boolean {
  const hasStep = (wanted: UpgradeStep['verdict']): boolean =>
    upgrade?.some(({ verdict }) => verdict === wanted) ?? false
  if (findings.some(isError) || hasStep('blocked')) return true
  if (upgrade) return hasStep('unknown') && (failsOnUnknown || origin !== 'repository')
  // On most platforms no image has a version in its name, and nobody can change that.
  return failsOnUnknown && notChecked.some(({ subject }) => subject !== 'bootImages')
}
