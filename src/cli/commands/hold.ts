import { Command } from 'commander'
import { holdNode, unholdNode } from '../../rollout/hold.js'
import { type ClusterFlags, clusterOptions, connectToCluster, withOptions } from '../flags.js'
import { print, warn } from '../output.js'

async function hold(name: string, flags: ClusterFlags & { reason?: string }): Promise<void> {
  const { since, warnings } = await holdNode(await connectToCluster(flags), name, flags.reason)
  print(`${name} is held since ${since}`)
  for (const warning of warnings) warn(`warning: ${warning}`)
}

async function unhold(name: string, flags: ClusterFlags): Promise<void> {
  const wasHeld = await unholdNode(await connectToCluster(flags), name)
  print(wasHeld ? `${name} is no longer held` : `${name} was not held`)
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
