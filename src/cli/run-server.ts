import { closeSync, constants, createWriteStream, openSync, writeFileSync } from 'node:fs'
import type { Writable } from 'node:stream'
import { setFlagsFromString } from 'node:v8'
import type { Level, Logger } from 'pino'
import type { TlsProfile } from '../../schemas/kubernetes.js'
import { UserError } from '../core/errors.js'
import { describeSome } from '../core/finding.js'
import { VERSION } from '../core/user-agent.js'
import { readLastToken } from '../files/credentials.js'
import { rereadWatchedFiles } from '../files/watch.js'
import type { Api } from '../kubernetes/api.js'
import type { ServerOptions, TlsPort } from '../server/options.js'
import type { Server } from '../server/server.js'
import { tlsSettings } from '../server/tls.js'
import type { Source } from '../sources/snapshot.js'
import { createLog, LogSink } from '../telemetry/log.js'
import { usageStoreFor } from '../usage/stores.js'
import { translationOptionsOf } from './flags.js'
import { DEFAULT_SPEC, type ServerFlags } from './serving-flags.js'

// Owns the process of a serving command: its options, its log, its signals and its end.

/** What a command opens for its server. */
export interface Mode {
  source: Source
  api?: Api
  tlsProfile?: TlsProfile
  /** It listens on another address than loopback only if it is told to, and its status page is then meant to be seen. */
  showsStatus?: boolean
  onListening?: (urls: Server['urls']) => void
}

const TERMINATION_LOG = '/dev/termination-log'
const DEBUG_VERBOSITY = 4
const LAST_LINES_MS = 1000

const usageError = (message: string): UserError => new UserError(message, 2)

/** Refuses flags that cannot work together. */
function checkServerFlags(flags: ServerFlags): void {
  const { cert, key, metricsCert, metricsKey, metricsAuth, insecurePort, alertmanagerUrl, alertmanagerTokenFile } =
    flags
  if ((cert === undefined) !== (key === undefined)) throw usageError('--cert and --key go together')
  if ((metricsCert === undefined) !== (metricsKey === undefined)) {
    throw usageError('--metrics-cert and --metrics-key go together')
  }
  if (metricsAuth && metricsCert === undefined) {
    throw usageError('--metrics-auth needs --metrics-cert and --metrics-key, so that no token travels unencrypted')
  }
  if (insecurePort === 'off' && cert === undefined) {
    throw usageError('--insecure-port=off leaves no port for configs; give --cert and --key to open the TLS port')
  }
  if (alertmanagerTokenFile === undefined) return
  if (!alertmanagerUrl) throw usageError('--alertmanager-token-file needs --alertmanager-url')
  if (alertmanagerUrl.username) {
    throw usageError('give either --alertmanager-token-file or a user name in --alertmanager-url, not both')
  }
}

/** Warns of mistakes that do not stop the server. */
async function warnOfServerFlags({ alertmanagerTokenFile }: ServerFlags, log: Logger): Promise<void> {
  if (alertmanagerTokenFile === undefined) return
  const token = await readLastToken(alertmanagerTokenFile)
  if (token.ok) return
  const cause = describeSome(token.findings, 1)
  log.warn({ cause }, 'no alert is sent until the file of --alertmanager-token-file holds a token')
}

function tlsPort(port: number | undefined, cert: string | undefined, key: string | undefined): TlsPort | undefined {
  return port === undefined || cert === undefined || key === undefined ? undefined : { port, cert, key }
}

function serverOptionsOf(
  flags: ServerFlags,
  { source, api, tlsProfile, showsStatus }: Mode,
  log: Logger,
): ServerOptions {
  const tlsFlags = { minVersion: flags.tlsMinVersion, cipherSuites: flags.tlsCipherSuites }
  return {
    ...flags,
    source,
    api,
    usageStore: usageStoreFor(flags.stateDir, api),
    stateDir: flags.stateDir,
    hidesStatus: !showsStatus,
    bindAddress: flags.bindAddress,
    insecurePort: flags.insecurePort === 'off' ? undefined : flags.insecurePort,
    secure: tlsPort(flags.securePort, flags.cert, flags.key),
    metricsTls: tlsPort(flags.metricsPort, flags.metricsCert, flags.metricsKey),
    admission: tlsPort(flags.admissionPort, flags.admissionCert, flags.admissionKey),
    tls: tlsSettings(tlsFlags, tlsProfile, (message) => log.warn(message)),
    allowedSubnets: flags.allowCidr ?? [],
    trustedProxies: flags.trustedProxy ?? [],
    defaultSpec: flags.defaultSpec ?? DEFAULT_SPEC,
    translation: { ...translationOptionsOf(flags), ignore: flags.ignore },
    policyFile: flags.policy,
  }
}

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

/** Node's own writes to a terminal block, so one that is paused with Ctrl-S would stop the whole server. */
const logStream = (): Writable =>
  process.stderr.isTTY ? createWriteStream('', { fd: 2, autoClose: false }) : process.stderr

/** A write to a full pipe cannot be cancelled, and would keep the process alive for ever. */
function endWithoutLog(stream: Writable): void {
  if (stream.writableLength === 0) return
  // Even an exit waits for the thread that writes to a paused terminal.
  if (process.stderr.isTTY) process.kill(process.pid, 'SIGKILL')
  process.exit()
}

/** Serves until it is told to stop. */
export async function runServer(flags: ServerFlags, open: (log: Logger) => Promise<Mode>): Promise<void> {
  checkServerFlags(flags)
  // V8 lets the heap grow fourfold between collections, which takes up to 90 MiB more in the benchmark.
  setFlagsFromString('--heap-growing-percent=30')
  const stream = logStream()
  const sink = new LogSink(stream)
  const log = createLog(levelOf(flags), sink)
  const signalled = stopSignal()
  rereadOnHangup(log)
  // Past `ulimit -f` a write must only fail. The library for atomic writes would end the process.
  process.on('SIGXFSZ', () => undefined)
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
    setInterval(endWithoutLog, LAST_LINES_MS, stream).unref()
  }
}
