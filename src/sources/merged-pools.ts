import type { Pool } from '../../schemas/kubernetes.js'
import { finding, type Finding } from '../core/finding.js'
import type { Problem } from '../core/problem.js'
import type { Result } from '../core/result.js'
import { some } from '../core/wording.js'
import type { Manifest } from '../kubernetes/manifest.js'
import { KUBECONFIG_PATH } from './file-source.js'
import { sourcesOf } from './left-out.js'
import { findPool, mergedRecipe } from './recipe.js'
import { snapshotOf, withFindings, type Inputs, type Recipe, type Snapshot } from './snapshot.js'

// Pools whose MachineConfigs are merged here, and not by the operator.

/** A node that has a kubeconfig joins the cluster, where its daemon looks up the name of its config. */
export function unmanagedNodeFindings(merged: Manifest<Pool>[], { nodeFiles }: Inputs): Finding[] {
  if (merged.length === 0 || !nodeFiles.some(({ path }) => path === KUBECONFIG_PATH)) return []
  const names = some(merged.map(({ name }) => name).sort())
  const message =
    `a merged pool (${names}) gets a config name that no cluster knows, ` +
    'so a node that joins with this kubeconfig becomes Degraded'
  return [finding('warning', 'unknown-to-cluster', message)]
}

function absentSourceFindings({ pools, machineConfigs }: Inputs): Finding[] {
  const given = new Set(machineConfigs.map(({ name }) => name))
  return pools.flatMap(({ value, place }) => {
    const sources = (value && sourcesOf(value)) ?? []
    const absent = sources.filter((name) => !given.has(name))
    if (absent.length === 0) return []
    const message = `is merged without ${some(absent)}, which its rendered config was made from`
    return [finding('warning', 'left-out', message, place, 'Add them to the inputs, unless you mean to remove them.')]
  })
}

function rerenderedRecipe(inputs: Inputs, name: string): Result<Recipe, Problem> {
  const pool = findPool(inputs, name)
  return pool.ok ? mergedRecipe(inputs, pool.value) : pool
}

/** Merges every pool afresh, whatever rendered config it names. */
export const rerenderedSnapshot = (inputs: Inputs): Snapshot =>
  withFindings(snapshotOf(inputs, rerenderedRecipe), [
    ...absentSourceFindings(inputs),
    ...unmanagedNodeFindings(inputs.pools, inputs),
  ])
