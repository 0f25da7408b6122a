import type { Problem } from '../core/problem.js'
import type { Result } from '../core/result.js'
import { builtInPoolsFor } from './built-in-pools.js'
import { settleDuplicates } from './duplicates.js'
import { absentSourceFindings, leftOutFindings } from './left-out.js'
import type { ManifestFile } from './manifest-file.js'
import { configForNewNodes, findPool, mergedRecipe, renderedRecipe, rerenderedRecipe } from './recipe.js'
import { snapshotOf, type Inputs, type NodeFiles, type Recipe, type Snapshot } from './snapshot.js'

export interface Arrangement {
  /** Add `master` and `worker` where MachineConfigs have those roles and the files have no such pool. */
  assumePools: boolean
  /** Merge each pool's MachineConfigs, in place of the rendered config that it names. */
  rerender?: boolean
}

/** A pool in a file may have only one of its two config names, or none. */
function recipeInFiles(inputs: Inputs, name: string): Result<Recipe, Problem> {
  const found = findPool(inputs, name)
  if (!found.ok) return found
  const pool = found.value.value
  const rendered = configForNewNodes(pool) || pool.spec?.configuration?.name || pool.status?.configuration?.name
  return rendered ? renderedRecipe(inputs, found.value, rendered) : mergedRecipe(inputs, found.value)
}

/** The snapshot that manifest files amount to. They are listed by the input, such as a directory, that holds them. */
export function snapshotOfFiles(
  byInput: ManifestFile[][],
  nodeFiles: NodeFiles,
  { assumePools, rerender }: Arrangement,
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
      ...listed((file) => file.findings).flat(),
      ...[pools, machineConfigs, controllerConfigs].flatMap(({ notes }) => notes),
    ],
    ...nodeFiles,
  }
  const snapshot = snapshotOf(inputs, rerender ? rerenderedRecipe : recipeInFiles)
  const omissions = rerender ? absentSourceFindings(snapshot) : leftOutFindings(snapshot)
  return { ...snapshot, findings: [...snapshot.findings, ...omissions] }
}
