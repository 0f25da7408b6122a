import { below, finding, type Finding, type Path, type Place } from '../core/finding.js'
import { isObject, type JsonObject } from '../core/json.js'

// mco-sanitize replaces each secret value of a must-gather with { _REDACTED: TEXT, length: N }.

const isRedaction = (value: unknown): boolean => isObject(value) && '_REDACTED' in value

/** The path of the first redacted value. */
function firstRedaction(value: unknown): Path | undefined {
  if (isRedaction(value)) return []
  if (typeof value !== 'object' || value === null) return undefined
  for (const [key, field] of Object.entries(value)) {
    const rest = firstRedaction(field)
    if (rest) return [Array.isArray(value) ? Number(key) : key, ...rest]
  }
  return undefined
}

/** Ignition would ignore the marker and write an empty file, so an object that has one is broken. */
export function refuseRedactions(object: JsonObject, place: Place): Finding[] {
  const path = firstRedaction(object)
  return path ? [finding('error', 'redacted', 'is redacted, so it cannot be served', below(place, ...path))] : []
}

const FILE_STAND_IN = 'data:,redacted'
const UNIT_STAND_IN = '# redacted\n[Install]\nWantedBy=multi-user.target\n'

/** Valid contents for an entry of each list. A redacted field anywhere else is left out. */
const STAND_INS = new Map<string | undefined, unknown>([
  ['files', { source: FILE_STAND_IN }],
  ['units', UNIT_STAND_IN],
  ['dropins', UNIT_STAND_IN],
])

export const isStandIn = (contents: unknown): boolean => contents === FILE_STAND_IN || contents === UNIT_STAND_IN

function replaced(value: unknown, list?: string): unknown {
  if (Array.isArray(value)) return value.filter((item) => !isRedaction(item)).map((item) => replaced(item, list))
  if (!isObject(value)) return value
  const fields = Object.entries(value).flatMap(([key, field]) => {
    if (!isRedaction(field)) return [[key, replaced(field, key)]]
    return key === 'contents' && STAND_INS.has(list) ? [[key, STAND_INS.get(list)]] : []
  })
  return Object.fromEntries(fields)
}

/** The object with stand-ins for what is redacted, so that the rest can be judged. It must never be served. */
export const withoutRedactions = (object: JsonObject): JsonObject =>
  firstRedaction(object) ? (replaced(object) as JsonObject) : object
