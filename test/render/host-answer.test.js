// What a host gets.
import { createHash } from 'node:crypto'
import { isDeepStrictEqual } from 'node:util'
import fc from 'fast-check'
import { SPECS } from '../../dist/schemas/spec.js'
import { directoryOnRhcos, pathOnRhcos } from '../../dist/src/ignition/paths.js'
import { parse } from '../../dist/src/ignition/index.js'
import { candidatesFor } from '../../dist/src/render/negotiate.js'
import { BOOTSTRAP, directory } from '../helpers/files.js'
import { hostConfig } from '../helpers/hosts.js'
import { ignition, LUKS, machineConfig, pool, textFile, withFiles, withFiles2 } from '../helpers/manifests.js'
import { causesOf, fileAt, gzipped, mergedWorker, renderedWorker, rendererOf } from '../helpers/rendering.js'
import t from '../helpers/tap.js'

const mounting = (path, device = '/dev/vdb') => ({ device, format: 'xfs', path, wipeFilesystem: true })

t.test("a host gets the pool's config and its own, in every spec", async (t) => {
  const base = directory(
    {
      'hosts.json': [
        hostConfig('new'),
        hostConfig('old', withFiles2({ path: '/etc/hostname', contents: { source: 'data:,old' } })),
      ],
    },
    BOOTSTRAP,
  )
  const renderer = await rendererOf(base)
  for (const spec of SPECS) {
    const plain = renderer.answer('master', [spec]).value
    for (const name of ['new', 'old']) {
      const answer = renderer.answer('master', [spec], { name }).value
      const { config } = answer
      t.ok(parse(config).ok)
      const { filesystem: _root, ...own } = config.storage.files.pop()
      t.strictSame(own, { ...textFile('/etc/hostname', name), overwrite: true }, `${name} in ${spec}`)
      t.strictSame(config, plain.config, 'all else is the same, with the embedded MachineConfig')
      t.strictSame([answer.spec, answer.name, answer.host], [spec, plain.name, name])
    }
  }
})

t.test("hosts share the pool's bytes, even with a disk below the pool's files", async (t) => {
  const withDisk = (device) => ignition('3.2.0', { storage: { filesystems: [mounting('/var', device)] } })
  const hosts = [
    hostConfig('a'),
    hostConfig('b'),
    hostConfig('c', withDisk('/dev/vdb')),
    hostConfig('d', withDisk('/dev/vdc')),
  ]
  const renderer = await rendererOf(directory({ 'hosts.json': hosts }, BOOTSTRAP))
  for (const spec of ['2.2.0', '3.5.0']) {
    for (const pair of [
      ['a', 'b'],
      ['c', 'd'],
    ]) {
      const bodyOf = (name) => renderer.answer('master', [spec], { name }).value.body()
      const [first, second] = pair.map(bodyOf)
      const own = Buffer.concat(second.chunks.filter((chunk) => !first.chunks.includes(chunk)))
      t.ok(own.length < second.length / 25, `${pair} in ${spec}: ${own.length} of ${second.length} bytes are its own`)
      t.equal(second.length, second.bytes.length)
      t.not(first.etag, second.etag)
      t.equal(bodyOf(pair[0]).etag, first.etag)
    }
  }
})

t.test("a host's keys and drop-ins join the pool's, whose files keep their meaning", async (t) => {
  const core = (...sshAuthorizedKeys) => ({ users: [{ name: 'core', sshAuthorizedKeys }] })
  const dropin = (name) => ({ name, contents: '[Unit]\n' })
  const unit = { name: 'a.service', contents: '[Service]\n', dropins: [dropin('10.conf')] }
  const ofPool = ignition('3.2.0', {
    passwd: core('pool'),
    storage: { files: [textFile('/etc/a', 'x')] },
    systemd: { units: [unit] },
  })
  const ofHost = ignition('3.2.0', {
    passwd: core('host'),
    systemd: { units: [{ name: 'a.service', dropins: [dropin('20.conf')] }] },
  })
  const renderer = await rendererOf(directory(renderedWorker(ofPool, hostConfig('one', ofHost))))
  for (const spec of ['2.2.0', '3.2.0']) {
    const { config } = renderer.answer('worker', [spec], { name: 'one' }).value
    t.strictSame(config.passwd, core('pool', 'host'))
    t.strictSame(config.systemd.units, [{ ...unit, dropins: [dropin('10.conf'), dropin('20.conf')] }])
    t.strictSame(fileAt(config, '/etc/a'), fileAt(renderer.answer('worker', [spec]).value.config, '/etc/a'))
  }
})

t.test("a spec that cannot express a host's config is refused for that host", async (t) => {
  const headers = { source: 'https://files.example.test/a', httpHeaders: [{ name: 'A', value: 'b' }] }
  const withArgument = (argument) => ignition('3.3.0', { kernelArguments: { shouldExist: [argument] } })
  const hosts = [
    hostConfig('luks', LUKS),
    hostConfig('argument', withArgument('host')),
    hostConfig('headers', withFiles({ path: '/etc/b', contents: headers })),
  ]
  const renderer = await rendererOf(directory(mergedWorker(withArgument('pool'), ...hosts)))
  const ask = (name, spec) => renderer.answer('worker', candidatesFor(spec), { name })

  const refusal = ask('luks', '3.1.0')
  t.strictSame(causesOf(refusal), ['untranslatable', 'MachineConfig host-luks: spec.config.storage.luks'])
  t.match(refusal.remedy, /^Ask for spec 3\.2\.0, as \/config\/worker\?host=luks&spec=3\.2\.0 or /)
  t.equal(ask('headers', '2.4.0').value.spec, '2.4.0')
  // They cannot move to the embedded MachineConfig as the pool's do, since the daemon would then see drift.
  t.strictSame(causesOf(ask('argument', '3.2.0')), [
    'untranslatable',
    'MachineConfig host-argument: spec.config.kernelArguments',
  ])
  t.strictSame(ask('argument', '3.3.0').value.config.kernelArguments, { shouldExist: ['pool', 'host'] })
})

/** Small configs whose directories, mounts and links lie above and beside each other's files. */
function configsOf(owner) {
  const one = (...values) => fc.constantFrom(...values)
  const few = (item, maxLength, selector) => fc.uniqueArray(item, { maxLength, selector })
  const byPath = ({ path }) => pathOnRhcos(path)
  const parent = one('/etc', '/etc/a', '/etc/systemd/system', '/opt', '/var', '/var/opt', '/usr/local', '/srv/a')
  const path = fc.tuple(parent, one('x', 'y')).map(([above, name]) => `${above}/${owner}-${name}`)
  const file = fc
    .tuple(path, one('', 'é "\\', 'long'.repeat(2000)), one({}, { user: { id: 1 } }))
    .map((given) => textFile(...given))
  const link = fc.record({
    path: parent.map((above) => `${above}/${owner}-link`),
    target: one('pool-x', 'host-x', '/etc/pool-y', '/dev/null'),
  })
  const dropins = one([], [{ name: `${owner}.conf`, contents: '' }], [{ name: `${owner}.conf`, contents: '[Unit]\n' }])
  const unit = fc.oneof(
    fc.record({ name: one('both.service'), dropins }),
    fc.record({ name: one(`${owner}.service`), contents: one('[Unit]\n'), dropins }),
  )
  const childConfig = withFiles(textFile('/etc/pool-x', owner, { overwrite: true }))
  const child = { source: `data:,${encodeURIComponent(JSON.stringify(childConfig))}` }
  const rarely = (value, usual) => one(value, ...Array.from({ length: 7 }, () => usual))
  return fc.record({
    ignition: rarely({ version: '3.2.0', config: { merge: [child] } }, { version: '3.2.0' }),
    storage: fc.record({
      files: few(file, 5, byPath),
      links: few(link, 1, byPath),
      directories: few(fc.record({ path: parent, overwrite: rarely(true, false) }), 1, byPath),
      filesystems: few(
        parent.map((above) => mounting(directoryOnRhcos(above), `/dev/${owner}`)),
        1,
        byPath,
      ),
    }),
    systemd: fc.record({ units: few(unit, 2, ({ name }) => name) }),
  })
}

/** The order of files at different paths, and of units, makes no difference to the machine. */
function inOrder({ storage, systemd, ...others }) {
  const sorted = (list = []) =>
    list.toSorted((a, b) => `${a.filesystem}${a.path}${a.name}`.localeCompare(`${b.filesystem}${b.path}${b.name}`))
  return { ...others, storage: { ...storage, files: sorted(storage.files) }, units: sorted(systemd?.units) }
}

const outcomeOf = (result) => (result.ok ? inOrder(result.value.config) : result.code)

t.test('a host gets the same from shared bytes as from a whole translation, in every spec', async (t) => {
  const packed = {
    ...gzipped('text'),
    verification: { hash: `sha256-${createHash('sha256').update('text').digest('hex')}` },
  }
  const configs = [
    withFiles({ path: '/etc/packed', contents: packed }),
    withFiles({ path: '/etc/remote', contents: { source: 'gs://bucket/a' } }),
    ignition('3.6.0', { storage: { files: [textFile('/etc/setuid', 'x', { mode: 0o4755 })] } }),
    ignition('3.2.0', { storage: { filesystems: [{ ...mounting('/var/home'), mountOptions: ['noatime'] }] } }),
    ignition('3.2.0', { storage: { filesystems: [mounting('/var/home')] } }),
    ignition('2.2.0', { storage: { disks: [{ device: '/dev/vdb', partitions: [{ number: 1 }] }] } }),
    ...fc.sample(configsOf('host'), { seed: 2, numRuns: 10 }),
  ]
  const ofPool = ignition('3.2.0', { passwd: { users: [{ name: 'core', homeDir: '/var/home/core' }] } })
  const hosts = configs.map((config, index) => hostConfig(`h${index}`, config))
  const renderer = await rendererOf(directory(mergedWorker(ofPool, ...hosts)))
  const rendering = await renderer.prepare()
  for (const name of rendering.hosts.names) {
    t.strictSame(
      SPECS.map((spec) => outcomeOf(renderer.answer('worker', [spec], { name }))),
      SPECS.map((spec) => outcomeOf(rendering.translation('worker', [spec], { name }))),
      name,
    )
  }
})

t.test('an answer made from shared parts equals the translation of the whole', async (t) => {
  const generated = (owner) => fc.sample(configsOf(owner), { seed: 1, numRuns: 20 })
  const pools = generated('pool').flatMap((config, index) => [
    pool(`p${index}`),
    machineConfig(`p${index}`, `p${index}`, config),
  ])
  const hosts = generated('host').map((config, index) => hostConfig(`h${index}`, config))
  const renderer = await rendererOf(directory({ 'all.json': [...pools, ...hosts] }))
  const { current } = renderer
  const requests = [...current.poolNames].flatMap((name) =>
    current.hosts.names.flatMap((host) => ['2.2.0', '3.2.0'].map((spec) => [name, [spec], { name: host }])),
  )
  const outcomes = requests.map((request) => outcomeOf(renderer.answer(...request)))
  const differing = requests.filter(
    (request, index) => !isDeepStrictEqual(outcomes[index], outcomeOf(current.translation(...request))),
  )
  t.strictSame(differing, [])
  t.ok(outcomes.filter(({ storage }) => storage).length > requests.length / 2, 'most are served')
})
