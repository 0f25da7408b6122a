import { once } from 'node:events'
import { createServer } from 'node:http'
import { json } from 'node:stream/consumers'
import { AlertPusher } from '../../dist/src/telemetry/alertmanager.js'
import { createLog } from '../../dist/src/telemetry/log.js'
import { directory, EXAMPLES, file, write } from '../helpers/files.js'
import { cli, freePort, launch } from '../helpers/processes.js'
import { needs, program } from '../helpers/programs.js'
import { NEW_NODE, OLD_NODE, request, startServer } from '../helpers/server.js'
import t from '../helpers/tap.js'
import { until } from '../helpers/wait.js'

/** Keeps each push unanswered until the test answers it. */
async function standIn(t) {
  const pushes = []
  const server = createServer(
    (incoming, response) =>
      void json(incoming).then((alerts) => {
        const pools = alerts.map(({ labels }) => labels.pool)
        pushes.push({
          url: incoming.url,
          headers: incoming.headers,
          pools,
          alerts,
          answer: (status) => response.writeHead(status).end(),
        })
      }),
  )
  await once(server.listen(0, '127.0.0.1'), 'listening')
  t.teardown(() => server.close().closeAllConnections())
  return { pushes, host: `127.0.0.1:${server.address().port}`, push: (index) => until(() => pushes[index]) }
}

t.test('a real Alertmanager that starts late gets the alerts', needs('prometheus-alertmanager'), async (t) => {
  const host = `127.0.0.1:${await freePort()}`
  const server = await startServer(t, ['serve', EXAMPLES, `--alertmanager-url=http://${host}`])
  for (const [pool, headers] of Object.entries({ worker: OLD_NODE, master: NEW_NODE, infra: {} }))
    await server.get(`/config/${pool}`, headers)
  await until(() => server.stderr.includes('cannot send alerts'))

  const config = file('alertmanager.yaml', { route: { receiver: 'nobody' }, receivers: [{ name: 'nobody' }] })
  const alertmanager = launch(program('prometheus-alertmanager'), [
    `--config.file=${config}`,
    `--storage.path=${directory()}`,
    `--web.listen-address=${host}`,
    '--cluster.listen-address=',
  ])
  t.teardown(() => alertmanager.stop('SIGKILL'))
  const alerts = async () =>
    (await request(`http://${host}/api/v2/alerts`)).json.sort((a, b) => a.labels.pool.localeCompare(b.labels.pool))
  await until(async () => (await alerts()).length >= 2)
  const [fallback, requested, another] = await alerts()
  t.strictSame(fallback.labels, { alertname: 'MCSIgnitionSpec2Fallback', severity: 'info', pool: 'infra' })
  t.strictSame(requested.labels, { alertname: 'MCSIgnitionSpec2Requested', severity: 'warning', pool: 'worker' })
  t.equal(another, undefined)
  t.equal(Date.parse(fallback.endsAt) - Date.parse(fallback.startsAt), 3_600_000)

  await server.get('/config/made-up', OLD_NODE)
  t.equal((await server.stop()).code, 0)
  t.strictSame(
    (await alerts()).map(({ labels }) => labels.pool),
    ['infra', 'unknown', 'worker'],
    'the last request before SIGTERM is sent too',
  )
})

t.test('no answer waits for an Alertmanager that hangs, and what came meanwhile is one batch', async (t) => {
  const { host, push } = await standIn(t)
  const server = await startServer(t, ['serve', EXAMPLES, `--alertmanager-url=http://admin:100%secret@${host}/prefix/`])
  await server.get('/config/worker', OLD_NODE)
  const hanging = await push(0)
  t.equal(hanging.url, '/prefix/api/v2/alerts')
  t.equal(hanging.headers.authorization, `Basic ${btoa('admin:100%secret')}`)
  for (const pool of ['master', 'infra', 'master', 'worker'])
    t.equal((await server.get(`/config/${pool}`, OLD_NODE)).status, 200)
  hanging.answer(500)
  t.strictSame((await push(1)).pools, ['worker', 'master', 'infra'])
  await until(() => server.stderr.includes('cannot send alerts'))
  t.notMatch(server.stderr, 'secret')
})

t.test('a request that comes during a retry is sent right after it', async (t) => {
  const { host, push, pushes } = await standIn(t)
  const pusher = new AlertPusher(new URL(`http://${host}`), createLog('silent'))
  pusher.spec2Requested('worker', 'accept')
  const retrying = pusher.pushIfDue()
  const first = await push(0)
  first.answer(503)
  const retry = await push(1)
  pusher.spec2Requested('infra', 'accept')
  retry.answer(200)
  await retrying
  await Promise.all([pusher.pushIfDue(), push(2).then(({ answer }) => answer(200))])
  await pusher.pushIfDue()
  t.strictSame(
    pushes.map(({ pools }) => pools),
    [['worker'], ['worker'], ['worker', 'infra']],
  )
})

t.test('the bearer token is read for each push, and a missing file is retried', async (t) => {
  const { host, push } = await standIn(t)
  const tokenFile = `${directory()}/token`
  const flags = [`--alertmanager-url=http://${host}`, `--alertmanager-token-file=${tokenFile}`]
  const server = await startServer(t, ['serve', EXAMPLES, ...flags])
  t.match(server.log()[0].msg, /^no alert is sent until/)
  await server.get('/config/worker', OLD_NODE)
  const [{ cause }] = await until(() => server.stderr.includes('retrying') && server.log().filter(({ url }) => url))
  t.equal(cause, `${tokenFile}: cannot be read: no such file or directory`)

  write(tokenFile, '\uFEFFfirst\r\n')
  const first = await push(0)
  write(tokenFile, 'rotated')
  first.answer(401)
  t.strictSame([first.headers.authorization, (await push(1)).headers.authorization], ['Bearer first', 'Bearer rotated'])
  t.notMatch(server.stderr, 'rotated')
})

t.test('a token file needs a URL without a user name', async (t) => {
  const rows = [
    [[], 'error: --alertmanager-token-file needs --alertmanager-url\n'],
    [
      ['--alertmanager-url=http://me:secret@127.0.0.1:1'],
      'error: give either --alertmanager-token-file or a user name in --alertmanager-url, not both\n',
    ],
  ]
  for (const [flags, message] of rows) {
    const { code, stderr } = await cli(['serve', EXAMPLES, '--alertmanager-token-file=token', ...flags])
    t.strictSame([code, stderr], [2, message])
  }
})

t.test('an alert from a clock that was ahead still ends within the hour', async (t) => {
  const { host, push } = await standIn(t)
  const pusher = new AlertPusher(new URL(`http://${host}`), createLog('silent'))
  pusher.spec2Requested('worker', 'accept', Date.now() + 40 * 86_400_000)
  const sending = pusher.pushIfDue()
  const { alerts, answer } = await push(0)
  answer(200)
  await sending
  t.ok(Date.parse(alerts[0].endsAt) <= Date.now() + 3_600_000)
})
