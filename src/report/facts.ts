import type { Spec } from '../../schemas/spec.js'
import type { Outage } from '../core/outage.js'
import type { Fleet } from '../nodes/node-facts.js'
import type { Capability, RetirementFacts } from '../retirement/capabilities.js'
import type { RunningRelease } from '../retirement/cluster-version.js'
import type { Boot } from './boots.js'
import type { InputFacts } from './input-facts.js'
import type { NotChecked } from './report.js'

/** Everything that a report is made from, apart from the policy. */
export interface Facts extends InputFacts, Omit<RetirementFacts, 'pools'> {
  fleet: Fleet
  outage?: Outage
  /** Why there is no `release`. */
  releaseUnknown?: string
  upgradingTo?: string
  /** The file that the policy came from. */
  policyFile?: string
  /** What the caller left unchecked, beyond what the other facts show. */
  notChecked?: NotChecked[]
  /** The specs that the admin uses, if not all. */
  specs?: readonly Spec[]
  /** The states that a running server has put into force. Without them they are worked out from the other facts. */
  decided?: Capability[]
  boots?: BootFacts
}

export interface BootFacts {
  /** Newest first. */
  recent: Boot[]
  ofUnknownHosts: Boot[]
  /** Since when Nodes have been watched. One that came and went before then is not known. */
  nodesWatchedSince?: number
}

export const NO_CLUSTER = { unknown: 'neither a cluster nor a dump of one is read' } satisfies Fleet

export function releaseFacts(
  running: RunningRelease | undefined,
): Pick<Facts, 'release' | 'releaseUnknown' | 'upgradingTo'> {
  if (!running?.ok)
    return { release: undefined, releaseUnknown: running?.why ?? 'the ClusterVersion is not loaded yet' }
  return { release: running.value.release, upgradingTo: running.value.upgradingTo }
}
