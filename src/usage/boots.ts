import type { Spec } from '../../schemas/spec.js'
import type { HttpCode } from '../core/codes.js'
import { isIgnitionAgent } from '../core/user-agent.js'
import type { HostQuery } from '../render/hosts/hosts.js'

/**
 * `waiting` is a 5xx, which Ignition retries. `refused` is a 4xx, and `cut` a download that was cut short: both end the
 * boot. `requested` is a line of the stock server's log, after which it logged no failure.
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
  /** As the client wrote it, to ask again whether it would be served. It may hold a token, so it is never shown. */
  hostQuery?: HostQuery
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

/** Each newest first. */
export interface BootLists {
  /** The fetches by Ignition. */
  recent: Boot[]
  /** An installer may fetch the config in Ignition's place, so these are kept whatever the agent. */
  ofUnknownHosts: Boot[]
  /** The clients that refused the serving certificate. They have no agent and no pool. */
  handshakes: Boot[]
}

type Sighting<Time> = Pick<Fetch, 'address' | 'pool' | 'host'> & { time: Time }

const LIMITS = { good: 400, failed: 100 }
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

/** A host config that is added gives a machine a name, so it is known by what it asks for. */
function machineOf({ address, agent, pool, host, hostQuery }: Fetch): string {
  return [address, agent, pool, hostQuery?.name || hostQuery?.mac || host].join(' ')
}

function isRetryOf(earlier: Boot, fetch: Fetch): boolean {
  if (Math.abs(fetch.time - earlier.time) > LONGEST_RETRY_MS) return false
  return earlier.outcome === 'waiting' || (earlier.outcome === fetch.outcome && earlier.config === fetch.config)
}

export const gotConfig = ({ outcome }: Pick<Fetch, 'outcome'>): boolean =>
  outcome === 'served' || outcome === 'requested'

/** Whether a later fetch came from the same machine, even with another boot image. A handshake names no pool. */
export function supersedes<Time>(next: Sighting<Time>, before: Sighting<Time>): boolean {
  if (next.time <= before.time || next.address !== before.address) return false
  return before.pool === '' || (next.pool === before.pool && next.host === before.host)
}

/** A bounded list of boots. Failures have their own room, so that a storm of good boots cannot push them out. */
class BootList {
  /** Each in the order of its boots' last updates. */
  readonly #good = new Set<Boot>()
  readonly #failed = new Set<Boot>()
  readonly #latest = new Map<string, Boot>()

  constructor(private readonly limits: typeof LIMITS) {}

  get boots(): Boot[] {
    return [...this.#failed, ...this.#good].reverse().sort((a, b) => b.time - a.time)
  }

  add(fetch: Fetch, isCorrection = false): void {
    const machine = machineOf(fetch)
    const earlier = this.#latest.get(machine)
    const boot: Boot = { ...fetch, firstTime: fetch.time, outcomeSince: fetch.time, attempts: 1 }
    if (earlier && (isCorrection || isRetryOf(earlier, fetch))) {
      this.#roomOf(earlier).delete(earlier)
      boot.firstTime = Math.min(earlier.firstTime, fetch.time)
      if (earlier.outcome === fetch.outcome) boot.outcomeSince = earlier.outcomeSince
      boot.attempts = earlier.attempts + (isCorrection ? 0 : 1)
    }
    this.#latest.set(machine, boot)
    const room = this.#roomOf(boot).add(boot)
    const most = gotConfig(boot) ? this.limits.good : this.limits.failed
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
  readonly #byIgnition: BootList
  readonly #ofUnknownHosts: BootList
  readonly #handshakes: BootList

  constructor(limits = LIMITS) {
    this.#byIgnition = new BootList(limits)
    this.#ofUnknownHosts = new BootList(limits)
    this.#handshakes = new BootList(limits)
  }

  get lists(): BootLists {
    const recent = this.#byIgnition.boots
    return { recent, ofUnknownHosts: this.#ofUnknownHosts.boots, handshakes: this.#handshakes.boots }
  }

  /** A correction tells what came of the machine's last fetch. */
  add(fetch: Fetch, { isCorrection = false } = {}): void {
    if (isIgnitionAgent(fetch.agent)) this.#byIgnition.add(shortened(fetch), isCorrection)
    if (fetch.code === 'unknown-host') this.#ofUnknownHosts.add(shortened(fetch))
  }

  /** Ignition retries a failed handshake. */
  addHandshake(address: string, time: number): void {
    const cause = 'it does not accept the serving certificate; check the CA and the host name in its pointer config'
    this.#handshakes.add({ time, address, agent: '', pool: '', outcome: 'waiting', cause })
  }
}
