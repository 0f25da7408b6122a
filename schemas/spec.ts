import semver from 'semver'

/** The Ignition config specs that can be written and served, oldest first. */
export const SPECS = ['2.2.0', '2.3.0', '2.4.0', '3.0.0', '3.1.0', '3.2.0', '3.3.0', '3.4.0', '3.5.0', '3.6.0'] as const
export const READABLE_SPECS = ['2.0.0', '2.1.0', ...SPECS] as const

export type Spec = (typeof SPECS)[number]
export type ReadableSpec = (typeof READABLE_SPECS)[number]

export const isSpec2 = (version: string): boolean => version.startsWith('2.')
export const sameMajor = (a: ReadableSpec, b: ReadableSpec): boolean => isSpec2(a) === isSpec2(b)
export const isOlder = (a: ReadableSpec, b: ReadableSpec): boolean =>
  READABLE_SPECS.indexOf(a) < READABLE_SPECS.indexOf(b)

/** Reads `3.2`, `3.2.1` or `3.2.0-experimental` as `3.2.0`, whether or not that spec exists. */
export function minorOf(text: string): string | undefined {
  const version = semver.parse(/^v?\d+\.\d+$/.test(text) ? `${text}.0` : text)
  return version ? `${version.major}.${version.minor}.0` : undefined
}

export const specNamed = (text: string): Spec | undefined => SPECS.find((spec) => spec === minorOf(text))

export const specsIn = (range: string): Spec[] => SPECS.filter((spec) => semver.satisfies(spec, range))
