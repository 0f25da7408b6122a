// The upgrade verdict on a cluster that has no policy and nothing installed.
import { execFileSync } from 'node:child_process'
import { join } from 'node:path'
import { BASE, checkDump, MOTD, without, worker, workerPool } from '../cli/dumps.js'
import { checked, subjectsOf, verdictsOf } from '../helpers/check.js'
import { directory, file } from '../helpers/files.js'
import { mustGather, yamlOf } from '../helpers/inputs.js'
import { clusterVersion, machineConfigOperator } from '../helpers/kubernetes-objects.js'
import { machineConfig, textFile, withFiles } from '../helpers/manifests.js'
import { cli } from '../helpers/processes.js'
import { gzipped } from '../helpers/rendering.js'
import t from '../helpers/tap.js'

const HEALTHY = [...BASE, workerPool(1), worker('a', 'v1.34.1')]
const withSpec = (object, spec) => ({ ...object, spec: { ...object.spec, ...spec } })
const poolThatIs = (type) => {
  const pool = workerPool(1)
  const conditions = [{ type, status: 'True', message: 'the contents differ: s3cret' }]
  return [...without('MachineConfigPool', HEALTHY), { ...pool, status: { ...pool.status, conditions } }]
}
const exitOf = async (objects, ...flags) =>
  (await cli(['check', '--from', file('dump.yaml', yamlOf(...objects)), ...flags])).code

t.test('a healthy dump is clear with no other flag', async (t) => {
  t.strictSame(verdictsOf(await checkDump(HEALTHY, { to: '5.0' })), ['4.22 clear', '5.0 clear'])
  t.equal(await exitOf(HEALTHY, '--to=5.0', '--strict'), 0)
})

t.test('each blocker gives a command', async (t) => {
  const wasm = { extensions: ['wasm'] }
  const rendered = withSpec(machineConfig('rendered-1', undefined, withFiles(MOTD)), wasm)
  const withWasm = [...without('MachineConfig', HEALTHY), rendered]
  for (const [objects, message, command] of [
    [
      [...HEALTHY, machineConfigOperator({ Upgradeable: 'False' }, { reason: 'ClusterOnCgroupV1' })],
      'ClusterOnCgroupV1',
      'oc describe clusteroperator machine-config',
    ],
    [poolThatIs('Degraded'), 'pool worker is Degraded', 'why pool/worker'],
    [
      [...withWasm, withSpec(machineConfig('80-wasm', 'worker'), wasm)],
      '4.22 does not have the extension wasm',
      'oc edit machineconfig 80-wasm',
    ],
    [withWasm, '4.22 does not have the extension wasm', 'oc get mcp worker'],
  ]) {
    const report = await checkDump(objects)
    t.strictSame([verdictsOf(report), report.upgrade[0].blockers.length], [['4.22 blocked'], 1], message)
    t.match(report.upgrade[0].blockers[0], { message, remedy: command })
    t.notMatch(JSON.stringify(report), 's3cret')
  }
  t.match((await checkDump(poolThatIs('BuildInterrupted'))).upgrade[0].blockers, [
    { message: 'interrupted', remedy: 'why pool/worker' },
    { code: 'stuck' },
  ])
  const unused = withSpec(machineConfig('rendered-old', undefined, withFiles(MOTD)), wasm)
  t.strictSame(
    verdictsOf(await checkDump([...HEALTHY, unused])),
    ['4.22 clear'],
    'an old rendered config is not in use',
  )
})

t.test('a merge that the target gets wrong blocks the step to it', async (t) => {
  const parts = [
    machineConfig('50-packed', 'worker', withFiles({ path: '/etc/a', contents: gzipped('a') })),
    machineConfig('60-mode', 'worker', withFiles({ path: '/etc/a', mode: 0o600 })),
  ]
  const report = await checkDump([...HEALTHY, clusterVersion('4.18.3'), worker('a', 'v1.31.1'), ...parts], {
    to: '4.21',
  })
  t.strictSame(verdictsOf(report), ['4.19 clear', '4.20 blocked', '4.21 clear'])
})

t.test('what is not understood is unknown, and fails on a dump', async (t) => {
  for (const [objects, to, subject] of [
    [without('ClusterOperator', HEALTHY), '4.22', 'operator'],
    [[...HEALTHY, machineConfigOperator({ Upgradeable: 'Unknown' })], '4.22', 'operator'],
    [[...HEALTHY, machineConfigOperator({ Degraded: 'True' })], '4.22', 'operator'],
    [HEALTHY, '5.1', 'release'],
  ]) {
    const step = (await checkDump(objects, { to })).upgrade.at(-1)
    t.strictSame([step.verdict, subjectsOf(step)], ['unknown', [subject]])
    t.equal(await exitOf(objects, `--to=${to}`), 1)
  }
  const repository = [machineConfig('50-a', 'worker', withFiles(textFile('/etc/a', 'a')))]
  const flags = ['--to=4.22', '--payload-version=4.21.0']
  t.strictSame([await exitOf(repository, ...flags), await exitOf(repository, ...flags, '--fail-on-unknown')], [0, 1])
})

t.test('--strict does not make the server Degraded', async (t) => {
  const policy = file('policy.yaml', '# retire: []\n')
  for (const [strict, severity, status] of [
    [false, 'warning', 'False'],
    [true, 'error', 'False'],
  ]) {
    const { findings, conditions } = await checkDump(HEALTHY, { policy, strict })
    t.match(findings, [{ severity, code: 'policy-emptied' }])
    t.equal(conditions.find(({ type }) => type === 'Degraded').status, status)
  }
})

t.test('a must-gather is read from its archive', async (t) => {
  const top = directory(mustGather([...HEALTHY, worker('old', 'v1.32.7')]))
  const archiveOf = (name, ...flags) => {
    const archive = join(directory(), name)
    execFileSync('tar', ['-c', ...flags, '-f', archive, '-C', top, '.'])
    return archive
  }
  for (const archive of [archiveOf('case.tar.gz', '-z'), archiveOf('case.tgz', '-z'), archiveOf('case.tar')]) {
    t.match((await checked({ from: [archive], to: '4.22' })).upgrade, [{ blockers: [{ code: 'kubelet-skew' }] }])
  }
  const compared = await cli(['diff', top, archiveOf('same.tar.gz', '-z')])
  t.match(
    compared,
    { code: 0, stdout: /no difference/i },
    'diff reads it too, with the rendered config that the pool names',
  )
  await t.rejects(checked({ from: [file('cut.tar.gz', 'not gzip')] }), /cannot read the archive/)
  await t.rejects(
    checked({ from: [archiveOf('empty.tgz', '-z', '--exclude=cluster-scoped-resources')] }),
    /holds no must-gather/,
  )
})

t.test('a Node of a must-gather is held to the limit on values', async (t) => {
  const huge = JSON.stringify({ kind: 'Node', metadata: { name: 'b' }, status: { images: Array(1_100_000).fill(0) } })
  const files = { ...mustGather(HEALTHY), 'must-gather.local.1/image/cluster-scoped-resources/core/nodes/b.yaml': huge }
  t.match((await checked({ from: [directory(files)], to: '4.22' })).upgrade[0].notChecked, [
    { subject: 'nodes', why: /limit/ },
  ])
})
