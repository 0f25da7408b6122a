import { posix } from 'node:path'
import { Minimatch } from 'minimatch'

const TRAILING_SLASHES = /\/+$/
/** `charts/**` is meant to cover `charts` itself, which may be a broken link or an unreadable directory. */
const ALL_BELOW = /(?<=.)\/\*\*$/

const tidy = (glob: string): string => posix.normalize(glob).replace(TRAILING_SLASHES, '').replace(ALL_BELOW, '')

/** Tests a relative path against globs such as `charts`, `./old/*.yaml` and `{a,b}/**`. */
export function matchesAny(globs: readonly string[]): (path: string) => boolean {
  const patterns = globs.map((glob) => new Minimatch(tidy(glob), { dot: true, nocomment: true, nonegate: true }))
  return (path) => patterns.some((pattern) => pattern.match(path))
}
