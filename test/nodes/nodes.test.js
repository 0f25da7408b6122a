import { NO_POLICY } from '../../dist/schemas/policy.js'
import { membershipOf, nodeFindings } from '../../dist/src/nodes/membership.js'
import { toNodeFacts } from '../../dist/src/nodes/node-facts.js'
import { planRollout, whyNotRollOut } from '../../dist/src/nodes/rollout.js'
import { skewAt } from '../../dist/src/nodes/skew.js'
import { daemonAnnotations, node } from '../helpers/kubernetes-objects.js'
import { GROUP, pool } from '../helpers/manifests.js'
import t from '../helpers/tap.js'

const HOLD = `${GROUP}/hold`
const HELD = { annotations: { [HOLD]: '' } }
const WORKING = { annotations: daemonAnnotations('old', 'new', 'Working') }

function facts(name, options, metadata) {
  const object = node(name, 'worker', 'old', options)
  return toNodeFacts({ ...object, metadata: { ...object.metadata, resourceVersion: '1', ...metadata } })
}
const paused = (name, spec) => pool(name, { paused: true, configuration: { name: 'new' }, ...spec })
const names = (nodes) => nodes.map(({ name }) => name).join('')

t.test('which pool a node belongs to', async (t) => {
  const pools = [pool('worker'), pool('infra'), pool('gpu'), pool('master'), pool('empty', { nodeSelector: {} })]
  for (const [roles, expected, os = 'linux'] of [
    [['worker'], 'worker'],
    [['worker', 'infra'], 'infra'],
    [['worker', 'infra', 'gpu', 'master'], 'master'],
    [['worker', 'infra', 'gpu'], undefined],
    [[], undefined],
    [['worker'], undefined, 'windows'],
  ]) {
    const labels = {
      ...Object.fromEntries(roles.map((role) => [`node-role.kubernetes.io/${role}`, ''])),
      'kubernetes.io/os': os,
    }
    t.equal(membershipOf(facts('a', {}, { labels }), pools).pool?.metadata.name, expected, Object.keys(labels).join())
  }
})

t.test('any value of the annotation is a hold', async (t) => {
  const managedFields = [
    { time: '2020-01-01T00:00:00Z', fieldsV1: {} },
    { time: '2021-01-01T00:00:00Z', fieldsV1: { 'f:metadata': { 'f:annotations': { [`f:${HOLD}`]: {} } } } },
  ]
  for (const [value, since, reason] of [
    ['{"since":"2022-01-01T00:00:00Z","reason":"job"}', '2022-01-01T00:00:00Z', 'job'],
    ['', '2021-01-01T00:00:00Z', undefined],
    ['false', '2021-01-01T00:00:00Z', 'false'],
    ['{"since":"monday"}', '2021-01-01T00:00:00Z', '{"since":"monday"}'],
  ])
    t.strictSame(facts('a', { annotations: { [HOLD]: value } }, { managedFields }).hold, { since, reason }, value)
})

t.test('findings about a hold', async (t) => {
  const held = facts('a', { annotations: { [HOLD]: '{"since":"2022-01-01T00:00:00Z"}' } })
  for (const [owner, now, holdLimit, codes] of [
    [paused('worker'), '2022-01-01T23:00:00Z', '24h', []],
    [paused('worker'), '2022-01-02T01:00:00Z', '24h', ['hold-too-old']],
    [paused('worker'), '2022-01-02T01:00:00Z', '2d', []],
    [pool('worker'), '2022-01-01T01:00:00Z', '24h', ['hold-ineffective']],
  ])
    t.same(
      nodeFindings(membershipOf(held, [owner]), { ...NO_POLICY, holdLimit }, Date.parse(now)).map(({ code }) => code),
      codes,
    )
})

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
    ['until its daemon says Done', 1, { a: { annotations: daemonAnnotations('new', 'new', 'Working') } }, ''],
    ['one that is not ready counts', 2, { a: { conditions: { Ready: 'Unknown' } } }, 'b'],
    ['one that is short of disk counts', 2, { a: { conditions: { DiskPressure: 'True' } } }, 'b'],
    ['one without network counts', 2, { a: { conditions: { NetworkUnavailable: 'True' } } }, 'b'],
    ['one that is cordoned counts', 2, { a: { spec: { unschedulable: true } } }, 'b'],
    ['none when over the limit', 1, { a: WORKING, b: WORKING }, ''],
  ])
    t.equal(
      names(
        planRollout(
          paused('worker', { maxUnavailable }),
          ['e', 'd', 'c', 'b', 'a'].map((name) => facts(name, options[name])),
        ).next,
      ),
      next,
      what,
    )
})

t.test('pools that a rollout refuses', async (t) => {
  for (const [refused, reason] of [
    [paused('arbiter'), 'control plane'],
    [{ ...paused('worker'), metadata: { name: 'worker', labels: { [`${GROUP}/layering-enabled`]: '' } } }, 'layered'],
    [paused('worker', { configuration: {} }), 'no target'],
    [paused('worker', { maxUnavailable: 'some' }), 'maxUnavailable'],
  ])
    t.match(whyNotRollOut(refused, false), reason)
})

t.test('the upgrade that a kubelet blocks, with the API server at 1.34', async (t) => {
  for (const [kubelet, owner, options, hops] of [
    ['v1.30.0', pool('worker'), {}, [1]],
    ['v1.32.9+abc', pool('worker'), {}, [1]],
    ['v1.33.0', pool('worker'), WORKING, []],
    ['v1.33.0', paused('worker'), {}, [2]],
    ['v1.34.0', paused('worker'), {}, [3]],
    ['v1.34.0', pool('worker'), HELD, [3]],
    ['v1.34.0', pool('other'), {}, [3]],
    ['', paused('worker'), {}, []],
  ]) {
    const members = [membershipOf(facts('a', { ...options, kubelet }), [owner])]
    t.same(
      [1, 2, 3, 4].filter((hop) => skewAt(hop, members, 'v1.34.3', NO_POLICY).length > 0),
      hops,
      kubelet,
    )
  }
})
