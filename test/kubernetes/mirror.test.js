// Faults that a real API server cannot be made to show when a test wants them.
import { once } from 'node:events'
import { createServer } from 'node:https'
import { dirname, join } from 'node:path'
import { Api } from '../../dist/src/kubernetes/api.js'
import { Mirror } from '../../dist/src/kubernetes/mirror.js'
import { openCluster } from '../../dist/src/sources/cluster/source.js'
import { certificate } from '../helpers/certificates.js'
import { directory, write } from '../helpers/files.js'
import { kubeconfigOf } from '../helpers/kubernetes.js'
import { machineConfig, renderedPool } from '../helpers/manifests.js'
import t from '../helpers/tap.js'
import { until } from '../helpers/wait.js'

const TIMING = { watchSeconds: 600, graceMs: 100, firstRetryMs: 10, longestRetryMs: 40, absentRetryMs: 600_000 }
const tls = await certificate()

const object = (name, resourceVersion = '1') => ({ metadata: { name, resourceVersion } })
const line = (type, value) => `${JSON.stringify({ type, object: value })}\n`

// The ways to answer a call.
const list = (names, metadata) => (response) =>
  response.end(
    JSON.stringify({ items: names.map((name) => object(name)), metadata: { resourceVersion: '1', ...metadata } }),
  )
const status = (code, headers) => (response) => response.writeHead(code, headers).end('s3cret')
const sends = (text) => (response) => response.write(text)
const closes = (text) => (response) => response.end(text)
const silent = (response) => response.flushHeaders()
const unanswered = () => undefined

async function mockApi(t, answer) {
  const calls = []
  const server = createServer(tls, (request, response) => {
    const { pathname, searchParams } = new URL(request.url, 'https://localhost')
    calls.push({
      ...Object.fromEntries(searchParams),
      pathname,
      token: request.headers.authorization,
      at: performance.now(),
    })
    answer(response, calls.at(-1))
  }).listen(0, '127.0.0.1')
  await once(server, 'listening')
  t.teardown(() => server.close().closeAllConnections())
  const kubeconfig = {
    ...kubeconfigOf(`https://127.0.0.1:${server.address().port}`, tls.cert),
    users: [{ name: 'test', user: { tokenFile: 'token' } }],
  }
  const path = join(directory({ kubeconfig, token: 'first\n' }), 'kubeconfig')
  const logged = []
  const keep = (fields, msg) => logged.push({ ...fields, msg })
  return {
    api: await Api.connect(path),
    calls,
    logged,
    log: { warn: keep, info: keep },
    rotate: (token) => write(join(dirname(path), 'token'), token),
  }
}

/** Answers calls in the order of `script`, and waits for the first call after it. */
async function play(t, script, { timing, optional, before } = {}) {
  const answers = [...script]
  const mock = await mockApi(t, (response) => (answers.shift() ?? unanswered)(response))
  before?.(mock)
  const seen = []
  const mirror = new Mirror(
    mock.api,
    { path: '/things', project: ({ metadata }) => metadata.name, optional },
    () => seen.push(mirror.values.join()),
    mock.log,
    { ...TIMING, ...timing },
  )
  t.teardown(() => mirror.close())
  await until(() => mock.calls.length > script.length)
  return { ...mock, mirror, seen }
}

for (const [fault, answers, cause, timing] of [
  ['410 as an event', [sends(line('ERROR', { code: 410, message: 's3cret' }))]],
  ['410 as a status', [status(410)]],
  ['410 between pages', [status(410), list(['x'], { continue: 'next' }), status(410)]],
  ['a watch that stalls', [silent], /stalled/, { watchSeconds: 1 }],
  ['a watch that is never answered', [unanswered], /no answer in time/, { watchSeconds: 1 }],
  ['a watch that sends rubbish', [sends('{"s3cret\n')], /cut short/],
  ['a list that is cut short', [status(410), closes('{"items": ["s3cret')], /not JSON/],
  ['500, again and again', [status(410), status(500), status(500), status(500)], /500/],
  ['403 from an API server that is starting', [status(410), status(403), status(403)], /403/],
]) {
  t.test(`after ${fault} it lists again, and keeps what it had until then`, async (t) => {
    const { mirror, seen, logged } = await play(t, [list(['a']), answers, list(['b'])].flat(), {
      timing,
      optional: 'nothing',
    })
    t.same(seen, ['a', 'b'])
    t.equal(mirror.outage, undefined)
    t.same(
      logged.map((entry) => cause?.test(entry.cause)),
      cause ? [true] : [],
    )
    t.notMatch(JSON.stringify(logged), 's3cret')
  })
}

t.test('a watch that closes at once is not opened again without a list and a growing pause', async (t) => {
  const { calls } = await play(t, Array.from({ length: 4 }, () => [list(['a']), closes('')]).flat(), {
    timing: { firstRetryMs: 40, longestRetryMs: 10_000 },
  })
  t.ok(calls[8].at - calls[7].at > 200)
})

t.test('429 is not retried before Retry-After', async (t) => {
  const { calls, seen } = await play(t, [status(429, { 'retry-after': '1' }), list(['a'])])
  t.ok(calls[1].at - calls[0].at > 900)
  t.same(seen, ['a'])
})

t.test('its own token is read again when it has expired', async (t) => {
  const { calls } = await play(t, [list(['a']), status(401), list(['a'])], { before: ({ rotate }) => rotate('second') })
  t.same(
    calls.map(({ token }) => token),
    ['Bearer first', 'Bearer first', 'Bearer second', 'Bearer second'],
  )
})

t.test('a list shows only after its last page, and a watch goes on from its last bookmark', async (t) => {
  const events =
    line('ADDED', object('c', '8')) + line('DELETED', object('a', '9')) + line('BOOKMARK', object('', '10'))
  const { calls, seen } = await play(t, [
    list(['a'], { continue: 'next' }),
    list(['b'], { resourceVersion: '7' }),
    (response) => setTimeout(() => response.end(events), 700),
  ])
  t.same(seen, ['a,b', 'a,b,c', 'b,c'])
  t.match(calls, [
    { limit: /\d/ },
    { continue: 'next' },
    { watch: 'true', resourceVersion: '7', allowWatchBookmarks: 'true' },
    { watch: 'true', resourceVersion: '10' },
  ])
})

t.test('something optional that stays denied is given up', async (t) => {
  const { mirror, seen } = await play(t, [list(['a']), status(410), ...Array(8).fill(status(403))], {
    optional: 'nothing',
    timing: { absentRetryMs: 50 },
  })
  t.same([seen, mirror.outage], [['a', ''], undefined])
  t.match(mirror.absence, '403')
})

t.test('a pool whose new config cannot be fetched keeps the old one until it can', async (t) => {
  const items = {
    machineconfigpools: [renderedPool('worker', 'rendered-1')],
    machineconfigs: [object('rendered-1'), object('rendered-2')],
  }
  const watches = {}
  let failing = true
  const { api, log } = await mockApi(t, (response, { pathname, watch }) => {
    const name = pathname.split('/').at(-1)
    if (watch) watches[name] = response
    else if (name === 'rendered-2' && failing) status(503)(response)
    else
      response.end(
        JSON.stringify(
          name.startsWith('rendered-')
            ? machineConfig(name)
            : { items: items[name], metadata: { resourceVersion: '1' } },
        ),
      )
  })
  const source = await openCluster(api, undefined, log, TIMING)
  t.teardown(source.close)
  const names = () => [
    source.snapshot().pools[0].value.status.configuration.name,
    ...source.snapshot().machineConfigs.map(({ name }) => name),
  ]
  await until(() => source.snapshot() && watches.machineconfigpools)
  watches.machineconfigpools.write(line('MODIFIED', renderedPool('worker', 'rendered-2')))
  await until(source.outage)
  t.same(names(), ['rendered-1', 'rendered-1'])
  failing = false
  await until(() => !source.outage())
  t.same(names(), ['rendered-2', 'rendered-2'])
})
