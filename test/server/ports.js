// What the tests of connections share.
import { once } from 'node:events'
import http from 'node:http'
import https from 'node:https'
import { connect } from 'node:net'
import { Outbox } from '../../dist/routes/lib/outbox.js'
import { SPECS } from '../../dist/schemas/spec.js'
import { configApp } from '../../dist/src/server/apps.js'
import { CONNECTION_LIMITS } from '../../dist/src/server/ports/connections.js'
import { listen } from '../../dist/src/server/ports/listener.js'
import { directory } from '../helpers/files.js'
import { machineConfig, renderedPool, textFile, withFiles } from '../helpers/manifests.js'

export const GET = 'GET /config/worker HTTP/1.1\r\nHost: a\r\n\r\n'
export const LAST_GET = GET.replace('Host', 'Connection: close\r\nHost')

/** The config is a rendered one, which may be larger than a MachineConfig that an admin writes. */
export const inputsWithFile = (contents) =>
  directory({
    'all.json': [
      renderedPool('worker', 'rendered-1'),
      machineConfig('rendered-1', undefined, withFiles(textFile('/etc/file', contents))),
    ],
  })

/** The config is larger than the kernel's buffers, so a client that does not read holds its answer up. */
export const LARGE_FILE_BYTES = 6_000_000
export const largeInputs = () => inputsWithFile('x'.repeat(LARGE_FILE_BYTES))

export const connectTo = (url, options) =>
  connect({ host: '127.0.0.1', port: new URL(url).port, ...options }).on('error', () => undefined)

export const closed = (socket) => new Promise((resolve) => socket.resume().once('close', resolve))

/** Sends bytes as they are, and returns all that comes back until the server closes the connection. */
export async function sendRaw(url, bytes, options) {
  const socket = connectTo(url, options)
  let received = ''
  socket.on('data', (chunk) => (received += chunk)).write(bytes)
  await closed(socket)
  return received
}

/** An answer whose headers have come and whose body is not being read. */
export async function stalled(url, options = {}) {
  const client = url.startsWith('https') ? https : http
  const [response] = await once(client.get(`${url}/config/worker`, { agent: false, ...options }), 'response')
  return response.on('error', () => undefined)
}

/** A config port in this process. `seen` gathers what its observers hear. */
export async function openConfigPort(t, renderer, { outbox = new Outbox(), limits, log, ...more } = {}) {
  const seen = { requests: [], dropped: [], handshakes: [] }
  const app = {
    log,
    isReady: () => true,
    renderer,
    defaultSpec: '3.2.0',
    enabledSpecs: () => SPECS,
    outbox,
    recorder: { began: () => undefined, ended: (exchange, ending) => seen.requests.push({ ...exchange, ...ending }) },
  }
  const listener = await listen((transport) => configApp(transport, app), {
    host: '127.0.0.1',
    port: 0,
    limits: { ...CONNECTION_LIMITS, ...limits },
    trustedProxies: [],
    observer: {
      dropped: (address, reason) => seen.dropped.push(`${address} ${reason}`),
      handshakeFailed: (address, error) => seen.handshakes.push(`${address} ${error}`),
    },
    ...more,
  })
  t.teardown(listener.close)
  return { ...listener, seen }
}
