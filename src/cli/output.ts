import { CommanderError } from 'commander'
import { FindingsError, traceOf, UserError } from '../core/errors.js'
import { describeWithRule, distinct, isError, strictly, type Finding } from '../core/finding.js'
import { prettyJson } from '../core/json.js'
import { some } from '../core/wording.js'

const WRONG_USAGE = 2
const CONTROL_BUT_LINE_BREAK = /[^\P{Cc}\n]/gu

/** A CI runner obeys a line such as `::error::text`, however it is indented, and `##[error]` anywhere. */
const START_OF_A_CI_COMMAND = /(?<=^[^\S\n]*):(?=:[\w-]+( .*)?::)|#(?=#(vso)?\[)/gm

const inHex = (character: string): string => `\\x${character.charCodeAt(0).toString(16).padStart(2, '0')}`

/** Names and paths come from users and clients, and must not steer a terminal or a CI runner. */
export const printable = (text: string): string =>
  text.replace(CONTROL_BUT_LINE_BREAK, inHex).replace(START_OF_A_CI_COMMAND, inHex)

/** The same with its tabs, which are part of many files. */
export const printableText = (text: string): string => text.split('\t').map(printable).join('\t')

/** A line break in a name must not start a line of its own. */
export const oneLine = (text: string): string => text.replaceAll('\n', '\\n')

export const print = (text: string): void => void process.stdout.write(`${printable(text)}\n`)
export const warn = (text: string): void => void process.stderr.write(`${printable(text)}\n`)
export const printJson = (value: unknown): void => void process.stdout.write(prettyJson(value))

export const clustersOf = ({ clusters }: Finding): string => (clusters ? ` (in ${some(clusters, ', ', 3)})` : '')

export const worded = (found: Finding): string =>
  `${found.severity}: ${oneLine(describeWithRule(found) + clustersOf(found))}\n  ${oneLine(found.remedy)}`

/** Prints an error, and returns its exit code. */
export function printError(error: unknown): number {
  // Commander has printed its own message, or the help.
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : WRONG_USAGE
  if (!(error instanceof UserError)) {
    warn(`error: this is a fault of machine-config-server; please report it\n${traceOf(error)}`)
    return 1
  }
  if (error instanceof FindingsError) for (const found of error.findings) warn(worded(found))
  else if (error.message) warn(`error: ${oneLine(error.message)}`)
  return error.exitCode
}

export function table(rows: (string | number)[][]): string {
  const widths = (rows[0] ?? []).map((_, column) => Math.max(...rows.map((row) => String(row[column] ?? '').length)))
  return rows
    .map((row) =>
      row
        .map((cell, column) => oneLine(String(cell)).padEnd(widths[column] ?? 0))
        .join('  ')
        .trimEnd(),
    )
    .join('\n')
}

/** Shows findings on stderr, and ends the command with exit code 1 if any is an error. */
export function showFindingsOrStop(findings: Finding[], strict?: boolean): void {
  const shown = distinct(findings)
    .filter(({ severity }) => severity !== 'change')
    .map(strictly(strict))
  for (const found of shown) warn(worded(found))
  if (shown.some(isError)) throw new UserError('')
}

/** A line for each step that a machine takes, with its remedy below it. */
export function stepsText(steps: { step: string; state: string; detail: string; remedy?: string }[]): string {
  return table(
    steps.flatMap(({ step, state, detail, remedy }) => [[state, step, detail], ...(remedy ? [['', '', remedy]] : [])]),
  )
}
