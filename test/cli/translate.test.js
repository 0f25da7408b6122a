import { parse } from 'yaml'
import { authority } from '../helpers/authority.js'
import { base64, ignition, machineConfig, textFile, withFiles, withFiles2 } from '../helpers/manifests.js'
import { cli } from '../helpers/processes.js'
import t from '../helpers/tap.js'

async function translate(to, given, ...more) {
  const input = typeof given === 'string' ? given : JSON.stringify(given)
  const { code, stdout, stderr } = await cli(['translate', '--to', to, ...more], { input })
  return { code, stdout, stderr }
}

const refusal = (stderr) => ({ code: 1, stdout: '', stderr })

t.test('an Ignition config', async (t) => {
  const { stdout } = await translate('3.2', withFiles2(textFile('/a', 'x')))
  t.strictSame(JSON.parse(stdout), withFiles(textFile('/a', 'x', { overwrite: true })))
  t.strictSame(
    await translate('3.5', ignition('3.6.0', { storage: { files: [textFile('/a', '', { mode: 0o4755 })] } })),
    refusal(
      'error: stdin:1: storage.files.0.mode: spec 3.5.0 does not have setuid, setgid or sticky bits; ' +
        'it needs spec 3.6.0\n  Use spec 3.6.0, or remove the field.\n',
    ),
  )
  t.strictSame(
    await translate('3.2', 'apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\n'),
    refusal(
      'error: stdin:1: this is a kustomization\n' +
        '  Run kustomize build on its directory and use the output, or name the files that it lists.\n',
    ),
  )
})

t.test('flags', async (t) => {
  const codeOf = async (...args) => (await translate(...args)).code
  const unknown = { ...withFiles(), filesystems: [{}] }
  t.strictSame([await codeOf('3.4', unknown), await codeOf('3.4', unknown, '--strict')], [0, 1])

  const filesystems = [{ name: 'data', mount: { device: '/dev/vdb', format: 'xfs' } }]
  const named = ignition('2.2.0', { storage: { filesystems, files: [{ filesystem: 'data', ...textFile('/a', '') }] } })
  const mapped = await translate('3.2', named, '--fs-map', 'data=/var/data')
  t.strictSame([await codeOf('3.2', named), JSON.parse(mapped.stdout).storage.files[0].path], [1, '/var/data/a'])

  const manifest = machineConfig('a', 'worker', withFiles2())
  const inRelease = (release) => codeOf('3.5', manifest, '--payload-version', release)
  t.strictSame([await inRelease('4.19.0'), await inRelease('4.18.9'), await inRelease('latest')], [0, 1, 2])

  const partitions = [{ number: 1, label: 'a', sizeMiB: 200, wipePartitionEntry: true }]
  const sized = ignition('2.3.0', { storage: { disks: [{ device: '/dev/vdb', partitions }] } })
  t.strictSame([await codeOf('3.2', sized), await codeOf('3.2', sized, '--assume-blank-disks')], [1, 0])
})

t.test('a MachineConfig keeps its comments and layout, and other documents stay as they are', async (t) => {
  const manifest = (version, first, second, enable) => `# The header.
---
kind: MachineConfig
metadata: {name: a,   labels: {audited: "yes"}}
spec:
  extensions: [usbguard]
  config: # Ignition
    # Above the version.
    ignition:
      version: ${version}
    storage:
      files:
${first}
${second}
    systemd:
      units:
      - name: a.service
        ${enable}: true # on at boot
        contents: |
          [Install]

          WantedBy=multi-user.target
    # The end of the config.

  # Above fips.
  fips:   true
---
kind:   ConfigMap
data:
      at: 12:30
`
  const file = (name, last) => `      # About ${name}.
      - path: /${name}
        mode: 0644 # world-readable
        contents:
          source: "data:,${name}"
        ${last}`
  const [a2, b2] = ['a', 'b'].map((name) => file(name, 'filesystem: root'))
  const [a3, b3] = ['a', 'b'].map((name) => file(name, 'overwrite: true'))
  t.strictSame(await translate('3.2', manifest('2.2.0', a2, b2, 'enable')), {
    code: 0,
    stdout: manifest('3.2.0', b3, a3, 'enabled'),
    stderr: '',
  })
})

t.test('aliases', async (t) => {
  const item = (name, spec) => `- {kind: MachineConfig, metadata: {name: ${name}}, spec: ${spec}} # ${name}\n`
  const shared = (version) =>
    `kind: List\nitems:\n${item('a', `&spec {config: {ignition: {version: ${version}}}}`)}${item('b', '*spec')}`
  t.equal((await translate('3.2', shared('2.2.0'))).stdout, shared('3.2.0'), 'a shared config is edited once')

  const leaking =
    'kind: MachineConfig\nspec: {config: {ignition: {version: &v 2.2.0}}}\nmetadata: {name: a, labels: {was: *v}}\n'
  const neighbour = (version) =>
    `---\nkind: MachineConfig # kept\nmetadata: {name: b}\nspec: {config: {ignition: {version: ${version}}}}\n`
  const { stdout, stderr } = await translate('3.2', leaking + neighbour('2.2.0'))
  const [rewritten] = stdout.split('---\n')
  t.equal(stdout, rewritten + neighbour('3.2.0'), 'only the document with the alias is written again')
  t.match(stderr, /^warning: stdin:1: has a YAML alias for a value that changes, .*\n.*\n$/)
  const { metadata, spec } = parse(rewritten)
  t.strictSame(
    [metadata.labels, spec.config],
    [{ was: '2.2.0' }, ignition('3.2.0')],
    'an alias out of it keeps its value',
  )
})

t.test('JSON manifests stay JSON', async (t) => {
  const list = (config) => ({ kind: 'List', items: [machineConfig('a', 'worker', config, { fips: true })] })
  t.strictSame(JSON.parse((await translate('3.2', list(ignition('2.2.0')))).stdout), list(ignition('3.2.0')))
})

t.test('a user-data Secret', async (t) => {
  const source = 'https://api-int.example.test:22623/config/worker'
  const { cert } = await authority('root')
  const security = { tls: { certificateAuthorities: [{ source: `data:;base64,${base64(cert)}` }] } }
  const before = JSON.stringify({
    ignition: { version: '2.2.0', config: { append: [{ source }] }, security },
    networkd: {},
  })
  const after = { ignition: { version: '3.2.0', security, config: { merge: [{ source }] } } }
  const head = 'apiVersion: v1\nkind: Secret\nmetadata:\n  name: worker-user-data # kept\n'

  const encoded = await translate('3.2', `${head}data:\n  userData: ${base64(before)}\n  disableTemplating: dHJ1ZQo=\n`)
  const { userData } = parse(encoded.stdout).data
  t.equal(encoded.stdout, `${head}data:\n  userData: ${userData}\n  disableTemplating: dHJ1ZQo=\n`)
  t.strictSame(JSON.parse(Buffer.from(userData, 'base64')), after)
  t.strictSame(encoded.stderr.split('\n').slice(0, 2), [
    'note: stdin:6: Secret worker-user-data: data.userData: ' +
      'only a boot image that reads spec 3.2.0 can use this pointer config',
    '  Change the boot image of each MachineSet that uses this Secret together with it.',
  ])

  const halfMigrated = base64(before.replace('2.2.0', '3.2.0'))
  const emptied = await translate('3.4', `${head}data:\n  userData: ${halfMigrated}\n`)
  t.strictSame([emptied.code, emptied.stdout], [1, ''], 'a pointer config never comes out empty')

  const plain = await translate('3.2', `${head}stringData:\n  userData: |\n    ${before}\ntype: Opaque\n`)
  const { stringData, type } = parse(plain.stdout)
  t.strictSame([JSON.parse(stringData.userData), type], [after, 'Opaque'])

  t.strictSame(
    await translate('3.2', `${head}data:\n  userData: ${base64('<powershell>hunter2</powershell>')}\n`),
    refusal(
      'error: stdin:6: Secret worker-user-data: data.userData: is not an Ignition config\n' +
        '  Give the user-data Secret of an RHCOS pool.\n',
    ),
  )
})

t.test('a file with nothing to translate', async (t) => {
  t.strictSame(
    await translate('3.2', 'apiVersion: v1\nkind: Pod\n'),
    refusal(
      'error: stdin: holds neither one Ignition config nor a MachineConfig\n' +
        '  Give an Ignition config, MachineConfig YAML or a user-data Secret.\n',
    ),
  )
})
