import type { MachineConfig } from '../../schemas/kubernetes.js'
import { SPECS, type Spec } from '../../schemas/spec.js'
import { distinct, firstOfEachFile, needsAttention, type Finding } from '../core/finding.js'
import { problem, problemOf, type Problem } from '../core/problem.js'
import { ok, type Result } from '../core/result.js'
import { inSlices } from '../core/slices.js'
import type { TranslationOptions } from '../ignition/context.js'
import type { Manifest } from '../kubernetes/manifest.js'
import { DAEMON_SPEC } from '../machineconfig/operator.js'
import type { ParsedMachineConfig } from '../machineconfig/read.js'
import type { Snapshot } from '../sources/snapshot.js'
import { candidatesFor, firstThatFits } from './candidates.js'
import type { Composer } from './composer.js'
import { fileContents } from './file-contents.js'
import { hostAlone, USUAL_SPECS } from './host-alone.js'
import { withHost } from './host-answer.js'
import { disksThatNeedSpec2 } from './host-config.js'
import { conflictsOf } from './host-conflicts.js'
import { Hosts, type Host, type HostQuery } from './hosts.js'
import type { PoolConfig, Translation } from './pool-config.js'

/** A pool's config, and the host whose config is added to it. */
export interface Machine {
  pool: PoolConfig
  host: Host | undefined
}

const NOT_READY = problem('not-ready', 'the inputs are not loaded yet')
const NO_INPUTS = { pools: [], machineConfigs: [], findings: [] }

/** What one snapshot gives nodes. Each part is worked out when it is first needed, and never changes. */
export class Rendering {
  readonly options: TranslationOptions
  readonly poolNames: ReadonlySet<string>
  readonly hosts: Hosts
  readonly #configs = new Map<string, Result<PoolConfig, Problem>>()
  /** Hosts that were compared with every pool for the findings, and need not be again for a request. */
  readonly #fitEveryPool = new Set<string>()
  #findings: Finding[] | undefined
  #prepared: Promise<void> | undefined

  constructor(
    readonly snapshot: Snapshot | undefined,
    private readonly composer: Composer,
  ) {
    this.options = composer.options
    this.poolNames = new Set(snapshot?.pools.map(({ name }) => name).toSorted())
    this.hosts = new Hosts(snapshot ?? NO_INPUTS, (manifest) => this.read(manifest))
  }

  read(machineConfig: Manifest<MachineConfig>): ParsedMachineConfig {
    return this.composer.read(machineConfig)
  }

  config(pool: string): Result<PoolConfig, Problem> {
    if (!this.snapshot) return NOT_READY
    const config = this.#configs.get(pool) ?? this.composer.compose(this.snapshot, pool)
    // Clients choose the name, so only pools that exist are remembered.
    if (this.poolNames.has(pool)) this.#configs.set(pool, config)
    return config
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
    await inSlices(this.hosts.names, (name) => this.#translateAhead(name))
  }

  #translateAhead(name: string): void {
    const host = this.hosts.named(name)
    if (!host.ok) return
    for (const spec of USUAL_SPECS) hostAlone(host.value.model, spec, this.options)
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
    for (const name of this.hosts.names) yield this.#findingsOfHost(name, pools).filter(needsAttention)
  }

  /** A host config names no pool, so it must fit them all. */
  #findingsOfHost(name: string, pools: PoolConfig[]): Finding[] {
    const host = this.hosts.named(name)
    if (!host.ok) return host.findings
    const { findings, model } = host.value
    const conflicts = conflictsOf(host.value, pools)
    if (conflicts.length === 0) this.#fitEveryPool.add(name)
    return [...findings, ...conflicts, ...disksThatNeedSpec2(model, this.options)]
  }
}
