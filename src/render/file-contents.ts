import { problem, problemOf, type Problem } from '../core/problem.js'
import { ok, type Result } from '../core/result.js'
import { isDataUrl } from '../ignition/data-url.js'
import { pathOnRhcos } from '../ignition/disks/rhcos.js'
import type { Model, ModelFile } from '../ignition/model.js'
import { cleanPath } from '../ignition/paths.js'
import { decodedBytes } from '../machineconfig/translate.js'
import { namedEntriesOf, type Entry } from './entries.js'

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
