import type { Logger } from 'pino'
import { NO_POLICY, type Policy } from '../../schemas/policy.js'
import { SPECS, type Spec } from '../../schemas/spec.js'
import type { Retired } from '../../schemas/usage.js'
import { digestOf } from '../core/digest.js'
import { describe, type Finding } from '../core/finding.js'
import type { Outage } from '../core/outage.js'
import type { Release } from '../core/release.js'
import { remember } from '../core/remember.js'
import type { Fleet } from '../nodes/node-facts.js'
import type { Renderer } from '../render/renderer.js'
import { capabilitiesOf } from '../retirement/capabilities.js'
import type { PolicyFile } from '../retirement/policy-file.js'
import type { UsageTracker } from '../retirement/usage/tracker.js'
import type { Snapshot } from '../sources/snapshot.js'
import { assess } from './assess.js'
import { inputFacts, type Facts } from './facts.js'
import type { Report } from './report.js'

export interface MonitorInputs {
  renderer: Renderer
  usage: UsageTracker
  release: Release | undefined
  policyFile: () => PolicyFile | undefined
  tokenErrors: () => Finding[]
  fleet: () => Fleet
  outage: () => Outage | undefined
  log: Logger
}

/** The specs that went off by release under this very policy. Only a change of policy turns them on again. */
export const retiredUnder = (policy: Policy, stored: Retired | undefined): Spec[] =>
  stored?.policy === digestOf(policy) ? stored.specs : []

/** Gathers the facts of a running server, and keeps the set of enabled specs in step with them. */
export class Monitor {
  /** Replaced, never changed. */
  enabled: readonly Spec[] = SPECS
  #retired: Retired = { policy: '', specs: [] }
  #logged = new Set<string>()
  readonly #inputs = remember((_snapshot: Snapshot | undefined) => inputFacts(this.sources.renderer))

  constructor(private readonly sources: MonitorInputs) {}

  get #policy(): Policy {
    return this.sources.policyFile()?.policy ?? NO_POLICY
  }

  /** Errors and warnings in the inputs, the policy file and the token file. */
  get inputFindings(): Finding[] {
    return [
      ...this.#inputs(this.sources.renderer.snapshot).findings,
      ...(this.sources.policyFile()?.errors ?? []),
      ...this.sources.tokenErrors(),
    ]
  }

  report(): Report {
    this.refresh()
    return assess({ ...this.#facts(), fleet: this.sources.fleet(), outage: this.sources.outage() }, this.#policy)
  }

  /** Cheap enough to call several times a second. */
  refresh(): void {
    this.#logFindings()
    const policy = this.#policy
    const capabilities = capabilitiesOf(this.#facts(), policy)
    const retired = {
      policy: digestOf(policy),
      specs: capabilities.filter(({ state, retiresIn }) => state === 'off' && retiresIn).map(({ spec }) => spec),
    }
    if (JSON.stringify(retired) !== JSON.stringify(this.#retired)) this.sources.usage.retire(retired)
    this.#retired = retired
    const enabled = capabilities.filter(({ state }) => state !== 'off').map(({ spec }) => spec)
    if (enabled.join() === this.enabled.join()) return
    const turnedOff = this.enabled.filter((spec) => !enabled.includes(spec))
    const turnedOn = enabled.filter((spec) => !this.enabled.includes(spec))
    this.enabled = enabled
    this.sources.log.warn({ turnedOff, turnedOn, enabled }, 'the specs that are served have changed')
  }

  #facts(): Omit<Facts, 'fleet'> {
    const { release, renderer } = this.sources
    const { usage } = this.sources.usage
    const retired = [this.#retired, usage.retired].flatMap((stored) => retiredUnder(this.#policy, stored))
    return {
      ...this.#inputs(renderer.snapshot),
      findings: this.inputFindings,
      now: Date.now(),
      release,
      usage,
      retired,
    }
  }

  #logFindings(): void {
    const { log } = this.sources
    const current = new Map(this.inputFindings.map((found) => [`${found.severity} ${describe(found)}`, found]))
    for (const [key, found] of current) {
      if (!this.#logged.has(key))
        log[found.severity === 'error' ? 'error' : 'warn']({ code: found.code, remedy: found.remedy }, describe(found))
    }
    const hasErrors = (keys: Iterable<string>): boolean => [...keys].some((key) => key.startsWith('error'))
    if (hasErrors(this.#logged) && !hasErrors(current.keys())) log.info('every input is valid again')
    this.#logged = new Set(current.keys())
  }
}
