// One suite for every source. It uses the two pools that even the bootstrap server serves.
import { rmSync } from 'node:fs'
import { join } from 'node:path'
import { certificate } from '../helpers/certificates.js'
import { directory, write } from '../helpers/files.js'
import { testWithCluster } from '../helpers/kubernetes.js'
import {
  base64,
  controllerConfig,
  LUKS,
  machineConfig,
  pool,
  renderedPool,
  textFile,
  textOf,
  withFiles,
  withFiles2,
} from '../helpers/manifests.js'
import { bootstrapArgs, NEW_NODE, OLD_NODE, startServer } from '../helpers/server.js'
import t from '../helpers/tap.js'
import { until } from '../helpers/wait.js'

t.jobs = 4

const saying = (name, text, role) => machineConfig(name, role, withFiles(textFile('/etc/motd', text)))

/** Each waits until the server answers so. */
const expectations = (server) => ({
  serves: (name, text, path = '/etc/motd') =>
    server.until(`/config/${name}`, NEW_NODE, ({ status, json }) => status === 200 && textOf(json, path) === text),
  fails: (name, code, headers = NEW_NODE) => server.until(`/config/${name}`, headers, ({ json }) => json.code === code),
})

/** `put` and `remove` change the objects that `server` reads. */
async function suite(t, { server, put, remove, followsRollouts }) {
  const { serves, fails } = expectations(server)
  await put(controllerConfig())

  await t.test('a pool is served once it and its config exist', async (t) => {
    t.equal((await fails('master', 'unknown-pool')).status, 503)
    t.equal((await fails('master', 'unknown-pool', {})).status, 404)
    await put(renderedPool('master', 'rendered-1'))
    const { status, json } = await fails('master', 'missing-input')
    t.equal(status, 503)
    t.match(json.detail, /: its rendered config, MachineConfig rendered-1, does not exist$/)
    await put(saying('rendered-1', 'one'))
    await serves('master', 'one')
  })

  await t.test('the next config is handed out only once a node runs it', async (t) => {
    const next = { configuration: { name: 'rendered-2' } }
    await put(saying('rendered-2', 'two'))
    await put(renderedPool('master', 'rendered-1', { ...next, paused: true }))
    await until(async () => (await server.status()).pools[0].paused)
    t.equal(textOf((await server.get('/config/master', NEW_NODE)).json, '/etc/motd'), 'one')
    await put(renderedPool('master', 'rendered-1', { ...next, paused: false }, { updatedMachineCount: 1 }))
    await until(async () => !(await server.status()).pools[0].paused)
    await serves('master', followsRollouts ? 'two' : 'one')
    await put(renderedPool('master', 'rendered-2'))
    await serves('master', 'two')
  })

  await t.test('a change to the config or to a CA is served', async (t) => {
    await put(saying('rendered-2', 'changed'))
    await put(controllerConfig({ kubeAPIServerServingCAData: base64('CA') }))
    const { json } = await serves('master', 'CA', '/etc/kubernetes/kubelet-ca.crt')
    await serves('master', 'changed')
    t.equal(json.ignition.version, '3.4.0')
  })

  await t.test('a malformed object affects only its pool, and is not quoted', async (t) => {
    const { headers } = await server.get('/config/master', NEW_NODE)
    const renders = await server.metric('mcs_render_duration_seconds_count', { pool: 'master' })
    const mistyped = machineConfig('rendered-mistyped', undefined, withFiles(), { kernelArguments: 's3cret' })
    const relative = machineConfig('rendered-relative', undefined, withFiles(textFile('etc/key', 's3cret')))
    for (const [config, paused, field] of [
      [saying('rendered-unsure', 's3cret'), 'perhaps', 'spec.paused'],
      [mistyped, false, 'spec.kernelArguments'],
      [relative, false, 'spec.config.storage.files.0.path'],
    ]) {
      await put(config)
      await put(renderedPool('arbiter', config.metadata.name, { paused }))
      const answer = await server.until('/config/arbiter', NEW_NODE, ({ text }) => text.includes(`: ${field}: `))
      t.strictSame([answer.status, answer.json.code], [500, 'invalid-input'])
      t.notMatch(answer.text + server.stderr + JSON.stringify(await server.status()), 's3cret')
    }
    t.equal((await server.get('/config/master', NEW_NODE)).headers.etag, headers.etag)
    t.equal(await server.metric('mcs_render_duration_seconds_count', { pool: 'master' }), renders)
    await put(saying('rendered-relative', 'fixed'))
    await serves('arbiter', 'fixed')
  })

  await t.test('a spec that cannot express the config is refused', async (t) => {
    await put(machineConfig('rendered-luks', undefined, LUKS))
    await put(renderedPool('arbiter', 'rendered-luks'))
    const { status, json } = await fails('arbiter', 'untranslatable', OLD_NODE)
    t.equal(status, 500)
    t.match(json.detail, /MachineConfig rendered-luks: spec\.config\.storage\.luks\b/)
  })

  await t.test('spec 2 MachineConfigs are reported, but not rendered ones', async (t) => {
    await put(machineConfig('rendered-ancient', undefined, withFiles2()))
    await put(machineConfig('50-old', 'master', withFiles2(textFile('/etc/old', 'old'))))
    await until(async () => (await server.status()).spec2MachineConfigs.length > 0)
    const { spec2MachineConfigs } = await server.status()
    t.strictSame(
      spec2MachineConfigs.map(({ name, translatable }) => [name, translatable]),
      [['50-old', true]],
    )
  })

  await t.test('a host config is added to the config of its host alone', async (t) => {
    const host = machineConfig('host-a', undefined, withFiles(textFile('/etc/hostname', 'a')))
    await put({ ...host, metadata: { name: 'host-a', labels: { 'machine-config-server/host': 'a' } } })
    await serves('master?host=a', 'a', '/etc/hostname')
    t.equal(textOf((await server.get('/config/master', NEW_NODE)).json, '/etc/hostname'), undefined)
    t.strictSame(
      (await server.status()).findings.filter(({ object }) => object === 'MachineConfig host-a'),
      [],
    )
  })

  await t.test('what is removed is no longer served, and a built-in pool does not take its place', async (t) => {
    await remove('MachineConfig', 'rendered-2')
    t.equal((await fails('master', 'missing-input')).status, 503)
    await remove('MachineConfigPool', 'master')
    await remove('MachineConfigPool', 'arbiter')
    await fails('arbiter', 'unknown-pool')
    t.equal((await server.get('/config/master', NEW_NODE)).json.code, 'unknown-pool')
  })

  await t.test('closing ends all work, so that the process ends by itself', async (t) => {
    t.equal((await server.stop()).code, 0)
  })
}

const inFiles = (fileOf) => ({
  put: (object) => write(fileOf(object.kind, object.metadata.name), object),
  remove: (kind, name) => rmSync(fileOf(kind, name)),
})

t.test('directory', async (t) => {
  const path = directory()
  const server = await startServer(t, ['serve', path])
  await suite(t, { server, followsRollouts: true, ...inFiles((kind, name) => join(path, `${kind}-${name}.yaml`)) })
})

t.test('bootstrap', async (t) => {
  const folders = {
    MachineConfigPool: 'machine-pools',
    MachineConfig: 'machine-configs',
    ControllerConfig: 'controller-config',
  }
  const base = directory({ kubeconfig: 'kind: Config' })
  const server = await startServer(t, bootstrapArgs(base, await certificate()))
  const files = inFiles((kind, name) => join(base, folders[kind], `${name}.yaml`))
  await suite(t, { server, followsRollouts: false, ...files })
})

testWithCluster(t, 'cluster', async (t, cluster) => {
  async function put(object) {
    const { kind, metadata, spec, status } = object
    const exists = await cluster.get(kind, metadata.name).catch(() => undefined)
    if (!exists) return cluster.create(object)
    await cluster.patch(kind, metadata.name, { spec })
    if (status) await cluster.patchStatus(kind, metadata.name, status)
  }
  await suite(t, { server: await cluster.serve(t, 'ours'), followsRollouts: true, put, remove: cluster.remove })
})

t.test('serve assumes the built-in pools until it sees a pool, and skips what is excluded', async (t) => {
  const path = directory({ 'a.yaml': saying('a', 'one', 'worker'), 'chart/a.yaml': '{{ broken' })
  const { serves, fails } = expectations(await startServer(t, ['serve', path, '--exclude', 'chart/**']))
  await serves('worker', 'one')
  write(join(path, 'infra.yaml'), pool('infra'))
  t.equal((await fails('worker', 'unknown-pool')).status, 503)
})
