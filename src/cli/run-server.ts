import { constants, openSync, writeFileSync } from 'node:fs'
import { setFlagsFromString } from 'node:v8'
import type { Logger } from 'pino'
import type { TlsProfile } from '../../schemas/kubernetes.js'
import { UserError } from '../core/errors.js'
import { VERSION } from '../core/version.js'
import type { Api } from '../kubernetes/api.js'
import { usageStoreFor } from '../retirement/usage/stores.js'
import type { Server } from '../server/server.js'
import { tlsSettings } from '../server/tls-settings.js'
import type { Source } from '../sources/snapshot.js'
import { createLog, LogSink } from '../telemetry/log.js'
import { DEFAULT_SPEC, type ServerFlags } from './serving-flags.js'
import { translationOptionsOf } from './translation-flags.js'

// Owns the process of a serving command: its log, its signals and its end.

export interface Mode {
  source: Source
  api?: Api
  tlsProfile?: TlsProfile
  onListening?: (urls: Server['urls']) => void
}

const TERMINATION_LOG = '/dev/termination-log'
const DEBUG_VERBOSITY = 4

/** Kubernetes shows this file as the reason why a container ended. Outside a pod there is none. */
function writeTerminationLog(message: string): void {
  try {
    writeFileSync(openSync(TERMINATION_LOG, constants.O_WRONLY | constants.O_TRUNC), `${message}\n`)
  } catch {
    // The message also goes to stderr.
  }
}

function stopSignal(): Promise<string> {
  return new Promise((resolve) => {
    // Repeats are ignored: npm passes on a signal that the terminal has already sent.
    for (const signal of ['SIGTERM', 'SIGINT']) process.on(signal, resolve)
  })
}

async function start(flags: ServerFlags, mode: Mode, log: Logger, sink: LogSink): Promise<Server> {
  const { cert, key, securePort, admissionPort, stateDir } = flags
  const { startServer } = await import('../server/server.js')
  return startServer(
    {
      ...flags,
      source: mode.source,
      api: mode.api,
      usageStore: usageStoreFor(stateDir, mode.api),
      bindAddress: flags.bindAddress,
      secure: cert && key && securePort !== undefined ? { port: securePort, cert, key } : undefined,
      insecurePort: flags.insecurePort === 'off' ? undefined : flags.insecurePort,
      defaultSpec: flags.defaultSpec ?? DEFAULT_SPEC,
      admission:
        admissionPort === undefined
          ? undefined
          : { port: admissionPort, cert: flags.admissionCert, key: flags.admissionKey },
      tls: tlsSettings(
        { minVersion: flags.tlsMinVersion, cipherSuites: flags.tlsCipherSuites },
        mode.tlsProfile,
        (message) => log.warn(message),
      ),
      allowedSubnets: flags.allowCidr ?? [],
      translation: translationOptionsOf(flags),
      policyFile: flags.policy,
    },
    log,
    sink,
  )
}

/** Serves until it is told to stop. */
export async function runServer(flags: ServerFlags, open: (log: Logger) => Promise<Mode>): Promise<void> {
  if ((flags.cert === undefined) !== (flags.key === undefined)) throw new UserError('--cert and --key go together', 2)
  // V8 would let the heap grow fourfold between collections, and a boot storm fills that with closed connections.
  setFlagsFromString('--heap-growing-percent=30')
  const sink = new LogSink(process.stderr)
  const log = createLog(flags.logLevel ?? ((flags.v ?? 0) >= DEBUG_VERBOSITY ? 'debug' : 'info'), sink)
  const signalled = stopSignal()
  try {
    const mode = await open(log)
    const server = await start(flags, mode, log, sink)
    log.info({ version: VERSION, ...server.urls }, 'listening')
    mode.onListening?.(server.urls)
    log.info({ signal: await signalled }, 'stopping')
    await server.stop()
  } catch (error) {
    if (error instanceof UserError) writeTerminationLog(error.message)
    throw error
  } finally {
    sink.flush()
  }
}
