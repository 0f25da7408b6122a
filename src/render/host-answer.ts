import type { Spec } from '../../schemas/spec.js'
import type { Problem } from '../core/problem.js'
import { ok, type Result } from '../core/result.js'
import { isBlank, type Config } from '../ignition/config.js'
import { directoryOnRhcos, pathOnRhcos } from '../ignition/disks/rhcos.js'
import { merge3 } from '../ignition/merge.js'
import type { Model } from '../ignition/model.js'
import { ancestors, cleanPath } from '../ignition/paths.js'
import { Answer, chunkOf, type Chunk } from './answer.js'
import { entriesOfUnit } from './entries.js'
import type { Host } from './hosts.js'
import type { PoolConfig } from './pool-config.js'

// Nearly all of a host's answer is the pool's files and units, which are the same for every host. They are translated
// once, and each answer refers to those bytes. Only the rest of the pool's config is merged and translated per host.

/** The places in the pool's lists of the files and units that must be translated together with a host's config. */
export interface Entangled {
  files: number[]
  units: number[]
}

/** What the answers have in common for all hosts that entangle the same files and units. */
export interface Shared {
  pool: PoolConfig
  /** The other files and units as JSON, without the brackets of their lists. */
  files: Chunk
  units: Chunk
  /** The pool's config without them. */
  rest: Model
}

/** A mount, a directory or a link can change how anything at or below its path is written. So can a link's target. */
function influentialPaths({ storage = {} }: Model): string[] {
  const { filesystems = [], directories = [], links = [] } = storage
  const targets = links.map(({ path, target = '', hard }) =>
    hard || target.startsWith('/') ? cleanPath(target) : cleanPath(path, '..', target),
  )
  const paths = [...filesystems, ...directories, ...links].flatMap(({ path }) => (path ? cleanPath(path) : []))
  return [...paths, ...targets].flatMap((path) => [path, directoryOnRhcos(path)])
}

const indexesWhere = <T>(list: T[] = [], test: (item: T) => boolean): number[] =>
  [...list.keys()].filter((index) => test(list[index] as T))

export function entangledBy(host: Host, { outline }: PoolConfig): Entangled {
  const models = [outline, host.model]
  const influential = new Set(models.flatMap(influentialPaths))
  // An inline config is merged during translation, and may touch anything.
  const touchesAll = influential.has('/') || models.some(({ ignition }) => !isBlank(ignition?.config))
  const isInfluenced = ({ path }: { path: string }): boolean =>
    [path, pathOnRhcos(path)].some((form) => [form, ...ancestors(form)].some((above) => influential.has(above)))
  const isEntangled = (entry: { path: string }): boolean => touchesAll || (influential.size > 0 && isInfluenced(entry))
  const hostUnits = new Set(host.model.systemd?.units?.map(({ name }) => name))
  return {
    files: indexesWhere(outline.storage?.files, isEntangled),
    units: indexesWhere(
      outline.systemd?.units,
      (unit) => hostUnits.has(unit.name) || entriesOfUnit(unit).some(isEntangled),
    ),
  }
}

function partition<T>(list: T[] = [], entangled: number[]): { entangled: T[]; free: T[] } {
  const indexes = new Set(entangled)
  return {
    entangled: list.filter((_, index) => indexes.has(index)),
    free: list.filter((_, index) => !indexes.has(index)),
  }
}

const withoutBrackets = (json: string): string => json.slice(1, -1)

export function share(pool: PoolConfig, spec: Spec, entangled: Entangled): Result<Shared, Problem> {
  const model = pool.modelFor(spec)
  const files = partition(model.storage?.files, entangled.files)
  const units = partition(model.systemd?.units, entangled.units)
  const free = { ignition: model.ignition, storage: { files: files.free }, systemd: { units: units.free } }
  const translation = pool.translateVariant(free, spec)
  if (!translation.ok) return translation
  const { storage, systemd } = translation.value.config
  return ok({
    pool,
    files: chunkOf(withoutBrackets(JSON.stringify(storage?.files ?? []))),
    units: chunkOf(withoutBrackets(JSON.stringify(systemd?.units ?? []))),
    rest: {
      ...model,
      storage: { ...model.storage, files: files.entangled },
      systemd: { ...model.systemd, units: units.entangled },
    },
  })
}

type Piece = string | Chunk

/** A further member of a JSON object: a section in which one list starts with shared entries. */
function sectionJson(name: string, section: object | undefined, list: string, shared: Chunk): Piece[] {
  if (shared.bytes.length === 0) return section ? [`,"${name}":${JSON.stringify(section)}`] : []
  const { [list]: own = [], ...others }: Record<string, unknown> = { ...section }
  const further = (value: unknown): string => (isBlank(value) ? '' : `,${withoutBrackets(JSON.stringify(value))}`)
  return [`,"${name}":{"${list}":[`, shared, `${further(own)}]${further(others)}}`]
}

function jsonOf({ storage, systemd, ...others }: Config, shared: Shared): Chunk[] {
  const pieces = [
    `{${withoutBrackets(JSON.stringify(others))}`,
    ...sectionJson('storage', storage, 'files', shared.files),
    ...sectionJson('systemd', systemd, 'units', shared.units),
    '}',
  ]
  const chunks: Chunk[] = []
  let text = ''
  for (const piece of pieces) {
    if (typeof piece === 'string') {
      text += piece
    } else {
      chunks.push(chunkOf(text), piece)
      text = ''
    }
  }
  return [...chunks, chunkOf(text)]
}

export const withHost = (model: Model, host: Host | undefined): Model => (host ? merge3(model, host.model) : model)

export function hostAnswer(host: Host, shared: Shared, spec: Spec): Result<Answer, Problem> {
  const translation = shared.pool.translateVariant(withHost(shared.rest, host), spec)
  if (!translation.ok) return translation
  const identity = { spec, name: shared.pool.name, host: host.name }
  return ok(new Answer(identity, jsonOf(translation.value.config, shared)))
}
