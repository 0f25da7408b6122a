import type { ReadableSpec } from '../../schemas/spec.js'
import { below, type Path, type Place } from '../core/finding.js'

/** Where an object stood in the user's input, so that findings point there after any merge or rewrite. */
export interface Origin extends Place {
  /** The spec that the object was written in. */
  spec?: ReadableSpec
  /** Fields that came from somewhere else, such as the parent in a merge. */
  inherited?: Record<string, Origin>
}

// A symbol key follows an object through `{ ...object }` and never reaches its JSON.
const ORIGIN = Symbol('origin')

export const withOrigin = <T extends object>(value: T, origin: Origin): T => Object.assign(value, { [ORIGIN]: origin })

export function originOf(value: object, ...keys: Path): Origin {
  const origin = (value as { [ORIGIN]?: Origin })[ORIGIN] ?? { path: [] }
  const [key, ...rest] = keys
  if (key === undefined) return origin
  const inherited = origin.inherited?.[key]
  return inherited ? below(inherited, ...rest) : { ...below(origin, ...keys), inherited: undefined }
}

/** Lays the fields of `top` over those of `base`, remembering which came from which. */
export function overlay<T extends object>(base: T, top: T): T {
  const given = Object.fromEntries(Object.entries(top).filter(([, value]) => value !== undefined))
  const kept = Object.keys(base).filter((key) => !Object.hasOwn(given, key))
  const inherited = { ...originOf(top).inherited, ...Object.fromEntries(kept.map((key) => [key, originOf(base, key)])) }
  return withOrigin({ ...base, ...given }, { ...originOf(top), inherited })
}
