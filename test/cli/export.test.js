import { createHash } from 'node:crypto'
import { appendFileSync, chmodSync, existsSync, readdirSync, readFileSync, statSync, symlinkSync } from 'node:fs'
import { join, relative } from 'node:path'
import { planExport } from '../../dist/src/files/export-directory.js'
import { directory, EXAMPLES, file } from '../helpers/files.js'
import { LUKS, machineConfig, pool, renderedPool, textFile, textOf, withFiles } from '../helpers/manifests.js'
import { cli } from '../helpers/processes.js'
import { accepting, startServer } from '../helpers/server.js'
import t from '../helpers/tap.js'

const WITH_LUKS = directory({ 'luks.yaml': machineConfig('70-luks', 'infra', LUKS) }, EXAMPLES)
const exportTo = (out, specs, from = WITH_LUKS, ...flags) =>
  cli(['export', '--from', from, '--specs', specs, '--out', out, ...flags])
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
  t.strictSame([index.version, ...index.files.map(({ path }) => path)], [1, ...configs])
  t.equal(
    read('SHA256SUMS').toString(),
    [...configs, 'index.json'].map((path) => `${sha256(read(path))}  ${path}\n`).join(''),
  )
  for (const path of ['', ...readdirSync(out, { recursive: true })])
    t.equal(statSync(join(out, path)).mode & 0o077, 0, `./${String(path)} is private`)

  const server = await startServer(t, ['serve', WITH_LUKS])
  for (const entry of index.files) {
    const { bytes, json } = await server.get(`/config/${entry.pool}`, accepting(entry.spec))
    t.strictSame([entry.sha256, entry.size, entry.version], [sha256(bytes), bytes.length, json.ignition.version])
  }
})

t.test('a second export removes what the first wrote, and nothing else', async (t) => {
  const out = directory({ 'notes.txt': 'mine', 'worker/mine.ign': '{}' })
  await exportTo(out, '2.x')
  await exportTo(out, '3.2')
  t.strictSame(filesIn(out), [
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

t.test('a file that export did not write is never overwritten or removed', async (t) => {
  const config = (spec) => ({ pool: 'worker', spec, version: spec, bytes: Buffer.from(`{"é": "${spec}"}`) })
  const exportOf = (out, spec) => planExport(out, [config(spec)])
  const refusedIn = async (out) => (await exportOf(out, '3.4.0')).findings.map(({ file }) => relative(out, file))
  for (const [name, text] of [
    ['index.json', '{"files": ['],
    ['index.json', '{"version": 1, "files": []}'],
    ['SHA256SUMS', 'abc  rhcos.iso\n'],
    ['SHA256SUMS', ''],
    ['worker/3.4.0.ign', '{}'],
  ]) {
    t.strictSame(await refusedIn(directory({ [name]: text })), [name], text)
  }

  const out = directory({ 'worker/.3.4.0.ign.new': 'mine' })
  const modes = () => [out, join(out, 'worker')].map((path) => statSync(path).mode)
  chmodSync(join(out, 'worker'), 0o755)
  const before = modes()
  await (await exportOf(out, '3.2.0')).write()
  t.strictSame([await refusedIn(out), modes()], [[], before], 'and existing directories keep their modes')
  appendFileSync(join(out, 'SHA256SUMS'), 'abc  rhcos.iso\n')
  appendFileSync(join(out, 'worker/3.2.0.ign'), ' ')
  symlinkSync('nowhere', join(out, 'worker/3.4.0.ign'))
  t.strictSame(await refusedIn(out), ['worker/3.4.0.ign', 'SHA256SUMS', 'worker/3.2.0.ign'])

  const names = () => readdirSync(out, { recursive: true })
  const untouched = names()
  t.match(await exportTo(out, '3.4'), { code: 1, stdout: /^$/, stderr: /3\.4\.0\.ign: was not written by export/ })
  t.strictSame(names(), untouched)
})

t.test('a failed export writes nothing', async (t) => {
  const adding = (object) => directory({ 'added.yaml': object }, EXAMPLES)
  for (const [args, code, stderr] of [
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
    t.match(await exportTo(out, ...args), { code, stdout: /^$/, stderr }, stderr)
    t.notOk(existsSync(out))
  }
  t.match(await exportTo(file('taken', ''), '3.4'), { code: 1, stderr: /^[^\n]*cannot write to [^\n]*\n$/ })
})

t.test("--host adds one host's config, and another host's mistake stops nothing", async (t) => {
  const host = (name, path) => {
    const object = machineConfig(`host-${name}`, undefined, withFiles(textFile(path, name)))
    return { ...object, metadata: { name: object.metadata.name, labels: { 'machine-config-server/host': name } } }
  }
  const from = directory({
    'pool.yaml': pool('worker'),
    'motd.yaml': machineConfig('50-motd', 'worker', withFiles(textFile('/etc/motd', 'hello'))),
    'good.yaml': host('good', '/etc/hostname'),
    'clashing.yaml': host('clashing', '/etc/motd'),
  })
  const out = directory()
  const read = (path) => JSON.parse(readFileSync(join(out, path)))

  t.match(await exportTo(out, '3.4', from, '--host=good'), { code: 0, stderr: /^$/ })
  const config = read('worker/3.4.0.ign')
  t.strictSame([textOf(config, '/etc/hostname'), textOf(config, '/etc/motd')], ['good', 'hello'])
  t.equal(read('index.json').files[0].host, 'good')

  t.match(await exportTo(out, '3.4', from, '--host=clashing'), { code: 1, stderr: /clashing\.yaml.*\/etc\/motd/ })
  t.match(await exportTo(out, '3.4', from, '--host=absent'), { code: 1, stderr: /there is no host absent/ })
  t.match(await exportTo(out, '3.4', from), { code: 1, stderr: /holds the export for host good/ })
  t.equal(read('index.json').files[0].host, 'good')
})
