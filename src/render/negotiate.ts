import { parse } from 'content-type'
import { type Spec, SPECS } from '../../schemas/spec.js'
import { ok, type Problem, problem, type Result } from '../core/finding.js'
import { readsOnlySpec3 } from '../core/user-agent.js'
import { isOlder, isSpec2, minorOf } from '../core/versions.js'

const IGNITION_TYPE = 'application/vnd.coreos.ignition+json'
const MAJOR_ONLY = /^\d+$/

/** What chose the spec. */
export type Negotiation = 'accept' | 'query' | 'default'

export interface SpecRequest {
  accept: string | undefined
  agent: string
  /** The value of `?spec=`. */
  query: string | undefined
}

export interface Choice {
  /** The spec that the client asked for, if this server knows it. */
  spec?: Spec
  negotiation: Negotiation
  isSpec2: boolean
  /** The specs that the answer may be in, best first. */
  candidates: Result<Spec[], Problem>
}

interface AcceptEntry {
  isIgnition: boolean
  version: string | undefined
  quality: number
}

function parseAccept(accept: string): AcceptEntry[] {
  const entries: AcceptEntry[] = []
  for (let start = 0; start < accept.length;) {
    const { type, parameters, index } = parse(accept, { comma: true, start })
    start = index + 1
    if (!type) continue
    const isIgnition = type === IGNITION_TYPE
    const quality = Number.parseFloat(parameters.q ?? '')
    entries.push({
      isIgnition,
      version: isIgnition ? parameters.version : undefined,
      quality: Number.isNaN(quality) ? 1 : quality,
    })
  }
  return entries
}

/** A client reads the older minors of its major, so one that is newer than we are gets our newest. */
function specFor(version: string): Spec | undefined {
  const named = SPECS.find((spec) => spec === version)
  if (named) return named
  const [major, minor] = minorOf(version)?.split('.').map(Number) ?? []
  return SPECS.findLast((spec) => {
    const [specMajor, specMinor] = spec.split('.').map(Number)
    return specMajor === major && Number(specMinor) <= Number(minor)
  })
}

const isVersion = (text: string): boolean => minorOf(text) !== undefined || MAJOR_ONLY.test(text)

function unsupported(versions: string[], negotiation: Negotiation, enabled: readonly Spec[]): Choice {
  const served = `the specs served are ${enabled.join(', ')}`
  const refusal = versions.every(isVersion)
    ? problem('unsupported-spec', `the spec that was asked for is not served; ${served}`)
    : problem('bad-spec', `the version is not a version number; ${served}`)
  return { negotiation, isSpec2: versions.some((version) => isSpec2(minorOf(version) ?? '')), candidates: refusal }
}

function choose(spec: Spec, negotiation: Negotiation, enabled: readonly Spec[], excluded: Spec[] = []): Choice {
  const usable = candidatesFor(spec).filter((candidate) => enabled.includes(candidate) && !excluded.includes(candidate))
  const retired = `the policy has retired spec ${spec}; the specs served are ${enabled.join(', ') || 'none'}`
  const candidates = usable.length > 0 ? ok(usable) : problem('spec-retired', retired)
  return { spec, negotiation, isSpec2: isSpec2(spec), candidates }
}

/** The highest quality comes first. Among equals, an entry that names a version comes before one that does not. */
const byPreference = (a: AcceptEntry, b: AcceptEntry): number =>
  b.quality - a.quality || Number(a.version === undefined) - Number(b.version === undefined)

/** The versions that a client takes, best first. `undefined` stands for the default spec. */
function wantedVersions(entries: AcceptEntry[]): (string | undefined)[] {
  const acceptable = entries.filter(({ quality }) => quality > 0)
  const ignition = acceptable.filter(({ isIgnition }) => isIgnition)
  if (ignition.length > 0) return ignition.sort(byPreference).map(({ version }) => version)
  // Other types stand for the default only when no Ignition version is asked for.
  return acceptable.length > 0 || entries.length === 0 ? [undefined] : []
}

/** The specs that a client rules out with `q=0`. */
function excludedSpecs(entries: AcceptEntry[]): Spec[] {
  const refused = entries.filter(({ quality }) => quality <= 0)
  return refused.flatMap(({ version }) => specFor(version ?? '') ?? [])
}

/** Chooses the spec of an answer. The agent has a part in that only for the releases whose Accept header is wrong. */
export function negotiate(request: SpecRequest, defaultSpec: Spec, enabled: readonly Spec[]): Choice {
  const { accept = '', agent, query } = request
  if (query !== undefined) {
    const spec = specFor(query)
    return spec ? choose(spec, 'query', enabled) : unsupported([query], 'query', enabled)
  }

  const entries = parseAccept(accept)
  const excluded = excludedSpecs(entries)
  const fallback = enabled.includes(defaultSpec) ? defaultSpec : (enabled[0] ?? defaultSpec)
  const versions = wantedVersions(entries)
  const choices = versions.flatMap((version) => {
    const spec = version === undefined ? fallback : specFor(version)
    if (!spec || excluded.includes(spec)) return []
    if (version === undefined) return [choose(spec, 'default', enabled, excluded)]
    const isMistaken = spec === '2.2.0' && readsOnlySpec3(agent)
    return [choose(isMistaken ? '3.0.0' : spec, 'accept', enabled, excluded)]
  })

  const best = choices.find(({ candidates }) => candidates.ok) ?? choices[0]
  const named = versions.filter((version) => version !== undefined)
  return best ?? unsupported(named, 'accept', enabled)
}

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
