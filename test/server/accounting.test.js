// What the log, the metrics, the usage record and the list of boots say about each request.
import { once } from 'node:events'
import { connect } from 'node:net'
import { buffer } from 'node:stream/consumers'
import { DIFF_AGENT } from '../../dist/src/core/user-agent.js'
import { certificate } from '../helpers/certificates.js'
import { directory, EXAMPLES, file } from '../helpers/files.js'
import { ANNOTATIONS, GROUP, jsonOf, LUKS, machineConfig, pool } from '../helpers/manifests.js'
import { accepting, NEW_NODE, OLD_NODE, request, startServer } from '../helpers/server.js'
import t from '../helpers/tap.js'
import { until } from '../helpers/wait.js'
import { largeInputs, stalled } from './ports.js'

const tls = await certificate()

t.test('each request is counted and logged once, and rendered at most once', async (t) => {
  const server = await startServer(t, [
    'serve',
    directory({ 'vault.json': [pool('vault'), machineConfig('10-luks', 'vault', LUKS)] }, EXAMPLES),
  ])
  const start = Date.now() / 1000
  const asked = [
    ['/config/worker', OLD_NODE],
    ['/config/worker', OLD_NODE],
    ['/config/worker?spec=2.2', {}],
    ['/config/master', {}],
    ['/config/vault', OLD_NODE],
    ['/config/worker', accepting('2.0.0')],
    ['/config/invented%22%0A', { ...OLD_NODE, 'user-agent': 'Ignition/"}\\' }],
    ['/config/worker', NEW_NODE],
    ['/config/worker', NEW_NODE],
    ['/config/worker', { ...OLD_NODE, 'user-agent': 'Ignition/2.0.1' }],
  ]
  for (const [path, headers] of asked) await server.get(path, headers)
  await server.get('/healthz')
  const probe = connect(new URL(server.urls.insecure).port, '127.0.0.1')
  await once(probe, 'connect')
  probe.resetAndDestroy()

  const rows = [
    ['mcs_spec2_requests_total', { pool: 'worker', negotiation: 'accept' }, 3],
    ['mcs_spec2_requests_total', { pool: 'worker', negotiation: 'query' }, 1],
    ['mcs_spec2_requests_total', { pool: 'master', negotiation: 'default' }, 1],
    ['mcs_spec2_requests_total', { pool: 'vault', negotiation: 'accept' }, 1],
    ['mcs_spec2_requests_total', { pool: 'unknown' }, 1],
    ['mcs_config_requests_total', {}, asked.length],
    ['mcs_config_requests_total', { pool: 'worker', spec: '3.4.0', code: '200' }, 2],
    ['mcs_config_request_duration_seconds_count', { pool: 'vault', spec: '2.2.0', code: '500' }, 1],
    ['mcs_translation_failures_total', { pool: 'vault' }, 1],
    ['mcs_render_duration_seconds_count', { pool: 'worker', spec: '2.2.0' }, 1],
    ['mcs_render_duration_seconds_count', { pool: 'worker', spec: '3.4.0' }, 1],
    ['mcs_build_info', {}, 1],
  ]
  for (const [name, labels, value] of rows)
    t.equal(await server.metric(name, labels), value, `${name} ${JSON.stringify(labels)}`)
  t.ok((await server.metric('mcs_spec2_last_request_timestamp_seconds', { pool: 'master' })) >= start)
  t.ok((await server.metric('process_resident_memory_bytes')) > 0)
  t.notMatch(await server.metrics(), 'invented')

  await server.stop()
  const lines = server.log().filter(({ address }) => address)
  t.strictSame(
    lines.map(({ level }) => level),
    [40, 40, 40, 40, 40, 40, 40, 30, 30, 30],
  )
  t.has(lines[0], { address: '127.0.0.1', agent: 'Ignition/0.33.0', pool: 'worker' })
  t.has(lines[6], { pool: 'invented"\n', agent: 'Ignition/"}\\' }, 'what a client sent stays text')
})

t.test('a request is logged when its answer ends, with what the node got', async (t) => {
  const server = await startServer(t, ['serve', largeInputs(), ...tls.flags])
  const { insecure, secure } = server.urls

  await t.test('but the spec 2 alert does not wait for that', async (t) => {
    const response = await stalled(insecure, { headers: OLD_NODE })
    t.equal(await server.metric('mcs_spec2_requests_total'), 1)
    t.strictSame(server.logged('Ignition spec 2 requested'), [])

    const body = await buffer(response)
    const { time, durationMs, ...line } = await until(() => server.logged('Ignition spec 2 requested')[0])
    t.ok(durationMs > 0)
    t.equal(new Date(time).toISOString(), time)
    t.strictSame(line, {
      level: 40,
      address: '127.0.0.1',
      agent: OLD_NODE['user-agent'],
      pool: 'worker',
      spec: '2.2.0',
      negotiation: 'accept',
      status: 200,
      config: jsonOf(JSON.parse(body), ANNOTATIONS)[`${GROUP}/currentConfig`],
      etag: response.headers.etag,
      bytes: body.length,
      complete: true,
      msg: 'Ignition spec 2 requested',
    })
    t.equal(await server.metric('mcs_answers_cut_total'), undefined)
  })

  for (const [index, url] of [insecure, secure].entries()) {
    await t.test(`a download that is cut short is a warning: ${new URL(url).protocol}`, async (t) => {
      const localAddress = `127.0.1.${index + 1}`
      const response = await stalled(url, { headers: NEW_NODE, ca: tls.cert, localAddress })
      response.destroy()
      const line = await until(() => server.logged('config requested')[index])
      t.strictSame([line.level, line.status, line.complete], [40, 200, false])
      t.ok(line.bytes < Number(response.headers['content-length']))
      t.equal(await server.metric('mcs_answers_cut_total', { pool: 'worker' }), index + 1)
      t.ok(await server.metric('mcs_answers_last_cut_timestamp_seconds', { pool: 'worker' }))
      t.equal((await server.status()).boots.find(({ address }) => address === localAddress).outcome, 'cut')
    })
  }
})

t.test('clients that leave as soon as they have everything are never taken for cut', async (t) => {
  const server = await startServer(t, ['serve', EXAMPLES, ...tls.flags])
  const urls = Array.from({ length: 100 }, (_, index) => (index % 2 ? server.urls.secure : server.urls.insecure))
  await Promise.all(urls.map((url) => request(`${url}/config/worker`, NEW_NODE, { ca: tls.cert })))
  const { headers } = await server.get('/config/worker', NEW_NODE, { method: 'HEAD' })
  await server.get('/config/worker', { ...NEW_NODE, 'if-none-match': headers.etag })
  await server.stop()
  const lines = server.logged('config requested').map(({ bytes, complete }) => `${bytes} ${complete}`)
  t.strictSame(lines, [...urls.map(() => `${headers['content-length']} true`), '0 true', '0 true'])
})

t.test('the boots tell what came of each fetch by Ignition', async (t) => {
  const server = await startServer(t, ['serve', EXAMPLES])
  const from = (number) => ({ localAddress: `127.0.1.${number}` })
  await server.get('/config/worker', NEW_NODE, from(1))
  for (let retry = 0; retry < 3; retry++) await server.get('/config/none', NEW_NODE, from(2))
  await server.get('/config/worker?spec=1.0', NEW_NODE, from(3))
  await server.get('/config/worker', NEW_NODE, { ...from(4), method: 'HEAD' })
  await server.get('/config/worker', {}, from(5))
  t.strictSame(
    (await server.status()).boots.map(({ address, outcome }) => `${address} ${outcome}`),
    ['127.0.1.3 refused', '127.0.1.2 waiting', '127.0.1.1 served'],
  )
})

t.test('a request from diff is no use of a spec, and reaches no metric that an alert reads', async (t) => {
  const server = await startServer(t, ['serve', EXAMPLES, '--allow-cidr=127.0.0.1'])
  const headers = { ...OLD_NODE, 'user-agent': DIFF_AGENT }
  t.equal((await server.get('/config/worker', headers)).status, 200)
  t.equal((await server.get('/config/none', headers)).status, 404)
  t.equal((await server.get('/config/worker', headers, { localAddress: '127.0.0.2' })).status, 403)

  const metrics = [
    'mcs_spec2_last_request_timestamp_seconds',
    'mcs_spec_last_used_timestamp_seconds',
    'mcs_config_failures_total',
    'mcs_denied_last_request_timestamp_seconds',
  ]
  for (const name of metrics) t.equal(await server.metric(name), undefined, name)
  const { usage, boots } = await server.status()
  t.strictSame([usage.entries, boots], [[], []])
  await server.stop()
  const lines = server.log().filter(({ address }) => address)
  t.strictSame(
    lines.map(({ level, msg }) => `${level} ${msg}`),
    ['30 config compared', '30 config compared', '40 request denied'],
  )
})

t.test('HEAD alerts and is no use, and a refused request for spec 2.1 prevents a yes', async (t) => {
  const flags = ['--state-dir', directory(), '--policy', file('policy.yaml', { quietFor: '1h' })]
  const server = await startServer(t, ['serve', EXAMPLES, ...flags])
  await server.get('/config/worker', OLD_NODE, { method: 'HEAD' })
  await server.get('/config/none', OLD_NODE, { method: 'HEAD' })
  const { usage, spec2 } = await server.status()
  t.strictSame([usage.entries, usage.refused, spec2.answer], [[], [], 'unknown'])
  t.equal(await server.metric('mcs_spec2_requests_total'), 2)

  t.equal(
    (await server.get('/config/worker', { ...accepting('2.1.0'), 'user-agent': 'Ignition/0.19.0' })).json.code,
    'unsupported-spec',
  )
  await server.stop()
  const { answer, message } = (await (await startServer(t, ['serve', EXAMPLES, ...flags])).status()).spec2
  t.strictSame([answer, message], ['no', 'pool worker was refused in spec 2.x to 127.0.0.1 (Ignition/0.19.0)'])
})
