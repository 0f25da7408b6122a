import { planRollout, whyNotRollOut } from '../../dist/src/rollout/plan.js'
import { RolloutReader } from '../../dist/src/rollout/state.js'
import { mockApi, status } from '../helpers/kubernetes-mock.js'
import { daemonAnnotations } from '../helpers/kubernetes-objects.js'
import { GROUP } from '../helpers/manifests.js'
import t from '../helpers/tap.js'
import { facts, HELD, paused, WORKING } from './facts.js'

const names = (nodes) => nodes.map(({ name }) => name).join('')

t.test('which of the nodes a to e a rollout takes next', async (t) => {
  const zone = (name) => ({ labels: { 'topology.kubernetes.io/zone': name } })
  for (const [what, maxUnavailable, options, next] of [
    ['one by default', undefined, {}, 'a'],
    ['a percentage, rounded down', '50%', {}, 'ab'],
    ['at least one', '1%', {}, 'a'],
    ['at least one', 0, {}, 'a'],
    ['not a held one', 2, { a: HELD }, 'bc'],
    ['zone by zone', 3, { e: zone('x'), d: zone('y') }, 'eda'],
    ['one that updates counts', 2, { a: WORKING }, 'b'],
    ['even when it is held', 2, { a: { annotations: { ...WORKING.annotations, ...HELD.annotations } } }, 'b'],
    ['until its daemon reports Done', 1, { a: { annotations: daemonAnnotations('new', 'new', 'Working') } }, ''],
    ['one that is not ready counts', 2, { a: { conditions: { Ready: 'Unknown' } } }, 'b'],
    ['one that is short of disk counts', 2, { a: { conditions: { DiskPressure: 'True' } } }, 'b'],
    ['one without network counts', 2, { a: { conditions: { NetworkUnavailable: 'True' } } }, 'b'],
    ['one that is cordoned counts', 2, { a: { spec: { unschedulable: true } } }, 'b'],
    ['none when over the limit', 1, { a: WORKING, b: WORKING }, ''],
  ]) {
    const nodes = ['e', 'd', 'c', 'b', 'a'].map((name) => facts(name, options[name]))
    t.equal(names(planRollout(paused('worker', { maxUnavailable }), nodes).next), next, what)
  }
})

t.test('a node that leaves layering is updated only when its image is gone', async (t) => {
  for (const [images, stage] of [
    [{ currentImage: 'layered', desiredImage: 'layered' }, 'queue'],
    [{ currentImage: 'layered' }, 'unavailable'],
    [{ desiredImage: 'layered' }, 'unavailable'],
    [{}, 'updated'],
  ]) {
    const annotations = daemonAnnotations('new')
    for (const [key, image] of Object.entries(images)) annotations[`${GROUP}/${key}`] = image
    const plan = planRollout(paused('worker'), [facts('a', { annotations })])
    const stages = ['queue', 'unavailable', 'updated'].filter((name) => plan[name].length > 0)
    t.strictSame([stages, plan.finished], [[stage], stage === 'updated'], Object.keys(images).join())
  }
})

t.test('pools that a rollout refuses', async (t) => {
  for (const [refused, reason] of [
    [paused('arbiter'), /^arbiter is the control plane/],
    [
      { ...paused('worker'), metadata: { name: 'worker', labels: { [`${GROUP}/layering-enabled`]: '' } } },
      /^pool worker is layered/,
    ],
    [paused('worker', { configuration: {} }), /^pool worker has no target/],
    [paused('worker', { maxUnavailable: 'some' }), /^maxUnavailable of pool worker/],
  ])
    t.match(whyNotRollOut(refused, []), reason)
})

t.test('a pool that is layered by the preview of MachineOSConfigs is refused', async (t) => {
  const lists = {
    [`/apis/${GROUP}/v1/machineconfigpools`]: [paused('worker')],
    [`/apis/${GROUP}/v1alpha1/machineosconfigs`]: [
      { metadata: { name: 'os' }, spec: { machineConfigPool: { name: 'worker' } } },
    ],
  }
  const { api } = await mockApi(t, (response, { pathname }) => {
    if (!lists[pathname]) return status(404)(response)
    return response.end(JSON.stringify({ metadata: { resourceVersion: '1' }, items: lists[pathname] }))
  })
  await t.rejects(new RolloutReader(api, 'worker').read(), /^pool worker is layered/)
})
