// The recent requests of every machine that has asked for a config.
import type { Fetch, StoredMachines } from '../../schemas/machine-table.js'
import { clipped } from '../core/wording.js'

export type NewFetch = Omit<Fetch, 'firstTime' | 'attempts'>

export const NO_MACHINES: StoredMachines = { dropped: 0, fetches: [] }

/** So many that got a config, and as many that did not. */
const MOST_MACHINES = 10_000
const MOST_FETCHES_EACH = 5
const LONGEST_CAUSE = 1000
/** Ignition retries every few seconds, so a request that comes much later belongs to another boot. */
export const LONGEST_RETRY_MS = 10 * 60_000

const DENIALS = ['address-denied', 'token-missing', 'token-unknown']

export const wasDenied = ({ code = '' }: NewFetch): boolean => DENIALS.includes(code)

export const gotConfig = ({ outcome }: Pick<Fetch, 'outcome'>): boolean =>
  outcome === 'served' || outcome === 'requested'

/** All that can tell the machines behind one address apart. */
export const senderOf = (fetch: NewFetch): string =>
  [fetch.address, fetch.agent, fetch.pool, fetch.query, wasDenied(fetch)].join(' ')

const repeats = (earlier: Fetch, fetch: NewFetch): boolean =>
  Math.abs(fetch.time - earlier.time) <= LONGEST_RETRY_MS &&
  (['outcome', 'code', 'config', 'spec'] as const).every((field) => earlier[field] === fetch[field])

/** Clients choose most of these texts. */
const shortened = (fetch: NewFetch): NewFetch => ({
  ...fetch,
  agent: clipped(fetch.agent),
  pool: clipped(fetch.pool),
  cause: fetch.cause?.slice(0, LONGEST_CAUSE),
})

export class MachineTable {
  /** It grows with every change. */
  revision = 0
  #dropped = 0
  // By sender, in the order of their last requests. A flood of one kind cannot push out the other.
  readonly #served = new Map<string, Fetch[]>()
  readonly #failed = new Map<string, Fetch[]>()

  constructor(private readonly mostMachines = MOST_MACHINES) {}

  get contents(): StoredMachines {
    return { dropped: this.#dropped, fetches: [...this.#failed.values(), ...this.#served.values()].flat() }
  }

  restore({ dropped, fetches }: StoredMachines): void {
    this.#dropped += dropped
    for (const fetch of fetches) this.#put([...this.#take(fetch), fetch])
  }

  /** A correction tells what came of the machine's last request, which the stock server logs in a line of its own. */
  add(given: NewFetch, { isCorrection = false } = {}): void {
    const fetch = shortened(given)
    const fetches = this.#take(fetch)
    const corrected = isCorrection ? fetches.findLast(({ outcome }) => outcome === 'requested') : undefined
    if (corrected && --corrected.attempts === 0) fetches.splice(fetches.indexOf(corrected), 1)

    const last = fetches.at(-1)
    if (last && repeats(last, fetch)) {
      Object.assign(last, fetch, {
        time: Math.max(last.time, fetch.time),
        firstTime: Math.min(last.firstTime, fetch.time),
        attempts: last.attempts + 1,
      })
    } else {
      fetches.push({ ...fetch, firstTime: fetch.time, attempts: 1 })
    }
    this.#put(fetches)
  }

  /** An autoscaler may delete a Node soon after it joined, and its machine must not then count as one that never did. */
  rememberNodes(nodeOf: (fetch: Fetch) => string | undefined): void {
    for (const fetch of this.contents.fetches) {
      const node = nodeOf(fetch)
      if (node !== fetch.node) this.revision++
      fetch.node = node
    }
  }

  #take(fetch: NewFetch): Fetch[] {
    const sender = senderOf(fetch)
    const fetches = this.#served.get(sender) ?? this.#failed.get(sender) ?? []
    this.#served.delete(sender)
    this.#failed.delete(sender)
    return fetches
  }

  #put(unordered: Fetch[]): void {
    const fetches = unordered.toSorted((a, b) => a.time - b.time).slice(-MOST_FETCHES_EACH)
    const last = fetches.at(-1)
    if (!last) return
    this.revision++
    const room = gotConfig(last) ? this.#served : this.#failed
    room.set(senderOf(last), fetches)
    if (room.size <= this.mostMachines) return
    const [oldest = ''] = room.keys()
    room.delete(oldest)
    this.#dropped++
  }
}
