import { DURATION_PATTERN } from '../../schemas/policy.js'

const MILLISECONDS: Record<string, number> = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 }

/** Reads `90s`, `15m`, `2h` or `30d` as milliseconds. */
export function parseDuration(text: string): number | undefined {
  const [, count, unit = ''] = DURATION_PATTERN.exec(text) ?? []
  const unitMs = MILLISECONDS[unit]
  return unitMs && Number(count) * unitMs
}
