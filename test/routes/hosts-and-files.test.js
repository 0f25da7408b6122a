// The parameters that choose a host, or one file of a config.
import { gunzipSync, gzipSync } from 'node:zlib'
import { directory, file } from '../helpers/files.js'
import { base64, ignition, machineConfig, pool, textFile, textOf, withFiles } from '../helpers/manifests.js'
import { rendererOf } from '../helpers/rendering.js'
import { NEW_NODE, OLD_NODE, startServer } from '../helpers/server.js'
import t from '../helpers/tap.js'
import { until } from '../helpers/wait.js'

const UNIT = '[Service]\nExecStart=/bin/true\n'
const PAGE = '<script>é</script>'
const packed = {
  path: '/etc/page',
  contents: { source: `data:;base64,${base64(gzipSync(PAGE))}`, compression: 'gzip' },
}
const WORKER = [
  pool('worker'),
  machineConfig(
    '10-worker',
    'worker',
    ignition('3.2.0', {
      storage: { files: [packed, textFile('/etc/empty', '')] },
      systemd: { units: [{ name: 'a.service', contents: UNIT }] },
    }),
  ),
]

function hostConfig(name, mac, config = withFiles(textFile('/etc/hostname', name))) {
  const metadata = {
    name: `host-${name}`,
    labels: { 'machine-config-server/host': name },
    annotations: { 'machine-config-server/macs': mac },
  }
  return { ...machineConfig(name, undefined, config), metadata }
}

const HOSTS = [
  hostConfig('alpha', '52:54:00:ab:cd:01'),
  hostConfig('broken', '52:54:00:ab:cd:02', withFiles(textFile('relative', ''))),
]

t.test('a host', async (t) => {
  const server = await startServer(t, ['serve', directory({ 'worker.json': WORKER, 'hosts.json': HOSTS })])

  await t.test('is chosen by name or by MAC address, in every form of answer', async (t) => {
    const byName = await server.get('/config/worker?host=alpha', NEW_NODE)
    t.equal(textOf(byName.json, '/etc/hostname'), 'alpha')
    for (const query of [
      'mac=52:54:00:ab:cd:01',
      'mac=52-54-00-AB-CD-01',
      'mac=52%3A54%3A00%3Aab%3Acd%3A01',
      'mac=00:00:00:00:00:01&mac=5254.00ab.cd01',
    ]) {
      t.equal((await server.get(`/config/worker?${query}`, NEW_NODE)).text, byName.text, query)
    }
    const compressed = await server.get('/config/worker?host=alpha&pretty', { ...NEW_NODE, 'accept-encoding': 'gzip' })
    t.strictSame(JSON.parse(gunzipSync(compressed.bytes)), byName.json)
    t.equal(textOf((await server.get('/config/worker?host=alpha', OLD_NODE)).json, '/etc/hostname'), 'alpha')

    const plain = await server.get('/config/worker', NEW_NODE)
    t.equal(textOf(plain.json, '/etc/hostname'), undefined)
    t.not(plain.headers.etag, byName.headers.etag)
    const lines = await until(() => server.logged('config requested')[6] && server.logged('config requested'))
    t.strictSame(
      lines.map(({ host }) => host),
      [...Array(6).fill('alpha'), undefined],
      'the log has its name',
    )
  })

  await t.test('that is unknown or broken makes only its own node wait', async (t) => {
    const rows = [
      ['host=nobody', NEW_NODE, 503, 'unknown-host'],
      ['host=nobody', {}, 404, 'unknown-host'],
      ['mac=52:54:00:ab:cd:99', NEW_NODE, 503, 'unknown-host'],
      ['mac=', NEW_NODE, 503, 'unknown-host'],
      ['host=broken', NEW_NODE, 500, 'invalid-input'],
    ]
    for (const [query, headers, status, code] of rows) {
      const answer = await server.get(`/config/worker?${query}`, headers)
      t.strictSame([answer.status, answer.json.code], [status, code], query)
    }
    const { boots } = await server.status()
    t.equal(boots.find(({ host }) => host === '52:54:00:ab:cd:99').outcome, 'waiting')
    t.equal((await server.get('/config/worker?file=/etc/hostname&host=alpha')).text, 'alpha')
  })
})

t.test('without host configs', async (t) => {
  const server = await startServer(t, [
    'serve',
    directory({ 'worker.json': WORKER }),
    '--token-file',
    file('tokens', 'secret'),
  ])
  const get = (query, headers, options) =>
    server.get(`/config/worker?${query}`, { authorization: 'Bearer secret', ...headers }, options)

  await t.test('a file or a unit is plain text, behind the guards, and no spec 2 request', async (t) => {
    const { text, headers } = await get('file=/etc/page', OLD_NODE)
    t.equal(text, PAGE)
    t.strictSame(
      [headers['content-type'], headers['x-content-type-options'], headers['cache-control'], headers.warning],
      ['text/plain; charset=utf-8', 'nosniff', 'no-store', undefined],
    )
    t.equal((await get('file=a.service')).text, UNIT)
    for (const answer of [await get('file=/etc/empty'), await get('file=/etc/page', {}, { method: 'HEAD' })]) {
      t.strictSame([answer.status, answer.text], [200, ''])
    }
    for (const query of ['file=/etc/passwd', 'file=', 'file=../../etc/passwd']) {
      const { status, json } = await get(query)
      t.strictSame([status, json.code], [404, 'unknown-file'], query)
    }
    t.equal((await server.get('/config/worker?file=/etc/page')).status, 401)

    t.equal(await server.metric('mcs_spec2_requests_total'), undefined)
    const { usage, boots } = await server.status({ authorization: 'Bearer secret' })
    t.strictSame([usage.entries, boots], [[], []])
    const line = await until(() => server.logged('file requested')[0])
    t.strictSame([line.file, line.bytes, line.complete], ['/etc/page', Buffer.byteLength(PAGE), true])
  })

  await t.test('the host is only logged', async (t) => {
    t.equal((await get('mac=52:54:00:ab:cd:01', NEW_NODE)).text, (await get('', NEW_NODE)).text)
    t.equal((await until(() => server.logged('config requested')[0])).host, '52:54:00:ab:cd:01')
  })
})

t.test('once host configs exist, a parameter that is not understood makes Ignition wait', async (t) => {
  const server = await startServer(t, ['serve', directory({ 'worker.json': WORKER, 'hosts.json': HOSTS[0] })])
  for (const query of [
    'hostname=alpha',
    'MAC=52:54:00:ab:cd:01',
    'alpha',
    'host=alpha&amp;mac=1',
    'TOKEN123',
    'pretty=1?host=alpha',
    'pretty=1;token=TOKEN123',
  ]) {
    const { status, json } = await server.get(`/config/worker?${query}`, NEW_NODE)
    t.strictSame([status, json.code, json.detail.includes('TOKEN123')], [503, 'bad-parameter', false], query)
  }
  t.equal((await server.get('/config/worker?hostname=alpha', NEW_NODE)).status, 503)
  t.match((await server.status()).waiting, [{ why: /the parameter hostname, which is not understood/ }])
  t.equal((await server.get('/config/worker?hostname=alpha&file=/etc/empty')).status, 400)

  const withoutHosts = await startServer(t, ['serve', directory({ 'worker.json': WORKER })])
  t.equal((await withoutHosts.get('/config/worker?hostname=alpha', NEW_NODE)).status, 200, 'as in the Go server')
})

t.test('a host config whose label is empty, misspelt or misplaced makes its machine wait', async (t) => {
  const [HOST, MACS] = ['machine-config-server/host', 'machine-config-server/macs']
  for (const metadata of [
    { labels: { [HOST]: '' } },
    { labels: { [HOST]: null } },
    { labels: { 'machine-config-server/hostname': 'alpha' } },
    { annotations: { [HOST]: 'alpha' } },
    { annotations: { [MACS]: '52:54:00:ab:cd:01' } },
  ]) {
    const host = { ...HOSTS[0], metadata: { name: 'host-alpha', ...metadata } }
    const { current } = await rendererOf(directory({ 'worker.json': WORKER, 'host.json': host }))
    for (const query of [{ name: 'alpha' }, { name: '' }, { mac: '52:54:00:ab:cd:01' }]) {
      t.match(current.machine('worker', query), { code: 'invalid-input', detail: /is missing or empty/ })
    }
    t.ok(current.machine('worker').ok)
  }
})

t.test('of many mistakes in one file, the first are reported, with a count', async (t) => {
  const files = Array.from({ length: 1000 }, (_, index) => ({ path: `relative-${index}` }))
  const inputs = { 'worker.json': WORKER, 'host.json': hostConfig('many', undefined, withFiles(...files)) }
  const findings = (await rendererOf(directory(inputs))).current.inputFindings()
  t.equal(findings.length, 51)
  t.match(findings.at(-1), { severity: 'error', count: 950, message: 'has 950 more findings like these' })
})
