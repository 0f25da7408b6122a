import { isDeepStrictEqual } from 'node:util'
import { gzipSync } from 'node:zlib'
import { toMachineConfig } from '../../dist/src/machineconfig/objects.js'
import { specAsTheOperatorRenders } from '../../dist/src/machineconfig/operator-view.js'
import { ignition, machineConfig, textFile, withFiles, withFiles2 } from '../helpers/manifests.js'
import t from '../helpers/tap.js'
import { base64Url, inline } from '../ignition/configs.js'
import { migrated, recorded, updatesNodes } from './migrated.js'

t.test('a migration writes what the operator makes of the original, or says that the nodes will update', async (t) => {
  for (const { name, config, converted, said } of recorded) {
    const result = migrated(config, '3.5.0')
    t.strictSame(result.said, said, name)
    t.equal(isDeepStrictEqual(result.config, converted), !updatesNodes(result), `${name}: the warning is right`)
  }
})

t.test('what only a translation can express is translated', async (t) => {
  const parent = { ignition: { version: '2.2.0', config: { append: [inline(withFiles2(textFile('/a', 'a')))] } } }
  t.strictSame(migrated(parent), {
    config: withFiles(textFile('/a', 'a', { overwrite: true })),
    said: ['updates-nodes'],
  })

  const onData = withFiles2(textFile('/a', 'a', { filesystem: 'data' }))
  const options = { fsMap: new Map([['data', '/var/data']]) }
  t.strictSame(migrated(onData, '3.2.0', { options }), {
    config: withFiles(textFile('/var/data/a', 'a', { overwrite: true })),
    said: ['suspect-field .storage.files.0.filesystem', 'updates-nodes'],
  })
})

t.test('within spec 3 and down to spec 2.2', async (t) => {
  const [a, b] = ['/a', '/b'].map((path) => textFile(path, path, { overwrite: true }))
  t.strictSame(migrated(withFiles(a, b), '3.4.0'), {
    config: ignition('3.4.0', { storage: { files: [a, b] } }),
    said: [],
  })
  t.strictSame(
    migrated(withFiles(a, b), '2.2.0'),
    { config: withFiles2(b, a), said: [] },
    'the operator reverses them again',
  )
  t.strictSame(migrated(withFiles({ ...a, mode: undefined }, b), '2.2.0'), {
    config: withFiles2(a, b),
    said: ['rewritten .storage.files.0', 'updates-nodes'],
  })
  const directory = { path: '/d', mode: 0o700, overwrite: true, user: { id: 1 }, group: { id: 1 } }
  t.strictSame(
    migrated(ignition('3.2.0', { storage: { directories: [directory] } }), '2.2.0'),
    {
      config: ignition('2.2.0', { storage: { directories: [{ ...directory, filesystem: 'root' }] } }),
      said: ['depends-on-image .storage.directories'],
    },
    'a directory is listed once, as the operator requires',
  )
  t.strictSame(migrated(ignition('3.6.0'), '3.5.0').said, ['updates-nodes'], 'the operator cannot read the original')
  t.strictSame(migrated(undefined), { config: undefined, said: [] })
})

t.test('it never writes what the operator rejects', async (t) => {
  const rows = [
    ['3.6.0', withFiles(), 'operator-rejects .ignition.version'],
    ['2.3.0', withFiles(), 'operator-rejects .ignition.version'],
    ['3.2.0', withFiles2(textFile('/a', '', { mode: 0o4755 })), 'operator-rejects .storage.files.0.mode'],
    ['3.2.0', withFiles2(textFile('/a', '', { append: true })), 'operator-rejects .storage.files.0.append'],
    [
      '3.4.0',
      withFiles({ path: '/a', contents: { source: 'https://a.example.test/a' } }),
      'operator-rejects .storage.files.0.contents.source',
    ],
    ['3.4.0', withFiles({ path: '/a', contents: { source: '' } }), 'operator-rejects .storage.files.0.contents.source'],
    ['2.2.0', withFiles({ path: '/a', mode: 0o600 }), 'untranslatable .storage.files.0'],
    ['2.2.0', ignition('3.2.0', { passwd: { users: [{ name: 'admin' }] } }), 'operator-rejects'],
  ]
  for (const [to, config, refusal] of rows) t.strictSame(migrated(config, to), { config: undefined, said: [refusal] })
})

t.test('nor what it rejects as a whole, or in the given release', async (t) => {
  const packed = { compression: 'gzip', source: base64Url(gzipSync(Buffer.alloc(2_000_000, 'a'))) }
  const compressed = withFiles({ path: '/a', mode: 0o644, contents: packed })
  t.strictSame(migrated(compressed, '3.4.0').said, [])
  t.strictSame(migrated(compressed, '2.2.0').said, ['operator-rejects'], 'unpacked, it is too large for etcd')

  const release = { major: 4, minor: 18 }
  t.strictSame(migrated(withFiles2(), '3.4.0', { release }).said, [])
  t.strictSame(migrated(withFiles2(), '3.5.0', { release }).said, ['operator-rejects .ignition.version'])
})

t.test("the operator's rendered config is the same before and after", async (t) => {
  const renderedFrom = (...list) => {
    const parts = list.map(
      (config, index) => toMachineConfig(machineConfig(`${index}-a`, 'worker', config), { path: [] }).value,
    )
    return specAsTheOperatorRenders({ pool: 'worker', parts })
  }
  const base = withFiles(textFile('/b', 'base'))
  const original = withFiles2(textFile('/a', 'a'), textFile('/b', 'b'), textFile('/c', 'c', { mode: undefined }))
  const before = renderedFrom(base, undefined, original)
  t.strictSame(
    before.config.storage.files.map(({ path, mode }) => [path, mode]),
    [
      ['/b', 0o644],
      ['/c', undefined],
      ['/a', 0o644],
    ],
  )
  t.strictSame(renderedFrom(base, undefined, migrated(original).config), before)
  t.equal(renderedFrom(base, ignition('2.3.0')), undefined)
})

t.test('a host config keeps its machine, since the operator never reads it', async (t) => {
  const labels = { 'machine-config-server/host': 'a' }
  const appended = { path: '/b', mode: 0o644, append: [{ source: 'data:,b' }] }
  t.strictSame(migrated(withFiles2(textFile('/a', 'a'), textFile('/b', 'b', { append: true })), '3.2.0', { labels }), {
    config: withFiles(textFile('/a', 'a', { overwrite: true }), appended),
    said: [],
  })
})
