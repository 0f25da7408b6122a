import semver from 'semver'

/** An OpenShift or Kubernetes release, without its patch. */
export interface Release {
  major: number
  minor: number
}

const STARTS_WITH_MAJOR_AND_MINOR = /^v?\d+\.\d+/

export function parseRelease(text: string | undefined): Release | undefined {
  const version = text !== undefined && STARTS_WITH_MAJOR_AND_MINOR.test(text) ? semver.coerce(text) : null
  return version ? { major: version.major, minor: version.minor } : undefined
}

export const nameOf = ({ major, minor }: Release): string => `${major}.${minor}`

export const compareReleases = (a: Release, b: Release): number => a.major - b.major || a.minor - b.minor

export const isAtLeast = (release: Release, other: Release): boolean => compareReleases(release, other) >= 0
