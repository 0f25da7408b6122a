import { config2 } from '../../schemas/ignition2.js'
import { config3 } from '../../schemas/ignition3.js'
import { READABLE_SPECS, type ReadableSpec } from '../../schemas/spec.js'
import { below, type Place } from '../core/finding.js'
import { isObject, type JsonObject } from '../core/json.js'
import { isSpec2, minorOf } from '../core/specs.js'
import type { Config } from './config.js'
import type { TranslationContext } from './context.js'
import { otherFormatOf } from './other-formats.js'
import { keysLike, readShape } from './shape.js'
import { validate } from './validate/index.js'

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
  const config = readShape(isSpec2(spec) ? config2 : config3, value, { spec, place }, context)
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
