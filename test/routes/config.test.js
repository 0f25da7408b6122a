import { gunzipSync } from 'node:zlib'
import { SPECS } from '../../dist/schemas/spec.js'
import { certificate } from '../helpers/certificates.js'
import { directory, EXAMPLES } from '../helpers/files.js'
import { ignition, LUKS, machineConfig, pool, textOf } from '../helpers/manifests.js'
import { cli } from '../helpers/processes.js'
import { accepting, NEW_NODE, OLD_NODE, request, startServer } from '../helpers/server.js'
import t from '../helpers/tap.js'
import { until } from '../helpers/wait.js'
import { openConfigPort } from '../server/ports.js'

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
    t.strictSame(pretty.json, plain.json)
    t.equal(packed.headers['content-encoding'], 'gzip')
    t.strictSame(gunzipSync(packed.bytes), plain.bytes)
    t.equal(new Set([plain, pretty, packed].map(({ headers }) => headers.etag)).size, 3)
    t.equal(plain.headers.vary, 'Accept, Accept-Encoding, User-Agent')
    for (const encoding of ['identity', 'gzip;q=0', 'br'])
      t.strictSame(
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
        { status, code: new RegExp(`^${code}$`), cause, detail: cause, remedy: /./, title: /./, type: /./ },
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
    const root = await request(server.urls.metrics)
    t.strictSame([root.status, root.headers.location], [302, 'status'], 'and / leads to the status page')
    for (const url of [server.urls.insecure, server.urls.metrics]) {
      for (const path of ['/healthz', '/readyz']) t.has(await request(`${url}${path}`), { status: 200, text: '' })
    }
  })
})

t.test('--insecure-port=off leaves only the TLS port, and needs one', async (t) => {
  const tls = await certificate()
  const { urls } = await startServer(t, ['serve', EXAMPLES, '--insecure-port=off', ...tls.flags])
  t.equal(urls.insecure, undefined)
  t.equal((await request(`${urls.secure}/config/worker`, {}, { ca: tls.cert })).status, 200)
  const { code, stderr } = await cli(['serve', EXAMPLES, '--insecure-port=off'])
  t.equal(code, 2)
  t.match(stderr, /^error: --insecure-port=off leaves no port for configs/)
})

t.test('a fault of the server is a 500 whose log line has no message', async (t) => {
  const lines = []
  const renderer = {
    answer() {
      throw new TypeError('a secret')
    },
  }
  const { url } = await openConfigPort(t, renderer, { log: { error: (line) => lines.push(line) } })
  const { status, json } = await request(`${url}/config/worker`)
  t.strictSame([status, json.code], [500, 'internal-error'])
  t.match(lines[0].trace, /^TypeError\n +at /)
})
