import type { MachineConfig, Pool } from '../../schemas/kubernetes.js'
import { type Spec, SPECS } from '../../schemas/spec.js'
import {
  distinct,
  firstOfEachFile,
  isError,
  needsAttention,
  ok,
  problem,
  problemOf,
  type Finding,
  type Problem,
  type Result,
} from '../core/finding.js'
import { inSlices } from '../core/tasks.js'
import type { Manifest } from '../kubernetes/manifest.js'
import { judgeConfig, judgePool, poolsAsWritten, type Judgement } from '../lint/judge.js'
import { applyRules } from '../lint/rules/index.js'
import { inMergeOrder, type PoolParts } from '../machineconfig/merge.js'
import { DAEMON_SPEC } from '../machineconfig/operator.js'
import type { ConfigOptions, ParsedMachineConfig } from '../machineconfig/read.js'
import type { Recipe } from '../sources/recipe.js'
import type { Snapshot } from '../sources/snapshot.js'
import { fileContents } from './entries.js'
import { conflictsOf } from './hosts/conflicts.js'
import { disksThatNeedSpec2 } from './hosts/host-config.js'
import { type Host, type HostQuery, Hosts } from './hosts/hosts.js'
import { withHost } from './hosts/shared-bytes.js'
import { candidatesFor, firstThatFits } from './negotiate.js'
import { PoolConfig, type Translation } from './pool-config.js'

/** Equal keys give equal bytes, but findings also name files and lines, so the parts must be the very same. */
const isSameRecipe = (a: Recipe, b: Recipe): boolean => a.key === b.key && areSame(a.parts, b.parts)

const areSame = (a: unknown[], b: unknown[]): boolean =>
  a.length === b.length && a.every((part, index) => part === b[index])

type PoolFindings = Omit<Judgement, 'merged'>

/**
 * The MachineConfigs that have been read, and the pools that have been composed of them.
 * A source hands out the same manifest for as long as an object is unchanged, so the work is kept with the manifest:
 * it carries over to the next snapshot, and is forgotten with the object.
 */
export class ConfigCache {
  readonly #parsed = new WeakMap<Manifest<MachineConfig>, ParsedMachineConfig>()
  readonly #composed = new WeakMap<Manifest<Pool>, PoolConfig>()

  /** By the pool, or for a role without one by its last MachineConfig, and then by the release. */
  readonly #judged = new WeakMap<object, Map<string, PoolFindings & { parts: unknown[] }>>()

  constructor(readonly options: ConfigOptions) {}

  read(manifest: Manifest<MachineConfig>): ParsedMachineConfig {
    const parsed = this.#parsed.get(manifest) ?? judgeConfig(manifest, this.options)
    this.#parsed.set(manifest, parsed)
    return parsed
  }

  compose(snapshot: Snapshot, name: string): Result<PoolConfig, Problem> {
    const recipe = snapshot.recipeFor(name)
    if (!recipe.ok) return recipe
    const pool = snapshot.pools.find((candidate) => candidate.name === name)
    const earlier = pool && this.#composed.get(pool)
    if (earlier && isSameRecipe(earlier.recipe, recipe.value)) return ok(earlier)

    const { merged, findings } = this.#judge(recipe.value)
    if (!merged || findings.some(isError)) return problemOf('invalid-input', findings)
    const config = new PoolConfig(recipe.value, merged, findings, this.options)
    if (pool) this.#composed.set(pool, config)
    return ok(config)
  }

  findingsOf(pool: PoolParts): PoolFindings {
    const known = this.#judgementsOf(pool).get(JSON.stringify(pool.release))
    return known && !pool.rendered && areSame(known.parts, pool.parts) ? known : this.#judge(pool)
  }

  #judge(pool: PoolParts): Judgement {
    const judgement = judgePool(pool, (part) => this.read(part), this.options)
    const { findings, ofMerge } = judgement
    if (!pool.rendered)
      this.#judgementsOf(pool).set(JSON.stringify(pool.release), { findings, ofMerge, parts: pool.parts })
    return judgement
  }

  #judgementsOf({ poolManifest, parts }: PoolParts): Map<string, PoolFindings & { parts: unknown[] }> {
    const owner = poolManifest?.place ?? parts.at(-1) ?? parts
    if (!this.#judged.has(owner)) this.#judged.set(owner, new Map())
    return this.#judged.get(owner) ?? new Map()
  }
}

/** A pool's config, and the host whose config is added to it. */
export interface Machine {
  pool: PoolConfig
  host: Host | undefined
}

const NOT_READY = problem('not-ready', 'the inputs are not loaded yet')
const NO_INPUTS = { pools: [], machineConfigs: [], findings: [] }

/** The pools and hosts of one snapshot, with their findings. Each part is worked out when it is first needed, and never changes. */
export class Catalog {
  readonly options: ConfigOptions
  readonly poolNames: ReadonlySet<string>
  readonly hosts: Hosts
  readonly #configs = new Map<string, Result<PoolConfig, Problem>>()
  /** Hosts that were compared with every pool for the findings, and need not be again for a request. */
  readonly #fitEveryPool = new Set<string>()
  #findings: Finding[] | undefined
  #prepared: Promise<void> | undefined

  constructor(
    readonly snapshot: Snapshot | undefined,
    private readonly cache: ConfigCache,
  ) {
    this.options = cache.options
    this.poolNames = new Set(snapshot?.pools.map(({ name }) => name).toSorted())
    this.hosts = new Hosts(snapshot ?? NO_INPUTS, (manifest) => this.read(manifest))
  }

  read(machineConfig: Manifest<MachineConfig>): ParsedMachineConfig {
    return this.cache.read(machineConfig)
  }

  config(pool: string): Result<PoolConfig, Problem> {
    if (!this.snapshot) return NOT_READY
    const config = this.#configs.get(pool) ?? this.cache.compose(this.snapshot, pool)
    // Clients choose the name, so only pools that exist are remembered.
    if (this.poolNames.has(pool)) this.#configs.set(pool, config)
    return config
  }

  /** Each pool as the operator of a release would merge what admins wrote, even if it is served a rendered config. */
  asWritten(release = this.snapshot?.release): PoolParts[] {
    const { pools, machineConfigs } = this.snapshot ?? NO_INPUTS
    return poolsAsWritten(pools, machineConfigs, release).map((pool) => {
      // A pool that is merged here may have the operator's own MachineConfigs too.
      const recipe = pool.poolManifest && this.snapshot?.recipeFor(pool.pool).value
      return recipe && !recipe.rendered ? { ...recipe, release, parts: inMergeOrder(recipe.parts, release) } : pool
    })
  }

  judge(pool: PoolParts): PoolFindings {
    return this.cache.findingsOf(pool)
  }

  machine(pool: string, query?: HostQuery): Result<Machine, Problem> {
    const config = this.config(pool)
    if (!config.ok) return config
    const host = this.hosts.find(query)
    if (!host.ok) return host
    const conflicts =
      host.value && !this.#fitEveryPool.has(host.value.name) ? conflictsOf(host.value, [config.value]) : []
    if (conflicts.length > 0) return problemOf('invalid-input', conflicts)
    return ok({ pool: config.value, host: host.value })
  }

  /** Why a client that names this spec gets no config for the pool, if it gets none. */
  refusal(pool: string, named: Spec): Problem | undefined {
    const config = this.config(pool)
    if (!config.ok) return config
    const fitting = firstThatFits(candidatesFor(named), (spec) => config.value.refusal(spec) ?? ok(spec))
    return fitting.ok ? undefined : fitting
  }

  /** The config in the first of `candidates` that can express it, with what translation changed. It is not kept. */
  translation(pool: string, candidates: Spec[], query?: HostQuery): Result<Translation, Problem> {
    const machine = this.machine(pool, query)
    if (!machine.ok) return machine
    const { pool: config, host } = machine.value
    return firstThatFits(candidates, (spec) =>
      config.translateVariant(withHost(config.modelFor(spec), host), spec, host?.name),
    )
  }

  /** The decoded contents of one file, unit or drop-in. Only the embedded MachineConfigs depend on the spec. */
  file(pool: string, path: string, query?: HostQuery, spec: Spec = DAEMON_SPEC): Result<Buffer, Problem> {
    const machine = this.machine(pool, query)
    if (!machine.ok) return machine
    const { pool: config, host } = machine.value
    return fileContents(withHost(config.modelFor(spec), host), path)
  }

  /** Errors and warnings in what the pools and hosts are made from, whatever the spec. */
  inputFindings(): Finding[] {
    this.#findings ??= firstOfEachFile(distinct([...this.#findingsInSteps()].flat()))
    return [...this.#findings]
  }

  /** Works out all that a report or a storm of hosts asks for, in slices that leave time for requests. */
  prepare(): Promise<void> {
    this.#prepared ??= this.#prepareInSlices()
    return this.#prepared
  }

  async #prepareInSlices(): Promise<void> {
    const findings: Finding[][] = []
    await inSlices(this.#findingsInSteps(), (some) => findings.push(some))
    this.#findings ??= firstOfEachFile(distinct(findings.flat()))
    const questions = [...this.poolNames].flatMap((pool) => SPECS.map((spec) => ({ pool, spec })))
    await inSlices(questions, ({ pool, spec }) => this.refusal(pool, spec))
  }

  /** Each step takes one pool or one host. */
  *#findingsInSteps(): Generator<Finding[]> {
    yield (this.snapshot?.findings ?? []).filter(needsAttention)
    const pools: PoolConfig[] = []
    for (const name of this.poolNames) {
      const config = this.config(name)
      if (config.ok) pools.push(config.value)
      yield (config.ok ? config.value.findings : config.findings).filter(needsAttention)
    }
    const owners = new Map<string, string>()
    for (const name of this.hosts.names) yield this.#findingsOfHost(name, pools, owners).filter(needsAttention)
  }

  /** A host config names no pool, so it must fit them all. */
  #findingsOfHost(name: string, pools: PoolConfig[], owners: Map<string, string>): Finding[] {
    const host = this.hosts.named(name)
    if (!host.ok) return host.findings
    const { findings, model } = host.value
    const conflicts = conflictsOf(host.value, pools)
    if (conflicts.length === 0) this.#fitEveryPool.add(name)
    const neighbours = { name, pools: pools.map(({ outline }) => outline), owners }
    const linted = applyRules('hosts', { model, parts: [], host: neighbours })
    return [...findings, ...conflicts, ...linted, ...disksThatNeedSpec2(model, this.options)]
  }
}
