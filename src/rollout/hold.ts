// Sets and lifts the hold of a node.
import { KEYS } from '../../schemas/kubernetes.js'
import { holdIsIneffective, isSettled, membershipOf } from '../cluster/membership.js'
import { holdAnnotation, type NodeFacts } from '../cluster/nodes.js'
import { causeOf, UserError } from '../core/errors.js'
import { Api } from '../kubernetes/api.js'
import { pauseCommand } from './plan.js'
import { annotate, getNode, listPools } from './state.js'

/** The annotation to write, null to remove it, or undefined to leave the node as it is. */
type HoldChange = (node: NodeFacts) => string | null | undefined

const ATTEMPTS = 10
const FRACTION_OF_A_SECOND = /\.\d+/

/** Returns the node as it was just before the change. */
async function changeHold(api: Api, name: string, change: HoldChange): Promise<NodeFacts> {
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    const node = await getNode(api, name)
    const value = change(node)
    if (value === undefined || (await annotate(api, node, { [KEYS.hold]: value }))) return node
  }
  throw new UserError(`node ${name} keeps changing; try again`)
}

async function whyIneffective(api: Api, node: NodeFacts): Promise<string | undefined> {
  try {
    const { pool } = membershipOf(node, await listPools(api))
    if (!pool) return `${node.name} belongs to no pool`
    if (pool.spec?.paused) return undefined
    const { name } = pool.metadata
    return `${holdIsIneffective(node.name, name)}\n  Pause it with: ${pauseCommand(name)}`
  } catch (error) {
    return `a hold works only in a paused pool, and the pools cannot be read: ${causeOf(error)}`
  }
}

export async function holdNode(
  api: Api,
  name: string,
  reason?: string,
): Promise<{ since: string; warnings: string[] }> {
  const now = new Date().toISOString().replace(FRACTION_OF_A_SECOND, '')
  const node = await changeHold(api, name, ({ hold: held }) => {
    // Holding again must not make an old hold look recent.
    if (held?.since && reason === undefined) return undefined
    return holdAnnotation({ since: held?.since ?? now, reason: reason ?? held?.reason })
  })
  const isUpdating = node.desired !== undefined && !isSettled(node)
  const warnings = [
    isUpdating && `${name} is already updating, and a hold does not stop that`,
    await whyIneffective(api, node),
  ]
  return { since: node.hold?.since ?? now, warnings: warnings.flatMap((warning) => warning || []) }
}

/** Tells whether the node was held. */
export async function unholdNode(api: Api, name: string): Promise<boolean> {
  return (await changeHold(api, name, (node) => (node.hold ? null : undefined))).hold !== undefined
}
