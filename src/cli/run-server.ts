import { closeSync, constants, openSync, writeFileSync } from 'node:fs'
import { setFlagsFromString } from 'node:v8'
import type { Level, Logger } from 'pino'
import { UserError } from '../core/errors.js'
import { VERSION } from '../core/version.js'
import { rereadWatchedFiles } from '../files/watch.js'
import type { Server } from '../server/server.js'
import { createLog, LogSink } from '../telemetry/log.js'
import { nonBlockingStderr } from '../telemetry/terminal.js'
import { checkServerFlags, serverOptionsOf, warnOfServerFlags, type ServerInputs } from './server-options.js'
import type { ServerFlags } from './serving-flags.js'

// Owns the process of a serving command: its log, its signals and its end.

export interface Mode extends ServerInputs {
  onListening?: (urls: Server['urls']) => void
}

const TERMINATION_LOG = '/dev/termination-log'
const DEBUG_VERBOSITY = 4
const LAST_LINES_MS = 1000

/** Kubernetes shows this file as the reason why a container ended. Outside a pod there is none. */
function writeTerminationLog(message: string): void {
  try {
    const descriptor = openSync(TERMINATION_LOG, constants.O_WRONLY | constants.O_TRUNC)
    writeFileSync(descriptor, `${message}\n`)
    closeSync(descriptor)
  } catch {
    // The message also goes to stderr.
  }
}

const levelOf = ({ logLevel, v = 0 }: ServerFlags): Level | 'silent' =>
  logLevel ?? (v >= DEBUG_VERBOSITY ? 'debug' : 'info')

function stopSignal(): Promise<string> {
  return new Promise((resolve) => {
    // Repeats are ignored: npm passes on a signal that the terminal has already sent.
    for (const signal of ['SIGTERM', 'SIGINT']) process.on(signal, resolve)
  })
}

function rereadOnHangup(log: Logger): void {
  process.on('SIGHUP', (signal) => {
    log.info({ signal }, 'reading the inputs again')
    rereadWatchedFiles()
  })
}

/** A write to a full pipe or a paused terminal cannot be cancelled, and would keep the process alive for ever. */
function finishLog(sink: LogSink): void {
  sink.flush()
  const giveUp = (): void => {
    if (sink.isBehind) process.exit()
  }
  setInterval(giveUp, LAST_LINES_MS).unref()
}

/** Serves until it is told to stop. */
export async function runServer(flags: ServerFlags, open: (log: Logger) => Promise<Mode>): Promise<void> {
  checkServerFlags(flags)
  // V8 would let the heap grow fourfold between collections, and a boot storm fills that with closed connections.
  setFlagsFromString('--heap-growing-percent=30')
  const sink = new LogSink(nonBlockingStderr())
  const log = createLog(levelOf(flags), sink)
  const signalled = stopSignal()
  rereadOnHangup(log)
  let mode: Mode | undefined
  try {
    await warnOfServerFlags(flags, log)
    mode = await open(log)
    const { startServer } = await import('../server/server.js')
    const server = await startServer(serverOptionsOf(flags, mode, log), log, sink)
    log.info({ version: VERSION, ...server.urls }, 'listening')
    mode.onListening?.(server.urls)
    log.info({ signal: await signalled }, 'stopping')
    await server.stop()
  } catch (error) {
    if (error instanceof UserError) writeTerminationLog(error.message)
    throw error
  } finally {
    mode?.source.close()
    mode?.api?.close()
    finishLog(sink)
  }
}
