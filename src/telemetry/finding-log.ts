import type { Logger } from 'pino'
import { describe, isError, type Finding } from '../core/finding.js'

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
