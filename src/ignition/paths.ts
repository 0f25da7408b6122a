import { posix } from 'node:path'

export const UNIT_DIRECTORY = '/etc/systemd/system'
export const NETWORK_DIRECTORY = '/etc/systemd/network'

/** An empty, `.` or `..` segment. */
const UNCLEAN_SEGMENT = /\/\.{0,2}(\/|$)/

/** Joins path segments into one absolute path without `.`, `..`, or doubled and trailing slashes. */
export function cleanPath(...segments: string[]): string {
  const path = segments.join('/')
  // Nearly every path is clean already, and this test is many times quicker than resolving it.
  return path.startsWith('/') && !UNCLEAN_SEGMENT.test(path) ? path : posix.resolve('/', path)
}

/** The directories above a clean path, nearest first and without the root. */
export function ancestors(path: string): string[] {
  const found: string[] = []
  for (let end = path.lastIndexOf('/'); end > 0; end = path.lastIndexOf('/', end - 1)) found.push(path.slice(0, end))
  return found
}

/** The deepest of `mounts` that holds a path, comparing whole segments. */
export const mountOf = (path: string, mounts: { has: (path: string) => boolean }): string =>
  [path, ...ancestors(path)].find((directory) => mounts.has(directory)) ?? '/'

export const unitPath = (directory: string, unit: string, dropin?: string): string =>
  dropin === undefined ? cleanPath(directory, unit) : cleanPath(directory, `${unit}.d`, dropin)
