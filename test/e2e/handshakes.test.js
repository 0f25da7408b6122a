import { once } from 'node:events'
import { connect } from 'node:tls'
import { certificate } from '../helpers/certificates.js'
import { EXAMPLES } from '../helpers/files.js'
import { boot } from '../helpers/ignition.js'
import { base64 } from '../helpers/manifests.js'
import { launch } from '../helpers/processes.js'
import { needs, program } from '../helpers/programs.js'
import { request, startServer } from '../helpers/server.js'
import t from '../helpers/tap.js'
import { until } from '../helpers/wait.js'
import { closed, connectTo, GET, sendRaw } from '../server/ports.js'

const [tls, otherCa] = await Promise.all([certificate(), certificate('other')])
const server = await startServer(t, ['serve', EXAMPLES, ...tls.flags], { ownProcess: true })
const { secure } = server.urls
const failures = (reason) => server.metric('mcs_tls_handshake_failures_total', reason && { reason })
const lineAbout = (address) =>
  until(() => server.logged('TLS handshake failed').find((line) => line.address === address))

function handshake(localAddress, options) {
  const socket = connectTo(secure, { localAddress })
  return closed(connect({ socket, host: '127.0.0.1', ca: tls.cert, ...options }).on('error', () => undefined))
}

function bootWithWrongCa(binary, version, includeKey) {
  const ignition = {
    version,
    config: { [includeKey]: [{ source: `${secure}/config/worker` }] },
    security: { tls: { certificateAuthorities: [{ source: `data:;base64,${base64(otherCa.cert)}` }] } },
    timeouts: { httpTotal: 1 },
  }
  return boot(binary, JSON.stringify({ ignition }), { net: true })
}

t.test('a probe that only connects, or that completes its handshake, is neither logged nor counted', async (t) => {
  for (const leave of ['end', 'resetAndDestroy']) {
    const probe = connectTo(secure)
    await once(probe, 'connect')
    await closed(probe[leave]())
  }
  await request(`${secure}/healthz`, {}, { ca: tls.cert })
  t.equal(await failures(), undefined)
  t.strictSame(server.logged('TLS handshake failed'), [])
})

t.test('a failed handshake is logged with its address and likely cause', async (t) => {
  const curl = (address, ...flags) =>
    launch(program('curl'), ['--noproxy', '*', '--interface', address, '--cacert', otherCa.certFile, ...flags, secure])
      .ended
  const rows = [
    ['not-tls', (localAddress) => sendRaw(secure, GET, { localAddress })],
    ['not-tls', (localAddress) => sendRaw(secure, 'PROXY UNKNOWN\r\n', { localAddress })],
    ['incompatible', (address) => handshake(address, { maxVersion: 'TLSv1.2', ciphers: 'ECDHE-RSA-AES128-SHA' })],
    [
      'incompatible',
      (address) => handshake(address, { minVersion: 'TLSv1', maxVersion: 'TLSv1', ciphers: 'ALL:@SECLEVEL=0' }),
    ],
    ['abandoned', (localAddress) => closed(connectTo(secure, { localAddress }).end('\x16\x03\x01'))],
    ['certificate-rejected', (address) => curl(address), needs('curl')],
    ['certificate-rejected', (address) => curl(address, '--tls-max', '1.2'), needs('curl')],
  ]
  for (const [index, [reason, fail, options = {}]] of rows.entries()) {
    await t.test(reason, options, async (t) => {
      const address = `127.0.1.${index + 1}`
      const before = (await failures(reason)) ?? 0
      await fail(address)
      const line = await lineAbout(address)
      t.strictSame([line.level, line.listener, line.reason], [40, 'secure', reason], line.error)
      t.equal(await failures(reason), before + 1)
    })
  }
})

const { IGNITION_SPEC2, IGNITION_SPEC3 } = process.env
const withSpec2 = IGNITION_SPEC2
  ? needs('bwrap', 'root')
  : { skip: 'set IGNITION_SPEC2 to the path of a spec 2 Ignition (0.35)' }
const IGNITIONS = [
  ['spec 3', IGNITION_SPEC3 ?? program('ignition'), '3.2.0', 'merge', needs('ignition', 'bwrap', 'root')],
  ['spec 2', IGNITION_SPEC2, '2.2.0', 'append', withSpec2],
]
for (const [name, binary, version, includeKey, options] of IGNITIONS) {
  t.test(`real ${name} Ignition with the wrong CA is counted at each retry, and logged once`, options, async (t) => {
    const before = (await failures('certificate-rejected')) ?? 0
    t.equal(bootWithWrongCa(binary, version, includeKey).ok, false)
    t.match((await lineAbout('127.0.0.1')).cause, /^the client does not accept the certificate; check the CA/)
    t.ok((await failures('certificate-rejected')) > before)
    const lines = server.logged('TLS handshake failed')
    t.equal(
      lines.filter(({ address, reason }) => address === '127.0.0.1' && reason === 'certificate-rejected').length,
      1,
    )
  })
}
