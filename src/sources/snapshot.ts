import type { ControllerConfig, MachineConfig, Pool } from '../../schemas/kubernetes.js'
import type { Finding } from '../core/finding.js'
import type { Outage } from '../core/outage.js'
import type { Problem } from '../core/problem.js'
import type { Result } from '../core/result.js'
import type { Manifest } from '../kubernetes/manifest.js'

/** A file that the server adds to every config. */
export interface NodeFile {
  path: string
  contents: Buffer
}

export interface NodeFiles {
  nodeFiles: NodeFile[]
  /** Why a node file is lacking. No pool is served without it. */
  nodeFileErrors: Finding[]
}

/** Everything that one pool's config is made from. */
export interface Recipe {
  pool: string
  /** The name of the rendered config, which is then the only part. Without it the parts are merged. */
  rendered: string | undefined
  parts: Manifest<MachineConfig>[]
  controller: ControllerConfig['spec']
  nodeFiles: NodeFile[]
  layeredImage: string | undefined
  /** Equal keys give equal bytes. */
  key: string
}

/** All inputs at one moment. It is never changed: a source replaces it. */
export interface Snapshot {
  pools: Manifest<Pool>[]
  /** Rendered configs and host configs are among them. */
  machineConfigs: Manifest<MachineConfig>[]
  /** What belongs to no one object. An error here is a file that might hold anything. */
  findings: Finding[]
  /** Picks a pool's inputs by the rules of the source. */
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

/** What a source has read. */
export interface Inputs extends Omit<Snapshot, 'recipeFor'>, NodeFiles {
  controllerConfig: Manifest<ControllerConfig> | undefined
}

/** A source's own way to pick a pool's inputs. */
export type Resolver = (inputs: Inputs, pool: string) => Result<Recipe, Problem>

export function snapshotOf(inputs: Inputs, resolve: Resolver): Snapshot {
  const { pools, machineConfigs, findings } = inputs
  return { pools, machineConfigs, findings, recipeFor: (pool) => resolve(inputs, pool) }
}

export const withFindings = (snapshot: Snapshot, more: Finding[]): Snapshot => ({
  ...snapshot,
  findings: [...snapshot.findings, ...more],
})
