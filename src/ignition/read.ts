import { config2 } from '../../schemas/ignition2.js'
import { config3 } from '../../schemas/ignition3.js'
import { READABLE_SPECS, type ReadableSpec } from '../../schemas/spec.js'
import { below, type Place } from '../core/finding.js'
import { isObject } from '../core/json.js'
import { isSpec2, minorOf } from '../core/specs.js'
import type { Config } from './config.js'
import type { TranslationContext } from './context.js'
import { keysLike, readShape } from './shape.js'
import { validate } from './validate/index.js'

function fieldLike(value: unknown, name: string): unknown {
  return isObject(value) ? value[keysLike(value, name)[0] ?? name] : undefined
}

/** The spec that a config declares, if it is one that can be read. */
export const declaredSpec = (value: unknown): ReadableSpec | undefined =>
  READABLE_SPECS.find((spec) => spec === fieldLike(fieldLike(value, 'ignition'), 'version'))

function explainVersion(value: unknown, place: Place, context: TranslationContext): void {
  const given = fieldLike(fieldLike(value, 'ignition'), 'version') ?? undefined
  const near = typeof given === 'string' || typeof given === 'number' ? minorOf(String(given)) : undefined
  const meant = READABLE_SPECS.find((spec) => spec === near) ?? '3.2.0'
  const message = given === undefined ? 'is missing' : `must be one of ${READABLE_SPECS.join(', ')}`
  context.invalid(below(place, 'ignition', 'version'), message, `Write the whole version, as in version: "${meant}".`)
}

/** Reads and validates a config by the spec that it declares. */
export function readConfig(value: unknown, place: Place, context: TranslationContext): Config | undefined {
  const spec = declaredSpec(value)
  if (!spec) {
    if (isObject(value)) explainVersion(value, place, context)
    else
      context.invalid(
        place,
        'an Ignition config must be a mapping',
        'Give a JSON object or a YAML mapping with ignition.version.',
      )
    return undefined
  }
  const errorsBefore = context.errorCount
  const config = readShape(isSpec2(spec) ? config2 : config3, value, '', { ...place, spec }, context) as Config
  // Spec 2.0 takes an empty password hash as none, and later specs as a locked password.
  if (spec === '2.0.0') for (const user of config.passwd?.users ?? []) user.passwordHash ||= undefined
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
