import type { Spec } from '../../schemas/spec.js'
import { isSpec2 } from '../core/specs.js'
import { addTo, isBlank } from '../ignition/config.js'
import { directoryOnRhcos, pathOnRhcos } from '../ignition/disks/rhcos.js'
import type { Model } from '../ignition/model.js'
import { ancestors, cleanPath, UNIT_DIRECTORY, unitPath } from '../ignition/paths.js'
import { entriesOfUnit } from './entries.js'

/**
 * The files and units of a pool whose translation may depend on the rest of the config, by their indexes. For example,
 * spec 2 writes a file below /var in another way once a host mounts a disk there. To list too many costs only time.
 */
export interface Entangled {
  files: number[]
  units: number[]
}

/** For each path, the indexes of the entries at or below it. */
type PathIndex = Map<string, number[]>

const ROOT = '/'
const indexesOfPools = new WeakMap<Model, Record<keyof Entangled, PathIndex>>()

function indexByPath<T>(entries: T[] = [], pathsOf: (entry: T) => string[]): PathIndex {
  const index: PathIndex = new Map()
  for (const [position, entry] of entries.entries()) {
    const paths = pathsOf(entry).flatMap((path) => [path, pathOnRhcos(path)])
    for (const path of new Set([...paths, ...paths.flatMap(ancestors), ROOT])) addTo(index, path, position)
  }
  return index
}

function indexesOf(pool: Model): Record<keyof Entangled, PathIndex> {
  const indexes = indexesOfPools.get(pool) ?? {
    files: indexByPath(pool.storage?.files, ({ path }) => [path]),
    units: indexByPath(pool.systemd?.units, (unit) => entriesOfUnit(unit).map(({ path }) => path)),
  }
  indexesOfPools.set(pool, indexes)
  return indexes
}

/** A mount, a directory or a link can change how anything at or below its path is written. So can a link's target. */
function influentialPaths({ ignition, storage = {} }: Model): string[] {
  // An inline config may be merged during translation, and can hold anything.
  if (!isBlank(ignition.config)) return [ROOT]
  const { filesystems = [], directories = [], links = [] } = storage
  const paths = [...filesystems, ...directories, ...links].flatMap(({ path }) => (path ? cleanPath(path) : []))
  const targets = links.map(({ path, target = '', hard }) =>
    hard || target.startsWith('/') ? cleanPath(target) : cleanPath(path, '..', target),
  )
  return [...paths, ...targets].flatMap((path) => [path, directoryOnRhcos(path)])
}

export function entangledBy(host: Model, pool: Model, spec: Spec): Entangled {
  // A unit of the host is merged with the pool's unit of that name.
  const unitPaths = (host.systemd?.units ?? []).map(({ name }) => unitPath(UNIT_DIRECTORY, name))
  // Spec 3 has the shape of the model, so each of its entries is written on its own.
  const paths = isSpec2(spec) ? [...unitPaths, ...influentialPaths(pool), ...influentialPaths(host)] : unitPaths
  function entangledIn(index: PathIndex): number[] {
    const positions = new Set(paths.flatMap((path) => index.get(path) ?? []))
    return [...positions].sort((a, b) => a - b)
  }
  const { files, units } = indexesOf(pool)
  return { files: entangledIn(files), units: entangledIn(units) }
}
