// Narrows the report's lists of machines to those that an admin is looking for.
import { isIP } from 'node:net'
import type { UsageEntry } from '../../schemas/usage.js'
import { normalAddress } from '../core/addresses.js'
import { parseMacAddress } from '../core/mac-address.js'
import { waitingClients } from './machine-reports.js'
import type { MachineReport, Report } from './report.js'

type Name = string | undefined

/** A whole address matches only itself, in any spelling. Any other text matches a part of a name. */
function matcherOf(text: string): (names: Name[]) => boolean {
  const bare = text.replace(/^\[(.*)\]$/, '$1')
  if (isIP(bare)) return (names) => names.includes(normalAddress(bare))
  const parts = [text.toLowerCase(), parseMacAddress(text) ?? []].flat()
  return (names) => names.some((name) => parts.some((part) => name?.toLowerCase().includes(part)))
}

const namesOf = ({ address, node, macs, requests }: MachineReport): Name[] => [
  address,
  node,
  ...macs,
  ...requests.flatMap(({ host, pool }) => [host, pool]),
]

export function searched(report: Report, text: string): Report {
  if (text === '') return report
  const matches = matcherOf(text)
  const machines = report.machines.filter((machine) => matches(namesOf(machine)))
  const keysOf = ({ address, requests }: MachineReport): string[] =>
    requests.map(({ host, pool }) => `${address} ${pool} ${host}`)
  const requestsFound = new Set(machines.flatMap(keysOf))
  const addressesFound = new Set(machines.map(({ address, pool }) => `${address} ${pool}`))
  const narrowed = <Entry extends UsageEntry>(entries: Entry[]): Entry[] =>
    entries.flatMap((entry) => {
      const { pool } = entry
      if (matches([pool])) return [entry]
      const clients = entry.clients.filter(
        ({ address }) => matches([address]) || addressesFound.has(`${address} ${pool}`),
      )
      return clients.length > 0 ? [{ ...entry, clients, unlisted: 0 }] : []
    })
  return {
    ...report,
    machines,
    waiting: waitingClients(machines),
    boots: report.boots.filter(({ address, pool, host }) => requestsFound.has(`${address} ${pool} ${host}`)),
    usage: { ...report.usage, entries: narrowed(report.usage.entries), refused: narrowed(report.usage.refused) },
  }
}
