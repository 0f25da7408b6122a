// A MachineConfig can change without changing any config that is compared. That must not pass for "no difference".
import { KEYS, type MachineConfig } from '../../schemas/kubernetes.js'
import type { Manifest } from '../kubernetes/manifest.js'
import { isAuthored, isHostConfig } from '../machineconfig/objects.js'
import type { Rendering } from '../render/rendering.js'

function usedNames({ snapshot, poolNames }: Rendering): string[] {
  const recipes = [...poolNames].flatMap((pool) => snapshot?.recipeFor(pool).value ?? [])
  return recipes.flatMap(({ parts }) => parts.map(({ name }) => name))
}

function authoredByName({ snapshot }: Rendering): Map<string, Manifest<MachineConfig>> {
  const authored = (snapshot?.machineConfigs ?? []).filter(({ metadata }) => isAuthored(metadata))
  return new Map(authored.map((manifest) => [manifest.name, manifest]))
}

function whyUnused({ name, metadata }: Manifest<MachineConfig>): string {
  if (isHostConfig(metadata)) return `host config ${name}, which differs; give --host ${metadata.labels?.[KEYS.host]}`
  const remedy = 'add its pool, or give --rerender if the pool names a rendered config'
  return `MachineConfig ${name}, which differs but is in no pool's config; ${remedy}`
}

/** One sentence for each MachineConfig that differs, and that neither a pool nor the chosen host uses. */
export function unusedChanges(old: Rendering, next: Rendering, host: string | undefined): string[] {
  const used = new Set([old, next].flatMap(usedNames))
  const before = authoredByName(old)
  const after = authoredByName(next)
  const changed = [...new Map([...before, ...after]).values()].filter(
    ({ name }) => before.get(name)?.digest() !== after.get(name)?.digest(),
  )
  // With --host, the admin has narrowed the comparison to that host.
  return changed.filter(({ name, metadata }) => !used.has(name) && !(host && isHostConfig(metadata))).map(whyUnused)
}
