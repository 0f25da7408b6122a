#!/usr/bin/env node
import { CommanderError } from 'commander'
import { codeOf, FindingsError, traceOf, UserError } from '../core/errors.js'
import { printable, warn, worded } from './output.js'
import { run } from './program.js'

const FLUSH_LIMIT_MS = 1000

function report(error: unknown): number {
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : 2
  if (error instanceof FindingsError) {
    for (const found of error.findings) warn(worded(found))
    return error.exitCode
  }
  const message =
    error instanceof UserError
      ? error.message
      : `this is a fault of machine-config-server; please report it\n${traceOf(error)}`
  if (message) process.stderr.write(`error: ${printable(message)}\n`)
  return error instanceof UserError ? error.exitCode : 1
}

// A reader such as `head` may leave early.
process.stdout.on('error', (error) => {
  if (codeOf(error) !== 'EPIPE') process.exit(report(new UserError(`cannot write the output: ${codeOf(error)}`)))
})
process.stderr.on('error', () => undefined)

// A command may have set a higher exit code for the case that it ends early.
const failureCode = await run(process.argv.slice(2)).then(() => 0, report)
const exitCode = Math.max(failureCode, Number(process.exitCode ?? 0))

// Watches may still be open, so the process is ended by hand: after all of the result, and what the log's reader takes in time.
process.stdout.write('', () => {
  process.stderr.write('', () => process.exit(exitCode))
  setTimeout(() => process.exit(exitCode), FLUSH_LIMIT_MS)
})
