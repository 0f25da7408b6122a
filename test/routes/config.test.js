import { once } from 'node:events'
import { rmSync, writeFileSync } from 'node:fs'
import { connect } from 'node:net'
import { join } from 'node:path'
import { gunzipSync } from 'node:zlib'
import { SPECS } from '../../dist/schemas/spec.js'
import { directory, EXAMPLES, write } from '../helpers/files.js'
import { ignition, LUKS, machineConfig, pool, textFile, textOf, withFiles } from '../helpers/manifests.js'
import { accepting, NEW_NODE, OLD_NODE, request, startServer } from '../helpers/server.js'
import t from '../helpers/tap.js'
import { until } from '../helpers/wait.js'

const PARTITIONED = ignition('3.2.0', {
  storage: { disks: [{ device: '/dev/vdb', partitions: [{ number: 1, sizeMiB: 1024 }] }] },
})

t.test('answers', async (t) => {
  const server = await startServer(t, [
    'serve',
    directory(
      {
        'vault.json': [pool('vault'), machineConfig('10-luks', 'vault', LUKS)],
        'disks.json': [pool('disks'), machineConfig('10-disks', 'disks', PARTITIONED)],
      },
      EXAMPLES,
    ),
  ])

  await t.test('say where to fetch from', async (t) => {
    await until(() => server.stdout.includes('curl'))
    t.match(server.stdout, `${server.urls.insecure}/config/master`)
    t.equal(server.urls.secure, undefined, 'no TLS port without a certificate')
  })

  await t.test('come in the spec that was asked for', async (t) => {
    for (const spec of SPECS) {
      const { status, headers, json, bytes } = await server.get('/config/infra', accepting(spec))
      t.equal(status, 200)
      t.equal(json.ignition.version, spec.startsWith('2') ? '2.2.0' : spec)
      t.match(textOf(json, '/etc/chrony.conf'), /^pool ntp/)
      t.has(headers, { 'content-type': 'application/json', 'content-length': String(bytes.length) })
      t.equal((headers.warning ?? '').startsWith('299 '), spec.startsWith('2'))
      t.notMatch(bytes.toString(), /:null/)
    }
    t.equal(
      (await server.get('/config/disks', accepting('2.4.0'))).json.ignition.version,
      '2.3.0',
      'the lowest that the config needs',
    )
    t.equal((await server.get('/config/worker/?spec=3.1', OLD_NODE)).json.ignition.version, '3.1.0')
  })

  await t.test('have forms for admins', async (t) => {
    const plain = await server.get('/config/worker', NEW_NODE)
    const pretty = await server.get('/config/worker?pretty', NEW_NODE)
    const packed = await server.get('/config/worker', { ...NEW_NODE, 'accept-encoding': 'br, GZIP;q=0.5' })
    t.match(pretty.text, /^{\n {2}"ignition"/)
    t.same(pretty.json, plain.json)
    t.equal(packed.headers['content-encoding'], 'gzip')
    t.same(gunzipSync(packed.bytes), plain.bytes)
    t.equal(new Set([plain, pretty, packed].map(({ headers }) => headers.etag)).size, 3)
    t.match(plain.headers.vary, /Accept, Accept-Encoding/)
    for (const encoding of ['identity', 'gzip;q=0', 'br'])
      t.same(
        (await server.get('/config/worker', { ...NEW_NODE, 'accept-encoding': encoding })).bytes,
        plain.bytes,
        encoding,
      )

    const head = await server.get('/config/worker', NEW_NODE, { method: 'HEAD' })
    t.has(head, {
      status: 200,
      text: '',
      headers: { 'content-length': String(plain.bytes.length), 'etag': plain.headers.etag },
    })
    for (const tag of [plain.headers.etag, `"other", W/${plain.headers.etag}`, '*']) {
      t.has(await server.get('/config/worker', { ...NEW_NODE, 'if-none-match': tag }), { status: 304, text: '' }, tag)
    }
    t.equal((await server.get('/config/worker', { ...OLD_NODE, 'if-none-match': plain.headers.etag })).status, 200)
  })

  await t.test('that fail state cause and remedy', async (t) => {
    const rows = [
      ['/config/nope', {}, 404, 'unknown-pool', /infra, master/],
      ['/config/nope', NEW_NODE, 503, 'unknown-pool'],
      ['/config/__proto__', {}, 404, 'unknown-pool'],
      ['/config/..%2f..%2fetc', {}, 404, 'unknown-pool'],
      ['/config/%zz', {}, 400, 'bad-request'],
      ['/config/worker', accepting('2.1.0'), 400, 'unsupported-spec', /2\.2\.0.*3\.6\.0/],
      ['/config/worker', accepting('junk'), 400, 'bad-spec'],
      ['/config/worker?spec=3.1&spec=3.2', {}, 400, 'bad-spec'],
      [
        '/config/vault',
        {},
        500,
        'untranslatable',
        /vault\.json:\d+: MachineConfig 10-luks: spec\.config\.storage\.luks/,
      ],
      ['/config/disks', OLD_NODE, 500, 'untranslatable', /sizeMiB/],
      ['/metrics', {}, 404, 'not-found', new RegExp(new URL(server.urls.metrics).port)],
      ['/config/worker', { filler: 'x'.repeat(17_000) }, 431, 'headers-too-large'],
    ]
    for (const [path, headers, status, code, cause = /./] of rows) {
      const answer = await server.get(path, headers)
      t.match(
        answer.json,
        { status, code, cause, detail: cause, remedy: /./, title: /./, type: /./ },
        `${path} ${code}`,
      )
      t.has(answer, { status, headers: { 'content-type': 'application/problem+json' } })
      t.equal('retry-after' in answer.headers, status === 503)
    }
    t.match((await server.get('/config/vault')).json.remedy, '?spec=3.2.0')
    for (const method of ['POST', 'PUT', 'DELETE', 'OPTIONS', 'PATCH']) {
      const answer = await server.get(
        '/config/worker',
        { 'content-type': 'text/csv' },
        { method, body: method === 'POST' ? 'a' : undefined },
      )
      t.has(answer, { status: 405, headers: { allow: 'GET, HEAD' } }, method)
    }
  })

  await t.test('of the metrics port hold no config, and every port has health checks', async (t) => {
    t.equal((await request(`${server.urls.metrics}/config/worker`)).status, 404)
    for (const url of [server.urls.insecure, server.urls.metrics]) {
      for (const path of ['/healthz', '/readyz']) t.has(await request(`${url}${path}`), { status: 200, text: '' })
    }
  })
})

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
  const lines = server.log().filter(({ msg }) => !['listening', 'stopping'].includes(msg))
  t.same(
    lines.map(({ level }) => level),
    [40, 40, 40, 40, 40, 40, 40, 30, 30, 30],
  )
  t.has(lines[0], { address: '127.0.0.1', agent: 'Ignition/0.33.0', pool: 'worker' })
  t.has(lines[6], { pool: 'invented"\n', agent: 'Ignition/"}\\' }, 'what a client sent stays text')
})

t.test('answers follow the files', async (t) => {
  const manifests = directory({}, EXAMPLES)
  const server = await startServer(t, ['serve', manifests, '--default-spec', '3.2'])
  const note = join(manifests, 'new/deep/note.yaml')
  const noteIs = (text) =>
    server.until('/config/worker', {}, ({ status, json }) => status === 200 && textOf(json, '/etc/note') === text)
  const fails = () => server.until('/config/worker', {}, ({ status }) => status === 500)
  const writeNote = (text, more) =>
    write(note, machineConfig('70-note', 'worker', withFiles(textFile('/etc/note', text, more))))
  t.equal((await server.get('/config/master')).json.ignition.version, '3.2.0')

  for (const text of ['added', 'edited']) {
    writeNote(text)
    t.ok(await noteIs(text), text)
  }

  writeNote('broken', { path: 'etc/note' })
  t.match((await fails()).json, { code: 'invalid-input', cause: /note\.yaml:\d+: .*storage\.files\.0\.path/ })
  t.equal((await server.get('/config/master')).status, 200, 'a pool that cannot depend on it is served')
  t.equal(await server.metric('mcs_input_errors'), 1)
  t.ok(await until(() => server.log().some(({ level, msg }) => level === 50 && msg.includes('note.yaml'))))

  write(note, 'kind: [MachineConfig')
  t.match(
    (await server.until('/config/master', {}, ({ status }) => status === 500)).json.cause,
    /note\.yaml/,
    'a file that might hold anything stops every merged pool',
  )

  writeNote('mended')
  t.ok(await noteIs('mended'))
  t.equal(await server.metric('mcs_input_errors'), 0)

  writeFileSync(note, '')
  t.match((await fails()).json.cause, /has become empty/, 'a file that is being written is not taken as gone')

  rmSync(note)
  t.ok(await noteIs(undefined))
  await server.get('/config/master')
  t.equal(
    await server.metric('mcs_render_duration_seconds_count', { pool: 'master' }),
    1,
    'master, whose inputs are the same as before, was not rendered again',
  )
})
