// Which Node each machine became, and which never became one.
import type { Fetch } from '../../schemas/machine-table.js'
import type { NodeFacts } from '../cluster/nodes.js'
import { normalAddress } from '../core/addresses.js'
import { type Finding, finding } from '../core/finding.js'
import { addTo, groupBy } from '../core/lists.js'
import { isIgnitionAgent } from '../core/user-agent.js'
import { minuteOf } from '../core/wording.js'
import { JOIN_WITHIN_MS } from '../usage/coverage.js'
import { gotConfig } from '../usage/machine-table.js'
import { placeOf } from './boot-sources.js'
import type { Situation } from './facts.js'
import { isBooting, showSeveralMachines } from './machines.js'
import type { MachineReport } from './report.js'
import { howToAskWhy } from './stuck.js'

/** What became of the machine that made a request. Empty while that cannot be told. */
export type Joining = (fetch: Fetch) => Pick<MachineReport, 'node' | 'joined'>

/** After this, a machine that only the table knows is no longer a finding. */
const REPORT_FOR_MS = 24 * 3_600_000
/** A Node's creation time has whole seconds, and comes from another clock. */
const CLOCK_SLACK_MS = 5000
const OWN_ADDRESSES = ['127.0.0.1', '::1']

const isOverdue = (since: number, now: number): boolean => now - since >= JOIN_WITHIN_MS

const isWholeBoot = (fetch: Fetch): boolean => gotConfig(fetch) && isIgnitionAgent(fetch.agent)

function indexBy(nodes: NodeFacts[], keysOf: (node: NodeFacts) => string[]): Map<string, NodeFacts[]> {
  const index = new Map<string, NodeFacts[]>()
  for (const node of nodes) for (const key of new Set(keysOf(node))) addTo(index, key, node)
  return index
}

function onlyJoiner(candidates: NodeFacts[] = [], { firstTime }: Fetch): string | undefined {
  const [node, another] = candidates
  return node && !another && Date.parse(node.created) >= firstTime - CLOCK_SLACK_MS ? node.name : undefined
}

/** The requests and the Nodes of one moment, indexed for matching. */
export class Joins {
  readonly #nodesByAddress: Map<string, NodeFacts[]>
  readonly #nodesByHost: Map<string, NodeFacts[]>
  readonly #sharedAddresses: Set<string>
  /** When the latest Node joined that no request accounts for. */
  readonly #lastStrangerJoined: number
  readonly #anyAddressMatched: boolean

  constructor(fetches: Fetch[], nodes: NodeFacts[]) {
    this.#nodesByAddress = indexBy(nodes, ({ addresses }) => addresses.map(normalAddress))
    this.#nodesByHost = indexBy(nodes, ({ name }) => [name, name.split('.')[0] ?? name])
    const byAddress = [...groupBy(fetches.filter(isBooting), ({ address }) => address)]
    this.#sharedAddresses = new Set(byAddress.filter(([, own]) => showSeveralMachines(own)).map(([address]) => address))

    const matched = new Set(fetches.map((fetch) => this.nodeOf(fetch)))
    const strangers = nodes.filter(({ name }) => !matched.has(name))
    this.#lastStrangerJoined = Math.max(...strangers.map(({ created }) => Date.parse(created) || 0))
    this.#anyAddressMatched = fetches.some((fetch) => isWholeBoot(fetch) && this.#nodeAtAddressOf(fetch) !== undefined)
  }

  /** The name of the Node that a machine became. A host config may set another address, so its name counts too. */
  nodeOf(fetch: Fetch): string | undefined {
    if (fetch.node !== undefined || !isWholeBoot(fetch)) return fetch.node
    return this.#nodeAtAddressOf(fetch) ?? onlyJoiner(this.#nodesByHost.get(fetch.host ?? ''), fetch)
  }

  /** Whether the absence of a Node proves that this machine has not joined. */
  canBeMissed({ address, host, firstTime }: Fetch): boolean {
    if (OWN_ADDRESSES.includes(address) || this.#sharedAddresses.has(address)) return false
    // It is a proxy on that Node, a pod on it, or the Node itself, installed again.
    if (this.#nodesByAddress.has(address) || this.#nodesByHost.has(host ?? '')) return false
    if (this.#lastStrangerJoined < firstTime - CLOCK_SLACK_MS) return true
    // That Node may be this machine behind a load balancer, or with the static address of its host config.
    // If other addresses match their Nodes, then it fetched from another replica.
    return this.#anyAddressMatched && host === undefined
  }

  #nodeAtAddressOf(fetch: Fetch): string | undefined {
    if (this.#sharedAddresses.has(fetch.address)) return undefined
    return onlyJoiner(this.#nodesByAddress.get(fetch.address), fetch)
  }
}

export function joiningIn({ machineTable, fleet, now }: Situation): Joining {
  const { fetches = [], nodesWatchedSince = Infinity } = machineTable ?? {}
  const joins = 'nodes' in fleet ? new Joins(fetches, fleet.nodes) : undefined
  // Of any other request, the Node may have come and gone unseen.
  const watched = new Set(fetches.filter((fetch) => isWholeBoot(fetch) && fetch.firstTime >= nodesWatchedSince))
  return (fetch) => {
    const node = joins?.nodeOf(fetch) ?? fetch.node
    if (node !== undefined) return { node, joined: true }
    return watched.has(fetch) && isOverdue(fetch.firstTime, now) && joins?.canBeMissed(fetch) ? { joined: false } : {}
  }
}

/** One finding for each machine that has no Node in time, whether its Machine or its request shows that. */
export function neverJoinedFindings(machines: MachineReport[], situation: Situation): Finding[] {
  const { machinesWithoutNode = [], now } = situation
  const findTheStep = (name: string): string => `Find the step that failed${howToAskWhy(name, situation)}`

  const overdue = machinesWithoutNode.filter(({ since = '' }) => isOverdue(Date.parse(since), now))
  const ofMachines = overdue.map(({ name, since = '' }) => {
    const message = `has been provisioned since ${minuteOf(Date.parse(since))}, and has no Node`
    return finding('warning', 'machine-not-joined', message, placeOf({ kind: 'Machine', name }), findTheStep(name))
  })
  const named = new Set(overdue.flatMap(({ addresses }) => addresses.map(normalAddress)))
  const ofRequests = machines
    .filter(
      ({ joined, address, lastSeen }) =>
        joined === false && !named.has(address) && now - Date.parse(lastSeen) < REPORT_FOR_MS,
    )
    .map(({ address, host, pool, lastSeen }) => {
      const machine = host === undefined ? `the machine at ${address}` : `host ${host} at ${address}`
      const fetched = `fetched the config of pool ${pool} on ${minuteOf(Date.parse(lastSeen))}`
      const message = `${machine} ${fetched}, and never joined the cluster`
      return { ...finding('warning', 'never-joined', message, undefined, findTheStep(address)), pool }
    })
  return [...ofMachines, ...ofRequests]
}
