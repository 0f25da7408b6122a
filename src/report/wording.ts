import type { UsageEntry } from '../../schemas/usage.js'
import { some } from '../core/wording.js'

/** To "Can spec 2 be turned off?" */
export const ANSWERS = { yes: 'Yes', no: 'Not yet', unknown: 'It is not known', off: 'It is off' }

const clientsOf = ({ clients }: UsageEntry): string =>
  some(clients.map(({ address, agent }) => `${address} (${agent || 'no agent'})`).sort())

export const whoUses = (entry: UsageEntry): string =>
  `pool ${entry.pool} is fetched in spec ${entry.spec} by ${clientsOf(entry)}`

export const whoWasRefused = (entry: UsageEntry): string =>
  `in the last hour, pool ${entry.pool} was refused in spec ${entry.spec} to ${clientsOf(entry)}`
