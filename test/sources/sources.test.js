// One suite for every source that serves all pools.
import { rmSync } from 'node:fs'
import { join } from 'node:path'
import { directory, write } from '../helpers/files.js'
import { testWithCluster } from '../helpers/kubernetes.js'
import {
  base64,
  controllerConfig,
  LUKS,
  machineConfig,
  renderedPool,
  textFile,
  textOf,
  withFiles,
  withFiles2,
} from '../helpers/manifests.js'
import { NEW_NODE, OLD_NODE, startServer } from '../helpers/server.js'
import t from '../helpers/tap.js'
import { until } from '../helpers/wait.js'

const saying = (name, text) => machineConfig(name, undefined, withFiles(textFile('/etc/motd', text)))

/** `put` and `remove` change the objects that `server` reads. */
async function suite(t, { server, put, remove }) {
  const says = (pool, text, path = '/etc/motd') =>
    server.until(`/config/${pool}`, NEW_NODE, ({ status, json }) => status === 200 && textOf(json, path) === text)
  const fails = (pool, code, headers = NEW_NODE) =>
    server.until(`/config/${pool}`, headers, ({ json }) => json.code === code)
  await put(controllerConfig())

  await t.test('a pool is served once it and its config exist', async (t) => {
    t.equal((await fails('worker', 'unknown-pool')).status, 503)
    t.equal((await fails('worker', 'unknown-pool', {})).status, 404)
    await put(renderedPool('worker', 'rendered-1'))
    t.match(await fails('worker', 'missing-input'), { status: 503, text: 'rendered-1' })
    await put(saying('rendered-1', 'one'))
    t.ok(await says('worker', 'one'))
  })

  await t.test('a new config is handed out only once a node runs it', async (t) => {
    await put(saying('rendered-2', 'two'))
    await put(renderedPool('worker', 'rendered-1', { configuration: { name: 'rendered-2' }, paused: true }))
    await until(async () => (await server.status()).pools[0].paused)
    t.equal(textOf((await server.get('/config/worker', NEW_NODE)).json, '/etc/motd'), 'one')
    await put(
      renderedPool('worker', 'rendered-1', { configuration: { name: 'rendered-2' } }, { updatedMachineCount: 1 }),
    )
    t.ok(await says('worker', 'two'))
  })

  await t.test('a change to the config or to a CA is served', async (t) => {
    await put(saying('rendered-2', 'changed'))
    t.ok(await says('worker', 'changed'))
    await put(controllerConfig({ kubeAPIServerServingCAData: base64('CA') }))
    t.ok(await says('worker', 'CA', '/etc/kubernetes/kubelet-ca.crt'))
  })

  await t.test('a malformed object affects only its pool, and is not quoted', async (t) => {
    const { headers } = await server.get('/config/worker', NEW_NODE)
    const renders = await server.metric('mcs_render_duration_seconds_count', { pool: 'worker' })
    for (const [pool, config, spec, field] of [
      ['relative', machineConfig('rendered-relative', undefined, withFiles(textFile('etc/key', 's3cret'))), {}, 'path'],
      [
        'mistyped',
        machineConfig('rendered-mistyped', undefined, withFiles(), { kernelArguments: 's3cret' }),
        {},
        'kernelArguments',
      ],
      ['unsure', saying('rendered-unsure', 's3cret'), { paused: 'perhaps' }, 'paused'],
    ]) {
      await put(config)
      await put(renderedPool(pool, config.metadata.name, spec))
      const answer = await fails(pool, 'invalid-input')
      t.match(answer, { status: 500, text: field })
      t.notMatch(answer.text + server.stderr + JSON.stringify(await server.status()), 's3cret')
    }
    t.equal((await server.get('/config/worker', NEW_NODE)).headers.etag, headers.etag)
    t.equal(await server.metric('mcs_render_duration_seconds_count', { pool: 'worker' }), renders)
    await put(saying('rendered-relative', 'mended'))
    t.ok(await says('relative', 'mended'))
  })

  await t.test('a spec that cannot say the config is refused', async (t) => {
    await put(machineConfig('rendered-luks', undefined, LUKS))
    await put(renderedPool('luks', 'rendered-luks'))
    t.match(await fails('luks', 'untranslatable', OLD_NODE), { status: 500, text: 'storage.luks' })
  })

  await t.test('spec 2 MachineConfigs are reported, but not rendered ones', async (t) => {
    await put(machineConfig('rendered-ancient', undefined, withFiles2()))
    await put(machineConfig('50-old', 'worker', withFiles2(textFile('/etc/old', 'old'))))
    const found = await until(async () => (await server.status()).spec2MachineConfigs.at(-1))
    t.match(found, { name: '50-old', translatable: true, command: 'translate' })
    t.equal((await server.status()).spec2MachineConfigs.length, 1)
  })

  await t.test('what is removed is no longer served', async (t) => {
    await remove('MachineConfig', 'rendered-2')
    t.ok(await fails('worker', 'missing-input'))
    await remove('MachineConfigPool', 'worker')
    t.ok(await fails('worker', 'unknown-pool'))
  })
}

t.test('directory', async (t) => {
  const path = directory()
  const fileOf = (kind, name) => join(path, `${kind}-${name}.yaml`)
  await suite(t, {
    server: await startServer(t, ['serve', path]),
    put: (object) => write(fileOf(object.kind, object.metadata.name), object),
    remove: (kind, name) => rmSync(fileOf(kind, name)),
  })
})

testWithCluster(t, 'cluster', async (t, cluster) => {
  async function put(object) {
    const {
      kind,
      metadata: { name },
      spec,
      status,
    } = object
    if (!(await cluster.get(kind, name).catch(() => undefined))) return cluster.create(object)
    await cluster.patch(kind, name, { spec })
    if (status) await cluster.patchStatus(kind, name, status)
  }
  await suite(t, { server: await cluster.serve(t, 'ours'), put, remove: cluster.remove })
})
