// Runs the program's commands in the test's own process, which saves the start of Node for each.
import { AsyncLocalStorage } from 'node:async_hooks'
import { Readable, Writable } from 'node:stream'
import pLimit from 'p-limit'
import { printError } from '../../dist/src/cli/output.js'
import { run } from '../../dist/src/cli/program.js'
import './timings.js'

const current = new AsyncLocalStorage()

// Each command has streams of its own, and tap keeps the real ones.
for (const name of ['stdin', 'stdout', 'stderr']) {
  const real = Object.getOwnPropertyDescriptor(process, name)
  Object.defineProperty(process, name, { get: () => current.getStore()?.[name] ?? real.get.call(process) })
}

// A server hears the signals that its test sends, and leaves the real ones to the test's process.
process.on('newListener', (event, listener) => {
  const command = current.getStore()
  if (!command || !String(event).startsWith('SIG')) return
  // A later listener is a library's, which only cleans up.
  command.signalListeners[event] ??= listener
  process.nextTick(() => process.off(event, listener))
})

function outputInto(started, name) {
  started[name] = ''
  return new Writable({
    write(bytes, _encoding, done) {
      started[name] += bytes
      done()
    },
  })
}

function needsProcess() {
  throw new Error('this test is about the process, so start the server with { ownProcess: true }')
}

/** Starts a command, and gives what `launch` gives, without the child. */
export function startInProcess(args, input = '') {
  const started = Object.defineProperty({}, 'child', { get: needsProcess })
  const command = {
    stdin: Readable.from([Buffer.from(input)]),
    stdout: outputInto(started, 'stdout'),
    stderr: outputInto(started, 'stderr'),
    signalListeners: {},
  }
  started.ended = current
    .run(command, () => run(args).then(() => 0, printError))
    .then((code) => Object.assign(started, { code }))
  started.stop = (signal = 'SIGTERM') => {
    if (signal === 'SIGKILL') needsProcess()
    command.signalListeners[signal]?.(signal)
    return started.ended
  }
  return started
}

/** A process has one exit code and one working directory. */
const oneAtATime = pLimit(1)

export const runInProcess = (args, { input, cwd }) =>
  oneAtATime(async () => {
    const before = { cwd: process.cwd(), exitCode: process.exitCode }
    process.exitCode = 0
    process.chdir(cwd ?? before.cwd)
    const result = await startInProcess(args, input).ended
    result.code = Math.max(result.code, process.exitCode)
    process.exitCode = before.exitCode
    process.chdir(before.cwd)
    return result
  })
