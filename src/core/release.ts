import semver from 'semver'

/** An OpenShift or Kubernetes release, without its patch. */
export interface Release {
  major: number
  minor: number
}

const STARTS_WITH_MAJOR_AND_MINOR = /^v?\d+\.\d+/

/** OpenShift 4.22 upgrades to 5.0. It also upgrades to 4.23, which has the same Kubernetes as 5.0. */
const LAST_MINOR_BEFORE_5 = 22
const OPENSHIFT_5: Release = { major: 5, minor: 0 }

/** The Kubernetes minor of each OpenShift major's minor 0. */
const FIRST_KUBERNETES_MINOR: Partial<Record<number, number>> = { 4: 13, 5: 36 }

/** No path is longer than this. */
export const MOST_UPGRADE_STEPS = 100

export function parseRelease(text: string | undefined): Release | undefined {
  const version = text !== undefined && STARTS_WITH_MAJOR_AND_MINOR.test(text) ? semver.coerce(text) : null
  return version ? { major: version.major, minor: version.minor } : undefined
}

export const nameOf = ({ major, minor }: Release): string => `${major}.${minor}`

export const compareReleases = (a: Release, b: Release): number => a.major - b.major || a.minor - b.minor

export const isAtLeast = (release: Release, other: Release): boolean => compareReleases(release, other) >= 0

const nextMinor = ({ major, minor }: Release): Release => ({ major, minor: minor + 1 })

function nextRelease(release: Release): Release {
  const leadsTo5 = release.major === 4 && release.minor >= LAST_MINOR_BEFORE_5
  return leadsTo5 ? OPENSHIFT_5 : nextMinor(release)
}

/** The targets of the next minor upgrades: from 4.21 they are 4.22, 5.0, 5.1 and so on. */
export function releasesAfter(from: Release, count: number): Release[] {
  const releases: Release[] = []
  while (releases.length < count) releases.push(nextRelease(releases.at(-1) ?? from))
  return releases
}

/** The target of each upgrade step from one release to another. Undefined if no known path leads there. */
export function upgradePath(from: Release, to: Release): Release[] | undefined {
  const next = from.major === to.major ? nextMinor : nextRelease
  const path: Release[] = []
  let reached = from
  while (compareReleases(reached, to) !== 0) {
    if (path.length === MOST_UPGRADE_STEPS) return undefined
    reached = next(reached)
    path.push(reached)
  }
  return path
}

/** The Kubernetes release of an OpenShift release: 1.33 for 4.20. */
export function kubernetesOf({ major, minor }: Release): Release | undefined {
  const first = FIRST_KUBERNETES_MINOR[major]
  return first === undefined ? undefined : { major: 1, minor: first + minor }
}
