import { utimesSync } from 'node:fs'
import { join } from 'node:path'
import { readUsage } from '../../dist/src/usage/read.js'
import { newRecord } from '../../dist/src/usage/record.js'
import { BASE, LOGS, textOf } from '../cli/dumps.js'
import { directory } from '../helpers/files.js'
import { mustGather, read } from '../helpers/inputs.js'
import { NAMESPACE } from '../helpers/kubernetes-objects.js'
import { ContainerLogs, DAY, requestLine } from '../helpers/stock-log.js'
import t from '../helpers/tap.js'

const BEGAN = Date.parse('2025-01-01T00:00:00Z')

function dumpOf(ending = '', ...objects) {
  const logs = new ContainerLogs(BEGAN)
  logs.write(requestLine(), BEGAN + DAY)
  return directory({ ...mustGather([...BASE, ...objects]), [`${LOGS}/current.log`]: textOf(logs) + ending })
}

async function summaryOf(dump, takenAt) {
  const { entries, problem } = await readUsage((await read([dump])).objects, undefined, () => true, takenAt)
  return [entries.map(({ count }) => count), problem]
}

t.test('the silence of a dump counts only until it was taken', async (t) => {
  const old = [[1], 'the dump seems to be from 2025-01-03 00:00 UTC, and later requests are not in it']
  const savedAt = new Date(BEGAN + 2 * DAY)
  const dump = dumpOf()
  const configMap = {
    kind: 'ConfigMap',
    metadata: { name: 'machine-config-server-usage', namespace: NAMESPACE },
    data: { 'usage.json': JSON.stringify(newRecord(savedAt.toISOString())) },
  }
  t.strictSame(await summaryOf(dumpOf('', configMap)), old, 'by its record, although its files are fresh')
  utimesSync(join(dump, LOGS, 'current.log'), savedAt, savedAt)
  t.strictSame(await summaryOf(dump), old, 'by its files')
  t.strictSame(await summaryOf(dump, savedAt.getTime()), [[1], undefined], 'unless it has a date')
})

t.test('an error at the end of a log hides no request, and is not silence', async (t) => {
  const problem = 'the log of the stock pod stock cannot be read: it has a line without a timestamp'
  t.strictSame(await summaryOf(dumpOf('unexpected EOF')), [[1], problem])
})
