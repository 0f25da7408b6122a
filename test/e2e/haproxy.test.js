import { certificate } from '../helpers/certificates.js'
import { EXAMPLES, file } from '../helpers/files.js'
import { freePort, launch } from '../helpers/processes.js'
import { needs, program } from '../helpers/programs.js'
import { NEW_NODE, request, startServer } from '../helpers/server.js'
import t from '../helpers/tap.js'
import { until } from '../helpers/wait.js'

const tls = await certificate()

t.test('behind a real HAProxy, each node has its own address', needs('haproxy'), async (t) => {
  const guards = ['--trusted-proxy=127.0.0.1', '--allow-cidr=127.0.1.0/24']
  const server = await startServer(t, ['serve', EXAMPLES, ...tls.flags, ...guards])
  const fronts = []
  for (const backend of [server.urls.secure, server.urls.insecure]) {
    for (const option of ['send-proxy', 'send-proxy-v2']) {
      fronts.push({ backend: new URL(backend), option, port: await freePort() })
    }
  }
  const sections = fronts.flatMap(({ backend, option, port }) => [
    `listen port-${port}`,
    `bind 127.0.0.1:${port}`,
    `server ours ${backend.host} ${option} check inter 50ms`,
  ])
  const defaults = [
    'defaults',
    'mode tcp',
    'maxconn 100',
    'timeout connect 1m',
    'timeout client 1m',
    'timeout server 1m',
  ]
  const config = file('haproxy.cfg', `${[...defaults, ...sections].join('\n')}\n`)
  const haproxy = launch(program('haproxy'), ['-db', '-f', config])
  t.teardown(() => haproxy.stop('SIGKILL'))

  const fetchVia = ({ backend, port }, path, options) =>
    request(`${backend.protocol}//127.0.0.1:${port}${path}`, NEW_NODE, { ca: tls.cert, ...options })
  for (const [index, front] of fronts.entries()) {
    await until(() => fetchVia(front, '/healthz'))
    t.equal((await fetchVia(front, '/config/worker', { localAddress: `127.0.1.${index + 1}` })).status, 200)
    t.equal((await fetchVia(front, '/config/worker', { localAddress: '127.0.2.1' })).status, 403)
  }

  const nodes = ['127.0.1.1', '127.0.1.2', '127.0.1.3', '127.0.1.4']
  const addressesOf = (list) => list.map(({ address }) => address).sort((a, b) => a.localeCompare(b))
  const { usage, boots } = await server.status()
  t.strictSame(addressesOf(usage.entries[0].clients), nodes, 'in the record')
  t.strictSame(addressesOf(boots), [...nodes, '127.0.2.1'], 'among the boots, with the one that was denied')
  await until(() => server.logged('request denied').length === 4)
  t.strictSame(addressesOf(server.logged('config requested')), nodes, 'in the log')
  t.equal(await server.metric('mcs_tls_handshake_failures_total'), undefined, 'its health checks are no failures')
  t.equal(await server.metric('mcs_connections_dropped_total'), undefined)

  await t.rejects(fetchVia(fronts[1], '/config/worker', { localAddress: '127.0.1.9', ca: undefined }))
  t.equal((await until(() => server.logged('TLS handshake failed')[0])).address, '127.0.1.9')
})
