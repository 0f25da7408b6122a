// An input can change without changing any config that is compared. That must not pass for "no difference".
import { isDeepStrictEqual } from 'node:util'
import { KEYS, type MachineConfig, type Pool } from '../../schemas/kubernetes.js'
import { canonical, isObject, type JsonObject } from '../core/json.js'
import type { Manifest } from '../kubernetes/manifest.js'
import { isAuthored, isHostConfig } from '../machineconfig/objects.js'
import { Catalog } from '../render/catalog.js'

export interface FileInputs {
  catalog: Catalog
  /** The objects for which `reachesNodes` holds. */
  others: JsonObject[]
}

/** What to say if an input differs, and the part of it that is compared. */
type Watched = [sentence: string, value: unknown]

/** An operator in the cluster makes MachineConfigs or an OS image from these. */
const KINDS_THAT_REACH_NODES = [
  'KubeletConfig',
  'ContainerRuntimeConfig',
  'MachineOSConfig',
  'PerformanceProfile',
  'Tuned',
  'ImageContentSourcePolicy',
  'ImageDigestMirrorSet',
  'ImageTagMirrorSet',
  'ClusterImagePolicy',
]

export const reachesNodes = ({ kind }: JsonObject): boolean => KINDS_THAT_REACH_NODES.some((known) => known === kind)

function usedNames({ snapshot, poolNames }: Catalog): string[] {
  const recipes = [...poolNames].flatMap((pool) => snapshot?.recipeFor(pool).value ?? [])
  return recipes.flatMap(({ parts }) => parts.map(({ name }) => name))
}

function watchOther({ kind, metadata, spec }: JsonObject): Watched {
  const name = isObject(metadata) ? metadata.name : undefined
  return [
    `${String(kind)} ${String(name)}, which differs; only a cluster can tell its effect on nodes`,
    canonical(spec),
  ]
}

function watchPool({ name, value }: Manifest<Pool>): Watched {
  const { nodeSelector, paused = false, maxUnavailable } = value?.spec ?? {}
  return [
    `the nodeSelector, paused and maxUnavailable of pool ${name}, of which one differs`,
    { nodeSelector, paused, maxUnavailable },
  ]
}

const watchMacs = ({ name, metadata }: Manifest<MachineConfig>): Watched => [
  `the MAC addresses of host config ${name}, which differ`,
  metadata.annotations?.[KEYS.macs],
]

function watchUnused(manifest: Manifest<MachineConfig>): Watched {
  const { name, metadata, value } = manifest
  const host = metadata.labels?.[KEYS.host]
  if (host !== undefined)
    return [`host config ${name}, which differs; give --host ${host}`, value?.spec ?? manifest.digest]
  const remedy = 'add its pool, or give --rerender if the pool names a rendered config'
  return [`MachineConfig ${name}, which differs but is in no pool's config; ${remedy}`, manifest.digest]
}

/** One sentence for each input that differs in a way that the compared configs do not show. */
export function otherChanges(old: FileInputs, next: FileInputs, host: string | undefined): string[] {
  const renderings = [old.catalog, next.catalog]
  const used = new Set(renderings.flatMap(usedNames))
  const isOnBothSides = (pool: string): boolean => renderings.every(({ poolNames }) => poolNames.has(pool))

  function watchedIn({ catalog: { snapshot }, others }: FileInputs): Map<string, unknown> {
    const authored = (snapshot?.machineConfigs ?? []).filter(({ metadata }) => isAuthored(metadata))
    // With --host, the admin has narrowed the comparison to that host.
    const unused = authored.filter(({ name, metadata }) => !used.has(name) && !(host && isHostConfig(metadata)))
    const hostConfigs = authored.filter(({ metadata }) => isHostConfig(metadata))
    const pools = (snapshot?.pools ?? []).filter(({ name }) => isOnBothSides(name))
    return new Map([
      ...unused.map(watchUnused),
      ...hostConfigs.map(watchMacs),
      ...pools.map(watchPool),
      ...others.map(watchOther),
    ])
  }

  const before = watchedIn(old)
  const after = watchedIn(next)
  const sentences = new Set([...before.keys(), ...after.keys()])
  return [...sentences].filter((sentence) => !isDeepStrictEqual(before.get(sentence), after.get(sentence)))
}
