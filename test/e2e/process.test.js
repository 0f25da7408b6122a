// Signals, and a log that nobody reads.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import http from 'node:http'
import { constants } from 'node:os'
import { join } from 'node:path'
import { buffer } from 'node:stream/consumers'
import { certificate } from '../helpers/certificates.js'
import { directory } from '../helpers/files.js'
import { textOf } from '../helpers/manifests.js'
import { freePort, MAIN } from '../helpers/processes.js'
import { needs, program } from '../helpers/programs.js'
import { LOOPBACK, NEW_NODE, request, sample, startServer, withDefaults } from '../helpers/server.js'
import t from '../helpers/tap.js'
import { until } from '../helpers/wait.js'
import { connectTo, GET, inputsWithFile, LARGE_FILE_BYTES, largeInputs, stalled } from '../server/ports.js'

const CTRL_S = '\x13'
const CTRL_Q = '\x11'
const tls = await certificate()
const large = largeInputs()
const small = inputsWithFile('small')

/** Asks until log lines are dropped, and returns the statuses that it got. */
async function floodLog({ insecure, metrics }) {
  const agent = new http.Agent({ keepAlive: true })
  const long = 'x'.repeat(256)
  const statuses = new Set()
  while (!sample((await request(`${metrics}/metrics`)).text, 'mcs_log_lines_dropped_total')) {
    for (let count = 0; count < 400; count++) {
      const answer = await request(`${insecure}/config/worker?host=${long}`, { 'user-agent': long }, { agent })
      statuses.add(answer.status)
    }
  }
  agent.destroy()
  return [...statuses]
}

t.test('stalled and vanished clients starve nobody, and SIGTERM finishes what was begun', async (t) => {
  const server = await startServer(t, ['serve', large, ...tls.flags], { ownProcess: true })
  const { insecure, secure } = server.urls
  const held = await Promise.all(
    Array.from({ length: 12 }, (_, index) => stalled(index % 2 ? secure : insecure, { ca: tls.cert })),
  )
  const whole = await request(`${secure}/config/worker`, {}, { ca: tls.cert })
  t.equal(textOf(whole.json, '/etc/file').length, LARGE_FILE_BYTES)

  const pipelining = connectTo(insecure)
  pipelining.write(GET.repeat(5))
  await once(pipelining, 'readable')
  for (const client of [pipelining, ...held.splice(2)]) client.destroy()
  t.ok(await until(async () => (await server.metric('mcs_answers_in_flight')) === 2), 'those that left are forgotten')

  // Connections that have sent nothing must not hold up the end.
  for (const url of [insecure, secure]) await once(connectTo(url), 'connect')
  server.child.kill('SIGTERM')
  await server.until('/readyz', {}, ({ status }) => status === 503)
  const refused = await server.get('/config/worker', NEW_NODE)
  t.strictSame([refused.status, refused.headers['retry-after']], [503, '5'])
  t.equal((await server.get('/healthz')).status, 200)
  for (const response of held) t.ok((await buffer(response)).equals(whole.bytes), 'the answer is whole')
  t.equal((await server.ended).code, 0)
  t.equal(server.log().filter(({ status, complete }) => status === 200 && complete).length, 3, 'and is logged')
})

t.test('SIGHUP reads the inputs again, and ends no answer', async (t) => {
  const server = await startServer(t, ['serve', large], { ownProcess: true })
  const held = await stalled(server.urls.insecure)
  server.child.kill('SIGHUP')
  await until(() => server.logged('reading the inputs again').length === 1)
  t.equal((await buffer(held)).length, Number(held.headers['content-length']))
  t.equal((await server.get('/readyz')).status, 200)
  t.equal((await server.stop()).code, 0)
})

for (const fault of ['pause', 'destroy']) {
  t.test(`a log pipe that is ${fault === 'pause' ? 'full' : 'closed'} stops neither serving nor the end`, async (t) => {
    const server = await startServer(t, ['serve', small], { ownProcess: true })
    server.child.stderr[fault]()
    t.strictSame(await floodLog(server.urls), [200])
    server.child.kill()
    t.strictSame(await once(server.child, 'exit'), [0, null])
    server.child.stderr.destroy()
  })
}

t.test('a terminal that is paused with Ctrl-S stops neither serving nor the end', needs('script'), async (t) => {
  const [port, metricsPort] = [await freePort(), await freePort()]
  const urls = { insecure: `http://127.0.0.1:${port}`, metrics: `http://127.0.0.1:${metricsPort}` }
  const pidFile = join(directory(), 'pid')
  const ports = withDefaults(LOOPBACK, [`--insecure-port=${port}`, `--metrics-port=${metricsPort}`]).join(' ')
  const command = `echo $$ > '${pidFile}'; exec '${process.execPath}' '${MAIN}' serve '${small}' ${ports}`
  const terminal = spawn(program('script'), ['--quiet', '--return', '--command', command, '/dev/null'])
  const ended = once(terminal, 'close')
  let screen = ''
  terminal.stdout.on('data', (bytes) => (screen += bytes))
  await until(() => screen.includes('curl'))
  const pid = Number(readFileSync(pidFile, 'utf8'))
  // The server outlives its terminal.
  t.teardown(() => terminal.exitCode ?? process.kill(pid, 'SIGKILL'))

  terminal.stdin.write(CTRL_S)
  t.strictSame(await floodLog(urls), [200])
  terminal.stdin.write(CTRL_Q)
  t.ok(await until(() => screen.length > 1_000_000), 'Ctrl-Q shows the lines that were kept')

  terminal.stdin.write(CTRL_S)
  for (let count = 0; count < 20; count++) await request(`${urls.insecure}/config/worker`)
  process.kill(pid, 'SIGTERM')
  t.strictSame(
    await ended,
    [128 + constants.signals.SIGKILL, null],
    'it ends itself, since no exit gets past the write',
  )
})
