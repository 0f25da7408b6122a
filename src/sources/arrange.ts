import type { Pool } from '../../schemas/kubernetes.js'
import type { Problem } from '../core/problem.js'
import type { Result } from '../core/result.js'
import { builtInPoolsFor } from './built-in-pools.js'
import { settleDuplicates } from './duplicates.js'
import { leftOutFindings } from './left-out.js'
import type { ManifestFile } from './manifest-file.js'
import { rerenderedSnapshot, unmanagedNodeFindings } from './merged-pools.js'
import { withOneKustomizationHint } from './other-kinds.js'
import { configForNewNodes, findPool, mergedRecipe, renderedRecipe } from './recipe.js'
import { snapshotOf, withFindings, type Inputs, type NodeFiles, type Recipe, type Snapshot } from './snapshot.js'

export interface PoolOptions {
  /** Add `master` and `worker` where MachineConfigs have those roles and the files have no such pool. */
  assumePools: boolean
  /** Merge each pool's MachineConfigs, in place of the rendered config that it names. */
  rerender?: boolean
}

/** A pool in a file may have only one of its two config names, or none. */
const renderedConfigOf = (pool: Pool): string | undefined =>
  configForNewNodes(pool) || pool.spec?.configuration?.name || pool.status?.configuration?.name

function recipeInFiles(inputs: Inputs, name: string): Result<Recipe, Problem> {
  const pool = findPool(inputs, name)
  if (!pool.ok) return pool
  const rendered = renderedConfigOf(pool.value.value)
  return rendered ? renderedRecipe(inputs, pool.value, rendered) : mergedRecipe(inputs, pool.value)
}

/** The snapshot that manifest files amount to. They are listed by the input, such as a directory, that holds them. */
export function snapshotOfFiles(
  byInput: ManifestFile[][],
  nodeFiles: NodeFiles,
  { assumePools, rerender }: PoolOptions,
): Snapshot {
  const listed = <T>(pick: (file: ManifestFile) => T[]): T[][] => byInput.map((files) => files.flatMap(pick))
  const pools = settleDuplicates(listed((file) => file.pools))
  const machineConfigs = settleDuplicates(listed((file) => file.machineConfigs))
  const controllerConfigs = settleDuplicates(listed((file) => file.controllerConfigs))
  const assumed = assumePools ? builtInPoolsFor(machineConfigs.manifests, pools.manifests) : []
  const inputs: Inputs = {
    pools: [...pools.manifests, ...assumed],
    machineConfigs: machineConfigs.manifests,
    controllerConfig: controllerConfigs.manifests[0],
    findings: [
      ...withOneKustomizationHint(listed((file) => file.findings).flat()),
      ...[pools, machineConfigs, controllerConfigs].flatMap(({ notes }) => notes),
    ],
    ...nodeFiles,
  }
  if (rerender) return rerenderedSnapshot(inputs)
  const snapshot = snapshotOf(inputs, recipeInFiles)
  const merged = inputs.pools.filter(({ value }) => value && !renderedConfigOf(value))
  return withFindings(snapshot, [...leftOutFindings(snapshot), ...unmanagedNodeFindings(merged, inputs)])
}
