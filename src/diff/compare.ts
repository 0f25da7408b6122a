import { BUILT_IN_POOL_NAMES } from '../../schemas/kubernetes.js'
import { type Spec, SPECS } from '../../schemas/spec.js'
import { UserError, valueOrThrow } from '../core/errors.js'
import type { Problem } from '../core/problem.js'
import { ok, type Result } from '../core/result.js'
import { isSpec2 } from '../core/specs.js'
import { type Config, isConfig2 } from '../ignition/config.js'
import type { TranslationOptions } from '../ignition/context.js'
import { DAEMON_SPEC } from '../machineconfig/operator.js'
import { machineOf, type PoolSide } from './machine.js'
import { otherChanges } from './other-inputs.js'
import { diffPool, type PoolDiff } from './pool.js'
import type { Disclosure } from './secrets.js'
import type { Answered, Side } from './side.js'

export interface CompareOptions {
  disclosure: Disclosure
  pools?: string[]
  spec?: Spec
  host?: string
  translation: TranslationOptions
}

export interface Comparison {
  different: boolean
  pools: PoolDiff[]
  /** Inputs that differ in a way that the compared configs do not show. */
  notCompared: string[]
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
  return old.files && next.files ? [] : BUILT_IN_POOL_NAMES
}

async function answersIn(
  old: Side,
  next: Side,
  pool: string,
  spec: Spec,
): Promise<Result<[Answered, Answered], Problem>> {
  const before = await old.answer(pool, spec)
  if (!before.ok) return { ...before, detail: `in OLD, ${before.detail}` }
  const after = await next.answer(pool, spec)
  if (!after.ok) return { ...after, detail: `in NEW, ${after.detail}` }
  return ok([before.value, after.value])
}

const EXISTING_DISKS = 'the effect on existing partitions, which differs between spec 2 and spec 3 (see translate)'

function hasDisksInBothMajors(old: Config | undefined, next: Config | undefined): boolean {
  if (!old?.storage?.disks || !next?.storage?.disks) return false
  return isConfig2(old) !== isConfig2(next)
}

function diffAnswers(
  scope: Pick<PoolDiff, 'pool' | 'spec'>,
  [before, after]: [Answered, Answered],
  options: CompareOptions,
): PoolDiff {
  if (!before.config && !after.config) throw new UserError(`neither side has pool ${scope.pool}`)
  if (before.lacksHost && after.lacksHost) throw new UserError(`neither side has host ${options.host}`)
  const sideOf = ({ kind, config, operatorSpec }: Answered): PoolSide => {
    const machine = config && valueOrThrow(machineOf(config, options.translation))
    return { kind, machine, renderedSpec: operatorSpec ?? machine?.rendered?.spec }
  }
  const diff = diffPool(scope, sideOf(before), sideOf(after), options.disclosure)
  return hasDisksInBothMajors(before.config, after.config)
    ? { ...diff, notCompared: [...diff.notCompared, EXISTING_DISKS] }
    : diff
}

async function comparePool(old: Side, next: Side, pool: string, options: CompareOptions): Promise<PoolDiff> {
  let firstProblem: Problem | undefined
  for (const spec of options.spec ? [options.spec] : SPECS_TO_TRY) {
    const answers = await answersIn(old, next, pool, spec)
    if (answers.ok) return diffAnswers({ pool, spec }, answers.value, options)
    firstProblem ??= answers
    if (answers.code !== 'untranslatable') break
  }
  throw new UserError(`pool ${pool} cannot be compared: ${firstProblem?.detail}`)
}

export async function compare(old: Side, next: Side, options: CompareOptions): Promise<Comparison> {
  const pools: PoolDiff[] = []
  if (old.bareConfig && next.bareConfig) {
    const answered = (config: Config): Answered => ({ kind: 'ignition-file', config })
    pools.push(diffAnswers({}, [answered(old.bareConfig), answered(next.bareConfig)], options))
  } else {
    for (const pool of poolsToCompare(old, next, options.pools)) pools.push(await comparePool(old, next, pool, options))
  }
  const notCompared = old.files && next.files ? otherChanges(old.files, next.files, options.host) : []
  if (pools.length + notCompared.length === 0) throw new UserError('neither side has a pool; check the paths')
  const different = notCompared.length > 0 || pools.some(({ changes, onlyIn }) => changes.length > 0 || onlyIn)
  return { different, pools, notCompared }
}
