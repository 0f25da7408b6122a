import { delimiter, join } from 'node:path'
import { parse } from 'yaml'
import { directory, file, write } from '../../helpers/files.js'
import { API_SERVER_URL, testWithCluster } from '../../helpers/kubernetes.js'
import { CUSTOM_KINDS, REGISTRY_NAMESPACE } from '../../helpers/kubernetes-objects.js'
import {
  ANNOTATIONS,
  base64,
  CONTENT,
  controllerConfig,
  ENCAPSULATED,
  GROUP,
  ignition,
  jsonOf,
  machineConfig,
  renderedPool,
  textFile,
  textOf,
  withFiles,
} from '../../helpers/manifests.js'
import { cli } from '../../helpers/processes.js'
import { accepting, NEW_NODE, OLD_NODE, request, startServer } from '../../helpers/server.js'
import t from '../../helpers/tap.js'
import { until } from '../../helpers/wait.js'

const KUBELET_CA = '/etc/kubernetes/kubelet-ca.crt'
const CLOUD_CA = '/etc/kubernetes/static-pod-resources/configmaps/cloud-config/ca-bundle.pem'
const LATE_KINDS = ['MachineOSConfig', 'MachineOSBuild', 'Route']
const OF_THE_REPORT = /usage|nodes|pods|machineos|machine-api|operator|version|clusterimagepolicies|configmaps$/
const STOCK_ARGS = [
  '--payload-version=4.20.0',
  '--tls-cipher-suites=TLS_AES_128_GCM_SHA256,TLS_CHACHA20_POLY1305_SHA256,' +
    'TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256,TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256',
  '--tls-min-version=VersionTLS12',
  '--v=2',
]

const rendered = (name, spec) =>
  machineConfig(name, undefined, withFiles(textFile('/etc/name', name), textFile(KUBELET_CA, 'old CA')), spec)
const kubeconfigIn = (config) => parse(textOf(config, '/etc/kubernetes/kubeconfig'))
const caIn = (config) => atob(kubeconfigIn(config).clusters[0].cluster['certificate-authority-data'])
const imageIn = (config) => jsonOf(config, ANNOTATIONS)[`${GROUP}/desiredImage`]
const doneWithout = (server) =>
  server
    .log()
    .filter(({ msg }) => msg.startsWith('doing without'))
    .map(({ resource }) => resource.split('/').at(-1))
    .toSorted()

testWithCluster(
  t,
  'against a real API server',
  async (t, cluster) => {
    const old = Array.from({ length: 60 }, (_, index) => rendered(`rendered-worker-old-${index}`))
    await cluster.create(
      ...old,
      rendered('rendered-worker-1', { osImageURL: 'base' }),
      renderedPool('worker', 'rendered-worker-1', { paused: true }),
    )
    await cluster.create(
      controllerConfig({ kubeAPIServerServingCAData: base64('kubelet CA'), cloudProviderCAData: base64('cloud CA') }),
    )
    const stock = await cluster.serve(t, 'stock', ...STOCK_ARGS)
    const ours = await cluster.serve(t, 'ours')

    /** Waits until both servers send a config that `accepts` takes. */
    async function served(pool, accepts) {
      const answers = await Promise.all(
        [stock, ours].map((server) =>
          server.until(`/config/${pool}`, NEW_NODE, ({ status, json }) => status === 200 && accepts(json)),
        ),
      )
      return answers[0].json
    }

    await t.test('both roles serve the same, with all that a node needs', async (t) => {
      for (const headers of [OLD_NODE, NEW_NODE]) {
        const { json, text } = await request(`${stock.urls.secure}/config/worker`, headers, { ca: cluster.tls.cert })
        t.equal((await ours.get('/config/worker', headers)).text, text)
        t.strictSame(
          [textOf(json, KUBELET_CA), textOf(json, CLOUD_CA), caIn(json)],
          ['kubelet CA', 'cloud CA', 'the CA of the token\n'],
        )
        const { clusters, users, contexts, 'current-context': current } = kubeconfigIn(json)
        t.strictSame([clusters.length, clusters[0].name, clusters[0].cluster.server], [1, 'local', API_SERVER_URL])
        t.strictSame(users, [{ name: 'kubelet', user: { token: 'bootstrap-token' } }])
        t.strictSame(contexts, [{ name: 'kubelet', context: { cluster: 'local', user: 'kubelet' } }])
        t.equal(current, 'kubelet')
        const names = ['currentConfig', 'desiredConfig', 'firstPivotConfig'].map((key) => [
          `${GROUP}/${key}`,
          'rendered-worker-1',
        ])
        t.strictSame(jsonOf(json, ANNOTATIONS), { ...Object.fromEntries(names), [`${GROUP}/state`]: 'Done' })
        t.strictSame(jsonOf(json, CONTENT).metadata, { name: 'rendered-worker-1' })
        t.strictSame(jsonOf(json, ENCAPSULATED).spec, {
          config: ignition(headers === OLD_NODE ? '2.2.0' : '3.2.0'),
          osImageURL: 'base',
        })
      }
    })

    await t.test('requests make no API call, and old rendered configs are never fetched', async (t) => {
      const fetched = () =>
        cluster
          .callsOf('stock')
          .filter(({ objectRef }) => objectRef?.resource === 'machineconfigs' && objectRef.name)
          .map(({ objectRef }) => objectRef.name)
      const calls = () =>
        cluster.callsOf('stock').filter(({ verb, requestURI }) => verb !== 'watch' && !OF_THE_REPORT.test(requestURI))
          .length
      const before = calls()
      for (let count = 0; count < 100; count++) await stock.get('/config/worker', NEW_NODE)
      t.equal(calls(), before)
      t.strictSame(fetched(), ['rendered-worker-1'])
    })

    await t.test('the next answer has a rotated token or CA', async (t) => {
      for (const [what, change, accepts] of [
        [
          'token',
          () => write(join(cluster.tokenDirectory, 'token'), 'second-token\n'),
          (config) => kubeconfigIn(config).users[0].user.token === 'second-token',
        ],
        [
          'CA of the token',
          () => write(join(cluster.tokenDirectory, 'ca.crt'), 'second CA'),
          (config) => caIn(config) === 'second CA',
        ],
        [
          'published CA',
          () =>
            cluster.create({
              kind: 'ConfigMap',
              metadata: { name: 'kubeconfig-data' },
              binaryData: { 'ca-bundle.crt': base64('API CA') },
            }),
          (config) => caIn(config) === 'API CA',
        ],
        [
          'kubelet CA',
          () =>
            cluster.patch('ControllerConfig', 'machine-config-controller', {
              spec: { kubeAPIServerServingCAData: base64('new CA') },
            }),
          (config) => textOf(config, KUBELET_CA) === 'new CA',
        ],
      ]) {
        await change()
        t.ok(await served('worker', accepts), what)
      }
    })

    await t.test('below spec 3.3, kernel arguments move to the MachineConfig, once', async (t) => {
      await cluster.create(
        machineConfig('rendered-args', undefined, ignition('3.4.0', { kernelArguments: { shouldExist: ['b'] } }), {
          kernelArguments: ['a'],
        }),
        renderedPool('args', 'rendered-args'),
      )
      t.strictSame((await served('args', Boolean)).kernelArguments, { shouldExist: ['b'] })
      for (const version of ['3.2.0', '2.2.0', '3.2.0'])
        t.strictSame(
          jsonOf((await ours.get('/config/args', accepting(version))).json, ENCAPSULATED).spec.kernelArguments,
          ['a', 'b'],
        )
    })

    await t.test('what is missing or forbidden is logged once', async (t) => {
      await until(() => cluster.callsOf('stock').filter(({ objectRef }) => objectRef?.resource === 'nodes').length > 2)
      t.strictSame(doneWithout(stock), [
        'baremetalhosts',
        'clusterimagepolicies',
        'clusteroperators',
        'controlplanemachinesets',
        'machineconfigurations',
        'machineosbuilds',
        'machineosconfigs',
        'machines',
        'machinesets',
        'nodes',
        'nodes',
        'pods',
      ])
      t.strictSame(doneWithout(ours), ['clusterimagepolicies', 'machineosbuilds', 'machineosconfigs', 'nodes'])
      const messages = stock
        .log()
        .map(({ msg }) => msg)
        .filter((msg) => msg.includes('usage record'))
      t.strictSame(messages, [...new Set(messages)])
      t.equal((await stock.condition('Degraded')).status, 'False')
    })

    await t.test('a layered image', async (t) => {
      const IMAGE = 'quay.example.test/os@sha256:1'
      const setImage = (currentImagePullSpec) =>
        cluster.patchStatus('MachineOSConfig', 'layers', { currentImagePullSpec })
      const setBuild = (status) =>
        cluster.patchStatus('MachineOSBuild', 'build', { conditions: [{ type: 'Succeeded', status }] })
      const setUpdated = (updatedMachineCount) =>
        cluster.patchStatus('MachineConfigPool', 'worker', { updatedMachineCount })
      const setBuilt = (name) => cluster.patch('MachineOSBuild', 'build', { spec: { machineConfig: { name } } })
      await cluster.define('MachineOSConfig', 'MachineOSBuild')
      await cluster.create(
        {
          kind: 'Service',
          metadata: { name: 'image-registry', namespace: REGISTRY_NAMESPACE },
          spec: { clusterIP: 'None', ports: [{ port: 5000 }] },
        },
        { kind: 'MachineOSConfig', metadata: { name: 'layers' }, spec: { machineConfigPool: { name: 'worker' } } },
        {
          kind: 'MachineOSBuild',
          metadata: { name: 'build' },
          spec: { machineOSConfig: { name: 'layers' }, machineConfig: { name: 'rendered-worker-1' } },
        },
      )
      await Promise.all([setImage(IMAGE), setBuild('True'), setUpdated(1)])
      await until(() => doneWithout(ours).includes('routes'))
      t.equal(imageIn(await served('worker', Boolean)), undefined, 'is not used while the registry hosts are unknown')

      await cluster.define('Route')
      await cluster.create({
        kind: 'Route',
        metadata: { name: 'default', namespace: REGISTRY_NAMESPACE },
        spec: { host: 'registry.apps.example.test' },
      })
      const config = await served('worker', imageIn)
      t.strictSame(
        [
          jsonOf(config, ANNOTATIONS)[`${GROUP}/currentImage`],
          jsonOf(config, CONTENT).spec.osImageURL,
          jsonOf(config, ENCAPSULATED).spec.osImageURL,
        ],
        [IMAGE, IMAGE, IMAGE],
      )
      for (const [when, set, bad, good] of [
        ['no node runs it', setUpdated, 0, 1],
        ['its build has not succeeded', setBuild, 'False', 'True'],
        ['its build is of another config', setBuilt, 'rendered-worker-old-1', 'rendered-worker-1'],
        [
          "it is behind the registry's Service",
          setImage,
          `image-registry.${REGISTRY_NAMESPACE}.svc:5000/os@sha256:1`,
          IMAGE,
        ],
        ["it is behind the registry's Route", setImage, 'registry.apps.example.test/os@sha256:1', IMAGE],
      ]) {
        await set(bad)
        t.equal(
          jsonOf(await served('worker', (next) => !imageIn(next)), ENCAPSULATED).spec.osImageURL,
          'base',
          `is not used when ${when}`,
        )
        await set(good)
        await served('worker', imageIn)
      }
      await cluster.patch('MachineConfig', 'rendered-worker-1', {
        metadata: { annotations: { [`${GROUP}/pre-built-image`]: 'pre-built' } },
      })
      t.ok(await served('worker', (next) => imageIn(next) === 'pre-built'), 'gives way to a pre-built one')
      t.equal(ours.logged('doing without: the registry hosts are unknown, so no layered image is served').length, 1)
    })

    await t.test('an object that is nested without end affects only its pool', async (t) => {
      const deep = JSON.parse(`${'{"a":'.repeat(3000)}1${'}'.repeat(3000)}`)
      await cluster.create(
        machineConfig('rendered-deep', undefined, ignition('3.2.0', { deep })),
        renderedPool('deep', 'rendered-deep'),
        renderedPool('deeper', 'rendered-worker-1', { deep }),
      )
      const fresh = await cluster.serve(t, 'ours')
      for (const server of [ours, fresh]) {
        for (const pool of ['deep', 'deeper'])
          t.match((await server.until(`/config/${pool}`, NEW_NODE, ({ status }) => status === 500)).text, 'levels deep')
        t.equal((await server.get('/config/worker', NEW_NODE)).status, 200)
        t.equal(await server.metric('mcs_inputs_stale_seconds'), 0)
      }
      await Promise.all([
        cluster.remove('MachineConfigPool', 'deep'),
        cluster.remove('MachineConfigPool', 'deeper'),
        cluster.remove('MachineConfig', 'rendered-deep'),
      ])
    })

    await t.test('render and check read the cluster', async (t) => {
      const { admin, nobody, ours: ourKubeconfig } = cluster.kubeconfigs
      const access = [`--apiserver-url=${API_SERVER_URL}`, `--bootstrap-token-dir=${cluster.tokenDirectory}`]
      t.equal(
        (await cli(['render', 'worker', '--spec=3.4', '--kubeconfig', ourKubeconfig, ...access])).stdout,
        (await ours.get('/config/worker', NEW_NODE)).text,
      )
      t.match(await cli(['render', 'worker'], { env: { KUBECONFIG: admin } }), {
        code: 0,
        stdout: '"2.2.0"',
        stderr: 'kubeconfig is left out',
      })
      t.match(
        await cli(['check'], { env: { KUBECONFIG: [join(directory(), 'absent'), admin, nobody].join(delimiter) } }),
        { code: 0, stdout: /worker +yes/ },
      )
      t.match(await cli(['check', '--kubeconfig', nobody]), { code: 1, stderr: /cannot read the cluster.*403/ })
      const broken = await cli(['check', '--kubeconfig', file('kubeconfig', 'users: [{token: s3cret')])
      t.match(broken, { code: 1, stderr: 'not a valid kubeconfig' })
      t.notMatch(broken.stderr, 's3cret')
    })

    await t.test('while the API server is down it serves what it last knew, and then catches up', async (t) => {
      const before = await ours.get('/config/worker', NEW_NODE)
      const [renders, logged] = [await ours.metric('mcs_render_duration_seconds_count'), doneWithout(ours)]
      await cluster.killApiServer()
      await until(async () => (await ours.metric('mcs_inputs_stale_seconds')) > 0)
      t.equal((await ours.get('/config/worker', NEW_NODE)).text, before.text)
      t.equal((await ours.get('/readyz')).status, 200)
      t.match(await ours.condition('Degraded'), { status: /^True$/, reason: /^StaleInputs$/ })

      const late = await startServer(t, cluster.startArgs('ours'))
      t.strictSame(
        [(await late.get('/healthz')).status, (await late.get('/readyz')).status],
        [200, 503],
        'a new server is not ready before its first list',
      )
      t.match(await late.get('/config/worker', NEW_NODE), { status: 503, headers: { 'retry-after': /\d/ } })

      await cluster.startApiServer()
      await late.ready()
      await until(async () => (await ours.metric('mcs_inputs_stale_seconds')) === 0)
      t.equal((await ours.get('/config/worker', NEW_NODE)).text, before.text)
      t.strictSame(
        [await ours.metric('mcs_render_duration_seconds_count'), doneWithout(ours)],
        [renders, logged],
        'nothing was given up or rendered again',
      )
      await cluster.patch('MachineConfigPool', 'worker', { spec: { configuration: { name: 'rendered-worker-old-7' } } })
      t.ok(await served('worker', (config) => textOf(config, '/etc/name') === 'rendered-worker-old-7'))
    })

    await t.test('no log holds a token', async (t) => {
      for (const secret of ['second-token', ...Object.values(cluster.tokens)])
        t.notMatch(stock.stderr + ours.stderr, secret)
    })
  },
  { kinds: Object.keys(CUSTOM_KINDS).filter((kind) => !LATE_KINDS.includes(kind)) },
)
