import type { MachineConfig } from '../../schemas/kubernetes.js'
import { SPECS, type Spec } from '../../schemas/spec.js'
import { distinct, type Finding } from '../core/finding.js'
import { problem, type Problem } from '../core/problem.js'
import { ok, type Result } from '../core/result.js'
import { isOlder, isSpec2 } from '../core/specs.js'
import { NO_OPTIONS, type TranslationOptions } from '../ignition/context.js'
import type { Manifest } from '../kubernetes/manifest.js'
import { readMachineConfig, type ParsedMachineConfig } from '../machineconfig/read.js'
import { recipeFor } from '../sources/recipe.js'
import type { Snapshot, Source } from '../sources/snapshot.js'
import { Answer } from './answer.js'
import { composePool, type PoolConfig, type Translation } from './pool-config.js'

interface Rendered {
  key: string | undefined
  config: Result<PoolConfig, Problem>
  translations: Map<Spec, { result: Result<Translation, Problem>; seconds: number }>
  answers: Map<Spec, Answer>
}

/** What a client that names `spec` may be sent, best first. Most spec 2 clients read only 2.2, so that is tried first. */
export const candidatesFor = (spec: Spec): Spec[] =>
  isSpec2(spec) ? SPECS.filter((older) => !isOlder(spec, older)) : [spec]

const NOT_READY = problem('not-ready', 'the inputs are not loaded yet')

/** Turns a source's snapshots into answers, and remembers each for as long as its inputs stay the same. */
export class Renderer {
  readonly #readings = new WeakMap<Manifest<MachineConfig>, ParsedMachineConfig>()
  #snapshot: Snapshot | undefined
  #pools = new Map<string, Rendered>()
  #previous = new Map<string, Rendered>()
  #names = new Set<string>()

  constructor(
    private readonly source: Pick<Source, 'snapshot'>,
    readonly options: TranslationOptions = NO_OPTIONS,
    private readonly onRender?: (pool: string, spec: Spec, seconds: number) => void,
  ) {}

  get snapshot(): Snapshot | undefined {
    const snapshot = this.source.snapshot()
    if (snapshot !== this.#snapshot) {
      this.#snapshot = snapshot
      this.#names = new Set(snapshot?.pools.map(({ name }) => name).toSorted())
      this.#previous = new Map([...this.#previous, ...this.#pools].filter(([name]) => this.#names.has(name)))
      this.#pools = new Map()
    }
    return snapshot
  }

  get poolNames(): ReadonlySet<string> {
    return this.snapshot ? this.#names : new Set()
  }

  read(machineConfig: Manifest<MachineConfig>): ParsedMachineConfig {
    const reading = this.#readings.get(machineConfig) ?? readMachineConfig(machineConfig, this.options)
    this.#readings.set(machineConfig, reading)
    return reading
  }

  config(pool: string): Result<PoolConfig, Problem> {
    return this.#rendered(pool).config
  }

  /** The first of `candidates` that can say the pool's config, or why the last cannot. */
  translation(pool: string, candidates: Spec[]): Result<Translation, Problem> {
    const { config, translations } = this.#rendered(pool)
    if (!config.ok) return config
    let result: Result<Translation, Problem> = NOT_READY
    for (const spec of candidates) {
      if (!translations.has(spec)) {
        const start = performance.now()
        translations.set(spec, { result: config.value.translate(spec), seconds: (performance.now() - start) / 1000 })
      }
      result = translations.get(spec)?.result ?? result
      if (result.ok) break
    }
    return result
  }

  answer(pool: string, candidates: Spec[]): Result<Answer, Problem> {
    const translation = this.translation(pool, candidates)
    if (!translation.ok) return translation
    const { answers, translations } = this.#rendered(pool)
    const { spec, config } = translation.value
    let answer = answers.get(spec)
    if (!answer) {
      const start = performance.now()
      answer = new Answer(spec, config)
      answers.set(spec, answer)
      this.onRender?.(pool, spec, (translations.get(spec)?.seconds ?? 0) + (performance.now() - start) / 1000)
    }
    return ok(answer)
  }

  /** Errors and warnings in what the pools are made from, whatever the spec. */
  inputFindings(): Finding[] {
    const ofPools = [...this.poolNames].flatMap((pool) => {
      const config = this.config(pool)
      return config.ok ? config.value.findings : config.findings
    })
    return distinct([...(this.snapshot?.findings ?? []), ...ofPools]).filter(
      ({ severity }) => severity === 'error' || severity === 'warning',
    )
  }

  #rendered(pool: string): Rendered {
    const { snapshot } = this
    const known = this.#pools.get(pool)
    if (known) return known
    const recipe = snapshot ? recipeFor(snapshot, pool) : NOT_READY
    const key = recipe.value?.key
    const previous = this.#previous.get(pool)
    // A failure is worked out again, since the lines that it names may have moved.
    const rendered =
      key && previous?.key === key && previous.config.ok
        ? previous
        : {
            key,
            config: !recipe.ok
              ? recipe
              : composePool(
                  recipe.value,
                  recipe.value.parts.map((part) => this.read(part)),
                ),
            translations: new Map(),
            answers: new Map(),
          }
    this.#previous.delete(pool)
    // Clients choose the name, so only pools that exist are remembered.
    if (this.#names.has(pool)) this.#pools.set(pool, rendered)
    return rendered
  }
}
