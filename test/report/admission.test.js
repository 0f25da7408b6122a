import Fastify from 'fastify'
import { admissionRoute } from '../../dist/routes/admission.js'
import { judgeChange } from '../../dist/src/admission/verdict.js'
import { directory } from '../helpers/files.js'
import { ignition, LUKS, machineConfig, pool, ROLE, textFile, withFiles, withFiles2 } from '../helpers/manifests.js'
import { rendererOf } from '../helpers/rendering.js'
import t from '../helpers/tap.js'
import { OLD_NODE, report } from './situations.js'

const MIGRATE = 'Migrate it with: machine-config-server translate --to 3.2 --write FILE'
const FIELD = /^(spec|metadata)\./
const SOUND = withFiles(textFile('/etc/b', 'b'))
const HOSTNAME = withFiles(textFile('/etc/hostname', 'rack-1'))
const INVALID = withFiles(textFile('etc/key', 's3cret'))
const WITH_DISK = ignition('3.2.0', { storage: { disks: [{ device: '/dev/vdb', wipeTable: true }] } })

const mine = (config, spec) => machineConfig('60-mine', 'worker', config, spec)
const withContents = (contents) => mine(withFiles({ path: '/etc/b', contents }))

function host(name, macs, config = SOUND) {
  const labels = { 'machine-config-server/host': name }
  return { ...mine(config), metadata: { name, labels, annotations: { 'machine-config-server/macs': macs } } }
}

const renderer = await rendererOf(
  directory({
    'pool.yaml': pool('worker'),
    'base.yaml': machineConfig('00-base', 'worker', withFiles(textFile('/etc/a', 'a')), { kernelType: 'realtime' }),
    'host.yaml': host('rack-1', '52:54:00:00:00:01', HOSTNAME),
  }),
)

const judge = (request, given = {}) => judgeChange(request, renderer, async () => report(given))
const create = (object) => ({ operation: 'CREATE', object })
const update = (oldObject, object) => ({ operation: 'UPDATE', oldObject, object })

/** The fields that the denials and the warnings are about. */
async function fieldsOf(request, given) {
  const { denials, warnings } = await judge(request, given)
  return [denials, warnings].map((texts) => texts.map((text) => text.split(': ').find((part) => FIELD.test(part))))
}

t.test('what cannot work is denied', async (t) => {
  const contents = 'spec.config.storage.files.0.contents'
  const staleHash = { source: 'data:,b', verification: { hash: `sha512-${'0'.repeat(128)}` } }
  for (const [name, object, field, given] of [
    ['an invalid config', mine(INVALID), 'spec.config.storage.files.0.path'],
    ['gzip that does not unpack', withContents({ source: 'data:,b', compression: 'gzip' }), `${contents}.compression`],
    ['a hash that does not match', withContents(staleHash), `${contents}.verification.hash`],
    [
      'a spec that the release does not read',
      mine(ignition('3.5.0')),
      'spec.config.ignition.version',
      { release: '4.18' },
    ],
    [
      "an extension that another MachineConfig's kernel rules out",
      mine(SOUND, { extensions: ['kernel-devel'] }),
      'spec.extensions.0',
    ],
    [
      "a host that sets a pool's file",
      host('rack-2', '', withFiles(textFile('/etc/a', 'b'))),
      'spec.config.storage.files.0',
    ],
    [
      "a host with another's MAC address",
      host('rack-2', '52:54:00:00:00:01'),
      'metadata.annotations.machine-config-server/macs',
    ],
    ['an object without a name', { ...mine(SOUND), metadata: {} }, 'metadata.name'],
  ]) {
    t.strictSame(await fieldsOf(create(object), given), [[field], []], name)
  }
})

t.test('what may go wrong on a running pool is a warning', async (t) => {
  for (const [name, request, fields] of [
    ['a disk is added', create(mine(WITH_DISK)), ['spec.config.storage.disks']],
    ['or removed', update(mine(WITH_DISK), mine(SOUND)), ['spec.config.storage.disks']],
    ['or left as it is', update(mine(WITH_DISK), mine(WITH_DISK, { kernelArguments: ['quiet'] })), []],
    ['FIPS mode changes', update(mine(SOUND), mine(SOUND, { fips: true })), ['spec.fips']],
    ['a host has a disk, which the operator never sees', create(host('rack-2', '', WITH_DISK)), []],
    ['a host sets the same file, and would wait', create(mine(HOSTNAME)), ['spec.config.storage.files.0']],
    ['an extension is not known', create(mine(SOUND, { extensions: ['usbgard'] })), ['spec.extensions.0']],
  ]) {
    t.strictSame(await fieldsOf(request), [[], fields], name)
  }
})

t.test('nothing can get stuck', async (t) => {
  for (const [name, request] of [
    ['a delete', { operation: 'DELETE', oldObject: mine(INVALID) }],
    ['a change of metadata', update(mine(INVALID), machineConfig('60-mine', 'other', INVALID))],
    ['another kind', create(pool('worker'))],
    [
      'a host that keeps its own MAC address',
      update(host('rack-1', '', withFiles()), host('rack-1', '52:54:00:00:00:01')),
    ],
  ]) {
    t.strictSame(await judge(request), { denials: [], warnings: [] }, name)
  }
  const takesMac = update(host('rack-2', ''), host('rack-2', '52:54:00:00:00:01'))
  t.strictSame(await fieldsOf(takesMac), [[], ['metadata.annotations.machine-config-server/macs']])
})

t.test('spec 2 is a warning until it is retired', async (t) => {
  const request = create(mine(withFiles2(textFile('/etc/b', 'b'))))
  t.strictSame(await judge(request), { denials: [], warnings: [`Ignition spec 2 (2.2.0) is deprecated. ${MIGRATE}`] })
  t.strictSame(await judge(request, { policy: { retire: [{ machineConfigs: '2.x' }] } }), {
    denials: [`Ignition spec 2.2.0 is retired for MachineConfigs. ${MIGRATE}`],
    warnings: [],
  })
})

t.test('a field that the booting nodes cannot take is a warning', async (t) => {
  const { warnings } = await judge(create(mine(LUKS)), { entries: OLD_NODE })
  t.match(
    warnings.join('\n'),
    /^nodes of pool worker boot with spec 2\.2\.0 and cannot take spec\.config\.storage\.luks: .*$/,
  )
})

t.test('the route', async (t) => {
  const many = Array.from({ length: 22 }, (_, index) => `line\n${index}`)
  const app = Fastify().register(admissionRoute, { judge: async () => ({ denials: ['a', 'b'], warnings: many }) })
  const post = (payload) => app.inject({ method: 'POST', url: '/validate', payload })
  t.strictSame((await post({ request: { uid: '7', operation: 'CREATE' } })).json().response, {
    uid: '7',
    allowed: false,
    status: { code: 403, message: 'a\nb' },
    warnings: [...many.slice(0, 20).map((text) => text.replace('\n', ' ')), 'And 2 more.'],
  })
  t.equal((await post({})).statusCode, 400)
})

t.test('a pool that the operator already refuses can still be changed', async (t) => {
  const refused = await rendererOf(
    directory({
      'pool.yaml': pool('worker'),
      'a.yaml': machineConfig('00-a', 'worker', undefined, { kernelType: 'realtime' }),
      'b.yaml': machineConfig('00-b', 'worker', undefined, { extensions: ['kernel-devel'] }),
    }),
  )
  t.strictSame(await judgeChange(create(mine(SOUND)), refused, async () => report({})), { denials: [], warnings: [] })
})

t.test("a custom pool's own kernel type wins over the worker's, whatever their names", async (t) => {
  const machineConfigSelector = { matchExpressions: [{ key: ROLE, operator: 'In', values: ['worker', 'edge'] }] }
  const custom = await rendererOf(
    directory({
      'pool.yaml': pool('edge', { machineConfigSelector }),
      'a.yaml': machineConfig('00-edge', 'edge', undefined, { kernelType: '64k-pages' }),
      'z.yaml': machineConfig('99-worker', 'worker', undefined, { kernelType: 'realtime' }),
    }),
  )
  const request = create(machineConfig('50-devel', 'edge', undefined, { extensions: ['kernel-devel'] }))
  const { denials } = await judgeChange(request, custom, async () => report({}))
  t.match(denials.join('\n'), /^.* the 64k-pages kernel of 00-edge\..*$/)
})
