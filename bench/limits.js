// Inputs that are small as files, and large once they are expanded or judged.
import { once } from 'node:events'
import { connect } from 'node:net'
import { gzipSync } from 'node:zlib'
import { directory, write } from '../test/helpers/files.js'
import { hostConfig } from '../test/helpers/hosts.js'
import { GATHER, mustGather } from '../test/helpers/inputs.js'
import { ignition, machineConfig, pool, textFile, withFiles } from '../test/helpers/manifests.js'
import { request } from '../test/helpers/server.js'
import { sleep } from '../test/helpers/wait.js'
import { costOfCommand, millisecondsOf } from './measure.js'
import { startOurs } from './servers.js'

const MIB = 1024 * 1024

const times = (count, make) => Array.from({ length: count }, (_, index) => make(index))
const workerWith = (storage) => ({
  'worker.json': [pool('worker'), machineConfig('50-a', 'worker', ignition('3.2.0', { storage }))],
})
const packed = (letter) => ({
  compression: 'gzip',
  source: `data:;base64,${gzipSync(Buffer.alloc(30 * MIB, letter)).toString('base64')}`,
})

async function manyMistakes(report) {
  const root = directory(workerWith({ files: [textFile('/etc/a', '')] }))
  const server = await startOurs(['serve', root])
  write(
    `${root}/host.json`,
    JSON.stringify(
      hostConfig('a', ignition('3.2.0', { storage: { files: times(150_000, (index) => ({ path: `${index}` })) } })),
    ),
  )
  const waits = []
  for (const end = Date.now() + 10_000; Date.now() < end; await sleep(10)) {
    waits.push(await millisecondsOf(() => request(`${server.url}/healthz`)))
  }
  const { bytes, json } = await request(`${server.metricsUrl}/status`)
  if (!json.findings.some(({ count }) => count > 100_000)) throw new Error('the mistakes were not counted')
  report.figure(
    'a host config with 150,000 mistakes: the longest wait of a request',
    `${Math.max(...waits).toFixed(0)} ms`,
  )
  report.goal('its /status stays under 100 KB', `${(bytes.length / 1000).toFixed(0)} KB`, bytes.length < 100_000)
}

async function slowReaders(report) {
  const server = await startOurs([
    'serve',
    directory(workerWith({ files: [{ path: '/etc/a', contents: packed('a') }] })),
  ])
  const readers = times(40, () => connect(new URL(server.url).port, '127.0.0.1'))
  for (const reader of readers) reader.write('GET /config/worker?file=/etc/a HTTP/1.1\r\nHost: a\r\n\r\n')
  await Promise.all(readers.map((reader) => once(reader, 'readable')))
  if (!readers.every((reader) => reader.read().includes('200 OK'))) throw new Error('a reader was refused')
  const peak = server.peak()
  report.goal('40 slow readers of a 30 MiB file take under 400 MiB', `${peak.toFixed(0)} MiB`, peak < 400)
  for (const reader of readers) reader.destroy()
}

async function largeDiffs(report) {
  const gzipped = (contents) =>
    directory(workerWith({ files: times(30, (index) => ({ path: `/etc/${index}`, contents })) }))
  const { mebibytes } = await costOfCommand(['diff', gzipped(packed('a')), gzipped(packed('b')), '--show-text'], 1)
  report.goal(
    'diff of thirty gzipped files of 30 MiB takes under 600 MiB',
    `${mebibytes.toFixed(0)} MiB`,
    mebibytes < 600,
  )

  const many = (count, text) =>
    directory(
      workerWith({
        files: times(count, (index) => textFile(`/etc/${index}/a`, text)),
        directories: times(count, (index) => ({ path: `/etc/${index}`, mode: 0o700 })),
      }),
    )
  const costOf = (count) => costOfCommand(['diff', many(count, 'a'), many(count, 'b')], 1)
  const [small, large] = [await costOf(1000), await costOf(10_000)]
  const ratio = large.ms / small.ms
  const figure = `${large.ms.toFixed(0)} ms, ${ratio.toFixed(1)} times`
  report.goal('diff of 10,000 files takes at most 12 times that of 1,000', figure, ratio <= 12)
}

async function hugeNode(report) {
  const node = `kind: Node\nmetadata: {name: a}\nstatus: {images: [${'1,'.repeat(5_000_000)}1]}\n`
  const objects = [pool('worker'), machineConfig('50-a', 'worker', withFiles())]
  const root = directory({ ...mustGather(objects), [`${GATHER}/cluster-scoped-resources/core/nodes/a.yaml`]: node })
  const { ms, mebibytes, stdout } = await costOfCommand(['check', '--from', root])
  if (!stdout.includes('the limit of')) throw new Error('the Node was not refused')
  report.figure('a Node of five million values is refused', `${ms.toFixed(0)} ms, ${mebibytes.toFixed(0)} MiB`)
}

export async function limits(report) {
  for (const part of [manyMistakes, slowReaders, largeDiffs, hugeNode]) await part(report)
}
