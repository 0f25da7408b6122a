import type { Logger } from 'pino'

const PERIOD_MS = 60_000
const MOST_LINES_A_PERIOD = 20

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
