import { once } from 'node:events'
import { renameSync, symlinkSync } from 'node:fs'
import { createConnection } from 'node:net'
import { join } from 'node:path'
import { connect } from 'node:tls'
import { tlsSettings } from '../../dist/src/server/tls.js'
import { certificate } from '../helpers/certificates.js'
import { BOOTSTRAP, directory, write } from '../helpers/files.js'
import { cli } from '../helpers/processes.js'
import { bootstrapArgs, LOOPBACK, startServer } from '../helpers/server.js'
import t from '../helpers/tap.js'
import { until } from '../helpers/wait.js'

const HANDSHAKE_RECORD = 22
const ALERT_RECORD = 21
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
        `--tls-cipher-suites=TLS_AES_256_GCM_SHA384,${AES_256}`,
        '--tls-cipher-suites=TLS_RSA_WITH_3DES_EDE_CBC_SHA,TLS_ECDHE_RSA_WITH_AES_128_CBC_SHA',
      ],
      undefined,
      [
        [{}, { cipher: 'TLS_AES_256_GCM_SHA384' }],
        [TLS_12, { cipher: AES_256 }],
        [CBC, { version: 'TLSv1.2' }],
        [{ ...TLS_12, ciphers: 'ECDHE-RSA-AES128-GCM-SHA256' }],
      ],
    ],
    [
      'only TLS 1.2 names',
      ['--tls-cipher-suites=TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256'],
      undefined,
      [
        [{}, { version: 'TLSv1.3' }],
        [TLS_12, { cipher: 'TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256' }],
      ],
    ],
    ['a minimum', ['--tls-min-version=VersionTLS13'], undefined, [[{}, { version: 'TLSv1.3' }], [TLS_12]]],
    [
      'bad flags',
      ['--tls-min-version=junk', '--tls-cipher-suites=junk'],
      undefined,
      [[TLS_12, { version: 'TLSv1.2' }], [CBC]],
    ],
    [
      'Old',
      [],
      { type: 'Old' },
      [
        [TLS_10, { version: 'TLSv1' }],
        [CBC, { version: 'TLSv1.2' }],
      ],
    ],
    ['Modern', [], { type: 'Modern' }, [[{}, { version: 'TLSv1.3' }], [TLS_12]]],
    [
      'Custom',
      [],
      { type: 'Custom', custom: { minTLSVersion: 'VersionTLS12', ciphers: ['ECDHE-RSA-AES256-GCM-SHA384'] } },
      [[TLS_12, { cipher: AES_256 }]],
    ],
    [
      'a flag over the profile',
      ['--tls-min-version=VersionTLS12'],
      { type: 'Modern' },
      [[TLS_12, { version: 'TLSv1.2' }]],
    ],
  ]
  for (const [name, flags, tlsSecurityProfile, probes] of rows) {
    const base = directory({
      kubeconfig: '',
      ...(tlsSecurityProfile && { 'api-server/api-server.yaml': { kind: 'APIServer', spec: { tlsSecurityProfile } } }),
    })
    const server = await startServer(t, [...bootstrapArgs(base, tls), ...flags])
    for (const [client, agreed] of probes) {
      const result = await handshake(server, client)
      if (agreed) t.hasStrict(result, agreed, `${name}: ${JSON.stringify(client)} is served`)
      else t.equal(result, undefined, `${name}: ${JSON.stringify(client)} is refused`)
    }
    await server.stop()
    t.equal(
      server.log().filter(({ level, address }) => level > 30 && !address).length,
      name === 'bad flags' ? 2 : 0,
      'only bad flags get a warning',
    )
  }
})

t.test('a client that offers only 3DES is refused, even if that is listed', async (t) => {
  const server = await startServer(t, [
    ...bootstrapArgs(BOOTSTRAP, tls),
    '--tls-min-version=VersionTLS10',
    '--tls-cipher-suites=TLS_RSA_WITH_3DES_EDE_CBC_SHA,TLS_RSA_WITH_AES_128_CBC_SHA',
  ])
  // Node's own client cannot offer 3DES, so this is a ClientHello with one suite.
  const recordAfterOffering = async (suite) => {
    const socket = createConnection(new URL(server.urls.secure).port, '127.0.0.1')
    socket.write(Buffer.from(`160301002d010000290301${'00'.repeat(32)}000002${suite}0100`, 'hex'))
    const [reply] = await once(socket, 'data')
    socket.destroy()
    return reply[0]
  }
  t.strictSame([await recordAfterOffering('002f'), await recordAfterOffering('000a')], [HANDSHAKE_RECORD, ALERT_RECORD])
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

t.test('a profile or a list that cannot be used falls back to Intermediate, with a warning', async (t) => {
  const intermediate = tlsSettings({}, undefined)
  const rows = [
    [{}, { type: 'Custom' }, 'the TLS profile is not Old, Intermediate, Modern or a filled Custom; using Intermediate'],
    [
      { cipherSuites: ['TLS_RSA_WITH_RC4_128_SHA'] },
      undefined,
      'no TLS cipher suite that is listed is safe; using those of the Intermediate profile',
    ],
  ]
  for (const [flags, profile, expected] of rows) {
    const warnings = []
    t.strictSame(
      tlsSettings(flags, profile, (warning) => warnings.push(warning)),
      intermediate,
    )
    t.strictSame(warnings, [expected])
  }
})
