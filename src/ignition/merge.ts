import type { Config2 } from '../../schemas/ignition2.js'
import type { Config3 } from '../../schemas/ignition3.js'
import { isObject, type JsonObject } from '../core/json.js'
import { isConfig2, type Config } from './config.js'
import { hasIdentity, identityOf, sharedWith } from './identity.js'
import { overlay } from './origin.js'

type JoinLists = (key: string, parent: JsonObject, child: JsonObject) => unknown[]

const listAt = (section: JsonObject, key: string): unknown[] => (section[key] as unknown[] | undefined) ?? []

function combine(parent: JsonObject, child: JsonObject, joinLists: JoinLists): JsonObject {
  const combined = overlay(parent, child)
  for (const [key, inherited] of Object.entries(parent)) {
    const given = child[key]
    if (Array.isArray(inherited)) combined[key] = joinLists(key, parent, child)
    else if (isObject(inherited) && isObject(given)) combined[key] = combine(inherited, given, joinLists)
  }
  return combined
}

const concatenate: JoinLists = (key, parent, child) => [...listAt(parent, key), ...listAt(child, key)]

const joinByIdentity: JoinLists = (key, parent, child) => {
  if (!hasIdentity(key)) return concatenate(key, parent, child)
  const entries = new Map(listAt(parent, key).map((entry) => [identityOf(key, entry), entry]))
  // A child's link replaces a parent's file at the same path, and so on.
  for (const other of sharedWith(key).filter((list) => list !== key)) {
    for (const entry of listAt(child, other)) entries.delete(identityOf(other, entry))
  }
  for (const entry of listAt(child, key)) {
    const identity = identityOf(key, entry)
    const inherited = entries.get(identity)
    if (!isObject(inherited) || !isObject(entry)) entries.set(identity, entry)
    else if (key === 'httpHeaders' && entry.value === undefined) entries.delete(identity)
    else entries.set(identity, combine(inherited, entry, joinByIdentity))
  }
  return [...entries.values()]
}

/** Spec 3: entries with one identity merge field by field, and the child wins. */
export const merge3 = (parent: Config3, child: Config3): Config3 => combine(parent, child, joinByIdentity) as Config3

/** Spec 2: lists are joined. The child's proxy addresses win even when it has none. */
function append2(parent: Config2, child: Config2): Config2 {
  const proxy = parent.ignition.proxy && { ...parent.ignition.proxy, httpProxy: undefined, httpsProxy: undefined }
  return combine({ ...parent, ignition: { ...parent.ignition, proxy } }, child, concatenate) as Config2
}

/** Joins two configs of one major by that major's rules. */
export const join = (parent: Config, child: Config): Config =>
  isConfig2(parent) ? append2(parent, child as Config2) : merge3(parent, child as Config3)
