import { LRUCache } from 'lru-cache'
import type { Spec } from '../../schemas/spec.js'
import { ok, type Problem, type Result } from '../core/finding.js'
import { MIB } from '../core/limits.js'
import { NO_OPTIONS } from '../ignition/context.js'
import type { ConfigOptions } from '../machineconfig/read.js'
import type { Snapshot, Source } from '../sources/snapshot.js'
import { Answer, Chunk } from './answer.js'
import { Catalog, ConfigCache } from './catalog.js'
import type { Host, HostQuery } from './hosts/hosts.js'
import { entangledBy, hostAnswer, renderSharedPart, type SharedByHosts } from './hosts/shared-bytes.js'
import { firstThatFits } from './negotiate.js'
import type { PoolConfig } from './pool-config.js'

/** Room for about eighty real answers. The one that was asked for longest ago is made again when it is needed. */
const CACHE_BYTES = 32 * MIB
/** A huge answer is the costliest to make again, so several fit whatever their size. */
const FEWEST_CACHED = 8

function boundedCache<T extends object>(bytesOf: (value: T) => number): LRUCache<string, T> {
  const sizeCalculation = (value: T): number => Math.min(1 + bytesOf(value), CACHE_BYTES / FEWEST_CACHED)
  return new LRUCache({ maxSize: CACHE_BYTES, sizeCalculation })
}

/** Turns a source's snapshots into answers, and keeps each answer for as long as its bytes stay the same. */
export class Renderer {
  readonly #configs: ConfigCache
  #current: Catalog | undefined
  readonly #answers = boundedCache<{ key: string; answer: Answer }>(({ answer }) => answer.body().length)
  readonly #shared = boundedCache<SharedByHosts>(({ bytes }) => bytes)

  constructor(
    private readonly source: Pick<Source, 'snapshot'>,
    readonly options: ConfigOptions = NO_OPTIONS,
    private readonly onRender?: (pool: string, spec: Spec, seconds: number) => void,
  ) {
    this.#configs = new ConfigCache(options)
  }

  get snapshot(): Snapshot | undefined {
    return this.source.snapshot()
  }

  get current(): Catalog {
    const { snapshot } = this
    if (!this.#current || this.#current.snapshot !== snapshot) this.#current = new Catalog(snapshot, this.#configs)
    return this.#current
  }

  get poolNames(): ReadonlySet<string> {
    return this.current.poolNames
  }

  /** The current catalog, once every read from it is cheap. The source may have moved on by then. */
  async prepare(): Promise<Catalog> {
    const { current } = this
    await current.prepare()
    return current
  }

  /** The config in the first of `candidates` that can express it, or why the last cannot. */
  answer(poolName: string, candidates: Spec[], query?: HostQuery): Result<Answer, Problem> {
    const machine = this.current.machine(poolName, query)
    if (!machine.ok) return machine
    const { pool, host } = machine.value
    return firstThatFits(candidates, (spec) => (host ? this.#forHost(pool, host, spec) : this.#forPool(pool, spec)))
  }

  #forPool(pool: PoolConfig, spec: Spec): Result<Answer, Problem> {
    const slot = `${pool.recipe.pool} ${spec}`
    const { key } = pool.recipe
    const cached = this.#answers.get(slot)
    if (cached?.key === key) return ok(cached.answer)

    return this.#timed(pool, spec, () => {
      const translation = pool.translate(spec)
      if (!translation.ok) return translation
      const answer = new Answer({ spec, name: pool.name }, [new Chunk(JSON.stringify(translation.value.config))])
      this.#answers.set(slot, { key, answer })
      return ok(answer)
    })
  }

  /** A host fetches its config once, so only what it shares with other hosts is kept. */
  #forHost(pool: PoolConfig, host: Host, spec: Spec): Result<Answer, Problem> {
    const entangled = entangledBy(host.model, pool.outline, spec)
    const slot = `${pool.recipe.pool} ${spec} ${JSON.stringify(entangled)}`
    const cached = this.#shared.get(slot)
    if (cached?.pool === pool) return hostAnswer(host, cached)

    const shared = pool.refusal(spec) ?? this.#timed(pool, spec, () => renderSharedPart(pool, spec, entangled))
    if (!shared.ok) return shared
    this.#shared.set(slot, shared.value)
    return hostAnswer(host, shared.value)
  }

  #timed<T>(pool: PoolConfig, spec: Spec, render: () => Result<T, Problem>): Result<T, Problem> {
    const start = performance.now()
    const result = render()
    if (result.ok) this.onRender?.(pool.recipe.pool, spec, (performance.now() - start) / 1000)
    return result
  }
}
