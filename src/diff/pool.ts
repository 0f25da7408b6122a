import { isDeepStrictEqual } from 'node:util'
import { BUILT_IN_POOL_NAMES, type MachineConfigSpec } from '../../schemas/kubernetes.js'
import type { Spec } from '../../schemas/spec.js'
import type { Finding } from '../core/finding.js'
import { changesTheOperatorRefuses } from '../machineconfig/running-pool.js'
import { allowancesFor } from './allowances.js'
import { type Change, changesBetween } from './changes.js'
import { withoutEmptyFields } from './fields.js'
import type { Item } from './items.js'
import { CURRENT_CONFIG, type PoolSide, withoutDefaults } from './machine.js'
import type { Disclosure } from './secrets.js'

export interface PoolDiff {
  /** Undefined when two bare Ignition configs are compared. */
  pool?: string
  spec?: Spec
  onlyIn?: 'old' | 'new'
  changes: Change[]
  /** Whether the operator would roll out a new rendered config. Undefined for two servers, and for a bare config. */
  updatesNodes?: boolean
  /** Changes that the operator refuses on a running pool. */
  refused: Finding[]
  /** What was left out of the comparison, and why. */
  notCompared: string[]
}

const isCurrentConfig = ({ kind, name }: Item): boolean => kind === CURRENT_CONFIG.kind && name === CURRENT_CONFIG.name

/** The operator names a rendered config by a hash of this, so any change to it updates every node. */
const renderedBytes = (spec: MachineConfigSpec = {}): unknown => withoutEmptyFields(withoutDefaults(spec))

function effectOnRunningNodes(
  pool: string | undefined,
  old: PoolSide,
  next: PoolSide,
): Pick<PoolDiff, 'updatesNodes' | 'refused'> {
  const before = old.renderedSpec
  const after = next.renderedSpec
  // A cluster has these pools whether or not a repository has MachineConfigs for them.
  const isBuiltIn = BUILT_IN_POOL_NAMES.includes(pool ?? '')
  const isKnown = (side: PoolSide): boolean => (side.machine ? side.renderedSpec !== undefined : isBuiltIn)
  if (!isKnown(old) || !isKnown(next)) return { refused: [] }
  const updatesNodes = !isDeepStrictEqual(renderedBytes(before), renderedBytes(after))
  return { updatesNodes, refused: updatesNodes ? changesTheOperatorRefuses(before, after) : [] }
}

function onlyIn(old: PoolSide, next: PoolSide): PoolDiff['onlyIn'] {
  if (!old.machine) return 'new'
  return next.machine ? undefined : 'old'
}

export function diffPool(
  { pool, spec }: Pick<PoolDiff, 'pool' | 'spec'>,
  old: PoolSide,
  next: PoolSide,
  disclosure: Disclosure,
): PoolDiff {
  // A node whose config name differs is Degraded, so between two servers that is a real difference.
  const areServers = [old, next].every(({ kind }) => kind === 'our-server' || kind === 'go-server')
  const comparedItems = ({ machine }: PoolSide): Item[] =>
    (machine?.items ?? []).filter((item) => areServers || !isCurrentConfig(item))
  let before = comparedItems(old)
  let after = comparedItems(next)
  let changes = changesBetween(before, after, disclosure)
  const notCompared: string[] = []
  for (const { adjust, reason } of allowancesFor([old, next], spec)) {
    before = before.flatMap(adjust)
    after = after.flatMap(adjust)
    const remaining = changesBetween(before, after, disclosure)
    if (!isDeepStrictEqual(remaining, changes)) notCompared.push(reason)
    changes = remaining
  }
  // Two servers are two views of one pool, not a change to it.
  const effect = areServers ? { refused: [] } : effectOnRunningNodes(pool, old, next)
  return { pool, spec, onlyIn: onlyIn(old, next), changes, ...effect, notCompared }
}
