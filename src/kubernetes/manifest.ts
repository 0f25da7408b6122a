import type { z } from 'zod'
import { metadata, type Metadata } from '../../schemas/kubernetes.js'
import { checkSchema } from '../core/check-schema.js'
import { digestOf } from '../core/digest.js'
import { below, isError, type Finding, type Place } from '../core/finding.js'
import { canonical, isObject, type JsonObject } from '../core/json.js'
import { failuresOf, ok, type Result } from '../core/result.js'

/** One object of the inputs. A broken one has no value, and errors among its findings. */
export interface Manifest<T> {
  name: string
  metadata: Metadata
  place: Place
  findings: Finding[]
  value?: T
  digest: string
}

// What the API server and kubectl add. It says nothing of the machine, and the last applied copy repeats every secret.
const BOOKKEEPING = ['managedFields', 'creationTimestamp', 'generation', 'resourceVersion', 'selfLink', 'uid']

const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration'

const without = (object: JsonObject, keys: string[]): JsonObject =>
  Object.fromEntries(
    Object.entries(object).filter(
      ([key, value]) => !keys.includes(key) && !(isObject(value) && Object.keys(value).length === 0),
    ),
  )

export function tidy(raw: JsonObject): JsonObject {
  const object = canonical(raw) as JsonObject
  if (!isObject(object.metadata)) return object
  const { annotations } = object.metadata
  return {
    ...object,
    metadata: without(
      { ...object.metadata, ...(isObject(annotations) && { annotations: without(annotations, [LAST_APPLIED]) }) },
      BOOKKEEPING,
    ),
  }
}

/** An object whose name and labels cannot be read is just findings: nothing says which pools it belongs to. */
export function toManifest<Schema extends z.ZodType>(
  kind: string,
  schema: Schema,
  object: JsonObject,
  at: Place,
  more: (place: Place) => Finding[] = () => [],
): Result<Manifest<z.output<Schema>>> {
  const identity = checkSchema(metadata, object.metadata, below({ ...at, object: kind }, 'metadata'))
  if (!identity.ok) return identity
  const place = { ...at, object: `${kind} ${identity.value.name}` }
  const checked = checkSchema(schema, object, place)
  const findings = [...failuresOf([checked]), ...more(place)]
  const value = findings.some(isError) ? undefined : checked.value
  return ok({ name: identity.value.name, metadata: identity.value, place, findings, value, digest: digestOf(object) })
}
