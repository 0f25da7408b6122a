import { once } from 'node:events'
import { cpSync, readFileSync, renameSync, rmSync, symlinkSync } from 'node:fs'
import { createConnection, createServer } from 'node:net'
import { join } from 'node:path'
import { connect } from 'node:tls'
import { parse } from 'yaml'
import { certificate } from '../helpers/certificates.js'
import { BOOTSTRAP, directory, write } from '../helpers/files.js'
import { ANNOTATIONS, CONTENT, ENCAPSULATED, GROUP, jsonOf, textOf } from '../helpers/manifests.js'
import { cli, launchCli } from '../helpers/processes.js'
import { accepting, bootstrapArgs, LOOPBACK, NEW_NODE, OLD_NODE, request, startServer } from '../helpers/server.js'
import t from '../helpers/tap.js'
import { until } from '../helpers/wait.js'

const MASTER = 'rendered-master-eb0a191797624dd3a48fa681d3061212'
const tls = await certificate()

/** What a handshake agreed on, or undefined if it was refused. */
async function handshake(server, options) {
  const socket = connect({
    host: '127.0.0.1',
    port: new URL(server.urls.secure).port,
    rejectUnauthorized: false,
    ALPNProtocols: ['h2', 'http/1.1'],
    ...options,
  })
  try {
    await once(socket, 'secureConnect')
    return {
      version: socket.getProtocol(),
      cipher: socket.getCipher().standardName,
      alpn: socket.alpnProtocol,
      name: socket.getPeerCertificate().subject.CN,
    }
  } catch {
    return undefined
  } finally {
    socket.destroy()
  }
}

const TLS_12 = { maxVersion: 'TLSv1.2' }
const TLS_10 = { minVersion: 'TLSv1', maxVersion: 'TLSv1', ciphers: 'ALL:@SECLEVEL=0' }
const CBC = { ...TLS_12, ciphers: 'ECDHE-RSA-AES128-SHA' }

t.test('bootstrap serves the control plane on both ports', async (t) => {
  const server = await startServer(t, [
    ...bootstrapArgs(BOOTSTRAP, tls),
    '--bootstrap-certs',
    'registry.example.test:5000=registry-ca.crt',
  ])
  const machineConfig = parse(readFileSync(join(BOOTSTRAP, `machine-configs/${MASTER}.yaml`), 'utf8'))
  const own = machineConfig.spec.config
  const { json, bytes } = await request(`${server.urls.secure}/config/master`, accepting('3.5.0'), { ca: tls.cert })
  t.ok(bytes.equals((await server.get('/config/master', accepting('3.5.0'))).bytes))
  t.same(json.storage.files.slice(0, own.storage.files.length), own.storage.files)
  t.same([json.systemd, json.passwd], [own.systemd, own.passwd])
  t.same(
    json.storage.files.slice(own.storage.files.length).map(({ path, mode, overwrite }) => [path, mode, overwrite]),
    [
      '/etc/kubernetes/kubelet-ca.crt',
      '/etc/kubernetes/static-pod-resources/configmaps/cloud-config/ca-bundle.pem',
      ANNOTATIONS,
      '/etc/kubernetes/kubeconfig',
      '/etc/docker/certs.d/registry.example.test:5000/ca.crt',
      CONTENT,
      ENCAPSULATED,
    ].map((path) => [path, 0o644, true]),
  )
  t.equal(textOf(json, '/etc/kubernetes/kubeconfig'), readFileSync(join(BOOTSTRAP, 'kubeconfig'), 'utf8'))
  t.same(jsonOf(json, CONTENT), machineConfig)
  t.same(jsonOf(json, ANNOTATIONS), {
    [`${GROUP}/currentConfig`]: MASTER,
    [`${GROUP}/desiredConfig`]: MASTER,
    [`${GROUP}/firstPivotConfig`]: MASTER,
    [`${GROUP}/state`]: 'Done',
  })
  t.equal(
    (await server.get('/config/master', OLD_NODE)).json.storage.files.length,
    json.storage.files.length + 3,
    'spec 2 gets the empty drop-ins as files',
  )

  for (const pool of ['worker', 'nope'])
    t.match(await server.get(`/config/${pool}`), { status: 503, text: /bootstrap-pool/ })
  t.same(
    [(await server.get('/config/arbiter')).status, (await server.get('/config/arbiter', NEW_NODE)).status],
    [404, 503],
  )
  t.equal(await server.metric('mcs_input_errors'), 0)
  t.has(await server.stop(), { code: 0, stdout: '' })
})

t.test('files may appear, break and change after the start', async (t) => {
  const base = directory({ kubeconfig: 'first' })
  const server = await startServer(t, bootstrapArgs(base, tls))
  const answers = (status, text) =>
    server.until('/config/master', NEW_NODE, (answer) => answer.status === status && answer.text.includes(text))
  const add = (folder) => cpSync(join(BOOTSTRAP, folder), join(base, folder), { recursive: true })
  t.ok(await answers(503, 'unknown-pool'))
  add('machine-pools')
  t.ok(await answers(503, `${MASTER}, does not exist`))
  add('machine-configs')
  t.ok(
    await answers(
      503,
      '"detail": "' + join(base, 'machine-pools/master.yaml:1: MachineConfigPool master: ControllerConfig'),
    ),
  )
  add('controller-config')
  write(join(base, 'machine-configs/unrelated.yaml'), '{')
  t.ok(await answers(200, 'data:,first'))
  write(join(base, 'kubeconfig'), 'second')
  t.ok(await answers(200, 'data:,second'))
  rmSync(join(base, 'kubeconfig'))
  t.ok(await answers(503, 'kubeconfig: cannot be read'))
  write(join(base, `machine-configs/${MASTER}.yaml`), 'a: b: c')
  t.ok(await answers(500, `${MASTER}.yaml:1`))
})

t.test("the Go server's flags are taken on either side of the command", async (t) => {
  const [command, ...flags] = bootstrapArgs(BOOTSTRAP, tls)
  const server = launchCli([
    '-v=2',
    '--payload-version',
    'bootstrap',
    ...flags,
    '--tls-cipher-suites=',
    command,
    ...LOOPBACK,
    '--tls-min-version=',
    '--vmodule=a=1',
    '--log-flush-frequency',
    '5s',
  ])
  t.ok(await until(() => server.stderr.includes('listening')))
  t.equal((await server.stop()).code, 0)
})

t.test('a taken port is fatal, unless it is the default metrics port', async (t) => {
  const squatters = [9626, 0].map((port) => createServer().listen(port, '127.0.0.1'))
  t.teardown(() => squatters.forEach((squatter) => squatter.close()))
  // If something else has 9626, that serves as well.
  await Promise.allSettled(squatters.map((squatter) => once(squatter, 'listening')))
  const server = await startServer(t, [...bootstrapArgs(BOOTSTRAP, tls), '--metrics-port=9626'])
  t.equal((await server.get('/config/master')).status, 200)
  t.match(server.log()[0], { level: 40, msg: /9626.*without metrics/ })
  for (const flag of ['--metrics-port', '--secure-port']) {
    t.match(await cli([...bootstrapArgs(BOOTSTRAP, tls), ...LOOPBACK, `${flag}=${squatters[1].address().port}`]), {
      code: 1,
      stderr: /port is in use/,
    })
  }
})

t.test('TLS follows the flags, then the profile, then Intermediate', async (t) => {
  const AES_256 = 'TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384'
  const rows = [
    [
      'the default',
      [],
      undefined,
      [[{}, { version: 'TLSv1.3', alpn: 'http/1.1' }], [TLS_12, { version: 'TLSv1.2' }], [CBC], [TLS_10]],
    ],
    [
      'IANA names',
      [
        `--tls-cipher-suites=TLS_AES_256_GCM_SHA384,${AES_256},TLS_RSA_WITH_3DES_EDE_CBC_SHA,TLS_ECDHE_RSA_WITH_AES_128_CBC_SHA`,
      ],
      undefined,
      [
        [{}, { cipher: 'TLS_AES_256_GCM_SHA384' }],
        [TLS_12, { cipher: AES_256 }],
        [CBC, {}],
        [{ ...TLS_12, ciphers: 'ECDHE-RSA-AES128-GCM-SHA256' }],
      ],
    ],
    [
      'only TLS 1.2 names',
      ['--tls-cipher-suites=TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256'],
      undefined,
      [
        [{}, { version: 'TLSv1.3' }],
        [TLS_12, { cipher: /CHACHA20/ }],
      ],
    ],
    ['a minimum', ['--tls-min-version=VersionTLS13'], undefined, [[{}, {}], [TLS_12]]],
    ['bad flags', ['--tls-min-version=junk', '--tls-cipher-suites=junk'], undefined, [[TLS_12, {}], [CBC]]],
    [
      'Old',
      [],
      { type: 'Old' },
      [
        [TLS_10, { version: 'TLSv1' }],
        [CBC, {}],
      ],
    ],
    ['Modern', [], { type: 'Modern' }, [[{}, {}], [TLS_12]]],
    [
      'Custom',
      [],
      { type: 'Custom', custom: { minTLSVersion: 'VersionTLS12', ciphers: ['ECDHE-RSA-AES256-GCM-SHA384'] } },
      [[TLS_12, { cipher: AES_256 }]],
    ],
    ['a flag over the profile', ['--tls-min-version=VersionTLS12'], { type: 'Modern' }, [[TLS_12, {}]]],
  ]
  for (const [name, flags, tlsSecurityProfile, probes] of rows) {
    const base = directory({
      kubeconfig: '',
      ...(tlsSecurityProfile && { 'api-server/api-server.yaml': { kind: 'APIServer', spec: { tlsSecurityProfile } } }),
    })
    const server = await startServer(t, [...bootstrapArgs(base, tls), ...flags])
    for (const [client, agreed] of probes) {
      const result = await handshake(server, client)
      if (agreed) t.match(result, agreed, `${name}: ${JSON.stringify(client)} is served`)
      else t.equal(result, undefined, `${name}: ${JSON.stringify(client)} is refused`)
    }
    await server.stop()
    t.equal(
      server.log().filter(({ level }) => level > 30).length,
      name === 'bad flags' ? 2 : 0,
      'a failed handshake is not logged',
    )
  }
})

t.test('a client that offers only 3DES is refused, even if that is listed', async (t) => {
  const server = await startServer(t, [
    ...bootstrapArgs(BOOTSTRAP, tls),
    '--tls-min-version=VersionTLS10',
    '--tls-cipher-suites=TLS_RSA_WITH_3DES_EDE_CBC_SHA,TLS_RSA_WITH_AES_128_CBC_SHA',
  ])
  // Node's own client cannot offer 3DES, so this is a ClientHello with one suite. The answer is a handshake record (22) or an alert (21).
  const recordAfterOffering = async (suite) => {
    const socket = createConnection(new URL(server.urls.secure).port, '127.0.0.1')
    socket.write(Buffer.from(`160301002d010000290301${'00'.repeat(32)}000002${suite}0100`, 'hex'))
    const [reply] = await once(socket, 'data')
    socket.destroy()
    return reply[0]
  }
  t.same([await recordAfterOffering('002f'), await recordAfterOffering('000a')], [22, 21])
})

t.test('the certificate is reloaded, and a broken pair leaves the old one', async (t) => {
  const notAfterDate = new Date('2040-01-01T00:00:00Z')
  const [second, third] = await Promise.all([
    certificate('second', { notAfterDate }),
    certificate('third', { keyType: 'ec' }),
  ])
  const mount = directory({
    '..1/tls.crt': tls.cert,
    '..1/tls.key': tls.key,
    '..2/tls.crt': second.cert,
    '..2/tls.key': second.key,
  })
  for (const [target, name] of [
    ['..1', '..data'],
    ['..data/tls.crt', 'tls.crt'],
    ['..data/tls.key', 'tls.key'],
    ['..2', '..next'],
  ])
    symlinkSync(target, join(mount, name))
  const flags = ['--cert', join(mount, 'tls.crt'), '--key', join(mount, 'tls.key'), '--tls-min-version=VersionTLS13']
  const server = await startServer(t, bootstrapArgs(BOOTSTRAP, { flags }))
  const presents = (name) => until(async () => (await handshake(server))?.name === name)
  t.ok(await presents('localhost'))

  renameSync(join(mount, '..next'), join(mount, '..data'))
  t.ok(await presents('second'))
  t.equal(await server.metric('mcs_tls_certificate_expiry_timestamp_seconds'), notAfterDate / 1000)
  t.equal(await handshake(server, TLS_12), undefined, 'the TLS settings stay')

  write(join(mount, '..2/tls.crt'), third.cert)
  await until(() => server.stderr.includes('keeping the old one'))
  t.equal((await handshake(server)).name, 'second')
  t.match(await cli([...bootstrapArgs(BOOTSTRAP, { flags }), ...LOOPBACK]), {
    code: 1,
    stderr: /tls\.key is not the key of/,
  })
  write(join(mount, '..2/tls.key'), third.key)
  t.ok(await presents('third'))
})
