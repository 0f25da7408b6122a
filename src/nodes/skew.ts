import type { Policy } from '../../schemas/policy.js'
import { finding, type Finding } from '../core/finding.js'
import { hopsBetween, parseRelease } from '../core/release.js'
import { plural, some } from '../core/wording.js'
import type { Member } from './membership.js'

/**
 * The nodes that the minor upgrade number `hop` would take past the skew limit, at one Kubernetes minor for each release.
 * After the first hop that is only those which cannot follow: held, in a paused pool, or in none.
 */
export function skewAt(
  hop: number,
  members: Member[],
  apiServerVersion: string | undefined,
  { maxKubeletSkew }: Policy,
): Finding[] {
  const apiServer = parseRelease(apiServerVersion)
  const lags = new Map<string | undefined, number>()
  const groups = new Map<string, { pool: string | undefined; remedy: string; names: string[] }>()
  for (const { node, pool } of members) {
    const lag = lags.get(node.kubelet) ?? hopsBetween(parseRelease(node.kubelet), apiServer)
    lags.set(node.kubelet, lag)
    const steps = [
      node.hold && 'lift the hold with `unhold`',
      pool?.spec?.paused && `unpause pool ${pool?.metadata.name} (or use \`rollout\`)`,
    ].filter(Boolean)
    const lagsBehind = steps.length > 0 || !pool
    if (!Number.isFinite(lag) || Math.max(1, maxKubeletSkew - lag + 1) !== hop || (hop > 1 && !lagsBehind)) continue
    const remedy = `Before this upgrade, ${[...steps, 'let the nodes update'].join(', and ')}.`
    const key = `${pool?.metadata.name} ${remedy}`
    const group = groups.get(key) ?? { pool: pool?.metadata.name, remedy, names: [] }
    group.names.push(node.name)
    groups.set(key, group)
  }
  return [...groups.values()].map(({ pool, remedy, names }) => {
    const message = `${pool ? `in pool ${pool}` : 'outside any pool'}, the kubelet of ${some(names.sort())} would be more than ${plural(maxKubeletSkew, 'minor')} behind the API server`
    return { ...finding('warning', 'kubelet-skew', message, undefined, remedy), pool }
  })
}
