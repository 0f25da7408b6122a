// Past its limits the server sheds load in ways that Ignition retries.
import { buffer } from 'node:stream/consumers'
import { Outbox } from '../../dist/routes/lib/outbox.js'
import { shareDescriptors } from '../../dist/src/server/ports/ports.js'
import { rendererOf } from '../helpers/rendering.js'
import { request } from '../helpers/server.js'
import t from '../helpers/tap.js'
import { until } from '../helpers/wait.js'
import { connectTo, GET, inputsWithFile, largeInputs, LAST_GET, openConfigPort, sendRaw, stalled } from './ports.js'

const large = await rendererOf(largeInputs())
const small = await rendererOf(inputsWithFile('small'))
const statusLines = (answers) => answers.match(/HTTP\/1\.1 \d+/g)

t.test('503 before the headers, when too many answers are under way', async (t) => {
  const outbox = new Outbox(1)
  const { url } = await openConfigPort(t, large, { outbox })
  const first = await stalled(url)
  const refused = await request(`${url}/config/worker`)
  t.strictSame([refused.status, refused.json.code], [503, 'overloaded'])
  await buffer(first)
  await until(() => outbox.size === 0)
  t.equal((await request(`${url}/config/worker`)).status, 200)
})

t.test('a closed connection, never a 408, for an idle client', async (t) => {
  const { url } = await openConfigPort(t, small, { limits: { idleMs: 200 } })
  for (const sent of ['', 'GET /config/worker HTTP/1.1\r\n']) {
    t.equal(await sendRaw(url, sent), '')
  }
})

t.test('a closed connection past the limit of a port', async (t) => {
  const { url, seen } = await openConfigPort(t, large, { limits: { connections: 1 } })
  await stalled(url)
  await t.rejects(request(`${url}/config/worker`), { code: /^(ECONNRESET|EPIPE)$/ })
  t.strictSame(seen.dropped, ['127.0.0.1 too-many-connections'])
})

t.test('a client that takes nothing more loses its place, and its answer counts as cut', async (t) => {
  const { url, seen } = await openConfigPort(t, large, { limits: { stallMs: 200 } })
  await stalled(url)
  t.equal((await until(() => seen.requests[0])).complete, false)
})

t.test('pipelined requests are all answered', async (t) => {
  const { url } = await openConfigPort(t, small, { limits: { waitingRequests: 300 } })
  for (let round = 0; round < 2; round++) {
    t.strictSame(statusLines(await sendRaw(url, GET.repeat(299) + LAST_GET)), Array(300).fill('HTTP/1.1 200'))
  }
})

t.test('clients that pipeline without end and read nothing are closed, and leave nothing behind', async (t) => {
  const outbox = new Outbox()
  const { url, seen } = await openConfigPort(t, large, { outbox, limits: { waitingRequests: 300 } })
  for (let count = 0; count < 3; count++) connectTo(url).write(GET.repeat(50_000))
  await until(() => seen.dropped.length === 3 && outbox.size === 0)
  t.strictSame(seen.dropped, Array(3).fill('127.0.0.1 too-many-requests'))

  const heads = (GET.repeat(100) + LAST_GET).replaceAll('GET', 'HEAD')
  t.equal(statusLines(await sendRaw(url, heads)).length, 101, 'their places are free again')
})

t.test('what is not HTTP gets a 400, but never in the middle of an answer', async (t) => {
  const { url } = await openConfigPort(t, small)
  t.strictSame(statusLines(await sendRaw(url, 'hello\r\n\r\n')), ['HTTP/1.1 400'])
  t.notMatch(await sendRaw(url, `${GET}hello\r\n\r\n`), 'HTTP/1.1 400')
})

t.test('the ports together never take every descriptor', async (t) => {
  for (const limit of [64, 256, 1024, 1_048_576]) {
    const shares = Object.values(shareDescriptors(limit, 2))
    t.ok(Math.min(...shares) >= 1)
    t.ok(limit - shares.reduce((sum, share) => sum + share) >= Math.min(120, limit / 2), `a limit of ${limit}`)
  }
})
