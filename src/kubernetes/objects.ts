import type { z } from 'zod'
import { finding, type Place } from '../core/finding.js'
import { canonical, isObject, type JsonObject } from '../core/json.js'
import { LIMITS } from '../core/limits.js'
import { ok, type Result } from '../core/result.js'
import type { Manifest } from './manifest.js'

// The API server stores objects that are nested deeply enough to overflow our stack.

type Reader<T> = (object: JsonObject, at: Place) => Result<Manifest<T>>

const isTooDeep = (value: unknown, room: number = LIMITS.nesting): boolean =>
  typeof value === 'object' &&
  value !== null &&
  (room === 0 || Object.values(value).some((field) => isTooDeep(field, room - 1)))

/** An object's metadata without managedFields, which is as deep as the object. */
export const metadataOf = ({ metadata }: JsonObject): unknown =>
  isObject(metadata) ? { ...metadata, managedFields: undefined } : metadata

/** Reads an object of the API. One that is too deep is broken, but keeps its name. */
export function manifestOf<T>(read: Reader<T>, object: JsonObject): Result<Manifest<T>> {
  if (!isTooDeep(object)) return read(object, { path: [] })
  const named = read({ metadata: metadataOf(object) }, { path: [] })
  if (!named.ok) return named
  const tooDeep = finding('error', 'too-large', `is nested more than ${LIMITS.nesting} levels deep`, named.value.place)
  return ok({ ...named.value, value: undefined, findings: [tooDeep] })
}

/** A malformed optional object counts as absent. */
export const ifValid =
  <Schema extends z.ZodType>(schema: Schema) =>
  (object: JsonObject): z.output<Schema>[] => {
    const parsed = schema.safeParse(isTooDeep(object) ? undefined : canonical(object))
    return parsed.success ? [parsed.data] : []
  }
