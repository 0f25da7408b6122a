// The facts that `check` goes by. It reads them once, and looks further than a server does.
import { KEYS, type MachineConfig } from '../../schemas/kubernetes.js'
import type { Policy } from '../../schemas/policy.js'
import { type Spec, SPECS } from '../../schemas/spec.js'
import { readClusterFacts } from '../cluster/facts.js'
import { distinct, type Finding, finding, firstOfEachFile, isError } from '../core/finding.js'
import { isSpec2, type Release } from '../core/versions.js'
import { reviewChange, type State } from '../diff/effect.js'
import { groupBy } from '../ignition/config.js'
import type { Manifest } from '../kubernetes/manifest.js'
import type { Objects } from '../kubernetes/objects.js'
import { lintPool } from '../lint/machine.js'
import { customPoolFindings, overrideFindings } from '../lint/repository.js'
import { mergeModels, selectedBy } from '../machineconfig/merge.js'
import { isAuthored, isHostConfig } from '../machineconfig/objects.js'
import { compressionMistakes } from '../machineconfig/release-refusals.js'
import { asErrorIfMistake, withFinalSeverity } from '../machineconfig/severity.js'
import type { Catalog } from '../render/catalog.js'
import { candidatesFor } from '../render/negotiate.js'
import { retiredUnder } from '../retirement/capabilities.js'
import { type ChosenPolicy, readDeployedPolicy } from '../retirement/policy-file.js'
import type { Snapshot } from '../sources/snapshot.js'
import { readUsage } from '../usage/read.js'
import { assess } from './assess.js'
import type { Facts, Question } from './facts.js'
import { factsOf, NO_INPUTS } from './input-facts.js'
import type { Report, UpgradeStep } from './report.js'

export interface CheckOptions extends Question {
  payloadVersion?: string
  stateDir?: string
  /** Without it, the one that is deployed counts. */
  policy?: ChosenPolicy
  /** The base, and what the inputs make of it. */
  change?: [State, State]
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
  const message = 'there is no MachineConfigPool and no MachineConfig, so there is nothing to check'
  return [
    finding('error', 'missing-input', message, undefined, 'Check the path, or the command that writes the input.'),
  ]
}

/** Judges what admins wrote as the operator would merge it, also where a pool names a rendered config or is missing. */
function mergeFindings(catalog: Catalog, { pools, machineConfigs }: Snapshot, release: Release | undefined): Finding[] {
  const written = machineConfigs.filter(({ metadata }) => isAuthored(metadata) && !isHostConfig(metadata))
  const groups = pools.flatMap(({ value }) => (value ? [selectedBy(value, written, release)] : []))
  const inPools = new Set(groups.flat())
  const byRole = groupBy(
    written.filter((manifest) => !inPools.has(manifest)),
    ({ metadata, name }) => metadata.labels?.[KEYS.role] ?? name,
  )
  const ofWorker = written.filter(({ metadata }) => metadata.labels?.[KEYS.role] === 'worker')
  const ofMissingPools = [...byRole.values()].map((own) => [
    ...ofWorker,
    ...own.toSorted((a, b) => (a.name < b.name ? -1 : 1)),
  ])
  const findings = [...groups, ...ofMissingPools].flatMap((manifests) => {
    const parts = manifests.flatMap((manifest) => {
      const { model } = catalog.read(manifest)
      return model ? [{ manifest, model }] : []
    })
    const models = parts.map(({ model }) => model)
    return [
      ...lintPool(mergeModels(models, release), release),
      ...compressionMistakes(models, release),
      ...overrideFindings(parts, release),
    ]
  })
  return withFinalSeverity(
    firstOfEachFile(distinct([...findings, ...pools.flatMap(customPoolFindings)])),
    [...written, ...pools],
    catalog.options,
  )
}

/** A change may break a node only together with a MachineConfig that is in the cluster, and not in the files. */
function newMergeFindings(change: [State, State]): Finding[] {
  const [before = [], after = []] = change.map(({ catalog, release }) =>
    catalog.snapshot ? mergeFindings(catalog, catalog.snapshot, release) : [],
  )
  const keyOf = ({ object, message }: Finding): string => `${object} ${message}`
  const known = new Set(before.map(keyOf))
  return after.filter((found) => !known.has(keyOf(found))).map(asErrorIfMistake)
}

/** What a server does not look at: the MachineConfigs that no pool uses, and the notes of files and translations. */
function findingsBeyondServing(catalog: Catalog, specs: readonly Spec[], release: Release | undefined): Finding[] {
  const { snapshot } = catalog
  if (!snapshot) return []
  const findings = [
    ...snapshot.findings,
    ...snapshot.machineConfigs.filter(isAdminsOwn).flatMap((manifest) => catalog.read(manifest).findings),
    ...[...catalog.poolNames]
      .flatMap((pool) => catalog.config(pool).value?.findings ?? [])
      .filter(({ code }) => code === 'depends-on-release'),
    ...translationNotes(catalog, specs),
    ...mergeFindings(catalog, snapshot, release),
    ...emptyInputFindings(snapshot),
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
  const [cluster, usage, chosen] = await Promise.all([
    readClusterFacts(objects, { payloadVersion, readsServingSecret: true }),
    readUsage(objects, stateDir, (name) => catalog?.poolNames.has(name) ?? false, takenAt),
    options.policy ?? readDeployedPolicy(objects),
  ])
  const inputs = catalog ? await factsOf(catalog) : NO_INPUTS
  const beyondServing = catalog ? findingsBeyondServing(catalog, specs, cluster.release) : []
  const ofChange = options.change ? newMergeFindings(options.change) : []
  const facts: Facts = {
    ...inputs,
    ...cluster,
    findings: distinct([...inputs.findings, ...beyondServing, ...ofChange, ...chosen.findings]),
    now: takenAt ?? Date.now(),
    takenAt,
    usage,
    retired: retiredUnder(chosen.policy, usage.retired),
    policyFile: chosen.source,
    policyDoubt: chosen.doubt,
    change: options.change && reviewChange(...options.change),
  }
  return { facts, policy: chosen.policy }
}

export async function check(objects: Objects, catalog: Catalog | undefined, options: CheckOptions): Promise<Report> {
  const { facts, policy } = await gatherFacts(objects, catalog, options)
  return assess(facts, policy, options)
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
