// Reads and changes the nodes and pools of a cluster, for holds and rollouts.
import { BUILT_IN_POOL_NAMES, GROUP, KEYS, OBJECT_NAME, ownedObject, type Pool } from '../../schemas/kubernetes.js'
import { membershipOf, poolNameOf, targetOf } from '../cluster/membership.js'
import { type NodeFacts, NODES } from '../cluster/nodes.js'
import { FindingsError, UserError } from '../core/errors.js'
import { some } from '../core/wording.js'
import { type Api, type ApiObject, hasStatus } from '../kubernetes/api.js'
import { pathOf, readCluster } from '../kubernetes/cluster-objects.js'
import type { ApiResource } from '../kubernetes/objects.js'
import { MACHINE_CONFIGS, POOLS } from '../machineconfig/objects.js'
import { OS_CONFIGS } from '../sources/layering.js'
import { type Plan, planRollout, whyNotRollOut } from './plan.js'

/** An object that cannot be read might be the one that matters, so it is an error. */
async function listAll<T>(api: Api, resource: ApiResource<T>): Promise<T[]> {
  const { items, errors, gap } = await readCluster(api).list(resource)
  if (gap) throw gap.error
  if (errors.length > 0) throw new FindingsError(errors)
  return items
}

export async function getNode(api: Api, name: string): Promise<NodeFacts> {
  const [node] = OBJECT_NAME.test(name) ? await listAll(api, { ...NODES, name }) : []
  if (!node) throw new UserError(`there is no node ${name}`)
  return node
}

export const listNodes = (api: Api): Promise<NodeFacts[]> => listAll(api, { ...NODES, optional: undefined })

export async function listPools(api: Api): Promise<Pool[]> {
  return (await listAll(api, POOLS)).map(({ value, findings }) => {
    if (!value) throw new FindingsError(findings)
    return value
  })
}

/** Sets annotations, or removes those given as null, if the node is still as it was read. Tells whether it was. */
export async function annotate(
  api: Api,
  { name, resourceVersion }: NodeFacts,
  annotations: Record<string, string | null>,
): Promise<boolean> {
  try {
    await api.call('PATCH', pathOf(NODES, name), {
      headers: { 'content-type': 'application/merge-patch+json' },
      body: { metadata: { resourceVersion, annotations } },
    })
    return true
  } catch (error) {
    if (hasStatus(error, 404, 409)) return false
    throw error
  }
}

export interface RolloutState {
  target: string
  plan: Plan
  /** Nodes that booted into a custom pool and still lack its label, each with that pool. */
  strays: Map<NodeFacts, Pool>
}

/** Reads where the rollout of one pool stands. It throws a UserError if the rollout must not go on. */
export class RolloutReader {
  /** The pool that owns each rendered config, which never changes. */
  readonly #owners = new Map<string, string | undefined>()

  constructor(
    private readonly api: Api,
    private readonly name: string,
  ) {}

  /** Reads everything again, so that a pool that is unpaused or given another target meanwhile is noticed. */
  async read(): Promise<RolloutState> {
    const pools = await listPools(this.api)
    const pool = pools.find((candidate) => poolNameOf(candidate) === this.name)
    if (!pool) throw new UserError(`there is no pool ${this.name}; the pools are: ${some(pools.map(poolNameOf))}`)
    const target = await this.#targetOf(pool)
    const nodes = await this.#nodesOf(pool, pools)
    const strays = await this.#straysAmong(nodes, pools)

    const plan = planRollout(pool, nodes, new Set(strays.keys()))
    const [degraded] = plan.degraded
    if (degraded) {
      const hint = `its annotation ${KEYS.reason} gives the cause`
      throw new UserError(`stopped: node ${degraded.name} is ${degraded.state}; ${hint}`)
    }
    return { target, plan, strays }
  }

  async #targetOf(pool: Pool): Promise<string> {
    const refusal = whyNotRollOut(pool, await this.#layeredPools())
    if (refusal) throw new UserError(refusal)
    const target = targetOf(pool) ?? ''
    if (await this.#findConfig(target)) return target
    throw new UserError(`the target config of pool ${this.name}, ${target}, does not exist`)
  }

  /** OpenShift 4.17 and 4.18 have MachineOSConfigs only as a preview, in another version. */
  async #layeredPools(): Promise<string[]> {
    const versions = [OS_CONFIGS, { ...OS_CONFIGS, apiVersion: `${GROUP}/v1alpha1` }]
    const configs = await Promise.all(versions.map((resource) => listAll(this.api, resource)))
    return configs.flat().flatMap(({ spec }) => spec.machineConfigPool?.name ?? [])
  }

  #findConfig(name: string): Promise<ApiObject | undefined> {
    return this.api.find(pathOf(MACHINE_CONFIGS, name))
  }

  async #nodesOf(pool: Pool, pools: Pool[]): Promise<NodeFacts[]> {
    const members = (await listNodes(this.api)).map((node) => membershipOf(node, pools))
    const disputed = members.find(({ rivals }) => rivals.includes(this.name))
    if (disputed) {
      const rivals = disputed.rivals.join(' and ')
      throw new UserError(
        `node ${disputed.node.name} is selected by ${rivals}; remove one of its role labels, which can reboot it`,
      )
    }
    return members.filter((member) => member.pool === pool).map(({ node }) => node)
  }

  /** Every node joins as a worker. The node controller then labels it, but not while the worker pool is paused. */
  async #straysAmong(nodes: NodeFacts[], pools: Pool[]): Promise<Map<NodeFacts, Pool>> {
    const strays = new Map<NodeFacts, Pool>()
    if (this.name !== 'worker') return strays
    const customPools = pools.filter((pool) => !BUILT_IN_POOL_NAMES.includes(poolNameOf(pool)))
    for (const node of nodes) {
      if (node.firstPivotConfig === undefined || node.hadPoolLabelsApplied) continue
      const owner = await this.#ownerOf(node.firstPivotConfig)
      const pool = customPools.find((custom) => poolNameOf(custom) === owner)
      if (pool) strays.set(node, pool)
    }
    return strays
  }

  async #ownerOf(config: string): Promise<string | undefined> {
    if (!this.#owners.has(config)) {
      const owners = ownedObject.safeParse(await this.#findConfig(config)).data?.metadata.ownerReferences
      this.#owners.set(config, owners?.[0]?.name)
    }
    return this.#owners.get(config)
  }
}
