import type { z } from 'zod'
import { type Metadata, metadata } from '../../schemas/kubernetes.js'
import { checkSchema } from '../core/check-schema.js'
import {
  below,
  failuresOf,
  type Finding,
  finding,
  firstOfEachFile,
  isError,
  ok,
  type Place,
  type Result,
} from '../core/finding.js'
import { canonical, digestOf, isObject, type JsonObject } from '../core/json.js'
import { LIMITS } from '../core/limits.js'
import { isTooDeep, type Located, metadataOf, type Provenance } from './objects.js'

/** One object of the inputs. A broken one has no value, and errors among its findings. */
export interface Manifest<T> extends Provenance {
  name: string
  metadata: Metadata
  place: Place
  findings: Finding[]
  value?: T
  /** What a broken one looks like, unchecked. */
  asWritten?: unknown
  digest: string
  /** It comes from a cluster or from a dump of one, and was not written as a file. */
  isStored?: boolean
}

// What the API server and kubectl add. It does not describe the machine.
const BOOKKEEPING = ['managedFields', 'creationTimestamp', 'generation', 'resourceVersion', 'selfLink', 'uid']
// This copy of the object repeats every secret.
export const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration'

const isEmptyObject = (value: unknown): boolean => isObject(value) && Object.keys(value).length === 0

const without = (object: JsonObject, keys: string[]): JsonObject =>
  Object.fromEntries(Object.entries(object).filter(([key, value]) => !keys.includes(key) && !isEmptyObject(value)))

/** The object without nulls and bookkeeping, so that a dump of it equals the file that it was made from. */
export function tidy(raw: JsonObject): JsonObject {
  const object = canonical(raw) as JsonObject
  if (!isObject(object.metadata)) return object
  const tidied = { ...object.metadata }
  if (isObject(tidied.annotations)) tidied.annotations = without(tidied.annotations, [LAST_APPLIED])
  return { ...object, metadata: without(tidied, BOOKKEEPING) }
}

const isStored = ({ metadata: meta }: JsonObject): boolean =>
  isObject(meta) && Boolean(meta.uid ?? meta.resourceVersion)

/**
 * `moreFindings` are those of checks beyond the schema. It fails only for an object whose name and labels cannot be
 * read, since that might belong to any pool.
 */
export function toManifest<Schema extends z.ZodType>(
  kind: string,
  schema: Schema,
  raw: JsonObject,
  at: Place,
  moreFindings: (object: JsonObject, place: Place) => Finding[] = () => [],
): Result<Manifest<z.output<Schema>>> {
  const object = tidy(raw)
  const identity = checkSchema(metadata, object.metadata, below({ ...at, object: kind }, 'metadata'))
  if (!identity.ok) return identity
  const { name } = identity.value
  const place = { ...at, object: `${kind} ${name}` }
  const checked = checkSchema(schema, object, place)
  const findings = firstOfEachFile([...failuresOf([checked]), ...moreFindings(object, place)])
  const value = findings.some(isError) ? undefined : checked.value
  return ok({
    name,
    metadata: identity.value,
    place,
    findings,
    value,
    asWritten: value ? undefined : object,
    digest: digestOf(object),
    isStored: isStored(raw),
  })
}

type Reader<T> = (object: JsonObject, at: Place) => Result<Manifest<T>>

/** Reads an object, wherever it stands. One that is too deep is broken, but keeps its name. */
export function manifestOf<T>(read: Reader<T>, { object, place, provenance }: Located): Result<Manifest<T>> {
  const isReadable = !isTooDeep(object)
  const manifest = read(isReadable ? object : { metadata: metadataOf(object) }, place)
  if (!manifest.ok) return manifest
  if (isReadable) return ok({ ...manifest.value, ...provenance })
  const tooDeep = finding(
    'error',
    'too-large',
    `is nested more than ${LIMITS.nesting} levels deep`,
    manifest.value.place,
  )
  return ok({ ...manifest.value, value: undefined, findings: [tooDeep] })
}
