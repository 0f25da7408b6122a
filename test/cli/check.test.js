// `check` on a repository.
import { join } from 'node:path'
import { SPECS } from '../../dist/schemas/spec.js'
import { checked, codesOf, subjectsOf, verdictsOf } from '../helpers/check.js'
import { BOOTSTRAP, directory, EXAMPLES, file } from '../helpers/files.js'
import { linesOf, yamlOf } from '../helpers/inputs.js'
import { machineSet } from '../helpers/kubernetes-objects.js'
import { ignition, LUKS, machineConfig, textFile, withFiles, withFiles2 } from '../helpers/manifests.js'
import { cli } from '../helpers/processes.js'
import { ROOT } from '../helpers/programs.js'
import t from '../helpers/tap.js'

t.jobs = 2

const repository = (...configs) =>
  directory(
    Object.fromEntries(
      configs.map((config, index) => [`${index}.yaml`, machineConfig(`${index}-part`, 'worker', config)]),
    ),
  )

const check = (path, flags) => checked({ from: [path], ...flags })

const RETIRING = file('policy.yaml', { retire: [{ machineConfigs: '2.x', in: '4.21' }] })
const UPGRADE = { policy: RETIRING, payloadVersion: '4.20.3', to: '4.21' }
const SPEC_2 = withFiles2(textFile('/etc/a', 'a'))

t.test('the examples and a real-sized rendered config are clean', async (t) => {
  for (const path of [EXAMPLES, BOOTSTRAP]) {
    const { findings } = await check(path, { strict: true })
    t.strictSame(
      findings.filter(({ severity }) => severity !== 'note'),
      [],
    )
  }
})

t.test('a spec that cannot express a pool is a warning only if it is asked for', async (t) => {
  const path = repository(LUKS)
  t.strictSame((await check(path)).findings, [])
  const { pools, findings } = await check(path, { specs: SPECS })
  t.strictSame(pools[0].specs, Object.fromEntries(SPECS.map((spec) => [spec, spec < '3.2' ? 'refused' : 'served'])))
  t.strictSame(
    findings.map((found) => [found.severity, found.pool, found.file, found.path]),
    [['warning', 'worker', join(path, '0.yaml'), 'spec.config.storage.luks']],
  )
  t.strictSame(codesOf((await check(path, { strict: true, specs: SPECS })).findings), ['error untranslatable'])

  const limited = await check(path, { strict: true, specs: ['3.2.0', '3.4.0'] })
  t.strictSame([limited.pools[0].specs, limited.findings], [{ '3.2.0': 'served', '3.4.0': 'served' }, []])
})

t.test('what a cluster refuses or a node cannot boot is an error', async (t) => {
  const errorsOf = async (object, flags) => {
    const { findings } = await check(file('a.yaml', object), flags)
    return findings.filter(({ severity }) => severity === 'error').map(({ path }) => path)
  }
  const having = (config, role = 'worker') => machineConfig('a', role, config)
  const decimalMode = withFiles(textFile('/etc/a', '', { mode: 644 }))
  t.strictSame(await errorsOf(having(decimalMode)), ['spec.config.storage.files.0.mode'])
  t.strictSame(await errorsOf(having(decimalMode, 'infra')), ['spec.config.storage.files.0.mode'], 'in no pool')
  const relative = withFiles(textFile('a', ''), textFile('b', ''))
  t.strictSame(await errorsOf(having(relative)), [
    'spec.config.storage.files.0.path',
    'spec.config.storage.files.1.path',
  ])
  const notGzip = withFiles({ path: '/etc/a', contents: { source: 'data:,x', compression: 'gzip' } })
  t.strictSame(await errorsOf(having(notGzip)), ['spec.config.storage.files.0.contents.compression'])
  const misnamed = { ...machineConfig('99_Worker', 'worker'), apiVersion: 'machineconfiguration.openshift.com/v1' }
  t.strictSame(await errorsOf(misnamed), ['apiVersion', 'metadata.name'])

  const recent = having(ignition('3.5.0'))
  t.strictSame(await errorsOf(recent, { payloadVersion: '4.18.1' }), ['spec.config.ignition.version'])
  t.strictSame(await errorsOf(recent, { payloadVersion: '4.19.0' }), [])
})

t.test('inputs that give no pool do not pass in silence', async (t) => {
  t.strictSame(codesOf((await check(directory())).findings), ['error missing-input'])
  t.strictSame(codesOf((await check(file('a.yaml', machineConfig('a', 'infra')))).findings), ['note ignored-object'])
  const path = directory({ 'a.json': machineConfig('stray', 'workr') }, EXAMPLES)
  const warnings = (await check(path)).findings.filter(({ severity }) => severity === 'warning')
  t.strictSame(linesOf(warnings, path), [
    'warning ignored-object: a.json:1: MachineConfig stray: no pool selects its role, workr',
  ])
})

t.test('--strict leaves a warning about a release beyond --to a warning', async (t) => {
  const severitiesFor = async (to) => {
    const flags = { ...UPGRADE, payloadVersion: '4.19.0', strict: true, to }
    const { findings } = await check(repository(SPEC_2), flags)
    return findings.filter(({ code }) => code === 'retiring-in-use').map(({ severity }) => severity)
  }
  t.strictSame(await severitiesFor('4.20'), ['warning'])
  t.strictSame(await severitiesFor('4.21'), ['error'])
  t.strictSame(await severitiesFor(undefined), ['error'])
})

t.test('a repository is never clear to upgrade', async (t) => {
  const path = repository(withFiles())
  const report = await check(path, UPGRADE)
  t.strictSame(verdictsOf(report), ['4.21 unknown'])
  t.strictSame(subjectsOf(report.upgrade[0]), ['nodes'])
  t.strictSame(subjectsOf(await check(path)), ['nodes', 'usage', 'machineSets', 'release'])
})

t.test("a repository's MachineSet without its Secret is not checked, and passes --strict", async (t) => {
  const path = directory({ 'set.yaml': machineSet('a', 'worker-user-data') }, repository(withFiles()))
  const report = await check(path, { strict: true })
  t.strictSame(codesOf(report.findings), ['note machineset-unknown'])
  t.ok(subjectsOf(report).includes('machineSets'))
})

t.test('a file that cannot be read hides no blocker', async (t) => {
  const old = machineConfig('old', 'worker', SPEC_2)
  for (const [name, files] of Object.entries({
    'another file': { 'old.yaml': old, 'other.yaml': 'kind: MachineConfig\na: [' },
    'a copy': { 'old.yaml': old, 'copy.yaml': machineConfig('old', 'worker', SPEC_2, { fips: true }) },
    'a typo beside the config': { 'old.yaml': machineConfig('old', 'worker', SPEC_2, { fips: 'perhaps' }) },
  })) {
    const report = await check(directory(files), UPGRADE)
    t.strictSame([verdictsOf(report), subjectsOf(report.upgrade[0])], [['4.21 blocked'], ['inputs', 'nodes']], name)
  }
})

t.test('a MachineConfig inside another object is judged', async (t) => {
  for (const name of ['in-template.yaml', 'in-configmap.yaml']) {
    const { upgrade } = await check(join(ROOT, 'test/fixtures/mistakes', name), UPGRADE)
    t.strictSame(
      upgrade[0].blockers.map(({ object, line }) => [object, line]),
      [['MachineConfig 50-old', 16]],
    )
  }
})

t.test('a policy can be checked by itself', async (t) => {
  const report = await checked({ policy: RETIRING })
  t.strictSame([report.pools, report.policySource, subjectsOf(report)[0]], [[], RETIRING, 'inputs'])
  await t.rejects(checked({ policy: file('policy.yaml', { quietFor: 'long' }) }), { exitCode: 1, message: /quietFor/ })
})

t.test('the text for a pipe', async (t) => {
  const input = yamlOf(machineConfig('a', 'worker', withFiles()))
  const flags = ['--specs', '2.2 || 3.4', '--payload-version', '4.21.2', '--to', '5.0', '--policy', RETIRING]
  const { code, stdout, stderr } = await cli(['check', '--from', '-', ...flags], { input })
  t.strictSame([code, stderr], [0, ''])
  t.strictSame(stdout.split('\n'), [
    'To 4.22: unknown',
    '  not checked: Nodes, holds and kubelet skew: neither a cluster nor a dump of one is read',
    'To 5.0: unknown',
    '  not checked: as above',
    '',
    'Every spec can be served to worker.',
    'The running release is 4.21.',
    `The policy is that of ${RETIRING}.`,
    'Not checked (--verbose says why): nodes, holds and kubelet skew; use of specs; MachineSets and other boot sources.',
    '',
    '0 errors, 0 warnings, 0 blockers, 2 unknown upgrade steps',
    '',
  ])
  const verbose = await cli(['check', '--from', '-', '--verbose', ...flags], { input })
  t.match(verbose.stdout, /^worker {2}yes {2}yes\nAssumed[^]*^ {2}Use of specs: no usage record/m)
})

t.test('exit codes', async (t) => {
  const upgrade = ['--policy', RETIRING, '--payload-version=4.20.3', '--to=4.21']
  for (const [config, flags, code, lastLine] of [
    [withFiles(), [...upgrade, '--fail-on-unknown'], 1, '0 errors, 0 warnings, 0 blockers, 1 unknown upgrade step'],
    [withFiles(), ['--fail-on-unknown'], 1, '0 errors, 0 warnings'],
    [
      withFiles(),
      ['--payload-version=4.20.3', '--to=4.20.9', '--fail-on-unknown'],
      0,
      '0 errors, 0 warnings, 0 blockers',
    ],
    [SPEC_2, upgrade, 1, '0 errors, 0 warnings, 1 blocker'],
    [LUKS, ['--strict'], 0, '0 errors, 0 warnings'],
    [LUKS, ['--specs=2.2'], 0, '0 errors, 1 warning'],
    [LUKS, ['--specs=2.2', '--strict'], 1, '1 error, 0 warnings'],
  ]) {
    const result = await cli(['check', '--from', repository(config), ...flags])
    t.strictSame([result.code, result.stdout.split('\n').at(-2)], [code, lastLine], flags.join(' '))
  }
})
