import { utimesSync } from 'node:fs'
import { readDumpedUsage } from '../../dist/src/retirement/usage/dumped.js'
import { newRecord } from '../../dist/src/retirement/usage/record.js'
import { file } from '../helpers/files.js'
import { ContainerLogs, DAY, requestLine } from '../helpers/stock-log.js'
import t from '../helpers/tap.js'

const BEGAN = Date.parse('2025-01-01T00:00:00Z')

function dumpOf(ending = '') {
  const logs = new ContainerLogs(BEGAN)
  logs.write(requestLine(), BEGAN + DAY)
  const text = logs.current.map((line) => line.text).join('')
  return { pods: [], logs: [{ pod: 'stock', previous: false, file: file('current.log', text + ending) }] }
}

async function summaryOf(dump) {
  const { entries, problem } = await readDumpedUsage(dump, () => true)
  return [entries.map(({ count }) => count), problem]
}

t.test('the silence of a dump counts only until it was taken', async (t) => {
  const old = [[1], 'the dump seems to be from 2025-01-03 00:00 UTC, and later requests are not in it']
  const savedAt = new Date(BEGAN + 2 * DAY)
  const dump = dumpOf()
  const configMap = { data: { 'usage.json': JSON.stringify(newRecord(savedAt.toISOString())) } }
  t.strictSame(await summaryOf({ ...dump, configMap }), old, 'by its record, although its files are fresh')
  utimesSync(dump.logs[0].file, savedAt, savedAt)
  t.strictSame(await summaryOf(dump), old, 'by its files')
  t.strictSame(await summaryOf({ ...dump, takenAt: savedAt.getTime() }), [[1], undefined], 'unless it has a date')
})

t.test('an error at the end of a log hides no request, and is not silence', async (t) => {
  const problem = 'the log of the stock pod stock cannot be read: it has a line without a timestamp'
  t.strictSame(await summaryOf(dumpOf('unexpected EOF')), [[1], problem])
})
