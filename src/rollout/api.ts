import { OBJECT_NAME, type Pool } from '../../schemas/kubernetes.js'
import { type NodeFacts, NODES } from '../cluster/nodes.js'
import { FindingsError, UserError } from '../core/errors.js'
import { type Api, hasStatus } from '../kubernetes/api.js'
import { pathOf, readCluster } from '../kubernetes/cluster-objects.js'
import type { ApiResource } from '../kubernetes/objects.js'
import { POOLS } from '../machineconfig/objects.js'

// The calls of the commands that change nodes.

/** An object that cannot be read might be the one that matters, so it is an error. */
export async function listAll<T>(api: Api, resource: ApiResource<T>): Promise<T[]> {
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
