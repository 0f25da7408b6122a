import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { stringify } from 'yaml'
import { directory } from '../test/helpers/files.js'
import { machineConfig, pool, textFile, textOf, withFiles } from '../test/helpers/manifests.js'
import { request } from '../test/helpers/server.js'
import { sleep, until } from '../test/helpers/wait.js'
import { median, millisecondsOf } from './measure.js'
import { SPEC_3, startOurs } from './servers.js'

const FILES = 5000
const REST_SECONDS = 10
const CHANGES = 5
const VALUE_BYTES = 15 * 1024 * 1024
const ROUNDS = 3

const fetchWorker = (server) => request(`${server.url}/config/worker`, SPEC_3)

const manifest = (number, text) =>
  stringify(machineConfig(`50-file-${number}`, 'worker', withFiles(textFile(`/etc/file-${number}`, text))))

const nameOf = (number) => `team-${number % 50}/50-file-${number}.yaml`

/** Every file is a MachineConfig of the one pool, which is the most work that a change can cause. */
export async function manyFiles(report) {
  const numbers = Array.from({ length: FILES }, (_, number) => number)
  const manifests = Object.fromEntries(numbers.map((number) => [nameOf(number), manifest(number, 'first')]))
  const root = directory({ 'pool.yaml': pool('worker'), ...manifests })
  const server = await startOurs(['serve', root])
  await fetchWorker(server)
  await sleep(3000)

  const cpuBefore = server.cpuMs()
  await sleep(REST_SECONDS * 1000)
  const millicores = (server.cpuMs() - cpuBefore) / REST_SECONDS
  report.goal('5,000 files at rest take under 50 millicores', `${millicores.toFixed(0)} millicores`, millicores < 50)

  const delays = []
  for (let change = 0; change < CHANGES; change++) {
    const text = `change ${change}`
    const isServed = async () => textOf((await fetchWorker(server)).json, `/etc/file-${change}`) === text
    const { etag } = (await fetchWorker(server)).headers
    // A conditional request is cheap, so asking does not slow the server down.
    const hasChanged = async () =>
      (await request(`${server.url}/config/worker`, { ...SPEC_3, 'if-none-match': etag })).status === 200
    writeFileSync(join(root, nameOf(change)), manifest(change, text))
    delays.push(await millisecondsOf(() => until(hasChanged)))
    if (!(await isServed())) throw new Error('the change was not served')
    await sleep(1000)
  }
  const delay = median(delays)
  report.figure('a change to one of them is served after', `${delay.toFixed(0)} ms`)
}

/** The processor time and the peak memory of a server, from its start to its first answer. */
async function costOf(root) {
  // etcd would not store such a MachineConfig.
  const server = await startOurs(['serve', root, '--ignore=operator-rejects'])
  const { status, bytes } = await fetchWorker(server)
  if (status !== 200 || bytes.length < VALUE_BYTES) throw new Error(`the value was not served: ${status}`)
  const cost = { ms: server.cpuMs(), mebibytes: server.peak() }
  await server.stop('SIGKILL')
  return cost
}

export async function largeValue(report) {
  const source = `data:;base64,${'QUJD'.repeat(VALUE_BYTES / 4)}`
  const object = machineConfig('50-large', 'worker', withFiles({ path: '/etc/large', contents: { source: 'VALUE' } }))
  const forms = {
    'plain': { 'large.yaml': stringify(object).replace('VALUE', source) },
    'double-quoted': { 'large.yaml': stringify(object).replace('VALUE', `"${source}"`) },
    'in JSON': { 'large.json': JSON.stringify(object).replace('VALUE', source) },
  }
  let plain
  for (const [form, files] of Object.entries(forms)) {
    const root = directory({ 'pool.yaml': pool('worker'), ...files })
    const costs = []
    for (let round = 0; round < ROUNDS; round++) costs.push(await costOf(root))
    const cost = { ms: median(costs.map(({ ms }) => ms)), mebibytes: median(costs.map(({ mebibytes }) => mebibytes)) }
    report.figure(`a 15 MiB value, ${form}`, `${cost.ms} ms of processor time, ${cost.mebibytes.toFixed(0)} MiB`)
    plain ??= cost
    if (cost === plain) continue

    const [time, memory] = [cost.ms / plain.ms, cost.mebibytes / plain.mebibytes]
    const ratios = `${time.toFixed(2)} and ${memory.toFixed(2)} times`
    report.goal(`${form}: at most 1.5 times the plain time and memory`, ratios, time <= 1.5 && memory <= 1.5)
  }
}
