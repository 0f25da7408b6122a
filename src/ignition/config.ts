import type { Config2 } from '../../schemas/ignition2.js'
import type { Config3, File3 } from '../../schemas/ignition3.js'
import type { ReadableSpec } from '../../schemas/spec.js'
import { isObject } from '../core/json.js'
import { LIMITS } from '../core/limits.js'
import { isSpec2 } from '../core/specs.js'

export type Config = Config2 | Config3

export const FILE_MODE = 0o644
export const DIRECTORY_MODE = 0o755
export const SPECIAL_BITS = 0o7000

export const isConfig2 = (config: Config): config is Config2 => isSpec2(config.ignition.version)

/** Reading has checked the version. */
export const specOf = (config: Config): ReadableSpec => config.ignition.version as ReadableSpec

export const octal = (mode: number): string => `0${mode.toString(8).padStart(3, '0')}`

export const fieldOf = (parent: string, key: string): string => (parent ? `${parent}.${key}` : key)

export const mapFiles = (config: Config3, change: (file: File3) => File3): Config3 => ({
  ...config,
  storage: { ...config.storage, files: config.storage?.files?.map(change) },
})

export function addTo<Key, Value>(lists: Map<Key, Value[]>, key: Key, value: Value): void {
  const list = lists.get(key)
  if (list) list.push(value)
  else lists.set(key, [value])
}

/** True for a value that asks for nothing: unset, or a list or section with nothing in it. */
export function isBlank(value: unknown, depth = 0): boolean {
  if (Array.isArray(value)) return value.length === 0
  // The value of an unknown key can be nested deeper than the stack.
  return (
    value === undefined ||
    (isObject(value) && depth < LIMITS.nesting && Object.values(value).every((field) => isBlank(field, depth + 1)))
  )
}

/** A copy as plain JSON, without blank fields or origins. */
export function plain<T>(value: T): T {
  if (Array.isArray(value)) return value.map(plain) as T
  if (!isObject(value)) return value
  // An empty `create` in spec 2 still asks for a new filesystem.
  const kept = Object.entries(value).filter(
    ([key, field]) => !isBlank(field) || (key === 'create' && field !== undefined),
  )
  return Object.fromEntries(kept.map(([key, field]) => [key, plain(field)])) as T
}
