import type { Config2 } from '../../schemas/ignition2.js'
import type { Config3 } from '../../schemas/ignition3.js'
import type { ReadableSpec } from '../../schemas/spec.js'
import { isObject, type JsonObject } from '../core/json.js'
import { LIMITS } from '../core/limits.js'
import { isSpec2 } from '../core/versions.js'
import type { Model, ModelFile } from './model.js'

export type Config = Config2 | Config3

export const FILE_MODE = 0o644
export const DIRECTORY_MODE = 0o755
/** In spec 2, an entry with this owner keeps the one that it has. */
export const UNCHANGED_OWNER = { id: -1 }

export const isConfig2 = (config: Config): config is Config2 => isSpec2(config.ignition.version)

/** Reading has checked the version. */
export const specOf = (config: Config): ReadableSpec => config.ignition.version as ReadableSpec

export const octal = (mode: number): string => `0${mode.toString(8).padStart(3, '0')}`

export const fieldOf = (parent: string, key: string): string => (parent ? `${parent}.${key}` : key)

export const mapFiles = (model: Model, change: (file: ModelFile) => ModelFile): Model => ({
  ...model,
  storage: { ...model.storage, files: model.storage?.files?.map(change) },
})

interface Entries<Directory, File, Link> {
  directories?: Directory[]
  files?: File[]
  links?: Link[]
}

/** All directories, files and links, in that order. */
export function entriesOf<D, F, L>({ directories = [], files = [], links = [] }: Entries<D, F, L> = {}): (D | F | L)[] {
  return [...directories, ...files, ...links]
}

/** True for a value that asks for nothing: unset, or a list or section with nothing in it. */
export function isBlank(value: unknown, depth = 0): boolean {
  if (Array.isArray(value)) return value.length === 0
  if (!isObject(value)) return value === undefined
  // The value of an unknown key can be nested deeper than the stack.
  return depth < LIMITS.nesting && Object.values(value).every((field) => isBlank(field, depth + 1))
}

/** A copy as plain JSON, without blank fields or origins. */
export function plain<T>(value: T): T {
  if (Array.isArray(value)) return value.map(plain) as T
  if (!isObject(value)) return value
  const copy: JsonObject = {}
  for (const key of Object.keys(value)) {
    const field = value[key]
    // An empty `create` in spec 2 still asks for a new filesystem.
    const isKept = key === 'create' ? field !== undefined : !isBlank(field)
    if (isKept) copy[key] = plain(field)
  }
  return copy as T
}

// Walks over every mapping in a config. `field` is its path without list indexes, such as `storage.files.contents`.

type Rewrite = (section: JsonObject, field: string) => JsonObject

function mapValue(value: unknown, field: string, rewrite: Rewrite): unknown {
  if (Array.isArray(value)) return value.map((item) => mapValue(item, field, rewrite))
  if (!isObject(value)) return value
  const section = { ...rewrite(value, field) }
  for (const key of Object.keys(section)) {
    if (typeof section[key] === 'object') section[key] = mapValue(section[key], fieldOf(field, key), rewrite)
  }
  return section
}

/** A copy with each section rewritten, parents before their children. `rewrite` must keep a section's type. */
export const mapSections = <C extends object>(config: C, rewrite: Rewrite): C => mapValue(config, '', rewrite) as C

export function visitSections(value: unknown, visit: (section: JsonObject, field: string) => void, field = ''): void {
  if (Array.isArray(value)) {
    for (const item of value) visitSections(item, visit, field)
  } else if (isObject(value)) {
    visit(value, field)
    for (const key of Object.keys(value)) {
      if (typeof value[key] === 'object') visitSections(value[key], visit, fieldOf(field, key))
    }
  }
}
