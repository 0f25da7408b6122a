import { utimesSync } from 'node:fs'
import { join } from 'node:path'
import { gzipSync } from 'node:zlib'
import { readStockFetches, readUsage } from '../../dist/src/usage/read.js'
import { newRecord } from '../../dist/src/usage/record.js'
import { BASE, LOGS, textOf } from '../cli/dumps.js'
import { directory } from '../helpers/files.js'
import { mustGather, read } from '../helpers/inputs.js'
import { NAMESPACE } from '../helpers/kubernetes-objects.js'
import { ContainerLogs, DAY, failureLine, handshakeLine, requestLine, START_LINE } from '../helpers/stock-log.js'
import { NEW_NODE, OLD_NODE } from '../helpers/server.js'
import t from '../helpers/tap.js'

const BEGAN = Date.parse('2025-01-01T00:00:00Z')

function dumpOf(ending = '', ...objects) {
  const logs = new ContainerLogs(BEGAN)
  logs.write(requestLine(), BEGAN + DAY)
  return directory({ ...mustGather([...BASE, ...objects]), [`${LOGS}/current.log`]: textOf(logs) + ending })
}

const recordOf = (record) => ({
  kind: 'ConfigMap',
  metadata: { name: 'machine-config-server-usage', namespace: NAMESPACE },
  data: { 'usage.json': JSON.stringify(record) },
})

async function summaryOf(dump, takenAt) {
  const { entries, problem } = await readUsage((await read([dump])).objects, { isPool: () => true, takenAt })
  return [entries.map(({ count }) => count), problem]
}

t.test('the silence of a dump counts only until it was taken', async (t) => {
  const old = [[1], 'the dump seems to be from 2025-01-03 00:00 UTC, and later requests are not in it']
  const savedAt = new Date(BEGAN + 2 * DAY)
  const dump = dumpOf()
  const configMap = recordOf(newRecord(savedAt.toISOString()))
  t.strictSame(await summaryOf(dumpOf('', configMap)), old, 'by its record, although its files are fresh')
  utimesSync(join(dump, LOGS, 'current.log'), savedAt, savedAt)
  t.strictSame(await summaryOf(dump), old, 'by its files')
  t.strictSame(await summaryOf(dump, savedAt.getTime()), [[1], undefined], 'unless it has a date')
})

t.test('an error at the end of a log hides no request, and is not silence', async (t) => {
  for (const [ending, cause] of [
    ['unexpected EOF\n', 'it has a line without a timestamp'],
    ['unexpected EOF', 'current.log was cut short'],
    ['2025-01-03T00:00:00Z I0103 00:00:00.000000       1 api.go:126] Pool "wor', 'current.log was cut short'],
  ]) {
    t.strictSame(await summaryOf(dumpOf(ending)), [[1], `the log of the stock pod stock cannot be read: ${cause}`])
  }
})

const day = (count) => new Date(BEGAN + count * DAY).toISOString()
const fromRuntime = (at, text, tag = 'F') => `${day(at).replace('Z', '000000+00:00')} stderr ${tag} ${text}\n`
const fromKubelet = (at, text) => `${day(at).replace('Z', '000000Z')} ${text}\n`
const REQUEST = requestLine()
const OLDEST = fromRuntime(0, START_LINE) + fromRuntime(1, REQUEST)
const FIRST = 'rotated/0.log.20250102-000000'
const ROTATED = {
  [`${FIRST}.gz`]: gzipSync(OLDEST),
  'rotated/0.log.20250103-000000': fromRuntime(2, REQUEST.slice(0, 50), 'P') + fromRuntime(2, REQUEST.slice(50)),
  'current.log': fromKubelet(3, REQUEST),
}

async function gathered(logs, ...objects) {
  const files = Object.entries(logs).map(([name, contents]) => [`${LOGS}/${name}`, contents])
  return (await read([directory({ ...mustGather([...BASE, ...objects]), ...Object.fromEntries(files) })])).objects
}

t.test("a must-gather's rotated logs are part of the log", async (t) => {
  const busy = Array.from({ length: 500 }, (_, index) => fromRuntime(index / 1000, handshakeLine('10.0.0.2', 'EOF')))
  const progress = { lines: 2, mark: { time: day(1).replace('Z', '000000Z'), repeat: 1 }, began: day(0), ended: false }
  const logs = [{ uid: 'uid', pod: 'stock', node: 'master-0', followsGap: true, progress }]
  const counted = recordOf({ ...newRecord(day(0)), stock: { completeAt: day(1), watchedSince: day(0), logs } })
  for (const [name, files, expected, ...objects] of [
    ['plain and gzipped', ROTATED, [3, day(0)]],
    ['caught while one is compressed', { ...ROTATED, [FIRST]: OLDEST, [`${FIRST}.tmp`]: 'x' }, [3, day(0)]],
    ['rotated during the gathering', { ...ROTATED, 'current.log': fromKubelet(2, REQUEST) }, [2, day(0)]],
    ['the start has been dropped', { ...ROTATED, [`${FIRST}.gz`]: gzipSync(fromRuntime(1, REQUEST)) }, [3, day(1)]],
    ['the record has counted a part', ROTATED, [2, day(0)], counted],
    [
      'oc needed two attempts',
      { ...ROTATED, 'current.log': '', 'current.insecure.log': ROTATED['current.log'] },
      [3, day(0)],
    ],
    [
      'gathered with --since',
      { [FIRST]: fromRuntime(0, START_LINE) + busy.join(''), 'current.log': ROTATED['current.log'] },
      [1, day(3)],
    ],
  ]) {
    const usage = await readUsage(await gathered(files, ...objects), { isPool: () => true, takenAt: BEGAN + 40 * DAY })
    t.strictSame([usage.entries[0].count, usage.watchedSince, usage.problem], [...expected, undefined], name)
  }
  for (const broken of [gzipSync(OLDEST).subarray(0, 60), '']) {
    const objects = await gathered({ ...ROTATED, [`${FIRST}.gz`]: broken })
    t.match(
      (await readUsage(objects, { isPool: () => true, takenAt: BEGAN })).problem,
      /stock pod stock cannot be read/,
    )
  }
})

t.test("the stock server's boots of the last day, with what came of each", async (t) => {
  const noPool = failureLine("couldn't get config for req: {machineConfigPool:gpu version:0xc0}, error: no such pool")
  const lines = [
    [0, START_LINE],
    [1, requestLine(OLD_NODE, 'worker', '10.0.0.9:1')],
    [5.1, requestLine(NEW_NODE, 'gpu', '10.0.0.1:1')],
    [5.1, requestLine(NEW_NODE, 'worker', '10.0.0.2:1')],
    [5.1, noPool],
    [5.1001, requestLine(NEW_NODE, 'gpu', '10.0.0.1:2')],
    [5.1001, noPool],
    [5.2, handshakeLine('10.0.0.3', 'remote error: tls: bad certificate')],
    [5.2, handshakeLine('10.0.0.4', 'EOF')],
  ]
  const objects = await gathered({ 'current.log': lines.map((line) => fromKubelet(...line)).join('') })
  const { fetches, since, problem } = await readStockFetches(objects, BEGAN + 6 * DAY)
  t.strictSame(
    fetches.map(({ address, outcome, attempts }) => `${address} ${outcome} ${attempts}`),
    ['10.0.0.1 waiting 2', '10.0.0.3 waiting 1', '10.0.0.2 requested 1'],
  )
  t.strictSame(
    [fetches[0].cause, since, problem],
    ['the stock server could not get its config: no such pool', day(0), undefined],
  )
  t.equal((await readStockFetches(await gathered({}))).problem, 'there is no log of the stock server')
})
