import { constants, openSync, writeSync } from 'node:fs'
import { Writable } from 'node:stream'
import { codeOf } from '../core/errors.js'

const RETRY_MS = 50
/** A user who has changed identity may open the terminal only by its second name. */
const TERMINAL_PATHS = ['/dev/stderr', '/dev/tty']

function reopenTerminal(): number | undefined {
  for (const path of TERMINAL_PATHS) {
    try {
      return openSync(path, constants.O_WRONLY | constants.O_NONBLOCK | constants.O_NOCTTY)
    } catch {
      continue
    }
  }
  return undefined
}

function writeWhenPossible(descriptor: number, bytes: Buffer, done: (error?: Error) => void): void {
  let written = 0
  try {
    while (written < bytes.length) written += writeSync(descriptor, bytes, written)
  } catch (error) {
    if (codeOf(error) !== 'EAGAIN') return done(error as Error)
    return void setTimeout(writeWhenPossible, RETRY_MS, descriptor, bytes.subarray(written), done)
  }
  done()
}

/** Node's own writes to a terminal block, so one that is paused with Ctrl-S would stop the whole server. */
export function nonBlockingStderr(): Writable {
  const descriptor = process.stderr.isTTY ? reopenTerminal() : undefined
  if (descriptor === undefined) return process.stderr
  return new Writable({ write: (bytes: Buffer, _encoding, done) => writeWhenPossible(descriptor, bytes, done) })
}
