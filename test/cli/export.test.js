import { createHash } from 'node:crypto'
import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { directory, EXAMPLES, file } from '../helpers/files.js'
import { LUKS, machineConfig, pool, renderedPool, textFile, withFiles } from '../helpers/manifests.js'
import { cli } from '../helpers/processes.js'
import { accepting, startServer } from '../helpers/server.js'
import t from '../helpers/tap.js'

const WITH_LUKS = directory({ 'luks.yaml': machineConfig('70-luks', 'infra', LUKS) }, EXAMPLES)
const exportTo = (out, specs, from = WITH_LUKS, flag) =>
  cli(['export', '--from', from, '--specs', specs, '--out', out].concat(flag ?? []))
const sha256 = (bytes) => createHash('sha256').update(bytes).digest('hex')
const filesIn = (out) =>
  readdirSync(out, { recursive: true })
    .filter((path) => statSync(join(out, path)).isFile())
    .sort((a, b) => a.localeCompare(b))

t.test('export writes what the server answers, for its owner only, with an index and checksums', async (t) => {
  const out = join(directory(), 'site')
  t.match(await exportTo(out, '2.2 || 3.4'), { code: 0, stderr: 'pool infra is not written in spec 2.2.0' })
  const read = (path) => readFileSync(join(out, path))
  const configs = ['infra/3.4.0.ign', 'master/2.2.0.ign', 'master/3.4.0.ign', 'worker/2.2.0.ign', 'worker/3.4.0.ign']
  const index = JSON.parse(read('index.json'))
  t.same([index.version, ...index.files.map(({ path }) => path)], [1, ...configs])
  t.equal(
    read('SHA256SUMS').toString(),
    [...configs, 'index.json'].map((path) => `${sha256(read(path))}  ${path}\n`).join(''),
  )
  for (const path of ['', ...readdirSync(out, { recursive: true })])
    t.equal(statSync(join(out, path)).mode & 0o077, 0, `./${String(path)} is private`)

  const server = await startServer(t, ['serve', WITH_LUKS])
  for (const entry of index.files) {
    const { bytes, json } = await server.get(`/config/${entry.pool}`, accepting(entry.spec))
    t.match(entry, { sha256: sha256(bytes), size: bytes.length, version: json.ignition.version }, entry.path)
  }
})

t.test('a second export removes what the first wrote, and nothing else', async (t) => {
  const out = directory({ 'notes.txt': 'mine', 'worker/mine.ign': '{}' })
  await exportTo(out, '2.x')
  await exportTo(out, '3.2')
  t.same(filesIn(out), [
    'index.json',
    'infra/3.2.0.ign',
    'master/3.2.0.ign',
    'notes.txt',
    'SHA256SUMS',
    'worker/3.2.0.ign',
    'worker/mine.ign',
  ])
  t.notMatch(readFileSync(join(out, 'SHA256SUMS'), 'utf8'), /mine|notes/)
})

t.test('a failed export writes nothing', async (t) => {
  const adding = (object) => directory({ 'added.yaml': object }, EXAMPLES)
  for (const [[specs, from, flag], code, stderr] of [
    [['4.x'], 2, 'matches no spec'],
    [['2.2', WITH_LUKS, '--strict'], 1, 'pool infra'],
    [
      ['2.2', directory({ 'pool.yaml': pool('infra'), 'luks.yaml': machineConfig('70-luks', 'infra', LUKS) })],
      1,
      'no pool can be served',
    ],
    [['3.x', adding(machineConfig('70-bad', 'infra', withFiles(textFile('relative', 'a'))))], 1, '70-bad'],
    [['3.x', adding(renderedPool('edge', 'rendered-gone'))], 1, 'rendered-gone'],
    [['3.x', adding(pool('empty'))], 1, 'empty'],
    [['3.x', adding(pool('../escape'))], 1, 'name'],
  ]) {
    const out = join(directory(), 'site')
    t.match(await exportTo(out, specs, from, flag), { code, stdout: /^$/, stderr }, stderr)
    t.notOk(existsSync(out))
  }
  t.match(await exportTo(file('taken', ''), '3.4'), { code: 1, stderr: /^[^\n]*cannot write to [^\n]*\n$/ })
})
