import { readFileSync } from 'node:fs'
import { merge, parse, translate } from '../../dist/src/ignition/index.js'
import t from '../helpers/tap.js'
import { cases } from './cases.js'

const at = (value, path) => path.split('.').reduce((inner, key) => inner?.[key], value)
const config = (version, rest = {}, ignition = {}) => ({ ignition: { version, ...ignition }, ...rest })
const errorsOf = ({ findings }) => findings.filter(({ severity }) => severity === 'error')
const brief = ({ code, path, needs }) => `${code} ${path}${needs ? ` needs ${needs}` : ''}`

t.test('cases', async (t) => {
  for (const { name, config: input, to, fsMap, expect, fields = {}, path, output, findings } of cases) {
    const before = JSON.stringify(input)
    const result = translate(input, to, { fsMap })
    const found = result.findings.filter(({ severity }) => severity !== 'change').map(brief)
    t.strictSame(
      { output: result.config, findings: found, input: JSON.stringify(input) },
      { output, findings, input: before },
      name,
    )
    for (const [field, value] of Object.entries(fields))
      t.strictSame(at(result.config, field), value, `${name}: ${field}`)
    if (!path) continue
    const codes = expect === 'invalid' ? ['invalid-field'] : ['untranslatable', 'needs-fs-map']
    t.ok(
      !result.ok && errorsOf(result).some((error) => error.path === path && codes.includes(error.code)),
      `${name}: names ${path}`,
    )
  }
})

t.test('notes', async (t) => {
  const file = { filesystem: 'root', path: '/etc/a' }
  const link = { path: '/etc/a', overwrite: true }
  const disk = { device: '/dev/vdb', partitions: [{ number: 1 }] }
  const rows = [
    ['2.2.0', { storage: { files: [{ ...file, append: true }] } }, 'storage.files.0', /when the file exists/],
    ['2.2.0', { storage: { files: [{ ...file, append: true, mode: 420 }] } }],
    ['2.2.0', { storage: { files: [{ ...file, path: '/etc/a/' }] } }, 'storage.files.0.path', /not a link/],
    ['2.2.0', { storage: { directories: [{ ...file, mode: 448 }] } }, 'storage.directories.0', /parents exist/],
    ['2.2.0', { storage: { directories: [{ ...file, mode: 493 }] } }],
    [
      '2.2.0',
      { storage: { filesystems: [{ name: 'a', mount: { device: '/dev/vdb', format: 'xfs', create: {} } }] } },
      'storage.filesystems.0.mount.create',
      /device is empty/,
    ],
    [
      '2.2.0',
      { storage: { filesystems: [{ name: 'root', mount: { device: '/dev/vdb', format: 'xfs' } }] } },
      'storage.filesystems.0',
      /boots from/,
    ],
    ['2.2.0', { passwd: { users: [{ name: 'a' }, { name: 'a', uid: 1500 }] } }, 'passwd.users.1', /user exists/],
    [
      '2.2.0',
      { passwd: { users: [{ name: 'a' }, { name: 'b' }, { name: 'a', groups: ['b'] }] } },
      'passwd.users.2',
      /exist by then/,
    ],
    [
      '2.2.0',
      { systemd: { units: [{ name: 'a.service', enabled: false }, { name: 'a.service' }] } },
      'systemd.units.0.enabled',
      /^a\.service: .* the image has none$/,
    ],
    ['3.2.0', { storage: { files: [{ path: '/etc/a' }] } }, 'storage.files.0', /file is new/],
    ['3.2.0', { storage: { directories: [{ path: '/etc/a' }] } }, 'storage.directories.0', /directory is new/],
    ['3.2.0', { storage: { links: [{ path: '/etc/a', target: '/b' }] } }, 'storage.links.0', /link is new/],
    ['3.2.0', { storage: { links: [{ ...link, target: 'b' }] } }, 'storage.links.0', /owner of its target/],
    ['3.2.0', { storage: { links: [{ ...link, target: '/b' }] } }],
    ['3.2.0', { storage: { disks: [disk] } }, 'storage.disks.0.partitions.0', /partition is new/],
    ['3.2.0', { storage: { disks: [{ ...disk, wipeTable: true }] } }],
    ['3.2.0', { passwd: { groups: [{ name: 'a' }] } }, 'passwd.groups.0', /group is new/],
    [
      '3.2.0',
      {
        passwd: { users: [{ name: 'a' }] },
        storage: { filesystems: [{ device: '/dev/vdb', format: 'xfs', path: '/var' }] },
      },
      'passwd.users.0',
      /not below a mount/,
    ],
    [
      '3.2.0',
      { systemd: { units: [{ name: 'a.service', mask: false }] } },
      'systemd.units.0.mask',
      /does not mask it$/,
    ],
    ['3.2.0', { systemd: { units: [{ name: 'a@b.service', enabled: true }] } }, 'systemd.units.0.enabled', /instance/],
  ]
  for (const [version, rest, path, message] of rows) {
    const { ok, findings } = translate(config(version, rest), version === '2.2.0' ? '3.2' : '2.2')
    const notes = findings.filter(({ severity }) => severity === 'note')
    t.strictSame([ok, notes.map((note) => note.path)], [true, path ? [path] : []], JSON.stringify([version, rest]))
    if (message) t.match(notes[0].message, message)
  }
})

t.test('a refusal says what would help', async (t) => {
  const named = config('2.2.0', { storage: { files: [{ filesystem: 'constructor', path: '/a' }] } })
  t.match(errorsOf(translate(named, '3.2')), [{ code: 'needs-fs-map', message: /--fs-map constructor=PATH/ }])
  const two = config('3.4.0', {
    kernelArguments: { shouldExist: ['nosmt'] },
    storage: { luks: [{ name: 'a', device: '/dev/vdb' }] },
  })
  t.strictSame(errorsOf(translate(two, '2.2')).map(brief), [
    'untranslatable kernelArguments needs 3.3.0',
    'untranslatable storage.luks needs 3.2.0',
  ])
  t.throws(() => translate(two, '2.1'), RangeError, "a spec that cannot be written is the caller's mistake")
})

t.test('merge', async (t) => {
  const source = (text) => ({ source: `data:,${text}` })
  const headers = (...httpHeaders) => ({
    storage: { files: [{ path: '/a', contents: { source: 'https://files.example.test/a', httpHeaders } }] },
  })
  const file2 = (mode) => ({ filesystem: 'root', path: '/a', mode })
  const rows = [
    [
      'entries merge field by field, and append lists join',
      '3.3.0',
      { storage: { files: [{ path: '/a', mode: 420, contents: source('a'), append: [source('b')] }, { path: '/b' }] } },
      { storage: { files: [{ path: '/c' }, { path: '/a', mode: 0, append: [source('b')] }] } },
      {
        storage: {
          files: [
            { path: '/a', mode: 0, contents: source('a'), append: [source('b'), source('b')] },
            { path: '/b' },
            { path: '/c' },
          ],
        },
      },
    ],
    [
      'a link takes the place of a file',
      '3.3.0',
      { storage: { files: [{ path: '/a' }] } },
      { storage: { links: [{ path: '/a', target: '/b' }] } },
      { storage: { links: [{ path: '/a', target: '/b' }] } },
    ],
    [
      'keys are a set',
      '3.3.0',
      { passwd: { users: [{ name: 'a', sshAuthorizedKeys: ['1', '2'] }] } },
      { passwd: { users: [{ name: 'a', sshAuthorizedKeys: ['3', '1'] }] } },
      { passwd: { users: [{ name: 'a', sshAuthorizedKeys: ['1', '2', '3'] }] } },
    ],
    [
      'a kernel argument changes lists',
      '3.3.0',
      { kernelArguments: { shouldExist: ['a', 'b'] } },
      { kernelArguments: { shouldNotExist: ['a'] } },
      { kernelArguments: { shouldExist: ['b'], shouldNotExist: ['a'] } },
    ],
    [
      'a header without a value removes one',
      '3.3.0',
      headers({ name: 'A', value: '1' }, { name: 'B', value: '2' }),
      headers({ name: 'A' }),
      headers({ name: 'B', value: '2' }),
    ],
    [
      'partitions go by number, else by label',
      '3.3.0',
      { storage: { disks: [{ device: '/dev/vdb', partitions: [{ number: 1, label: 'a' }, { label: 'b' }] }] } },
      {
        storage: {
          disks: [
            {
              device: '/dev/vdb',
              partitions: [
                { label: 'b', sizeMiB: 5 },
                { number: 1, label: 'c' },
              ],
            },
          ],
        },
      },
      {
        storage: {
          disks: [
            {
              device: '/dev/vdb',
              partitions: [
                { number: 1, label: 'c' },
                { label: 'b', sizeMiB: 5 },
              ],
            },
          ],
        },
      },
    ],
    [
      'spec 2 joins lists',
      '2.2.0',
      { storage: { files: [file2(420)] } },
      { storage: { files: [file2(384)] } },
      { storage: { files: [file2(420), file2(384)] } },
    ],
  ]
  for (const [name, version, parent, child, merged] of rows)
    t.strictSame(merge(config(version, parent), config(version, child)).config, config(version, merged), name)

  const setuid = merge(
    config('3.2.0', { storage: { files: [{ path: '/a', mode: 0o4755 }] } }),
    config('3.6.0', { storage: { files: [{ path: '/a' }] } }),
  )
  t.strictSame(
    setuid.config,
    config('3.6.0', { storage: { files: [{ path: '/a', mode: 0o755 }] } }),
    'the newer spec does not wake bits that the older ignores',
  )
  t.match(
    merge(config('2.2.0'), config('3.2.0')),
    { ok: false, findings: [{ object: 'child', path: 'ignition.version' }] },
    'majors do not mix',
  )
  t.match(merge('{', config('3.2.0')), { ok: false, findings: [{ object: 'parent', code: 'unreadable' }] })
})

t.test('the library', async (t) => {
  const text = JSON.stringify(config('3.2.0'))
  for (const input of [text, `\uFEFF${text}`, Buffer.from(text), JSON.parse(text)])
    t.strictSame(parse(input), { ok: true, config: config('3.2.0'), findings: [] })

  const dist = new URL('../../dist/', import.meta.url)
  const modules = new Set([new URL('src/ignition/index.js', dist).href])
  const packages = new Set()
  for (const module of modules) {
    for (const [, name] of readFileSync(new URL(module), 'utf8').matchAll(/(?:\bfrom |\bimport[ (])'([^']+)'/g)) {
      if (name.startsWith('.')) modules.add(new URL(name, module).href)
      else packages.add(name)
    }
  }
  t.strictSame(
    [...modules]
      .map((module) => module.slice(dist.href.length))
      .filter((path) => !/^(schemas|src\/(core|ignition))\//.test(path)),
    [],
    'imports no server code',
  )
  t.strictSame(
    packages,
    new Set(['node:buffer', 'node:crypto', 'node:path', 'node:zlib', 'semver', 'zod']),
    'and nothing that does I/O',
  )
})
