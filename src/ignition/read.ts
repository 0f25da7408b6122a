import * as z from 'zod'
import { config2 } from '../../schemas/ignition2.js'
import { config3 } from '../../schemas/ignition3.js'
import { READABLE_SPECS, type ReadableSpec } from '../../schemas/spec.js'
import { below, type Place } from '../core/finding.js'
import { isObject, type JsonObject } from '../core/json.js'
import { isSpec2, minorOf } from '../core/versions.js'
import { type Config, fieldOf, isBlank } from './config.js'
import type { TranslationContext } from './context.js'
import { lackedBy, nearestWith } from './features.js'
import {
  isLostChildList,
  otherFormatOf,
  remedyForLackedField,
  remedyForType,
  remedyForUnknownKey,
  typeName,
} from './mistakes.js'
import { withOrigin } from './origin.js'
import { validate } from './validate/index.js'

/** Ignition's JSON reader matches keys in any letter case. */
const keysLike = (value: JsonObject, name: string): string[] =>
  Object.keys(value).filter((key) => key.length === name.length && key.toLowerCase() === name.toLowerCase())

/**
 * Reads a value as Ignition's JSON reader does. What does not fit is reported and left out, so that checking can go on.
 * `field` is always the path in the config without list indexes, and `place` is where the value stands in the input.
 */
class ShapeReader {
  constructor(
    private readonly spec: ReadableSpec,
    private readonly context: TranslationContext,
  ) {}

  read(schema: z.ZodType, value: unknown, field: string, place: Place): unknown {
    if (schema instanceof z.ZodOptional || schema instanceof z.ZodDefault) {
      return this.read(schema.unwrap() as z.ZodType, value, field, place)
    }
    if (schema instanceof z.ZodObject) {
      if (isObject(value)) return this.#readSection(schema, value, field, place)
    } else if (schema instanceof z.ZodArray) {
      if (Array.isArray(value)) return this.#readList(schema.element as z.ZodType, value, field, place)
    } else if (schema.safeParse(value).success) {
      return value
    }
    this.context.invalid(place, `must be ${typeName(schema)}`, remedyForType(schema, field, value))
    return undefined
  }

  #readList(itemSchema: z.ZodType, list: unknown[], field: string, place: Place): unknown[] {
    const items = list.map((item, index) => this.read(itemSchema, item, field, below(place, index)))
    return items.filter((item) => item !== undefined)
  }

  #readSection(schema: z.ZodObject, value: JsonObject, parent: string, place: Place): JsonObject {
    this.#reportUnknownKeys(Object.keys(schema.shape), value, parent, place)
    const section: JsonObject = {}
    for (const [name, fieldSchema] of Object.entries<z.ZodType>(schema.shape)) {
      const given = this.#valueAt(value, name, place)
      const read =
        given === undefined ? undefined : this.#readField(fieldSchema, given, fieldOf(parent, name), below(place, name))
      if (read !== undefined) section[name] = read
      else if (fieldSchema instanceof z.ZodDefault) section[name] = fieldSchema.parse(undefined)
    }
    return withOrigin(section, place)
  }

  #readField(schema: z.ZodType, value: unknown, field: string, place: Place): unknown {
    return this.#specReads(field, value, place) ? this.read(schema, value, field, place) : undefined
  }

  /** A null is as good as no value. */
  #valueAt(section: JsonObject, name: string, place: Place): unknown {
    const [key, twin] = keysLike(section, name)
    if (key === undefined) return undefined
    if (twin !== undefined) {
      this.context.invalid(below(place, name), `is given twice, as ${key} and ${twin}`, 'Keep one of them.')
    }
    return section[key] ?? undefined
  }

  /** A field that is newer than the declared spec is dropped, or it would come alive in a newer target. */
  #specReads(field: string, value: unknown, place: Place): boolean {
    const { spec, context } = this
    const lacked = lackedBy(spec, field, value)
    if (!lacked) return true
    const remedy = remedyForLackedField(field, value, context.specFor(nearestWith(lacked, spec)))
    if (lacked.values) {
      context.invalid(place, `spec ${spec} does not allow ${lacked.values.name}`, remedy)
      return true
    }
    if (!isBlank(value)) context.ignored(place, `spec ${spec} does not have this field, so Ignition ignores it`, remedy)
    return false
  }

  #reportUnknownKeys(names: string[], section: JsonObject, parent: string, place: Place): void {
    const { spec, context } = this
    const known = new Set(names.map((name) => name.toLowerCase()))
    for (const [key, value] of Object.entries(section)) {
      if (known.has(key.toLowerCase()) || value === null || isBlank(value)) continue
      const message = `spec ${spec} has no such field here, so Ignition ignores it`
      const remedy = remedyForUnknownKey(spec, parent, key)
      // Without its children a pointer config is empty. A MachineConfig does not depend on them.
      const isFatal = isLostChildList(parent, key) && context.image === 'unknown'
      if (isFatal) context.invalid(below(place, key), `${message} and fetches no config`, remedy)
      else context.ignored(below(place, key), message, remedy)
    }
  }
}

const EXAMPLE_SPEC: ReadableSpec = '3.2.0'

function fieldLike(value: unknown, name: string): unknown {
  return isObject(value) ? value[keysLike(value, name)[0] ?? name] : undefined
}

const versionIn = (value: unknown): unknown => fieldLike(fieldLike(value, 'ignition'), 'version') ?? undefined

/** The spec that a config declares, if it is one that can be read. */
export function declaredSpec(value: unknown): ReadableSpec | undefined {
  const version = versionIn(value)
  return READABLE_SPECS.find((spec) => spec === version)
}

function explainVersion(value: JsonObject, place: Place, context: TranslationContext): void {
  const given = versionIn(value)
  const otherFormat = given === undefined ? otherFormatOf(value) : undefined
  if (otherFormat) return context.add('error', 'unreadable', place, `this is ${otherFormat.name}`, otherFormat.remedy)

  const near = typeof given === 'string' || typeof given === 'number' ? minorOf(String(given)) : undefined
  const meant = READABLE_SPECS.find((spec) => spec === near) ?? EXAMPLE_SPEC
  const message = given === undefined ? 'is missing' : `must be one of ${READABLE_SPECS.join(', ')}`
  context.invalid(below(place, 'ignition', 'version'), message, `Write the whole version, as in version: "${meant}".`)
}

/** Spec 2.0 takes an empty password hash as none, and later specs as a locked password. */
function dropEmptyPasswordHashes(config: Config): void {
  for (const user of config.passwd?.users ?? []) user.passwordHash ||= undefined
}

/** Reads and validates a config by the spec that it declares. */
export function readConfig(value: unknown, place: Place, context: TranslationContext): Config | undefined {
  if (!isObject(value)) {
    const remedy = 'Give a JSON object or a YAML mapping with ignition.version.'
    context.invalid(place, 'an Ignition config must be a mapping', remedy)
    return undefined
  }
  const spec = declaredSpec(value)
  if (!spec) {
    explainVersion(value, place, context)
    return undefined
  }
  const errorsBefore = context.errorCount
  const config = new ShapeReader(spec, context).read(isSpec2(spec) ? config2 : config3, value, '', place) as Config
  if (spec === '2.0.0') dropEmptyPasswordHashes(config)
  validate(config, context)
  return context.errorCount > errorsBefore ? undefined : config
}

export function readJsonConfig(json: string, place: Place, context: TranslationContext): Config | undefined {
  let value: unknown
  try {
    value = JSON.parse(json)
  } catch {
    // The parser's own message quotes the text.
    context.add('error', 'unreadable', place, 'the config is not valid JSON')
    return undefined
  }
  return readConfig(value, place, context)
}
