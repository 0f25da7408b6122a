// The one way to read objects, whether they are in files, in a cluster that is read once, or in one that is followed.
import type { Readable } from 'node:stream'
import * as z from 'zod'
import { metadata, type Metadata } from '../../schemas/kubernetes.js'
import { checkSchema } from '../core/check-schema.js'
import { UserError } from '../core/errors.js'
import {
  below,
  describeSome,
  failed,
  failuresOf,
  finding,
  ok,
  valuesOf,
  type Finding,
  type Path,
  type Place,
  type Result,
} from '../core/finding.js'
import { canonical, isObject, type JsonObject, textOrNothing } from '../core/json.js'
import { LIMITS } from '../core/limits.js'
import type { Api } from './api.js'

/** How an object came from the files. */
export interface Provenance {
  /** Set if it is not a document of a file that can be edited: it was piped in, or stands inside another object. */
  via?: 'pipe' | 'wrapper'
  /** Which of several inputs held it. */
  input?: number
  /** It has stand-ins for redacted contents. */
  isRedacted?: boolean
  /** It is what is left of a wrapper after the objects in it were taken out. */
  isRemainder?: boolean
}

/** An object, and where it stands. */
export interface Located {
  object: JsonObject
  /** Its paths start at the object, and its lines are the file's. */
  place: Place
  /** From the document to the object. */
  within: Path
  provenance?: Provenance
}

/** Which objects are wanted, and what is kept of each. */
export interface ApiResource<T> {
  apiVersion: string
  kind: string
  namespace?: string
  name?: string
  label?: { key: string; value: string }
  read: (located: Located) => Result<T>
  /** Set if a cluster may lack or forbid it: what then goes without. */
  optional?: string
  /** Every cluster has this kind, so a 404 does not show that it has no such objects. */
  isOnEveryCluster?: boolean
  /** Its objects have namespaces, and those of all are wanted. */
  isInEveryNamespace?: boolean
  /** Set if no role can watch it. It is then listed again and again, and at once when this text changes. */
  pollKey?: string
}

/** Why a list may lack objects. */
export interface ListFailure {
  /** `absent` is not among the files. `stale` was read once, and cannot be kept up to date. */
  cause: 'absent' | 'forbidden' | 'failed' | 'stale'
  why: string
  /** The call's own error, for a caller that tries again. */
  error?: unknown
}

export interface Listed<T> {
  items: T[]
  /** About the objects and files that could not be read. */
  errors: Finding[]
  /** A cluster that does not have the kind has no such objects, so that is no gap. */
  gap?: ListFailure
}

/** Picks from a kind whose objects are large and many, before they are fetched. */
export type IsNeeded = (metadata: Metadata) => boolean

const head = metadata.extend({ creationTimestamp: z.string().optional() })

/** What is known of an object without reading it in full. */
export type Head = z.infer<typeof head>

export const headOf = ({ object, place }: Located): Result<Head> =>
  checkSchema(head, canonical(metadataOf(object)), below(place, 'metadata'))

export interface LogFile {
  pod: string
  /** Below the container's `logs` folder, such as `current.log`. */
  name: string
  modifiedAt: number
  open: () => Readable
}

export interface Objects {
  /** A `repository` was written by people, and a `dump` was taken from a cluster. */
  origin: 'cluster' | 'dump' | 'repository'
  /** It may give more than `isNeeded` asks for. */
  list: <T>(resource: ApiResource<T>, isNeeded?: IsNeeded) => Promise<Listed<T>>
  headsOf: (resource: ApiResource<unknown>) => Promise<Listed<Head>>
  /** About files, and objects that belong to no list. An error here is a file that might hold anything. */
  findings: Finding[]
  /** Set for files: every document, whatever its kind. Those of must-gathers are not among them. */
  documents?: Located[]
  /** Set for a cluster. */
  api?: Api
  /** Set for a cluster. It gives nothing if the API server does not tell. */
  apiServerVersion?: () => Promise<string | undefined>
  /** Set for a must-gather that tells when it was taken. */
  takenAt?: number
  /** The log files that a must-gather has of one container in each pod of a namespace. */
  logFiles?: (namespace: string, container: string) => Promise<LogFile[]>
}

const MOST_DESCRIBED = 3

export const fromApi = (object: JsonObject): Located => ({ object, place: { path: [] }, within: [] })

export const groupOf = (apiVersion: string): string | undefined =>
  apiVersion.includes('/') ? apiVersion.split('/')[0] : undefined

export const pluralOf = ({ kind }: Pick<ApiResource<unknown>, 'kind'>): string =>
  `${kind
    .toLowerCase()
    .replace(/(?<![aeiou])y$/, 'ie')
    .replace(/(s|x|ch|sh)$/, '$1e')}s`

export const listedOf = <T>(results: Result<T>[], gap?: ListFailure): Listed<T> => ({
  items: valuesOf(results),
  errors: failuresOf(results),
  gap,
})

/** Why a list is not known to be whole, if it is not. */
export function whyIncomplete({ errors, gap }: Listed<unknown>): string | undefined {
  return errors.length > 0 ? `a part of the input cannot be read: ${describeSome(errors, MOST_DESCRIBED)}` : gap?.why
}

/** A `read` that checks each object against a schema. */
export const checkedBy =
  <Schema extends z.ZodType>(schema: Schema) =>
  ({ object, place }: Located): Result<z.output<Schema>> => {
    const at = { ...place, object: titleOfObject(object) }
    if (isTooDeep(object)) return failed(finding('error', 'too-large', 'is nested too deeply', at))
    return checkSchema(schema, canonical(object), at)
  }

/** For a list that nothing can be made without. One that is only out of date, or optional and forbidden, will do. */
export function needed<T>(listed: Listed<T>): Listed<T> {
  if (listed.gap?.cause === 'failed') throw new UserError(`cannot read the cluster: ${listed.gap.why}`)
  return listed
}

/** A `read` that keeps only what `convert` makes of another's result. */
export const mapped =
  <Read, Kept>(read: (located: Located) => Result<Read>, convert: (value: Read, located: Located) => Kept) =>
  (located: Located): Result<Kept> => {
    const result = read(located)
    return result.ok ? ok(convert(result.value, located)) : result
  }

/** The API server stores objects that are nested deeply enough to overflow our stack. */
export function isTooDeep(value: unknown, levelsLeft: number = LIMITS.nesting): boolean {
  if (typeof value !== 'object' || value === null) return false
  return levelsLeft === 0 || Object.values(value).some((field) => isTooDeep(field, levelsLeft - 1))
}

/** A part of an object that has not been checked. If it has another type, it counts as empty. */
export const fieldsOf = (value: unknown): JsonObject => (isObject(value) ? value : {})
export const itemsOf = (value: unknown): JsonObject[] => (Array.isArray(value) ? value.map(fieldsOf) : [])

/** The namespace and name of an object that has not been checked. */
export function identityOf({ metadata }: JsonObject): { namespace?: string; name?: string } {
  const { namespace, name } = fieldsOf(metadata)
  return { namespace: textOrNothing(namespace), name: textOrNothing(name) }
}

export function fullNameOf(object: JsonObject): string {
  const { namespace, name = '' } = identityOf(object)
  return namespace ? `${namespace}/${name}` : name
}

/** Kinds share their names between groups, as the two Nodes and the two Networks do. */
export const keyOfObject = (object: JsonObject): string =>
  [groupOf(textOrNothing(object.apiVersion) ?? ''), textOrNothing(object.kind), fullNameOf(object)].join(' ')

/** An object's metadata without managedFields, which is as deep as the object. */
export const metadataOf = ({ metadata }: JsonObject): unknown =>
  isObject(metadata) ? { ...metadata, managedFields: undefined } : metadata

/** Such as `Secret openshift-config/pull-secret`. */
export const titleOfObject = (object: JsonObject): string =>
  [textOrNothing(object.kind), fullNameOf(object)].filter(Boolean).join(' ')
