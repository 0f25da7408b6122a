import { readFileSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { directory, EXAMPLES, file, write } from '../helpers/files.js'
import { cli } from '../helpers/processes.js'
import { accepting, NEW_NODE, OLD_NODE, sample, startServer } from '../helpers/server.js'
import t from '../helpers/tap.js'
import { until } from '../helpers/wait.js'
import { messagesOf } from '../report/server-findings.js'

const WORKER = '/config/worker'
const retiring = (release, more) => ({ retire: [{ serving: '2.x', in: release }], ...more })
const serve = (t, flags) => startServer(t, ['serve', EXAMPLES, ...flags])
const stateOf = async (server, wanted = '2.2.0') =>
  (await server.status()).capabilities.find(({ spec }) => spec === wanted).state
const recordIn = (state) => JSON.parse(readFileSync(join(state, 'usage.json'), 'utf8'))

t.test('use is written on SIGTERM, survives a restart, and blocks the upgrade', async (t) => {
  const flags = [
    '--state-dir',
    join(directory(), 'new'),
    '--policy',
    file('policy.yaml', retiring('4.22')),
    '--payload-version',
  ]
  const first = await serve(t, [...flags, '4.20.3'])
  const { watchedSince } = (await first.status()).usage
  await first.get(WORKER, OLD_NODE)
  t.equal(await first.metric('mcs_findings', { code: 'retiring-in-use', level: 'warning', pool: 'worker' }), 1)
  t.equal((await first.condition('Upgradeable')).status, 'True')
  await first.get('/config/none', OLD_NODE)
  await first.get('/config/master')
  await first.get(WORKER, OLD_NODE)
  t.equal((await first.stop()).code, 0)

  for (const [to, code, verdicts] of [
    ['4.20.9', 0, []],
    ['4.21', 0, ['4.21 unknown']],
    ['5.0', 1, ['4.21 unknown', '4.22 blocked', '5.0 unknown']],
  ]) {
    const checked = await cli(['check', '--json', ...flags, '4.20.3', '--to', to])
    const steps = JSON.parse(checked.stdout).upgrade.map(({ release, verdict }) => `${release} ${verdict}`)
    t.strictSame([checked.code, steps], [code, verdicts], `check --to ${to}`)
  }

  const second = await serve(t, [...flags, '4.21.0'])
  const { usage } = await second.status()
  t.equal(usage.watchedSince, watchedSince)
  t.strictSame(
    usage.entries.map(({ pool, count, inUse, clients }) => [pool, count, inUse, clients.map(({ agent }) => agent)]),
    [
      ['master', 1, false, ['']],
      ['worker', 2, true, ['Ignition/0.33.0']],
    ],
  )
  t.equal(
    await second.metric('mcs_condition', { type: 'Upgradeable', status: 'False', reason: 'RetiringSpecInUse' }),
    1,
  )
  t.ok(await second.metric('mcs_spec_last_used_timestamp_seconds', { pool: 'worker', spec: '2.2.0' }))
})

t.test('a spec goes off once it is quiet, and stays off until the policy changes', async (t) => {
  const state = directory()
  const policy = file('policy.yaml', retiring('4.22'))
  const start = (release) => serve(t, ['--state-dir', state, '--policy', policy, '--payload-version', release])
  const first = await start('4.22.0')
  t.equal(await stateOf(first), 'implicit', 'Unknown keeps it on')
  t.equal((await first.get(WORKER, OLD_NODE)).status, 200)
  t.equal(await first.metric('mcs_condition', { type: 'ImplicitlyEnabledCapabilities', status: 'True' }), 1)

  write(policy, retiring('4.22', { quietFor: '2s' }))
  await until(async () => (await stateOf(first)) === 'off')
  const refusal = await first.get(WORKER, OLD_NODE)
  t.strictSame([refusal.status, refusal.json.code], [503, 'spec-retired'])
  t.match(refusal.headers['retry-after'], /^\d+$/)
  t.equal((await first.get(WORKER, accepting('2.2.0'))).status, 406)
  t.equal((await first.get(`${WORKER}?spec=2.2`)).status, 406)
  t.equal((await first.get(WORKER)).json.ignition.version, '3.0.0', 'the default moves up')
  t.equal((await first.get(WORKER, NEW_NODE)).status, 200)
  const metrics = await first.metrics()
  t.equal(
    sample(metrics, 'mcs_spec2_requests_total', { pool: 'worker', negotiation: 'accept' }),
    3,
    'refused requests are counted',
  )
  t.equal(sample(metrics, 'mcs_config_failures_total', { reason: 'spec-retired' }), 3)
  t.equal(sample(metrics, 'mcs_spec_enabled', { spec: '2.2.0' }), 0)
  const { spec2, usage } = await first.status()
  t.strictSame([spec2.answer, usage.entries.find(({ named }) => named).count], ['off', 1], 'but are not use')
  t.match(await messagesOf(first, 'client-refused'), {
    length: 1,
    0: /^in the last hour, pool worker was refused in spec 2\.2\.0 to 127\.0\.0\.1 .*: the policy has retired it/,
  })
  await first.stop()

  // After a long break use is Unknown, which would keep on a spec that had not gone off.
  write(join(state, 'usage.json'), { ...recordIn(state), watchedUntil: '2025-01-01T00:00:00.000Z' })
  const second = await start('4.21.0')
  t.equal((await second.get(WORKER, OLD_NODE)).status, 503, 'neither a restart nor a rollback turns it on')
  t.equal(
    JSON.parse((await cli(['check', '--json', '--state-dir', state, '--policy', policy])).stdout).spec2.answer,
    'off',
  )
  write(policy, retiring('4.23'))
  await second.until(WORKER, OLD_NODE, ({ status }) => status === 200)
})

t.test('a running server keeps the last valid policy while its file is broken, missing or empty', async (t) => {
  const policy = file('policy.yaml', retiring())
  const server = await serve(t, ['--policy', policy])
  t.equal((await server.get(WORKER, OLD_NODE)).status, 503)
  for (const [spoil, message] of [
    [() => write(policy, 'retire:\n- serving: 2.x\n  in: 4.30\n'), 'policy.yaml:3: retire.0.in'],
    [() => rmSync(policy), 'no such file'],
  ]) {
    spoil()
    await until(async () => (await server.condition('Degraded')).message.includes(message))
    t.equal(await server.metric('mcs_input_errors'), 1)
    t.equal((await server.get(WORKER, OLD_NODE)).status, 503)
    t.equal((await server.get(WORKER, NEW_NODE)).status, 200)
    await t.rejects(serve(t, ['--policy', policy]), new RegExp(message))
  }
  write(policy, '')
  await until(() => server.metric('mcs_findings', { code: 'policy-emptied' }))
  t.equal((await server.get(WORKER, OLD_NODE)).status, 503)
  write(policy, 'retire: []')
  await server.until(WORKER, OLD_NODE, ({ status }) => status === 200)
  t.equal(await server.metric('mcs_input_errors'), 0)
})

t.test('without a record that can be kept, use is Unknown and configs are served', async (t) => {
  const flags = ['--policy', file('policy.yaml', retiring('4.22', { quietFor: '1s' })), '--payload-version=4.22.0']
  // Root can write anywhere but below a file.
  const obstacle = file('state', '')
  const servers = [await serve(t, flags), await serve(t, [...flags, '--state-dir', join(obstacle, 'mcs')])]
  for (const [server, why] of [
    [servers[0], /: no usage record is kept/],
    [servers[1], /: the usage record \S+ cannot be kept: /],
  ]) {
    t.equal((await server.get(WORKER, OLD_NODE)).status, 200)
    await until(async () => (await server.condition('Spec2InUse')).status === 'Unknown')
    t.equal(await stateOf(server), 'implicit')
    t.equal((await server.condition('Upgradeable')).status, 'True')
    t.match(await messagesOf(server, 'usage-unknown'), { length: 1, 0: why })
  }
  rmSync(obstacle)
  await until(async () => (await stateOf(servers[1])) === 'off')
  t.equal(recordIn(join(obstacle, 'mcs')).entries[0].count, 1, 'it catches up once it can write')
})
