import { describe } from '../core/finding.js'
import type { Config } from '../ignition/config.js'
import { originOf, type Origin } from '../ignition/origin.js'
import type { PoolConfig, Translation } from '../render/pool-config.js'
import { table } from './output.js'

interface Entry {
  kind: string
  name: string
  holder: object
}

function entriesOf({ storage = {}, systemd }: Config): Entry[] {
  const nodes = (kind: string, list: { path: string }[] = []): Entry[] =>
    list.map((holder) => ({ kind, name: holder.path, holder }))
  const units = (systemd?.units ?? []).flatMap((unit) => [
    { kind: 'unit', name: unit.name, holder: unit },
    ...(unit.dropins ?? []).map((holder) => ({ kind: 'drop-in', name: `${unit.name}.d/${holder.name}`, holder })),
  ])
  return [
    ...nodes('directory', storage.directories),
    ...nodes('file', storage.files),
    ...nodes('link', storage.links),
    ...units,
  ]
}

function placeName(origin: Origin): string | undefined {
  const line = origin.lineOf?.(origin.path)
  return origin.object?.replace(/^MachineConfig /, '').concat(origin.file ? ` (${origin.file}:${line})` : '')
}

/** The last MachineConfig that spoke of an entry, and those whose fields it kept. */
function sourcesOf(holder: object): string {
  const origin = originOf(holder)
  const earlier = new Set(
    Object.values(origin.inherited ?? {}).flatMap(({ object }) =>
      object && object !== origin.object ? [object.replace(/^MachineConfig /, '')] : [],
    ),
  )
  return (placeName(origin) ?? 'the server') + (earlier.size > 0 ? `, over ${[...earlier].join(', ')}` : '')
}

/** Which MachineConfig each file and unit came from, and what translation changed. It shows no contents. */
export function explain(pool: string, config: PoolConfig, translation: Translation): string {
  const changes = [...config.findings, ...translation.findings].filter(
    ({ severity }) => severity === 'change' || severity === 'note',
  )
  return [
    `Pool ${pool} is ${config.name}, in spec ${translation.spec}.\n`,
    table([
      ['KIND', 'NAME', 'FROM'],
      ...entriesOf(translation.model).map(({ kind, name, holder }) => [kind, name, sourcesOf(holder)]),
    ]),
    changes.length > 0 ? '\nWhat translation changed:' : '\nTranslation changed nothing but the form.',
    ...changes.map((found) => `  ${describe(found)}`),
  ].join('\n')
}
