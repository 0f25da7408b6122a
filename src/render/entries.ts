import type { Model } from '../ignition/model.js'
import { UNIT_DIRECTORY, unitPath } from '../ignition/paths.js'

export type ModelUnit = NonNullable<NonNullable<Model['systemd']>['units']>[number]
type ModelDropin = NonNullable<ModelUnit['dropins']>[number]
type Storage = Required<NonNullable<Model['storage']>>

interface EntryOf<Kind extends string, Value> {
  kind: Kind
  /** What an admin calls it: a path, `kubelet.service` or `kubelet.service.d/10-proxy.conf`. */
  name: string
  path: string
  value: Value
}

/** Something that a config puts on the disk. */
export type Entry =
  | EntryOf<'directory', Storage['directories'][number]>
  | EntryOf<'file', Storage['files'][number]>
  | EntryOf<'link', Storage['links'][number]>
  | EntryOf<'unit', ModelUnit>
  | EntryOf<'drop-in', ModelDropin>

export function entriesOfUnit(unit: ModelUnit): Entry[] {
  const dropins = (unit.dropins ?? []).map((dropin): Entry => ({
    kind: 'drop-in',
    name: `${unit.name}.d/${dropin.name}`,
    path: unitPath(UNIT_DIRECTORY, unit.name, dropin.name),
    value: dropin,
  }))
  return [{ kind: 'unit', name: unit.name, path: unitPath(UNIT_DIRECTORY, unit.name), value: unit }, ...dropins]
}

export function namedEntriesOf({ storage = {}, systemd }: Model): Entry[] {
  const atPaths = <Kind extends string, Value extends { path: string }>(
    kind: Kind,
    values: Value[] = [],
  ): EntryOf<Kind, Value>[] => values.map((value) => ({ kind, name: value.path, path: value.path, value }))
  return [
    ...atPaths('directory', storage.directories),
    ...atPaths('file', storage.files),
    ...atPaths('link', storage.links),
    ...(systemd?.units ?? []).flatMap(entriesOfUnit),
  ]
}
