import { z } from 'zod'
import type { ReadableSpec } from '../../schemas/spec.js'
import { below } from '../core/finding.js'
import { isObject, type JsonObject } from '../core/json.js'
import { fieldOf, isBlank } from './config.js'
import type { TranslationContext } from './context.js'
import { lackedBy, nearestWith } from './features.js'
import { withOrigin, type Origin } from './origin.js'

type Position = Origin & { spec: ReadableSpec }

const BUTANE = 'This is Butane syntax. Run the file through butane, or give the data as a data: URL in source.'
const LIKELY_FIXES = new Map<string, string>([
  ...['files', 'directories', 'links', 'filesystems', 'disks', 'raid', 'luks'].map(
    (key) => [key, `Move it to storage.${key}.`] as const,
  ),
  ...['inline', 'local', 'contents_local', 'variant', 'trees'].map((key) => [key, BUTANE] as const),
  ['units', 'Move it to systemd.units.'],
  ['users', 'Move it to passwd.users.'],
  ['source', 'Move it to contents.source.'],
  ['filesystem', 'Remove it: spec 3 finds the filesystem by path.'],
  ['enable', 'Write enabled.'],
  ['networkd', 'Write the units as files under /etc/systemd/network.'],
])

const TYPE_NAMES: Record<string, string> = {
  object: 'a mapping',
  array: 'a list',
  string: 'text',
  boolean: 'true or false',
  number: 'a whole number',
}

function mistyped(schema: z.ZodType, value: unknown, at: Position, context: TranslationContext): undefined {
  const expected = TYPE_NAMES[schema.type] ?? schema.type
  const quoted = typeof value === 'string' && (schema.type === 'number' || schema.type === 'boolean')
  const example = at.path.at(-1) === 'mode' ? ', as in mode: 0644 (YAML) or "mode": 420 (JSON)' : ''
  context.invalid(
    at,
    `must be ${expected}`,
    `Write it as ${expected}${quoted ? ' without quotes' : ''}${schema.type === 'string' ? ', in quotes' : example}.`,
  )
  return undefined
}

/** Ignition's JSON reader matches keys in any letter case. */
export const keysLike = (value: JsonObject, name: string): string[] =>
  Object.keys(value).filter((key) => key.length === name.length && key.toLowerCase() === name.toLowerCase())

function warnOfUnknownKeys(names: string[], value: JsonObject, at: Position, context: TranslationContext): void {
  const known = new Set(names.map((name) => name.toLowerCase()))
  for (const [key, field] of Object.entries(value)) {
    if (known.has(key.toLowerCase()) || field === null || isBlank(field)) continue
    const bare = key.toLowerCase().replace(/[-_]/g, '')
    const similar = names.find((name) => [bare, `${bare}s`].includes(name.toLowerCase()))
    const remedy = similar ? `Write ${similar}.` : LIKELY_FIXES.get(key.toLowerCase())
    context.add(
      'warning',
      'ignored-field',
      below(at, key),
      `spec ${at.spec} has no such field here, so Ignition ignores it`,
      remedy,
    )
  }
}

function readSection(
  schema: z.ZodObject,
  value: JsonObject,
  parent: string,
  at: Position,
  context: TranslationContext,
): JsonObject {
  const section: JsonObject = {}
  warnOfUnknownKeys(Object.keys(schema.shape), value, at, context)
  for (const [name, fieldSchema] of Object.entries<z.ZodType>(schema.shape)) {
    const [key, twin] = keysLike(value, name)
    const given = key === undefined ? undefined : (value[key] ?? undefined)
    if (twin !== undefined)
      context.invalid(below(at, name), `is given twice, as ${key} and ${twin}`, 'Keep one of them.')
    if (given === undefined) {
      if (fieldSchema instanceof z.ZodDefault) section[name] = fieldSchema.parse(undefined)
      continue
    }
    const field = fieldOf(parent, name)
    const lacked = lackedBy(at.spec, field, given)
    if (lacked && !isBlank(given)) {
      const remedy = `Use spec ${nearestWith(lacked, at.spec)}, or remove it.`
      if (lacked.values)
        context.invalid(below(at, name), `spec ${at.spec} does not allow ${lacked.values.name}`, remedy)
      else
        context.add(
          'warning',
          'ignored-field',
          below(at, name),
          `spec ${at.spec} does not have this field, so Ignition ignores it`,
          remedy,
        )
    }
    // A field that is newer than the declared spec is dropped, or it would come alive in a newer target.
    const read = lacked && !lacked.values ? undefined : readShape(fieldSchema, given, field, below(at, name), context)
    if (read !== undefined) section[name] = read
    else if (fieldSchema instanceof z.ZodDefault) section[name] = fieldSchema.parse(undefined)
  }
  return withOrigin(section, at)
}

/** Reads a value as Ignition's JSON reader does. What does not fit is reported and left out, so that checking can go on. */
export function readShape(
  schema: z.ZodType,
  value: unknown,
  field: string,
  at: Position,
  context: TranslationContext,
): unknown {
  if (schema instanceof z.ZodOptional || schema instanceof z.ZodDefault)
    return readShape(schema.unwrap() as z.ZodType, value, field, at, context)
  if (schema instanceof z.ZodObject)
    return isObject(value) ? readSection(schema, value, field, at, context) : mistyped(schema, value, at, context)
  if (!(schema instanceof z.ZodArray))
    return schema.safeParse(value).success ? value : mistyped(schema, value, at, context)
  if (!Array.isArray(value)) return mistyped(schema, value, at, context)
  return value
    .map((item, index) => readShape(schema.element as z.ZodType, item, field, below(at, index), context))
    .filter((item) => item !== undefined)
}
