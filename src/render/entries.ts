import { ok, type Problem, problem, problemOf, type Result } from '../core/finding.js'
import { isDataUrl } from '../ignition/inline.js'
import type { Model, ModelFile } from '../ignition/model.js'
import { cleanPath, pathOnRhcos, UNIT_DIRECTORY, unitPath } from '../ignition/paths.js'
import { decodedBytes } from '../machineconfig/translate.js'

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

const SEE_EXPLAIN = 'Run `render POOL --explain` to see where it comes from.'

const hasNoContents = (detail: string, remedy = SEE_EXPLAIN): Problem => problem('unknown-file', detail, remedy)

/** Clients that read one file at the same time share its bytes. */
const inUse = new WeakMap<ModelFile, WeakRef<Buffer>>()

/** The contents, and after them whatever the config appends. */
function contentsOfFile(file: ModelFile): Result<Buffer, Problem> {
  const { path, contents, append = [] } = file
  const shared = inUse.get(file)?.deref()
  if (shared) return ok(shared)
  const resources = [contents ?? {}, ...append].filter(({ source }) => source)
  // The URL stays out of the message, since it may hold credentials.
  if (!resources.every(({ source }) => isDataUrl(source))) {
    return hasNoContents(`the node downloads ${path} from a URL, so the config does not hold its contents`)
  }
  const decoded = decodedBytes(resources)
  if (!decoded.ok) return problemOf('invalid-input', decoded.findings)
  inUse.set(file, new WeakRef(decoded.value))
  return decoded
}

function contentsOf(entry: Entry): Result<Buffer, Problem> {
  if (entry.kind === 'file') return contentsOfFile(entry.value)
  if (entry.kind === 'directory' || entry.kind === 'link') return hasNoContents(`${entry.name} is a ${entry.kind}`)
  if (entry.value.contents !== undefined) return ok(Buffer.from(entry.value.contents))

  const detail = `the config names ${entry.name}, but gives it no contents`
  const dropins = entry.kind === 'unit' ? (entry.value.dropins ?? []) : []
  if (dropins.length === 0) return hasNoContents(detail)
  const names = dropins.map(({ name }) => `${entry.name}.d/${name}`)
  return hasNoContents(detail, `Ask for one of its drop-ins: ${names.join(', ')}.`)
}

/** The decoded contents of a file by its path, or of a unit or drop-in by its name or path. */
export function fileContents(model: Model, wanted: string): Result<Buffer, Problem> {
  const path = wanted.startsWith('/') ? pathOnRhcos(cleanPath(wanted)) : undefined
  // A unit that is only enabled may be written as a file, and files come first.
  const entries = namedEntriesOf(model)
  const wantedPath = path ?? entries.find(({ name }) => name === wanted)?.path
  const entry = entries.find((candidate) => pathOnRhcos(candidate.path) === wantedPath)
  return entry ? contentsOf(entry) : problem('unknown-file', 'the config has no file or unit of this name')
}
