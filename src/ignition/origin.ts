import { below, type Path, type Place } from '../core/finding.js'

/**
 * Where an object stood in the user's input, so that findings point there after any merge or rewrite. It serves
 * messages only: a config without origins gives the same output.
 *
 * When 50-base gives /etc/motd its contents and 60-site gives it a mode, the merged file's origin is the entry in
 * 60-site, and its `inherited.contents` is the field in 50-base.
 */
export interface Origin extends Place {
  /** Fields that came from somewhere else, such as the parent in a merge. */
  inherited?: Record<string, Origin>
}

// A symbol key follows an object through `{ ...object }` and never reaches its JSON.
const ORIGIN = Symbol('origin')

/** The origin of what the translator or the server made up. */
const NOWHERE: Origin = { path: [] }

export const withOrigin = <T extends object>(value: T, origin: Origin): T => Object.assign(value, { [ORIGIN]: origin })

export function originOf(value: object, ...keys: Path): Origin {
  const origin = (value as { [ORIGIN]?: Origin })[ORIGIN] ?? NOWHERE
  const [key, ...rest] = keys
  if (key === undefined) return origin
  const inherited = origin.inherited?.[key]
  return inherited ? below(inherited, ...rest) : below(origin, ...keys)
}

/** Lays the fields of each layer over those before it, remembering which came from which. */
export function overlay<T extends object>(layers: [T, ...T[]]): T {
  const [bottom] = layers
  const top = layers.at(-1) ?? bottom
  const givers = new Map<string, T>()
  for (const layer of layers) {
    for (const [key, value] of Object.entries(layer)) {
      if (value !== undefined || layer === bottom) givers.set(key, layer)
    }
  }
  const combined = { ...bottom }
  const inherited = { ...originOf(top).inherited }
  for (const [key, giver] of givers) {
    Reflect.set(combined, key, Reflect.get(giver, key))
    if (giver !== top) inherited[key] = originOf(giver, key)
  }
  return withOrigin(combined, { ...originOf(top), inherited })
}
