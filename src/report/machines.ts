// Which requests came from one machine, and how each machine stands.
import type { Fetch } from '../../schemas/machine-table.js'
import { UNSERVED_SPEC_2, type UsageEntry } from '../../schemas/usage.js'
import { groupBy } from '../core/lists.js'
import { isIgnitionAgent } from '../core/user-agent.js'
import { gotConfig, senderOf, wasDenied } from '../usage/machine-table.js'
import { whyRefused } from './clients.js'
import type { Situation } from './facts.js'

export interface Machine {
  /** The newest first. */
  fetches: Fetch[]
  last: Fetch
  /** Whether its address is that of other machines too, as behind a load balancer. */
  sharesAddress: boolean
  /** Its last outcome. `stopped` is a machine that was told to wait, and has stopped asking. */
  state: Fetch['outcome'] | 'stopped'
}

/** Ignition retries at least this often. */
const RETRY_MS = 5000
const STOPPED_AFTER_MS = 60_000
/** After these answers, a machine comes back with another URL. */
const MISTAKES_IN_URL = ['unknown-pool', 'unknown-host', 'bad-parameter']

export const isHandshake = ({ pool }: Pick<Fetch, 'pool'>): boolean => pool === ''

/** Other clients, such as curl, do not retry and have no boot to fail. */
export const isBooting = (fetch: Pick<Fetch, 'agent' | 'pool'>): boolean =>
  isIgnitionAgent(fetch.agent) || isHandshake(fetch)

/** A machine makes one request at a time. */
function overlaps(earlier: Fetch, later: Fetch): boolean {
  const bothWait = earlier.outcome === 'waiting' && later.outcome === 'waiting'
  return later.firstTime < earlier.time + (bothWait ? RETRY_MS : 0) && senderOf(earlier) !== senderOf(later)
}

/** Whether the requests from one address name several hosts or pools that exist, or were under way together. */
export function showSeveralMachines(fetches: Fetch[]): boolean {
  if (fetches.length < 2) return false
  const understood = fetches.filter(
    (fetch) => !isHandshake(fetch) && !wasDenied(fetch) && !MISTAKES_IN_URL.includes(fetch.code ?? ''),
  )
  const names = (field: 'host' | 'pool'): Set<string> => new Set(understood.flatMap((fetch) => fetch[field] ?? []))
  const inOrder = fetches.toSorted((a, b) => a.firstTime - b.firstTime)
  const anyOverlap = inOrder.slice(1).some((later, index) => overlaps(inOrder[index] ?? later, later))
  return anyOverlap || names('host').size > 1 || names('pool').size > 1
}

function stateOf(last: Fetch, now: number): Machine['state'] {
  if (last.outcome !== 'waiting') return last.outcome
  if (!isBooting(last)) return 'refused'
  return now - last.time < STOPPED_AFTER_MS ? 'waiting' : 'stopped'
}

const newestFirst = (a: Fetch, b: Fetch): number => b.time - a.time || Number(gotConfig(b)) - Number(gotConfig(a))

function machinesAtAddress(all: Fetch[], now: number): Machine[] {
  const sharesAddress = showSeveralMachines(all)
  const groups = sharesAddress ? [...groupBy(all, senderOf).values()] : [all]
  return groups.flatMap((group) => {
    const fetches = group.toSorted(newestFirst)
    const [last] = fetches
    return last ? [{ fetches, last, sharesAddress, state: stateOf(last, now) }] : []
  })
}

/** The record does not say why a request was refused, so the cause is what a retry would be told now. */
function fetchesInRecord(situation: Situation): Fetch[] {
  const { entries, refused = [] } = situation.usage
  function fetchesOf({ pool, spec: recorded, clients }: UsageEntry, isServed: boolean): Fetch[] {
    const spec = recorded === UNSERVED_SPEC_2 ? undefined : recorded
    const cause = isServed || !spec ? undefined : whyRefused(pool, spec, situation)
    const failure = spec ? 'waiting' : 'refused'
    const code = !isServed && pool === 'unknown' ? 'unknown-pool' : undefined
    return clients.map(({ address, agent, last }) => {
      const time = Date.parse(last)
      const outcome = isServed ? 'served' : failure
      return { time, firstTime: time, attempts: 1, address, agent, pool, spec, outcome, code, cause }
    })
  }
  return [...entries.flatMap((entry) => fetchesOf(entry, true)), ...refused.flatMap((entry) => fetchesOf(entry, false))]
}

/** A machine that waits may retry at each replica in turn. */
function standsFor(own: Fetch, recorded: Fetch): boolean {
  const slack = gotConfig(own) === gotConfig(recorded) ? STOPPED_AFTER_MS : 0
  const isSamePool = own.pool === recorded.pool || recorded.code === 'unknown-pool'
  return isSamePool && own.agent.startsWith(recorded.agent) && own.time + slack >= recorded.time
}

/** The machines of the table, and those that only the usage record has, as from other replicas. The newest first. */
export function machinesIn(situation: Situation, own = situation.machineTable?.fetches ?? []): Machine[] {
  const ownByAddress = groupBy(own, ({ address }) => address)
  const elsewhere = fetchesInRecord(situation).filter(
    (recorded) => !ownByAddress.get(recorded.address)?.some((fetch) => standsFor(fetch, recorded)),
  )
  const byAddress = groupBy([...own, ...elsewhere], (fetch) => `${fetch.address} ${isBooting(fetch)}`)
  return [...byAddress.values()]
    .flatMap((fetches) => machinesAtAddress(fetches, situation.now))
    .sort((a, b) => newestFirst(a.last, b.last))
}
