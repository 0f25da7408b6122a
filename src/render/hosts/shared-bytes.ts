import type { Spec } from '../../../schemas/spec.js'
import { ok, type Problem, type Result } from '../../core/finding.js'
import { addTo } from '../../core/lists.js'
import { isSpec2 } from '../../core/versions.js'
import { isBlank, type Config } from '../../ignition/config.js'
import { merge3 } from '../../ignition/merge.js'
import type { Model } from '../../ignition/model.js'
import { ancestors, cleanPath, directoryOnRhcos, pathOnRhcos, UNIT_DIRECTORY, unitPath } from '../../ignition/paths.js'
import { Answer, Chunk, jsonChunks, longStringsIn, type SharedStrings } from '../answer.js'
import { entriesOfUnit } from '../entries.js'
import type { PoolConfig } from '../pool-config.js'
import type { Host } from './hosts.js'

// Nearly all of a host's answer is the pool's files and units, which are the same for every host. They are translated
// once, and each answer refers to those bytes. Only the rest of the pool's config is merged and translated per host.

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

/** What the answers have in common for all hosts that entangle the same files and units of a pool, in one spec. */
export interface SharedByHosts {
  pool: PoolConfig
  spec: Spec
  /** The files and units that are not entangled, as JSON without the brackets of their lists. */
  files: Chunk | undefined
  units: Chunk | undefined
  /** The pool's config without those. */
  rest: Model
  /** The long contents in the rest. */
  strings: SharedStrings
  bytes: number
}

function partition<T>(list: T[] = [], entangled: number[]): { entangled: T[]; free: T[] } {
  const indexes = new Set(entangled)
  return {
    entangled: list.filter((_, index) => indexes.has(index)),
    free: list.filter((_, index) => !indexes.has(index)),
  }
}

function split(model: Model, entangled: Entangled): { free: Model; rest: Model } {
  const { ignition, storage, systemd } = model
  const files = partition(storage?.files, entangled.files)
  const units = partition(systemd?.units, entangled.units)
  return {
    free: {
      ignition: { ...ignition, config: undefined },
      storage: { files: files.free },
      systemd: { units: units.free },
    },
    rest: {
      ...model,
      storage: { ...storage, files: files.entangled },
      systemd: { ...systemd, units: units.entangled },
    },
  }
}

const withoutBrackets = (list: unknown[] = []): Chunk | undefined =>
  list.length > 0 ? new Chunk(JSON.stringify(list).slice(1, -1)) : undefined

export function renderSharedPart(pool: PoolConfig, spec: Spec, entangled: Entangled): Result<SharedByHosts, Problem> {
  const { free, rest } = split(pool.modelFor(spec), entangled)
  const freeInSpec = pool.translateVariant(free, spec)
  if (!freeInSpec.ok) return freeInSpec
  const restInSpec = pool.translateVariant(rest, spec)
  if (!restInSpec.ok) return restInSpec

  const { storage, systemd } = freeInSpec.value.config
  const files = withoutBrackets(storage?.files)
  const units = withoutBrackets(systemd?.units)
  const strings = longStringsIn(restInSpec.value.config)
  const bytes = [files, units, ...strings.values()].reduce((sum, chunk) => sum + (chunk?.bytes.length ?? 0), 0)
  return ok({ pool, spec, files, units, rest, strings, bytes })
}

function withSharedLists(config: Config, { files, units }: SharedByHosts): object {
  const { storage, systemd } = config
  return {
    ...config,
    storage: files ? { ...storage, files: [files, ...(storage?.files ?? [])] } : storage,
    systemd: units ? { ...systemd, units: [units, ...(systemd?.units ?? [])] } : systemd,
  }
}

export const withHost = (model: Model, host: Host | undefined): Model => (host ? merge3(model, host.model) : model)

export function hostAnswer(host: Host, shared: SharedByHosts): Result<Answer, Problem> {
  const { pool, spec, rest, strings } = shared
  const translation = pool.translateVariant(withHost(rest, host), spec, host.name)
  if (!translation.ok) return translation
  const json = jsonChunks(withSharedLists(translation.value.config, shared), strings)
  return ok(new Answer({ spec, name: pool.name, host: host.name }, json))
}
