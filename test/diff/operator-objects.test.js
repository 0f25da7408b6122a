// The verdict on objects that the operator renders. The cases were recorded from its controller and its daemon.
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { directory } from '../helpers/files.js'
import { yamlOf } from '../helpers/inputs.js'
import { clusterVersion } from '../helpers/kubernetes-objects.js'
import { controllerConfig, machineConfig, pool, renderedPool, withFiles } from '../helpers/manifests.js'
import { cli } from '../helpers/processes.js'
import { ROOT } from '../helpers/programs.js'
import t from '../helpers/tap.js'

const CASES = JSON.parse(readFileSync(join(ROOT, 'test/fixtures/operator-cases.json'), 'utf8'))
const GROUP = 'machineconfiguration.openshift.io'
const CONFIG = 'config.openshift.io/v1'

const side = (objects) =>
  directory(Object.fromEntries(objects.map((object, index) => [`${index}.yaml`, yamlOf(object)])))
const check = (old, next, ...flags) => cli(['check', '--base', side(old), '--from', side(next), ...flags])
const reportOf = async (...args) => JSON.parse((await check(...args, '--json')).stdout)

const object = (apiVersion, kind, name, spec, more) => ({ apiVersion, kind, metadata: { name, ...more }, spec })
const kubelet = (maxPods, name = 'tuning', matchLabels = { [`pools.operator.${GROUP}/worker`]: '' }, more) =>
  object(
    `${GROUP}/v1`,
    'KubeletConfig',
    name,
    { machineConfigPoolSelector: { matchLabels }, kubeletConfig: { maxPods } },
    more,
  )

/** Such as `worker reboot?`, for each pool that the change does something to. */
async function verdictOf(...args) {
  const affected = (await reportOf(...args)).change.pools.filter(({ disruption }) => disruption.action !== 'none')
  return affected
    .map(({ pool: name, disruption }) => `${name} ${disruption.action}${disruption.certain ? '' : '?'}`)
    .join(', ')
}

t.test('it agrees with the real operator, and is sure', async (t) => {
  for (const { name, old, new: next, refused = false, pools = {} } of CASES) {
    const { findings, change } = await reportOf(old, next)
    const errors = findings.filter(({ severity }) => severity === 'error')
    t.equal(errors.length > 0 && errors.every(({ file, line }) => file && line), refused, name)
    for (const [poolName, { changed, ...update }] of Object.entries(pools)) {
      const { disruption } = change.pools.find((entry) => entry.pool === poolName)
      t.has(disruption, { ...update, certain: true }, `${name}: ${poolName}`)
      const files = disruption.causes.map((cause) => cause.replace(/^file | \(from .*/g, ''))
      t.strictSame(new Set(files), new Set(changed), `${name}: ${poolName}`)
    }
  }
})

t.test('what only a cluster can tell is said for the pools that it can reach', async (t) => {
  const upgrade = (version, channel) =>
    object(CONFIG, 'ClusterVersion', 'version', { channel, desiredUpdate: version && { version } })
  const tuned = (recommend) => object('tuned.openshift.io/v1', 'Tuned', 'a', { recommend: [recommend] })
  const inPolicy = (inner, remediationAction = 'enforce') =>
    object('policy.open-cluster-management.io/v1', 'Policy', 'p', {
      remediationAction,
      'policy-templates': [
        {
          objectDefinition: object('policy.open-cluster-management.io/v1', 'ConfigurationPolicy', 'c', {
            'object-templates': inner.map((objectDefinition) => ({ complianceType: 'musthave', objectDefinition })),
          }),
        },
      ],
    })
  const subscription = (channel) => object('operators.coreos.com/v1alpha1', 'Subscription', 's', { channel })
  const inConfig = (kind, name, data) => ({
    apiVersion: 'v1',
    kind,
    metadata: { name, namespace: 'openshift-config' },
    data,
  })
  const proxy = (spec) => object(CONFIG, 'Proxy', 'cluster', spec)
  const ALL = (action) => `master ${action}, worker ${action}`
  for (const [name, old, next, expected, ...flags] of [
    ['one of two KubeletConfigs', [kubelet(1), kubelet(2, 'b')], [kubelet(3), kubelet(2, 'b')], 'worker reboot?'],
    ['a second KubeletConfig', [kubelet(1)], [kubelet(1), kubelet(2, 'b')], 'worker reboot'],
    ['a label that a pool may have', [], [kubelet(1, 'a', { size: 'dense' })], ALL('reboot?')],
    ['a pool that the inputs lack', [], [kubelet(1, 'a', { [`pools.operator.${GROUP}/gpu`]: '' })], 'gpu reboot'],
    ['a refused object', [kubelet(1)], [kubelet('lots')], 'worker refused'],
    ['a proxy', [proxy({})], [proxy({ httpProxy: 'http://a' })], ALL('reboot')],
    ['its readiness check', [proxy({})], [proxy({ readinessEndpoints: ['http://a'] })], ''],
    [
      'a feature set',
      [],
      [object(CONFIG, 'FeatureGate', 'cluster', { featureSet: 'TechPreviewNoUpgrade' })],
      ALL('reboot'),
    ],
    ['an image policy', [], [object(CONFIG, 'ClusterImagePolicy', 'a', { scopes: ['a.test'] })], ALL('services')],
    ['the pull secret', [], [inConfig('Secret', 'pull-secret', { a: 'YQ==' })], ''],
    ['the CA bundle', [], [inConfig('ConfigMap', 'user-ca-bundle', { 'ca-bundle.crt': 'a' })], ALL('services')],
    [
      'in 4.12',
      [],
      [inConfig('ConfigMap', 'user-ca-bundle', { 'ca-bundle.crt': 'a' })],
      ALL('reboot'),
      '--payload-version=4.12.0',
    ],
    ['another bundle', [], [inConfig('ConfigMap', 'mine', { 'ca-bundle.crt': 'a' })], ALL('services?')],
    ['that is not trusted', [proxy({})], [proxy({}), inConfig('ConfigMap', 'mine', { 'ca-bundle.crt': 'a' })], ''],
    ['an upgrade', [upgrade('4.20.1')], [upgrade('4.20.2')], ALL('reboot')],
    ['a first target', [upgrade()], [upgrade('4.20.2')], ALL('reboot?')],
    ['a channel', [upgrade('4.20.1', 'a')], [upgrade('4.20.1', 'b')], ''],
    [
      'a PerformanceProfile',
      [],
      [
        object('performance.openshift.io/v2', 'PerformanceProfile', 'a', {
          nodeSelector: { 'node-role.kubernetes.io/cnf': '' },
        }),
      ],
      'cnf reboot?',
    ],
    ['a Tuned for a pool', [], [tuned({ machineConfigLabels: { [`${GROUP}/role`]: 'master' } })], 'master reboot?'],
    ['a Tuned for pods', [], [tuned({ match: [{ label: 'a' }] })], ''],
    ['Kata', [], [object('kataconfiguration.openshift.io/v1', 'KataConfig', 'a', {})], 'worker reboot?'],
    ["a new kind of the operator's", [], [object(`${GROUP}/v1`, 'Novelty', 'a', { a: 1 })], ALL('reboot?')],
    ['a Subscription', [subscription('a')], [subscription('b')], ''],
    ['inside a policy', [inPolicy([kubelet(1)])], [inPolicy([kubelet(2)])], 'worker reboot'],
    ['beside it in the policy', [inPolicy([kubelet(1)])], [inPolicy([kubelet(1), subscription('b')])], ''],
    ['a policy that is enforced', [inPolicy([kubelet(1)], 'inform')], [inPolicy([kubelet(1)])], ALL('reboot?')],
    ['with a template', [inPolicy([kubelet('{{hub a hub}}')])], [inPolicy([kubelet('{{hub b hub}}')])], ALL('reboot?')],
    ['inside an unknown kind', [], [object('a.test/v1', 'Work', 'a', { manifests: [kubelet(1)] })], ALL('reboot?')],
  ]) {
    t.equal(await verdictOf(old, next, ...flags), expected, name)
  }

  const { code, stdout } = await check([subscription('a')], [subscription('b')], '--strict')
  t.match(
    { code, stdout },
    { code: 0, stdout: /^The change has 1 object that the Machine Config Operator does not read/m },
  )
  t.match(
    (await check([upgrade('4.20.1')], [upgrade('4.20.2')])).stdout,
    /reboots .* because of the upgrade to 4\.20\.2/,
  )
})

t.test("before 4.15, a custom pool gets the kubelet's settings of worker", async (t) => {
  const infra = pool('infra')
  infra.spec.machineConfigSelector = {
    matchExpressions: [{ key: `${GROUP}/role`, operator: 'In', values: ['worker', 'infra'] }],
  }
  t.equal(await verdictOf([infra], [infra, kubelet(1)], '--payload-version=4.14.0'), 'infra reboot, worker reboot')
})

t.test("a dump as the base shows which of a pool's KubeletConfigs counts", async (t) => {
  const stored = (maxPods, name, suffix) => ({
    ...kubelet(maxPods, name, undefined, { annotations: { [`${GROUP}/mc-name-suffix`]: suffix } }),
    status: {},
  })
  const dump = [
    clusterVersion('4.20.3'),
    controllerConfig(),
    machineConfig('00-worker', 'worker', withFiles()),
    machineConfig('rendered-1', undefined, withFiles()),
    renderedPool('worker', 'rendered-1'),
    stored(1, 'older', ''),
    stored(2, 'newer', '1'),
  ]
  t.equal(await verdictOf(dump, [kubelet(3, 'older')]), '')
  t.equal(await verdictOf(dump, [kubelet(3, 'newer')]), 'worker reboot')
  t.equal(await verdictOf(dump, [kubelet('lots', 'newer')]), 'worker refused')
})

t.test('diff gives the same verdict, and a generator is named once', async (t) => {
  const { code, stdout } = await cli(['diff', side([]), side([kubelet(1)])])
  t.equal(code, 1)
  t.match(
    stdout,
    /^Pool master.*: no difference\.\nPool worker.*\nThe change reboots .*kubelet\.conf \(from KubeletConfig tuning\)/,
  )
  const generators = ['a', 'b'].map((name) => object('policy.open-cluster-management.io/v1', 'PolicyGenerator', name))
  const { findings } = JSON.parse((await cli(['check', '--json', '--from', side([kubelet(1), ...generators])])).stdout)
  t.match(findings, { length: 1, 0: { code: 'not-checked', message: /the same goes for 1 more/ } })
})
