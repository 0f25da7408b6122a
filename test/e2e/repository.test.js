// `check` at the root of a repository, with the real kustomize and, if it is on the PATH, the real Butane.
import { chmodSync, renameSync, readdirSync, symlinkSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { PROGRAM_TIMING } from '../../dist/src/files/programs.js'
import { motd } from '../diff/sides.js'
import { directory, write } from '../helpers/files.js'
import { commit, repositoryWith } from '../helpers/git.js'
import { machineConfig, pool, textFile, withFiles } from '../helpers/manifests.js'
import { cli } from '../helpers/processes.js'
import { needs, program, ROOT } from '../helpers/programs.js'
import t from '../helpers/tap.js'

const WITH_BUTANE = program('butane') ? {} : { skip: 'put butane on the PATH' }
const HOSTS = machineConfig('60-hosts', 'worker', withFiles(textFile('/etc/hosts', 'a')))
const READ_ONLY = machineConfig('70-tool', 'worker', withFiles(textFile('/usr/bin/a', 'a')))
const DEPLOYMENT = { apiVersion: 'apps/v1', kind: 'Deployment', metadata: { name: 'shop' } }

/** Runs with Git and only these programs on the PATH. */
async function check(cwd, programs, ...args) {
  const { PATH, TMPDIR } = process.env
  const [bin, temporary] = [directory(), directory()]
  for (const path of [program('git'), ...programs]) symlinkSync(path, join(bin, path.split('/').at(-1)))
  Object.assign(process.env, { PATH: bin, TMPDIR: temporary })
  try {
    return { ...(await cli(['check', ...args], { cwd })), leftBehind: readdirSync(temporary) }
  } finally {
    Object.assign(process.env, { PATH, TMPDIR: TMPDIR ?? dirname(temporary) })
  }
}

async function findingsIn(files, programs = [], ...args) {
  const { code, stdout } = await check(directory(files), programs, '.', '--json', ...args)
  const { findings, clusters, bareConfigs } = JSON.parse(stdout)
  return {
    code,
    clusters,
    bareConfigs,
    findings,
    lines: findings.map(({ severity, rule, file = '' }) => `${severity} ${rule} ${file}`.trim()),
  }
}

t.test('what cannot hold machine configuration is counted, and a template that does is named', async (t) => {
  const { code, lines, findings } = await findingsIn({
    'motd.yaml': motd('a'),
    'mkdocs.yml': 'a: b\n\tc',
    'chart/Chart.yaml': 'name: a',
    'chart/templates/deployment.yaml': 'kind: Deployment\nmetadata:\n  name: {{ .Values.name }}',
    'chart/templates/mc.yaml': 'kind: MachineConfig\nmetadata:\n  name: {{ .Values.name }}',
    'roles/chrony.j2': 'kind: MachineConfig\n{% if a %}',
    'roles/other.j2': '{{ a }}',
    'subst.yaml': machineConfig('50-a', '${ROLE}', withFiles()),
  })
  t.strictSame(
    [code, ...lines.toSorted()],
    [
      0,
      'note ignored-object',
      ...['chart/templates/mc.yaml', 'roles/chrony.j2', 'subst.yaml'].map((path) => `warning not-checked ${path}`),
    ],
  )
  t.match(findings.at(-1).message, /^2 files cannot be read, and cannot hold machine configuration/)
  const withScript = 'kind: MachineConfig\nscript: |\n  echo ${A} {{.ID}}\nspec: [\n'
  t.equal((await findingsIn({ 'a.yaml': withScript })).code, 1, 'a broken manifest with a script is no template')
  t.match(await findingsIn({ 'shop.yaml': DEPLOYMENT }), { code: 0, lines: { length: 0 } })
})

t.test('a copy counts once, and different objects of one name are alternatives', async (t) => {
  t.match(await findingsIn({ 'a/motd.yaml': motd('a'), 'all.yaml': motd('a') }), { code: 0, clusters: { length: 1 } })
  const { code, clusters, findings } = await findingsIn({
    'sites/a/configs/motd.yaml': motd('a'),
    'sites/b/configs/motd.yaml': motd('b'),
    'sites/b/tool.yaml': READ_ONLY,
    'common/hosts.yaml': HOSTS,
  })
  t.strictSame(
    [code, clusters, findings.map((found) => found.clusters)],
    [1, ['sites/a', 'sites/b'], [['sites/b'], ['sites/a', 'sites/b']]],
  )
  t.match((await findingsIn({ 'a.yaml': motd('a'), 'b.yaml': motd('b') })).lines, ['error duplicate-name b.yaml'])
})

t.test('a pool without selectors is a patch, and paths can be arguments', async (t) => {
  const patch = { ...pool('worker'), spec: { maxUnavailable: 2 } }
  const cwd = directory({ 'a.yaml': motd('a'), 'b.yaml': patch, 'c.yaml': READ_ONLY })
  t.match(await check(cwd, [], 'a.yaml', 'b.yaml', '--strict'), { code: 0 })
  t.match(await check(cwd, [], 'a.yaml', 'c.yaml'), { code: 1, stdout: /c\.yaml:\d+/ })
})

t.test('a bare Ignition config is one machine, without the rules of the operator', async (t) => {
  const config = (path) =>
    JSON.stringify({
      ...withFiles(textFile(path, 'a', { overwrite: undefined })),
      passwd: { users: [{ name: 'alice' }] },
    })
  const found = await findingsIn({
    'a.ign': config('/etc/a'),
    'b.json': config('/etc/chrony.conf'),
    'c.ign': config('relative'),
  })
  t.match(found, {
    code: 1,
    bareConfigs: 3,
    lines: { length: 2, 0: /^error .* c\.ign/, 1: 'warning overwrite-missing b.json' },
  })
})

const kustomization = (resources, more) => JSON.stringify({ resources, ...more })
const FLEET = {
  'base/kustomization.yaml': kustomization(['motd.yaml', 'hosts.yaml']),
  'base/motd.yaml': motd('a'),
  'base/hosts.yaml': HOSTS,
  'east/kustomization.yaml': kustomization(['../base'], { patches: [{ path: 'patch.yaml' }] }),
  'east/patch.yaml': { ...motd('a'), spec: { kernelArguments: ['quiet'] } },
  'west/kustomization.yaml': kustomization(['../base', 'shop.yaml']),
  'west/shop.yaml': DEPLOYMENT,
  'apps/kustomization.yaml': kustomization(['shop.yaml', 'missing.yaml']),
  'apps/shop.yaml': DEPLOYMENT,
}

t.test('each top kustomization is a cluster', needs('kubectl'), async (t) => {
  const { code, clusters, findings } = await findingsIn(FLEET, [program('kubectl')])
  t.strictSame([code, clusters], [0, ['east', 'west']])
  const [{ line }] = (await findingsIn({ 'hosts.yaml': HOSTS })).findings
  t.match(findings, { length: 1, 0: { file: 'base/hosts.yaml', line, clusters: ['east', 'west'] } })
  t.match(await check(directory(FLEET), [program('kubectl')], 'east'), {
    code: 0,
    stdout: /^warning: base\/hosts\.yaml:/m,
  })

  const unbuilt = {
    ...FLEET,
    'west/kustomization.yaml': kustomization(['../base', 'tool.yaml', 'gone.yaml']),
    'west/tool.yaml': READ_ONLY,
  }
  const { lines } = await findingsIn(unbuilt, [program('kubectl')])
  t.match(lines.join(), /error \S+ west\/tool\.yaml.*warning not-checked west\/kustomization\.yaml/)
})

t.test('without kustomize, or with one that hangs, the resources are still checked', async (t) => {
  const { findings } = await findingsIn(FLEET)
  t.match(findings, { length: 2, 0: { file: 'base/hosts.yaml' }, 1: { message: /^2 kustomizations not built/ } })
  const hanging = join(directory({ kustomize: `#!${process.execPath}\nsetTimeout(() => {}, 30_000)` }), 'kustomize')
  chmodSync(hanging, 0o755)
  const { limitMs } = PROGRAM_TIMING
  t.teardown(() => (PROGRAM_TIMING.limitMs = limitMs))
  PROGRAM_TIMING.limitMs = 200
  t.match(JSON.stringify(await findingsIn(FLEET, [hanging])), /the build takes too long/)
})

t.test('a change to a fleet', needs('kubectl', 'git'), async (t) => {
  const cwd = await repositoryWith({ ...FLEET, 'old/broken.yaml': 'kind: MachineConfig\na: [' })
  const review = (...args) => check(cwd, [program('kubectl')], '--base=HEAD', '--strict', ...args)
  t.match(await review('--fail-on=drain'), {
    code: 0,
    stdout: /^The change needs no reboot.*\nThe base has 2 older findings/,
  })

  write(join(cwd, 'east/patch.yaml'), { ...motd('a'), spec: { kernelArguments: ['loud'] } })
  write(join(cwd, 'west/shop.yaml'), { ...DEPLOYMENT, spec: { replicas: 2 } })
  const table = /^CLUSTER +POOL +THE CHANGE\neast +worker +reboots, because of kernelArguments\.\nNo other pool/
  t.match(await review(), { code: 0, stdout: table, leftBehind: { length: 0 } })
  t.match(await review('--format=github'), { stdout: /^\| east \| worker \| reboots/m })
  t.match(await review('--fail-on=reboot'), { code: 1, stdout: /the change reboots pool worker of east/ })

  await commit(cwd, {})
  write(
    join(cwd, 'base/hosts.yaml'),
    machineConfig('60-hosts', 'worker', withFiles(textFile('/etc/hosts', 'a'), textFile('/run/a', 'a'))),
  )
  const { findings } = JSON.parse((await review('--json')).stdout)
  t.match(findings, { length: 1, 0: { rule: 'volatile-path', clusters: ['east', 'west'] } })

  await commit(cwd, {})
  write(join(cwd, 'west/kustomization.yaml'), kustomization(['../base', 'gone.yaml']))
  const broken = await check(cwd, [program('kubectl')], '--base=HEAD')
  t.match(
    broken,
    { code: 1, stdout: /^error: west\/kustomization\.yaml: cannot be built/m },
    'a build that the change breaks',
  )
})

t.test('a cluster whose directory is renamed is the same cluster', needs('kubectl', 'git'), async (t) => {
  const cwd = await repositoryWith(FLEET)
  renameSync(join(cwd, 'east'), join(cwd, 'north'))
  const review = () => check(cwd, [program('kubectl')], '--base=HEAD', '--fail-on=reboot')
  t.match(await review(), { code: 0, stdout: /^The change needs no reboot/ })
  write(join(cwd, 'north/patch.yaml'), { ...motd('a'), spec: { kernelArguments: ['loud'] } })
  t.match(await review(), { code: 1, stdout: /^north +worker +reboots, because of kernelArguments\.$/m })
})

const butane = (
  contents,
  variant = 'openshift\nversion: 4.14.0\nmetadata: {name: 50-a, labels: {machineconfiguration.openshift.io/role: worker}}',
  path = '/etc/motd',
) => `variant: ${variant}\nstorage:\n  files:\n    - path: ${path}\n      mode: 0644\n      contents: ${contents}\n`

t.test('without Butane, one note says what to install', async (t) => {
  const { findings } = await findingsIn(
    { 'a.bu': butane('{inline: a}'), 'b.bu': butane('{inline: b}') },
    [],
    '--strict',
  )
  t.match(findings, {
    length: 1,
    0: { severity: 'note', message: /^2 Butane configs not checked/, remedy: /^Install butane/ },
  })
})

t.test('the real Butane', WITH_BUTANE, async (t) => {
  const programs = [program('butane')]
  const fixture = async (name) =>
    (await check(join(ROOT, 'test/fixtures/repositories', name), programs, '.', '--strict')).stdout
  t.match(await fixture('butane-beside-output'), /^0 errors, 0 warnings$/m)
  t.match(await fixture('butane-in-src-stale'), /50-motd\.bu:\d+: file \/etc\/motd differs from 50-motd\.yaml/)
  t.match((await findingsIn({ 'a.bu': butane('{inline: a}', undefined, '/usr/bin/a') }, programs)).findings, [
    { severity: 'error', file: 'a.bu', line: 6 },
  ])
  t.match((await findingsIn({ 'a.bu': butane('{inline: a}', 'fcos\nversion: 1.4.0', 'a') }, programs)).findings, [
    { message: /^butane refuses it: path not absolute/, line: 5 },
  ])

  const cwd = await repositoryWith({ 'a.bu': butane('{local: motd}'), 'files/motd': 'a' })
  write(join(cwd, 'files/motd'), 'b')
  t.match(await check(cwd, programs, '--base=HEAD'), {
    code: 0,
    stdout: /^Pool worker: the change reboots .*\/etc\/motd/,
  })
  write(
    join(cwd, 'a.yaml'),
    machineConfig('50-a', 'worker', withFiles(textFile('/etc/motd', 'a', { mode: 0o644, overwrite: undefined }))),
  )
  t.match(await check(cwd, programs, '.'), { stdout: /\[stale-output\]/ }, 'an edited local file')
})
