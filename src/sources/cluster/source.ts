import type { Logger } from 'pino'
import type { Pool } from '../../../schemas/kubernetes.js'
import { causeOf } from '../../core/errors.js'
import { every } from '../../core/every.js'
import { earliestOutage, type Outage } from '../../core/outage.js'
import { valuesOf } from '../../core/result.js'
import { FileSet } from '../../files/watch.js'
import type { Contents } from '../../files/read.js'
import { retryAfterOf, type Api } from '../../kubernetes/api.js'
import type { Manifest } from '../../kubernetes/manifest.js'
import { TIMING, type Timing } from '../../kubernetes/mirror.js'
import { rerenderedSnapshot } from '../merged-pools.js'
import { configForNewNodes, findPool, operatorRecipe } from '../recipe.js'
import { snapshotOf, type Inputs, type NodeFiles, type Resolver, type Snapshot, type Source } from '../snapshot.js'
import { layeredImageOf, type Layering } from './layering.js'
import { HeldMachineConfigs, type Listing } from './machine-configs.js'
import { openMirrors, type Mirrors } from './mirrors.js'
import { nodeKubeconfig, tokenFiles, type NodeAccess } from './node-kubeconfig.js'
import { RegistryHosts } from './registry.js'
import { serially } from './serially.js'

const REGISTRY_POLL_MS = 5000
const FETCH_RETRY_MS = 500

export interface ClusterOptions extends Partial<Timing> {
  /** Merge each pool's MachineConfigs, in place of the rendered config that it names. */
  rerender?: boolean
  /** Do not look for layered images, which matter only to a node that is served. */
  withoutLayering?: boolean
}

const clusterResolver =
  (layering: Layering): Resolver =>
  (inputs, name) => {
    const pool = findPool(inputs, name)
    if (!pool.ok) return pool
    const rendered = configForNewNodes(pool.value.value)
    return operatorRecipe(inputs, pool.value, rendered, layeredImageOf(pool.value.value, rendered, layering))
  }

class ClusterSource implements Source {
  readonly #closing = new AbortController()
  readonly #mirrors: Mirrors
  readonly #held: HeldMachineConfigs
  readonly #registry: RegistryHosts
  readonly #stopPolling = every(REGISTRY_POLL_MS, () => this.#pollRegistry())
  readonly rebuild = serially(() => this.#build())
  #snapshot: Snapshot | undefined
  #fetchFailure: { outage: Outage; retry: NodeJS.Timeout } | undefined

  constructor(
    api: Api,
    private readonly access: NodeAccess | undefined,
    private readonly tokens: FileSet<Contents>,
    private readonly log: Logger,
    private readonly options: ClusterOptions,
  ) {
    this.#held = new HeldMachineConfigs(api, this.#closing.signal)
    this.#registry = new RegistryHosts(api, log, this.#closing.signal)
    const onLayeringChange = (): void => {
      this.#registry.isDue = true
      this.rebuild()
    }
    this.#mirrors = openMirrors(api, log, {
      onChange: this.rebuild,
      onLayeringChange: options.withoutLayering ? undefined : onLayeringChange,
      needsApiServerCa: access !== undefined,
      timing: { ...TIMING, ...options },
    })
  }

  readonly snapshot = (): Snapshot | undefined => this.#snapshot

  readonly outage = (): Outage | undefined => {
    const parts = [this.#fetchFailure, this.tokens, ...Object.values(this.#mirrors)]
    return earliestOutage(parts.map((part) => part?.outage))
  }

  readonly close = (): void => {
    this.#closing.abort()
    this.#stopPolling()
    clearTimeout(this.#fetchFailure?.retry)
    this.tokens.close()
    for (const mirror of Object.values(this.#mirrors)) mirror.close()
  }

  get #closed(): boolean {
    return this.#closing.signal.aborted
  }

  async #build(): Promise<void> {
    const mirrors = this.#mirrors
    if (this.#closed || Object.values(mirrors).some(({ items }) => !items)) return
    const pools = valuesOf(mirrors.pools.values)
    const configs = mirrors.osConfigs?.values.flat() ?? []
    const builds = mirrors.osBuilds?.values.flat() ?? []

    await this.#fetch(this.#neededFor(pools))
    if (configs.length > 0 && this.#registry.isDue) await this.#registry.poll()
    if (this.#closed || (this.#fetchFailure && !this.#snapshot)) return

    const inputs: Inputs = {
      pools: this.#fetchFailure ? pools.map((pool) => this.#withHeldConfig(pool)) : pools,
      machineConfigs: this.#held.manifests,
      controllerConfig: valuesOf(mirrors.controllers.values)[0],
      findings: [],
      ...this.#nodeFiles(),
    }
    const layering = { configs, builds, registryHosts: this.#registry.hosts }
    this.#snapshot = this.options.rerender ? rerenderedSnapshot(inputs) : snapshotOf(inputs, clusterResolver(layering))
  }

  /** What nodes wait for comes first. */
  #neededFor(pools: Manifest<Pool>[]): Listing[] {
    const inUse = new Set(pools.map(({ value }) => value && configForNewNodes(value)))
    const isPart = ({ origin }: Listing): boolean =>
      origin === 'admin' || (origin === 'generated' && this.options.rerender === true)
    const listings = this.#mirrors.listings.values
    return [
      ...listings.filter(({ name }) => inUse.has(name)),
      ...listings.filter((listing) => !inUse.has(listing.name) && isPart(listing)),
    ]
  }

  async #fetch(needed: Listing[]): Promise<void> {
    const earlier = this.#fetchFailure
    clearTimeout(earlier?.retry)
    try {
      await this.#held.hold(needed)
      this.#fetchFailure = undefined
    } catch (error) {
      if (this.#closed) return
      const cause = causeOf(error)
      if (!earlier) this.log.warn({ cause }, 'cannot fetch a MachineConfig; retrying')
      this.#fetchFailure = {
        outage: { since: earlier?.outage.since ?? Date.now(), cause },
        retry: setTimeout(this.rebuild, Math.max(FETCH_RETRY_MS, retryAfterOf(error))),
      }
    }
  }

  /** A pool whose next config could not be fetched is served as it last was. */
  #withHeldConfig(pool: Manifest<Pool>): Manifest<Pool> {
    if (!pool.value || this.#held.has(configForNewNodes(pool.value))) return pool
    return this.#snapshot?.pools.find(({ name }) => name === pool.name) ?? pool
  }

  #nodeFiles(): NodeFiles {
    if (!this.access) return { nodeFiles: [], nodeFileErrors: [] }
    return nodeKubeconfig(this.access, this.tokens.files, this.#mirrors.apiServerCa?.values[0])
  }

  async #pollRegistry(): Promise<void> {
    if (!this.#mirrors.osConfigs?.items?.size) return
    const before = this.#registry.hosts?.join()
    await this.#registry.poll()
    if (this.#registry.hosts?.join() !== before) this.rebuild()
  }
}

/** The inputs as the Kubernetes API has them. Without `access`, configs get no kubeconfig. */
export async function openCluster(
  api: Api,
  access: NodeAccess | undefined,
  log: Logger,
  options: ClusterOptions = {},
): Promise<Source> {
  // The files are first polled after the source exists.
  const tokens = await FileSet.of(access ? tokenFiles(access) : [], () => source.rebuild())
  const source: ClusterSource = new ClusterSource(api, access, tokens, log, options)
  return source
}
