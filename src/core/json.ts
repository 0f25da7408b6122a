// JSON values, and their digests.
import { createHash } from 'node:crypto'

export type JsonObject = Record<string, unknown>

export const isObject = (value: unknown): value is JsonObject =>
  typeof value === 'object' && value !== null && !Array.isArray(value)

/** `String` would throw on an object with a field named toString. */
export const textOrNothing = (value: unknown): string | undefined => (typeof value === 'string' ? value : undefined)

export const prettyJson = (value: unknown): string => `${JSON.stringify(value, undefined, 2)}\n`

const byKey = ([a]: [string, unknown], [b]: [string, unknown]): number => (a < b ? -1 : 1)

/** Sorts keys and leaves out nulls, so that equal objects give equal JSON however they were saved. */
export function canonical(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(canonical)
  if (!isObject(value)) return value
  const entries = Object.entries(value).filter(([, field]) => field !== null && field !== undefined)
  return Object.fromEntries(entries.toSorted(byKey).map(([key, field]) => [key, canonical(field)]))
}

/** The object that a JSON text holds, or undefined if it holds anything else. */
export function parseObject(json: Buffer | string | undefined): JsonObject | undefined {
  try {
    const value: unknown = JSON.parse(json?.toString() ?? '')
    return isObject(value) ? value : undefined
  } catch {
    return undefined
  }
}

/** The value at a path of keys and indexes, or undefined if there is none. */
export function valueAt(whole: unknown, path: readonly (string | number)[]): unknown {
  return path.reduce(
    (value, key) => (isObject(value) || Array.isArray(value) ? Reflect.get(value, key) : undefined),
    whole,
  )
}

export const sha256 = (data: Buffer | string): string => createHash('sha256').update(data).digest('hex')

/** A short fingerprint of a JSON value. */
export const digestOf = (value: unknown): string => sha256(JSON.stringify(value)).slice(0, 32)
