import { isBlank } from '../ignition/config.js'
import { directoryOnRhcos, pathOnRhcos } from '../ignition/disks/rhcos.js'
import type { Model } from '../ignition/model.js'
import { ancestors, cleanPath } from '../ignition/paths.js'
import { entriesOfUnit } from './entries.js'

/**
 * The files and units of a pool whose translation may depend on the rest of the config, by their indexes. For example,
 * spec 2 writes a file below /var in another way once a host mounts a disk there. To list too many costs only time.
 */
export interface Entangled {
  files: number[]
  units: number[]
}

/** A mount, a directory or a link can change how anything at or below its path is written. So can a link's target. */
function influentialPaths({ storage = {} }: Model): string[] {
  const { filesystems = [], directories = [], links = [] } = storage
  const paths = [...filesystems, ...directories, ...links].flatMap(({ path }) => (path ? cleanPath(path) : []))
  const targets = links.map(({ path, target = '', hard }) =>
    hard || target.startsWith('/') ? cleanPath(target) : cleanPath(path, '..', target),
  )
  return [...paths, ...targets].flatMap((path) => [path, directoryOnRhcos(path)])
}

function influenceOf(models: Model[]): (entry: { path: string }) => boolean {
  const paths = new Set(models.flatMap(influentialPaths))
  // An inline config may be merged during translation, and can hold anything.
  if (paths.has('/') || models.some(({ ignition }) => !isBlank(ignition?.config))) return () => true
  if (paths.size === 0) return () => false
  const isAtOrBelowOne = (path: string): boolean => paths.has(path) || ancestors(path).some((above) => paths.has(above))
  return ({ path }) => isAtOrBelowOne(path) || isAtOrBelowOne(pathOnRhcos(path))
}

const indexesWhere = <T>(list: T[] = [], test: (item: T) => boolean): number[] =>
  list.flatMap((item, index) => (test(item) ? index : []))

export function entangledBy(host: Model, pool: Model): Entangled {
  const isInfluenced = influenceOf([pool, host])
  const hostUnits = new Set(host.systemd?.units?.map(({ name }) => name))
  return {
    files: indexesWhere(pool.storage?.files, isInfluenced),
    units: indexesWhere(
      pool.systemd?.units,
      (unit) => hostUnits.has(unit.name) || entriesOfUnit(unit).some(isInfluenced),
    ),
  }
}
