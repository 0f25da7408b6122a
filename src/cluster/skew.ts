import type { Policy } from '../../schemas/policy.js'
import { type Finding, finding } from '../core/finding.js'
import { parseRelease, type Release } from '../core/versions.js'
import { plural, some } from '../core/wording.js'
import { releaseWith, skewLimitOf } from '../machineconfig/releases.js'
import type { Member } from './membership.js'

interface Group {
  pool: string | undefined
  remedy: string
  names: string[]
}

/** What the admin must do so that the node can update. */
function obstaclesOf({ node, pool }: Member): string[] {
  const obstacles: string[] = []
  if (node.hold) obstacles.push('lift the hold with `unhold`')
  if (pool?.spec?.paused) obstacles.push(`unpause pool ${pool.metadata.name} (or use \`rollout\`)`)
  return obstacles
}

const followsUpgrades = (member: Member): boolean => member.pool !== undefined && obstaclesOf(member).length === 0

function groupByRemedy(members: Member[]): Group[] {
  const groups = new Map<string, Group>()
  for (const member of members) {
    const pool = member.pool?.metadata.name
    const remedy = `Before this upgrade, ${[...obstaclesOf(member), 'let the nodes update'].join(', and ')}. That reboots them.`
    const key = `${pool} ${remedy}`
    const group = groups.get(key) ?? { pool, remedy, names: [] }
    group.names.push(member.node.name)
    groups.set(key, group)
  }
  return [...groups.values()]
}

function skewFinding({ pool, remedy, names }: Group, limit: number): Finding {
  const where = pool ? `in pool ${pool}` : 'outside any pool'
  const lag = `more than ${plural(limit, 'minor')} behind the API server`
  const message = `${where}, the kubelet of ${some(names.toSorted())} would be ${lag}`
  return { ...finding('warning', 'kubelet-skew', message, undefined, remedy), pool }
}

/**
 * The nodes that upgrade step number `step` is the first to take past the skew limit, at one Kubernetes minor a step.
 * Later steps concern only nodes that do not follow upgrades: held, in a paused pool, or in none.
 * `path` holds the target of each step. Where it ends, the target follows from the API server's version.
 */
export function skewAt(
  step: number,
  members: Member[],
  apiServerVersion: string | undefined,
  policy: Pick<Policy, 'maxKubeletSkew'>,
  path: Release[] = [],
): Finding[] {
  const apiServer = parseRelease(apiServerVersion)
  if (!apiServer) return []
  const limitAt = (number: number): number =>
    policy.maxKubeletSkew ?? skewLimitOf(path[number - 1] ?? releaseWith(apiServer.minor + number))
  const steps = Array.from({ length: step }, (_, index) => index + 1)

  const isFirstPastLimit = (version: string | undefined): boolean => {
    const kubelet = parseRelease(version)
    if (kubelet?.major !== apiServer.major) return false
    const lag = apiServer.minor - kubelet.minor
    return steps.find((number) => lag + number > limitAt(number)) === step
  }
  // Thousands of nodes share a few versions.
  const versions = new Set(members.map(({ node }) => node.kubelet))
  const blocking = new Set([...versions].filter(isFirstPastLimit))

  const behind = members.filter(({ node }) => blocking.has(node.kubelet))
  const affected = step === 1 ? behind : behind.filter((member) => !followsUpgrades(member))
  return groupByRemedy(affected).map((group) => skewFinding(group, limitAt(step)))
}
