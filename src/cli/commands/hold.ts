import { Command } from 'commander'
import { KEYS } from '../../../schemas/kubernetes.js'
import { causeOf, UserError } from '../../core/errors.js'
import type { Api } from '../../kubernetes/api.js'
import { annotate, getNode, listPools } from '../../nodes/api.js'
import { holdIsIneffective, isSettled, membershipOf } from '../../nodes/membership.js'
import { holdAnnotation, type NodeFacts } from '../../nodes/node-facts.js'
import { pauseCommand } from '../../nodes/rollout.js'
import { kubeconfigOption } from '../flags.js'
import { connectAsAdmin } from '../inputs.js'
import { print, warn } from '../output.js'

const ATTEMPTS = 10

/** Writes the annotation that `valueFor` gives, unless that is undefined. Returns the node as it was just before. */
async function changeHold(
  api: Api,
  name: string,
  valueFor: (node: NodeFacts) => string | null | undefined,
): Promise<NodeFacts> {
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    const node = await getNode(api, name)
    const value = valueFor(node)
    if (value === undefined || (await annotate(api, node, KEYS.hold, value))) return node
  }
  throw new UserError(`node ${name} keeps changing; try again`)
}

async function warnIfIneffective(api: Api, node: NodeFacts): Promise<void> {
  if (node.desired !== undefined && !isSettled(node))
    warn(`warning: ${node.name} is already updating, and a hold does not stop that`)
  try {
    const { pool } = membershipOf(node, await listPools(api))
    if (!pool) warn(`warning: ${node.name} belongs to no pool`)
    else if (!pool.spec?.paused)
      warn(
        `warning: ${holdIsIneffective(node.name, pool.metadata.name)}\n  Pause it with: ${pauseCommand(pool.metadata.name)}`,
      )
  } catch (error) {
    warn(`warning: a hold works only in a paused pool, and the pools cannot be read: ${causeOf(error)}`)
  }
}

async function hold(name: string, { kubeconfig, reason }: { kubeconfig?: string; reason?: string }): Promise<void> {
  const api = await connectAsAdmin(kubeconfig)
  const now = new Date().toISOString().replace(/\.\d+/, '')
  // Holding again must not make an old hold look new.
  const before = await changeHold(api, name, ({ hold: held }) =>
    held?.since && reason === undefined
      ? undefined
      : holdAnnotation({ since: held?.since ?? now, reason: reason ?? held?.reason }),
  )
  print(`${name} is held since ${before.hold?.since ?? now}`)
  await warnIfIneffective(api, before)
}

async function unhold(name: string, { kubeconfig }: { kubeconfig?: string }): Promise<void> {
  const before = await changeHold(await connectAsAdmin(kubeconfig), name, ({ hold: held }) => (held ? null : undefined))
  print(before.hold ? `${name} is no longer held` : `${name} was not held`)
}

export const holdCommand = (): Command =>
  new Command('hold')
    .description('keep a node of a paused pool out of rollouts')
    .argument('<node>')
    .option('--reason <text>', 'why, for the report')
    .addOption(kubeconfigOption())
    .action(hold)

export const unholdCommand = (): Command =>
  new Command('unhold').description('lift a hold').argument('<node>').addOption(kubeconfigOption()).action(unhold)
