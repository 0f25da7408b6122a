import { gzipSync } from 'node:zlib'
import {
  ANNOTATIONS,
  base64,
  CONTENT,
  controllerConfig,
  ENCAPSULATED,
  GROUP,
  ignition,
  jsonOf,
  machineConfig,
  pool,
  renderedPool,
  ROLE,
  textFile,
  textOf,
  withFiles,
  withFiles2,
} from '../helpers/manifests.js'
import { served } from '../helpers/rendering.js'
import t from '../helpers/tap.js'

const KUBELET_CA = '/etc/kubernetes/kubelet-ca.crt'
const gzipped = (text) => ({ compression: 'gzip', source: `data:;base64,${base64(gzipSync(text))}` })
const entry = (config, path) => config.storage.files.find((file) => file.path === path)
const annotated = (object, annotations) => ({ ...object, metadata: { ...object.metadata, annotations } })

const merged = (configs, spec, options) =>
  served(
    {
      'all.json': [
        pool('worker'),
        ...configs.map((config, index) => (config?.kind ? config : machineConfig(`${index}-part`, 'worker', config))),
      ],
    },
    spec,
    options,
  )
const rendered = (config, spec, ...others) =>
  served(
    {
      'all.json': [
        renderedPool('worker', 'rendered-1'),
        config.kind ? config : machineConfig('rendered-1', undefined, config),
        ...others,
      ],
    },
    spec,
  )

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
    t.same(jsonOf(config, ENCAPSULATED).spec.kernelArguments, ['20-worker', '99-worker', '10-infra'])
    t.same(
      config.storage.files.map(({ path }) => path),
      [ANNOTATIONS, CONTENT, ENCAPSULATED],
      'nothing is added that was not given',
    )
  })

  await t.test('follows spec 3, but compression follows its source', async (t) => {
    const { config } = await merged([
      withFiles(
        { path: '/plain', mode: 0o600, contents: gzipped('old') },
        { path: '/packed', contents: gzipped('kept') },
        textFile('/linked', 'x'),
      ),
      withFiles2({ path: '/plain', contents: { source: 'data:,new' } }),
      ignition('3.4.0', {
        storage: {
          files: [{ path: '/packed', mode: 0o640 }, { path: '/bare' }, textFile('/once', 'x', { overwrite: false })],
          links: [{ path: '/linked', target: 'plain' }],
        },
      }),
    ])
    t.strictSame(entry(config, '/plain'), {
      path: '/plain',
      overwrite: true,
      mode: 0o600,
      contents: { source: 'data:,new' },
    })
    t.strictSame(entry(config, '/packed'), { path: '/packed', overwrite: true, mode: 0o640, contents: gzipped('kept') })
    t.strictSame(entry(config, '/bare'), { path: '/bare', mode: 0o644 })
    t.equal(entry(config, '/once').overwrite, false)
    t.equal(entry(config, '/linked'), undefined)
  })

  await t.test('gives one core user with each key once', async (t) => {
    const core = (...sshAuthorizedKeys) => ({ name: 'core', sshAuthorizedKeys })
    const { config } = await merged([
      ignition('2.2.0', { passwd: { users: [core('a', 'b'), core('b', 'c')] } }),
      ignition('3.2.0', { passwd: { users: [core('c', 'd')] } }),
    ])
    t.same(config.passwd.users, [core('a', 'b', 'c', 'd')])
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
    t.has(spec, {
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
    const owned = (user) => withFiles(textFile('/a', 'x', { user }))
    t.match(await merged([owned({ id: 1 }), owned({ name: 'core' })]), {
      code: 'invalid-input',
      detail: /1-part: spec\.config\.storage\.files\.0\.user/,
    })
    const remote = withFiles(textFile('/first', ''), { path: '/a', contents: { source: 'gs://bucket/a' } })
    t.match(await merged([remote, withFiles({ path: '/a', mode: 0o600 })], '3.1.0'), {
      code: 'untranslatable',
      detail: /0-part: spec\.config\.storage\.files\.1\.contents\.source/,
    })
  })

  await t.test('keeps special bits only where they were meant', async (t) => {
    const tool = (version) => ignition(version, { storage: { files: [textFile(`/${version}`, '', { mode: 0o4755 })] } })
    const { config, findings } = await merged([tool('3.2.0'), tool('3.6.0')], '3.6.0')
    t.same([entry(config, '/3.2.0').mode, entry(config, '/3.6.0').mode], [0o755, 0o4755])
    t.equal(findings.filter(({ code }) => code === 'operator-rejects').length, 3)
    t.equal((await merged([tool('3.6.0')], '3.5.0')).code, 'untranslatable')
  })

  await t.test('needs --fs-map for a named filesystem', async (t) => {
    const config = ignition('2.2.0', {
      storage: {
        filesystems: [{ name: 'data', mount: { device: '/dev/vdb', format: 'xfs' } }],
        files: [{ filesystem: 'data', ...textFile('/a', 'x') }],
      },
    })
    t.match(await merged([config]), { code: 'invalid-input', detail: /--fs-map data=PATH/ })
    t.equal(textOf((await merged([config], '3.2.0', { fsMap: new Map([['data', '/srv']]) })).config, '/srv/a'), 'x')
  })

  await t.test('serves sectors in spec 2 and refuses them in spec 3', async (t) => {
    const config = ignition('2.2.0', {
      storage: { disks: [{ device: '/dev/vdb', partitions: [{ number: 1, size: 4096 }] }] },
    })
    t.equal((await merged([config], '2.2.0')).config.storage.disks[0].partitions[0].size, 4096)
    t.match(await merged([config], '3.2.0'), { code: 'untranslatable', detail: /partitions\.0\.size/ })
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
  const config = withFiles2(textFile('/a', 'first', { mode: 0o600, user: { id: 1 } }), {
    path: '/a',
    overwrite: false,
    contents: { source: 'data:,last' },
  })
  config.systemd = { units: [{ ...unit('[Unit]\n', '1.conf', '2.conf'), enable: true }, unit(undefined, '2.conf')] }
  for (const spec of ['2.2.0', '3.2.0']) {
    const answer = (await rendered(config, spec)).config
    t.has(entry(answer, '/a'), { mode: 0o644, user: undefined, contents: { source: 'data:,last' } })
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

t.test('the current CAs are added, or replace old ones', async (t) => {
  const stale = withFiles({
    path: KUBELET_CA,
    mode: 0o600,
    overwrite: true,
    contents: { ...gzipped('old'), verification: { hash: `sha512-${'0'.repeat(128)}` } },
  })
  const { config } = await rendered(
    stale,
    '2.2.0',
    controllerConfig({ kubeAPIServerServingCAData: base64('current'), cloudProviderCAData: base64('cloud') }),
  )
  t.strictSame(entry(config, KUBELET_CA), {
    filesystem: 'root',
    path: KUBELET_CA,
    mode: 0o600,
    overwrite: true,
    contents: { source: 'data:,current' },
  })
  t.equal(textOf(config, '/etc/kubernetes/static-pod-resources/configmaps/cloud-config/ca-bundle.pem'), 'cloud')
  t.equal(
    textOf(
      (
        await rendered(
          withFiles(textFile(KUBELET_CA, 'own')),
          '3.2.0',
          controllerConfig({ kubeAPIServerServingCAData: '' }),
        )
      ).config,
      KUBELET_CA,
    ),
    'own',
  )
})

t.test('kernel arguments move to the embedded MachineConfig below 3.3', async (t) => {
  const withArguments = (kernelArguments) =>
    machineConfig('rendered-1', undefined, ignition('3.4.0', { kernelArguments }), { kernelArguments: ['quiet'] })
  for (const [spec, embedded, own] of [
    ['2.2.0', ['quiet', 'nosmt']],
    ['3.2.0', ['quiet', 'nosmt']],
    ['3.3.0', ['quiet'], { shouldExist: ['nosmt'] }],
  ]) {
    const { config } = await rendered(withArguments({ shouldExist: ['nosmt'] }), spec)
    t.strictSame(
      [config.kernelArguments, ...[CONTENT, ENCAPSULATED].map((path) => jsonOf(config, path).spec.kernelArguments)],
      [own, embedded, embedded],
      spec,
    )
  }
  t.match(await rendered(withArguments({ shouldNotExist: ['nosmt'] }), '3.2.0'), {
    code: 'untranslatable',
    detail: /kernelArguments\.shouldNotExist/,
    remedy: /spec=3\.3\.0/,
  })
})

t.test('the first-boot daemon can read the embedded MachineConfig', async (t) => {
  const rows = [
    ['3.4.0', '2.2.0', '2.2.0'],
    ['3.4.0', '3.1.0', '3.1.0'],
    ['3.2.0', '3.5.0', '3.2.0'],
    ['3.6.0', '3.6.0', '3.5.0'],
    ['2.4.0', '3.4.0', '2.2.0'],
    [undefined, '3.6.0', '3.5.0'],
  ]
  for (const [own, spec, version] of rows) {
    const { config } = await rendered(
      machineConfig('rendered-1', undefined, own && ignition(own), { future: { a: 1 } }),
      spec,
    )
    t.strictSame(
      jsonOf(config, ENCAPSULATED).spec,
      { config: ignition(version), future: { a: 1 } },
      `${own} served as ${spec}`,
    )
  }
})

t.test('a pre-built image goes into the node annotations', async (t) => {
  const { config } = await rendered(
    annotated(machineConfig('rendered-1'), { [`${GROUP}/pre-built-image`]: 'registry.example.test/os@sha256:1' }),
  )
  t.has(jsonOf(config, ANNOTATIONS), {
    [`${GROUP}/currentImage`]: 'registry.example.test/os@sha256:1',
    [`${GROUP}/desiredImage`]: 'registry.example.test/os@sha256:1',
    [`${GROUP}/state`]: 'Done',
  })
})

t.test("a file that the server writes replaces the config's, with a warning", async (t) => {
  const { config, findings } = await rendered(withFiles(textFile(ANNOTATIONS, 'mine')))
  t.equal(jsonOf(config, ANNOTATIONS)[`${GROUP}/state`], 'Done')
  t.match(findings, [{ severity: 'warning', path: 'spec.config.storage.files.0' }])
})

t.test('an unreadable file spares only a pool whose inputs are all accounted for', async (t) => {
  const files = { 'pool.json': [renderedPool('worker', 'rendered-1'), machineConfig('rendered-1')], 'other.yaml': '{' }
  t.match(await served(files), { code: 'invalid-input', detail: /other\.yaml/ }, 'it might be the ControllerConfig')
  t.ok((await served({ ...files, 'controller.json': controllerConfig() })).config)
})
