import { metadata, type MachineConfig, type Metadata } from '../../../schemas/kubernetes.js'
import { canonical } from '../../core/json.js'
import { valuesOf, type Result } from '../../core/result.js'
import { machineConfigApi, type Api, type ApiObject } from '../../kubernetes/api.js'
import type { Manifest } from '../../kubernetes/manifest.js'
import type { Resource } from '../../kubernetes/mirror.js'
import { manifestOf, metadataOf } from '../../kubernetes/objects.js'
import { isAuthored, isHostConfig, isRendered, toMachineConfig } from '../../machineconfig/objects.js'

const PATH = machineConfigApi('machineconfigs')
const FETCHED_AT_ONCE = 8

export interface Listing {
  name: string
  resourceVersion: string
  /** A pool's whole config, or a part that the operator generated, or one that an admin wrote. */
  origin: 'rendered' | 'generated' | 'admin'
}

function originOf(meta: Metadata | undefined): Listing['origin'] {
  if (!meta) return 'rendered'
  if (isAuthored(meta) || isHostConfig(meta)) return 'admin'
  return isRendered(meta) ? 'rendered' : 'generated'
}

/** Clusters keep hundreds of old rendered configs, so only their names are watched. */
export const LISTINGS: Resource<Listing> = {
  path: PATH,
  metadataOnly: true,
  project: (object: ApiObject) => {
    const meta = metadata.safeParse(canonical(metadataOf(object))).data
    return {
      name: object.metadata.name,
      resourceVersion: object.metadata.resourceVersion,
      origin: originOf(meta),
    }
  },
}

/** The MachineConfigs that are needed, fetched by name. */
export class HeldMachineConfigs {
  readonly #held = new Map<string, { resourceVersion: string; result: Result<Manifest<MachineConfig>> }>()

  constructor(
    private readonly api: Api,
    private readonly signal: AbortSignal,
  ) {}

  get manifests(): Manifest<MachineConfig>[] {
    return valuesOf([...this.#held.values()].map(({ result }) => result))
  }

  has(name: string | undefined): boolean {
    return name !== undefined && this.#held.has(name)
  }

  /** Fetches what is new or changed, and then lets the rest go. If a fetch fails, all that was held stays. */
  async hold(needed: Listing[]): Promise<void> {
    const outdated = needed.filter(
      ({ name, resourceVersion }) => this.#held.get(name)?.resourceVersion !== resourceVersion,
    )
    while (outdated.length > 0) {
      const results = await Promise.allSettled(
        outdated.splice(0, FETCHED_AT_ONCE).map((listing) => this.#fetch(listing)),
      )
      for (const result of results) if (result.status === 'rejected') throw result.reason
    }
    const names = new Set(needed.map(({ name }) => name))
    for (const name of this.#held.keys()) if (!names.has(name)) this.#held.delete(name)
  }

  async #fetch({ name, resourceVersion }: Listing): Promise<void> {
    const object = await this.api.find(`${PATH}/${encodeURIComponent(name)}`, { signal: this.signal })
    if (object) this.#held.set(name, { resourceVersion, result: manifestOf(toMachineConfig, object) })
    else this.#held.delete(name)
  }
}
