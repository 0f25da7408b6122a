import { setMaxListeners } from 'node:events'
import https from 'node:https'
import { setTimeout as sleep } from 'node:timers/promises'
import { createSecureContext } from 'node:tls'
import { OLD_NODE } from '../test/helpers/server.js'
import { median } from './measure.js'
import { bootstrap, SPEC_3, startBare, startGo, startOurs, tls } from './servers.js'

const NODES = 2000
const ROUNDS = 3
const LIMIT_MS = 60_000
/** Ignition allows this for the handshake, and again for the headers. */
const PATIENCE_MS = 10_000
// Ignition prefers key exchanges in Go's order. Node would take the host's, and P-384 first doubles the cost of a connection.
const secureContext = createSecureContext({ ca: tls.cert, ecdhCurve: 'X25519:P-256:P-384:P-521' })

/** One fetch on a new connection: `booted`, `retry`, or `dead` for what ends a boot. */
function fetchOnce(port, headers, signal) {
  return new Promise((resolve) => {
    const request = https.get({
      host: '127.0.0.1',
      port,
      path: '/config/master',
      headers,
      agent: false,
      secureContext,
      signal,
    })
    const timer = setTimeout(() => request.destroy(), PATIENCE_MS)
    let outcome = 'retry'
    request.on('socket', (socket) => socket.once('secureConnect', () => timer.refresh())).on('error', () => undefined)
    request.on('response', (response) => {
      clearTimeout(timer)
      outcome = response.statusCode >= 500 ? 'retry' : 'dead'
      response
        .on('error', () => undefined)
        .on('end', () => response.statusCode === 200 && resolve('booted'))
        .resume()
    })
    request.on('close', () => {
      clearTimeout(timer)
      setImmediate(() => resolve(outcome))
    })
  })
}

async function bootNode(port, headers, signal) {
  for (let pause = 200; !signal.aborted; pause = Math.min(2 * pause, 5000)) {
    const outcome = await fetchOnce(port, headers, signal)
    if (outcome !== 'retry') return outcome === 'booted'
    await sleep(pause, undefined, { signal }).catch(() => undefined)
  }
  return false
}

async function bootAll(server) {
  const signal = AbortSignal.timeout(LIMIT_MS)
  setMaxListeners(0, signal)
  const start = performance.now()
  const results = await Promise.all(
    Array.from({ length: NODES }, (_, index) => bootNode(server.tlsPort, index % 10 === 0 ? OLD_NODE : SPEC_3, signal)),
  )
  const result = {
    booted: results.filter(Boolean).length,
    seconds: (performance.now() - start) / 1000,
    peak: server.peak(),
  }
  await server.stop('SIGKILL')
  return result
}

const summary = (runs) => ({
  booted: Math.min(...runs.map(({ booted }) => booted)),
  seconds: median(runs.map(({ seconds }) => seconds)),
  peak: Math.max(...runs.map(({ peak }) => peak)),
})

export async function storm(report, { go }) {
  const runs = { ours: [], bare: [] }
  for (let round = 0; round < ROUNDS; round++) {
    const sample = await startOurs(bootstrap())
    const bare = await startBare(sample)
    await sample.stop()
    runs.bare.push(await bootAll(bare))
    runs.ours.push(await bootAll(await startOurs(bootstrap())))
  }
  const [ours, bare] = [summary(runs.ours), summary(runs.bare)]
  const show = (name, { booted, seconds, peak }) =>
    report.figure(name, `${booted} of ${NODES} in ${seconds.toFixed(1)} s, peak ${peak.toFixed(0)} MiB`)
  show('ours', ours)
  show('bare node:https', bare)
  if (go) show('Go', await bootAll(await startGo(go, bootstrap())))
  report.goal('all boot', ours.booted, ours.booted === NODES)
  report.goal(
    'within 1.25 of bare node:https',
    (ours.seconds / bare.seconds).toFixed(2),
    ours.seconds <= 1.25 * bare.seconds,
  )
  report.goal('peak under 200 MiB', ours.peak.toFixed(0), ours.peak < 200)
}
