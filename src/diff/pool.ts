import { isDeepStrictEqual } from 'node:util'
import type { Spec } from '../../schemas/spec.js'
import { UNIT_DIRECTORY } from '../ignition/paths.js'
import { allowancesFor } from './allowances.js'
import { type Change, changesBetween } from './changes.js'
import type { Effect } from './effect.js'
import type { Item } from './items.js'
import { CURRENT_CONFIG, type PoolSide, type SideKind } from './machine.js'
import type { Disclosure } from './secrets.js'

/** Two servers are two views of one pool, and a bare config belongs to none, so these have no effect on running nodes. */
export interface PoolDiff extends Partial<Effect> {
  /** Undefined when two bare Ignition configs are compared. */
  pool?: string
  spec?: Spec
  onlyIn?: 'old' | 'new'
  changes: Change[]
  /** What was left out of the comparison, and why. */
  notCompared: string[]
}

const COMES_FROM_AN_OBJECT = / \(from .*\)$|^(the|an) upgrade/

const isCurrentConfig = ({ kind, name }: Item): boolean => kind === CURRENT_CONFIG.kind && name === CURRENT_CONFIG.name

// A node whose config name differs is Degraded, so between two servers that is a real difference.
export const areServers = (sides: { kind: SideKind }[]): boolean =>
  sides.every(({ kind }) => kind === 'our-server' || kind === 'go-server')

/** What the daemon would call a change: a file, a unit with its drop-ins, a user, or a setting of the MachineConfig. */
function causesIn({ kind, name, fields }: Change): string[] {
  if (kind === 'drop-in') return [`unit ${name.slice(0, name.lastIndexOf('.d/'))}`, `file ${UNIT_DIRECTORY}/${name}`]
  return kind === 'settings' ? fields.map(({ field }) => field) : [`${kind} ${name}`]
}

/** Says which causes make the same machine, since no change below shows them. */
export function withEffect(diff: PoolDiff, effect: Effect): PoolDiff {
  const { action, certain, causes } = effect.disruption
  if (!certain || action === 'refused') return { ...diff, ...effect }
  const shown = new Set(diff.changes.flatMap(causesIn))
  const marked = causes.map((cause) =>
    shown.has(cause) || COMES_FROM_AN_OBJECT.test(cause)
      ? cause
      : `${cause} (the same on a node, but written differently)`,
  )
  return { ...diff, ...effect, disruption: { ...effect.disruption, causes: marked } }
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
  const comparedItems = ({ machine }: PoolSide): Item[] =>
    (machine?.items ?? []).filter((item) => areServers([old, next]) || !isCurrentConfig(item))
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
  return { pool, spec, onlyIn: onlyIn(old, next), changes, refused: [], notCompared }
}
