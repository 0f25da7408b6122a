// render, check and serve merge as the operator of the given release does.
import { directory } from '../helpers/files.js'
import {
  controllerConfig,
  ENCAPSULATED,
  GROUP,
  ignition,
  jsonOf,
  machineConfig,
  pool,
  textFile,
  withFiles,
} from '../helpers/manifests.js'
import { cli } from '../helpers/processes.js'
import { annotated, gzipped } from '../helpers/rendering.js'
import { NEW_NODE, startServer } from '../helpers/server.js'
import t from '../helpers/tap.js'

const part = (name, entry, role = 'worker') => machineConfig(name, role, withFiles({ path: '/etc/a', ...entry }))
const PACKED = part('50-packed', { contents: gzipped('packed') })
const PLAIN = part('60-plain', { contents: { source: 'data:,plain' } })
const MODE_ONLY = part('60-mode', { mode: 0o600 })

function render(objects, release, name = 'worker', ...flags) {
  const given = release ? [`--payload-version=${release}`] : []
  return cli(['render', name, '--file=/etc/a', '--from', directory({ 'all.json': objects }), ...given, ...flags])
}

t.test("a custom pool's own MachineConfigs win from 4.15", async (t) => {
  const selector = { matchExpressions: [{ key: `${GROUP}/role`, operator: 'In', values: ['worker', 'infra'] }] }
  const objects = [
    pool('infra', { machineConfigSelector: selector }),
    part('50-infra', textFile('/etc/a', 'infra'), 'infra'),
    part('99-worker', textFile('/etc/a', 'worker')),
  ]
  for (const [release, winner] of [
    ['4.14.9', 'worker'],
    ['4.15.0', 'infra'],
    [undefined, 'infra'],
  ]) {
    t.equal((await render(objects, release, 'infra')).stdout, winner, String(release))
  }
})

t.test('an entry over a gzipped file', async (t) => {
  const cleared = part('60-plain', { contents: { source: 'data:,plain', compression: '' } })
  for (const [later, release, text, said] of [
    [PLAIN, '4.19.2', '', /^error: .*60-plain.*inherits gzip/],
    [cleared, '4.19.2', 'plain', /^$/],
    [PLAIN, '4.20.2', 'plain', /^$/],
    [PLAIN, undefined, 'plain', /^note: .*before OpenShift 4.20/],
    [MODE_ONLY, '4.19.2', 'packed', /^$/],
    [MODE_ONLY, '4.20.2', '', /^error: .*60-mode.*nodes get the packed bytes/],
    [MODE_ONLY, undefined, 'packed', /^note: .*from OpenShift 4.20/],
  ]) {
    const { code, stdout, stderr } = await render([PACKED, later], release)
    t.strictSame([code, stdout], [text ? 0 : 1, text], `${later.metadata.name} on ${release}`)
    t.match(stderr, said)
  }
  const { stdout } = await render([PACKED, MODE_ONLY], '4.20.2', 'worker', '--ignore=operator-rejects')
  t.equal(stdout.charCodeAt(0), 0x1f, 'the node gets the packed bytes')
})

t.test('what only an old release gets wrong', async (t) => {
  const luks = { name: 'data', device: '/dev/vdb', discard: true, keyFile: { source: 'data:,key' } }
  const withDiscard = machineConfig('60-luks', 'worker', ignition('3.4.0', { storage: { luks: [luks] } }))
  const inSpec31 = machineConfig('50-packed', 'worker', ignition('3.1.0', { storage: PACKED.spec.config.storage }))
  for (const [objects, refusing, taking, message] of [
    [[inSpec31], '4.9.1', '4.10.0', 'does not unpack gzip'],
    [[PLAIN, withDiscard], '4.13.1', '4.14.0', 'takes only what fits spec 3.2.0'],
  ]) {
    t.match(await render(objects, refusing), { code: 1, stderr: message })
    t.equal((await render(objects, taking)).code, 0)
  }
})

t.test('a file that ends up without contents', async (t) => {
  const generated = annotated(machineConfig('00-worker', 'worker'), {
    [`${GROUP}/generated-by-controller-version`]: 'a',
  })
  t.match(await render([MODE_ONLY]), { code: 0, stderr: /^warning: .*has no contents/ })
  t.match(await render([generated, MODE_ONLY]), { code: 1, stderr: /^error: .*has no contents/ })
})

t.test('a directory does not serve what its release refuses, unless that is silenced', async (t) => {
  const wasm = { ...PLAIN, spec: { ...PLAIN.spec, extensions: ['wasm'] } }
  for (const [object, flags, status] of [
    [wasm, [], 500],
    [wasm, ['--ignore=operator-rejects'], 200],
    [annotated(wasm, { 'machine-config-server/ignore': 'operator-rejects' }), [], 200],
  ]) {
    const server = await startServer(t, [
      'serve',
      directory({ 'a.json': object }),
      '--payload-version=4.22.1',
      ...flags,
    ])
    t.equal((await server.get('/config/worker', NEW_NODE)).status, status)
  }
})

t.test('a pool with an OS image stream', async (t) => {
  const controller = controllerConfig({ baseOSContainerImage: 'registry.example.test/default' })
  const streamed = pool('worker', { osImageStream: { name: 'rhel-10' } })
  const merged = async (...objects) => {
    const { code, stdout, stderr } = await cli(['render', 'worker', '--from', directory({ 'all.json': objects })])
    return { code, stderr, image: stdout && jsonOf(JSON.parse(stdout), ENCAPSULATED).spec.osImageURL }
  }
  t.match(await merged(controller, pool('worker'), PLAIN), { code: 0, image: 'registry.example.test/default' })
  t.match(await merged(controller, streamed, PLAIN), { code: 0, image: /^$/, stderr: 'only the cluster knows' })
  const override = machineConfig('70-image', 'worker', undefined, { osImageURL: 'registry.example.test/own' })
  t.match(await merged(controller, streamed, override), { code: 1, stderr: 'together with the osImageURL of 70-image' })
})
