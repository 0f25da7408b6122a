import type { Writable } from 'node:stream'
import { type Level, type Logger, pino, stdTimeFunctions } from 'pino'
import { describe, type Finding, isError } from '../core/finding.js'

const MOST_UNWRITTEN_BYTES = 1024 * 1024
const PERIOD_MS = 60_000
const MOST_LINES_A_PERIOD = 20

/** Drops lines when the reader is full, paused or gone: serving never waits for a log. */
export class LogSink {
  dropped = 0

  constructor(private readonly stream: Writable) {
    stream.on('error', () => undefined)
  }

  write(line: string): void {
    if (this.stream.writableLength > MOST_UNWRITTEN_BYTES) this.dropped++
    else this.stream.write(line, (error) => error && this.dropped++)
  }
}

export const createLog = (level: Level | 'silent', sink?: LogSink): Logger =>
  pino({ level, base: undefined, timestamp: stdTimeFunctions.isoTime }, sink)

/**
 * For a warning that clients can cause at any rate. In each minute a subject is logged once, and only so many subjects
 * are. The next line that is written tells how many were left out.
 */
export function limitedWarnings(
  log: Logger,
  message: string,
  clock = (): number => performance.now(),
): (subject: string, fields: object) => void {
  const logged = new Set<string>()
  let periodEnd = 0
  let suppressed = 0
  return (subject, fields) => {
    if (clock() >= periodEnd) {
      periodEnd = clock() + PERIOD_MS
      logged.clear()
    }
    if (logged.has(subject) || logged.size >= MOST_LINES_A_PERIOD) {
      suppressed++
      return
    }
    logged.add(subject)
    log.warn({ ...fields, suppressed }, message)
    suppressed = 0
  }
}

/** Logs each finding about the inputs once, when it appears. */
export class FindingLog {
  #logged = new Set<string>()
  #previous: Finding[] = []

  constructor(private readonly log: Logger) {}

  update(findings: Finding[]): void {
    const previous = this.#previous
    if (findings.length === previous.length && findings.every((found, index) => found === previous[index])) return
    this.#previous = findings

    const current = new Map(findings.map((found) => [`${found.severity} ${describe(found)}`, found]))
    for (const [key, found] of current) {
      if (this.#logged.has(key)) continue
      const level = isError(found) ? 'error' : 'warn'
      this.log[level]({ code: found.code, remedy: found.remedy }, describe(found))
    }
    if (previous.some(isError) && !findings.some(isError)) this.log.info('every input is valid again')
    this.#logged = new Set(current.keys())
  }
}
