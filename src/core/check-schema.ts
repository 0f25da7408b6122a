import type { z } from 'zod'
import { below, failedWith, finding, firstOfEachFile, ok, type Place, type Result } from './finding.js'

const TYPE_NAMES: Record<string, string> = {
  object: 'a mapping',
  record: 'a mapping',
  array: 'a list',
  string: 'text (in quotes, if it looks like a number or a yes)',
  boolean: 'true or false, without quotes',
  number: 'a number',
  int: 'a whole number',
}

function wording(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.code !== 'invalid_type') return undefined
  return issue.input === undefined ? 'is missing' : `must be ${TYPE_NAMES[issue.expected] ?? issue.expected}`
}

/** Checks a value against a schema. The findings name fields and never quote values. */
export function checkSchema<Schema extends z.ZodType>(
  schema: Schema,
  value: unknown,
  place: Place,
): Result<z.output<Schema>> {
  const result = schema.safeParse(value, { error: wording })
  if (result.success) return ok(result.data)
  const findings = result.error.issues.flatMap((issue) => {
    const at = below(place, ...issue.path.map((key) => (typeof key === 'number' ? key : String(key))))
    return issue.code === 'unrecognized_keys'
      ? issue.keys.map((key) => finding('error', 'invalid-field', 'is not a known field', below(at, key)))
      : [finding('error', 'invalid-field', issue.message, at)]
  })
  return failedWith(firstOfEachFile(findings))
}
