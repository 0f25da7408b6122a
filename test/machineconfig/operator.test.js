import { createHash } from 'node:crypto'
import { parseRelease } from '../../dist/src/core/versions.js'
import { NO_OPTIONS } from '../../dist/src/ignition/context.js'
import { judgePool } from '../../dist/src/lint/judge.js'
import { toMachineConfig } from '../../dist/src/machineconfig/objects.js'
import { readMachineConfig } from '../../dist/src/machineconfig/read.js'
import { releaseRefusals } from '../../dist/src/machineconfig/release-refusals.js'
import { ignition, machineConfig, textFile, withFiles, withFiles2 } from '../helpers/manifests.js'
import t from '../helpers/tap.js'

const manifestOf = (config, spec, name = '50-a') =>
  toMachineConfig(machineConfig(name, 'worker', config, spec), { path: [] }).value
const brief = (findings) =>
  findings
    .filter(({ severity }) => severity !== 'change' && severity !== 'note')
    .map(({ severity, code, path }) => `${severity} ${code} ${path}`)
const read = (config, spec, name) => brief(readMachineConfig(manifestOf(config, spec, name), NO_OPTIONS).findings)
const rejected = (path) => `error operator-rejects ${path}`

function merged(...parts) {
  const { merged, ofMerge } = judgePool(
    { pool: 'worker', parts },
    (part) => readMachineConfig(part, NO_OPTIONS),
    NO_OPTIONS,
  )
  return [
    merged !== undefined,
    ...ofMerge.filter(({ severity }) => severity !== 'note').map((found) => `${found.object}: ${brief([found])}`),
  ]
}

t.test('what the operator of every release rejects in a config', async (t) => {
  const entry = (path, more) => ({ filesystem: 'root', path, ...more })
  const storage2 = (storage) => ignition('2.2.0', { storage })
  const dropin = { name: 'a.conf', contents: '[A]' }
  const rows = [
    [withFiles(textFile('/a', ''), { path: '/b' })],
    [withFiles2(textFile('/a', ''), textFile('/a', ''))],
    [ignition('3.2.0', { passwd: { users: [{ name: 'admin' }] } })],
    ...['2.3.0', '2.4.0', '3.6.0'].map((spec) => [ignition(spec), 'ignition.version']),
    [withFiles(textFile('/a', '', { mode: 0o4755 })), 'storage.files.0.mode'],
    [withFiles({ path: '/a', append: [{ source: 'data:,' }] }), 'storage.files.0.append'],
    [withFiles({ path: '/a', contents: { source: 'https://a.example.test/a' } }), 'storage.files.0.contents.source'],
    [withFiles({ path: '/a', contents: { source: '' } }), 'storage.files.0.contents.source'],
    [withFiles2({ path: '/a' }), 'storage.files.0.contents.source'],
    [ignition('2.2.0', { passwd: { users: [{ name: 'core' }, { name: 'admin' }] } }), 'passwd.users.1'],
    [ignition('2.2.0', { networkd: { units: [{ name: 'a.network' }] } }), 'networkd.units.0'],
    [
      ignition('2.2.0', { systemd: { units: [{ name: 'a.service', dropins: [dropin, dropin] }] } }),
      'systemd.units.0.dropins.1',
    ],
    [storage2({ disks: [{ device: '/dev/vdb', partitions: [{ number: 1 }] }] }), 'storage.disks.0'],
    [storage2({ filesystems: [{ name: 'a', mount: { device: '/dev/vdb', format: 'xfs' } }] }), 'storage.filesystems.0'],
    [storage2({ directories: [entry('/a'), entry('/a/')] }), 'storage.directories.1'],
    [storage2({ directories: [entry('/ab')], links: [entry('/a', { target: 'b' })] }), 'storage.directories.0'],
  ]
  for (const [config, ...paths] of rows) {
    t.strictSame(
      read(config),
      paths.map((path) => rejected(`spec.config.${path}`)),
      JSON.stringify(config),
    )
  }
})

t.test('and around it', async (t) => {
  t.strictSame(read(undefined, { kernelType: 'realtime', extensions: ['usbguard'] }), [])
  t.strictSame(read(undefined, { kernelType: 'rt' }), [rejected('spec.kernelType')])
  t.strictSame(read(undefined, {}, '50_A'), [rejected('metadata.name')])
  t.strictSame(read(undefined, { kernelType: '64k-pages', extensions: ['ipsec', 'kernel-devel'] }), [
    rejected('spec.extensions.1'),
  ])
  t.strictSame(read(undefined, { extensions: ['usbgaurd'] }), ['warning suspect-field spec.extensions.0'])
  t.strictSame(read(withFiles(textFile('/a', 'a'.repeat(1_600_000)))), [rejected(undefined)])
})

t.test('what cannot boot on RHCOS is an error', async (t) => {
  const mounted = (path) =>
    ignition('3.2.0', { storage: { filesystems: [{ device: '/dev/vdb', format: 'xfs', path }] } })
  t.strictSame(read(mounted('/var/opt/data')), [])
  t.strictSame(read(mounted('/opt/data')), ['error invalid-field spec.config.storage.filesystems.0.path'])
  t.strictSame(read(withFiles(textFile('/opt/a', ''), textFile('/var/opt/a', ''))), [
    'error invalid-field spec.config.storage.files.1.path',
  ])
})

t.test("a MachineConfig does not depend on child configs, so spec 2's name for them is only a warning", async (t) => {
  const config = { ignition: { version: '3.2.0', config: { append: [{ source: 'https://a.example.test/a' }] } } }
  t.strictSame(read(config), ['warning ignored-field spec.config.ignition.config.append'])
})

t.test('MachineConfigs that are fine alone', async (t) => {
  const [first, second] = ['50-a', '60-b'].map((name) => (config, spec) => manifestOf(config, spec, name))
  t.strictSame(
    merged(first(undefined, { extensions: ['kernel-devel'] }), second(undefined, { kernelType: 'realtime' })),
    [true, 'MachineConfig 50-a: error operator-rejects spec.extensions.0'],
  )
  const large = (path) => withFiles(textFile(path, 'a'.repeat(800_000)))
  t.strictSame(merged(first(large('/a')), second(large('/b'))), [
    true,
    'MachineConfigPool worker: error operator-rejects undefined',
  ])
  t.strictSame(merged(first(large('/a')), second(large('/a'))), [true], 'one replaces the other')

  const hash = `sha256-${createHash('sha256').update('a').digest('hex')}`
  const hashed = withFiles({ path: '/a', contents: { source: 'data:,a', verification: { hash } } })
  t.strictSame(merged(first(hashed), second(withFiles(textFile('/a', 'b')))), [
    false,
    'MachineConfig 50-a: error invalid-field spec.config.storage.files.0.contents.verification.hash',
  ])
  t.strictSame(merged(first(withFiles(textFile('/opt/a', ''))), second(withFiles(textFile('/var/opt/a', '')))), [
    false,
    'MachineConfig 60-b: error invalid-field spec.config.storage.files.0.path',
  ])
})

t.test('what only some releases refuse', async (t) => {
  const RELEASES = ['4.5', '4.6', '4.7', '4.12', '4.13', '4.14', '4.15', '4.18', '4.19', '4.21', '4.22', '5.0']
  const refusing = (manifest) =>
    RELEASES.filter((name) => releaseRefusals(manifest, undefined, parseRelease(name)).length > 0)
  const before = (release) => RELEASES.slice(0, RELEASES.indexOf(release))
  const firstReleases = {
    '2.2.0': '4.5',
    '3.0.0': '4.6',
    '3.1.0': '4.6',
    '3.2.0': '4.7',
    '3.3.0': '4.13',
    '3.4.0': '4.13',
    '3.5.0': '4.19',
  }
  for (const [spec, first] of Object.entries(firstReleases))
    t.strictSame(refusing(manifestOf(ignition(spec))), before(first), spec)
  t.strictSame(refusing(manifestOf(ignition('3.6.0'))), [], 'reading finds what every release refuses')
  t.strictSame(refusing(manifestOf(undefined, { kernelType: '64k-pages' })), before('4.15'))
  t.strictSame(refusing(manifestOf(undefined, { extensions: ['wasm'] })), [...before('4.14'), '4.22', '5.0'])

  const tooNew = manifestOf(ignition('3.5.0'), { extensions: ['two-node-ha'] })
  t.strictSame(releaseRefusals(tooNew, undefined, undefined), [])
  t.strictSame(
    releaseRefusals(tooNew, undefined, parseRelease('4.18.3')).map(({ code, message, remedy }) => [
      code,
      message,
      remedy,
    ]),
    [
      [
        'operator-rejects',
        'the operator of OpenShift 4.18 rejects spec 3.5.0',
        'Use spec 3.4.0 or older, or upgrade to 4.19 first.',
      ],
      [
        'operator-rejects',
        'OpenShift 4.18 does not have the extension two-node-ha',
        'Remove it, or upgrade to 4.19 first.',
      ],
    ],
  )
})
