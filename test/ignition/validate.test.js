import { createHash } from 'node:crypto'
import { gzipSync } from 'node:zlib'
import { parse, READABLE_SPECS, translate } from '../../dist/src/ignition/index.js'
import t from '../helpers/tap.js'
import { base64Url, config, files, pathsOf } from './configs.js'

t.test('fields', async (t) => {
  const partitions = (...list) => ({ storage: { disks: [{ device: '/dev/vdb', partitions: list }] } })
  const luks = (rest) => ({ storage: { luks: [{ name: 'a', device: '/dev/vdb', ...rest }] } })
  const root = { filesystem: 'root', path: '/a' }
  const rows = [
    ['2.2.0', files({ path: '/a' }), 'storage.files.0.filesystem'],
    ['2.2.0', files({ ...root, path: '//a/' }, root)],
    ['2.2.0', files({ ...root, append: true, overwrite: true }), 'storage.files.0.overwrite'],
    ['2.1.0', files({ ...root, append: true, overwrite: true })],
    ['2.0.0', files({ ...root, contents: { source: 's3://bucket/a' } }), 'storage.files.0.contents.source'],
    ['2.0.0', { passwd: { groups: [{ name: 'a', gid: -1 }] } }, 'passwd.groups.0.gid'],
    ['2.2.0', { passwd: { users: [{ name: 'a', uid: 0, create: {} }] } }, 'passwd.users.0.uid'],
    ['2.2.0', { storage: { filesystems: [{ name: 'a' }] } }, 'storage.filesystems.0'],
    ['2.2.0', { networkd: { units: [{ name: 'a.service' }] } }, 'networkd.units.0.name'],
    ['2.2.0', partitions({ start: 1 }), 'storage.disks.0.partitions.0.start'],
    ['2.3.0', partitions({ size: 2048 }, { sizeMiB: 1 }), 'storage.disks.0.partitions'],
    ['2.3.0', partitions({ number: 1, shouldExist: false }, { label: 'a' }), 'storage.disks.0.partitions'],
    ['2.2.0', partitions({ guid: 'a' }), 'storage.disks.0.partitions.0.guid'],
    ['2.2.0', partitions({ number: 1 }, { number: 1 }), 'storage.disks.0.partitions.1.number'],
    ['3.2.0', partitions({ number: 1, label: 'a', shouldExist: false }), 'storage.disks.0.partitions.0'],
    [
      '2.2.0',
      {
        storage: { filesystems: [{ mount: { device: '/dev/vdb', format: 'xfs', create: {}, wipeFilesystem: true } }] },
      },
      'storage.filesystems.0.mount.create',
    ],
    [
      '2.4.0',
      files({ ...root, contents: { source: 'https://a.example.test', httpHeaders: [{ name: 'A' }, { name: 'A' }] } }),
      'storage.files.0.contents.httpHeaders.1',
    ],
    [
      '3.2.0',
      files({ path: '/a', contents: { verification: { hash: `sha256-${'0'.repeat(64)}` } } }),
      'storage.files.0.contents.verification.hash',
    ],
    ['3.2.0', { storage: { links: [{ path: '/a' }] } }, 'storage.links.0.target'],
    ['3.2.0', luks({ clevis: { tpm2: true, custom: { pin: 'tpm2', config: '{}' } } }), 'storage.luks.0.clevis'],
    [
      '3.4.0',
      luks({ clevis: { tang: [{ url: 'https://tang.example.test', thumbprint: 'a', advertisement: '{' }] } }),
      'storage.luks.0.clevis.tang.0.advertisement',
    ],
    ['3.2.0', partitions({}), 'storage.disks.0.partitions.0'],
    [
      '3.2.0',
      partitions({ number: 1, startMiB: 1, sizeMiB: 4 }, { number: 2, startMiB: 4, sizeMiB: 1 }),
      'storage.disks.0.partitions.1',
    ],
    ['3.2.0', partitions({ number: 1, startMiB: 1, sizeMiB: 4 }, { number: 2, startMiB: 5, sizeMiB: 1 })],
    ['3.2.0', files({ path: '/a/' }), 'storage.files.0.path'],
    ['3.2.0', files({ path: '/a'.repeat(3000) }), 'storage.files.0.path'],
    ['3.2.0', files({ path: '/a', mode: '0644' }), 'storage.files.0.mode'],
    ['3.2.0', files({ path: '/a', mode: null, contents: null })],
    ['3.2.0', files({ path: '/a', overwrite: true }), 'storage.files.0.overwrite'],
    ['3.2.0', files({ path: '/a', user: { id: 0, name: 'root' } }), 'storage.files.0.user'],
    [
      '3.2.0',
      files({ path: '/a', contents: { source: 'data:,', httpHeaders: [{ name: 'A' }] } }),
      'storage.files.0.contents.httpHeaders',
    ],
    [
      '3.2.0',
      {
        ...files({ path: '/etc/systemd/system/a.service' }),
        systemd: { units: [{ name: 'a.service', contents: '[Unit]' }] },
      },
      'storage.files.0.path',
    ],
    ['3.2.0', { storage: { directories: [{ path: '/a' }], links: [{ path: '/a', target: '/b' }] } }, 'storage.links.0'],
    [
      '3.2.0',
      { storage: { filesystems: [{ device: '/dev/vdb', format: 'xfs', label: 'thirteen-long' }] } },
      'storage.filesystems.0.label',
    ],
    [
      '3.2.0',
      { storage: { raid: [{ name: 'a', level: 'raid0', devices: ['/dev/vdb'], spares: 1 }] } },
      'storage.raid.0.spares',
    ],
    [
      '3.2.0',
      { passwd: { users: [{ name: 'a', sshAuthorizedKeys: ['k', 'k'] }] } },
      'passwd.users.0.sshAuthorizedKeys.1',
    ],
    [
      '3.2.0',
      luks({ clevis: { tang: [{ url: 'https://tang.example.test' }] } }),
      'storage.luks.0.clevis.tang.0.thumbprint',
    ],
    ['3.5.0', luks({ cex: { enabled: true }, clevis: { tpm2: true } }), 'storage.luks.0.cex'],
    ['3.3.0', { kernelArguments: { shouldExist: ['a'], shouldNotExist: ['a'] } }, 'kernelArguments.shouldNotExist.0'],
    [
      '3.0.0',
      config('3.0.0', {}, { security: { tls: { certificateAuthorities: [{}] } } }),
      'ignition.security.tls.certificateAuthorities.0.source',
    ],
    ...['3.2', '3.7.0', '3.2.0-experimental', '1.0.0', 3, undefined].map((version) => [
      version,
      {},
      'ignition.version',
    ]),
  ]
  for (const [version, rest, path] of rows)
    t.strictSame(
      pathsOf(parse(config(version, rest))),
      path ? [path] : [],
      JSON.stringify([version, rest]).slice(0, 120),
    )
})

t.test('sources and unit text', async (t) => {
  const withSource = (source) => files({ path: '/a', contents: { source } })
  const withText = (contents) => ({ systemd: { units: [{ name: 'a.service', contents }] } })
  const rows = [
    [
      withSource,
      true,
      [
        '',
        'data:,',
        'data:,%FF+',
        'data:text/plain;charset=utf-8;base64,YQ==',
        'https://[::1]:8443/a b',
        'arn:aws:s3:::bucket/a',
      ],
    ],
    [
      withSource,
      false,
      [
        'data:,a b',
        'data:,%',
        'data:;base64,YQ',
        'data:;base64,YQ ==',
        'data:plain,a',
        '/a',
        'ftp://a/b',
        'http://%zz/a',
        'http://a:b/',
        's3://a/b?versionId=',
        'oem:///a',
      ],
    ],
    [withText, true, ['', 'before\n[Unit]\n# c\nA=b \\\n  c\n', '\uFEFF[Unit]\r\nA=b\r\n', '[Unit\nA=b\n[Install]\n']],
    [
      withText,
      false,
      ['[Unit]\nA\n', '[Unit] a\n', '[Unit\nA=b\n', '[Unit]\n\uFEFF', `[Unit]\nA=${'b'.repeat(3000)}\n`],
    ],
  ]
  for (const [wrap, ok, values] of rows)
    for (const value of values) t.equal(parse(config('3.4.0', wrap(value))).ok, ok, JSON.stringify(value.slice(0, 60)))
})

t.test('a config that is no mapping, and an enabled unit that cannot be', async (t) => {
  t.strictSame(
    parse([]).findings.map(({ message }) => message),
    ['an Ignition config must be a mapping'],
  )
  const units = [{ name: 'a.service', enabled: true, contents: '[Service]' }]
  t.strictSame(pathsOf(parse(config('3.2.0', { systemd: { units } })), 'warning'), ['systemd.units.0.contents'])
})

t.test('all findings come at once', async (t) => {
  const result = parse(
    config('3.2.0', {
      ...files({ path: 'a', mode: 'b' }, { path: '/b', mode: 644, owner: 'c' }),
      systemd: { units: [{ name: 'a' }] },
    }),
  )
  t.strictSame(pathsOf(result), ['storage.files.0.mode', 'storage.files.0.path', 'systemd.units.0.name'])
  t.strictSame(pathsOf(result, 'warning'), ['storage.files.1.owner', 'storage.files.1.mode'])
})

t.test('no finding holds the contents of a config', async (t) => {
  const secret = 'hunter2 secret'
  const inputs = [
    `{"a": ${secret}}`,
    config(secret),
    config('3.2.0', {
      [secret]: 1,
      storage: secret,
      passwd: { users: [{ name: 'a', passwordHash: [secret], sshAuthorizedKeys: [secret, secret] }] },
    }),
    config('3.2.0', { systemd: { units: [{ name: 'a.service', contents: `[Unit]\n${secret}` }] } }),
    config(
      '3.2.0',
      files({
        path: '/a',
        mode: secret,
        contents: { source: `data:,${secret}`, compression: secret, verification: { hash: secret } },
      }),
    ),
    config(
      '3.2.0',
      files({
        path: '/a',
        contents: { source: 'https://a:hunter2@files.example.test/a', httpHeaders: [{ name: 'A', value: secret }] },
      }),
    ),
    config('3.2.0', files({ path: '/a', contents: { source: 'data:,hunter2', compression: 'gzip' } })),
    config('3.2.0', {}, { config: { merge: [{ source: 'data:,hunter2' }] } }),
    config('3.2.0', {}, { proxy: { httpProxy: secret } }),
  ]
  for (const input of inputs) {
    const { ok, findings } = translate(input, '2.2')
    t.notOk(ok)
    t.notMatch(JSON.stringify(findings), /hunter2/)
  }
})

t.test('inline data that would end the boot is an error in every spec', async (t) => {
  const packed = gzipSync('a')
  const hashOf = (bytes) => ({ hash: `sha512-${createHash('sha512').update(bytes).digest('hex')}` })
  const gzip = (bytes, more) => ({ source: base64Url(bytes), compression: 'gzip', ...more })
  const rows = [
    ['gzip', gzip(packed, { verification: hashOf('a') })],
    ['two gzip members', gzip(Buffer.concat([packed, packed]), { verification: hashOf('aa') })],
    ['plain text', gzip('a'), 'compression'],
    ['nothing', gzip(''), 'compression'],
    ['cut gzip', gzip(packed.subarray(0, -1)), 'compression'],
    ['padded gzip', gzip(Buffer.concat([packed, Buffer.alloc(16)])), 'compression'],
    ['the hash of the packed bytes', gzip(packed, { verification: hashOf(packed) }), 'verification.hash'],
    ['a stale hash', { source: 'data:,b', verification: hashOf('a') }, 'verification.hash'],
  ]
  for (const [name, contents, field] of rows) {
    const pathsIn = (spec) => {
      const file = { path: '/a', contents, ...(spec.startsWith('2.') && { filesystem: 'root' }) }
      return pathsOf(parse(config(spec, files(file))))
    }
    const expected = field ? [`storage.files.0.contents.${field}`] : []
    t.strictSame(
      READABLE_SPECS.map(pathsIn),
      READABLE_SPECS.map(() => expected),
      name,
    )
  }
  const luks = { name: 'a', device: '/dev/vdb', keyFile: gzip('a') }
  const ignition = { config: { merge: [gzip('a')] }, security: { tls: { certificateAuthorities: [gzip('a')] } } }
  const everywhere = config(
    '3.2.0',
    { storage: { luks: [luks], files: [{ path: '/a', append: [gzip('a')] }] } },
    ignition,
  )
  t.strictSame(pathsOf(parse(everywhere)), [
    'ignition.config.merge.0.compression',
    'ignition.security.tls.certificateAuthorities.0.compression',
    'storage.luks.0.keyFile.compression',
    'storage.files.0.append.0.compression',
  ])
})
