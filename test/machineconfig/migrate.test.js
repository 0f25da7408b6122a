import { spawnSync } from 'node:child_process'
import { readFileSync } from 'node:fs'
import { fileURLToPath } from 'node:url'
import { isDeepStrictEqual } from 'node:util'
import { gzipSync } from 'node:zlib'
import fc from 'fast-check'
import { plain } from '../../dist/src/ignition/config.js'
import { NO_OPTIONS } from '../../dist/src/ignition/context.js'
import { parse } from '../../dist/src/ignition/index.js'
import { migrateMachineConfig } from '../../dist/src/migrate/machine-config.js'
import { toMachineConfig } from '../../dist/src/machineconfig/objects.js'
import { specAsTheOperatorRenders } from '../../dist/src/machineconfig/operator-view.js'
import { ignition, machineConfig, textFile, withFiles, withFiles2 } from '../helpers/manifests.js'
import { needs } from '../helpers/programs.js'
import t from '../helpers/tap.js'
import { base64Url, inline } from '../ignition/configs.js'
import { configs } from '../ignition/generate.js'

/** See test/fixtures/translation/README.md. */
const recorded = JSON.parse(readFileSync(new URL('../fixtures/translation/conversions.json', import.meta.url), 'utf8'))

function migrated(config, to = '3.2.0', { options = NO_OPTIONS, labels, release } = {}) {
  const object = machineConfig('50-a', 'worker', config)
  const metadata = { ...object.metadata, ...(labels && { labels }) }
  const result = migrateMachineConfig(
    toMachineConfig({ ...object, metadata }, { path: [] }).value,
    to,
    options,
    release,
  )
  const findings = result.ok ? result.value.findings : result.findings
  const shown = findings.filter(({ severity }) => severity !== 'change')
  return {
    config: result.value?.config,
    said: shown.map(({ code, path = '' }) => `${code} ${path.replace('spec.config', '')}`.trim()),
  }
}

const updatesNodes = ({ said }) => said.includes('updates-nodes')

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

/** The Go server's spec 3 answers, as text, since the operator names a rendered config by its bytes. */
function conversionsByTheGoServer(inputs) {
  const script = fileURLToPath(new URL('go-server.js', import.meta.url))
  const command = [
    '-n',
    'sh',
    '-c',
    'ip link set lo up && exec "$@"',
    'sh',
    process.execPath,
    script,
    process.env.GO_MCS,
  ]
  const run = spawnSync('unshare', command, { input: JSON.stringify(inputs), encoding: 'utf8', maxBuffer: Infinity })
  if (run.status !== 0) throw new Error(run.stderr)
  return JSON.parse(run.stdout)
}

const withGoServer = process.env.GO_MCS
  ? needs('root', 'unshare', 'ip')
  : { skip: 'set GO_MCS to the path of the Go server; see docs/machineconfigs.md' }

if (process.env.GO_MCS) t.setTimeout(300_000)

t.test('the Go server agrees', { ...withGoServer, timeout: 300_000 }, async (t) => {
  const generated = fc.sample(configs(['2.0.0', '2.1.0', '2.2.0'], 0), { seed: 1, numRuns: 1500 })
  const pairs = [...recorded.map(({ config }) => config), ...generated.filter((config) => parse(config).ok)]
    .map((original) => ({ original, result: migrated(original) }))
    .filter(({ result }) => result.config)
  const before = conversionsByTheGoServer(pairs.map(({ original }) => original))
  const after = conversionsByTheGoServer(pairs.map(({ result }) => result.config))

  const isSame = (index) => JSON.stringify(before[index]) === JSON.stringify(after[index])
  t.strictSame(
    before.slice(0, recorded.length).map((config) => config && plain(config)),
    recorded.map(({ converted }) => converted),
  )
  t.strictSame(
    pairs.filter((_, index) => after[index] === null),
    [],
    'the operator takes every result',
  )
  t.strictSame(
    pairs.filter(({ result }, index) => isSame(index) === updatesNodes(result)),
    [],
    'each warning is right',
  )
  const unchanged = pairs.filter((_, index) => isSame(index)).length
  t.ok(unchanged > 100, `${unchanged} of ${pairs.length} keep their bytes`)
})
