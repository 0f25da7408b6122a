import { basename } from 'node:path'
import { CODES } from '../../dist/src/core/codes.js'
import { directory } from '../helpers/files.js'
import { hostConfig } from '../helpers/hosts.js'
import {
  ANNOTATIONS,
  CONTENT,
  controllerConfig,
  ENCAPSULATED,
  GROUP,
  ignition,
  jsonOf,
  LUKS,
  machineConfig,
  pool,
  renderedPool,
  ROLE,
  textFile,
  textOf,
  withFiles,
  withFiles2,
} from '../helpers/manifests.js'
import {
  annotated,
  gzipped,
  causesOf,
  fileAt,
  BEYOND_THE_OPERATOR,
  mergedWorker,
  rendererOf,
  servedFromRendered,
  served,
} from '../helpers/rendering.js'
import t from '../helpers/tap.js'

const merged = (configs, spec, options) => served(mergedWorker(...configs), spec, options)

t.test('merging a pool', async (t) => {
  await t.test('takes role worker first, then by name', async (t) => {
    const appending = (name, role) => machineConfig(name, role, undefined, { kernelArguments: [name] })
    const { config } = await served({
      'all.json': [
        pool('worker', {
          machineConfigSelector: { matchExpressions: [{ key: ROLE, operator: 'In', values: ['worker', 'infra'] }] },
        }),
        appending('10-infra', 'infra'),
        appending('99-worker', 'worker'),
        appending('20-worker', 'worker'),
        appending('00-master', 'master'),
      ],
    })
    t.strictSame(jsonOf(config, ENCAPSULATED).spec.kernelArguments, ['20-worker', '99-worker', '10-infra'])
    t.strictSame(
      config.storage.files.map(({ path }) => path),
      [ANNOTATIONS, CONTENT, ENCAPSULATED],
      'nothing is added that was not given',
    )
  })

  await t.test('follows spec 3, but compression follows its source', async (t) => {
    const { config } = await merged([
      withFiles(
        { path: '/etc/plain', mode: 0o600, contents: gzipped('old') },
        { path: '/etc/packed', contents: gzipped('kept') },
        textFile('/etc/linked', 'x'),
      ),
      withFiles2({ path: '/etc/plain', contents: { source: 'data:,new' } }),
      ignition('3.4.0', {
        storage: {
          files: [
            { path: '/etc/packed', mode: 0o640 },
            { path: '/etc/bare' },
            textFile('/etc/once', 'x', { overwrite: false }),
          ],
          links: [{ path: '/etc/linked', target: 'plain' }],
        },
      }),
    ])
    t.strictSame(fileAt(config, '/etc/plain'), {
      path: '/etc/plain',
      overwrite: true,
      mode: 0o600,
      contents: { source: 'data:,new' },
    })
    t.strictSame(fileAt(config, '/etc/packed'), {
      path: '/etc/packed',
      overwrite: true,
      mode: 0o640,
      contents: gzipped('kept'),
    })
    t.strictSame(fileAt(config, '/etc/bare'), { path: '/etc/bare', mode: 0o644 })
    t.equal(fileAt(config, '/etc/once').overwrite, false)
    t.equal(fileAt(config, '/etc/linked'), undefined)
  })

  await t.test('gives one core user with each key once', async (t) => {
    const core = (...sshAuthorizedKeys) => ({ name: 'core', sshAuthorizedKeys })
    const { config } = await merged([
      ignition('2.2.0', { passwd: { users: [core('a', 'b'), core('b', 'c')] } }),
      ignition('3.2.0', { passwd: { users: [core('c', 'd')] } }),
    ])
    t.strictSame(config.passwd.users, [core('a', 'b', 'c', 'd')])
  })

  await t.test('combines the other settings', async (t) => {
    const part = (name, spec) => machineConfig(name, 'worker', undefined, spec)
    const { config } = await merged([
      part('1', { extensions: ['usbguard'], fips: true, kernelType: 'realtime', osImageURL: 'custom' }),
      part('2', { extensions: ['kerberos'], fips: false, kernelType: 'default', osImageURL: '' }),
      annotated(part('3', { osImageURL: 'generated', baseOSExtensionsContainerImage: 'generated' }), {
        [`${GROUP}/generated-by-controller-version`]: 'v1',
      }),
      controllerConfig({ baseOSContainerImage: 'base', baseOSExtensionsContainerImage: 'extensions' }),
    ])
    const { metadata, spec } = jsonOf(config, CONTENT)
    const { config: _config, ...settings } = spec
    t.strictSame(settings, {
      kernelArguments: [],
      extensions: ['usbguard', 'kerberos'],
      fips: true,
      kernelType: 'realtime',
      osImageURL: 'custom',
      baseOSExtensionsContainerImage: 'extensions',
    })
    t.match(metadata.name, /^rendered-worker-[\da-f]{32}$/)
    t.equal(jsonOf(config, ANNOTATIONS)[`${GROUP}/currentConfig`], metadata.name)
  })

  await t.test('names the MachineConfig of a field that the merge makes invalid or that a spec lacks', async (t) => {
    const owned = (user) => withFiles(textFile('/etc/a', 'x', { user }))
    t.strictSame(causesOf(await merged([owned({ id: 1 }), owned({ name: 'core' })])), [
      'invalid-input',
      'MachineConfig 1-part: spec.config.storage.files.0.user',
    ])
    const remote = withFiles(textFile('/etc/first', ''), { path: '/etc/a', contents: { source: 'gs://bucket/a' } })
    t.strictSame(
      causesOf(await merged([remote, withFiles({ path: '/etc/a', mode: 0o600 })], '3.1.0', BEYOND_THE_OPERATOR)),
      ['untranslatable', 'MachineConfig 0-part: spec.config.storage.files.1.contents.source'],
    )
  })

  await t.test('keeps special bits only where they were meant', async (t) => {
    const tool = (version) =>
      ignition(version, { storage: { files: [textFile(`/etc/${version}`, '', { mode: 0o4755 })] } })
    const { config, findings } = await merged([tool('3.2.0'), tool('3.6.0')], '3.6.0', { keepsMistakes: true })
    t.strictSame([fileAt(config, '/etc/3.2.0').mode, fileAt(config, '/etc/3.6.0').mode], [0o755, 0o4755])
    const rejected = findings.filter(({ code }) => code === 'operator-rejects')
    t.strictSame(rejected.map(({ object, path }) => `${object}: ${path}`).toSorted(), [
      'MachineConfig 0-part: spec.config.storage.files.0.mode',
      'MachineConfig 1-part: spec.config.ignition.version',
      'MachineConfig 1-part: spec.config.storage.files.0.mode',
    ])
    t.equal((await merged([tool('3.6.0')], '3.5.0', BEYOND_THE_OPERATOR)).code, 'untranslatable')
  })

  await t.test('needs --fs-map for a named filesystem', async (t) => {
    const config = ignition('2.2.0', {
      storage: {
        filesystems: [{ name: 'data', mount: { device: '/dev/vdb', format: 'xfs' } }],
        files: [{ filesystem: 'data', ...textFile('/etc/a', 'x') }],
      },
    })
    t.strictSame(causesOf(await merged([config], '3.5.0', BEYOND_THE_OPERATOR)), [
      'invalid-input',
      'MachineConfig 0-part: spec.config.storage.files.0.filesystem',
    ])
    const mapped = await merged([config], '3.2.0', { ...BEYOND_THE_OPERATOR, fsMap: new Map([['data', '/var/data']]) })
    t.equal(textOf(mapped.config, '/var/data/etc/a'), 'x')
  })

  await t.test('serves sectors in spec 2 and refuses them in spec 3', async (t) => {
    const config = ignition('2.2.0', {
      storage: { disks: [{ device: '/dev/vdb', partitions: [{ number: 1, size: 4096 }] }] },
    })
    t.equal((await merged([config], '2.2.0', BEYOND_THE_OPERATOR)).config.storage.disks[0].partitions[0].size, 4096)
    t.strictSame(causesOf(await merged([config], '3.2.0', BEYOND_THE_OPERATOR)), [
      'untranslatable',
      'MachineConfig 0-part: spec.config.storage.disks.0.partitions.0.size',
    ])
  })

  await t.test('names no spec to ask for when none has every refused field', async (t) => {
    const sectors = ignition('2.2.0', {
      storage: { disks: [{ device: '/dev/vdb', partitions: [{ number: 1, size: 4096 }] }] },
    })
    const files = mergedWorker(sectors, hostConfig('one', LUKS))
    const { current } = await rendererOf(directory(files), { ignore: ['operator-rejects'] })
    const { remedy } = current.translation('worker', ['3.1.0'], { name: 'one' })
    t.equal(remedy, CODES.untranslatable.remedy)
  })

  await t.test('waits for a pool that selects nothing', async (t) => {
    for (const machineConfigSelector of [{}, { matchLabels: { [ROLE]: 'other' } }]) {
      t.equal(
        (await served({ 'all.json': [pool('worker', { machineConfigSelector }), machineConfig('a', 'worker')] })).code,
        'missing-input',
      )
    }
  })
})

t.test('a MachineConfig is read as the daemon reads it', async (t) => {
  const unit = (contents, ...names) => ({
    name: 'a.service',
    contents,
    dropins: names.map((name) => ({ name, contents: `[Unit]\nDescription=${contents ? 'old' : 'new'}\n` })),
  })
  const config = withFiles2(textFile('/etc/a', 'first', { mode: 0o600, user: { id: 1 } }), {
    path: '/etc/a',
    overwrite: false,
    contents: { source: 'data:,last' },
  })
  config.systemd = { units: [{ ...unit('[Unit]\n', '1.conf', '2.conf'), enable: true }, unit(undefined, '2.conf')] }
  for (const spec of ['2.2.0', '3.2.0']) {
    const answer = (await servedFromRendered(config, spec)).config
    const { mode, user, contents } = fileAt(answer, '/etc/a')
    t.strictSame([mode, user, contents], [0o644, undefined, { source: 'data:,last' }])
    t.strictSame(answer.systemd.units, [
      {
        name: 'a.service',
        dropins: [
          { name: '1.conf', contents: '[Unit]\nDescription=old\n' },
          { name: '2.conf', contents: '[Unit]\nDescription=new\n' },
        ],
      },
    ])
  }
})

t.test('an unreadable file spares only a pool whose inputs are all accounted for', async (t) => {
  const files = { 'pool.json': [renderedPool('worker', 'rendered-1'), machineConfig('rendered-1')], 'other.yaml': '{' }
  const { code, findings } = await served(files)
  t.strictSame(
    [code, ...findings.map(({ file }) => basename(file))],
    ['invalid-input', 'other.yaml'],
    'it might be the ControllerConfig',
  )
  t.ok((await served({ ...files, 'controller.json': controllerConfig() })).config)
})
