import { SPECS, type Spec } from '../../schemas/spec.js'
import { isError, type Finding } from '../core/finding.js'
import { problem, problemOf, type Problem } from '../core/problem.js'
import type { Result } from '../core/result.js'
import { isOlder, isSpec2 } from '../core/specs.js'

const NO_CANDIDATE = problem('unsupported-spec', 'no spec was asked for')

/** What a client that names `spec` may be sent, best first. Most spec 2 clients read only 2.2, so that comes first. */
export const candidatesFor = (spec: Spec): Spec[] =>
  isSpec2(spec) ? SPECS.filter((older) => !isOlder(spec, older)) : [spec]

/** The result for the first of `candidates` that succeeds, or why the last one fails. */
export function firstThatFits<T>(candidates: Spec[], attempt: (spec: Spec) => Result<T, Problem>): Result<T, Problem> {
  let result: Result<T, Problem> = NO_CANDIDATE
  for (const spec of candidates) {
    result = attempt(spec)
    if (result.ok) break
  }
  return result
}

/** The answer for a config that a spec cannot express. Its remedy names a spec that has every refused field, if any. */
export function untranslatable(findings: Finding[], pool: string, host?: string): Problem {
  const errors = findings.filter(isError)
  const needed = errors.flatMap(({ needs }) => needs ?? [])
  const majors = new Set(needed.map(isSpec2))
  if (needed.length < errors.length || majors.size !== 1) return problemOf('untranslatable', findings)
  const newest = needed.reduce((a, b) => (isOlder(a, b) ? b : a))
  const query = host ? `host=${host}&spec=${newest}` : `spec=${newest}`
  const remedy =
    `Ask for spec ${newest}, as /config/${pool}?${query} or with ` +
    `"Accept: application/vnd.coreos.ignition+json; version=${newest}". A node needs a boot image that reads it.`
  return problemOf('untranslatable', findings, remedy)
}
