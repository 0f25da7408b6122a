// What a report is made from.
import type { X509Certificate } from 'node:crypto'
import type { StoredMachines } from '../../schemas/machine-table.js'
import type { Policy } from '../../schemas/policy.js'
import type { Spec } from '../../schemas/spec.js'
import type { ClusterFacts } from '../cluster/facts.js'
import { type Member, membershipOf } from '../cluster/membership.js'
import type { Outage } from '../core/errors.js'
import type { Finding } from '../core/finding.js'
import type { Release } from '../core/versions.js'
import type { Review } from '../diff/effect.js'
import { capabilitiesOf, type Capability, type RetirementFacts, useOfSpecs } from '../retirement/capabilities.js'
import type { Drains } from '../stuck/drains.js'
import type { InputFacts } from './input-facts.js'

/** Everything that a report is made from, apart from the policy. */
export interface Facts extends InputFacts, ClusterFacts, Omit<RetirementFacts, 'pools'> {
  outage?: Outage
  /** When the must-gather was taken. It is then `now` too. */
  takenAt?: number
  /** The file or ConfigMap that the policy came from. */
  policyFile?: string
  /** Why another policy may be in force. */
  policyDoubt?: string
  /** The states that a running server has put into force. Without them they are worked out from the other facts. */
  decided?: Capability[]
  machineTable?: MachineTableFacts
  /** Only a command reads workloads. */
  drains?: Drains
  /** The chain that this server presents to nodes. */
  ownCertificate?: X509Certificate[]
  /** Set for `check --base`. */
  change?: { review: Review; findings: Finding[] }
}

interface MachineTableFacts extends StoredMachines {
  /** Why its file cannot be read. */
  problem?: string
  /** Since when Nodes have been watched. One that came and went before then is not known. */
  nodesWatchedSince?: number
}

/** What the admin asks. */
export interface Question {
  /** Judge each upgrade step up to this release. */
  to?: Release
  /** The specs that the admin uses, if not all. */
  specs?: readonly Spec[]
  /** False if a pool that some spec cannot express matters only when something is known to need that spec. */
  warnsOfUnusedSpecs?: boolean
  /** Take warnings as errors. */
  strict?: boolean
  /** The codes of findings to leave out. */
  ignore?: readonly string[]
}

/** The facts and the policy, with what every part of the report derives from them. */
export interface Situation extends Facts, Question {
  policy: Policy
  capabilities: Capability[]
  /** Undefined while the nodes are not known. */
  members: Member[] | undefined
}

export function situationOf(facts: Facts, policy: Policy, question: Question): Situation {
  const { to, specs, strict, ignore, warnsOfUnusedSpecs = true } = question
  const useOf = useOfSpecs(facts, policy)
  const decided = facts.decided?.map((capability) => ({ ...capability, use: useOf(capability.spec) }))
  const pools = (facts.pools ?? []).flatMap(({ object }) => object ?? [])
  return {
    ...facts,
    to,
    specs,
    strict,
    ignore,
    warnsOfUnusedSpecs,
    policy,
    capabilities: decided ?? capabilitiesOf(facts, policy),
    members: 'nodes' in facts.fleet ? facts.fleet.nodes.map((node) => membershipOf(node, pools)) : undefined,
  }
}

/** The capabilities of the specs that the admin uses. */
export const capabilitiesInScope = ({ capabilities, specs }: Situation): Capability[] =>
  capabilities.filter(({ spec }) => specs?.includes(spec) ?? true)
