import { once } from 'node:events'
import { Duplex, Writable } from 'node:stream'
import { text } from 'node:stream/consumers'
import { connect as connectTls, createSecureContext } from 'node:tls'
import fc from 'fast-check'
import { parseProxyHeader } from '../../dist/src/server/ports/proxy-protocol.js'
import { parseSubnet } from '../../dist/src/server/subnets.js'
import { certificate } from '../helpers/certificates.js'
import { rendererOf } from '../helpers/rendering.js'
import t from '../helpers/tap.js'
import { sleep, until } from '../helpers/wait.js'
import { connectTo, inputsWithFile, LAST_GET, openConfigPort, sendRaw } from './ports.js'

const V1 = 'PROXY TCP4 192.0.2.7 192.0.2.1 40000 22624\r\n'
const v2 = (hex) => Buffer.from(`0d0a0d0a000d0a515549540a${hex.replaceAll(' ', '')}`, 'hex')
const renderer = await rendererOf(inputsWithFile('small'))
const tls = await certificate()
const trustedProxies = [parseSubnet('127.0.0.1')]

const HEADERS = [
  [V1, '192.0.2.7'],
  ['PROXY TCP6 FD00:0:0::7 fd00::1 40000 22624\r\n', 'fd00::7'],
  ['PROXY UNKNOWN\r\n', undefined],
  ['PROXY UNKNOWN fd00::7 fd00::1 1 2\r\n', undefined],
  [v2('21 11 000c c0000207 c0000201 9c40 5860'), '192.0.2.7'],
  [v2('21 11 0011 c0000207 c0000201 9c40 5860 ea0002 0102'), '192.0.2.7'],
  [v2(`21 21 0024 fd${'00'.repeat(14)}07 fd${'00'.repeat(14)}01 9c40 5860`), 'fd00::7'],
  [v2('20 11 000c c0000207 c0000201 9c40 5860'), undefined],
  [v2('20 00 0000'), undefined],
  [v2('21 00 0000'), undefined],
].map(([header, client]) => [Buffer.from(header), client])

t.test('a header of either version is read, however it is split', async (t) => {
  for (const [header, client] of HEADERS) {
    const parsed = parseProxyHeader(Buffer.concat([header, Buffer.from(LAST_GET)]))
    t.strictSame([parsed.length, parsed.client], [header.length, client])
    const ofBeginnings = [...header.keys()].map((length) => parseProxyHeader(header.subarray(0, length)))
    t.strictSame([...new Set(ofBeginnings)], ['incomplete'])
  }
})

t.test('anything else is refused, and nothing throws', async (t) => {
  const broken = [
    LAST_GET,
    'PROXY TCP4 fd00::7 fd00::1 1 2\r\n',
    'PROXY TCP4 192.0.2.777 192.0.2.1 1 2\r\n',
    'PROXY TCP4 192.0.2.7\r\n',
    `PROXY ${'x'.repeat(200)}`,
    v2('11 11 0000'),
    v2('21 11 0004 c0000207'),
  ]
  for (const bytes of broken) t.equal(parseProxyHeader(Buffer.from(bytes)), 'invalid')

  const damaged = fc.property(fc.constantFrom(...HEADERS), fc.nat(), fc.nat(255), ([header], place, byte) => {
    const bytes = Buffer.from(header).fill(byte, place % header.length, (place % header.length) + 1)
    const parsed = parseProxyHeader(bytes)
    return typeof parsed === 'string' || parsed.length <= bytes.length
  })
  t.equal(fc.check(damaged, { seed: 22623, numRuns: 3000 }).counterexample, null)
})

t.test('the address comes from the header of a trusted peer, and from nothing else', async (t) => {
  const { url, seen } = await openConfigPort(t, renderer, { trustedProxies })
  const stranger = { localAddress: '127.0.0.2' }
  const forwarded = LAST_GET.replace('Host', 'X-Forwarded-For: 192.0.2.9\r\nHost')
  t.match(await sendRaw(url, V1 + forwarded), /^HTTP\/1.1 200/)
  t.match(await sendRaw(url, `PROXY UNKNOWN\r\n${forwarded}`), /^HTTP\/1.1 200/)
  t.match(await sendRaw(url, forwarded, stranger), /^HTTP\/1.1 200/)
  for (const [header] of HEADERS) t.equal(await sendRaw(url, header, stranger), '')
  t.equal(await sendRaw(url, V1 + V1 + LAST_GET), '', "a client's own header, behind the proxy's")
  t.strictSame([...new Set(seen.dropped)], ['127.0.0.2 untrusted-proxy', '192.0.2.7 untrusted-proxy'])

  const slow = connectTo(url, { noDelay: true })
  for (const piece of [V1.slice(0, 3), V1.slice(3), LAST_GET]) {
    slow.write(piece)
    await sleep(20)
  }
  t.match(await text(slow), /^HTTP\/1.1 200/)
  await until(() => seen.requests.length === 4)
  t.strictSame(
    seen.requests.map(({ client }) => client.address),
    ['192.0.2.7', '127.0.0.1', '127.0.0.2', '192.0.2.7'],
  )
})

t.test('a TLS handshake may come in the same packet as the header', async (t) => {
  const context = () => createSecureContext({ cert: tls.cert, key: tls.key })
  const { url, seen } = await openConfigPort(t, renderer, { trustedProxies, certificate: { context } })
  const connection = connectTo(url)
  let header = Buffer.from(V1)
  const writable = new Writable({
    write(bytes, _encoding, done) {
      connection.write(Buffer.concat([header, bytes]), done)
      header = Buffer.alloc(0)
    },
  })
  const socket = connectTls({
    socket: Duplex.from({ readable: connection, writable }),
    host: '127.0.0.1',
    ca: tls.cert,
  })
  socket.on('error', () => undefined).write(LAST_GET)
  t.match(String(await once(socket, 'data')), /^HTTP\/1.1 200/)
  t.equal((await until(() => seen.requests[0])).client.address, '192.0.2.7')
})

t.test('a trusted peer without a header is closed, and only one that sent something is reported', async (t) => {
  const { url, seen } = await openConfigPort(t, renderer, { trustedProxies, limits: { idleMs: 200, connections: 2 } })
  for (const sent of ['', 'PROXY TC', V1]) t.equal(await sendRaw(url, sent), '')
  await once(connectTo(url).end().resume(), 'close')
  t.strictSame(seen.dropped, [])
  t.equal(await sendRaw(url, LAST_GET), '')
  t.strictSame(seen.dropped, ['127.0.0.1 no-proxy-header'])
  t.match(await sendRaw(url, V1 + LAST_GET), /^HTTP\/1.1 200/, 'no connection has kept its place')
})
