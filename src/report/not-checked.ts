import { describeSome } from '../core/finding.js'
import { parseRelease } from '../core/release.js'
import { some } from '../core/wording.js'
import { whyMachineSetsAreUnknown } from '../retirement/machine-sets.js'
import { whySilenceIsUnknown } from '../retirement/use.js'
import { NO_CLUSTER } from './facts.js'
import type { NotChecked } from './report.js'
import type { Situation } from './situation.js'

const MOST_DESCRIBED = 3

function whyNotInputs({ pools, unread, findings, outage }: Situation): string | undefined {
  if (!pools) return 'they are not loaded'
  const unjudged = [...unread, ...findings.filter(({ code }) => code === 'not-checked')]
  if (unjudged.length > 0) return `some could not be read: ${describeSome(unjudged, MOST_DESCRIBED)}`
  return outage && `they may be out of date: ${outage.cause}`
}

function whyNotNodes({ fleet }: Situation): string | undefined {
  if ('unknown' in fleet) return fleet.unknown
  if (!parseRelease(fleet.apiServerVersion)) return 'the version of the API server is not known'
  const names = fleet.nodes.filter(({ kubelet }) => !parseRelease(kubelet)).map(({ name }) => name)
  return names.length > 0 ? `the kubelet version of ${some(names.sort())} is not known` : undefined
}

const whyNotMachineSets = ({ machineSets }: Situation): string | undefined =>
  machineSets ? whyMachineSetsAreUnknown(machineSets) : NO_CLUSTER.unknown

const whyNotRelease = ({ release, releaseUnknown }: Situation): string | undefined =>
  release ? undefined : (releaseUnknown ?? '--payload-version is not given')

/** Everything that the report could not look at, wholly or in part. */
export function notCheckedIn(situation: Situation): NotChecked[] {
  const reasons: [NotChecked['subject'], string | undefined][] = [
    ['inputs', whyNotInputs(situation)],
    ['nodes', whyNotNodes(situation)],
    ['usage', whySilenceIsUnknown(situation, situation.policy)],
    ['machineSets', whyNotMachineSets(situation)],
    ['release', whyNotRelease(situation)],
  ]
  const derived = reasons.flatMap(([subject, why]) => (why === undefined ? [] : [{ subject, why }]))
  return [...derived, ...(situation.notChecked ?? [])]
}
