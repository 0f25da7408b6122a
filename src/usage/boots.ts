import type { Spec } from '../../schemas/spec.js'
import type { HttpCode } from '../core/codes/index.js'
import { isIgnitionAgent } from '../core/user-agent.js'

/**
 * `waiting` is a 5xx, which Ignition retries. `refused` is a 4xx, and `cut` a download that was cut short: both end the
 * boot. `requested` is a line of the stock server's log, which does not tell what came of it.
 */
export type Outcome = 'served' | 'cut' | 'waiting' | 'refused' | 'requested'

/** One request for a config. */
export interface Fetch {
  time: number
  address: string
  agent: string
  pool: string
  /** The host's name, or the name or MAC address that was asked for if there is no such host. */
  host?: string
  spec?: Spec
  /** The name of the rendered config. */
  config?: string
  outcome: Outcome
  code?: HttpCode
  /** The cause that the answer gave. */
  cause?: string
}

/** A machine's latest fetch, with its retries folded in. */
export interface Boot extends Fetch {
  firstTime: number
  /** When it first had its present outcome. */
  outcomeSince: number
  attempts: number
  /** The Node that it became. */
  node?: string
}

const MOST_GOOD_BOOTS = 400
const MOST_FAILED_BOOTS = 100
const LONGEST_TEXT = 253
/** Ignition retries every few seconds, so a fetch that comes much later belongs to another boot. */
const LONGEST_RETRY_MS = 10 * 60_000

/** Clients choose these texts. */
const shortened = (fetch: Fetch): Fetch => ({
  ...fetch,
  agent: fetch.agent.slice(0, LONGEST_TEXT),
  pool: fetch.pool.slice(0, LONGEST_TEXT),
  host: fetch.host?.slice(0, LONGEST_TEXT),
})

const machineOf = ({ address, agent, pool, host }: Fetch): string => `${address} ${agent} ${pool} ${host ?? ''}`

function isRetryOf(earlier: Boot, fetch: Fetch): boolean {
  if (Math.abs(fetch.time - earlier.time) > LONGEST_RETRY_MS) return false
  return earlier.outcome === 'waiting' || (earlier.outcome === fetch.outcome && earlier.config === fetch.config)
}

export const gotConfig = ({ outcome }: Pick<Fetch, 'outcome'>): boolean =>
  outcome === 'served' || outcome === 'requested'

/** A bounded list of boots. Failures have their own room, so that a storm of good boots cannot push them out. */
class BootList {
  /** Each in the order of its boots' last updates. */
  readonly #good = new Set<Boot>()
  readonly #failed = new Set<Boot>()
  readonly #latest = new Map<string, Boot>()

  get boots(): Boot[] {
    return [...this.#failed, ...this.#good].reverse().sort((a, b) => b.time - a.time)
  }

  add(fetch: Fetch): void {
    const machine = machineOf(fetch)
    const earlier = this.#latest.get(machine)
    const boot: Boot = { ...fetch, firstTime: fetch.time, outcomeSince: fetch.time, attempts: 1 }
    if (earlier && isRetryOf(earlier, fetch)) {
      this.#roomOf(earlier).delete(earlier)
      boot.firstTime = Math.min(earlier.firstTime, fetch.time)
      if (earlier.outcome === fetch.outcome) boot.outcomeSince = earlier.outcomeSince
      boot.attempts += earlier.attempts
    }
    this.#latest.set(machine, boot)
    const room = this.#roomOf(boot).add(boot)
    const most = gotConfig(boot) ? MOST_GOOD_BOOTS : MOST_FAILED_BOOTS
    if (room.size > most) this.#dropOldest(room)
  }

  #roomOf(boot: Boot): Set<Boot> {
    return gotConfig(boot) ? this.#good : this.#failed
  }

  #dropOldest(room: Set<Boot>): void {
    const [oldest] = room
    if (!oldest) return
    room.delete(oldest)
    const machine = machineOf(oldest)
    if (this.#latest.get(machine) === oldest) this.#latest.delete(machine)
  }
}

/** The recent boots that this process has seen. */
export class BootLog {
  readonly #byIgnition = new BootList()
  /** An installer may fetch the config in Ignition's place, so these are kept whatever the agent. */
  readonly #ofUnknownHosts = new BootList()

  /** Newest first. */
  get recent(): Boot[] {
    return this.#byIgnition.boots
  }

  /** Newest first. */
  get ofUnknownHosts(): Boot[] {
    return this.#ofUnknownHosts.boots
  }

  /** Keeps the Node that each boot became. */
  noteNodes(nodeOf: (boot: Boot) => string | undefined): void {
    for (const boot of this.recent) boot.node = nodeOf(boot)
  }

  add(fetch: Fetch): void {
    if (isIgnitionAgent(fetch.agent)) this.#byIgnition.add(shortened(fetch))
    if (fetch.code === 'unknown-host') this.#ofUnknownHosts.add(shortened(fetch))
  }
}
