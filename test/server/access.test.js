import { once } from 'node:events'
import { createServer } from 'node:http'
import { rmSync } from 'node:fs'
import { openAccess } from '../../dist/src/server/access.js'
import { holdsEveryoneByMistake, parseSubnet } from '../../dist/src/server/subnets.js'
import { EXAMPLES, file, write } from '../helpers/files.js'
import { cli } from '../helpers/processes.js'
import { NEW_NODE, OLD_NODE, request, startServer } from '../helpers/server.js'
import t from '../helpers/tap.js'
import { until } from '../helpers/wait.js'

const basic = (credentials) => `Basic ${btoa(credentials)}`
const bearing = (token) => ({ ...NEW_NODE, authorization: `Bearer ${token}` })

t.test('networks match IPv4, IPv6 and mapped addresses', async (t) => {
  const rows = [
    ['10.1.0.0/16', ['10.1.2.3', '::ffff:10.1.2.3'], ['10.2.0.1', '::ffff:10.2.0.1', 'fd00::1', '']],
    ['10.1.2.3', ['10.1.2.3'], ['10.1.2.4']],
    ['fd00::/8', ['fd12::1'], ['fe80::1%eth0', '10.1.2.3']],
    ['fe80::/10', ['fe80::1%eth0'], ['::1']],
    ['::ffff:10.1.0.0/112', ['10.1.2.3', '::ffff:10.1.2.3'], ['10.2.0.1']],
    ['0.0.0.0/0', ['192.0.2.1'], ['fd00::1', '']],
  ]
  for (const [network, allowed, denied] of rows) {
    const { guard } = await openAccess({ allowedSubnets: [parseSubnet(network)] })
    t.strictSame(
      [allowed, denied].flat().filter((address) => !guard(address)),
      allowed,
      network,
    )
  }
  for (const bad of ['', '10.0.0.0/', '10.0.0/8', '10.0.0.0/33', 'fd00::/129', 'example.test/8', '10.0.0.0/8/8'])
    t.equal(parseSubnet(bad), undefined, bad)
})

t.test('a network that looks narrow but holds everyone is refused', async (t) => {
  const mistakes = [
    '10.0.0.0/0',
    '::ffff:10.0.0.0/8',
    '::ffff:10.0.0.0/96',
    '::ffff:a00:0/24',
    'fd00::/0',
    '::1/64',
    '::/64',
  ]
  const meant = ['0.0.0.0/0', '::/0', '::ffff:0:0/96', '10.0.0.5/24', '::ffff:10.0.0.0/104', '::1', '0.0.0.0/1']
  t.strictSame(
    [...mistakes, ...meant].filter((text) => holdsEveryoneByMistake(parseSubnet(text))),
    mistakes,
  )
  for (const flag of ['--allow-cidr', '--trusted-proxy']) {
    const { code, stderr } = await cli(['serve', EXAMPLES, flag, '10.1.0.0/16,10.0.0.0/0'])
    t.equal(code, 2)
    t.match(stderr, /\. 10\.0\.0\.0\/0 looks narrow, but holds every IPv4 address/)
  }
})

t.test('a token file that does not exist gets a warning at the start', async (t) => {
  const missing = `${file('first', 'secret')}.missing`
  const server = await startServer(t, ['serve', EXAMPLES, '--token-file', missing])
  const [unreadable] = server.log()
  t.strictSame([unreadable.level, unreadable.file], [40, missing])
  t.match(unreadable.cause, /no such file or directory; nobody is let in$/)
  t.equal((await server.get('/config/worker', bearing('secret'))).status, 511)
})

t.test('--allow-cidr judges the socket, and the denied learn nothing', async (t) => {
  const server = await startServer(t, ['serve', EXAMPLES, '--allow-cidr', '127.0.0.2/32', '--allow-cidr', 'fd00::/8'])
  t.equal((await server.get('/config/worker', NEW_NODE, { localAddress: '127.0.0.2' })).status, 200)
  const answers = []
  for (const path of ['/config/worker', '/config/nope', '/config/worker?spec=junk', '/metrics'])
    answers.push(await server.get(path, { ...OLD_NODE, 'x-forwarded-for': '127.0.0.2' }))
  t.strictSame(
    answers.map(({ status, text }) => [status, text]),
    answers.map(() => [403, answers[0].text]),
  )
  for (const path of ['/healthz', '/readyz']) t.equal((await server.get(path)).status, 200)
  t.equal((await request(`${server.urls.metrics}/metrics`)).status, 200)
  t.equal(await server.metric('mcs_denied_requests_total', { reason: 'address-denied' }), 4)
  t.strictSame(
    (await server.status()).usage.entries.map(({ spec }) => spec),
    ['3.4.0'],
    'a denied request is not use',
  )
})

t.test('a denied node is among the boots, but not in the usage record', async (t) => {
  const server = await startServer(t, ['serve', EXAMPLES, '--token-file', file('tokens', 'secret')])
  await server.get('/config/worker', OLD_NODE)
  await server.get('/config/infra', bearing('wrong'))
  await server.get('/config/master')
  await server.get('/elsewhere', NEW_NODE)
  const { boots, usage } = await server.status(bearing('secret'))
  t.strictSame(
    boots.map(({ pool, spec, outcome, code }) => [pool, spec, outcome, code]),
    [
      ['infra', '3.4.0', 'waiting', 'token-unknown'],
      ['worker', '2.2.0', 'refused', 'token-missing'],
    ],
  )
  t.strictSame([usage.entries, usage.refused], [[], []])
})

t.test('--token-file lets old and new tokens overlap, and fails closed', async (t) => {
  const tokens = file('tokens', '\uFEFF# rotated monthly\r\nold \r\nwith:colon\r\n\r\n')
  const server = await startServer(t, ['serve', EXAMPLES, '--token-file', tokens])
  const statusFor = async (headers) => (await server.get('/config/worker', headers)).status
  t.has(await server.get('/config/worker', NEW_NODE), { status: 401, headers: { 'www-authenticate': 'Bearer' } })
  const rows = [
    ['Bearer old', 200],
    ['bearer  old', 200],
    ['Bearer ol', 511],
    ['Bearer older', 511],
    ['Bearer # rotated monthly', 511],
    ['Bearer ', 401],
    ['Basic old', 401],
    [basic('token:old'), 200],
    [basic(':old'), 200],
    [basic('anyone:with:colon'), 200],
    [basic('old:wrong'), 511],
    [basic('old:'), 401],
    [basic('old'), 401],
  ]
  for (const [authorization, status] of rows) t.equal(await statusFor({ authorization }), status, authorization)
  t.equal(
    (await server.get('/config/nope', bearing('new'))).text,
    (await server.get('/config/worker', bearing('new'))).text,
  )

  write(tokens, 'old\nnew\n')
  await until(async () => (await statusFor(bearing('new'))) === 200)
  t.equal(await statusFor(bearing('old')), 200)
  for (const damage of [() => write(tokens, '\n'), () => rmSync(tokens)]) {
    damage()
    t.ok(await until(async () => (await statusFor(bearing('new'))) === 511))
    t.equal(await statusFor(NEW_NODE), 401)
    t.equal((await server.status(bearing('new'))).code, 'token-unknown')
    await until(() => server.metric('mcs_condition', { type: 'Degraded', status: 'True' }))
    t.ok(await until(() => /tokens: .*nobody is let in/.test(server.stderr)), 'the log says why')
    t.equal(await server.metric('mcs_input_errors'), 1)
    write(tokens, 'new')
    await until(async () => (await statusFor(bearing('new'))) === 200)
  }
  t.equal(await statusFor(bearing('old')), 511)
  t.equal(await server.metric('mcs_input_errors'), 0)
})

t.test('with --token-file, the status page needs the token too, and asks a browser for it', async (t) => {
  const server = await startServer(t, ['serve', EXAMPLES, '--token-file', file('tokens', 'secret')])
  const get = (path, headers, options) => request(`${server.urls.metrics}${path}`, headers, options)
  for (const path of ['/status', '/status/', '//status', '/%73tatus', '/status?a']) {
    for (const headers of [{}, { accept: 'text/html' }, bearing('wrong'), { authorization: basic('secret:wrong') }]) {
      t.match(await get(path, headers), { status: 401, headers: { 'www-authenticate': /^Basic realm=/ } }, path)
    }
  }
  t.equal((await get('/status', {}, { method: 'HEAD' })).status, 401)
  for (const authorization of ['Bearer secret', basic('anyone:secret')]) {
    t.equal((await server.status({ authorization })).pools.length, 3)
  }
  for (const path of ['/healthz', '/readyz', '/metrics']) t.equal((await get(path)).status, 200)
  t.equal(await server.metric('mcs_denied_requests_total'), undefined, 'a visit raises no alert')
})

t.test('cluster credentials are never asked for without TLS', async (t) => {
  t.match(await cli(['observe', '--metrics-auth']), { code: 2, stderr: /^error: --metrics-auth needs --metrics-cert/ })
  t.match(await cli(['observe', '--metrics-cert=a']), { code: 2, stderr: /--metrics-key go together/ })
  t.match(await cli(['serve', EXAMPLES, '--metrics-auth']), { code: 2, stderr: /unknown option/ })
})

t.test('without a guard, a server for a cluster shows /status only to loopback clients', async (t) => {
  const { readGuard } = await openAccess({ allowedSubnets: [], hidesStatus: true })
  for (const address of ['127.0.0.1', '::1']) t.equal(await readGuard('/status', undefined, address), undefined)
  t.match(await readGuard('/status', undefined, '192.0.2.7'), { code: 'address-denied' })
  t.equal(await readGuard('/metrics', undefined, '192.0.2.7'), undefined)
})

t.test('diff sends its token only to a server that asks for one', async (t) => {
  const tokenFile = file('tokens', 'hunter2\n')
  const guarded = await startServer(t, ['serve', EXAMPLES, `--token-file=${tokenFile}`])
  const seen = []
  const open = createServer(({ headers }, response) => {
    seen.push(headers.authorization)
    response.end('{"ignition":{"version":"3.5.0"}}')
  }).listen(0, '127.0.0.1')
  t.teardown(() => open.close())
  await once(open, 'listening')
  const sides = [`http://127.0.0.1:${open.address().port}`, guarded.urls.insecure]
  t.equal((await cli(['diff', ...sides, '--pool=worker', `--token-file=${tokenFile}`])).code, 1)
  t.strictSame(seen, [undefined])
})
