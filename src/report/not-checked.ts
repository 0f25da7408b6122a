// What a report could not look at. A verdict is good only if nothing that it depends on is listed here.
import { whyBootSourcesAreUnknown } from '../cluster/boot-sources.js'
import { NO_CLUSTER } from '../cluster/facts.js'
import { conditionIn } from '../cluster/operators.js'
import { describeSome, distinct, isError } from '../core/finding.js'
import { parseRelease } from '../core/versions.js'
import { plural, some } from '../core/wording.js'
import { whySilenceIsUnknown } from '../retirement/use.js'
import { whyImagesAreUnchecked } from './boot-images.js'
import type { Situation } from './facts.js'
import { judgedFindings } from './machine-configs.js'
import type { NotChecked } from './report.js'

const MOST_DESCRIBED = 3
const SHOW_OPERATOR = 'oc get clusteroperator machine-config -o yaml'

/** With one of these errors, it is not known what the operator will render. */
const KEEP_FROM_RENDERING = ['missing-input', 'invalid-field', 'operator-rejects']

const RENDERED_CONFIG = /^rendered-(.+)-[\da-f]{32}$/

/** A node's config is named after its pool, so it shows a pool that a dump has left out. */
function lackingPools({ pools = [], fleet, origin }: Situation): string[] {
  const nodes = origin === 'dump' && 'nodes' in fleet ? fleet.nodes : []
  const ofNodes = nodes.flatMap(({ desired = '' }) => RENDERED_CONFIG.exec(desired)?.[1] ?? [])
  const given = pools.filter(({ isAssumed }) => !isAssumed).map(({ name }) => name)
  return [...new Set([...pools.map(({ name }) => name), ...ofNodes])].filter((name) => !given.includes(name))
}

/** A repository is expected to lack pools, and no step of it is clear anyway. */
function whyNotWholeCluster(situation: Situation): string | undefined {
  if (situation.origin === 'repository') return undefined
  const lacking = lackingPools(situation)
  if (lacking.length > 0) return `they lack the pool ${some(lacking)}; see: oc get mcp -o yaml`
  const findings = distinct([...situation.findings, ...judgedFindings(situation)])
  const errors = findings.filter((found) => isError(found) && KEEP_FROM_RENDERING.includes(found.code))
  return errors.length > 0 ? `some have errors: ${describeSome(errors, MOST_DESCRIBED)}` : undefined
}

function whyNotInputs(situation: Situation): string | undefined {
  const { pools, manifests, unread, findings, outage } = situation
  if (!pools) return 'they are not loaded'
  const unjudged = [...unread, ...findings.filter(({ code }) => code === 'not-checked')]
  if (unjudged.length > 0) return `some could not be read: ${describeSome(unjudged, MOST_DESCRIBED)}`
  if (manifests.length === pools.length) return 'there is no MachineConfig'
  return outage ? `they may be out of date: ${outage.cause}` : whyNotWholeCluster(situation)
}

function whyNotNodes({ fleet, pools = [], origin }: Situation): string | undefined {
  if ('unknown' in fleet) return fleet.unknown
  if (fleet.incomplete) return fleet.incomplete
  const counted = pools.reduce((sum, { object }) => sum + (object?.status?.machineCount ?? 0), 0)
  if (origin === 'dump' && counted > fleet.nodes.length) {
    return `the pools count ${plural(counted, 'node')}, but the inputs have only ${fleet.nodes.length}`
  }
  if (!parseRelease(fleet.apiServerVersion)) return 'the version of the API server is not known'
  const names = fleet.nodes.filter(({ kubelet }) => !parseRelease(kubelet)).map(({ name }) => name)
  return names.length > 0 ? `the kubelet version of ${some(names.sort())} is not known` : undefined
}

export const isFailing = ({ conditions }: Situation['operator']): boolean =>
  conditionIn(conditions, 'Degraded')?.status === 'True' || conditionIn(conditions, 'Available')?.status === 'False'

function whyNotOperator({ operator, origin }: Situation): string | undefined {
  // That a repository has no cluster is said once, about its nodes.
  if (origin === 'repository') return undefined
  if (operator.unknown) return `${operator.unknown}; it is shown by: ${SHOW_OPERATOR}`
  const upgradeable = conditionIn(operator.conditions, 'Upgradeable')?.status
  if (upgradeable === 'False') return undefined
  if (upgradeable !== 'True') return `it does not say whether it can be upgraded; see: ${SHOW_OPERATOR}`
  return isFailing(operator)
    ? `it is Degraded or not Available, so what it says may be out of date; see: ${SHOW_OPERATOR}`
    : undefined
}

export function notCheckedIn(situation: Situation): NotChecked[] {
  const { bootSources, release, releaseUnknown, policyDoubt } = situation
  const reasons: [NotChecked['subject'], string | undefined][] = [
    ['inputs', whyNotInputs(situation)],
    ['nodes', whyNotNodes(situation)],
    ['operator', whyNotOperator(situation)],
    ['budgets', situation.to && situation.drains?.unknown],
    ['usage', whySilenceIsUnknown(situation, situation.policy)],
    ['machineSets', bootSources ? whyBootSourcesAreUnknown(bootSources) : NO_CLUSTER.unknown],
    ['bootImages', whyImagesAreUnchecked(situation)],
    ['release', release ? undefined : (releaseUnknown ?? '--payload-version is not given')],
    ['policy', policyDoubt],
  ]
  return reasons.flatMap(([subject, why]) => (why === undefined ? [] : [{ subject, why }]))
}

/** No blocker depends on what a file or a unit contains, so this leaves no upgrade step unknown. */
export function redactedContents({ manifests }: Situation): NotChecked[] {
  const count = manifests.filter(({ isRedacted }) => isRedacted).length
  return count > 0 ? [{ subject: 'inputs', why: `the redacted contents of ${plural(count, 'object')}` }] : []
}
