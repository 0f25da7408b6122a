// From the bytes of one file to its objects.
import { traceOf } from '../core/errors.js'
import { finding, firstOfEachFile, type Finding } from '../core/finding.js'
import { isObject, type JsonObject } from '../core/json.js'
import type { Contents } from '../files/read.js'
import { kindOf } from '../kubernetes/kinds.js'
import { fieldsOf, type Located, type Provenance } from '../kubernetes/objects.js'
import { withoutRedactions } from '../machineconfig/redactions.js'
import { butaneFinding, isButaneConfig } from './butane.js'
import { objectsOfFile, type FileObjects } from './located.js'
import { checkKind, isUnknownDocument, notAnObject } from './other-kinds.js'
import { placeholderIn, type Placeholder } from './placeholders.js'
import {
  isWanted,
  isWrapper,
  joined,
  mentionsWanted,
  templateBudget,
  textsIn,
  unwrap,
  type Unwrapped,
} from './wrapped.js'

/** How far a command goes to make sense of files. A command that gives a node its config goes least far. */
export interface InputRules {
  /** Assume `master` and `worker` even where other pools are given. */
  assumesMissingPools?: boolean
  /** Take the MachineConfigs out of Templates, policies and ConfigMaps. */
  unwraps?: boolean
  /** Put stand-ins in the place of redacted contents. */
  acceptsRedactions?: boolean
}

export const RENDERING: InputRules = {}
export const COMPARING: InputRules = { assumesMissingPools: true, unwraps: true }
export const CHECKING: InputRules = { ...COMPARING, acceptsRedactions: true }

export interface InputFile {
  objects: Located[]
  findings: Finding[]
  /** What the file holds beside its objects. It is only ever compared. */
  remainders?: Located[]
  /** Findings that count only if the file lies beside manifests. A repository holds much that is no input. */
  ifBesideManifests?: Finding[]
}

export const isManifest = ({ object }: Located): boolean => kindOf(object)?.role === 'manifest'

export const isButaneFile = (path: string): boolean => path.toLowerCase().endsWith('.bu')

export const isIgnitionFile = (path: string): boolean => path.toLowerCase().endsWith('.ign')

const withoutObjects = (findings: Finding[]): InputFile => ({ objects: [], findings })

/** A file that holds no objects, and is only compared. */
export function comparedAsText(contents: Contents, file: string, findings: Finding[] = []): InputFile {
  const remainders = [{ object: { text: contents.value?.toString() }, place: { file, path: [] }, within: [] }]
  return { ...withoutObjects(findings), remainders }
}

function unwrapped(objects: Located[]): Unwrapped {
  const budget = templateBudget()
  const parts = objects.map((located): Unwrapped => {
    const inner = unwrap(located, budget)
    if (inner.objects.length + inner.findings.length === 0) return { objects: [located], findings: [] }
    const provenance = { ...located.provenance, via: 'wrapper' } as const
    return { ...inner, objects: inner.objects.map((object) => ({ ...object, provenance })) }
  })
  return joined(parts)
}

function withStandIns(located: Located): Located {
  const object = isManifest(located) ? withoutRedactions(located.object) : located.object
  if (object === located.object) return located
  return { ...located, object, provenance: { ...located.provenance, isRedacted: true } }
}

/** A wrapper without the objects that are known to have been taken out of it, and those that change no node. */
function withoutInnerObjects(value: unknown, isTakenOut: (inner: JsonObject) => boolean, isTop = false): unknown {
  if (typeof value === 'string') return holdsTemplate(value) || !mentionsWanted(value) ? value : ''
  if (Array.isArray(value)) {
    const items = value.map((item) => withoutInnerObjects(item, isTakenOut))
    return items.filter((item) => item !== undefined)
  }
  if (!isObject(value)) return value
  const inner = fieldsOf(value.objectDefinition ?? (isTop ? undefined : value))
  const isAnObject = typeof inner.kind === 'string' && 'apiVersion' in inner && !isWrapper(inner)
  const isForbidden = String(value.complianceType).toLowerCase() === 'mustnothave'
  if (isAnObject && (mayShapeNodes(inner) ? !isForbidden && isTakenOut(inner) : true)) return undefined
  return Object.fromEntries(Object.entries(value).map(([key, field]) => [key, withoutInnerObjects(field, isTakenOut)]))
}

const holdsTemplate = (text: string): boolean => text.includes('{{')

const mayShapeNodes = (object: JsonObject): boolean =>
  kindOf(object)?.role !== undefined || String(object.kind).includes('${')

function remaindersOf(written: Located[], { objects, findings }: Unwrapped): Located[] {
  const kept = new Set(objects)
  const wrappers = written.filter((located) => !kept.has(located))
  // An object that could not be taken out is compared with its wrapper.
  const isTakenOut = (inner: JsonObject): boolean => isWanted(inner) && !textsIn(inner).some(holdsTemplate)
  return wrappers.map((wrapper) => ({
    ...wrapper,
    object: findings.length > 0 ? wrapper.object : fieldsOf(withoutInnerObjects(wrapper.object, isTakenOut, true)),
    provenance: { ...wrapper.provenance, isRemainder: true },
  }))
}

function readPlaceholder(
  { what, remedy }: Placeholder,
  contents: Contents,
  file: string,
  rules: InputRules,
): InputFile {
  const place = { file, path: [] }
  if (!rules.unwraps) return withoutObjects([finding('error', 'unreadable', what, place, remedy)])
  const isEmpty = contents.value?.toString().trim() === ''
  return {
    ...(isEmpty ? withoutObjects([]) : comparedAsText(contents, file)),
    ifBesideManifests: [finding('warning', 'not-checked', what, place, remedy)],
  }
}

export function readInputFile(contents: Contents, path: string, rules: InputRules, provenance?: Provenance): InputFile {
  const placeholder = contents.ok ? placeholderIn(contents.value) : undefined
  if (placeholder && !isButaneFile(path)) return readPlaceholder(placeholder, contents, path, rules)
  const read = objectsOfFile(contents, path)
  if (isButaneFile(path) && !read.value?.objects.some(isButaneConfig)) {
    return comparedAsText(contents, path, [butaneFinding({ file: path, path: [] })])
  }
  if (!read.ok) return withoutObjects(read.findings)
  // A table of an API's resources names kinds too.
  const isInATable = ({ object }: Located): boolean => 'plural' in object && !('metadata' in object)
  const objects = read.value.objects
    .filter((located) => !isInATable(located))
    .map((located) => ({ ...located, provenance }))
  return inputFileOf({ ...read.value, objects }, rules)
}

export function inputFileOf({ objects: written, warnings, others }: FileObjects, rules: InputRules): InputFile {
  const found = rules.unwraps ? unwrapped(written) : { objects: written, findings: [] }
  const objects = rules.acceptsRedactions ? found.objects.map(withStandIns) : found.objects
  const findings = [...warnings, ...found.findings, ...objects.flatMap((located) => checkKind(located, rules.unwraps))]
  const remainders = remaindersOf(written, found)
  const unknown = [...others, ...written.filter(isUnknownDocument).map(({ place }) => place)]
  const ofUnknown = unknown.slice(0, 1).map(notAnObject)
  if (rules.unwraps) return { objects, remainders, findings: firstOfEachFile(findings), ifBesideManifests: ofUnknown }
  return { objects, remainders, findings: firstOfEachFile([...findings, ...ofUnknown]) }
}

/** Reads a file that a server follows. No file may end a running server, even through a fault of our own. */
export function loadInputFile(contents: Contents, path: string): InputFile {
  try {
    return readInputFile(contents, path, RENDERING)
  } catch (error) {
    const message = `cannot be read, through a fault of machine-config-server: ${traceOf(error)}`
    return withoutObjects([finding('error', 'unreadable', message, { file: path, path: [] })])
  }
}
