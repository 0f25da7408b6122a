import { OBJECT_NAME, type Pool } from '../../schemas/kubernetes.js'
import { FindingsError, UserError, valueOrThrow } from '../core/errors.js'
import { hasStatus, machineConfigApi, type Api } from '../kubernetes/api.js'
import { manifestOf } from '../kubernetes/objects.js'
import { toPool } from '../machineconfig/objects.js'
import { toNodeFacts, type NodeFacts } from './node-facts.js'

// The calls of the commands that change nodes.

export const NODES_PATH = '/api/v1/nodes'

const pathOf = (name: string): string => `${NODES_PATH}/${encodeURIComponent(name)}`

export async function getNode(api: Api, name: string): Promise<NodeFacts> {
  const object = OBJECT_NAME.test(name) ? await api.find(pathOf(name)) : undefined
  if (!object) throw new UserError(`there is no node ${name}`)
  return toNodeFacts(object)
}

export async function listNodes(api: Api): Promise<NodeFacts[]> {
  const { items } = await api.list(NODES_PATH, toNodeFacts)
  return [...items.values()]
}

/** A pool that cannot be read might be the one that a node belongs to, so it is an error. */
export async function listPools(api: Api): Promise<Pool[]> {
  const { items } = await api.list(machineConfigApi('machineconfigpools'), (object) => manifestOf(toPool, object))
  return [...items.values()].map(valueOrThrow).map((manifest) => {
    if (!manifest.value) throw new FindingsError(manifest.findings)
    return manifest.value
  })
}

/** Sets annotations, or removes those given as null, if the node is still as it was read. Tells whether it was. */
export async function annotate(
  api: Api,
  { name, resourceVersion }: NodeFacts,
  annotations: Record<string, string | null>,
): Promise<boolean> {
  try {
    await api.call('PATCH', pathOf(name), {
      headers: { 'content-type': 'application/merge-patch+json' },
      body: { metadata: { resourceVersion, annotations } },
    })
    return true
  } catch (error) {
    if (hasStatus(error, 404, 409)) return false
    throw error
  }
}
