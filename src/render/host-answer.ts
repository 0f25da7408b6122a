import type { Spec } from '../../schemas/spec.js'
import type { Problem } from '../core/problem.js'
import { ok, type Result } from '../core/result.js'
import type { Config } from '../ignition/config.js'
import { merge3 } from '../ignition/merge.js'
import type { Model } from '../ignition/model.js'
import { Answer } from './answer.js'
import { Chunk, jsonChunks, longStringsIn, type SharedStrings } from './chunks.js'
import type { Entangled } from './entangled.js'
import { hostAlone, type HostSections } from './host-alone.js'
import type { Host } from './hosts.js'
import type { PoolConfig } from './pool-config.js'

// Nearly all of a host's answer is the pool's files and units, which are the same for every host. They are translated
// once, and each answer refers to those bytes. Only the rest of the pool's config is merged and translated per host.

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
