import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { directory } from '../helpers/files.js'
import {
  controllerConfig,
  GROUP,
  ignition,
  machineConfig,
  pool,
  renderedPool,
  textFile,
  withFiles,
} from '../helpers/manifests.js'
import { cli } from '../helpers/processes.js'
import { annotated } from '../helpers/rendering.js'
import { startServer } from '../helpers/server.js'
import t from '../helpers/tap.js'
import { diff, motd, OLD, withDirectories } from './sides.js'

const IGNORE = 'machine-config-server/ignore'
const ONE = directory({ 'dirs.yaml': withDirectories(['/etc/a']) }, OLD)
const TWO = directory({ 'dirs.yaml': withDirectories(['/etc/a', '/etc/b']) }, OLD)

async function review(from, base, ...flags) {
  const { code, stdout } = await cli(['check', `--from=${from}`, `--base=${base}`, '--json', ...flags])
  const { findings, change } = JSON.parse(stdout)
  const refusals = findings.filter((found) => found.code === 'not-reconcilable')
  return {
    code,
    findings,
    places: refusals.map(({ file, line }) => `${file}:${line}`),
    pools: Object.fromEntries(change.pools.map(({ pool, disruption }) => [pool, disruption])),
    notCompared: change.notCompared,
  }
}

t.test('a change that a running pool refuses fails, at the entry that causes it', async (t) => {
  t.match(await review(TWO, ONE), {
    code: 1,
    places: [`${TWO}/dirs.yaml:13`],
    pools: { worker: { action: 'refused' } },
  })
  t.match(await review(TWO, TWO), { code: 0, pools: { worker: { action: 'none' } } })
  t.strictSame((await review(ONE, TWO)).places, [`${ONE}/dirs.yaml:11`], 'an entry is removed')
  t.strictSame((await review(OLD, ONE)).places, [`${ONE}/dirs.yaml:11`], 'a MachineConfig is deleted')
  const fips = directory(
    { 'fips.yaml': withDirectories([]).replace(/ {2}config:[^]*/, '  kernelType: default\n  fips: true\n') },
    OLD,
  )
  t.strictSame((await review(fips, OLD)).places, [`${fips}/fips.yaml:8`])
})

t.test('a pool that only the cluster has is judged, and a new one has no past', async (t) => {
  const infra = (paths, ...more) => directory({ 'dirs.yaml': withDirectories(paths, 'infra'), 'more.json': more }, OLD)
  t.match(await review(infra(['/etc/a', '/etc/b']), infra(['/etc/a'])), {
    code: 1,
    pools: { infra: { action: 'refused' } },
  })
  t.match(await review(infra(['/etc/a'], pool('infra')), OLD), { code: 0, pools: { infra: { certain: false } } })
})

t.test('a base that cannot be read is not taken for empty', async (t) => {
  t.match(await review(ONE, directory({ 'dirs.yaml': 'kind: MachineConfig\na: [' }, OLD)), {
    code: 1,
    findings: [{ code: 'not-checked' }],
    pools: { worker: { certain: false } },
  })
})

t.test('a change is linted together with the MachineConfigs that only the cluster has', async (t) => {
  const writing = (name, path) => machineConfig(name, 'worker', withFiles(textFile(path, 'a')))
  const dump = (...more) =>
    directory({
      'dump.json': [
        controllerConfig(),
        renderedPool('worker', 'rendered-1'),
        machineConfig('rendered-1'),
        writing('50-a', '/etc/app'),
        ...more,
      ].map((manifest) => ({ ...manifest, metadata: { ...manifest.metadata, uid: 'a' } })),
    })
  const below = writing('50-b', '/etc/app/a')
  const files = directory({ 'b.json': below })
  t.match(await review(files, dump()), {
    code: 1,
    findings: { length: 1, 0: { code: 'breaks-node', file: `${files}/b.json` } },
  })
  const other = directory({ 'c.json': writing('50-c', '/etc/other') })
  t.match(await review(other, dump(below)), { code: 0 }, 'a fault that the cluster has already')
  const both = directory({ 'a.json': writing('50-a', '/etc/app'), 'b.json': below })
  t.equal((await review(both, dump())).findings.filter(({ code }) => code === 'breaks-node').length, 1)
})

t.test('a repository is laid over a dump, and nothing is deleted', async (t) => {
  const stored = (manifest) => ({ ...manifest, metadata: { ...manifest.metadata, uid: 'a' } })
  const directories = (path) => ignition('3.2.0', { storage: { directories: [{ path }] } })
  const kubeletConfig = (maxPods) => ({
    apiVersion: `${GROUP}/v1`,
    kind: 'KubeletConfig',
    metadata: { name: 'a' },
    spec: {
      kubeletConfig: { maxPods },
      machineConfigPoolSelector: { matchLabels: { [`pools.operator.${GROUP}/worker`]: '' } },
    },
  })
  const dumpWith = (path) =>
    directory({
      'dump.json': [
        renderedPool('worker', 'rendered-worker-1', { maxUnavailable: 2 }, { machineCount: 40 }),
        machineConfig('rendered-worker-1', undefined, directories('/etc/a')),
        machineConfig('10-dirs', 'worker', directories(path)),
        motd('hello\n'),
        kubeletConfig(1),
        controllerConfig(),
      ].map(stored),
    })
  const dump = dumpWith('/etc/a')
  const workerWith = async (...objects) => (await review(directory({ 'all.json': objects }), dump)).pools.worker
  t.match(await workerWith(motd('hello\n'), kubeletConfig(1)), { action: 'none' })
  t.match(await workerWith(motd('hello\n'), kubeletConfig(2)), { action: 'reboot', certain: true })
  t.match(await workerWith(motd('bye\n'), pool('worker')), {
    action: 'reboot',
    certain: true,
    nodes: 40,
    maxUnavailable: 2,
  })
  t.match(await review(TWO, dump), { code: 1, pools: { worker: { action: 'refused' } } })
  const repair = directory({ 'dirs.json': machineConfig('10-dirs', 'worker', directories('/etc/a')) })
  t.match(await review(repair, dumpWith('/etc/refused')), { code: 0 }, 'undoing what the operator has refused')
})

t.test('a correct repository passes --strict with pools that only the cluster has in full', async (t) => {
  const stored = (name) => {
    const { metadata, ...rest } = renderedPool(name, `rendered-${name}-1`, {}, { machineCount: 4 })
    return [
      { ...rest, metadata: { ...metadata, uid: name } },
      machineConfig(`rendered-${name}-1`, undefined, withFiles()),
    ]
  }
  const dump = directory({ 'dump.json': [...stored('infra'), ...stored('master'), controllerConfig()] })
  const patch = { ...pool('master'), spec: { maxUnavailable: 2 } }
  const { code, findings, pools } = await review(
    directory({ 'all.json': [motd('a', 'infra'), patch] }),
    dump,
    '--strict',
  )
  t.strictSame([code, findings, pools.infra.action, pools.master.action], [0, [], 'reboot', 'none'])
})

t.test('--ignore and the annotation silence a refusal, and the verdict stays', async (t) => {
  const text = withDirectories(['/etc/b']).replace(
    '  labels:',
    `  annotations: {${IGNORE}: not-reconcilable}\n  labels:`,
  )
  for (const [next, ...flags] of [[TWO, '--ignore=not-reconcilable'], [directory({ 'dirs.yaml': text }, OLD)]]) {
    const { code, places, pools } = await review(next, ONE, ...flags)
    t.strictSame([code, places, pools.worker.action], [0, [], 'refused'])
    t.strictSame(JSON.parse((await diff([ONE, next, '--json', ...flags])).stdout).pools[0].refused, [])
  }
})

t.test('serve and export honour --ignore and the annotation', async (t) => {
  const mistake = machineConfig('50-a', 'worker', withFiles(textFile('/etc/a', 'a', { mode: 0o4755 })))
  for (const [manifest, flags, isServed] of [
    [mistake, [], false],
    [mistake, ['--ignore=operator-rejects'], true],
    [annotated(mistake, { [IGNORE]: 'operator-rejects' }), [], true],
  ]) {
    const from = directory({ 'all.json': [pool('worker'), manifest] })
    const exported = await cli(['export', `--from=${from}`, '--specs=3.2', `--out=${directory()}`, ...flags])
    const answer = await (await startServer(t, ['serve', from, ...flags])).get('/config/worker?spec=3.2')
    t.strictSame([exported.code === 0, answer.status === 200], [isServed, isServed])
  }
})

t.test("--format github keeps users' text as text, and shows no contents", async (t) => {
  const path = '/etc/<b>[a](www.example.test)|`%0A\n::error::x'
  const files = machineConfig('60-a', 'worker', withFiles(textFile(path, 'CONTENTS')))
  const cwd = directory({ 'a,b:%.yaml': withDirectories(['/etc/a'], 'master'), 'files.json': files }, OLD)
  const args = ['check', '--from=.', `--base=${OLD}`, '--format=github']
  const summaryFile = join(directory({ summary: 'earlier\n' }), 'summary')
  Object.assign(process.env, { GITHUB_STEP_SUMMARY: summaryFile, GITHUB_WORKSPACE: cwd })
  const { code, stdout } = await cli(args, { cwd })
  const summary = readFileSync(summaryFile, 'utf8')
  t.equal(code, 1)
  t.match(
    stdout,
    /^::error file=a%2Cb%3A%25\.yaml,line=12,title=not-reconcilable::MachineConfig 50-dirs: .*directories%0AUndo the change/m,
  )
  t.match(
    summary,
    /^earlier\n## The check of MachineConfigs failed\n[^]*^- Pool worker: the change reboots every node/m,
  )
  t.notMatch(stdout + summary, /CONTENTS|^::error::x/m)
  t.notMatch(summary, /[<>[\]`|]|www\./)

  delete process.env.GITHUB_STEP_SUMMARY
  t.equal(
    `${(await cli(args, { cwd })).stdout}`,
    stdout + summary.replace('earlier\n', ''),
    'without a file for the summary',
  )
})

t.test('changes that reboot although no file differs', async (t) => {
  const config = { apiVersion: 'config.openshift.io/v1', kind: 'Node', metadata: { name: 'cluster' } }
  const cgroups = (cgroupMode) => directory({ 'node.json': { ...config, spec: { cgroupMode } } }, OLD)
  t.match((await review(cgroups('v2'), cgroups('v1'))).pools, { worker: { action: 'reboot' } })

  const unit = (name, of) =>
    machineConfig(name, 'worker', ignition('3.2.0', { systemd: { units: [{ name: of, mask: true }] } }))
  const [before, after] = ['10-a', '30-a'].map((name) =>
    directory({ 'a.json': [unit(name, 'a.service'), unit('20-b', 'b.service')] }),
  )
  t.match((await review(after, before, '--payload-version=4.16')).pools, { worker: { action: 'reboot' } })
  t.match((await review(after, before, '--payload-version=4.17')).pools, { worker: { action: 'none' } })
})

t.test("the user's MachineConfigs that only the cluster has are named once", async (t) => {
  const stored = (object) => ({ ...object, metadata: { ...object.metadata, uid: 'a' } })
  const configs = ['50-kept', '60-dropped', '99-worker-ssh'].map((name) => machineConfig(name, 'worker', withFiles()))
  const cluster = directory({ 'dump.json': [pool('worker', {}, { machineCount: 1 }), ...configs].map(stored) })
  const { notCompared } = await review(directory({ 'a.json': configs[0] }), cluster)
  t.strictSame(notCompared, ['MachineConfig 60-dropped, which only the cluster has; pruning one can reboot its pools'])
})

t.test('--payload-version holds for both sides of a diff', async (t) => {
  const motdOf = (name, role) => machineConfig(name, role, withFiles(textFile('/etc/motd', `${role}\n`)))
  const selector = { matchExpressions: [{ key: `${GROUP}/role`, operator: 'In', values: ['worker', 'infra'] }] }
  const from = directory({
    'a.json': [pool('infra', { machineConfigSelector: selector }), motdOf('10', 'infra'), motdOf('99', 'worker')],
  })
  const bare = join(directory({ 'a.ign': withFiles() }), 'a.ign')
  t.match((await cli(['diff', bare, from, '--pool=infra', '--payload-version=4.14'])).stdout, /^\+worker$/m)
})
