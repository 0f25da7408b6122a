import { isDeepStrictEqual } from 'node:util'
import { BUILT_IN_POOL_NAMES, type MachineConfig } from '../../schemas/kubernetes.js'
import type { Spec } from '../../schemas/spec.js'
import type { Finding } from '../core/finding.js'
import { isObject } from '../core/json.js'
import { isOlder, isSpec2 } from '../core/specs.js'
import { changesTheOperatorRefuses } from '../machineconfig/running-pool.js'
import { KUBECONFIG_PATH } from '../sources/file-source.js'
import { CURRENT_CONFIG, type Machine } from './answer.js'
import { changesBetween, type Change, type Disclosure } from './changes.js'
import type { Item } from './machine.js'

export type Origin = 'manifests' | 'ignition-file' | 'our-server' | 'go-server'

/** What one side has for a pool. */
export interface PoolSide {
  origin: Origin
  /** Undefined if this side has no such pool. */
  machine: Machine | undefined
}

export interface PoolDiff {
  /** Undefined when two bare Ignition configs are compared. */
  pool?: string
  spec?: Spec
  onlyIn?: 'old' | 'new'
  changes: Change[]
  /** Whether the operator would roll out a new rendered config. Undefined if a side embeds no MachineConfig. */
  updatesNodes?: boolean
  /** Changes that the operator refuses on a running pool. */
  refused: Finding[]
  /** What was left out of the comparison, and why. */
  notCompared: string[]
}

/** Leaves something out of a machine, because a difference in it would be expected. */
interface Allowance {
  applies: boolean
  reason: string
  adjust: (item: Item) => Item[]
}

const isKubeconfig = ({ kind, name }: Item): boolean => kind === 'file' && name === KUBECONFIG_PATH
const isCurrentConfig = ({ kind, name }: Item): boolean => kind === CURRENT_CONFIG.kind && name === CURRENT_CONFIG.name
const isEmptyDropIn = ({ kind, contents }: Item): boolean => kind === 'drop-in' && contents?.length === 0
const leaveOut =
  (test: (item: Item) => boolean) =>
  (item: Item): Item[] =>
    test(item) ? [] : [item]

function withKernelArgumentsOnce(item: Item): Item[] {
  const kernelArguments = item.fields.get('kernelArguments')
  if (!Array.isArray(kernelArguments)) return [item]
  return [{ ...item, fields: new Map(item.fields).set('kernelArguments', [...new Set(kernelArguments)]) }]
}

function allowancesFor(sides: PoolSide[], spec: Spec | undefined): Allowance[] {
  const hasGoServer = sides.some(({ origin }) => origin === 'go-server')
  const lacksKubeconfig = ({ origin, machine }: PoolSide): boolean =>
    origin === 'manifests' && !machine?.items.some(isKubeconfig)
  return [
    {
      applies: sides.some(lacksKubeconfig),
      reason: "the node's kubeconfig, which manifests do not hold (see --bootstrap-kubeconfig and --apiserver-url)",
      adjust: leaveOut(isKubeconfig),
    },
    {
      applies: hasGoServer && spec !== undefined && isSpec2(spec),
      reason: 'empty drop-ins, which the Go server sends in a form that spec 2 Ignition skips',
      adjust: leaveOut(isEmptyDropIn),
    },
    {
      applies: hasGoServer && spec !== undefined && isOlder(spec, '3.3.0'),
      reason: 'repeats of a kernel argument, which the Go server adds again at each request',
      adjust: withKernelArgumentsOnce,
    },
  ].filter(({ applies }) => applies)
}

/** The operator writes out empty fields that a manifest leaves out. */
function withoutEmptyFields(value: unknown): unknown {
  if (Array.isArray(value)) return value.length > 0 ? value.map(withoutEmptyFields) : undefined
  if (!isObject(value)) return value === '' ? undefined : value
  const fields = Object.entries(value).map(([key, field]) => [key, withoutEmptyFields(field)])
  const filled = fields.filter(([, field]) => field !== undefined)
  return filled.length > 0 ? Object.fromEntries(filled) : undefined
}

/** The operator names a rendered config by a hash of this, so any change to it updates every node. */
function renderedBytes({ spec = {} }: MachineConfig): unknown {
  const kernelType = spec.kernelType === 'default' ? undefined : spec.kernelType
  return withoutEmptyFields({ ...spec, fips: spec.fips || undefined, kernelType })
}

function effectOnRunningNodes(
  pool: string | undefined,
  old: Machine | undefined,
  next: Machine | undefined,
): Pick<PoolDiff, 'updatesNodes' | 'refused'> {
  if (old?.rendered && next?.rendered) {
    const updatesNodes = !isDeepStrictEqual(renderedBytes(old.rendered), renderedBytes(next.rendered))
    return {
      updatesNodes,
      refused: updatesNodes ? changesTheOperatorRefuses(old.rendered.spec, next.rendered.spec) : [],
    }
  }
  // A cluster has these pools whether or not a repository has MachineConfigs for them.
  if ((!old || !next) && BUILT_IN_POOL_NAMES.includes(pool ?? '')) {
    return { updatesNodes: true, refused: changesTheOperatorRefuses(old?.rendered?.spec, next?.rendered?.spec) }
  }
  return { refused: [] }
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
  const comparesNames = [old, next].every(({ origin }) => origin === 'our-server' || origin === 'go-server')
  const comparedItems = ({ machine }: PoolSide): Item[] =>
    (machine?.items ?? []).filter((item) => comparesNames || !isCurrentConfig(item))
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
  return {
    pool,
    spec,
    onlyIn: onlyIn(old, next),
    changes,
    ...effectOnRunningNodes(pool, old.machine, next.machine),
    notCompared,
  }
}
