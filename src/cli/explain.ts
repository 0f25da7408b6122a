import { describe, type Finding } from '../core/finding.js'
import { originOf, type Origin } from '../ignition/origin.js'
import type { Machine } from '../render/catalog.js'
import { namedEntriesOf } from '../render/entries.js'
import type { Translation } from '../render/pool-config.js'
import { table } from './output.js'

const withoutKind = (object: string): string => object.replace('MachineConfig ', '')

function placeName({ object, file, lineOf, path }: Origin): string {
  if (!object) return 'the server'
  return file ? `${withoutKind(object)} (${file}:${lineOf?.(path)})` : withoutKind(object)
}

/** The last MachineConfig that set an entry, and those whose fields it kept. */
function sourcesOf(entry: object): string {
  const origin = originOf(entry)
  const objects = Object.values(origin.inherited ?? {}).flatMap(({ object }) => object ?? [])
  const earlier = [...new Set(objects)].filter((object) => object !== origin.object).map(withoutKind)
  return earlier.length > 0 ? `${placeName(origin)}, over ${earlier.join(', ')}` : placeName(origin)
}

/** Which MachineConfig each file and unit came from, and what translation changed. It shows no contents. */
export function explain({ pool, host }: Machine, { spec, model }: Translation, findings: Finding[]): string {
  const changes = findings.filter(({ severity }) => severity === 'change' || severity === 'note')
  const rows = namedEntriesOf(model).map(({ kind, name, value }) => [kind, name, sourcesOf(value)])
  const withHost = host ? ` with host ${host.name}` : ''
  return [
    `Pool ${pool.recipe.pool} is ${pool.name}${withHost}, in spec ${spec}.\n`,
    table([['KIND', 'NAME', 'FROM'], ...rows]),
    changes.length > 0 ? '\nWhat translation changed:' : '\nTranslation changed nothing but the form.',
    ...changes.map((found) => `  ${describe(found)}`),
  ].join('\n')
}
