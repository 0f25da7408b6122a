import { factsWhileLoading, factsWithoutCluster, NO_CLUSTER } from '../../dist/src/cluster/facts.js'
import { ok } from '../../dist/src/core/finding.js'
import { Renderer } from '../../dist/src/render/renderer.js'
import { loadPolicy } from '../../dist/src/retirement/policy-file.js'
import { Monitor } from '../../dist/src/server/monitor.js'
import { MachineTable } from '../../dist/src/usage/machine-table.js'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { directory, write } from '../helpers/files.js'
import { machineConfig, pool, textFile, withFiles2 } from '../helpers/manifests.js'
import { ROOT } from '../helpers/programs.js'
import { rendererOf } from '../helpers/rendering.js'
import t from '../helpers/tap.js'
import { until } from '../helpers/wait.js'
import { conditionOf, fleetOf, machineSets, serving, worker } from './situations.js'

const OLD_CONFIG = machineConfig('50-old', 'worker', withFiles2(textFile('/etc/a', 'a')))
const policyOf = (text) => loadPolicy(ok(Buffer.from(text)), 'policy.yaml')

/** A Monitor whose surroundings are the fields of the returned `world`, with what it stores and logs. */
async function monitored(policy, more) {
  const path = directory({ 'pool.yaml': pool('worker'), 'old.yaml': OLD_CONFIG })
  const world = {
    policy: policyOf(JSON.stringify(policy)),
    version: '4.20.3',
    fleet: NO_CLUSTER,
    usage: { entries: [], watchedSince: '2020-01-01T00:00:00.000Z' },
    machines: new MachineTable(),
    stored: [],
    logged: [],
    async change(files) {
      for (const [name, contents] of Object.entries(files)) write(join(path, name), contents)
      world.snapshot = (await rendererOf(path)).snapshot
    },
  }
  await world.change({})
  const record = (...args) => world.logged.push(args.at(-1))
  const monitor = new Monitor({
    renderer: new Renderer({ snapshot: () => world.snapshot }),
    usage: { usage: world.usage, retire: (retired) => world.stored.push(retired.specs) },
    cluster: () => ({ ...factsWithoutCluster(world.version), fleet: world.fleet, ...more?.facts }),
    machines: world.machines,
    policyFile: () => world.policy,
    credentialFindings: () => [],
    outage: () => undefined,
    log: { info: record, warn: record, error: record },
    ...more,
  })
  await monitor.currentReport()
  monitor.refresh()
  return { monitor, world }
}

t.test('reading the report changes nothing, and shows what is in force', async (t) => {
  const { monitor, world } = await monitored(serving('4.21'))
  const state = async () => {
    const { spec2 } = await monitor.currentReport()
    return [spec2.answer, monitor.enabled[0], world.stored.at(-1), [...world.logged]]
  }
  world.version = '4.21.0'
  t.strictSame(await state(), ['yes', '2.2.0', [], []])
  monitor.refresh()
  t.strictSame(await state(), ['off', '3.0.0', ['2.2.0', '2.3.0', '2.4.0'], ['the specs that are served have changed']])
})

t.test('observing stores nothing as retired, since a server may share the record', async (t) => {
  const { monitor, world } = await monitored(serving('4.20'), { observing: true })
  t.strictSame([monitor.enabled[0], world.stored], ['2.2.0', []])
})

t.test('spec 2 stays on until the MachineSets are loaded', async (t) => {
  const facts = factsWhileLoading('4.20.3')
  const { monitor } = await monitored(serving('4.20'), { facts })
  t.equal(monitor.enabled[0], '2.2.0')
  facts.bootSources = machineSets()
  monitor.refresh()
  t.equal(monitor.enabled[0], '3.0.0')
})

t.test('what release 1.0 retired stays off under the same policy', async (t) => {
  const fixture = (name) => readFileSync(join(ROOT, 'test/fixtures/release-1.0', name), 'utf8')
  const { retired } = JSON.parse(fixture('usage.json'))
  const { monitor, world } = await monitored({})
  Object.assign(world.usage, { retired, problem: 'use is Unknown' })
  world.policy = policyOf(fixture('policy.yaml'))
  monitor.refresh()
  const off = (await monitor.currentReport()).capabilities.filter(({ state }) => state === 'off')
  t.not(retired.specs.length, 0)
  t.strictSame(
    off.map(({ spec }) => spec),
    retired.specs,
  )
})

t.test('a blocker stays while its file is broken, and goes with its fix', async (t) => {
  const { monitor, world } = await monitored({ retire: [{ machineConfigs: '2.x', in: '4.21' }] })
  for (const [name, contents, status] of [
    ['not YAML', 'a: [', 'False'],
    ['still not YAML', 'b: [', 'False'],
    ['a broken field', { ...OLD_CONFIG, spec: { ...OLD_CONFIG.spec, fips: 'maybe' } }, 'False'],
    ['migrated', machineConfig('50-old', 'worker'), 'True'],
  ]) {
    await world.change({ 'old.yaml': contents })
    t.equal(conditionOf(await monitor.currentReport(), 'Upgradeable').status, status, name)
  }
})

t.test('a pool whose own file is broken stays in the report', async (t) => {
  const { monitor, world } = await monitored({})
  const pools = async () => (await monitor.currentReport()).pools.map(({ name, specs }) => `${name} ${specs['3.4.0']}`)
  await world.change({ 'pool.yaml': 'a: [' })
  t.strictSame(await pools(), ['worker broken'])
  await world.change({ 'pool.yaml': pool('renamed', pool('worker').spec) })
  t.strictSame(await pools(), ['renamed served'])
})

t.test('a finding is logged once, without anyone reading the report', async (t) => {
  const { monitor, world } = await monitored({})
  const refreshUntilLogged = (count) => until(() => monitor.refresh() ?? world.logged.length >= count)
  await world.change({ 'other.yaml': 'a: [' })
  await refreshUntilLogged(1)
  await world.change({ 'other.yaml': machineConfig('60-other', 'worker') })
  await refreshUntilLogged(2)
  t.match(world.logged.join('\n'), /^\S+other\.yaml:1: .*\nevery input is valid again$/)
})

t.test('a Node that joined and was deleted is remembered', async (t) => {
  const { monitor, world } = await monitored({})
  world.machines.add({ time: Date.now(), address: '10.0.0.1', agent: 'Ignition/2', pool: 'worker', outcome: 'served' })
  world.fleet = fleetOf(worker('w1', { addresses: ['10.0.0.1'], created: new Date().toISOString() }))
  monitor.refresh()
  world.fleet = fleetOf()
  t.strictSame(
    (await monitor.currentReport()).boots.map(({ node, joined }) => [node, joined]),
    [['w1', true]],
  )
})
