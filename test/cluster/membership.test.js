import { NO_POLICY } from '../../dist/schemas/policy.js'
import { membershipOf, nodeFindings } from '../../dist/src/cluster/membership.js'
import { pool } from '../helpers/manifests.js'
import t from '../helpers/tap.js'
import { facts, HOLD, paused } from './facts.js'

t.test('which pool a node belongs to', async (t) => {
  const pools = [pool('worker'), pool('infra'), pool('gpu'), pool('master'), pool('empty', { nodeSelector: {} })]
  for (const [roles, expected, os = 'linux'] of [
    [['worker'], 'worker'],
    [['worker', 'infra'], 'infra'],
    [['worker', 'infra', 'master'], 'master'],
    [['worker', 'infra', 'gpu', 'master'], undefined],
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
    t.strictSame(
      nodeFindings(membershipOf(held, [owner]), { ...NO_POLICY, holdLimit }, Date.parse(now)).map(({ code }) => code),
      codes,
    )
})
