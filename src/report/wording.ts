import type { UsageEntry } from '../../schemas/usage.js'
import { some } from '../core/wording.js'
import { unlistedClients } from '../usage/record.js'
import type { NotChecked } from './report.js'

/** To "Can spec 2 be turned off?" */
export const ANSWERS = { yes: 'Yes', no: 'Not yet', unknown: 'It is not known', off: 'It is off' }

export const SUBJECTS: Record<NotChecked['subject'], string> = {
  inputs: 'Pools and MachineConfigs',
  nodes: 'Nodes, holds and kubelet skew',
  usage: 'Use of specs',
  operator: 'The Machine Config Operator',
  machineSets: 'MachineSets and other boot sources',
  bootImages: 'Boot images',
  budgets: 'Budgets that would block a drain',
  release: 'The release',
  policy: 'The policy',
}

function clientsOf(entry: UsageEntry): string {
  const names = some(entry.clients.map(({ address, agent }) => `${address} (${agent || 'no agent'})`).sort())
  const more = unlistedClients(entry)
  return more > 0 ? `${names} and up to ${more} more` : names
}

export const whoUses = (entry: UsageEntry): string =>
  `pool ${entry.pool} is fetched in spec ${entry.spec} by ${clientsOf(entry)}`

export function whoWasRefused(entry: UsageEntry): string {
  // The record has one name for all pools that do not exist.
  const pool = entry.pool === 'unknown' ? 'an unknown pool' : `pool ${entry.pool}`
  return `${pool} was refused in spec ${entry.spec} to ${clientsOf(entry)}`
}
