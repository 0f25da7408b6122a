import { directory } from '../helpers/files.js'
import { GROUP, machineConfig, pool, ROLE, textFile, withFiles } from '../helpers/manifests.js'
import t from '../helpers/tap.js'
import { diff, motd, OLD } from './sides.js'

const object = (apiVersion, kind, fields, metadata) => ({
  apiVersion,
  kind,
  metadata: { name: 'a', ...metadata },
  ...fields,
})
const withMetadata = (manifest, more) => ({ ...manifest, metadata: { ...manifest.metadata, ...more } })
const kubeletConfig = (maxPods, more) =>
  object(`${GROUP}/v1`, 'KubeletConfig', { spec: { kubeletConfig: { maxPods }, ...more } })
const configMap = (namespace, text) => object('v1', 'ConfigMap', { data: { a: text } }, { namespace })
const bareMetalHost = (namespace) =>
  object('metal3.io/v1alpha1', 'BareMetalHost', { spec: { preprovisioningNetworkDataName: 'a' } }, { namespace })
const template = (...objects) => object('template.openshift.io/v1', 'Template', { objects })

async function compared(objectWith, base = OLD) {
  const sides = ['1', '2'].map((value) => directory({ 'other.json': objectWith(value) }, base))
  const { code, stdout } = await diff([...sides, '--json'])
  return { code, ...JSON.parse(stdout) }
}

t.test('whatever may shape a node is a difference, and never "none"', async (t) => {
  for (const objectWith of [
    (value) =>
      object(
        'performance.openshift.io/v2',
        'PerformanceProfile',
        {},
        { annotations: { 'kubeletconfig.experimental': value } },
      ),

    (value) =>
      object(
        `${GROUP}/v1`,
        'ControllerConfig',
        { spec: { clusterDNSIP: value } },
        { name: 'machine-config-controller' },
      ),
    (value) => configMap('clusters', `apiVersion: ${GROUP}/v1\nkind: KubeletConfig\n{{ if }}spec: ${value}`),
    (value) => pool('worker', value === '1' ? {} : { fieldOfTomorrow: false }),
    (value) => ({ helm: { value } }),

    (value) => machineConfig('60-a', 'worker', withFiles(), { fieldOfTomorrow: value }),

    (value) => withMetadata(pool('worker'), { labels: { [`custom-kubelet-${value}`]: '' } }),
  ]) {
    const { code, notCompared, pools } = await compared(objectWith)
    t.match(
      [code, notCompared.length, pools.at(-1).disruption],
      [1, 1, { action: 'reboot', certain: false }],
      String(objectWith),
    )
  }
})

t.test('workloads, bookkeeping and status are no difference', async (t) => {
  for (const objectWith of [
    (value) => object('apps/v1', 'Deployment', { spec: { value } }),
    (value) => object('v1', 'Service', { spec: { value } }),
    (value) => object('example.test/v1', 'Unheard', { settings: value }),
    (value) => configMap('shop', value),
    (value) => [bareMetalHost('site'), configMap('shop', value)],
    (value) => withMetadata(pool('worker'), { labels: { 'app.kubernetes.io/version': value } }),
    (value) => pool('worker', value === '1' ? {} : { paused: false }),
    (value) => ({ ...kubeletConfig(1), status: { value } }),
    (value) =>
      withMetadata(kubeletConfig(1), {
        resourceVersion: value,
        annotations: { 'argocd.argoproj.io/sync-wave': value },
      }),
    (value) => pool('worker', {}, { machineCount: Number(value) }),
  ]) {
    const { code, notCompared, pools } = await compared(objectWith)
    t.strictSame([code, notCompared, pools[0].disruption.action], [0, [], 'none'], String(objectWith))
  }
  const wrapped = await compared((value) => template(motd(value)), directory())
  t.strictSame(
    [wrapped.notCompared, wrapped.pools[0].changes.length],
    [[], 1],
    'a MachineConfig in a Template is compared once',
  )
})

t.test('a Butane file counts unless its output is beside it', async (t) => {
  const codeWith = async (name) => (await diff(['a', 'b'].map((text) => directory({ [name]: text }, OLD)))).code
  t.strictSame([await codeWith('other.bu'), await codeWith('motd.bu')], [1, 0])
})

t.test('a changed .ign file is a difference, and reaches no running node', async (t) => {
  const sides = ['a', 'b'].map((text) => directory({ 'node.ign': withFiles(textFile('/etc/a', text)) }, OLD))
  const { code, stdout } = await diff(sides)
  t.match({ code, stdout }, { code: 1, stdout: 'node.ign, which differs' })
  t.notMatch(stdout, 'may reboot')
  t.equal((await diff([sides[0], sides[0]])).code, 0)
})

t.test('an input puts only the pools that it reaches in doubt', async (t) => {
  const roles = { matchExpressions: [{ key: ROLE, operator: 'In', values: ['worker', 'infra'] }] }
  const base = directory(
    {
      'more.json': [pool('infra', { machineConfigSelector: roles }), machineConfig('00-master', 'master', withFiles())],
    },
    OLD,
  )
  const inDoubt = async (objectWith) =>
    (await compared(objectWith, base)).pools.filter(({ disruption }) => !disruption.certain).map(({ pool }) => pool)
  const selecting = (label) => (value) =>
    object('performance.openshift.io/v2', 'PerformanceProfile', {
      spec: { value, machineConfigPoolSelector: { [label]: '' } },
    })
  t.strictSame(await inDoubt(selecting(`pools.operator.${GROUP}/worker`)), ['infra', 'worker'])
  t.strictSame(await inDoubt(selecting('of-no-known-pool')), ['infra', 'master', 'worker'])
  t.strictSame(await inDoubt((value) => pool('worker', { maxUnavailable: Number(value) })), [])
  t.strictSame(await inDoubt((value) => pool('worker', { paused: value === '2' })), [], 'pausing')
  t.strictSame(await inDoubt((value) => pool('worker', { paused: value === '1' })), ['worker'], 'unpausing')
})
