import { gzipSync } from 'node:zlib'
import { readState } from '../../dist/src/cluster/state.js'
import { compare } from '../../dist/src/diff/compare.js'
import { ignitionFileSide, manifestSide } from '../../dist/src/diff/side.js'
import { NO_OPTIONS } from '../../dist/src/ignition/context.js'
import { translate } from '../../dist/src/ignition/index.js'
import { objectsOfFiles } from '../../dist/src/sources/file-objects.js'
import { directory } from '../helpers/files.js'
import { base64, ignition, machineConfig, pool, textFile, withFiles } from '../helpers/manifests.js'
import { BEYOND_THE_OPERATOR, gzipped, rendererOf } from '../helpers/rendering.js'
import t from '../helpers/tap.js'

const asJson = (value) => JSON.parse(JSON.stringify(value))
const spec3 = (sections) => ignition('3.4.0', sections)
const withUser = (user) => spec3({ passwd: { users: [{ name: 'core', ...user }] } })
const withUnit = (unit) => spec3({ systemd: { units: [{ name: 'a.service', ...unit }] } })
const withPartitions = (...partitions) => spec3({ storage: { disks: [{ device: '/dev/vdb', partitions }] } })

async function changesOf(old, next, options) {
  const { pools } = await compare(ignitionFileSide(old), ignitionFileSide(next), {
    translation: NO_OPTIONS,
    disclosure: 'text',
    ...options,
  })
  return asJson(pools[0].changes)
}

/** Pool worker with one MachineConfig on each side. A side is the `spec` of that MachineConfig. */
async function poolDiff(old, next, options) {
  const sideOf = async ({ config, ...settings }) => {
    const files = { 'pool.yaml': pool('worker'), 'a.yaml': machineConfig('50-a', 'worker', config, settings) }
    return manifestSide(
      await readState(objectsOfFiles([]), (await rendererOf(directory(files), BEYOND_THE_OPERATOR)).current),
    )
  }
  const { pools } = await compare(await sideOf(old), await sideOf(next), {
    translation: NO_OPTIONS,
    disclosure: 'text',
    ...options,
  })
  return asJson(pools[0])
}

t.test('a changed line is a unified diff of the decoded file', async (t) => {
  const changes = await changesOf(
    withFiles(textFile('/etc/a', 'one\ntwo\n')),
    withFiles(textFile('/etc/a', 'one\n2\n')),
  )
  const contents = { lines: ['@@ -1,2 +1,2 @@', ' one', '-two', '+2'] }
  t.strictSame(changes, [{ kind: 'file', name: '/etc/a', change: 'changed', fields: [], contents }])
})

t.test('encoding, compression, order and written-out defaults are no difference', async (t) => {
  const packed = { source: `data:;base64,${gzipSync('one\n').toString('base64')}`, compression: 'gzip' }
  const plain = withFiles(textFile('/etc/a', 'one\n'), textFile('/etc/b', 'two\n'))
  const rewritten = withFiles(
    {
      path: '/etc/b',
      overwrite: false,
      user: { name: 'root' },
      contents: { source: `data:;base64,${base64('two\n')}` },
    },
    { path: '/etc/a', group: { id: 0 }, contents: packed },
  )
  t.strictSame(await changesOf(plain, rewritten), [])
  t.strictSame(await changesOf(plain, translate(plain, '2.2').config), [])
  t.strictSame(
    await changesOf(withUser({ sshAuthorizedKeys: ['a', 'b'] }), withUser({ sshAuthorizedKeys: ['b', 'a'] })),
    [],
  )
})

t.test('every other kind of change is named, with its field', async (t) => {
  const file = (more) => withFiles(textFile('/etc/a', 'one', more))
  const link = (target) => spec3({ storage: { links: [{ path: '/etc/l', target }] } })
  const folder = (mode) => spec3({ storage: { directories: [{ path: '/etc/d', mode }] } })
  const volume = (format) => spec3({ storage: { filesystems: [{ device: '/dev/vdb', format }] } })
  const raid = (...devices) => spec3({ storage: { raid: [{ name: 'md', level: 'raid0', devices }] } })
  const luks = (discard) => spec3({ storage: { luks: [{ name: 'data', device: '/dev/vdb', discard }] } })
  const booting = (...shouldExist) => spec3({ kernelArguments: { shouldExist } })
  const sectors = (size) =>
    ignition('2.2.0', { storage: { disks: [{ device: '/dev/vdb', partitions: [{ number: 1, size }] }] } })
  const remote = (source) => withFiles({ path: '/etc/a', contents: { source } })
  for (const [old, next, item, change] of [
    [file(), file({ mode: 0o755 }), 'file /etc/a', { field: 'mode', old: '0644', new: '0755' }],
    [file(), file({ user: { name: 'core' } }), 'file /etc/a', { field: 'user', old: 'root', new: 'core' }],
    [file(), file({ overwrite: true }), 'file /etc/a', { field: 'overwrite', new: true }],
    [
      remote('http://a/1'),
      remote('http://a/2'),
      'file /etc/a',
      { field: 'remote.0.source', old: 'http://a/1', new: 'http://a/2' },
    ],
    [link('/a'), link('/b'), 'link /etc/l', { field: 'target', old: '/a', new: '/b' }],
    [folder(undefined), folder(0o700), 'directory /etc/d', { field: 'mode', new: '0700' }],
    [withUnit({}), withUnit({ enabled: false }), 'unit a.service', { field: 'enabled', new: false }],
    [withUser({}), withUser({ groups: ['wheel'] }), 'user core', { field: 'groups', new: ['wheel'] }],
    [
      withPartitions({ number: 1, sizeMiB: 1 }),
      withPartitions({ number: 1, sizeMiB: 2 }),
      'partition /dev/vdb number 1',
      { field: 'sizeMiB', old: 1, new: 2 },
    ],
    [sectors(2048), sectors(4096), 'partition /dev/vdb number 1', { field: 'size', old: 2048, new: 4096 }],
    [volume('xfs'), volume('ext4'), 'filesystem /dev/vdb', { field: 'format', old: 'xfs', new: 'ext4' }],
    [raid('/a', '/b'), raid('/b', '/a'), 'RAID array md', { field: 'devices', old: ['/a', '/b'], new: ['/b', '/a'] }],
    [luks(false), luks(true), 'LUKS volume data', { field: 'discard', new: true }],
    [
      booting('console=a', 'console=b'),
      booting('console=b', 'console=a'),
      'settings of Ignition',
      { field: 'kernelArguments.shouldExist', old: ['console=a', 'console=b'], new: ['console=b', 'console=a'] },
    ],
  ]) {
    const changes = await changesOf(old, next)
    t.strictSame(
      changes.map(({ kind, name, fields }) => [`${kind} ${name}`, ...fields]),
      [[item, change]],
      `${item} ${change.field}`,
    )
  }
})

t.test('what only looks like order or a default is a difference', async (t) => {
  const booting = (line) => spec3({ kernelArguments: { shouldExist: [line] } })
  const folder = (more) => spec3({ storage: { directories: [{ path: '/var/home/core', ...more }] } })
  const appending = (more, ...sources) =>
    withFiles({ path: '/etc/a', append: sources.map((source) => ({ source })), ...more })
  const emptyDropIn = (mode) =>
    withFiles(textFile('/etc/systemd/system/a.service.d/b.conf', '', { overwrite: true, mode }))
  const [small, large] = [
    { number: 1, sizeMiB: 100 },
    { number: 2, sizeMiB: 200 },
  ]
  const accounts = (list, ...names) => spec3({ passwd: { [list]: names.map((name) => ({ name })) } })
  const placed = [
    { ...small, startMiB: 1 },
    { ...large, startMiB: 200 },
  ]
  t.strictSame(await changesOf(withPartitions(...placed), withPartitions(...placed.toReversed())), [])
  t.strictSame(await changesOf(accounts('users', 'core', 'a'), accounts('users', 'a', 'core')), [])
  for (const [name, old, next] of [
    ['partitions without a start', withPartitions(small, large), withPartitions(large, small)],
    ['users without an ID', accounts('users', 'a', 'b'), accounts('users', 'b', 'a')],
    ['groups without an ID', accounts('groups', 'a', 'b'), accounts('groups', 'b', 'a')],
    ['huge pages', booting('hugepagesz=1G hugepages=4'), booting('hugepages=4 hugepagesz=1G')],
    ['arguments of init', booting('a -- b'), booting('b -- a')],
    ['the owner of a directory that may exist', folder(), folder({ user: { id: 0 } })],
    ['the mode of a file that may exist', appending({}, 'data:,a'), appending({ mode: 0o644 }, 'data:,a')],
    [
      'the place of a remote piece',
      appending({}, 'data:,a', 'http://a/', 'data:,bc'),
      appending({}, 'data:,ab', 'http://a/', 'data:,c'),
    ],
    ['the mode of an empty drop-in', emptyDropIn(0o644), emptyDropIn(0o777)],
  ]) {
    t.not((await changesOf(old, next)).length, 0, name)
  }
  t.strictSame(await changesOf(booting('b=2 a=1'), spec3({ kernelArguments: { shouldExist: ['a=1', 'b=2'] } })), [])
})

t.test('the same partition in both majors is not called the same without a caveat', async (t) => {
  const { storage } = withPartitions({ number: 1, sizeMiB: 200, wipePartitionEntry: true })
  const sides = ['2.3.0', '3.2.0'].map((version) => ignitionFileSide(ignition(version, { storage })))
  const [{ notCompared }] = (await compare(...sides, { translation: NO_OPTIONS })).pools
  t.match(notCompared.join(), /^the effect on existing partitions/)
})

t.test('units and drop-ins are diffs too, and what is not text is only named', async (t) => {
  const unit = (line) =>
    withUnit({ contents: '[Unit]\n', dropins: [{ name: 'b.conf', contents: `[Unit]\n${line}\n` }] })
  const [dropIn, ...others] = await changesOf(unit('After=a'), unit('After=b'))
  t.strictSame(
    [dropIn.name, dropIn.contents.lines.slice(2), others],
    ['a.service.d/b.conf', ['-After=a', '+After=b'], []],
  )
  const [binary] = await changesOf(withFiles(), withFiles(textFile('/etc/a', '\0')))
  t.strictSame([binary.change, binary.contents], ['added', { omitted: 'binary' }])
  const lines = (word) => withFiles(textFile('/etc/a', `${word}\n`.repeat(2100)))
  t.strictSame((await changesOf(lines('a'), lines('b')))[0].contents, { omitted: 'too-different' })
})

t.test('a change to a secret is reported, and shown only on request', async (t) => {
  const text = (path, contents, more) => withFiles(textFile(path, contents, more))
  const remote = (resource) => withFiles({ path: '/etc/a', contents: resource })
  const configsWith = {
    'the pull secret': (secret) => text('/var/lib/kubelet/config.json', secret),
    'a pull secret elsewhere': (secret) => text('/etc/a', `{"auths": {"a": {"auth": "${secret}"}}}`),
    'a kubeconfig': (secret) => text('/etc/kubernetes/kubeconfig', secret),
    'a kubeconfig elsewhere': (secret) => text('/etc/a', `current-context: a\ndata: ${secret}`),
    'a private key': (secret) => text('/etc/a.pem', `-----BEGIN EC PRIVATE KEY-----\n${secret}`),
    'a key file': (secret) => text('/etc/chrony.keys', secret),
    'a private file': (secret) => text('/etc/a', secret, { mode: 0o600 }),
    'a file in a private directory': (secret) =>
      spec3({ storage: { directories: [{ path: '/etc/d', mode: 0o700 }], files: [textFile('/etc/d/a', secret)] } }),
    'a password hash': (secret) => withUser({ passwordHash: secret }),
    'a password hash in a file': (secret) => text('/etc/a', `core:$6$saltsalt$${secret}`),
    'an SSH key': (secret) => withUser({ sshAuthorizedKeys: [secret] }),
    'a password in a URL': (secret) => remote({ source: `https://user:${secret}@example.test/a` }),
    'a signed URL': (secret) => remote({ source: `https://example.test/a?signature=${secret}` }),
    'a header': (secret) => remote({ source: 'https://example.test/a', httpHeaders: [{ name: 'X-A', value: secret }] }),
    'a proxy in a unit': (secret) => withUnit({ contents: `[Service]\nEnvironment=P=http://a:b@${secret}@proxy\n` }),
    'a header in a script': (secret) => text('/etc/a', `curl -H 'Authorization: Bearer ${secret}'`),
    'a password in a file': (secret) => text('/etc/a', `psk=${secret}`),
    'a password with a slash in a URL': (secret) => text('/etc/a', `proxy http://a:b/${secret}@proxy`),
    'an access key': (secret) => text('/etc/a', `AWS_SECRET_ACCESS_KEY=${secret}`),
    'a password as a flag': (secret) => text('/etc/a', `login --password ${secret}`),
    'a password for curl': (secret) => text('/etc/a', `curl -u admin:${secret} example.test`),
    'an iSCSI password': (secret) => spec3({ kernelArguments: { shouldExist: [`netroot=iscsi:a:${secret}@host`] } }),
    'a file in a home directory': (secret) => text('/root/a', secret),
    'IPsec secrets': (secret) => text('/etc/ipsec.d/a.secrets', `: PSK "${secret}"`),
    'a short name for a password': (secret) => text('/etc/environment', `DB_PASS=${secret}`),
    'a proxy without a scheme': (secret) => text('/etc/environment', `https_proxy=a:${secret}@proxy:3128`),
    'a registry login': (secret) => text('/etc/a', `podman login -u a -p ${secret} registry`),
    'an activation key': (secret) => text('/etc/a', `register --activationkey=${secret}`),
    'a LUKS key': (secret) =>
      spec3({ storage: { luks: [{ name: 'a', device: '/dev/vdb', keyFile: { source: `data:,${secret}` } }] } }),
    'an inline config': (secret) => ({
      ignition: {
        version: '3.6.0',
        config: {
          merge: [{ source: `data:,${encodeURIComponent(JSON.stringify(withUser({ passwordHash: secret })))}` }],
        },
      },
    }),
  }
  for (const [name, configWith] of Object.entries(configsWith)) {
    const sides = [configWith('SECRET1'), configWith('SECRET2')]
    const hidden = await changesOf(...sides)
    const shown = await changesOf(...sides, { disclosure: 'secrets' })
    const outcome = [hidden.length, /SECRET\d/.test(JSON.stringify(hidden)), JSON.stringify(shown).includes('SECRET2')]
    t.strictSame(outcome, [1, false, true], name)
  }
  const opened = await changesOf(text('/etc/a', 'SECRET', { mode: 0o600 }), text('/etc/a', 'public'))
  t.strictSame(
    opened[0].contents,
    { omitted: 'secret', shownWith: 'secrets', addedLines: 1, removedLines: 1 },
    'a file that is private on one side only',
  )
})

t.test('away from a terminal, only what is known to be harmless is shown', async (t) => {
  const script = (line) => withFiles(textFile('/usr/local/bin/a', `${line}\n`))
  for (const configWith of [
    (secret) => script(`agent --api-token ${secret}`),
    (secret) => script(`auth_pass ${secret}`),
    (secret) => script(`CUSTOMER_ID=${secret}`),
    (secret) => script(`echo core:${secret} | chpasswd`),
    (secret) => script(`password: |\n  ${secret}`),
    (secret) => withUnit({ contents: `[Service]\nExecStart=/bin/a ${secret}\n` }),
    (secret) => withUnit({ dropins: [{ name: 'a.conf', contents: `[Service]\nEnvironment=A=${secret}\n` }] }),
    (secret) => spec3({ kernelArguments: { shouldExist: [`customer=${secret}`] } }),
    (secret) => spec3({ kernelArguments: { shouldExist: [`root=live:https://example.test/${secret}/rootfs.img`] } }),
    (secret) =>
      spec3({ kernelArguments: { shouldExist: [`root=live:https://a:${secret}/b@example.test/rootfs.img`] } }),
    (secret) => withFiles({ path: '/etc/motd', contents: { source: `https://example.test/${secret}/a` } }),
    (secret) => withFiles(textFile('/etc/motd', secret, { mode: 0o600 })),
    (secret) => spec3({ storage: { filesystems: [{ device: '/dev/vdb', format: 'xfs', options: [secret] }] } }),
  ]) {
    const changes = await changesOf(configWith('HUSH1'), configWith('HUSH2'), { disclosure: 'harmless' })
    t.strictSame([changes.length, /HUSH/.test(JSON.stringify(changes))], [1, false], configWith.toString())
  }
  const harmless = (old, next) => changesOf(old, next, { disclosure: 'harmless' })
  const [hidden] = await harmless(script('a'), script('b\nc'))
  t.strictSame(hidden.contents, { omitted: 'secret', shownWith: 'text', addedLines: 2, removedLines: 1 })
  const [shown] = await harmless(withFiles(), withFiles(textFile('/etc/sysctl.d/a.conf', 'vm.swappiness=1\n')))
  t.strictSame(shown.contents.lines, ['@@ -0,0 +1,1 @@', '+vm.swappiness=1'])
  const [{ fields }] = await harmless(
    spec3(),
    spec3({ kernelArguments: { shouldExist: ['a=1', 'hugepages=4', 'quiet'] } }),
  )
  t.strictSame(fields[0].new, ['a=1', 'hugepages=4', 'quiet'])
})

t.test('a public SSH key is shown by its fingerprint and comment', async (t) => {
  const key = 'ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIGjhWiARODW6u4D16Mbz6hxYaxLdOKmimAoBaWSOoFRd admin@example.test'
  const [{ fields }] = await changesOf(withUser({}), withUser({ sshAuthorizedKeys: [key, `command="a b" ${key}`] }))
  const shown = 'ssh-ed25519 SHA256:qa8n28vb7Qo7yFpT+CgXB1GAoT9xBgEUgKn6aGXJqmk admin@example.test'
  t.strictSame(fields[0].new, [`(options hidden) ${shown}`, shown])
})

t.test('large contents are compared, and not shown', async (t) => {
  const large = (text) => withFiles({ path: '/etc/motd', contents: gzipped(text.repeat(3 * 1024 * 1024)) })
  t.strictSame((await changesOf(large('a'), large('b')))[0].contents, { omitted: 'too-large' })
})

t.test('the embedded MachineConfigs are shown as settings, never as files', async (t) => {
  const old = { config: withFiles(textFile('/etc/a', 'one')), kernelArguments: ['nosmt'] }
  const next = {
    config: withFiles(textFile('/etc/a', 'two')),
    kernelArguments: ['nosmt', 'quiet'],
    kernelType: 'realtime',
  }
  const { changes } = await poolDiff(old, next, { disclosure: 'secrets' })
  t.strictSame(
    changes.map(({ name }) => name),
    ['/etc/a', 'of the MachineConfig'],
  )
  t.strictSame(changes[1].fields, [
    { field: 'kernelArguments', old: ['nosmt'], new: ['nosmt', 'quiet'], removed: [], added: ['quiet'] },
    { field: 'kernelType', new: 'realtime' },
  ])
})

t.test('it says when the operator would update the nodes although the machine is the same', async (t) => {
  const [a, b] = [textFile('/etc/a', 'one'), textFile('/etc/b', 'two')]
  const effectOf = async (...files) => {
    const { changes, updatesNodes } = await poolDiff({ config: withFiles(a, b) }, { config: withFiles(...files) })
    return { changes, updatesNodes }
  }
  t.strictSame(await effectOf(a, b), { changes: [], updatesNodes: false })
  t.strictSame(await effectOf(b, a), { changes: [], updatesNodes: true })
  t.strictSame(await effectOf(a, { ...b, contents: { source: `data:;base64,${base64('two')}` } }), {
    changes: [],
    updatesNodes: true,
  })
})

t.test('changes that the operator refuses on a running pool are flagged', async (t) => {
  const storage = (sections) => ({ config: spec3({ storage: sections }) })
  const nothing = storage({})
  const links = storage({ links: [{ path: '/etc/l', target: '/a' }] })
  const withKey = (user) => ({ config: withUser({ sshAuthorizedKeys: ['key'], ...user }) })
  for (const [old, next, ...paths] of [
    [nothing, { config: withPartitions({ number: 1 }) }, 'spec.config.storage.disks'],
    [nothing, storage({ raid: [{ name: 'md', level: 'raid0', devices: ['/a', '/b'] }] }), 'spec.config.storage.raid'],
    [nothing, storage({ filesystems: [{ device: '/dev/vdb', format: 'xfs' }] }), 'spec.config.storage.filesystems'],
    [storage({ directories: [{ path: '/etc/d' }] }), nothing, 'spec.config.storage.directories'],
    [nothing, links, 'spec.config.storage.links'],
    [links, nothing],
    [nothing, storage({ files: [textFile('/run/machine-config-daemon-force', '')] }), 'spec.config.storage.files'],
    [nothing, { config: spec3({ passwd: { groups: [{ name: 'a' }] } }) }, 'spec.config.passwd.groups'],
    [nothing, { config: spec3({ kernelArguments: { shouldExist: ['a'] } }) }, 'spec.config.kernelArguments'],
    [nothing, { kernelArguments: ['a'] }],
    [nothing, { fips: true }, 'spec.fips'],
    [nothing, withKey({ passwordHash: 'hash' })],
    [nothing, withKey({ name: 'admin' }), 'spec.config.passwd.users'],
    [withKey(), withKey({ shell: '/bin/sh' }), 'spec.config.passwd.users'],
    [withKey(), { config: withUser({}) }, 'spec.config.passwd.users'],
  ]) {
    const { refused } = await poolDiff(old, next)
    t.strictSame(
      refused.map(({ path }) => path),
      paths,
      JSON.stringify(next),
    )
  }
})
