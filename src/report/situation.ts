import type { Policy } from '../../schemas/policy.js'
import { membershipOf, type Member } from '../nodes/membership.js'
import { capabilitiesOf, useOfSpecs, type Capability } from '../retirement/capabilities.js'
import type { Facts } from './facts.js'

/** The facts and the policy, with what every part of the report derives from them. */
export interface Situation extends Facts {
  policy: Policy
  capabilities: Capability[]
  /** Undefined while the nodes are not known. */
  members: Member[] | undefined
}

export function situationOf(facts: Facts, policy: Policy): Situation {
  const useOf = useOfSpecs(facts, policy)
  const decided = facts.decided?.map((capability) => ({ ...capability, use: useOf(capability.spec) }))
  const pools = (facts.pools ?? []).flatMap(({ object }) => object ?? [])
  return {
    ...facts,
    policy,
    capabilities: decided ?? capabilitiesOf(facts, policy),
    members: 'nodes' in facts.fleet ? facts.fleet.nodes.map((node) => membershipOf(node, pools)) : undefined,
  }
}

/** The capabilities of the specs that the admin uses. */
export const capabilitiesInScope = ({ capabilities, specs }: Situation): Capability[] =>
  capabilities.filter(({ spec }) => specs?.includes(spec) ?? true)
