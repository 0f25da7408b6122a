// Specs of Ignition, and releases of OpenShift and Kubernetes.
import semver from 'semver'
import { READABLE_SPECS, SPECS, type ReadableSpec, type Spec } from '../../schemas/spec.js'

export const isSpec2 = (version: string): boolean => version.startsWith('2.')

export const sameMajor = (a: ReadableSpec, b: ReadableSpec): boolean => isSpec2(a) === isSpec2(b)

export const isOlder = (a: ReadableSpec, b: ReadableSpec): boolean =>
  READABLE_SPECS.indexOf(a) < READABLE_SPECS.indexOf(b)

const MAJOR_AND_MINOR = /^v?\d+\.\d+$/

/** Reads `3.2`, `3.2.1` or `3.2.0-experimental` as `3.2.0`, whether or not that spec exists. */
export function minorOf(text: string): string | undefined {
  const version = semver.parse(MAJOR_AND_MINOR.test(text) ? `${text}.0` : text)
  return version ? `${version.major}.${version.minor}.0` : undefined
}

export const specNamed = (text: string): Spec | undefined => SPECS.find((spec) => spec === minorOf(text))

export const specsIn = (range: string): Spec[] => SPECS.filter((spec) => semver.satisfies(spec, range))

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
