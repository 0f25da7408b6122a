#!/usr/bin/env node
// Runs a command as a process: its output streams, its last error and its exit code.
import { causeOf, codeOf, UserError } from '../core/errors.js'
import { printError } from './output.js'
import { run } from './program.js'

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
