import { isObject, type JsonObject } from '../core/json.js'
import type { Model, Steps } from './model.js'
import { overlay } from './origin.js'

// How spec 3 tells the entries of a list apart. Merging joins entries with one identity; validation rejects repeats.

const JOINED_AS_THEY_ARE = new Set(['append', 'options', 'mountOptions'])
const IDENTIFIED_BY: Record<string, string> = {
  directories: 'path',
  files: 'path',
  links: 'path',
  disks: 'device',
  filesystems: 'device',
  merge: 'source',
  certificateAuthorities: 'source',
  tang: 'url',
}
const SHARED = [
  ['directories', 'files', 'links'],
  ['shouldExist', 'shouldNotExist'],
]

export const hasIdentity = (list: string): boolean => !JOINED_AS_THEY_ARE.has(list)

/** The lists of one section, this one included, in which an identity may stand only once. */
export const sharedWith = (list: string): string[] => SHARED.find((lists) => lists.includes(list)) ?? [list]

export function entryIdentityOf(list: string, entry: unknown): unknown {
  if (!isObject(entry)) return entry
  return list === 'partitions' ? entry.number || entry.label : entry[IDENTIFIED_BY[list] ?? 'name']
}

// Any number of configs are merged in one pass, parents first. Merging them pair by pair would take quadratic time.

type JoinLists = (key: string, sections: JsonObject[]) => unknown[]

const listAt = (section: JsonObject, key: string): unknown[] => (section[key] as unknown[] | undefined) ?? []

function combineSections(sections: JsonObject[], joinLists: JoinLists): JsonObject {
  const [first = {}, ...later] = sections
  if (later.length === 0) return first
  const combined = overlay([first, ...later])
  for (const [key, value] of Object.entries(combined)) {
    if (Array.isArray(value)) combined[key] = joinLists(key, sections)
    else if (isObject(value))
      combined[key] = combineSections(sections.map((section) => section[key]).filter(isObject), joinLists)
  }
  return combined
}

const concatenate: JoinLists = (key, sections) => sections.flatMap((section) => listAt(section, key))

const removesHeader = (key: string, entry: unknown): boolean =>
  key === 'httpHeaders' && isObject(entry) && entry.value === undefined

/** For each identity, the entries that speak of it. */
function versionsOfEntries(key: string, sections: JsonObject[]): unknown[][] {
  const versions = new Map<unknown, unknown[]>()
  const rivals = sharedWith(key).filter((list) => list !== key)
  for (const section of sections) {
    // A child's link replaces a parent's file at the same path, and so on.
    for (const rival of rivals) {
      for (const entry of listAt(section, rival)) versions.delete(entryIdentityOf(rival, entry))
    }
    const seen = new Set<unknown>()
    for (const entry of listAt(section, key)) {
      // A repeat within one config, as spec 2 allows, stays apart so that validation finds it.
      const identity = seen.has(entryIdentityOf(key, entry)) ? Symbol() : entryIdentityOf(key, entry)
      const earlier = versions.get(identity)
      seen.add(identity)
      if (!earlier) versions.set(identity, [entry])
      else if (removesHeader(key, entry)) versions.delete(identity)
      else earlier.push(entry)
    }
  }
  return [...versions.values()]
}

const joinByIdentity: JoinLists = (key, sections) => {
  if (!hasIdentity(key)) return concatenate(key, sections)
  return versionsOfEntries(key, sections).map((versions) =>
    versions.every(isObject) ? combineSections(versions, joinByIdentity) : versions[0],
  )
}

/** The configs have one shape, so their combination has it too. */
const combine = <C extends object>(configs: C[], joinLists: JoinLists): C =>
  combineSections(configs as JsonObject[], joinLists) as C

/** Spec 3: entries with one identity merge field by field, and the last wins. */
export const mergeAll3 = (models: Model[]): Model =>
  models.length > 0 ? combine(models, joinByIdentity) : { ignition: {} }

export const merge3 = (parent: Model, child: Model): Model => mergeAll3([parent, child])

/** Spec 2: lists are joined. The child's proxy addresses win even when it has none. */
export function append2(parent: Steps, child: Steps): Steps {
  const proxy = parent.ignition.proxy && { ...parent.ignition.proxy, httpProxy: undefined, httpsProxy: undefined }
  return combine([{ ...parent, ignition: { ...parent.ignition, proxy } }, child], concatenate)
}
