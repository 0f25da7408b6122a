// Other inputs of each kind, and correct ones that look like them.
import { gzipSync } from 'node:zlib'
import { authority } from '../helpers/authority.js'
import { checked, codesOf } from '../helpers/check.js'
import { directory } from '../helpers/files.js'
import { hostConfig } from '../helpers/hosts.js'
import { ignition, machineConfig, pool, textFile, withFiles } from '../helpers/manifests.js'
import { cli } from '../helpers/processes.js'
import { served } from '../helpers/rendering.js'
import t from '../helpers/tap.js'

const [VALID, EXPIRED] = await Promise.all([authority('valid'), authority('old', { until: -1 })])
const KEYFILE = '/etc/NetworkManager/system-connections/a.nmconnection'
const INSTALL = '[Install]\nWantedBy=multi-user.target\n'

const fileAt = (path, text = 'a\n', more) =>
  withFiles({ path, contents: { source: `data:;base64,${Buffer.from(text).toString('base64')}` }, ...more })
const units = (...list) => ignition('3.2.0', { systemd: { units: list } })
const user = (fields) => ignition('3.2.0', { passwd: { users: [{ name: 'core', ...fields }] } })
const keyfile = (text) => fileAt(KEYFILE, `[connection]\nid=a\n${text}`, { mode: 0o600 })
const running = (command) => units({ name: 'a.service', contents: `[Service]\nExecStart=${command}\n` })
const mount = (name, where) => units({ name, contents: `[Mount]\nWhat=/dev/vdb\nWhere=${where}\n` })
const nmstate = (ip, prefix = 24) =>
  fileAt('/etc/nmstate/a.yml', `interfaces:\n- ipv4:\n    address:\n    - ip: ${ip}\n      prefix-length: ${prefix}\n`)
const ifcfg = (address) => fileAt('/etc/sysconfig/network-scripts/ifcfg-a', `IPADDR="${address}"\nGATEWAY=192.0.2.1\n`)
const MOTD = machineConfig('50-a', 'worker', withFiles(textFile('/etc/motd', 'a', { mode: 0o644 })))

async function codesFor(...objects) {
  const all = objects.map((object, index) =>
    object.ignition === undefined ? object : machineConfig(`5${index}-part`, 'worker', object),
  )
  const { findings } = await checked({ from: [directory({ 'all.json': all })], specs: ['3.4.0'] })
  return codesOf(findings.filter(({ code }) => code !== 'depends-on-image')).join()
}

const CASES = {
  'error unwritable-path': [
    [fileAt('/usr/lib/systemd/system/a.service')],
    [fileAt('/boot/a')],
    [fileAt('/sys/kernel/a')],
    [fileAt('/lib64/a.so')],
    [fileAt('/usr/localized/a')],
    [ignition('3.2.0', { storage: { directories: [{ path: '/data' }] } })],
  ],
  'error bad-syntax': [
    [fileAt('/etc/containers/storage.conf', '[storage]\ndriver = "overlay\n')],
    [fileAt('/etc/crio/crio.conf.d/10-a', '[crio]\na = 1\na = 2\n')],
    [fileAt('/etc/containers/policy.json', '{"default": [],}')],
    [fileAt('/var/lib/kubelet/config.json', '{"auths": {"a": s3cret}}')],
    [fileAt('/etc/kubernetes/manifests/a.yaml', 'a: [\n')],
    [keyfile('method manual\n')],
    [keyfile('[ipv4]\naddress1=192.0.2.300/24\n')],
    [keyfile('[ipv4]\naddress1=192.0.2.3/33\n')],
    [keyfile('[ipv4]\naddress1=192.0.2.3/24,192.0.2\n')],
    [keyfile('[ipv6]\naddress1=192.0.2.3/24\n')],
    [fileAt('/etc/hostname', 'worker 0\n')],
    [fileAt(KEYFILE, 'id=a\n', { mode: 0o600 })],
    [fileAt('/etc/kubernetes/kubelet.conf', 'maxPods=500\n')],
    [fileAt('/etc/containers/policy.json', '['.repeat(100_000))],
    ...['[', '- ', 'a: '].map((level) => [fileAt('/etc/nmstate/a.yml', level.repeat(20_000))]),
    [nmstate('192.0.2.300')],
    [nmstate('192.0.2.3', 33)],
    [ifcfg('192.0.2')],
    [
      fileAt(
        '/etc/containers/registries.conf',
        '[registries.block]\nregistries = ["a"]\n[[registry]]\nlocation = "b"\n',
      ),
    ],
    [fileAt('/etc/containers/registries.conf.d/a.conf', '[registry]\nlocation = "b"\n')],
  ],
  'error breaks-node': [
    ...['/etc/sysctl.d', '/usr/local/bin', '/etc/crio/crio.conf.d'].map((path) => [fileAt(path)]),
    [fileAt('/etc/systemd/system/data.mount', '[Mount]\nWhere=/var/data\n')],
    [fileAt('/opt/agent'), fileAt('/var/opt/agent/a')],
    [mount('var-my-data.mount', '/var/my-data')],
    [units({ name: 'a.service', mask: true }), units({ name: 'a.service', enabled: true })],
    [fileAt('/etc/ssh/sshd_config', 'a\n', { overwrite: false })],
  ],
  'warning likely-mistake': [
    [fileAt('/run/a')],
    [mount('data.mount', '/data')],
    [fileAt('/etc/a.conf', btoa('vm.max_map_count=262144'))],
    [fileAt('/etc/motd', Buffer.from('Grüße an alle hier\n').toString('base64'))],
    [fileAt('/etc/a.conf', gzipSync('a b\n').toString('base64'))],
    [fileAt('/usr/local/bin/a', '\uFEFF#!/bin/sh\n')],
    [fileAt('/opt/a'), fileAt('/etc/systemd/system/a.service', '[Service]\nExecStart=/opt/a\n')],
    [MOTD, hostConfig('a', fileAt('/etc/a', 'a\n', { overwrite: false }))],
    [fileAt('/tmp/a')],
    [fileAt('/etc/a', 'a\n', { overwrite: false })],
    [fileAt('/etc/a', 'a\n', { group: { name: 'agents' } })],
    [fileAt('/etc/sysctl.d/50-a')],
    [fileAt('/etc/a.conf', btoa('a setting = that was encoded twice\n'))],
    [fileAt('/etc/NetworkManager/dispatcher.d/50-a', '#!/bin/sh\n')],
    [fileAt('/usr/local/bin/a'), running('-/var/usrlocal/bin/a --now')],
    [fileAt('/etc/pki/ca-trust/source/anchors/a.crt', 'not one\n')],
    [user({ sshAuthorizedKeys: ['ssh-rsa'] })],
    [machineConfig('50-a', 'worker', undefined, { kernelArguments: ['a="b" c="d'] })],
  ],
  'note expired-certificate': [[fileAt('/etc/pki/ca-trust/source/anchors/a.crt', EXPIRED.cert + VALID.cert)]],
  'note overridden': [[running('/bin/a'), running('/bin/b')]],
  'warning ignored-object': [
    [machineConfig('50-a', 'wroker')],
    [MOTD, { kind: 'list', items: [MOTD] }],
    [machineConfig('50-a', 'Master')],
    [pool('worker'), machineConfig('50-b', 'worker'), machineConfig('50-a', 'gpu')],
  ],
  '': [
    ...[
      '/usr/local/bin/a',
      '/opt/tools/bin/a',
      '/home/core/a',
      '/root/.a',
      '/var/tmp/a',
      '/srv/a',
      '/etc/agent.d/a',
    ].map((path) => [fileAt(path)]),
    [fileAt('/etc/agent'), fileAt('/etc/agent.d/a')],

    [MOTD, { group: 'machineconfiguration.openshift.io', kind: 'KubeletConfig', plural: 'kubeletconfigs' }],
    [nmstate('192.0.2.3')],
    [nmstate('"{{ capture.a.ip }}"')],
    [ifcfg('192.0.2.3')],
    [fileAt('/etc/sysconfig/network-scripts/ifcfg-a', 'IPADDR="192.0.2.3" # its own\n')],
    [mount('data.mount', '/data'), running('/usr/bin/chattr -i /')],
    [mount('var-a.mount', '/var/b\nWhere=/var/a')],
    [fileAt('/opt/a'), running('/opt/a\nExecStartPre=/bin/chmod +x /opt/a')],
    [fileAt('/etc/systemd/system/a.service.d/a.env')],
    [fileAt('/etc/NetworkManager/dispatcher.d/50-a', '')],
    // A pattern that backtracks would take many minutes for each of these.
    [fileAt('/etc/containers/registries.conf.d/a.conf', `${'\n'.repeat(1_000_000)}a = 1`)],
    [fileAt('/etc/systemd/system/a.mount', `${'\n'.repeat(1_000_000)}[Mount]`)],
    [fileAt('/etc/crio/crio.conf.d/10-a', '[crio.runtime]\r\npids_limit = 9223372036854775807\r\nurl = "a:b"\r\n')],
    [fileAt('/etc/containers/registries.conf', '[registries.search]\nregistries = ["a"]\n')],
    [fileAt('/etc/containers/registries.d/a.yaml', 'docker:\n  a: {sigstore: b}\n')],
    [fileAt('/etc/kubernetes/kubelet.conf', '{"kind": "KubeletConfiguration"}')],
    [fileAt('/etc/cni/net.d/100-crio-bridge.conf', '')],
    [
      keyfile(
        '# a comment\n[ipv4]\naddress1=192.0.2.3/24,192.0.2.1\ndns=192.0.2.1;192.0.2.2;\n[ipv6]\naddress1=fd00::1/64\n',
      ),
    ],
    [fileAt(KEYFILE, '[connection]\n'), withFiles({ path: KEYFILE, mode: 0o600 })],
    [fileAt('/var/a.tar.gz', gzipSync('a'))],
    [fileAt('/etc/token', btoa('user:a-password-of-some-length'))],
    [fileAt('/etc/a.bat', 'echo\r\n')],
    [fileAt('/usr/local/bin/a'), running('/bin/bash /usr/local/bin/a')],
    [fileAt('/etc/a', 'a\n', { user: { name: 'chrony' }, group: { name: 'hugetlbfs' } })],
    [fileAt('/etc/a', 'a\n', { user: { id: 1234 } })],
    [fileAt('/etc/pki/ca-trust/source/anchors/a.crt', VALID.cert)],
    [mount('var-my\\x2ddata.mount', '/var/my-data/')],
    [units({ name: 'a.service', mask: true, enabled: false })],
    [units({ name: 'kdump.service', enabled: true }, { name: 'kdumps.service', contents: INSTALL })],
    [units({ name: 'a@b.service', enabled: true }), units({ name: 'a@.service', contents: INSTALL })],
    [running('/bin/a'), running('/bin/a')],
    [user({ passwordHash: '$y$j9T$a$b', sshAuthorizedKeys: ['no-pty,from="a" ssh-ed25519 AAAAC3Nz a@b\n# old\n'] })],
    [user({ passwordHash: '*', groups: ['wheel'] })],
    [machineConfig('50-a', 'worker', undefined, { kernelArguments: ['acpi_osi="Example 2020"'] })],
  ],
}

for (const [expected, cases] of Object.entries(CASES)) {
  t.test(expected || 'correct inputs', async (t) => {
    for (const [index, objects] of cases.entries()) t.equal(await codesFor(...objects), expected, `case ${index}`)
  })
}

t.test('what breaks a node is not served, unless it is rendered already or silenced', async (t) => {
  const config = fileAt('/usr/bin/a')
  const files = { 'a.json': machineConfig('50-a', 'worker', config) }
  t.match(await served(files), { code: 'invalid-input', findings: [{ code: 'unwritable-path' }] })
  t.ok((await served(files, '3.4.0', { ignore: ['unwritable-path'] })).config)
  const rendered = {
    'a.json': [
      pool('worker', { configuration: { name: 'rendered-1' } }),
      machineConfig('rendered-1', undefined, config),
    ],
  }
  t.strictSame(codesOf((await served(rendered)).findings), ['warning unwritable-path'])
})

t.test('hosts with one hostname or address', async (t) => {
  const host = (name, hostname, address) =>
    hostConfig(
      name,
      withFiles(
        textFile('/etc/hostname', hostname),
        textFile(KEYFILE, `[ipv6]\naddress1=${address}/64,fd00::1\n`, { mode: 0o600 }),
      ),
    )
  const messagesFor = async (...hosts) => {
    const { findings } = await checked({
      from: [directory({ 'all.json': [machineConfig('50-a', 'worker'), ...hosts] })],
    })
    return findings.map(({ message }) => message)
  }
  t.strictSame(await messagesFor(host('a', 'a\n', 'fd00::a'), host('b', 'b\n', 'fd00::b')), [])
  t.strictSame(await messagesFor(host('a', 'a\n', 'fd00::a'), host('b', 'A', 'fd00:0::A')), [
    'host a has this hostname too',
    `host a has the address in ipv6.address1 of ${KEYFILE} too`,
  ])
  t.match(await messagesFor(hostConfig('a', nmstate('192.0.2.3')), hostConfig('b', ifcfg('192.0.2.3'))), [/in IPADDR/])
  t.strictSame(await messagesFor(hostConfig('a', ifcfg('169.254.0.2')), hostConfig('b', ifcfg('169.254.0.2'))), [])
})

t.test('no finding quotes contents', async (t) => {
  const objects = [
    fileAt('/etc/crio/crio.conf.d/a', '[s3cret]\n[s3cret]\n'),
    fileAt('/etc/crio/crio.conf.d/b', 'a = s3cret\n'),
    fileAt('/etc/kubernetes/kubelet.conf', 'a: "\\s3cret"\n'),
    fileAt('/etc/hostname', 's3cret!'),
    nmstate('s3cret'),
  ].map((config, index) => machineConfig(`5${index}-a`, 'worker', config))
  objects.push(machineConfig('60-a', 'worker', undefined, { kernelArguments: ['"s3cret'] }))
  const report = await checked({ from: [directory({ 'all.json': objects })] })
  t.equal(report.findings.length, objects.length)
  t.notMatch(JSON.stringify(report), /s3cret/)
})

t.test('the pointer config of a user-data Secret is judged as a bare one is', async (t) => {
  const pointer = {
    ignition: { version: '2.2.0', security: { tls: { certificateAuthorities: [{ source: 'data:,a' }] } } },
  }
  const secret = { apiVersion: 'v1', kind: 'Secret', stringData: { userData: JSON.stringify(pointer) } }
  const { stdout, stderr } = await cli(['translate', '--to=3.4', `${directory({ 'a.json': secret })}/a.json`])
  t.equal(stdout, '')
  t.match(stderr, /^error: .*a.json:\d+: Secret: .*not a PEM file/m)
})

t.test('files that NetworkManager passes over, and its other separators', async (t) => {
  const certificate = textFile('/etc/NetworkManager/system-connections/ca.pem', 'not a keyfile')
  t.equal(await codesFor(machineConfig('50-a', 'worker', withFiles(certificate))), '')
  t.equal(await codesFor(keyfile('[ipv4]\naddress1=10.0.0.5,24,10.0.0.1\n')), '')
})

t.test('/opt/cni, and runc on RHEL 10', async (t) => {
  const writing = (path, text) => machineConfig('50-a', 'worker', withFiles(textFile(path, text)))
  t.equal(await codesFor(writing('/opt/cni/bin/a', 'a')), 'error unwritable-path')
  const runc = writing('/etc/crio/crio.conf.d/99-a', '[crio.runtime]\ndefault_runtime = "runc"\n')
  t.equal(await codesFor(runc, pool('worker', { osImageStream: { name: 'rhel-9' } })), 'note depends-on-release')
  t.match(await codesFor(runc, pool('worker', { osImageStream: { name: 'rhel-10' } })), /error operator-rejects/)
})
