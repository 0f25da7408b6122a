import type { UsageEntry } from '../../schemas/usage.js'

const MOST_NAMED = 10

export function some(names: string[]): string {
  const more = names.length - MOST_NAMED
  return names.slice(0, MOST_NAMED).join(', ') + (more > 0 ? ` and ${more} more` : '')
}

export const plural = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? '' : 's'}`

export function whoUses({ pool, spec, clients }: UsageEntry): string {
  const named = clients.map(({ address, agent }) => `${address} (${agent || 'no agent'})`).sort()
  return `pool ${pool} is fetched in spec ${spec} by ${some(named)}`
}
