// The record's times are ISO strings of one length, so they compare as text.

export const later = (a: string, b: string): string => (a > b ? a : b)

export const earlier = (a: string, b: string): string => (a < b ? a : b)

export function latest(times: (string | undefined)[]): string | undefined {
  const known = times.filter((time) => time !== undefined)
  return known.length > 0 ? known.reduce(later) : undefined
}

export const millisecondsBetween = (from: string, to: string): number => Date.parse(to) - Date.parse(from)
