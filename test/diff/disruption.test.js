// The cases of disruption-cases.json are model-written. Their results were recorded from the daemon's own code.
import { readFileSync } from 'node:fs'
import { directory } from '../helpers/files.js'
import {
  base64,
  controllerConfig,
  GROUP,
  ignition,
  machineConfig,
  pool,
  textFile,
  withFiles,
} from '../helpers/manifests.js'
import t from '../helpers/tap.js'
import { diff } from './sides.js'

const CASES = JSON.parse(readFileSync(new URL('../fixtures/disruption-cases.json', import.meta.url)))

const configuration = (fields) => ({
  apiVersion: 'operator.openshift.io/v1',
  kind: 'MachineConfiguration',
  metadata: { name: 'cluster' },
  ...fields,
})
const fileSpec = (path, text) => ({ config: ignition('3.1.0', { storage: { files: [textFile(path, text)] } }) })
const changing = (path) => [fileSpec(path, 'a'), fileSpec(path, 'b')]
const restart = (serviceName) => [{ type: 'Restart', restart: { serviceName } }]

const sidesOf = (specs, others = []) =>
  specs.map(({ config, ...settings }) =>
    directory({ 'all.json': [machineConfig('50-a', 'worker', config, settings), ...others] }),
  )

async function disruptionOf(specs, others, ...flags) {
  const { stdout } = await diff([...sidesOf(specs, others), '--json', ...flags])
  return JSON.parse(stdout).pools.at(-1).disruption
}

t.test('the verdicts are those of the daemon', async (t) => {
  t.equal(CASES.length, 36)
  for (const { name, old, new: next, machineConfiguration: spec, action, drain = false, daemonActions } of CASES) {
    const found = await disruptionOf([old, next], spec && [configuration({ spec })])
    const steps =
      action === 'services'
        ? daemonActions.filter((step) => step !== 'Drain').map((step) => step.replace('Special', 'Reload crio.service'))
        : undefined
    t.strictSame([found.action, found.drain, found.steps, found.certain], [action, drain, steps, true], name)
  }
})

t.test('the defaults are those of the release', async (t) => {
  for (const [path, byRelease] of Object.entries({
    '/var/lib/kubelet/config.json': { 4.6: 'reboot', 4.7: 'none' },
    '/etc/kubernetes/kubelet-ca.crt': { 4.16: 'none', 4.17: 'reboot' },
    '/etc/containers/registries.d/a.yaml': { 4.15: 'reboot', 4.16: 'services' },
    '/etc/containers/registries.d/deeper/a.yaml': { 4.16: 'reboot', 4.17: 'services' },
    '/etc/crio/policies/a.json': { 4.17: 'reboot', 4.18: 'services' },
    '/etc/kubernetes/credential-providers/a.yaml': { 4.21: 'reboot', 4.22: 'services' },
  })) {
    for (const [release, action] of Object.entries(byRelease)) {
      t.match(
        await disruptionOf(changing(path), [], `--payload-version=${release}.0`),
        { action },
        `${path} in ${release}`,
      )
    }
  }
  const { old, new: next, machineConfiguration: spec } = CASES.find(({ name }) => name === 'disk added, override')
  t.match(await disruptionOf([old, next], [configuration({ spec })], '--payload-version=4.22.0'), { action: 'refused' })
})

t.test("the cluster's policy counts: its status, or else its spec over the defaults", async (t) => {
  const files = [
    { path: '/etc/a/', actions: restart('a.service') },
    { path: '/etc/a/b', actions: [{ type: 'None' }] },
  ]
  const spec = { nodeDisruptionPolicy: { files } }
  const inSpec = [configuration({ spec })]
  const inStatus = [
    configuration({ spec, status: { nodeDisruptionPolicyStatus: { clusterPolicies: { files: files.slice(0, 1) } } } }),
  ]
  const actionOf = async (path, ...rest) => (await disruptionOf(changing(path), ...rest)).action
  t.equal(await actionOf('/etc/a/b/c', inSpec), 'none', 'the longest path')
  t.equal(await actionOf('/etc/a/bc', inSpec), 'services')
  t.equal(await actionOf('/etc/a/bc', inSpec, '--payload-version=4.15.0'), 'reboot')
  t.equal(await actionOf('/var/lib/kubelet/config.json', inSpec), 'none')
  t.equal(await actionOf('/etc/a/b/c', inStatus), 'services')
  t.equal(await actionOf('/var/lib/kubelet/config.json', inStatus), 'reboot')

  const layered = {
    apiVersion: `${GROUP}/v1`,
    kind: 'MachineOSConfig',
    metadata: { name: 'a' },
    spec: { machineConfigPool: { name: 'worker' } },
  }
  const unknownAction = { nodeDisruptionPolicy: { sshkey: { actions: [{ type: 'drain' }] } } }
  for (const doubtful of [configuration({ spec: unknownAction }), layered]) {
    t.match(await disruptionOf(changing('/var/lib/kubelet/config.json'), [doubtful]), {
      action: 'reboot',
      certain: false,
    })
  }
})

t.test('a change to registries.conf drains unless every tag leads to the same place', async (t) => {
  const search = (...names) => `unqualified-search-registries = ${JSON.stringify(names)}\n`
  const registry = (...lines) => ['[[registry]]', 'location = "a"', ...lines].join('\n')
  const mirror = (pulls) => `[[registry.mirror]]\nlocation = "m"\npull-from-mirror = "${pulls}"`
  for (const [old, next, drain] of [
    [search('a'), search('a', 'b'), false],
    [search('a', 'b'), search('b', 'a'), true],
    [registry(mirror('all')), registry(mirror('digest-only')), false],
    [registry(mirror('digest-only')), registry(mirror('all')), true],
    [registry(mirror('digest-only')), registry(), true],
    [registry(), registry('mirror-by-digest-only = true', mirror('')), false],
    [registry(), registry('blocked = true'), true],
    [registry(), registry('blocked = false'), false],
    [registry(), '# empty', true],
  ]) {
    const specs = [old, next].map((text) => fileSpec('/etc/containers/registries.conf', text))
    t.match(await disruptionOf(specs), { action: 'services', drain }, JSON.stringify([old, next]))
  }
})

t.test('the verdict is said in words', async (t) => {
  const verdictOf = async (...sides) => /^The change (.*)$/m.exec((await diff(sidesOf(...sides))).stdout)?.[1]
  const forty = (spec) => [pool('worker', spec, { machineCount: 40 })]
  const encoded = {
    config: withFiles({ ...textFile('/etc/a', ''), contents: { source: `data:;base64,${base64('a')}` } }),
  }
  const keys = (...sshAuthorizedKeys) => ({
    config: ignition('3.2.0', { passwd: { users: [{ name: 'core', sshAuthorizedKeys }] } }),
  })
  const singleNode = [
    pool('worker', {}, { machineCount: 1 }),
    controllerConfig({ infra: { status: { controlPlaneTopology: 'SingleReplica' } } }),
  ]
  for (const [specs, others, verdict] of [
    [changing('/etc/a'), forty({ maxUnavailable: '7%' }), 'reboots 40 nodes, 2 at a time, because of file /etc/a.'],
    [changing('/etc/a'), singleNode, 'reboots 1 node, without a drain, because of file /etc/a.'],
    [
      changing('/etc/a'),
      forty({ paused: true }),
      'reboots 40 nodes, 1 at a time, because of file /etc/a. The pool is paused, so this waits until it is unpaused.',
    ],
    [
      [fileSpec('/etc/a', 'a'), encoded],
      [],
      'reboots every node of the pool, because of file /etc/a (the same on a node, but written differently).',
    ],
    [
      changing('/etc/containers/policy.json'),
      forty(),
      'reloads crio.service on 40 nodes, 1 at a time, without a reboot or a drain, because of file /etc/containers/policy.json.',
    ],
    [[keys('a'), keys('b')], [], 'needs no reboot, drain or restart.'],
    [
      [{}, { fips: true }],
      [],
      'is refused, and the pool becomes Degraded: on a running pool, the operator refuses a change to FIPS mode.',
    ],
    [[{}, {}], [], undefined],
  ]) {
    t.equal(await verdictOf(specs, others), verdict)
  }
})
