import type { UsageEntry } from '../../schemas/usage.js'

const MOST_NAMED = 10

/** To "Can spec 2 be turned off?" */
export const ANSWERS = { yes: 'Yes', no: 'Not yet', unknown: 'It is not known', off: 'It is off' }

export function some(names: string[]): string {
  const more = names.length - MOST_NAMED
  return names.slice(0, MOST_NAMED).join(', ') + (more > 0 ? ` and ${more} more` : '')
}

export const plural = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? '' : 's'}`

const clientsOf = ({ clients }: UsageEntry): string =>
  some(clients.map(({ address, agent }) => `${address} (${agent || 'no agent'})`).sort())

export const whoUses = (entry: UsageEntry): string =>
  `pool ${entry.pool} is fetched in spec ${entry.spec} by ${clientsOf(entry)}`

export const whoWasRefused = (entry: UsageEntry): string =>
  `in the last hour, pool ${entry.pool} was refused in spec ${entry.spec} to ${clientsOf(entry)}`

export const pauseCommand = (pool: string): string => `oc patch mcp ${pool} --type merge -p '{"spec":{"paused":true}}'`
