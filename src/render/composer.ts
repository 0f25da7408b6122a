import type { MachineConfig, Pool } from '../../schemas/kubernetes.js'
import type { Problem } from '../core/problem.js'
import { ok, type Result } from '../core/result.js'
import type { Manifest } from '../kubernetes/manifest.js'
import { readMachineConfig, type ConfigOptions, type ParsedMachineConfig } from '../machineconfig/read.js'
import type { Recipe, Snapshot } from '../sources/snapshot.js'
import { composePool, type PoolConfig } from './pool-config.js'

/** Equal keys give equal bytes, but findings also name files and lines, so the parts must be the very same. */
const isSameRecipe = (a: Recipe, b: Recipe): boolean =>
  a.key === b.key && a.parts.every((part, index) => part === b.parts[index])

/**
 * Reads MachineConfigs and composes pools. A source hands out the same manifest for as long as an object is unchanged,
 * so the work is kept with the manifest: it carries over to the next snapshot, and is forgotten with the object.
 */
export class Composer {
  readonly #parsed = new WeakMap<Manifest<MachineConfig>, ParsedMachineConfig>()
  readonly #composed = new WeakMap<Manifest<Pool>, PoolConfig>()

  constructor(readonly options: ConfigOptions) {}

  read(manifest: Manifest<MachineConfig>): ParsedMachineConfig {
    const parsed = this.#parsed.get(manifest) ?? readMachineConfig(manifest, this.options)
    this.#parsed.set(manifest, parsed)
    return parsed
  }

  compose(snapshot: Snapshot, name: string): Result<PoolConfig, Problem> {
    const recipe = snapshot.recipeFor(name)
    if (!recipe.ok) return recipe
    const pool = snapshot.pools.find((candidate) => candidate.name === name)
    const earlier = pool && this.#composed.get(pool)
    if (earlier && isSameRecipe(earlier.recipe, recipe.value)) return ok(earlier)

    const parts = recipe.value.parts.map((part) => this.read(part))
    const config = composePool(recipe.value, parts, this.options)
    if (pool && config.ok) this.#composed.set(pool, config.value)
    return config
  }
}
