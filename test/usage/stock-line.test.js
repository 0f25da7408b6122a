import { logLinesOf } from '../../dist/src/kubernetes/pod-logs.js'
import { readStockLine } from '../../dist/src/usage/stock/line.js'
import { OLD_NODE, TYPE } from '../helpers/server.js'
import { failureLine, handshakeLine, requestLine, START_LINE } from '../helpers/stock-log.js'
import t from '../helpers/tap.js'

const PREFIX = 'I1225 11:48:00.997033       1 api.go:126]'
const TIME = '2026-01-01T00:00:00.123456789Z'

async function linesOf(...pieces) {
  const lines = []
  for await (const some of logLinesOf(pieces)) lines.push(...some)
  return lines
}

t.test('the spec is the one that the stock server chooses', async (t) => {
  for (const [accept, spec, negotiation, agent = 'Ignition/0.35.0'] of [
    [OLD_NODE.accept, '2.2.0', 'accept'],
    [`${TYPE}; version=2.4.0, ${TYPE}; version=1; q=0.5, */*; q=0.1`, '2.2.0', 'accept'],
    [`${TYPE}; version=3.2.0`, '3.2.0', 'accept'],
    [`${TYPE};version=3.4.0-experimental, */*;q=0.1`, '3.4.0', 'accept'],
    [`${TYPE};version=3.2.0;q=0.5, ${TYPE};version=2.2.0`, '2.2.0', 'accept'],
    [`${TYPE};version=2.1.0`, undefined, 'accept'],
    [OLD_NODE.accept, '3.0.0', 'accept', 'Ignition/v2.0.1'],
    ...['*/*', '', TYPE, `${TYPE};version=3.2`, `${TYPE};version="3.2.0"`, `${TYPE};version=v3.2.0`].map((header) => [
      header,
      '2.2.0',
      'default',
    ]),
  ]) {
    const isSpec2 = !spec?.startsWith('3')
    t.strictSame(
      readStockLine(requestLine({ accept, 'user-agent': agent })).request,
      { pool: 'worker', address: '192.0.2.7', agent, spec, negotiation, isSpec2 },
      accept,
    )
  }
})

t.test('values are unquoted, and an old line has no quotes around its pool', async (t) => {
  const agent = String.raw`"odd \"agent\" é\t\x1b\u200b\\"`
  const rest = `address:"[2001:db8::7]:48964" User-Agent:${agent} Accept-Header: "*/*"`
  for (const pool of ['"infra"', 'infra']) {
    const { request } = readStockLine(`${PREFIX} Pool ${pool} requested by ${rest}`)
    t.strictSame(
      [request.pool, request.address, request.agent],
      ['infra', '2001:db8::7', 'odd "agent" é\t\x1b\u200b\\'],
    )
  }
})

t.test('an agent that looks like a line stays an agent', async (t) => {
  const agent = requestLine(OLD_NODE, 'master')
  const { request } = readStockLine(requestLine({ 'user-agent': agent }))
  t.strictSame([request.pool, request.agent, request.negotiation], ['worker', agent, 'default'])
})

t.test('other lines', async (t) => {
  for (const [line, kind] of [
    [START_LINE, 'start'],
    [`${PREFIX} Launching server on :22623`, 'start'],
    [`${PREFIX} http: TLS handshake error from 192.0.2.7:60942: EOF`, 'other'],
    [handshakeLine('192.0.2.7', 'read tcp 10.0.0.1:22623->192.0.2.7:1: read: connection reset by peer'), 'other'],
    [`${PREFIX} Pool "worker" requested by someone, in another format`, 'unknown'],
    ['{"level":"warn","msg":"Ignition spec 2 requested"}', 'unknown'],
  ]) {
    t.strictSame(readStockLine(line), { kind }, line)
  }
})

t.test('a refused certificate, in the words of several clients', async (t) => {
  for (const line of [
    handshakeLine('[2001:db8::7]', 'remote error: tls: bad certificate'),
    handshakeLine('[2001:db8::7]', 'remote error: tls: unknown certificate authority'),
    `${PREFIX} http: TLS handshake error from [2001:db8::7]:60942: local error: tls: bad record MAC`,
  ]) {
    t.strictSame(readStockLine(line), { kind: 'certificate-rejected', address: '2001:db8::7' }, line)
  }
})

t.test('a failed answer names its pool and its cause, but quotes no config', async (t) => {
  for (const [line, pool, outcome, cause] of [
    [
      "couldn't get config for req: {machineConfigPool:gpu version:0xc0001}, error: no pool",
      'gpu',
      'waiting',
      /get its config: no pool$/,
    ],
    ["couldn't get config for req: {gpu 0xc0001}, error: not valid. Report: s3cret", 'gpu', 'waiting', /: not valid$/],
    [
      "couldn't convert config for req: {gpu 0xc0001}, error: no LUKS",
      'gpu',
      'waiting',
      /convert its config: no LUKS$/,
    ],
    ['failed to marshal {gpu 0xc0001} config: too deep', 'gpu', 'waiting', /too deep$/],
    ['failed to write {gpu 0xc0001} response: broken pipe', 'gpu', 'cut', /broken pipe$/],
    ['unsupported Ignition version in Accept header: x', undefined, 'refused', /does not serve its spec$/],
  ]) {
    const read = readStockLine(failureLine(line))
    t.strictSame([read.kind, read.pool, read.outcome], ['failure', pool, outcome], line)
    t.match(read.cause, cause)
  }
})

t.test('a log gives the same lines however it is cut or saved', async (t) => {
  const expected = [
    { time: TIME, text: 'one' },
    { time: TIME, text: '' },
  ]
  t.strictSame(await linesOf(...`${TIME} one\n${TIME} \n`), expected)
  t.strictSame(await linesOf(`\uFEFF${TIME} one\r\n\r\n${TIME}\r\n`), expected)
  t.strictSame(await linesOf(`${TIME} one\n${TIME} \n${TIME} half a li`), expected)
  await t.rejects(linesOf('unable to retrieve container logs'), /^it has a line without a timestamp$/)
  const lines = logLinesOf([`a note\n${TIME} one\n2026-13-45T00:00:00Z two\n`])
  t.strictSame((await lines.next()).value, [expected[0]], 'the lines around such text are given first')
  await t.rejects(lines.next(), /without a timestamp$/)
  await t.rejects(linesOf(TIME, ...Array(9).fill(' '.repeat(1024 * 1024))), /^it has a line of more than 8 MiB$/)
})
