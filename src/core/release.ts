import semver from 'semver'

/** An OpenShift or Kubernetes release, without its patch. */
export interface Release {
  major: number
  minor: number
}

export function parseRelease(text: string | undefined): Release | undefined {
  const version = text !== undefined && /^v?\d+\.\d+/.test(text) ? semver.coerce(text) : null
  return version ? { major: version.major, minor: version.minor } : undefined
}

export const nameOf = ({ major, minor }: Release, hops = 0): string => `${major}.${minor + hops}`

/** How many minor upgrades lead from one release to another. Across majors the count is unknown, and taken as endless. */
export function hopsBetween(from: Release | undefined, to: Release | undefined): number {
  if (!from || !to) return Infinity
  return from.major === to.major ? to.minor - from.minor : Math.sign(to.major - from.major) * Infinity
}
