import { isObject } from '../core/json.js'

const REDACTED = 'REDACTED'

/** Fields that say what a machine is made of without giving any of it away. Every other text is left out, so a new field is too. */
const HARMLESS = new Set([
  'version',
  'name',
  'path',
  'filesystem',
  'target',
  'compression',
  'device',
  'devices',
  'format',
  'label',
  'level',
  'homeDir',
  'shell',
  'groups',
  'primaryGroup',
  'typeGuid',
  'pin',
])

/** A config for a bug report: its shape, without contents, hashes, keys, URLs or options. */
export function redact(value: unknown, key = ''): unknown {
  if (Array.isArray(value)) return value.map((item) => redact(item, key))
  if (isObject(value))
    return Object.fromEntries(Object.entries(value).map(([name, field]) => [name, redact(field, name)]))
  if (typeof value !== 'string' || value === '' || HARMLESS.has(key)) return value
  if (key !== 'source') return REDACTED
  return `${value.split(':')[0]}:${value.startsWith('data:') ? ',' : '//'}${REDACTED}`
}
