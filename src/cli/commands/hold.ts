import { Command } from 'commander'
import { KEYS } from '../../../schemas/kubernetes.js'
import { holdIsIneffective, isSettled, membershipOf } from '../../cluster/membership.js'
import { holdAnnotation, type NodeFacts } from '../../cluster/nodes.js'
import { causeOf, UserError } from '../../core/errors.js'
import type { Api } from '../../kubernetes/api.js'
import { pauseCommand } from '../../rollout/plan.js'
import { annotate, getNode, listPools } from '../../rollout/state.js'
import { type ClusterFlags, clusterOptions, connectToCluster, withOptions } from '../flags.js'
import { print, warn } from '../output.js'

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

async function warnIfIneffective(api: Api, node: NodeFacts): Promise<void> {
  if (node.desired !== undefined && !isSettled(node)) {
    warn(`warning: ${node.name} is already updating, and a hold does not stop that`)
  }
  try {
    const { pool } = membershipOf(node, await listPools(api))
    if (!pool) return warn(`warning: ${node.name} belongs to no pool`)
    if (pool.spec?.paused) return
    const { name } = pool.metadata
    warn(`warning: ${holdIsIneffective(node.name, name)}\n  Pause it with: ${pauseCommand(name)}`)
  } catch (error) {
    warn(`warning: a hold works only in a paused pool, and the pools cannot be read: ${causeOf(error)}`)
  }
}

async function hold(name: string, flags: ClusterFlags & { reason?: string }): Promise<void> {
  const api = await connectToCluster(flags)
  const now = new Date().toISOString().replace(FRACTION_OF_A_SECOND, '')
  const before = await changeHold(api, name, ({ hold: held }) => {
    // Holding again must not make an old hold look recent.
    if (held?.since && flags.reason === undefined) return undefined
    return holdAnnotation({ since: held?.since ?? now, reason: flags.reason ?? held?.reason })
  })
  print(`${name} is held since ${before.hold?.since ?? now}`)
  await warnIfIneffective(api, before)
}

async function unhold(name: string, flags: ClusterFlags): Promise<void> {
  const api = await connectToCluster(flags)
  const before = await changeHold(api, name, (node) => (node.hold ? null : undefined))
  print(before.hold ? `${name} is no longer held` : `${name} was not held`)
}

export function holdCommand(): Command {
  const command = new Command('hold')
    .description('keep a node of a paused pool out of rollouts')
    .argument('<node>')
    .option('--reason <text>', 'why, for the report')
  return withOptions(command, clusterOptions()).action(hold)
}

export function unholdCommand(): Command {
  const command = new Command('unhold').description('lift a hold').argument('<node>')
  return withOptions(command, clusterOptions()).action(unhold)
}
