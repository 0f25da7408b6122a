import type { Spec } from '../../../schemas/spec.js'
import { ok, type Problem, type Result } from '../../core/finding.js'
import { isSpec2 } from '../../core/versions.js'
import { addTo, type Config, isBlank } from '../../ignition/config.js'
import type { TranslationOptions } from '../../ignition/context.js'
import { merge3 } from '../../ignition/merge.js'
import type { Model } from '../../ignition/model.js'
import { specGroupsFor } from '../../ignition/narrow.js'
import { ancestors, cleanPath, directoryOnRhcos, pathOnRhcos, UNIT_DIRECTORY, unitPath } from '../../ignition/paths.js'
import { DAEMON_SPEC } from '../../machineconfig/operator.js'
import { translateModel } from '../../machineconfig/translate.js'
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
  restInSpec: Config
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
  return ok({ pool, spec, files, units, rest, restInSpec: restInSpec.value.config, strings, bytes })
}

function withSharedLists(config: HostSections, { files, units }: SharedByHosts): object {
  const { storage, systemd } = config
  return {
    ...config,
    storage: files ? { ...storage, files: [files, ...(storage?.files ?? [])] } : storage,
    systemd: units ? { ...systemd, units: [units, ...(systemd?.units ?? [])] } : systemd,
  }
}

export const withHost = (model: Model, host: Host | undefined): Model => (host ? merge3(model, host.model) : model)

// Most hosts have nothing to do with their pool's entries, and are translated before the machines are powered on.
// Translating each as it asks misses the benchmark's goal for 2,000 hosts, of 1.3 times bare Node's time.

type HostSections = Pick<Config, 'storage' | 'systemd'>

interface Translations {
  groupOf: (spec: Spec) => string
  /** The specs of a group write these sections alike. Undefined for a group that cannot express them. */
  byGroup: Map<string, HostSections | undefined>
}

/** What old and current boot images ask for. For a host without disks, they stand for every spec. */
const USUAL_SPECS: Spec[] = ['2.2.0', DAEMON_SPEC]

const translationsOfHosts = new WeakMap<Model, Translations>()

function standsAlone({ storage, systemd: _units, ...others }: Model, spec: Spec): boolean {
  // In spec 2 a mount also matters to the pool's users.
  return isBlank(others) && !(isSpec2(spec) && storage?.filesystems?.length)
}

/** A host's config in a spec, unless it must be translated together with its pool's or is refused. */
function hostAlone(host: Model, spec: Spec, options: TranslationOptions): HostSections | undefined {
  if (!standsAlone(host, spec)) return undefined
  const translations = translationsOfHosts.get(host) ?? { groupOf: specGroupsFor(host), byGroup: new Map() }
  translationsOfHosts.set(host, translations)
  const { groupOf, byGroup }: Translations = translations
  const group = groupOf(spec)
  if (!byGroup.has(group)) {
    const config = translateModel(host, spec, options).value?.config
    byGroup.set(group, config && { storage: config.storage, systemd: config.systemd })
  }
  return byGroup.get(group)
}

export function translateAhead(host: Host | undefined, options: TranslationOptions): void {
  if (!host) return
  for (const spec of USUAL_SPECS) hostAlone(host.model, spec, options)
}

/** The rest of the pool's config, with the host's. */
function unsharedPart(host: Host, { pool, spec, rest, restInSpec }: SharedByHosts): Result<HostSections, Problem> {
  const needsMerging = restInSpec.storage !== undefined || restInSpec.systemd !== undefined
  const alone = needsMerging ? undefined : hostAlone(host.model, spec, pool.options)
  if (alone) return ok({ ...restInSpec, ...alone })
  const translation = pool.translateVariant(withHost(rest, host), spec, host.name)
  return translation.ok ? ok(translation.value.config) : translation
}

export function hostAnswer(host: Host, shared: SharedByHosts): Result<Answer, Problem> {
  const unshared = unsharedPart(host, shared)
  if (!unshared.ok) return unshared
  const json = jsonChunks(withSharedLists(unshared.value, shared), shared.strings)
  return ok(new Answer({ spec: shared.spec, name: shared.pool.name, host: host.name }, json))
}
