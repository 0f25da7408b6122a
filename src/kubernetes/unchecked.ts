// Looking into objects that no schema has checked.
import { isObject, type JsonObject } from '../core/json.js'
import { LIMITS } from '../core/limits.js'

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
