import { openSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { certificate } from '../test/helpers/certificates.js'
import { BOOTSTRAP, file } from '../test/helpers/files.js'
import { freePort, launch, MAIN } from '../test/helpers/processes.js'
import { accepting, bootstrapArgs, request } from '../test/helpers/server.js'
import { until } from '../test/helpers/wait.js'

export const tls = await certificate()
export const SPEC_3 = accepting('3.5.0')
export const bootstrap = (base = BOOTSTRAP) => bootstrapArgs(base, tls)

const started = []

export const stopAll = () => Promise.all(started.splice(0).map((server) => server.stop('SIGKILL')))

/** The log goes to a file, so that it is really written and costs the benchmark's own process nothing. */
async function start(command, argsFor, readyPath = '/healthz') {
  const [port, tlsPort, metricsPort] = [await freePort(), await freePort(), await freePort()]
  const logFile = file('log', '')
  const log = openSync(logFile, 'w')
  const server = launch(command, argsFor(port, tlsPort, metricsPort), { stdio: ['ignore', log, log] })
  started.push(server)
  const mebibytes = (field) =>
    Number(new RegExp(`${field}:\\s+(\\d+)`).exec(readFileSync(`/proc/${server.child.pid}/status`, 'utf8'))[1]) / 1024
  // User and system time, in ticks of 10 ms.
  const cpuMs = () =>
    10 *
    readFileSync(`/proc/${server.child.pid}/stat`, 'utf8')
      .split(') ')
      .at(-1)
      .split(' ')
      .slice(11, 13)
      .reduce((sum, ticks) => sum + Number(ticks), 0)
  const url = `http://127.0.0.1:${port}`
  await until(
    async () => 'code' in server || (await request(`${url}${readyPath}`)).status === 200,
    `${command} to start`,
  )
  if ('code' in server) throw new Error(`${command} ended with ${server.code}:\n${readFileSync(logFile, 'utf8')}`)
  return {
    url,
    tlsPort,
    metricsUrl: `http://127.0.0.1:${metricsPort}`,
    stop: server.stop,
    cpuMs,
    resident: () => mebibytes('VmRSS'),
    peak: () => mebibytes('VmHWM'),
  }
}

const ports = (port, tlsPort) => [`--insecure-port=${port}`, `--secure-port=${tlsPort}`]

export const startOurs = (args) =>
  start(
    process.execPath,
    (port, tlsPort, metricsPort) => [
      MAIN,
      ...args,
      ...ports(port, tlsPort),
      `--metrics-port=${metricsPort}`,
      '--bind-address=127.0.0.1',
    ],
    '/readyz',
  )

export const startGo = (binary, args) => start(binary, (port, tlsPort) => [...args, ...ports(port, tlsPort)])

/** Bare Node, sending the bytes that `ours` sends. */
export async function startBare(ours) {
  const { bytes } = await request(`${ours.url}/config/master`, SPEC_3)
  return start(process.execPath, (port, tlsPort) =>
    [join(import.meta.dirname, 'bare.js'), file('body', bytes), port, tlsPort, tls.certFile, tls.keyFile].map(String),
  )
}

/** `observe` has no config port, so its `url` is that of the metrics. */
export const startObserver = (args) =>
  start(process.execPath, (port) => [MAIN, ...args, `--metrics-port=${port}`, '--bind-address=127.0.0.1'], '/readyz')
