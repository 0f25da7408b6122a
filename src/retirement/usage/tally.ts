import type { Spec } from '../../../schemas/spec.js'
import type { UsageEntry } from '../../../schemas/usage.js'
import { keyOf, LONGEST_AGENT, MOST_CLIENTS } from './record.js'

interface Count {
  pool: string
  spec: Spec
  named: boolean
  first: number
  count: number
  /** Newest first. */
  clients: { address: string; agent: string; last: number }[]
}

const iso = (time: number): string => new Date(time).toISOString()

/** Counts requests as they come. It runs for every answer, so it sorts and formats nothing until entries are asked for. */
export class Tally {
  readonly #counts = new Map<string, Count>()

  add(pool: string, spec: Spec, named: boolean, address: string, wholeAgent: string): void {
    const now = Date.now()
    const key = keyOf({ pool, spec, named })
    const known = this.#counts.get(key) ?? { pool, spec, named, first: now, count: 0, clients: [] }
    if (known.count++ === 0) this.#counts.set(key, known)
    const agent = wholeAgent.slice(0, LONGEST_AGENT)
    const others = known.clients.filter((client) => client.address !== address || client.agent !== agent)
    known.clients = [{ address, agent, last: now }, ...others.slice(0, MOST_CLIENTS - 1)]
  }

  get entries(): UsageEntry[] {
    return [...this.#counts.values()].map(({ first, clients, ...entry }) => ({
      ...entry,
      first: iso(first),
      last: iso(clients[0]?.last ?? first),
      clients: clients.map((client) => ({ ...client, last: iso(client.last) })),
    }))
  }
}
