import type { Spec } from '../../schemas/spec.js'
import type { UsageEntry } from '../../schemas/usage.js'
import { isoTime } from '../core/wording.js'
import { keyOf, LONGEST_AGENT, MOST_CLIENTS, sumEntries } from './entries.js'

export interface CountedRequest {
  pool: string
  spec: Spec
  /** Whether the Accept header named the spec. */
  named: boolean
  address: string
  agent: string
  served: boolean
}

/** Requests that are still to be added to the record. */
export interface Counts {
  entries: UsageEntry[]
  refused: UsageEntry[]
}

interface Count {
  pool: string
  spec: Spec
  named: boolean
  served: boolean
  first: number
  last: number
  count: number
  /** Newest first. */
  clients: { address: string; agent: string; last: number }[]
}

export const sumCounts = (all: Counts[]): Counts => ({
  entries: sumEntries(all.flatMap(({ entries }) => entries)),
  refused: sumEntries(all.flatMap(({ refused }) => refused)),
})

const toEntry = ({ pool, spec, named, first, last, count, clients }: Count): UsageEntry => ({
  pool,
  spec,
  named,
  first: isoTime(first),
  last: isoTime(last),
  count,
  clients: clients.map((client) => ({ ...client, last: isoTime(client.last) })),
})

/** Counts requests until they are written. `add` runs for every request, so it sorts and formats nothing. */
export class Tally {
  readonly #counts = new Map<string, Count>()
  #setAside = sumCounts([])

  get counts(): Counts {
    const all = [...this.#counts.values()]
    const entries = all.filter(({ served }) => served).map(toEntry)
    const refused = all.filter(({ served }) => !served).map(toEntry)
    return sumCounts([this.#setAside, { entries, refused }])
  }

  add(request: CountedRequest, time: number): void {
    const { pool, spec, named, served, address } = request
    const key = `${keyOf(request)} ${served}`
    let known = this.#counts.get(key)
    if (!known) {
      known = { pool, spec, named, served, first: time, last: time, count: 0, clients: [] }
      this.#counts.set(key, known)
    }
    known.count++
    known.first = Math.min(known.first, time)
    known.last = Math.max(known.last, time)
    const agent = request.agent.slice(0, LONGEST_AGENT)
    const others = known.clients.filter((client) => client.address !== address || client.agent !== agent)
    known.clients = [{ address, agent, last: time }, ...others.slice(0, MOST_CLIENTS - 1)]
  }

  /** Call as a write begins, and call the result if it succeeds. What is counted meanwhile stays for the next one. */
  beginWrite(): () => void {
    this.#setAside = this.counts
    this.#counts.clear()
    return () => {
      this.#setAside = sumCounts([])
    }
  }
}
