import type { LabelSelector } from '../../schemas/kubernetes.js'

/** Matches labels as a pool does: an empty selector matches nothing. */
export function selects(selector: LabelSelector | undefined, labels: Record<string, string> = {}): boolean {
  const valueOf = (key: string): string | undefined => (Object.hasOwn(labels, key) ? labels[key] : undefined)
  const results = [
    ...Object.entries(selector?.matchLabels ?? {}).map(([key, value]) => valueOf(key) === value),
    ...(selector?.matchExpressions ?? []).map(({ key, operator, values = [] }) => {
      const value = valueOf(key)
      const listed = value !== undefined && values.includes(value)
      return { In: listed, NotIn: !listed, Exists: value !== undefined, DoesNotExist: value === undefined }[operator]
    }),
  ]
  return results.length > 0 && results.every(Boolean)
}
