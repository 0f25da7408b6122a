import { setMaxListeners } from 'node:events'
import https from 'node:https'
import { setTimeout as sleep } from 'node:timers/promises'
import { createSecureContext } from 'node:tls'
import { BOOTSTRAP, directory } from '../test/helpers/files.js'
import { textOf } from '../test/helpers/manifests.js'
import { OLD_NODE, request } from '../test/helpers/server.js'
import { hostOf, macOf } from './fixture.js'
import { median } from './measure.js'
import { bootstrap, SPEC_3, startBare, startGo, startOurs, tls } from './servers.js'

const NODES = 2000
const ROUNDS = 3
const LIMIT_MS = 60_000
/** Ignition allows this for the handshake, and again for the headers. */
const PATIENCE_MS = 10_000
// Ignition prefers key exchanges in Go's order. Node would take the host's,
// and P-384 first doubles the cost of a connection.
const secureContext = createSecureContext({ ca: tls.cert, ecdhCurve: 'X25519:P-256:P-384:P-521' })

/** One fetch on a new connection: `booted`, `retry`, or `dead` for what ends a boot. */
function fetchOnce(port, node, signal) {
  return new Promise((resolve) => {
    const fetching = https.get({
      host: '127.0.0.1',
      port,
      path: node.path,
      headers: node.headers,
      agent: false,
      secureContext,
      signal,
    })
    const timer = setTimeout(() => fetching.destroy(), PATIENCE_MS)
    let outcome = 'retry'
    fetching.on('socket', (socket) => socket.once('secureConnect', () => timer.refresh())).on('error', () => undefined)
    fetching.on('response', (response) => {
      clearTimeout(timer)
      outcome = response.statusCode >= 500 ? 'retry' : 'dead'
      response
        .on('error', () => undefined)
        .on('end', () => response.statusCode === 200 && resolve('booted'))
        .resume()
    })
    fetching.on('close', () => {
      clearTimeout(timer)
      setImmediate(() => resolve(outcome))
    })
  })
}

async function bootNode(port, node, signal) {
  for (let pause = 200; !signal.aborted; pause = Math.min(2 * pause, 5000)) {
    const outcome = await fetchOnce(port, node, signal)
    if (outcome !== 'retry') return outcome === 'booted'
    await sleep(pause, undefined, { signal }).catch(() => undefined)
  }
  return false
}

const POOL_PATH = '/config/master'
const pathOfHost = (index) => `${POOL_PATH}?mac=${macOf(index)}`

async function bootAll(server, pathOf = () => POOL_PATH) {
  const signal = AbortSignal.timeout(LIMIT_MS)
  setMaxListeners(0, signal)
  const nodes = Array.from({ length: NODES }, (_, index) => ({
    path: pathOf(index),
    headers: index % 10 === 0 ? OLD_NODE : SPEC_3,
  }))
  const cpuBefore = server.cpuMs()
  const start = performance.now()
  const results = await Promise.all(nodes.map((node) => bootNode(server.tlsPort, node, signal)))
  const result = {
    booted: results.filter(Boolean).length,
    seconds: (performance.now() - start) / 1000,
    cpuSeconds: (server.cpuMs() - cpuBefore) / 1000,
    peak: server.peak(),
  }
  await server.stop('SIGKILL')
  return result
}

const summary = (runs) => ({
  booted: Math.min(...runs.map(({ booted }) => booted)),
  seconds: median(runs.map(({ seconds }) => seconds)),
  cpuSeconds: median(runs.map(({ cpuSeconds }) => cpuSeconds)),
  peak: Math.max(...runs.map(({ peak }) => peak)),
})

function show(report, name, { booted, seconds, cpuSeconds, peak }) {
  const cost = `${cpuSeconds.toFixed(1)} s of processor, peak ${peak.toFixed(0)} MiB`
  report.figure(name, `${booted} of ${NODES} in ${seconds.toFixed(1)} s, ${cost}`)
}

/** Bare Node sends the pool's config to every node. */
async function bootFromBare() {
  const sample = await startOurs(bootstrap())
  const bare = await startBare(sample)
  await sample.stop()
  return bootAll(bare)
}

/** The two take turns, so that a busy moment of the machine hits both alike. */
async function compareWithBare(report, bootFromOurs) {
  const runs = { ours: [], bare: [] }
  for (let round = 0; round < ROUNDS; round++) {
    runs.bare.push(await bootFromBare())
    runs.ours.push(await bootFromOurs())
  }
  const [ours, bare] = [summary(runs.ours), summary(runs.bare)]
  const ratio = ours.seconds / bare.seconds
  show(report, 'ours', ours)
  show(report, 'bare node:https', bare)
  report.goal('all boot', ours.booted, ours.booted === NODES)
  report.goal('within 1.3 of bare node:https', ratio.toFixed(2), ratio <= 1.3)
  report.goal('peak under 220 MiB', ours.peak.toFixed(0), ours.peak < 220)
}

export async function storm(report, { go }) {
  await compareWithBare(report, async () => bootAll(await startOurs(bootstrap())))
  if (go) show(report, 'Go', await bootAll(await startGo(go, bootstrap())))
}

/** Serves a directory that has been read and judged, as it has been long before any machine is powered on. */
async function startServing(base) {
  const server = await startOurs(['serve', base, ...tls.flags])
  await request(`${server.metricsUrl}/metrics`)
  return server
}

async function checkHostIsServed(server, index) {
  const { json } = await request(`${server.url}${pathOfHost(index)}`, SPEC_3)
  if (textOf(json, '/etc/hostname') !== `node-${index}\n`) throw new Error('a host did not get its own config')
}

/** The same storm, in which every node is a different host. */
export async function hosts(report) {
  const hostFiles = Array.from({ length: NODES }, (_, index) => [`hosts/node-${index}.yaml`, hostOf(index)])
  const withHosts = directory(Object.fromEntries(hostFiles), BOOTSTRAP)
  await compareWithBare(report, async () => {
    const server = await startServing(withHosts)
    await checkHostIsServed(server, NODES - 1)
    return bootAll(server, pathOfHost)
  })
}
