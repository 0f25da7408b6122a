import { UserError } from '../core/errors.js'
import { describe, distinct, isError, type Finding } from '../core/finding.js'
import { prettyJson } from '../core/json.js'

const CONTROL_BUT_LINE_BREAK = /[^\P{Cc}\n]/gu

/** Names and paths come from users and clients, and must not steer the terminal. */
export const printable = (text: string): string =>
  text.replace(CONTROL_BUT_LINE_BREAK, (character) => `\\x${character.charCodeAt(0).toString(16).padStart(2, '0')}`)

export const print = (text: string): void => void process.stdout.write(`${printable(text)}\n`)
export const warn = (text: string): void => void process.stderr.write(`${printable(text)}\n`)
export const printJson = (value: unknown): void => void process.stdout.write(prettyJson(value))

export const worded = (found: Finding): string =>
  `${found.severity}: ${describe(found).replaceAll('\n', '\\n')}\n  ${found.remedy}`

export function table(rows: (string | number)[][]): string {
  const widths = (rows[0] ?? []).map((_, column) => Math.max(...rows.map((row) => String(row[column] ?? '').length)))
  return rows
    .map((row) =>
      row
        .map((cell, column) => String(cell).padEnd(widths[column] ?? 0))
        .join('  ')
        .trimEnd(),
    )
    .join('\n')
}

export const strictly =
  (strict: boolean | undefined) =>
  (found: Finding): Finding =>
    strict && found.severity === 'warning' ? { ...found, severity: 'error' } : found

/** Shows findings on stderr, and ends the command with exit code 1 if any is an error. */
export function showFindingsOrStop(findings: Finding[], strict?: boolean): void {
  const shown = distinct(findings)
    .filter(({ severity }) => severity !== 'change')
    .map(strictly(strict))
  for (const found of shown) warn(worded(found))
  if (shown.some(isError)) throw new UserError('')
}
