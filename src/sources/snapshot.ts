// The one path from objects to a Snapshot.
import { BUILT_IN_POOL_NAMES, KEYS, type MachineConfig, type Pool } from '../../schemas/kubernetes.js'
import type { Outage } from '../core/errors.js'
import { type Finding, finding, type Problem, type Result } from '../core/finding.js'
import { digestOf } from '../core/json.js'
import type { Release } from '../core/versions.js'
import { some } from '../core/wording.js'
import { isForAnOperator } from '../kubernetes/kinds.js'
import type { Manifest } from '../kubernetes/manifest.js'
import { type IsNeeded, needed, type Objects } from '../kubernetes/objects.js'
import {
  CONTROLLER_CONFIGS,
  isAuthored,
  isControlPlane,
  isHostConfig,
  isRendered,
  MACHINE_CONFIGS,
  poolOfRendered,
  POOLS,
} from '../machineconfig/objects.js'
import { poolOfRole, type KnownPool } from '../operator/reach.js'
import { settleDuplicates } from './duplicates.js'
import { readLayering } from './layering.js'
import { leftOutFindings } from './left-out.js'
import { KUBECONFIG_PATH, type NodeFiles } from './node-files.js'
import { type Inputs, isMerged, type Recipe, recipeFor, renderedConfigOf, sharedKeyOf } from './recipe.js'

/** All inputs at one moment. It is never changed: a source replaces it. */
export interface Snapshot {
  pools: Manifest<Pool>[]
  /** Rendered configs and host configs are among them. */
  machineConfigs: Manifest<MachineConfig>[]
  /** What belongs to no one object. An error here is a file that might hold anything. */
  findings: Finding[]
  /** The release whose operator is imitated. */
  release?: Release
  /** Picks a pool's inputs. */
  recipeFor: (pool: string) => Result<Recipe, Problem>
}

/** Where inputs come from. A source keeps itself up to date until it is closed. */
export interface Source {
  /** Undefined until the inputs are loaded. The same object for as long as nothing changes. */
  snapshot: () => Snapshot | undefined
  /** Set while the snapshot may be out of date. */
  outage: () => Outage | undefined
  close: () => void
}

export interface SnapshotOptions {
  /** Add `master` and `worker` where MachineConfigs in files have those roles, and the files have no such pool. */
  assumesPools?: 'missing' | 'if-none'
  /** Merge each pool's MachineConfigs, in place of the rendered config that it names. */
  rerender?: boolean
  /** The release whose operator is imitated. */
  release?: Release
  /** Look for layered images, which matter only to a node that is served. */
  findsImages?: boolean
  /** A server in a cluster does not warn of what a rendered config lacks, since every rollout has some. */
  expectsRollouts?: boolean
}

/** Every cluster has these pools, so a repository of MachineConfigs rarely holds them. */
function builtInPool(name: string): Manifest<Pool> {
  const value = poolOfRole(name)
  const place = { object: `the built-in MachineConfigPool ${name}`, path: [] }
  return { name, metadata: value.metadata, place, findings: [], value, digest: digestOf(value) }
}

const BUILT_IN_POOLS = BUILT_IN_POOL_NAMES.map(builtInPool)

export const isBuiltIn = (pool: Manifest<Pool>): boolean => BUILT_IN_POOLS.includes(pool)

/** A pool without any selector is a patch, as for maxUnavailable, of the pool that the cluster has. */
function withUsualSelectors(pool: Manifest<Pool>): Manifest<Pool> {
  const { value, name } = pool
  if (!value || value.spec?.machineConfigSelector || value.spec?.nodeSelector || renderedConfigOf(value, 'files'))
    return pool
  const roles = isControlPlane(name) ? [name] : ['worker', name]
  const machineConfigSelector = { matchExpressions: [{ key: KEYS.role, operator: 'In' as const, values: roles }] }
  return { ...pool, value: { ...value, spec: { ...poolOfRole(name).spec, ...value.spec, machineConfigSelector } } }
}

/** A rendered config by itself stands for the pool that it was made for. */
function poolOfLoneConfig([only, another]: Manifest<MachineConfig>[]): Manifest<Pool>[] {
  const name = only && !another && isRendered(only.metadata) ? poolOfRendered(only.metadata) : undefined
  if (!only || name === undefined) return []
  const configuration = { name: only.name }
  const value = { metadata: { name }, spec: { configuration }, status: { configuration } }
  return [
    {
      name,
      metadata: value.metadata,
      place: { object: `the pool of ${only.name}`, path: [] },
      findings: [],
      value,
      digest: digestOf(value),
    },
  ]
}

/** Every pool that a cluster is known or sure to have. */
export const knownPoolsOf = (pools: Manifest<Pool>[]): KnownPool[] =>
  [...pools, ...BUILT_IN_POOLS.filter(({ name }) => pools.every((pool) => pool.name !== name))].flatMap((pool) =>
    pool.value ? [{ value: pool.value, isAssumed: isBuiltIn(pool) }] : [],
  )

/** The built-in pools that the inputs have something for, and that are not among those given. */
function builtInPoolsFor(
  machineConfigs: Manifest<MachineConfig>[],
  given: Manifest<Pool>[],
  wantsAll: boolean,
): Manifest<Pool>[] {
  const ofPools = machineConfigs.filter(({ metadata }) => !isHostConfig(metadata))
  const roles = new Set(ofPools.map(({ metadata }) => metadata.labels?.[KEYS.role]))
  return BUILT_IN_POOLS.filter(({ name }) => (wantsAll || roles.has(name)) && !given.some((pool) => pool.name === name))
}

export function snapshotOf(inputs: Inputs): Snapshot {
  const { pools, machineConfigs, findings, release } = inputs
  const shared = sharedKeyOf(inputs)
  return { pools, machineConfigs, findings, release, recipeFor: (pool) => recipeFor(inputs, pool, shared) }
}

/** A node that has a kubeconfig joins the cluster, where its daemon looks up the name of its config. */
function unmanagedNodeFindings(inputs: Inputs): Finding[] {
  const merged = inputs.pools.filter(({ value }) => value && isMerged(value, inputs))
  if (merged.length === 0 || !inputs.nodeFiles.some(({ path }) => path === KUBECONFIG_PATH)) return []
  const names = some(merged.map(({ name }) => name).sort())
  const message =
    `a merged pool (${names}) gets a config name that no cluster knows, ` +
    'so a node that joins with this kubeconfig becomes Degraded'
  return [finding('warning', 'unknown-to-cluster', message)]
}

export async function readSnapshot(
  objects: Objects,
  nodeFiles: NodeFiles,
  options: SnapshotOptions,
): Promise<Snapshot> {
  const { assumesPools, rerender, release } = options
  const layout = objects.origin === 'cluster' ? 'cluster' : 'files'
  const listedPools = needed(await objects.list(POOLS))
  const inUse = new Set(listedPools.items.map(({ value }) => value && renderedConfigOf(value, layout)))
  const isNeeded: IsNeeded = (metadata) =>
    inUse.has(metadata.name) ||
    isAuthored(metadata) ||
    isHostConfig(metadata) ||
    (rerender === true && !isRendered(metadata))
  const listedConfigs = needed(await objects.list(MACHINE_CONFIGS, isNeeded))
  const listedControllers = needed(await objects.list(CONTROLLER_CONFIGS))

  const assumesOperator = assumesPools === 'missing' && objects.origin === 'repository'
  const pools = settleDuplicates(
    assumesOperator ? listedPools.items.map(withUsualSelectors) : listedPools.items,
    assumesOperator,
  )
  const machineConfigs = settleDuplicates(listedConfigs.items, assumesOperator)
  const controllers = settleDuplicates(listedControllers.items, assumesOperator)
  const assumes = assumesPools === 'missing' || (assumesPools === 'if-none' && pools.manifests.length === 0)
  const wantsAll = assumesOperator && (objects.documents ?? []).some(({ object }) => isForAnOperator(object))
  const assumed =
    assumes && layout === 'files' ? builtInPoolsFor(machineConfigs.manifests, pools.manifests, wantsAll) : []
  const inputs: Inputs = {
    layout,
    rerender,
    assumesOperator,
    release,
    pools: [...(pools.manifests.length > 0 ? pools.manifests : poolOfLoneConfig(machineConfigs.manifests)), ...assumed],
    machineConfigs: machineConfigs.manifests,
    controllerConfig: controllers.manifests[0],
    layering: layout === 'cluster' && options.findsImages ? await readLayering(objects) : undefined,
    findings: [
      ...objects.findings,
      ...[listedPools, listedConfigs, listedControllers].flatMap(({ errors }) => errors),
      ...[pools, machineConfigs, controllers].flatMap(({ notes }) => notes),
    ],
    ...nodeFiles,
  }
  const leftOut = options.expectsRollouts ? [] : await leftOutFindings(inputs)
  return snapshotOf({ ...inputs, findings: [...inputs.findings, ...leftOut, ...unmanagedNodeFindings(inputs)] })
}
