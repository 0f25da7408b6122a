import { parse, translate } from '../../dist/src/ignition/index.js'
import t from '../helpers/tap.js'
import { config, files, pathsOf } from './configs.js'

t.test('keys', async (t) => {
  t.strictSame(
    parse({ Ignition: { VERSION: '3.2.0' }, Storage: { files: [{ PATH: '/a' }] } }),
    { ok: true, config: config('3.2.0', files({ path: '/a' })), findings: [] },
    'in any case',
  )
  t.strictSame(
    pathsOf(parse(config('3.2.0', files({ path: '/a', mode: 420, Mode: 384 })))),
    ['storage.files.0.mode'],
    'but not in two',
  )

  const proto = translate(
    '{"ignition":{"version":"2.2.0"},"__proto__":{"passwd":{"users":[{"name":"a"}]}},' +
      '"systemd":{"constructor":{"prototype":{"a":1}}}}',
    '3.2',
  )
  t.strictSame(
    [proto.config, pathsOf(proto, 'warning'), {}.passwd],
    [config('3.2.0'), ['__proto__', 'systemd.constructor'], undefined],
    '__proto__ is an unknown key',
  )
  const users = ['__proto__', 'constructor', '__proto__'].map((name) => ({ name }))
  t.strictSame(
    translate(config('2.2.0', { passwd: { users } }), '3.2').config.passwd.users,
    users.slice(0, 2),
    'and a name like any other',
  )
})

const KERNEL_ARGUMENT_LIST =
  'In a MachineConfig, move the list to spec.kernelArguments, beside config. ' +
  'In an Ignition config of spec 3.3 or later, move it to kernelArguments.shouldExist.'

const said = ({ findings }) => findings.map(({ severity, path, remedy }) => `${severity} ${path}: ${remedy}`)
const units = (...list) => ({ systemd: { units: list } })

t.test('the remedy for a key that Ignition ignores says what was meant', async (t) => {
  const inContents = (more) => files({ path: '/a', contents: { source: 'data:,', ...more } })
  const rows = [
    [{ files: [{ path: '/a' }] }, 'files: Move it to storage.files.'],
    [{ units: [{ name: 'a.service' }] }, 'units: Move it to systemd.units.'],
    [{ storage: { units: [{}, {}] } }, 'storage.units: Move it to systemd.units.'],
    [{ storage: units({}) }, 'storage.systemd: Move it to systemd, beside storage and not below it.'],
    [files({ path: '/a', source: 'data:,' }), 'storage.files.0.source: Move it to storage.files.contents.source.'],
    [
      inContents({ mode: 420 }),
      'storage.files.0.contents.mode: Move it to storage.files.mode, beside contents and not below it.',
    ],
    [
      inContents({ inline: 'a' }),
      'storage.files.0.contents.inline: This is Butane syntax. ' +
        'Run the file through butane, or give the data as a data: URL in source.',
    ],
    [
      files({ path: '/a', filesystem: 'root' }),
      'storage.files.0.filesystem: Remove it: spec 3 finds the filesystem by path.',
    ],
    [
      { passwd: { users: [{ name: 'a', ssh_authorized_keys: ['k'] }] } },
      'passwd.users.0.ssh_authorized_keys: Write sshAuthorizedKeys.',
    ],
    [units({ name: 'a.service', enable: true }), 'systemd.units.0.enable: Write enabled.'],
    [units({ name: 'a.service', content: '[A]' }), 'systemd.units.0.content: Write contents.'],
    [{ kernelArguments: { shouldExist: ['a'] } }, 'kernelArguments: Use spec 3.3.0, or remove it.'],
    [{ kernelArguments: ['a'] }, `kernelArguments: ${KERNEL_ARGUMENT_LIST}`],
    [{ extensions: ['a'] }, 'extensions: Move it to spec.extensions of the MachineConfig, beside config.'],
    [{ colour: 'red' }, 'colour: Correct the field or remove it.'],
  ]
  for (const [sections, expected] of rows) t.strictSame(said(parse(config('3.2.0', sections))), [`warning ${expected}`])
  t.strictSame(said(parse(config('2.2.0', { kernelArguments: ['a'] }))), [
    `warning kernelArguments: ${KERNEL_ARGUMENT_LIST}`,
  ])
})

t.test('so does the remedy for a value of the wrong type', async (t) => {
  const rows = [
    [{ kernelArguments: ['a'] }, `kernelArguments: ${KERNEL_ARGUMENT_LIST}`],
    [
      files({ path: '/a', append: true }),
      'storage.files.0.append: In spec 3, append is a list of sources, as in append: [{source: "data:,text"}].',
    ],
    [
      files({ path: '/a', mode: '0644' }),
      'storage.files.0.mode: Write it as a whole number without quotes, as in mode: 0644 (YAML) or "mode": 420 (JSON).',
    ],
    [units({ name: 'a.service', contents: 1 }), 'systemd.units.0.contents: Write it as text, in quotes.'],
  ]
  for (const [sections, expected] of rows) t.strictSame(said(parse(config('3.4.0', sections))), [`error ${expected}`])
})

t.test("a pointer config that has the other major's name for its children is an error", async (t) => {
  const pointer = (version, key) => config(version, {}, { config: { [key]: [{ source: 'https://a.example.test/a' }] } })
  t.strictSame(said(translate(pointer('3.2.0', 'append'), '3.4')), [
    'error ignition.config.append: Write ignition.config.merge: append is its name in spec 2.',
  ])
  t.strictSame(said(translate(pointer('2.2.0', 'merge'), '3.4')), [
    'error ignition.config.merge: Write ignition.config.append: merge is its name in spec 3.',
  ])
})

t.test('a size in sectors is given in MiB', async (t) => {
  const sized = (partition) =>
    config('2.2.0', { storage: { disks: [{ device: '/dev/sdb', partitions: [{ number: 1, ...partition }] }] } })
  const advice = (key, written) =>
    `error storage.disks.0.partitions.0.${key}: The ${key} is in sectors, whose size depends on the disk. ` +
    `With 512-byte sectors, write ${written}, in spec 2.3 or later.`
  const errors = (input) => said(translate(input, '3.2')).filter((line) => line.startsWith('error'))
  t.strictSame(errors(sized({ size: 2097152 })), [advice('size', 'sizeMiB: 1024')])
  t.strictSame(errors(sized({ size: 2049, start: 2048 })), [
    advice('size', 'sizeMiB: 2, which is rounded up'),
    advice('start', 'startMiB: 1'),
  ])
})

t.test('a file of another format is named, and gets no advice to add a version', async (t) => {
  const rows = [
    [{ ignitionVersion: 1, systemd: { units: [] } }, 'this is an Ignition config of spec 1, which cannot be read'],
    [{ passwd: { users: [{ name: 'core', ssh_authorized_keys: ['k'] }] } }, 'this is a Container Linux Config'],
    [files({ path: '/a', contents: { inline: 'a' } }), 'this is a Container Linux Config'],
    [{ variant: 'openshift', version: '4.20.0' }, 'this is a Butane config'],
    [{ resources: ['a.yaml'] }, 'this is a kustomization'],
    [{ write_files: [] }, 'this is a cloud-config'],
  ]
  for (const [input, message] of rows) {
    const { findings } = parse(input)
    t.strictSame(
      findings.map((found) => [found.severity, found.message, found.remedy.includes('version')]),
      [['error', message, false]],
    )
  }
  t.strictSame(said(parse(files({ path: '/a' }))), [
    'error ignition.version: Write the whole version, as in version: "3.2.0".',
  ])
})
