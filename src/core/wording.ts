// Lists, counts and times, as people read and write them.
import { DURATION_PATTERN } from '../../schemas/policy.js'

const MOST_NAMED = 10

/** The first few of a list, and how many more there are. */
export function some(names: string[], separator = ', ', most = MOST_NAMED): string {
  const named = names.slice(0, most).join(separator)
  const more = names.length - most
  return more > 0 ? `${named} and ${more} more` : named
}

export const plural = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? '' : 's'}`

export const isoTime = (time: number): string => new Date(time).toISOString()

/** Such as `2026-06-01 09:30 UTC`. */
export const minuteOf = (time: number): string => `${isoTime(time).slice(0, 16).replace('T', ' ')} UTC`

/** Such as `3.2` for spec 3.2.0. */
export const withoutPatch = (spec: string): string => spec.slice(0, spec.lastIndexOf('.'))

const NEEDS_NO_QUOTES = /^[\w./:-]+$/

/** A name as it goes into a command that the user may paste. It stays on one line. */
export function shellWord(text: string): string {
  if (NEEDS_NO_QUOTES.test(text)) return text
  return `'${text.replaceAll("'", "'\\''").replaceAll('\n', "'$'\\n''")}'`
}

/** The same for a file, whose name must not be taken for a flag. */
export const shellPath = (path: string): string => shellWord(path.startsWith('-') ? `./${path}` : path)

const LONGEST_TEXT = 256

/** Clients choose their agent and what they ask for, so only so much of it is kept. */
export const clipped = (text: string): string => text.slice(0, LONGEST_TEXT)

const MILLISECONDS: Record<string, number> = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 }

/** Reads `90s`, `15m`, `2h` or `30d` as milliseconds. */
export function parseDuration(text: string): number | undefined {
  const [, count, unit = ''] = DURATION_PATTERN.exec(text) ?? []
  const unitMs = MILLISECONDS[unit]
  return unitMs && Number(count) * unitMs
}

export const wordsOf = (text: string): Set<string> => new Set(text.trim().split(/\s+/))
