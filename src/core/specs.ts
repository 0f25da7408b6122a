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
