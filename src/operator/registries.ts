// The registries that the mirror sets and the Image object give to every node.
import { type JsonObject, textOrNothing, valueAt } from '../core/json.js'
import { groupBy } from '../core/lists.js'
import { below, type Place } from '../core/finding.js'
import { kindOf } from '../kubernetes/kinds.js'
import { itemsOf, type Located } from '../kubernetes/objects.js'

export interface MirrorRule {
  source: string
  mirrors: string[]
  serves: 'digest-only' | 'tag-only'
  blocksSource: boolean
  place: Place
}

const MIRROR_FIELDS = ['imageDigestMirrors', 'imageTagMirrors', 'repositoryDigestMirrors']

export const textsOf = (list: unknown): string[] => [list].flat().flatMap((item) => textOrNothing(item) ?? [])

export function mirrorRulesIn(objects: Located[]): MirrorRule[] {
  return objects.flatMap(({ object, place }) => {
    const field = MIRROR_FIELDS.find((name) => kindOf(object)?.effects?.[0]?.field === `spec/${name}`)
    return itemsOf(field && valueAt(object, ['spec', field])).map((rule, index) => ({
      source: textOrNothing(rule.source) ?? '',
      mirrors: textsOf(rule.mirrors),
      serves: field === 'imageTagMirrors' ? 'tag-only' : 'digest-only',
      blocksSource: rule.mirrorSourcePolicy === 'NeverContactSource',
      place: below(place, 'spec', field ?? '', index),
    }))
  })
}

/** A list of the Image object, such as `blockedRegistries`. */
export const registryList = (objects: Located[], name: string): string[] =>
  objects
    .filter(({ object }) => object.kind === 'Image')
    .flatMap(({ object }) => textsOf(valueAt(object, ['spec', 'registrySources', name])))

/** A scope is a host, a path below one, or `*.` and a domain. */
export function isWithin(name: string, scope: string): boolean {
  if (scope.startsWith('*.') && name.split(/[:/]/)[0]?.endsWith(scope.slice(1))) return true
  return `${name}/`.startsWith(`${scope}/`)
}

/** Where sets disagree on the order of a source's mirrors, the order here may not be the operator's. */
function mirrorsOf(source: string, rules: MirrorRule[]): JsonObject[] {
  return (['digest-only', 'tag-only'] as const).flatMap((serves) => {
    const lists = rules.filter((rule) => rule.serves === serves).map(({ mirrors }) => mirrors)
    const longestFirst = lists.sort((a, b) => b.length - a.length || a.join().localeCompare(b.join()))
    const locations = [...new Set(longestFirst.flat())]
    if (locations.at(-1) === source) locations.pop()
    return locations.map((location) => ({ location, 'pull-from-mirror': serves }))
  })
}

/** What the daemon compares of registries.conf. */
export function registriesIn(objects: Located[]): JsonObject[] {
  const rules = mirrorRulesIn(objects).filter(({ source, mirrors }) => mirrors.some((mirror) => mirror !== source))
  const bySource = groupBy(rules, ({ source }) => source)
  const [blocked, insecure] = [registryList(objects, 'blockedRegistries'), registryList(objects, 'insecureRegistries')]
  const isInsecure = (name: unknown): boolean => insecure.some((scope) => isWithin(String(name), scope))
  const mirrored = [...bySource.keys()].sort()
  // The Image object's entries keep its order.
  return [...new Set([...mirrored, ...blocked, ...insecure])].map((location) => {
    const inherited = mirrored.find((source) => isWithin(location, source))
    const source = bySource.has(location) ? location : inherited
    const mirrors = source === undefined ? [] : mirrorsOf(source, bySource.get(source) ?? [])
    return {
      location,
      insecure: isInsecure(location),
      blocked:
        blocked.some((scope) => isWithin(location, scope)) ||
        (bySource.get(location) ?? []).some((rule) => rule.blocksSource),
      mirror: mirrors.map((mirror) => ({ ...mirror, insecure: isInsecure(mirror.location) })),
    }
  })
}
