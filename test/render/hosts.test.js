// Which host a request means, and which host configs are refused.
import { parseMacAddress } from '../../dist/src/core/mac-address.js'
import { directory } from '../helpers/files.js'
import { HOST, hostConfig, MACS, withHostname } from '../helpers/hosts.js'
import {
  ANNOTATIONS,
  controllerConfig,
  ignition,
  machineConfig,
  pool,
  ROLE,
  textFile,
  textOf,
  withFiles,
} from '../helpers/manifests.js'
import { causesOf, mergedWorker, renderedWorker, rendererOf } from '../helpers/rendering.js'
import t from '../helpers/tap.js'

const [MAC_1, MAC_2, MAC_3] = ['52:54:00:0a:bc:01', '52:54:00:0a:bc:02', '52:54:00:0a:bc:03']
const REMOTE = { source: 'https://configs.example.test/a' }
const POOL = ignition('3.2.0', {
  storage: { files: [textFile('/etc/pool/a', 'a'), textFile('/usr/local/bin/tool', 'tool')] },
  systemd: {
    units: [{ name: 'a.service', contents: '[Unit]\n', dropins: [{ name: '10.conf', contents: '[Unit]\n' }] }],
  },
})

const withHosts = (...objects) => rendererOf(directory(mergedWorker(POOL, ...objects)))
const withUnit = (unit) => ignition('3.2.0', { systemd: { units: [{ name: 'a.service', ...unit }] } })
const withChildren = (config) => ({ ignition: { version: '3.2.0', config } })
const inline = (config) => ({ source: `data:,${encodeURIComponent(JSON.stringify(config))}` })
const withStorage = (storage) => ignition('3.2.0', { storage })
const withMetadata = (object, fields) => ({ ...object, metadata: { ...object.metadata, ...fields } })
const errorsOf = (renderer) => renderer.current.inputFindings().filter(({ severity }) => severity === 'error')

/** The hostname that a request gets, or the code of its refusal. */
function outcomeOf(renderer, query) {
  const answer = renderer.answer('worker', ['3.2.0'], query)
  return answer.ok ? textOf(answer.value.config, '/etc/hostname') : answer.code
}

t.test('a MAC address has many spellings', async (t) => {
  const spellings = [
    '52:54:00:0A:BC:01',
    '52-54-00-0a-bc-01',
    '5254.000a.bc01',
    '5254000ABC01',
    '525400-0abc01',
    '52:54:0:a:bc:1',
    '01-52-54-00-0a-bc-01',
    ` ${MAC_1}\n`,
  ]
  for (const spelling of spellings) t.equal(parseMacAddress(spelling), MAC_1, spelling.trim())
  t.equal(parseMacAddress('02-00-5E-10-00-00-00-01'), '02:00:5e:10:00:00:00:01')
  const others = [
    '',
    '${net0/mac}',
    '52:54:00:0a:bc',
    `${MAC_1}:`,
    `${MAC_1}:02`,
    '52:54:00:0a:bc:0g',
    '525:4:00:0a:bc:01',
    '52.54000a.bc01',
  ]
  for (const other of others) t.equal(parseMacAddress(other), undefined, `not ${other}`)
})

t.test('a request finds its host by name or by MAC address, or waits', async (t) => {
  const renderer = await withHosts(
    hostConfig('one', undefined, `${MAC_1}, 5254.000A.BC03,`),
    hostConfig('two', undefined, MAC_2),
  )
  const rows = [
    [{}, undefined],
    [{ name: 'one' }, 'one'],
    [{ mac: MAC_2.toUpperCase() }, 'two'],
    [{ mac: MAC_3 }, 'one'],
    [{ mac: `02:00:00:00:00:00,${MAC_1},${MAC_3}` }, 'one'],
    [{ name: 'one', mac: '02:00:00:00:00:00' }, 'one'],
    [{ name: 'one', mac: MAC_2 }, 'unknown-host'],
    [{ name: 'three', mac: MAC_2 }, 'unknown-host'],
    [{ mac: `${MAC_1},${MAC_2}` }, 'unknown-host'],
    [{ name: 'constructor' }, 'unknown-host'],
    [{ name: '' }, 'unknown-host'],
    [{ name: '', mac: MAC_2 }, 'two'],
    [{ name: 'one', mac: '' }, 'one'],
    [{ mac: '02:00:00:00:00:00' }, 'unknown-host'],
    [{ mac: '${net0/mac}' }, 'unknown-host'],
  ]
  for (const [query, expected] of rows) t.equal(outcomeOf(renderer, query), expected, JSON.stringify(query))
  const { hosts } = renderer.current
  t.strictSame([hosts.nameOf({ mac: MAC_2 }), hosts.nameOf({ name: 'one', mac: MAC_2 })], ['two', undefined])
  t.equal(hosts.find({ mac: '${net0/mac}' }).detail, 'the request holds neither a name nor a MAC address')
  t.strictSame(errorsOf(renderer), [])
})

t.test('while no host config exists, every host gets the pool', async (t) => {
  const renderer = await withHosts()
  const plain = renderer.answer('worker', ['3.2.0']).value
  for (const query of [{ name: 'one' }, { mac: MAC_1 }, { mac: 'junk' }]) {
    t.ok(renderer.answer('worker', ['3.2.0'], query).value === plain)
  }
})

t.test('a host that may be in an unreadable file waits', async (t) => {
  const files = { ...renderedWorker(POOL, controllerConfig()), 'two.yaml': '{' }
  t.equal(outcomeOf(await rendererOf(directory(files)), { name: 'two' }), 'invalid-input', 'though it is the first')
  const renderer = await rendererOf(directory({ ...files, 'one.json': hostConfig('one') }))
  const outcomes = [{}, { name: 'one' }, { name: 'two' }].map((query) => outcomeOf(renderer, query))
  t.strictSame(outcomes, [undefined, 'one', 'invalid-input'])
})

t.test('a broken host config is reported, and stops only that host', async (t) => {
  const bad = (config, macs, spec) => hostConfig('bad', config, macs, spec)
  const labelled = (labels) => withMetadata(bad(), { labels: { [HOST]: 'bad', ...labels } })
  const FILE = 'spec.config.storage.files.0'
  const UNIT = 'spec.config.systemd.units.0'
  const rows = [
    ['a role label', labelled({ [ROLE]: 'worker' }), 'metadata.labels'],
    ['another label that a pool selects', labelled({ rack: 'a' }), 'metadata.labels'],
    ['not a MAC address', bad(undefined, `${MAC_1} ${MAC_2}`), `metadata.annotations.${MACS}`],
    ['kernel arguments', bad(undefined, undefined, { kernelArguments: ['nosmt'] }), 'spec.kernelArguments'],
    ['fips', bad(undefined, undefined, { fips: true }), 'spec.fips'],
    ['a misplaced section', bad(undefined, undefined, { storage: { files: [{}] } }), 'spec.storage'],
    ['an invalid config', bad(withFiles({ path: 'relative' })), `${FILE}.path`],
    ['a replacement', bad(withChildren({ replace: REMOTE })), 'spec.config.ignition.config.replace'],
    ['the same in other letters', bad(withChildren({ Replace: REMOTE })), 'spec.config.ignition.config.replace'],
    [
      "the pool's file in an inline config",
      bad(withChildren({ merge: [inline(withFiles(textFile('/etc/pool/a', 'b')))] })),
      'spec.config.ignition.config.merge.0.source.storage.files.0',
    ],
    [
      'an inline config behind a remote one',
      bad(withChildren({ merge: [REMOTE, inline(withHostname('bad'))] })),
      'spec.config.ignition.config.merge.1',
    ],
    ["the pool's file", bad(withFiles(textFile('/etc/pool/a', 'a'))), FILE],
    ['the same through a link of RHCOS', bad(withFiles(textFile('/var/usrlocal/bin/tool', 'x'))), FILE],
    ["a file below the pool's", bad(withFiles(textFile('/etc/pool/a/b', 'x'))), FILE],
    ["a file above the pool's", bad(withFiles(textFile('/etc/pool', 'x'))), FILE],
    ["the server's file", bad(withFiles(textFile(ANNOTATIONS, 'x'))), FILE],
    [
      "a link at the pool's file",
      bad(withStorage({ links: [{ path: '/etc/pool/a', target: 'b' }] })),
      'spec.config.storage.links.0',
    ],
    [
      "a directory at the pool's file",
      bad(withStorage({ directories: [{ path: '/etc/pool/a' }] })),
      'spec.config.storage.directories.0',
    ],
    [
      "a mount at the pool's file",
      bad(withStorage({ filesystems: [{ device: '/dev/vdb', format: 'xfs', path: '/etc/pool/a' }] })),
      'spec.config.storage.filesystems.0',
    ],
    ["the pool's unit", bad(withUnit({ contents: '[Service]\n' })), UNIT],
    ["a mask on the pool's unit", bad(withUnit({ mask: true })), UNIT],
    ["the pool's unit as a file", bad(withFiles(textFile('/etc/systemd/system/a.service', 'x'))), FILE],
    [
      "the pool's drop-in",
      bad(withUnit({ dropins: [{ name: '10.conf', contents: '[Unit]\n' }] })),
      `${UNIT}.dropins.0`,
    ],
  ]
  const rack = [
    pool('rack', { machineConfigSelector: { matchLabels: { rack: 'a' } } }),
    withMetadata(machineConfig('rack'), { labels: { rack: 'a' } }),
  ]
  for (const [name, manifest, path] of rows) {
    const renderer = await withHosts(manifest, hostConfig('good'), ...rack)
    const refusal = renderer.answer('worker', ['3.2.0'], { name: 'bad' })
    t.strictSame(causesOf(refusal), ['invalid-input', `MachineConfig host-bad: ${path}`], name)
    t.strictSame(causesOf({ ...refusal, findings: errorsOf(renderer) }), causesOf(refusal), 'the report says the same')
    t.strictSame([outcomeOf(renderer, { name: 'good' }), outcomeOf(renderer, {})], ['good', undefined], 'others boot')
  }
})

t.test('a name or a MAC address belongs to one host config', async (t) => {
  const renderer = await withHosts(
    hostConfig('one', undefined, MAC_1),
    hostConfig('two', undefined, `${MAC_2},${MAC_1.replaceAll(':', '-')}`),
    hostConfig('three'),
    withMetadata(hostConfig('three'), { name: 'copy' }),
    hostConfig('good', undefined, `${MAC_3},${MAC_3}`),
    withMetadata(hostConfig('../up'), { name: 'up' }),
  )
  t.strictSame(
    errorsOf(renderer).map(({ object, message }) => `${object}: ${message}`),
    [
      'MachineConfig up: is not a valid host name',
      'MachineConfig up: /etc/hostname is not valid for systemd, which reads it as a host name: ' +
        'only letters, digits, dashes and dots can be in one',
      `MachineConfig host-one: ${MAC_1} is also a MAC address of host two`,
      'MachineConfig host-three: MachineConfig copy is for the same host',
      'MachineConfig copy: MachineConfig host-three is for the same host',
      `MachineConfig host-two: ${MAC_1} is also a MAC address of host one`,
    ],
  )
  t.strictSame(
    [{ mac: MAC_1 }, { name: 'three' }, { mac: MAC_3 }].map((query) => outcomeOf(renderer, query)),
    ['invalid-input', 'invalid-input', 'good'],
  )
})

t.test('a conflict with one pool names it, and the host still boots into another', async (t) => {
  const master = [pool('master'), machineConfig('00-master', 'master', withHostname('all'))]
  const renderer = await withHosts(hostConfig('one'), ...master)
  t.strictSame(
    errorsOf(renderer).map(({ message }) => message),
    ['host one sets /etc/hostname, which MachineConfig 00-master sets for pool master; the daemon would report drift'],
  )
  t.equal(renderer.answer('master', ['3.2.0'], { name: 'one' }).code, 'invalid-input')
  t.equal(outcomeOf(renderer, { name: 'one' }), 'one')
})

t.test("a host's partitions must fit beside the pool's", async (t) => {
  const withPartition = (number, startMiB) =>
    withStorage({
      disks: [{ device: '/dev/vdb', partitions: [{ number, label: `p${number}`, startMiB, sizeMiB: 100 }] }],
    })
  const renderer = await withHosts(
    withPartition(1, 100),
    hostConfig('beside', withPartition(2, 200)),
    hostConfig('over', withPartition(2, 150)),
  )
  const [{ partitions }] = renderer.answer('worker', ['3.2.0'], { name: 'beside' }).value.config.storage.disks
  t.strictSame(
    partitions.map(({ label }) => label),
    ['p1', 'p2'],
  )
  t.equal(outcomeOf(renderer, { name: 'over' }), 'invalid-input')
  t.strictSame(
    errorsOf(renderer).map(({ code, object }) => [code, object]),
    [['invalid-host', 'MachineConfig host-over']],
  )
})

t.test('disks that only spec 2 can express are reported before a node asks', async (t) => {
  const withPartition = (spec, fields) =>
    ignition(spec, { storage: { disks: [{ device: '/dev/vdb', partitions: [{ number: 1, ...fields }] }] } })
  const renderer = await withHosts(
    hostConfig('plain', withPartition('2.3.0', { sizeMiB: 200 })),
    hostConfig('risky', withPartition('2.3.0', { sizeMiB: 200, wipePartitionEntry: true })),
    hostConfig('sectors', withPartition('2.2.0', { size: 4096 })),
  )
  t.strictSame(
    renderer.current.inputFindings().map(({ severity, code, object }) => [severity, code, object]),
    ['risky', 'sectors'].map((name) => ['warning', 'untranslatable', `MachineConfig host-${name}`]),
  )
  t.strictSame(
    renderer.current.hosts.names.map((name) => renderer.answer('worker', ['3.2.0'], { name }).ok),
    [true, false, false],
  )
})

t.test('what the operator never sees, or what asks for nothing, is no finding', async (t) => {
  const unused = { kernelArguments: [], extensions: [], fips: false, kernelType: 'default', osImageURL: '' }
  const remote = {
    path: '/etc/a',
    contents: { source: 'https://files.example.test/a' },
    append: [{ source: 'data:,a' }],
  }
  const renderer = await withHosts(
    hostConfig('unused', undefined, '', unused),
    hostConfig('remote', ignition('3.6.0', { storage: { files: [remote] } })),
    hostConfig('dropin', withUnit({ dropins: [{ name: '20.conf', contents: '[Unit]\n' }] })),
    hostConfig('parent', withStorage({ directories: [{ path: '/etc/pool', mode: 0o755 }] })),
    hostConfig('children', withChildren({ merge: [inline(withHostname('inline')), REMOTE] })),
    hostConfig('nothing', null),
  )
  t.strictSame(renderer.current.inputFindings(), [])
  t.equal(outcomeOf(renderer, { name: 'children' }), 'inline')
  t.strictSame(
    renderer.current.hosts.names.filter((name) => !renderer.answer('worker', ['2.2.0'], { name }).ok),
    [],
  )
})
