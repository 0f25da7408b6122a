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
import { NEW_NODE, OLD_NODE } from '../helpers/server.js'
import { until } from '../helpers/wait.js'

export const saying = (name, text, role) => machineConfig(name, role, withFiles(textFile('/etc/motd', text)))

/** Each waits until the server answers so. */
export const expectations = (server) => ({
  serves: (name, text, path = '/etc/motd') =>
    server.until(`/config/${name}`, NEW_NODE, ({ status, json }) => status === 200 && textOf(json, path) === text),
  fails: (name, code, headers = NEW_NODE) => server.until(`/config/${name}`, headers, ({ json }) => json.code === code),
})

export async function suite(t, { server, put, remove, followsRollouts }) {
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
