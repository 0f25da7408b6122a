import type { z } from 'zod'
import { finding, type Place } from '../core/finding.js'
import { canonical, isObject, type JsonObject } from '../core/json.js'
import { LIMITS } from '../core/limits.js'
import { ok, type Result } from '../core/result.js'
import type { Manifest } from './manifest.js'

type Reader<T> = (object: JsonObject, at: Place) => Result<Manifest<T>>

/** The API server stores objects that are nested deeply enough to overflow our stack. */
export function isTooDeep(value: unknown, levelsLeft: number = LIMITS.nesting): boolean {
  if (typeof value !== 'object' || value === null) return false
  return levelsLeft === 0 || Object.values(value).some((field) => isTooDeep(field, levelsLeft - 1))
}

/** A part of an object that has not been checked. If it has another type, it counts as empty. */
export const fieldsOf = (value: unknown): JsonObject => (isObject(value) ? value : {})
export const itemsOf = (value: unknown): JsonObject[] => (Array.isArray(value) ? value.map(fieldsOf) : [])

const textOrNothing = (value: unknown): string | undefined => (typeof value === 'string' ? value : undefined)

/** The namespace and name of an object that has not been checked. */
export function identityOf({ metadata }: JsonObject): { namespace?: string; name?: string } {
  const { namespace, name } = fieldsOf(metadata)
  return { namespace: textOrNothing(namespace), name: textOrNothing(name) }
}

export function fullNameOf(object: JsonObject): string {
  const { namespace, name = '' } = identityOf(object)
  return namespace ? `${namespace}/${name}` : name
}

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
