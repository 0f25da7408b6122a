// The wording of disk findings, and the rules that need no boot. disk-cases.test.js has those that were booted.
import { directoryOnRhcos, pathOnRhcos } from '../../dist/src/ignition/paths.js'
import { translate } from '../../dist/src/ignition/index.js'
import t from '../helpers/tap.js'
import { CASES, translateCase } from '../vm/cases.js'

const caseNamed = (name) => CASES.find((given) => given.name === name)
const withStorage = (version, storage, rest) => ({ ignition: { version }, storage, ...rest })
const named = (name, device, more) => ({ name, mount: { device, format: 'xfs', ...more } })
const file2 = (filesystem, path, more) => ({ filesystem, path, mode: 0o644, contents: { source: 'data:,a' }, ...more })

const pathsOf = (severity, { findings }) =>
  findings.filter((found) => found.severity === severity).map(({ path }) => path)

t.test('a refusal names the partition, the field, the safe way and the flag', async (t) => {
  const given = caseNamed('up-sizemib-larger-wipe-entry')
  const found = {
    path: 'storage.disks.0.partitions.0.wipePartitionEntry',
    message:
      'partition 1 of /dev/vda: ' +
      'spec 3 can move or resize an existing partition that spec 2 keeps, which destroys its data',
  }
  const remedy = 'Remove wipePartitionEntry, which keeps an existing partition.'

  t.strictSame(translateCase(given).findings, [
    {
      ...found,
      severity: 'error',
      code: 'untranslatable',
      remedy: `${remedy} If the disks are blank, pass --assume-blank-disks, which can wipe one that is not.`,
    },
  ])
  t.strictSame(translateCase(given, { assumeBlankDisks: true }).findings, [
    { ...found, severity: 'note', code: 'depends-on-image', remedy, subjects: ['partition 1 of /dev/vda'] },
  ])
})

t.test('for blank disks, each refusal to lose data is a note at the same place', async (t) => {
  for (const given of CASES.filter(({ machine }) => machine === 'loses data')) {
    const assumed = translateCase(given, { assumeBlankDisks: true })
    const notes = pathsOf('note', assumed)
    const withoutNote = pathsOf('error', translateCase(given)).filter((path) => !notes.includes(path))
    t.strictSame({ errors: pathsOf('error', assumed), withoutNote }, { errors: [], withoutNote: [] }, given.name)
  }
})

t.test('each remedy for a partition gives a config that translates', async (t) => {
  const translates = (version, to, disk, filesystem) => {
    const storage = { disks: [{ device: '/dev/vda', ...disk }], filesystems: filesystem && [filesystem] }
    return translate(withStorage(version, storage), to).ok
  }
  const partition = { number: 1, label: 'data', sizeMiB: 200 }
  const replaced = { ...partition, wipePartitionEntry: true }
  t.equal(translates('2.3.0', '3.2', { partitions: [replaced] }), false)
  t.equal(translates('2.3.0', '3.2', { partitions: [partition] }), true)
  t.equal(translates('2.3.0', '3.2', { partitions: [replaced], wipeTable: true }), true)

  const reused = { device: '/dev/disk/by-partlabel/data', format: 'xfs' }
  const wiped = { ...reused, wipeFilesystem: true }
  t.equal(translates('3.2.0', '2.4', { partitions: [partition] }, wiped), false)
  t.equal(translates('3.2.0', '2.4', { partitions: [{ label: 'data', sizeMiB: 200 }] }, wiped), true)
  t.equal(translates('3.2.0', '2.4', { partitions: [partition], wipeTable: true }, wiped), true)
  t.equal(translates('3.2.0', '2.4', { partitions: [partition] }, reused), true)
  t.equal(translates('3.2.0', '2.4', { partitions: [{ number: 1, label: 'data' }] }, wiped), true)
})

t.test('within one spec, partitions stay as they are written', async (t) => {
  const rows = [
    ['2.2.0', [{ number: 1 }, { number: 2, start: 0, size: 0 }, { number: 3, start: 2048, size: 4096 }]],
    ['2.4.0', [{ number: 1, size: 0, wipePartitionEntry: true }, { number: 2, start: 0, size: 4096 }, { number: 3 }]],
    ['2.4.0', [{ number: 1, sizeMiB: 0, wipePartitionEntry: true }]],
    ['3.2.0', [{ number: 1, sizeMiB: 0, wipePartitionEntry: true }]],
  ]
  for (const [version, partitions] of rows) {
    const input = withStorage(version, { disks: [{ device: '/dev/vda', partitions }] })
    const result = translate(input, version)
    t.strictSame([result.config, pathsOf('note', result)], [input, []])
  }
})

t.test("RHCOS's links are resolved by whole segments, and not in an entry's last", async (t) => {
  const paths = ['/opt', '/opt/a', '/optional/a', '/root/.ssh/a', '/usr/local', '/usr/local/bin/a', '/usr/a']
  t.strictSame(
    paths.map((path) => [pathOnRhcos(path), directoryOnRhcos(path)]),
    [
      ['/opt', '/var/opt'],
      ['/var/opt/a', '/var/opt/a'],
      ['/optional/a', '/optional/a'],
      ['/var/roothome/.ssh/a', '/var/roothome/.ssh/a'],
      ['/usr/local', '/var/usrlocal'],
      ['/var/usrlocal/bin/a', '/var/usrlocal/bin/a'],
      ['/usr/a', '/usr/a'],
    ],
  )
})

t.test('mount points survive the way down and up again', async (t) => {
  const { input } = caseNamed('down-nested-mounts')
  const down = translate(input, '2.4').config
  const up = translate(down, '3.2', { fsMap: { '/var': '/var', '/var/log': '/var/log' } })
  t.strictSame(up.config.storage.filesystems, input.storage.filesystems)
  t.strictSame([up.config.storage.directories, pathsOf('note', up)], [undefined, []])
})

t.test('going up, an entry that cannot reach its filesystem is refused even for blank disks', async (t) => {
  const filesystems = [named('a', '/dev/vda'), named('b', '/dev/vdb'), named('swap', '/dev/vdc', { format: 'swap' })]
  const rows = [
    [{ a: '/var' }, { files: [file2('root', '/var/a')] }, 'storage.files.0.path'],
    [{ a: '/var', b: '/var' }, { files: [file2('a', '/a')] }, 'storage.files.0.path'],
    [{ a: '/var', b: '/var/log' }, { files: [file2('a', '/log/a')] }, 'storage.files.0.path'],
    [{ a: '/var' }, { directories: [{ filesystem: 'root', path: '/var', mode: 0o700 }] }, 'storage.directories.0.path'],
    [{ a: '/var/lib/a' }, { files: [file2('root', '/var/lib')] }, 'storage.files.0'],
    [{ a: '/var/opt/a/b' }, { links: [{ filesystem: 'root', path: '/opt/a', target: 'c' }] }, 'storage.links.0'],
    [{ swap: '/var/swap' }, { files: [file2('swap', '/a')] }, 'storage.files.0.filesystem'],
    [{}, { files: [file2('a', '/a')] }, 'storage.files.0.filesystem'],
  ]
  for (const [fsMap, entries, path] of rows) {
    const input = withStorage('2.2.0', { filesystems, ...entries })
    t.strictSame(pathsOf('error', translate(input, '3.2', { fsMap, assumeBlankDisks: true })), [path])
  }
})

t.test('going up through a link, only an entry that overwrites is refused', async (t) => {
  const severityOf = (more) => {
    const input = withStorage('2.2.0', {
      filesystems: [named('var', '/dev/vdb')],
      files: [file2('root', '/opt/a', more)],
    })
    const { findings } = translate(input, '3.2', { fsMap: { var: '/var' } })
    return findings.find(({ path }) => path === 'storage.files.0.path').severity
  }
  const entries = [{}, { overwrite: true }, { overwrite: false }, { append: true }]
  t.strictSame(entries.map(severityOf), ['error', 'error', 'note', 'note'])
})

t.test('going down', async (t) => {
  const filesystems = [{ device: '/dev/vdb', format: 'xfs', path: '/var/lib/data' }]
  const directories = [{ path: '/var/lib', mode: 0o755, overwrite: true }]
  const aboveMount = translate(withStorage('3.2.0', { filesystems, directories }), '2.2')
  t.strictSame(pathsOf('error', aboveMount), ['storage.directories.0'], 'overwriting above a mount is refused')

  const belowLink = translate(withStorage('3.2.0', { filesystems: [{ ...filesystems[0], path: '/opt/a' }] }), '2.2')
  t.strictSame([belowLink.ok, new Set(pathsOf('note', belowLink))], [true, new Set(['storage.filesystems.0.path'])])

  const files = ['/var/opt/a', '/opt/a'].map((path) => ({ path, mode: 0o644, contents: { source: 'data:,a' } }))
  t.strictSame(pathsOf('note', translate(withStorage('3.2.0', { files }), '2.2')), ['storage.files.1'])
})

t.test('a home that a mount hides is noted, also behind a link', async (t) => {
  const users = [{ name: 'core' }, { name: 'root' }, { name: 'a', homeDir: '/srv/a' }, { name: 'b', homeDir: '/b' }]
  const notedWithMountAt = (path) => {
    const storage = { filesystems: [{ device: '/dev/vdb', format: 'xfs', path }] }
    const { findings } = translate(withStorage('3.2.0', storage, { passwd: { users } }), '2.2')
    return findings.find((found) => found.path.startsWith('passwd'))?.subjects
  }
  t.strictSame(notedWithMountAt('/var'), ['user core', 'user root', 'user a'])
  t.strictSame(notedWithMountAt('/var/home'), ['user core'])
  t.equal(notedWithMountAt('/var/log'), undefined)
})

t.test('going down, SSH keys reach the filesystem that is mounted over them', async (t) => {
  const down = (path, user, links) => {
    const storage = { filesystems: [{ device: '/dev/vdb', format: 'xfs', path }], links }
    const passwd = { users: [{ sshAuthorizedKeys: ['a', 'b'], ...user }] }
    return translate(withStorage('3.2.0', storage, { passwd }), '2.2')
  }
  const rows = [
    ['/var', { name: 'core' }, '/home/core/.ssh/authorized_keys', { name: 'core' }],
    ['/var', { name: 'root' }, '/roothome/.ssh/authorized_keys', { name: 'root' }],
    ['/var', { name: 'a', homeDir: '/srv/a', primaryGroup: '10' }, '/srv/a/.ssh/authorized_keys', { id: 10 }],
    ['/home', { name: 'a', primaryGroup: 'wheel' }, '/a/.ssh/authorized_keys', { name: 'wheel' }],
    ['/var/home/a', { name: 'a', noUserGroup: true }, '/.ssh/authorized_keys'],
    ['/var/home/core/.ssh', { name: 'core' }, '/authorized_keys', { name: 'core' }],
  ]
  for (const [filesystem, user, path, group] of rows) {
    const owners = { user: { name: user.name }, ...(group && { group }) }
    const file = { filesystem, path, mode: 0o600, ...owners, append: true, contents: { source: 'data:,%0Aa%0Ab%0A' } }
    t.strictSame(down(filesystem, user).config.storage.files, [file])
  }
  t.equal(down('/var/log', { name: 'core' }).config.storage.files, undefined)
  t.equal(down('/var', { name: 'core', sshAuthorizedKeys: [] }).config.storage.files, undefined)
  const linked = down('/var', { name: 'core' }, [{ path: '/home/core/.ssh', target: 'keys' }])
  t.strictSame(pathsOf('error', linked), ['passwd.users.0.sshAuthorizedKeys'])
})

t.test('going down, no reused filesystem is overwritten after a link of RHCOS has stopped spec 3', async (t) => {
  const data = { device: '/dev/vdb', format: 'xfs', path: '/data' }
  const file = (path) => ({ path, overwrite: true, contents: { source: 'data:,a' } })
  const refused = (storage) => pathsOf('error', translate(withStorage('3.2.0', storage), '2.2'))
  const filesystems = [data, { device: '/dev/vdc', format: 'xfs', path: '/opt/a' }]
  t.strictSame(refused({ filesystems, files: [file('/data/a')] }), ['storage.filesystems.1.path'])
  const files = ['/var/opt/a', '/opt/a', '/data/a'].map(file)
  t.strictSame(refused({ filesystems: [data], files }), ['storage.files.1'])
})

t.test('units and accounts that spec 3 writes below a mount are refused', async (t) => {
  const storage = { filesystems: [{ device: '/dev/vdb', format: 'xfs', path: '/etc' }] }
  const rest = {
    systemd: { units: [{ name: 'a.service', enabled: true }] },
    passwd: { users: [{ name: 'a' }], groups: [{ name: 'a' }] },
  }
  const refused = pathsOf('error', translate(withStorage('3.2.0', storage, rest), '2.2'))
  t.strictSame(refused, ['systemd.units.0', 'passwd.groups.0', 'passwd.users.0'])
})

t.test('spec 3 cannot choose the root filesystem', async (t) => {
  const withRoot = (root) => translate(withStorage('2.2.0', { filesystems: [root] }), '3.2')
  t.strictSame(pathsOf('note', withRoot(named('root', '/dev/vdb'))), ['storage.filesystems.0'])
  t.strictSame(pathsOf('error', withRoot({ name: 'root', path: '/elsewhere' })), ['storage.filesystems.0.path'])
  t.strictSame(withRoot({ name: 'root', path: '/sysroot' }).findings, [])
})
