import type { NodeFacts } from '../cluster/nodes.js'
import { type Finding, finding } from '../core/finding.js'
import { isoTime, minuteOf } from '../core/wording.js'
import { type Boot, gotConfig } from '../usage/boots.js'
import { JOIN_WITHIN_MS } from '../usage/coverage.js'
import type { Situation } from './facts.js'
import type { BootReport } from './report.js'

// Which Node each boot became, and which never became one.

/** After this, a machine that never joined is no longer a finding. */
const REPORT_FOR_MS = 24 * 3_600_000
/** A Node's creation time has whole seconds, and comes from another clock. */
const CLOCK_SLACK_MS = 5000
const OWN_ADDRESSES = ['127.0.0.1', '::1']

const joinedAfter = (node: NodeFacts, boot: Boot): boolean =>
  Date.parse(node.created) >= boot.outcomeSince - CLOCK_SLACK_MS

function indexBy<Item>(items: Item[], keysOf: (item: Item) => string[]): Map<string, Item[]> {
  const index = new Map<string, Item[]>()
  for (const item of items) {
    for (const key of new Set(keysOf(item))) {
      const group = index.get(key) ?? []
      group.push(item)
      index.set(key, group)
    }
  }
  return index
}

/** The boots and the Nodes of one moment, indexed for matching. */
export class Joins {
  readonly #nodesByAddress: Map<string, NodeFacts[]>
  readonly #nodesByHost: Map<string, NodeFacts[]>
  readonly #bootsByAddress: Map<string, Boot[]>
  /** When the latest Node joined that no boot accounts for. */
  readonly #lastStrangerJoined: number
  readonly #anyAddressMatched: boolean

  constructor(boots: Boot[], nodes: NodeFacts[]) {
    this.#nodesByAddress = indexBy(nodes, ({ addresses }) => addresses)
    this.#nodesByHost = indexBy(nodes, ({ name }) => [name, name.split('.')[0] ?? name])
    this.#bootsByAddress = indexBy(boots.filter(gotConfig), ({ address }) => [address])

    const matched = new Set(boots.map((boot) => this.nodeOf(boot)))
    const strangers = nodes.filter(({ name }) => !matched.has(name))
    this.#lastStrangerJoined = Math.max(...strangers.map(({ created }) => Date.parse(created) || 0))
    this.#anyAddressMatched = boots.some((boot) => this.#nodeAtAddressOf(boot) !== undefined)
  }

  /** The name of the Node that a boot became. A host config may set another address, so its name counts too. */
  nodeOf(boot: Boot): string | undefined {
    if (boot.node !== undefined || !gotConfig(boot)) return boot.node
    return this.#nodeAtAddressOf(boot) ?? this.#onlyJoiner(this.#nodesByHost.get(boot.host ?? ''), boot)
  }

  /** Whether the absence of a Node proves that this boot's machine has not joined. */
  canBeMissed(boot: Boot): boolean {
    if (OWN_ADDRESSES.includes(boot.address) || this.#isShared(boot.address)) return false
    // It is a proxy on that Node, a pod on it, or the Node itself, installed again.
    if (this.#nodesByAddress.has(boot.address) || this.#nodesByHost.has(boot.host ?? '')) return false
    if (this.#lastStrangerJoined < boot.outcomeSince - CLOCK_SLACK_MS) return true
    // That Node may be this machine behind a load balancer, or with the static address of its host config.
    // If other addresses match their Nodes, then it fetched from another replica.
    return this.#anyAddressMatched && boot.host === undefined
  }

  #nodeAtAddressOf(boot: Boot): string | undefined {
    if (!gotConfig(boot) || this.#isShared(boot.address)) return undefined
    return this.#onlyJoiner(this.#nodesByAddress.get(boot.address), boot)
  }

  #onlyJoiner(candidates: NodeFacts[] | undefined, boot: Boot): string | undefined {
    const [node, another] = candidates ?? []
    return node && !another && joinedAfter(node, boot) ? node.name : undefined
  }

  /** Several hosts or pools behind one address mean a load balancer. */
  #isShared(address: string): boolean {
    const [first, ...others] = this.#bootsByAddress.get(address) ?? []
    return others.some(({ host, pool }) => host !== first?.host || pool !== first?.pool)
  }
}

function asReport({ time, firstTime, outcomeSince: _internal, hostQuery: _private, ...boot }: Boot): BootReport {
  return { time: isoTime(time), firstTime: isoTime(firstTime), ...boot }
}

export function bootReports({ boots, fleet, now }: Situation): BootReport[] {
  const { recent = [], nodesWatchedSince = Infinity } = boots ?? {}
  const joins = 'nodes' in fleet && recent.length > 0 ? new Joins(recent, fleet.nodes) : undefined
  const isOverdue = (boot: Boot): boolean =>
    gotConfig(boot) && boot.outcomeSince >= nodesWatchedSince && now - boot.outcomeSince > JOIN_WITHIN_MS

  return recent.map((boot) => {
    const node = joins?.nodeOf(boot) ?? boot.node
    const report = asReport(boot)
    if (node !== undefined) return { ...report, node, joined: true }
    return isOverdue(boot) && joins?.canBeMissed(boot) ? { ...report, joined: false } : report
  })
}

function neverJoined({ address, host, pool, time }: BootReport): Finding {
  const machine = host === undefined ? `the machine at ${address}` : `host ${host} at ${address}`
  const fetched = `fetched the config of pool ${pool} on ${minuteOf(Date.parse(time))}`
  return { ...finding('warning', 'never-joined', `${machine} ${fetched}, and never joined the cluster`), pool }
}

/** A machine that boots again and again is reported once. */
export function neverJoinedFindings(newestFirst: BootReport[], now: number): Finding[] {
  const missed = newestFirst.filter(({ joined, time }) => joined === false && now - Date.parse(time) < REPORT_FOR_MS)
  const latestByAddress = new Map(missed.toReversed().map((boot) => [boot.address, boot]))
  return [...latestByAddress.values()].map(neverJoined)
}
