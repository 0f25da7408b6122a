import { EventEmitter } from 'node:events'
import type { Fetch, Outcome } from '../../schemas/machine-table.js'
import type { Spec } from '../../schemas/spec.js'
import { UNSERVED_SPEC_2 } from '../../schemas/usage.js'
import type { HttpCode } from '../core/codes.js'
import { isOwnCommand } from '../core/user-agent.js'
import type { Negotiation } from '../render/negotiate.js'
import { MachineTable } from './machine-table.js'
import { Tally } from './record.js'

export interface Client {
  address: string
  agent: string
}

/** One request for a config, whichever server answered it. */
export interface SeenRequest {
  client: Client
  /** As the client wrote it. */
  pool: string
  poolExists: boolean
  /** The spec that is served, or else the one that was asked for. Undefined if no server has it. */
  spec: Spec | undefined
  negotiation: Negotiation
  isSpec2: boolean
  /** The stock server does not log it. */
  method?: string
  code?: HttpCode
}

/** A request in the stock server's log. */
export interface LoggedRequest extends SeenRequest {
  time: number
  /** The pod that answered it. */
  server: string
}

interface Answered {
  client: Client
  pool: string
  /** The name of the host config, or else the name or MAC address that the client gave. */
  host: string | undefined
  status: number
  code?: HttpCode
}

/** A request that this server answers. */
export type Exchange = SeenRequest &
  Answered &
  Pick<Fetch, 'cause' | 'remedy' | 'config' | 'query' | 'macs'> & { etag?: string }

/** One request for a single file of a config. */
export type FileExchange = Answered & { file: string }

/** One request that a guard denied. */
export interface Denial {
  client: Client
  code: HttpCode
  cause: string
  remedy: string
  status: number
  /** What it asked for, if it came from Ignition. */
  boot: Pick<Fetch, 'pool' | 'spec' | 'query'> | undefined
}

/** How much of a body the kernel took. Whether that reached the client, a server cannot know. */
export interface Delivery {
  bytes: number
  complete: boolean
}

export interface Ending extends Delivery {
  durationMs: number
}

interface Events {
  /** This server has begun to answer. */
  began: [exchange: Exchange]
  answered: [exchange: Exchange, ending: Ending, outcome: Outcome]
  /** This server has answered an admin's own command. */
  inspected: [exchange: Exchange, ending: Ending]
  fileAnswered: [exchange: FileExchange, ending: Ending]
  denied: [denial: Denial, isAlert: boolean]
  /** An old line of the stock server's log is counted, but is no alert. */
  spec2: [request: SeenRequest | LoggedRequest, time: number, isAlert: boolean]
}

/** A request for spec 2 is an alert for this long. */
export const FIRES_FOR_MS = 3_600_000
/** An older line of the stock server's log is history, not a boot to look into. */
export const RECENT_BOOT_MS = 24 * 3_600_000

const REJECTION = {
  cause: 'it does not accept the serving certificate',
  remedy: "Check the machine's clock, and the CA and the host name in its pointer config.",
}

/** A client cannot invent a label value or an entry of the record. */
export const knownPoolOf = ({ pool, poolExists }: SeenRequest): string => (poolExists ? pool : 'unknown')

const isInspection = ({ client }: { client: Client }): boolean => isOwnCommand(client.agent)

const outcomeOfFailure = (status: number): Outcome => (status >= 500 ? 'waiting' : 'refused')

function outcomeOf({ code, status }: Exchange, { complete }: Ending): Outcome {
  if (code) return outcomeOfFailure(status)
  return status === 200 && !complete ? 'cut' : 'served'
}

/** Sees every request, ours or the stock server's, and alone decides what is use, what is an alert and what is a boot. */
export class Recorder extends EventEmitter<Events> {
  /** Of this server's own requests. Each stock log has its own, which is written with its cursor. */
  readonly tally = new Tally()

  constructor(
    private readonly now = (): number => Date.now(),
    readonly machines = new MachineTable(),
  ) {
    super()
  }

  /** The record and the alert must not wait for a slow download. */
  began(exchange: Exchange): void {
    if (isInspection(exchange)) return
    const time = this.now()
    this.count(exchange, time, this.tally)
    this.emit('began', exchange)
    this.#alert(exchange, time)
  }

  ended(exchange: Exchange, ending: Ending): void {
    if (isInspection(exchange)) return void this.emit('inspected', exchange, ending)
    const { client, pool, query, host, macs, spec, config, code, cause, remedy } = exchange
    const outcome = outcomeOf(exchange, ending)
    this.emit('answered', exchange, ending, outcome)
    if (exchange.method === 'HEAD') return
    const time = Date.now()
    this.machines.add({ time, ...client, pool, query, host, macs, spec, config, outcome, code, cause, remedy })
  }

  fileEnded(exchange: FileExchange, ending: Ending): void {
    this.emit('fileAnswered', exchange, ending)
  }

  /** The usage record is left alone, so that a stranger cannot block an upgrade. */
  denied(denial: Denial): void {
    const { client, code, cause, remedy, status, boot } = denial
    this.emit('denied', denial, !isInspection(denial))
    const outcome = outcomeOfFailure(status)
    if (boot) this.machines.add({ time: Date.now(), ...client, ...boot, outcome, code, cause, remedy })
  }

  /** A client has refused the serving certificate. Ignition retries that. */
  certificateRejected(address: string, time = Date.now()): void {
    if (this.isRecent(time)) this.machines.add({ time, address, agent: '', pool: '', outcome: 'waiting', ...REJECTION })
  }

  /** Hears of a request in a log, and again with its `failure` if a later line tells of one. */
  logged(request: LoggedRequest, failure?: Pick<Fetch, 'outcome' | 'cause'>): void {
    if (isInspection(request)) return
    const { time, client, pool, spec } = request
    if (!failure) this.#alert(request, time)
    if (!this.isRecent(time)) return
    this.machines.add({ time, ...client, pool, spec, outcome: 'requested', ...failure }, { isCorrection: !!failure })
  }

  /** Adds a request to a tally, if it belongs in the usage record. */
  count(request: SeenRequest, time: number, tally: Tally): void {
    if (isInspection(request) || request.method === 'HEAD') return
    const named = request.negotiation === 'accept'
    // A log line does not tell what came of the request, so one that could be served counts as served.
    const isServed = request.poolExists && request.spec !== undefined && request.code === undefined
    const spec = request.spec ?? (request.isSpec2 ? UNSERVED_SPEC_2 : undefined)
    if (spec === undefined || !(isServed || named)) return
    tally.add(isServed ? 'entries' : 'refused', { pool: knownPoolOf(request), spec, named }, request.client, time)
  }

  isRecent(time: number): boolean {
    return this.now() - time <= RECENT_BOOT_MS
  }

  #alert(request: SeenRequest, time: number): void {
    if (request.isSpec2) this.emit('spec2', request, time, this.now() - time < FIRES_FOR_MS)
  }
}
