#!/usr/bin/env node
// Runs a command as a process: its output streams, its last error and its exit code.
import { CommanderError } from 'commander'
import { causeOf, codeOf, FindingsError, traceOf, UserError } from '../core/errors.js'
import { warn, worded } from './output.js'
import { run } from './program.js'

const WRONG_USAGE = 2

/** Prints an error, and returns its exit code. */
function printError(error: unknown): number {
  // Commander has printed its own message, or the help.
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : WRONG_USAGE
  if (!(error instanceof UserError)) {
    warn(`error: this is a fault of machine-config-server; please report it\n${traceOf(error)}`)
    return 1
  }
  if (error instanceof FindingsError) for (const found of error.findings) warn(worded(found))
  else if (error.message) warn(`error: ${error.message}`)
  return error.exitCode
}

function fail(error: unknown): void {
  // A command may have set a higher exit code for the case that it ends early.
  process.exitCode = Math.max(printError(error), Number(process.exitCode ?? 0))
}

process.stdout.on('error', (error) => {
  // A reader such as `head` may leave early.
  if (codeOf(error) === 'EPIPE') return
  fail(new UserError(`cannot write the output: ${causeOf(error)}`))
  process.exit()
})
process.stderr.on('error', () => undefined)

run(process.argv.slice(2)).catch(fail)
