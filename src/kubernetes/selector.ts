import type { LabelSelector } from '../../schemas/kubernetes.js'

type Labels = Record<string, string>
type Expression = NonNullable<LabelSelector['matchExpressions']>[number]

const valueOf = (labels: Labels, key: string): string | undefined =>
  Object.hasOwn(labels, key) ? labels[key] : undefined

function satisfies(labels: Labels, { key, operator, values = [] }: Expression): boolean {
  const value = valueOf(labels, key)
  switch (operator) {
    case 'In':
      return value !== undefined && values.includes(value)
    case 'NotIn':
      return value === undefined || !values.includes(value)
    case 'Exists':
      return value !== undefined
    case 'DoesNotExist':
      return value === undefined
  }
}

/** Matches labels as a pool does: an empty selector matches nothing. */
export function selects(selector: LabelSelector | undefined, labels: Labels = {}): boolean {
  const { matchLabels = {}, matchExpressions = [] } = selector ?? {}
  const keys = Object.keys(matchLabels)
  return (
    keys.length + matchExpressions.length > 0 &&
    keys.every((key) => valueOf(labels, key) === matchLabels[key]) &&
    matchExpressions.every((expression) => satisfies(labels, expression))
  )
}
