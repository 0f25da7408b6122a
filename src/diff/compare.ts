import { isDeepStrictEqual } from 'node:util'
import { BUILT_IN_POOL_NAMES } from '../../schemas/kubernetes.js'
import { type Spec, SPECS } from '../../schemas/spec.js'
import { UserError, valueOrThrow } from '../core/errors.js'
import {
  distinct,
  needsAttention,
  newIn,
  ok,
  withRule,
  type Finding,
  type Problem,
  type Result,
} from '../core/finding.js'
import { digestOf } from '../core/json.js'
import { isSpec2 } from '../core/versions.js'
import { type Config, isConfig2 } from '../ignition/config.js'
import type { TranslationOptions } from '../ignition/context.js'
import { isHostConfig } from '../machineconfig/objects.js'
import { DAEMON_SPEC } from '../machineconfig/operator.js'
import { withFinalSeverity } from '../machineconfig/severity.js'
import { hostNameOf } from '../render/hosts/host-config.js'
import type { Change } from './changes.js'
import { effectOn, findingsOfPool, poolStateOf, type PoolState, type State } from './effect.js'
import { machineOf, type PoolSide } from './machine.js'
import { type OtherChange, otherChanges } from './other-inputs.js'
import { areServers, diffPool, type PoolDiff, withEffect } from './pool.js'
import { findingsOfObjects } from './rendered.js'
import type { Disclosure } from './secrets.js'
import type { Answered, Side } from './side.js'

export interface CompareOptions {
  disclosure: Disclosure
  pools?: string[]
  spec?: Spec
  host?: string
  translation: TranslationOptions
}

export interface HostDiff {
  host: string
  /** Beyond the changes of its pool. */
  changes: Change[]
}

export interface Comparison {
  different: boolean
  pools: PoolDiff[]
  hosts: HostDiff[]
  /** What the judge finds in the compared pools of NEW, and not in those of OLD. */
  findings: Finding[]
  /** Inputs that differ in a way that the compared configs do not show. */
  notCompared: string[]
  /** The objects that differ, and that the Machine Config Operator does not read. */
  notRead: string[]
}

/** The operator's spec first. A pool may need the newest spec 3, or spec 2 for partitions in sectors. */
const SPECS_TO_TRY = [DAEMON_SPEC, SPECS.at(-1), SPECS.findLast(isSpec2)].flatMap((spec) => spec ?? [])

function poolsToCompare(old: Side, next: Side, asked: string[] | undefined): string[] {
  const inUrl = old.onlyPool ?? next.onlyPool
  if (inUrl !== undefined) {
    if (asked?.some((pool) => pool !== inUrl))
      throw new UserError(`a URL names pool ${inUrl}, but --pool names another`)
    return [inUrl]
  }
  const known = [...new Set(asked ?? [...old.pools, ...next.pools])].toSorted()
  if ((old.bareConfig || next.bareConfig) && known.length !== 1) {
    throw new UserError('a bare Ignition config is compared with one pool; name that pool with --pool')
  }
  if (known.length > 0) return known
  return old.state?.documents && next.state?.documents ? [] : BUILT_IN_POOL_NAMES
}

async function answersIn(
  old: Side,
  next: Side,
  pool: string,
  spec: Spec,
  host: string | undefined,
): Promise<Result<[Answered, Answered], Problem>> {
  const before = await old.answer(pool, spec, host)
  if (!before.ok) return { ...before, detail: `in OLD, ${before.detail}` }
  const after = await next.answer(pool, spec, host)
  if (!after.ok) return { ...after, detail: `in NEW, ${after.detail}` }
  return ok([before.value, after.value])
}

const EXISTING_DISKS = 'the effect on existing partitions, which differs between spec 2 and spec 3 (see translate)'

function hasDisksInBothMajors(old: Config | undefined, next: Config | undefined): boolean {
  if (!old?.storage?.disks || !next?.storage?.disks) return false
  return isConfig2(old) !== isConfig2(next)
}

function poolSideOf({ kind, config }: Answered, options: CompareOptions): PoolSide {
  return { kind, machine: config && valueOrThrow(machineOf(config, options.translation)) }
}

interface Compared {
  diff: PoolDiff
  sides: [PoolSide, PoolSide]
}

function diffAnswers(
  scope: Pick<PoolDiff, 'pool' | 'spec'>,
  [before, after]: [Answered, Answered],
  options: CompareOptions,
): Compared {
  if (!before.config && !after.config) throw new UserError(`neither side has pool ${scope.pool}`)
  if (before.lacksHost && after.lacksHost) throw new UserError(`neither side has host ${options.host}`)
  const sides: Compared['sides'] = [poolSideOf(before, options), poolSideOf(after, options)]
  const diff = diffPool(scope, ...sides, options.disclosure)
  if (hasDisksInBothMajors(before.config, after.config)) diff.notCompared.push(EXISTING_DISKS)
  return { diff, sides }
}

async function comparePool(old: Side, next: Side, pool: string, options: CompareOptions): Promise<Compared> {
  let firstProblem: Problem | undefined
  for (const spec of options.spec ? [options.spec] : SPECS_TO_TRY) {
    const answers = await answersIn(old, next, pool, spec, options.host)
    if (answers.ok) return diffAnswers({ pool, spec }, answers.value, options)
    firstProblem ??= answers
    if (answers.code !== 'untranslatable') break
  }
  const subject = options.host === undefined ? `pool ${pool}` : `host ${options.host} in pool ${pool}`
  throw new UserError(`${subject} cannot be compared: ${firstProblem?.detail}`)
}

function withRunningNodes({ diff, sides }: Compared, old: Side, next: Side, others: OtherChange[]): PoolDiff {
  const { pool = '' } = diff
  if (areServers(sides) || old.bareConfig || next.bareConfig) return diff
  function stateOf({ state }: Side, { machine }: PoolSide): PoolState {
    const ofInputs = state && poolStateOf(state, pool)
    // What the operator cannot render may still be served.
    return { parts: [], rejections: [], ...ofInputs, spec: ofInputs?.spec ?? machine?.rendered?.spec }
  }
  const effect = effectOn(pool, stateOf(old, sides[0]), stateOf(next, sides[1]), others)
  const { snapshot, options } = next.state?.catalog ?? {}
  const refused = withFinalSeverity(effect.refused, snapshot?.machineConfigs ?? [], options ?? {})
  const holdsNothing = [old, next].every(({ state }) => state && poolStateOf(state, pool).parts.length === 0)
  // Every cluster has the built-in pools, even if only one side has an object for them.
  const shown = holdsNothing && BUILT_IN_POOL_NAMES.includes(pool) ? { ...diff, onlyIn: undefined, changes: [] } : diff
  return withEffect(shown, { ...effect, refused })
}

function changedHosts(old: State, next: State): string[] {
  const specsOf = ({ catalog }: State): Map<string, unknown> => {
    const configs = (catalog.snapshot?.machineConfigs ?? []).filter(({ metadata }) => isHostConfig(metadata))
    return new Map(configs.map((config) => [hostNameOf(config), config.value?.spec ?? config.digest]))
  }
  const [before, after] = [specsOf(old), specsOf(next)]
  const names = [...new Set([...before.keys(), ...after.keys()])].toSorted()
  return names.filter((name) => !isDeepStrictEqual(before.get(name), after.get(name)))
}

/** A host config names no pool, so it is compared on top of each. */
async function compareHost(
  old: Side,
  next: Side,
  host: string,
  pools: PoolDiff[],
  options: CompareOptions,
): Promise<HostDiff> {
  const changes = new Map<string, Change>()
  for (const { pool = '', changes: ofPool } of pools) {
    const known = new Set(ofPool.map(digestOf))
    const { diff } = await comparePool(old, next, pool, { ...options, host })
    for (const change of diff.changes) if (!known.has(digestOf(change))) changes.set(digestOf(change), change)
  }
  return { host, changes: [...changes.values()] }
}

export async function compare(old: Side, next: Side, options: CompareOptions): Promise<Comparison> {
  const { changes: others = [], unread: notRead = [] } =
    old.state && next.state ? otherChanges(old.state, next.state) : {}
  const pools: PoolDiff[] = []
  if (old.bareConfig && next.bareConfig) {
    const answered = (config: Config): Answered => ({ kind: 'ignition-file', config })
    pools.push(diffAnswers({}, [answered(old.bareConfig), answered(next.bareConfig)], options).diff)
  } else {
    for (const pool of poolsToCompare(old, next, options.pools)) {
      pools.push(withRunningNodes(await comparePool(old, next, pool, options), old, next, others))
    }
  }
  if (pools.length + others.length + notRead.length === 0)
    throw new UserError('neither side has a pool; check the paths')

  const hosts: HostDiff[] = []
  const hostNames = old.state && next.state && options.host === undefined ? changedHosts(old.state, next.state) : []
  for (const host of hostNames) hosts.push(await compareHost(old, next, host, pools, options))
  const different =
    others.length > 0 ||
    pools.some(({ onlyIn, objectsDiffer }) => onlyIn ?? objectsDiffer) ||
    [...pools, ...hosts].some(({ changes }) => changes.length > 0)
  const findingsOf = ({ state }: Side): Finding[] =>
    state ? [...pools.flatMap(({ pool = '' }) => findingsOfPool(state.catalog, pool)), ...findingsOfObjects(state)] : []
  const findings = distinct(newIn(findingsOf(next), findingsOf(old)))
    .filter(needsAttention)
    .map(withRule)
  return { different, pools, hosts, findings, notCompared: others.map(({ sentence }) => sentence), notRead }
}
