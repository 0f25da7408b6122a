// Findings, and the results that carry them.
import type { ReadableSpec } from '../../schemas/spec.js'
import { type Code, CODES, type HttpCode } from './codes.js'
import { LIMITS } from './limits.js'
import { groupBy } from './lists.js'

/** A `note` is a translation that depends on the disk. A `change` is an exact rewrite. */
export type Severity = 'error' | 'warning' | 'note' | 'change'

/** What is wrong, where, and what to do. It never holds the contents of a config. */
export interface Finding {
  severity: Severity
  code: Code
  /** The rule that found it. In a report, a finding of no rule has its code here. */
  rule?: string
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
  /** Set if it blocks an upgrade: the release that the blocked step leads to, or `next` if that is not known. */
  blocks?: string
  /** In a repository of several clusters, those that it is about. */
  clusters?: string[]
  /** Set on a finding that stands for this many others of its file, rule and severity. */
  count?: number
}

export type Path = readonly (string | number)[]

/** A place in the user's input. */
export interface Place {
  path: Path
  file?: string
  object?: string
  lineOf?: (path: Path) => number | undefined
  /** How a number is written in YAML, such as 0644. */
  spellingOf?: (path: Path) => string | undefined
}

/** This runs for nearly every field that is read, and a literal is several times quicker than a spread. */
export const below = ({ path, file, object, lineOf, spellingOf }: Place, ...keys: Path): Place => ({
  path: path.concat(keys),
  file,
  object,
  lineOf,
  spellingOf,
})

// In a mangled file any text can end up as a key, so only keys that look like field names are shown.
const FIELD_NAME = /^[A-Za-z_][\w./-]{0,63}$/
const shown = (key: string | number): string | number =>
  typeof key === 'number' || FIELD_NAME.test(key) ? key : '(key)'

export function locationOf(place?: Place): Pick<Finding, 'file' | 'line' | 'object' | 'path'> {
  const line = place?.lineOf?.(place.path)
  return {
    ...(place?.file !== undefined && { file: place.file }),
    ...(line !== undefined && { line }),
    ...(place?.object !== undefined && { object: place.object }),
    ...(place?.path.length && { path: place.path.map(shown).join('.') }),
  }
}

export function finding(severity: Severity, code: Code, message: string, place?: Place, remedy?: string): Finding {
  return { severity, code, message, remedy: remedy ?? CODES[code].remedy, ...locationOf(place) }
}

/** The findings of `after` that `before` lacks. One that has only moved to another line or file is not new. */
export function newIn(after: Finding[], before: Finding[]): Finding[] {
  const keyOf = ({ code, object, file = '', message }: Finding): string =>
    JSON.stringify([code, object ?? file.split('/').at(-1), message])
  const known = groupBy(before, keyOf)
  // A second mistake of one kind in one object is new, even if it reads like the first.
  return after.filter((found) => known.get(keyOf(found))?.pop() === undefined)
}

const WORST_FIRST: Severity[] = ['error', 'warning', 'note', 'change']

export const worstFirst = (a: Finding, b: Finding): number =>
  WORST_FIRST.indexOf(a.severity) - WORST_FIRST.indexOf(b.severity)

export const isError = (found: Finding): boolean => found.severity === 'error'

export const needsAttention = ({ severity }: Finding): boolean => severity === 'error' || severity === 'warning'

export const strictly =
  (strict: boolean | undefined) =>
  (found: Finding): Finding =>
    strict && found.severity === 'warning' ? { ...found, severity: 'error' } : found

export const distinct = (findings: Finding[]): Finding[] => [
  ...new Map(findings.map((found) => [JSON.stringify(found), found])).values(),
]

/** Keeps the first findings of each file, code and severity, and counts the rest. */
export function firstOfEachFile(findings: Finding[]): Finding[] {
  const kept: Finding[] = []
  const groups = new Map<string, { shown: number; rest?: Finding }>()
  for (const found of findings) {
    const { severity, code, rule, file, object, remedy } = found
    const key = `${severity} ${rule ?? code} ${file ?? object}`
    const group = groups.get(key) ?? { shown: 0 }
    groups.set(key, group)
    if (severity === 'change' || (found.count === undefined && group.shown++ < LIMITS.findingsOfAKind)) {
      kept.push(found)
      continue
    }
    const count = (group.rest?.count ?? 0) + (found.count ?? 1)
    group.rest = {
      severity,
      code,
      ...(rule && { rule }),
      file,
      object,
      remedy,
      count,
      message: `has ${count} more findings like these`,
    }
  }
  return [...kept, ...[...groups.values()].flatMap(({ rest }) => rest ?? [])]
}

/** One line for people: `file:line: object: path: message`. */
export function describe({ file, line, object, path, message }: Finding): string {
  const position = file !== undefined && line !== undefined ? `${file}:${line}` : file
  return [position, object, path, message].filter(Boolean).join(': ')
}

export const describeWithRule = (found: Finding): string => describe(found) + (found.rule ? ` [${found.rule}]` : '')

/** The first few findings on one line, and how many more there are. */
export function describeSome(findings: Finding[], most: number): string {
  const more = findings.length - most
  return findings.slice(0, most).map(describe).join('; ') + (more > 0 ? `; and ${more} more` : '')
}

export interface Success<T> {
  ok: true
  value: T
}

export interface Failure {
  ok: false
  value?: undefined
  /** What is wrong. At least one is an error, unless a subtype gives the cause in another field. */
  findings: Finding[]
}

/** The outcome of anything that can fail because of its input. */
export type Result<T, F extends Failure = Failure> = Success<T> | F

export const ok = <T>(value: T): Success<T> => ({ ok: true, value })

export const failed = (...findings: Finding[]): Failure => ({ ok: false, findings })

export const failedWith = (findings: Finding[]): Failure => ({ ok: false, findings })

export const valuesOf = <T>(results: Result<T>[]): T[] => results.flatMap((result) => (result.ok ? [result.value] : []))

export const failuresOf = (results: Result<unknown>[]): Finding[] =>
  results.flatMap((result) => (result.ok ? [] : result.findings))

/** A failure that can be the answer to a request. */
export interface Problem extends Failure {
  code: HttpCode
  detail: string
  remedy: string
}

const NAMED_IN_DETAIL = 3

export const problem = (code: HttpCode, detail: string, remedy: string = CODES[code].remedy): Problem => ({
  ok: false,
  code,
  detail,
  remedy,
  findings: [],
})

export function problemOf(code: HttpCode, all: Finding[], remedy?: string): Problem {
  const findings = distinct(all.filter(isError))
  return { ...problem(code, describeSome(findings, NAMED_IN_DETAIL), remedy), findings }
}

/** In a report every finding has a name that `--ignore` takes. */
export const withRule = (found: Finding): Finding => ({ ...found, rule: found.rule ?? found.code })
