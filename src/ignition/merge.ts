import { isObject, type JsonObject } from '../core/json.js'
import { hasIdentity, identityOf, sharedWith } from './identity.js'
import type { Model, Steps } from './model.js'
import { overlay } from './origin.js'

type JoinLists = (key: string, parent: JsonObject, child: JsonObject) => unknown[]

const listAt = (section: JsonObject, key: string): unknown[] => (section[key] as unknown[] | undefined) ?? []

function combineSections(parent: JsonObject, child: JsonObject, joinLists: JoinLists): JsonObject {
  const combined = overlay(parent, child)
  for (const [key, inherited] of Object.entries(parent)) {
    const given = child[key]
    if (Array.isArray(inherited)) combined[key] = joinLists(key, parent, child)
    else if (isObject(inherited) && isObject(given)) combined[key] = combineSections(inherited, given, joinLists)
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
    else entries.set(identity, combineSections(inherited, entry, joinByIdentity))
  }
  return [...entries.values()]
}

/** Both configs have one shape, so their combination has it too. */
const combine = <C extends object>(parent: C, child: C, joinLists: JoinLists): C =>
  combineSections(parent as JsonObject, child as JsonObject, joinLists) as C

/** Spec 3: entries with one identity merge field by field, and the child wins. */
export const merge3 = (parent: Model, child: Model): Model => combine(parent, child, joinByIdentity)

/** Spec 2: lists are joined. The child's proxy addresses win even when it has none. */
export function append2(parent: Steps, child: Steps): Steps {
  const proxy = parent.ignition.proxy && { ...parent.ignition.proxy, httpProxy: undefined, httpsProxy: undefined }
  return combine({ ...parent, ignition: { ...parent.ignition, proxy } }, child, concatenate)
}
