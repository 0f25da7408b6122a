import { parse } from 'content-type'
import { SPECS, type Spec } from '../../schemas/spec.js'
import { problem, type Problem } from '../../src/core/problem.js'
import { isSpec2, minorOf } from '../../src/core/specs.js'
import { candidatesFor } from '../../src/render/renderer.js'
import type { Negotiation } from '../../src/telemetry/requests.js'

const IGNITION_TYPE = 'application/vnd.coreos.ignition+json'
/** These two releases send the header of spec 2.2 by mistake, and read only 3.0. */
const MISTAKEN_AGENT = /^Ignition\/v?2\.0\.[01](?![\d.])/

export interface SpecRequest {
  accept: string | undefined
  agent: string
  /** The value of `?spec=`. */
  query: string | undefined
}

export type Choice = { negotiation: Negotiation; isSpec2: boolean } & (
  { spec: Spec; candidates: Spec[]; failure?: undefined } | { spec?: Spec; failure: Problem }
)

interface Entry {
  isIgnition: boolean
  version: string | undefined
  quality: number
}

function entriesOf(accept: string): Entry[] {
  const entries: Entry[] = []
  for (let start = 0; start < accept.length;) {
    const { type, parameters, index } = parse(accept, { comma: true, start })
    const quality = Number.parseFloat(parameters.q ?? '')
    if (type)
      entries.push({
        isIgnition: type === IGNITION_TYPE,
        version: type === IGNITION_TYPE ? parameters.version : undefined,
        quality: Number.isNaN(quality) ? 1 : quality,
      })
    start = index + 1
  }
  return entries
}

/** A client reads the older minors of its major, so one that is newer than we are gets our newest. */
function specFor(version: string): Spec | undefined {
  const [major, minor] = minorOf(version)?.split('.').map(Number) ?? []
  return SPECS.findLast((spec) => Number.parseInt(spec) === major && Number(spec.split('.')[1]) <= Number(minor))
}

const isVersion = (text: string): boolean => minorOf(text) !== undefined || /^\d+$/.test(text)

function unsupported(versions: string[], negotiation: Negotiation, enabled: readonly Spec[]): Choice {
  const served = `the specs served are ${enabled.join(', ')}`
  const refusal = versions.every(isVersion)
    ? problem('unsupported-spec', served)
    : problem('bad-spec', `the version is not a version number; ${served}`)
  return { negotiation, isSpec2: versions.some((version) => isSpec2(minorOf(version) ?? '')), failure: refusal }
}

function choose(
  spec: Spec,
  negotiation: Negotiation,
  enabled: readonly Spec[],
  excluded: (Spec | undefined)[] = [],
): Choice {
  const candidates = candidatesFor(spec).filter(
    (candidate) => enabled.includes(candidate) && !excluded.includes(candidate),
  )
  const chosen = { spec, negotiation, isSpec2: isSpec2(spec) }
  if (candidates.length > 0) return { ...chosen, candidates }
  return {
    ...chosen,
    failure: problem(
      'spec-retired',
      `the policy has retired spec ${spec}; the specs served are ${enabled.join(', ') || 'none'}`,
    ),
  }
}

/** Chooses the spec of an answer. The agent never does, except for the two releases whose Accept is known to be wrong. */
export function negotiate(
  { accept = '', agent, query }: SpecRequest,
  defaultSpec: Spec,
  enabled: readonly Spec[],
): Choice {
  if (query !== undefined) {
    const spec = specFor(query)
    return spec ? choose(spec, 'query', enabled) : unsupported([query], 'query', enabled)
  }
  const fallback = enabled.includes(defaultSpec) ? defaultSpec : (enabled[0] ?? defaultSpec)
  const entries = entriesOf(accept)
  const excluded = entries.flatMap(({ version, quality }) =>
    version !== undefined && quality <= 0 ? [specFor(version)] : [],
  )
  const acceptable = entries.filter(({ quality }) => quality > 0)
  const wanted = acceptable
    .filter(({ isIgnition }) => isIgnition)
    .sort((a, b) => b.quality - a.quality || Number(a.version === undefined) - Number(b.version === undefined))
  // Other types stand for the default only when no Ignition version is asked for.
  const takesDefault = wanted.length === 0 && (acceptable.length > 0 || entries.length === 0)
  const versions = takesDefault ? [undefined] : wanted.map(({ version }) => version)

  const choices = versions.flatMap((version) => {
    const named = version === undefined ? fallback : specFor(version)
    if (!named || excluded.includes(named)) return []
    const isMistaken = version !== undefined && named === '2.2.0' && MISTAKEN_AGENT.test(agent)
    return [choose(isMistaken ? '3.0.0' : named, version === undefined ? 'default' : 'accept', enabled, excluded)]
  })
  return (
    choices.find((choice) => !choice.failure) ??
    choices[0] ??
    unsupported(
      wanted.flatMap(({ version }) => version ?? []),
      'accept',
      enabled,
    )
  )
}
