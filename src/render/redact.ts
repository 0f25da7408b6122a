import { isObject } from '../core/json.js'

const REDACTED = 'REDACTED'

/** The fields whose text gives no secret away. All other text is left out, even that of a spec added later. */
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
  if (isObject(value)) {
    return Object.fromEntries(Object.entries(value).map(([name, field]) => [name, redact(field, name)]))
  }
  if (typeof value !== 'string' || value === '' || HARMLESS.has(key)) return value
  if (key !== 'source') return REDACTED
  const [scheme] = value.split(':')
  return scheme === 'data' ? `data:,${REDACTED}` : `${scheme}://${REDACTED}`
}
