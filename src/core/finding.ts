import type { ReadableSpec } from '../../schemas/spec.js'
import { CODES, type Code } from './codes/index.js'

/** A `note` is a translation that depends on the disk. A `change` is an exact rewrite. */
export type Severity = 'error' | 'warning' | 'note' | 'change'

/** What is wrong, where, and what to do. It never holds the contents of a config. */
export interface Finding {
  severity: Severity
  code: Code
  message: string
  remedy: string
  file?: string
  line?: number
  /** Kind and name, such as `MachineConfig 50-chrony`. */
  object?: string
  /** The field in the input, such as `storage.files.0.mode`. */
  path?: string
  /** The units, paths or partitions that a note is about. Its message names the first few. */
  subjects?: string[]
  /** A spec that can express what was refused. */
  needs?: ReadableSpec
  pool?: string
  spec?: string
}

export type Path = readonly (string | number)[]

/** A place in the user's input. */
export interface Place {
  path: Path
  file?: string
  object?: string
  lineOf?: (path: Path) => number | undefined
}

/** This runs for nearly every field that is read, and a literal is several times quicker than a spread. */
export const below = ({ path, file, object, lineOf }: Place, ...keys: Path): Place => ({
  path: path.concat(keys),
  file,
  object,
  lineOf,
})

// In a mangled file any text can end up as a key, so only keys that look like field names are shown.
const FIELD_NAME = /^[A-Za-z_][\w./-]{0,63}$/
const shown = (key: string | number): string | number =>
  typeof key === 'number' || FIELD_NAME.test(key) ? key : '(key)'

export function finding(severity: Severity, code: Code, message: string, place?: Place, remedy?: string): Finding {
  const line = place?.lineOf?.(place.path)
  return {
    severity,
    code,
    message,
    remedy: remedy ?? CODES[code].remedy,
    ...(place?.file !== undefined && { file: place.file }),
    ...(line !== undefined && { line }),
    ...(place?.object !== undefined && { object: place.object }),
    ...(place?.path.length && { path: place.path.map(shown).join('.') }),
  }
}

export const isError = (found: Finding): boolean => found.severity === 'error'

export const needsAttention = ({ severity }: Finding): boolean => severity === 'error' || severity === 'warning'

export const distinct = (findings: Finding[]): Finding[] => [
  ...new Map(findings.map((found) => [JSON.stringify(found), found])).values(),
]

/** One line for people: `file:line: object: path: message`. */
export function describe({ file, line, object, path, message }: Finding): string {
  const position = file !== undefined && line !== undefined ? `${file}:${line}` : file
  return [position, object, path, message].filter(Boolean).join(': ')
}

/** The first few findings on one line, and how many more there are. */
export function describeSome(findings: Finding[], most: number): string {
  const more = findings.length - most
  return findings.slice(0, most).map(describe).join('; ') + (more > 0 ? `; and ${more} more` : '')
}
