// What a change does to the running nodes of a pool.
import { isDeepStrictEqual } from 'node:util'
import {
  BUILT_IN_POOL_NAMES,
  KEYS,
  type MachineConfig,
  type MachineConfigSpec,
  type Pool,
} from '../../schemas/kubernetes.js'
import { below, describe, finding, isError, newIn, strictly, type Finding, type Place } from '../core/finding.js'
import { canonical, digestOf, valueAt } from '../core/json.js'
import type { Release } from '../core/versions.js'
import type { Manifest } from '../kubernetes/manifest.js'
import { fieldsOf } from '../kubernetes/objects.js'
import { selectedBy } from '../machineconfig/merge.js'
import { specAsTheOperatorRenders } from '../machineconfig/operator-view.js'
import { changesTheOperatorRefuses, FORCE_FILE, maxUnavailableOf } from '../machineconfig/running-pool.js'
import type { FileChange } from '../operator/files.js'
import { poolOfRole } from '../operator/reach.js'
import { Catalog } from '../render/catalog.js'
import { renderedConfigOf } from '../sources/recipe.js'
import { isBuiltIn, knownPoolsOf } from '../sources/snapshot.js'
import { type DisruptionPolicy, type NodeUpdate, nodeUpdateOf, rebootFor, refusedFor } from './disruption.js'
import { withoutEmptyFields } from './fields.js'
import { withoutDefaults } from './machine.js'
import { otherChanges, reaches, type FileInputs, type OtherChange } from './other-inputs.js'
import { poolsNamedIn, renderedChange } from './rendered.js'

/** The inputs of one side, and what they tell of the cluster that runs them. */
export interface State extends FileInputs {
  release?: Release
  policy?: DisruptionPolicy
  /** The changes to storage that the cluster allows. */
  overrides?: string[]
  /** Why the policy may be another. */
  policyDoubt?: string
  isSingleNode: boolean
  layeredPools: string[]
  /** For a cluster that files are applied to: its users' MachineConfigs that the files lack. */
  onlyInCluster?: string[]
}

export interface Disruption extends NodeUpdate {
  /** False if only a cluster can tell. The action is then the worst that can happen. */
  certain: boolean
  /** For `refused`: only an object beside the pool's MachineConfigs is refused, so the pool stays as it is. */
  staysHealthy?: boolean
  nodes?: number
  /** A percentage stays one while the number of nodes is not known. */
  maxUnavailable?: number | string
  paused?: boolean
}

export interface Effect {
  /** Whether the operator would roll out a new rendered config. Undefined if that cannot be told. */
  updatesNodes?: boolean
  /** Set if objects that the operator renders for the pool differ, such as a KubeletConfig. */
  objectsDiffer?: true
  /** Changes that the operator refuses on a running pool. */
  refused: Finding[]
  disruption: Disruption
}

/** What one side has for a pool. A server gives only the spec. */
export interface PoolState {
  state?: State
  pool?: Manifest<Pool>
  parts: Manifest<MachineConfig>[]
  /** The pool's rendered config, as the operator makes it. Undefined if it cannot be made. */
  spec: MachineConfigSpec | undefined
  /** The rendered config that the pool names. */
  running?: MachineConfigSpec
  /** It is a custom pool that this side does not have. */
  isAbsent?: boolean
  /** What the operator rejects, whatever the pool had before. */
  rejections: Finding[]
}

/** What the judge finds in the config that a pool is served, or else in what admins wrote for it. */
export function findingsOfPool(catalog: Catalog, name: string): Finding[] {
  const pool = catalog.snapshot?.recipeFor(name).value ?? catalog.asWritten().find((written) => written.pool === name)
  return pool ? catalog.judge(pool).findings : []
}

/** A cluster has pools that a repository lacks, so a role stands for the pool of its name. */
export function poolStateOf(state: State, name: string): PoolState {
  const { catalog, release } = state
  const { pools = [], machineConfigs = [], findings = [] } = catalog.snapshot ?? {}
  const pool = pools.find((candidate) => candidate.name === name)
  const value = pool?.value ?? poolOfRole(name)
  const recipe = catalog.snapshot?.recipeFor(name).value
  const parts = recipe?.parts ?? selectedBy(value, machineConfigs, release)
  const rejections = findingsOfPool(catalog, name).filter(({ code }) => code === 'operator-rejects')
  const inputErrors = [findings, ...[pool, ...parts].map((manifest) => manifest?.findings ?? [])].flat().filter(isError)
  if (!recipe && inputErrors.length > 0) return { state, pool, parts: [], spec: undefined, rejections }

  const running = machineConfigs.find((part) => part.name === renderedConfigOf(value, 'files'))?.value?.spec
  const isMerged = !recipe?.rendered && parts.length > 0
  const spec = isMerged
    ? specAsTheOperatorRenders(recipe ?? { pool: name, parts, controller: undefined, release })
    : (running ?? {})
  const isAbsent = !pool && parts.length === 0 && !BUILT_IN_POOL_NAMES.includes(name)
  return { state, pool, parts, spec, running, isAbsent, rejections }
}

/** The entries that cause a refusal. If none is new, the MachineConfigs that lost one, or that were deleted. */
function placesOf(field: string, { parts: before }: PoolState, { parts: after }: PoolState): Place[] {
  const path = field.split('.')
  const entriesOf = (part: Manifest<MachineConfig> | undefined): unknown[] => [valueAt(part?.value, path) || []].flat()
  const known = new Set(before.flatMap(entriesOf).map(digestOf))
  const isCause = (entry: unknown): boolean =>
    path.at(-1) === 'files' ? fieldsOf(entry).path === FORCE_FILE : !known.has(digestOf(entry))
  const added = after.flatMap((part) => {
    const index = entriesOf(part).findIndex(isCause)
    return index < 0 ? [] : [below(part.place, ...path, index)]
  })
  if (added.length > 0) return added
  return before.flatMap((part) => {
    const successor = after.find(({ name }) => name === part.name)
    return isDeepStrictEqual(entriesOf(part), entriesOf(successor)) ? [] : [below((successor ?? part).place, ...path)]
  })
}

function located(found: Finding, old: PoolState, next: PoolState): Finding[] {
  const places = placesOf(found.path ?? '', old, next)
  if (places.length === 0) return [found]
  return places.map(({ file, object, lineOf, path }) => ({ ...found, file, line: lineOf?.(path), object }))
}

/** The operator names a rendered config by a hash of this, so any change to it updates every node. */
const renderedBytes = (spec: MachineConfigSpec): unknown => canonical(withoutEmptyFields(withoutDefaults(spec)))

interface Outcome extends Omit<Effect, 'disruption'> {
  update: NodeUpdate
  /** What may make it worse. */
  doubts: string[]
}

const NOTHING: Outcome = { update: { action: 'none', drain: false, causes: [] }, refused: [], doubts: [] }

function outcomeOf(name: string, old: PoolState, next: PoolState, rendered: FileChange[]): Outcome {
  if (Boolean(old.isAbsent) !== Boolean(next.isAbsent)) return { ...NOTHING, doubts: ['a pool that only one side has'] }
  const rejections = next.rejections.map(({ message }) => message)
  if (!old.spec || !next.spec) {
    const [before, after] = [old, next].map(({ parts }) => parts.map(({ digest }) => digest).join())
    if (before && before === after && rendered.length === 0) return { ...NOTHING, updatesNodes: false }
    if (rejections.length > 0) return { ...NOTHING, update: refusedFor(rejections) }
    return { ...NOTHING, doubts: ['a config that cannot be rendered'] }
  }
  const isSame = isDeepStrictEqual(renderedBytes(old.spec), renderedBytes(next.spec))
  if (isSame && rendered.length === 0) return { ...NOTHING, updatesNodes: false }

  // What NEW does not say stays as the cluster has it.
  const known = <Key extends keyof State>(key: Key): State[Key] | undefined => next.state?.[key] ?? old.state?.[key]
  const refusalsOf = (from: MachineConfigSpec, to: MachineConfigSpec): Finding[] =>
    changesTheOperatorRefuses(from, to, known('release'), known('overrides'))
  // If the operator has refused OLD, the nodes still run what it rendered last, and NEW may be the repair.
  const before = old.running && refusalsOf(old.running, old.spec).length > 0 ? old.running : old.spec
  const refused = refusalsOf(before, next.spec)
  const objections = [...refused.map(({ message }) => message), ...rejections]
  const isLayered = [old, next].some(({ state }) => state?.layeredPools.includes(name))
  return {
    updatesNodes: true,
    refused: refused.flatMap((found) => located(found, old, next)),
    update:
      objections.length > 0
        ? refusedFor(objections)
        : nodeUpdateOf(before, next.spec, { release: known('release'), policy: known('policy'), rendered }),
    doubts: [known('policyDoubt') ?? [], isLayered ? "the pool's layered image" : []].flat(),
  }
}

function paceOf(old: PoolState, next: PoolState): Partial<Disruption> {
  const pool = [next.pool, old.pool].find((candidate) => candidate && !isBuiltIn(candidate))?.value
  if (!pool) return {}
  const nodes = (old.pool?.value?.status ?? pool.status)?.machineCount
  const maxUnavailable = nodes === undefined ? (pool.spec?.maxUnavailable ?? 1) : maxUnavailableOf(pool, nodes)
  return { nodes, maxUnavailable, paused: pool.spec?.paused }
}

/** `others` are the inputs that differ beside the pools' configs. */
export function effectOn(name: string, old: PoolState, next: PoolState, others: OtherChange[]): Effect {
  const { files, refusals } =
    old.state && next.state ? renderedChange(old.state, next.state, name, next.parts) : { files: [], refusals: [] }
  const sure = files.filter(({ isSure }) => isSure)
  const { update: least, doubts: ofConfig, ...ofOutcome } = outcomeOf(name, old, next, sure)
  const effect = files.length + refusals.length > 0 ? { ...ofOutcome, objectsDiffer: true as const } : ofOutcome
  const pace = paceOf(old, next)
  const pools = knownPoolsOf([old, next].flatMap(({ state }) => state?.catalog.snapshot?.pools ?? []))
  const reaching = others.filter((change) => reaches(change, name, pools))
  const upgrades = reaching.filter(({ isUpgrade }) => isUpgrade).map(({ subject }) => subject)
  const update =
    upgrades.length > 0 && least.action !== 'refused'
      ? rebootFor([...upgrades, ...(least.action === 'reboot' ? least.causes : [])])
      : least

  const doubts = [...ofConfig, ...reaching.map(({ subject }) => subject)]
  if (old.pool?.value?.spec?.paused && !pace.paused) doubts.push('the updates that waited while the pool was paused')
  const most = doubts.length > 0 ? rebootFor([]) : outcomeOf(name, old, next, files).update
  const isNoWorse = ({ action, drain, steps }: NodeUpdate): boolean =>
    action === update.action && drain === update.drain && isDeepStrictEqual(steps, update.steps)
  const certain = update.action === 'reboot' || update.action === 'refused' || isNoWorse(most)
  if (certain && update.action === 'none' && refusals.length > 0) {
    return { ...effect, disruption: { ...refusedFor(refusals), certain, staysHealthy: true, ...pace } }
  }
  const unsure = files.filter(({ isSure }) => !isSure).flatMap(({ subjects }) => subjects)
  const worst = certain ? update : { ...most, causes: [...new Set([...doubts, ...unsure])] }
  const drain = worst.drain && !old.state?.isSingleNode && !next.state?.isSingleNode
  return { ...effect, disruption: { ...worst, drain, certain, ...pace } }
}

/** What a change does to each pool. It holds no contents of a config. */
export interface Review {
  pools: { cluster?: string; pool: string; disruption: Disruption }[]
  /** Those that the base has too. They fail nothing. */
  olderFindings?: Finding[]
  notCompared: string[]
  /** The objects that differ, and that the Machine Config Operator does not read. */
  notRead: string[]
}

/** The pools that a change may concern. A cluster has pools that a repository lacks, and knows only by their roles. */
function poolsOfChange(old: State, next: State, others: OtherChange[]): string[] {
  const names = [old, next].flatMap((state) => [
    ...state.catalog.poolNames,
    ...(state.catalog.snapshot?.machineConfigs ?? []).flatMap(({ metadata }) => metadata.labels?.[KEYS.role] ?? []),
    ...poolsNamedIn(state),
  ])
  return [...new Set([...names, ...others.flatMap(({ roles = BUILT_IN_POOL_NAMES }) => roles)])].sort()
}

const TO_PASS_ANYWAY = 'If this change repairs the base, review it yourself and add --ignore not-checked.'

const unreadIn = ({ catalog }: State): Finding[] => (catalog.snapshot?.findings ?? []).filter(isError)

/** A file that is still unreadable has its own error. */
function unreadBase(old: State, next: State): Finding[] {
  const still = new Set(unreadIn(next).map(({ file }) => file))
  return unreadIn(old)
    .filter(({ file }) => !still.has(file))
    .map((found) => {
      const message = `the base cannot be read, so the change is not judged: ${describe(found)}`
      return finding('error', 'not-checked', message, undefined, `Skip that path with --exclude. ${TO_PASS_ANYWAY}`)
    })
}

function onlyInClusterSentences({ onlyInCluster: names = [] }: State): string[] {
  if (names.length === 0) return []
  return [`MachineConfig ${names.join(', ')}, which only the cluster has; pruning one can reboot its pools`]
}

/** The findings are what the operator refuses of NEW, and did not of OLD. */
export function reviewChange(old: State, next: State): { review: Review; findings: Finding[] } {
  const { changes: others, unread: notRead } = otherChanges(old, next)
  const notCompared = [...others.map(({ sentence }) => sentence), ...onlyInClusterSentences(old)]
  const review: Review = { pools: [], notCompared, notRead }
  const findings = unreadBase(old, next)
  for (const pool of poolsOfChange(old, next, others)) {
    const [before, after] = [poolStateOf(old, pool), poolStateOf(next, pool)]
    const { refused, disruption, updatesNodes } = effectOn(pool, before, after, others)
    // What else a pool selects is not known from its role alone.
    if (before.pool || after.pool || disruption.action !== 'none') review.pools.push({ pool, disruption })
    findings.push(...[...refused, ...newIn(after.rejections, before.rejections)].map(strictly(true)))
    if (!before.spec && updatesNodes === undefined && unreadIn(old).length === 0) {
      const message = `the base of pool ${pool} cannot be rendered, so the change to it is not judged`
      findings.push(finding('error', 'not-checked', message, undefined, `Run check on the base. ${TO_PASS_ANYWAY}`))
    }
  }
  return { review, findings }
}
