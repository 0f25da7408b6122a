import { isObject, type JsonObject } from '../core/json.js'
import { fieldOf } from './config.js'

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
