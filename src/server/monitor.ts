import type { X509Certificate } from 'node:crypto'
import { isDeepStrictEqual } from 'node:util'
import pLimit from 'p-limit'
import type { Logger } from 'pino'
import { NO_POLICY, type Policy } from '../../schemas/policy.js'
import { type Spec, SPECS } from '../../schemas/spec.js'
import type { Retired } from '../../schemas/usage.js'
import type { ClusterFacts } from '../cluster/facts.js'
import { type Outage, traceOf } from '../core/errors.js'
import type { Finding } from '../core/finding.js'
import type { Renderer } from '../render/renderer.js'
import { assess } from '../report/assess.js'
import { factsOf, NO_INPUTS, withLastKnown } from '../report/input-facts.js'
import { Joins } from '../report/joins.js'
import type { Report } from '../report/report.js'
import {
  capabilitiesOf,
  type Capability,
  digestOfPolicy,
  retiredUnder,
  type RetirementFacts,
} from '../retirement/capabilities.js'
import type { PolicyFile } from '../retirement/policy-file.js'
import type { Snapshot } from '../sources/snapshot.js'
import { FindingLog } from '../telemetry/log.js'
import { MachineTable } from '../usage/machine-table.js'
import type { UsageTracker } from '../usage/tracker.js'

export interface MonitorInputs {
  renderer: Renderer
  usage: Pick<UsageTracker, 'usage' | 'retire'>
  machines: MachineTable
  cluster: () => ClusterFacts
  /** The codes of findings to leave out. */
  ignore?: readonly string[]
  /** The stock server answers every request, and this process only reads its logs. */
  observing?: boolean
  policyFile: () => PolicyFile | undefined
  /** About the token file and the certificates. */
  credentialFindings: () => Finding[]
  ownCertificate?: () => X509Certificate[]
  outage: () => Outage | undefined
  log: Logger
}

export const MONITOR_TIMING = { matchNodesMs: 5000 }

/** The facts of the newest snapshot that has been worked through. Snapshots are worked through one at a time. */
class LatestInputs {
  facts = NO_INPUTS
  #snapshot: Snapshot | undefined
  readonly #inTurn = pLimit(1)

  constructor(
    private readonly renderer: Renderer,
    private readonly cluster: () => ClusterFacts,
  ) {}

  get isCurrent(): boolean {
    return this.renderer.snapshot === this.#snapshot
  }

  /** Resolves once the facts are no older than the snapshot of this moment. */
  catchUp(): Promise<void> {
    const wanted = this.renderer.snapshot
    return this.#inTurn(async () => {
      if (this.#snapshot === wanted || this.isCurrent) return
      const catalog = await this.renderer.prepare()
      this.facts = withLastKnown(await factsOf(catalog, this.cluster().release), this.facts)
      this.#snapshot = catalog.snapshot
    })
  }
}

/** Gathers the facts of a running server. Only `refresh` acts on them: reading the report changes nothing. */
export class Monitor {
  /** Replaced, never changed. */
  enabled: readonly Spec[] = SPECS
  readonly #inputs: LatestInputs
  readonly #findingLog: FindingLog
  #inForce: { policy: Policy; capabilities?: Capability[] } = { policy: NO_POLICY }
  #retired: Retired = { policy: '', specs: [] }
  #nodesWatchedSince: number | undefined
  #nodesMatchedAt = -Infinity

  constructor(private readonly sources: MonitorInputs) {
    this.#inputs = new LatestInputs(sources.renderer, sources.cluster)
    this.#findingLog = new FindingLog(sources.log)
  }

  /** The running version in full, such as 4.20.3. */
  get version(): string | undefined {
    return this.sources.cluster().version
  }

  /** Errors and warnings in the inputs, the policy file, the token file and the certificates. */
  get inputFindings(): Finding[] {
    const { errors = [], warnings = [] } = this.sources.policyFile() ?? {}
    return [...this.#inputs.facts.findings, ...errors, ...warnings, ...this.sources.credentialFindings()]
  }

  /** After a change of the inputs this takes a while, but requests are answered meanwhile. */
  async currentReport(): Promise<Report> {
    await this.#inputs.catchUp()
    const { cluster, outage, policyFile, ignore } = this.sources
    const { policy, capabilities } = this.#inForce
    const facts = {
      ...this.#retirementFacts(policy),
      ...this.#inputs.facts,
      findings: this.inputFindings,
      decided: capabilities,
      ...cluster(),
      outage: outage(),
      ownCertificate: this.sources.ownCertificate?.(),
      policyFile: policyFile()?.path,
      machineTable: { ...this.sources.machines.contents, nodesWatchedSince: this.#nodesWatchedSince },
    }
    return assess(facts, policy, { ignore })
  }

  /** Puts the policy into force and logs what has changed. Cheap enough to call several times a second. */
  refresh(): void {
    this.#act()
    this.#rememberJoins()
    if (this.#inputs.isCurrent) return
    this.#inputs
      .catchUp()
      .then(() => this.#act())
      .catch((error: unknown) => this.sources.log.error({ trace: traceOf(error) }, 'a background task failed'))
  }

  #act(): void {
    this.#findingLog.update(this.inputFindings)
    const policy = this.sources.policyFile()?.policy ?? NO_POLICY
    const capabilities = capabilitiesOf(this.#retirementFacts(policy), policy)
    this.#inForce = { policy, capabilities }
    // The record may be shared with a server that does retire specs, and its list must stay as it is.
    if (!this.sources.observing) this.#storeRetired(policy, capabilities)
    this.#enable(capabilities.filter(({ state }) => state !== 'off').map(({ spec }) => spec))
  }

  #storeRetired(policy: Policy, capabilities: Capability[]): void {
    const offByRelease = capabilities.filter(({ state, retiresIn }) => state === 'off' && retiresIn)
    const retired = { policy: digestOfPolicy(policy), specs: offByRelease.map(({ spec }) => spec) }
    if (!isDeepStrictEqual(retired, this.#retired)) this.sources.usage.retire(retired)
    this.#retired = retired
  }

  #enable(enabled: Spec[]): void {
    if (isDeepStrictEqual(enabled, [...this.enabled])) return
    const turnedOff = this.enabled.filter((spec) => !enabled.includes(spec))
    const turnedOn = enabled.filter((spec) => !this.enabled.includes(spec))
    this.enabled = enabled
    this.sources.log.warn({ turnedOff, turnedOn, enabled }, 'the specs that are served have changed')
  }

  #rememberJoins(): void {
    const now = performance.now()
    if (this.#nodesWatchedSince !== undefined && now - this.#nodesMatchedAt < MONITOR_TIMING.matchNodesMs) return
    this.#nodesMatchedAt = now
    const { fleet } = this.sources.cluster()
    if ('unknown' in fleet) {
      this.#nodesWatchedSince = undefined
      return
    }
    this.#nodesWatchedSince ??= Date.now()
    const { machines } = this.sources
    const joins = new Joins(machines.contents.fetches, fleet.nodes)
    machines.rememberNodes((fetch) => joins.nodeOf(fetch))
  }

  #retirementFacts(policy: Policy): RetirementFacts {
    const { cluster, observing } = this.sources
    const { release, bootSources } = cluster()
    const { usage } = this.sources.usage
    return {
      now: Date.now(),
      release,
      usage,
      retired: [this.#retired, usage.retired].flatMap((stored) => retiredUnder(policy, stored)),
      pools: this.#inputs.facts.pools,
      bootSources,
      observing,
    }
  }
}
