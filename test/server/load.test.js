import { once } from 'node:events'
import http from 'node:http'
import https from 'node:https'
import { connect } from 'node:net'
import { join } from 'node:path'
import { buffer, text } from 'node:stream/consumers'
import { Outbox } from '../../dist/routes/lib/outbox.js'
import { SPECS } from '../../dist/schemas/spec.js'
import { configApp } from '../../dist/src/server/apps.js'
import { CONNECTION_LIMITS, listen } from '../../dist/src/server/listener.js'
import { certificate } from '../helpers/certificates.js'
import { directory, EXAMPLES, write } from '../helpers/files.js'
import { machineConfig, pool, textFile, textOf, withFiles } from '../helpers/manifests.js'
import { rendererOf } from '../helpers/rendering.js'
import { NEW_NODE, request, startServer } from '../helpers/server.js'
import t from '../helpers/tap.js'
import { until } from '../helpers/wait.js'

const tls = await certificate()
// Larger than the kernel's socket buffers, so that a client that does not read holds its answer up.
const LARGE = directory({
  'all.json': [pool('worker'), machineConfig('large', 'worker', withFiles(textFile('/large', 'x'.repeat(10_000_000))))],
})
const GET = 'GET /config/worker HTTP/1.1\r\nHost: a\r\n\r\n'

/** An answer whose headers have come and whose body is not being read. */
async function stalled(url) {
  const [response] = await once(
    (url.startsWith('https') ? https : http).get(`${url}/config/worker`, { agent: false, ca: tls.cert }),
    'response',
  )
  return response.on('error', () => undefined)
}

async function listenWith(t, outbox, limits) {
  const options = {
    renderer: await rendererOf(LARGE),
    defaultSpec: '3.2.0',
    enabledSpecs: () => SPECS,
    outbox,
    observer: { answered: () => () => undefined },
  }
  const listener = await listen(
    configApp({ isReady: () => true }, options, undefined, () => 0),
    '127.0.0.1',
    0,
    undefined,
    { ...CONNECTION_LIMITS, ...limits },
  )
  t.teardown(listener.close)
  return listener
}

t.test('stalled and vanished clients starve nobody, and SIGTERM finishes what was begun', async (t) => {
  const server = await startServer(t, ['serve', LARGE, ...tls.flags])
  const { insecure, secure } = server.urls
  const held = await Promise.all(Array.from({ length: 12 }, (_, index) => stalled(index % 2 ? secure : insecure)))
  const whole = await request(`${secure}/config/worker`, {}, { ca: tls.cert })
  t.equal(textOf(whole.json, '/large').length, 10_000_000)

  const pipelining = connect(new URL(insecure).port, '127.0.0.1')
  pipelining.write(GET.repeat(5))
  await once(pipelining, 'readable')
  for (const client of [pipelining, ...held.splice(2)]) client.destroy()
  t.ok(await until(async () => (await server.metric('mcs_answers_in_flight')) === 2), 'those that left are forgotten')

  server.child.kill('SIGTERM')
  await server.until('/readyz', {}, ({ status }) => status === 503)
  t.has(await server.get('/config/worker', NEW_NODE), { status: 503, headers: { 'retry-after': '5' } })
  t.equal((await server.get('/healthz')).status, 200)
  for (const response of held) t.ok((await buffer(response)).equals(whole.bytes), 'the answer is whole')
  t.equal((await server.ended).code, 0)
})

t.test('pipelined requests are all answered', async (t) => {
  const server = await startServer(t, ['serve', EXAMPLES])
  const socket = connect(new URL(server.urls.insecure).port, '127.0.0.1')
  socket.write(GET + GET + GET.replace('Host', 'Connection: close\r\nHost'))
  t.equal((await text(socket)).match(/HTTP\/1\.1 200/g).length, 3)
})

t.test('past its limits the server sheds load in ways that Ignition retries', async (t) => {
  await t.test('503 before the headers, when too many answers are under way', async (t) => {
    const outbox = new Outbox(1)
    const { url } = await listenWith(t, outbox)
    const first = await stalled(url)
    t.match(await request(`${url}/config/worker`), { status: 503, text: /overloaded/ })
    await buffer(first)
    await until(() => outbox.size === 0)
    t.equal((await request(`${url}/config/worker`)).status, 200)
  })

  await t.test('a closed connection, never a 408, for an idle client', async (t) => {
    const { port } = await listenWith(t, new Outbox(), { idleMs: 200 })
    for (const sent of ['', 'GET /config/worker HTTP/1.1\r\n']) {
      const socket = connect(port, '127.0.0.1')
      socket.write(sent)
      t.equal(await text(socket), '')
    }
  })

  await t.test('a closed connection past the connection limit', async (t) => {
    const { url } = await listenWith(t, new Outbox(), { connections: 1 })
    const first = await stalled(url)
    await t.rejects(request(`${url}/config/worker`), { code: /ECONNRESET|EPIPE/ })
    first.destroy()
  })

  await t.test('a client that takes nothing more loses its place', async (t) => {
    const outbox = new Outbox()
    const response = await stalled((await listenWith(t, outbox, { stallMs: 200 })).url)
    t.ok(await until(() => outbox.size === 0))
    response.destroy()
  })
})

t.test('a full or closed log pipe stops neither serving nor the end', async (t) => {
  for (const fault of ['pause', 'destroy']) {
    const server = await startServer(t, ['serve', EXAMPLES])
    server.child.stderr[fault]()
    const agent = new http.Agent({ keepAlive: true })
    const statuses = new Set()
    for (let round = 0; round < 100 && !(await server.metric('mcs_log_lines_dropped_total')); round++) {
      for (let count = 0; count < 200; count++)
        statuses.add((await server.get('/config/worker', { 'user-agent': 'x'.repeat(256) }, { agent })).status)
    }
    agent.destroy()
    t.same([...statuses], [200], fault)
    t.ok((await server.metric('mcs_log_lines_dropped_total')) > 0)
    server.child.kill()
    t.same(await once(server.child, 'exit'), [0, null])
    server.child.stderr.destroy()
  }
})

t.test('while the inputs change, every answer is wholly one version', async (t) => {
  const version = (number) =>
    machineConfig('both', 'worker', withFiles(textFile('/a', `v${number}`), textFile('/b', `v${number}`)))
  const manifests = directory({ 'pool.json': pool('worker'), 'both.json': version(0) })
  const server = await startServer(t, ['serve', manifests])
  const seen = new Set()
  for (let number = 1; number <= 4; number++) {
    write(join(manifests, 'both.json'), version(number))
    await server.until('/config/worker', NEW_NODE, ({ json }) =>
      seen.add(`${textOf(json, '/a')} ${textOf(json, '/b')}`).has(`v${number} v${number}`),
    )
  }
  t.same(
    [...seen].filter((pair) => !/^(v\d) \1$/.test(pair)),
    [],
  )
})
