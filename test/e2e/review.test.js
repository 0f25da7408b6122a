import { chmodSync, readFileSync, rmSync, symlinkSync } from 'node:fs'
import { delimiter, dirname, join } from 'node:path'
import { parse } from 'yaml'
import { motd, withDirectories } from '../diff/sides.js'
import { directory, file, write } from '../helpers/files.js'
import { commit, git, repositoryWith } from '../helpers/git.js'
import { machineConfig, textFile, withFiles2 } from '../helpers/manifests.js'
import { cli, launch, MAIN } from '../helpers/processes.js'
import { needs, ROOT } from '../helpers/programs.js'
import t from '../helpers/tap.js'

const executable = file('machine-config-server', `#!/bin/sh\nexec "${process.execPath}" "${MAIN}" "$@"\n`)
chmodSync(executable, 0o755)

const jobsInDocs = [...readFileSync(join(ROOT, 'docs/reviewing.md'), 'utf8').matchAll(/^```yaml\n([^]*?)^```/gm)].map(
  ([, text]) => parse(text),
)
const PATH = dirname(executable) + delimiter + process.env.PATH

t.test('the GitHub Action passes a change, and fails one that is refused', needs('git'), async (t) => {
  const action = parse(readFileSync(join(ROOT, 'action.yml'), 'utf8'))
  const given = jobsInDocs[0].jobs.review.steps.at(-1).with
  const { run, env: variables } = action.runs.steps.at(-1)
  const valueOf = (expression) => {
    const name = /inputs\.(\w+)/.exec(expression)[1]
    return given[name] ?? action.inputs[name].default
  }
  const inputs = Object.fromEntries(Object.entries(variables).map(([name, value]) => [name, valueOf(value)]))
  const cwd = await repositoryWith({ 'manifests/motd.yaml': motd('hello\n') })

  async function pullRequest(files) {
    await commit(cwd, files)
    const summary = file('summary', '')
    const env = { ...inputs, PATH, GITHUB_ACTION_PATH: ROOT, GITHUB_STEP_SUMMARY: summary }
    const { code, stdout } = await launch('bash', ['-e', '-o', 'pipefail', '-c', run], { cwd, env }).ended
    return { code, stdout, summary: readFileSync(summary, 'utf8') }
  }
  t.match(await pullRequest({ 'manifests/motd.yaml': motd('bye\n') }), {
    code: 0,
    summary: /passed[^]*Pool worker: the change reboots every node of the pool, because of file \/etc\/motd/,
  })
  t.match(await pullRequest({ 'manifests/dirs.yaml': withDirectories(['/etc/a']) }), {
    code: 1,
    stdout: /^::error file=manifests\/dirs\.yaml,line=12,title=not-reconcilable::/m,
    summary: /failed[^]*Pool worker: the change is refused/,
  })
})

t.test('the GitLab job writes a Code Quality report', needs('git'), async (t) => {
  const { script, artifacts } = jobsInDocs[1]['machine-config']
  const cwd = await repositoryWith({ 'manifests/motd.yaml': motd('hello\n') })
  const env = { PATH, CI_MERGE_REQUEST_DIFF_BASE_SHA: (await git(cwd, 'rev-parse', 'HEAD')).trim() }
  await commit(cwd, { 'manifests/dirs.yaml': withDirectories(['/etc/a']) })
  t.match(await launch('sh', ['-e', '-c', script.join('\n')], { cwd, env }).ended, {
    code: 1,
    stderr: /^Pool worker: /m,
  })
  t.match(JSON.parse(readFileSync(join(cwd, artifacts.reports.codequality), 'utf8')), {
    0: {
      check_name: 'not-reconcilable',
      severity: 'critical',
      fingerprint: /^[\da-f]{64}$/,
      location: { path: 'manifests/dirs.yaml', lines: { begin: 12 } },
    },
  })
})

t.test('the real pre-commit runs the hook', needs('git', 'pre-commit'), async (t) => {
  // The hook would install this package from a registry, so here it takes the one that is built.
  const hooks = parse(readFileSync(join(ROOT, '.pre-commit-hooks.yaml'), 'utf8')).map((hook) => ({
    ...hook,
    language: 'system',
  }))
  const repo = await repositoryWith({ '.pre-commit-hooks.yaml': JSON.stringify(hooks) })
  const config = { repos: [{ ...jobsInDocs[2].repos[0], repo, rev: (await git(repo, 'rev-parse', 'HEAD')).trim() }] }
  const cwd = await repositoryWith({ '.pre-commit-config.yaml': JSON.stringify(config) })
  async function staged(name, contents) {
    write(join(cwd, name), contents)
    await git(cwd, 'add', '.')
    return launch('pre-commit', ['run'], { cwd, env: { PATH, PRE_COMMIT_HOME: directory() } }).ended
  }
  t.match(await staged('mkdocs.yml', 'a: !!python/name:b\n\t['), { code: 0, stdout: /Passed/ })
  t.match(await staged('a.yaml', machineConfig('a', 'worker', withFiles2(textFile('/usr/a', 'a')))), {
    code: 1,
    stdout: /a\.yaml:\d+: /,
  })
})

t.test('a Git revision is read whole, from any directory, and nothing is changed', needs('git'), async (t) => {
  const repository = await repositoryWith({
    '.gitattributes': 'manifests/dirs.yaml export-ignore\n',
    'manifests/motd.yaml': motd('hello\n'),
    'manifests/dirs.yaml': withDirectories(['/etc/a']),
  })
  const check = (cwd, ...args) => cli(['check', '--format=github', ...args], { cwd: join(repository, cwd) })
  t.match(await check('.', '--from=manifests', '--base=HEAD'), { code: 0, stdout: /the change needs no reboot/ })

  rmSync(join(repository, 'manifests/dirs.yaml'))
  write(join(repository, 'added/motd.yaml'), motd('hello\n'))
  t.match(await check('manifests', '--from=.', '--base=HEAD'), {
    code: 1,
    stdout: /^::error file=manifests\/dirs\.yaml,/m,
  })
  t.match(await check('.', '--from=added', '--base=HEAD'), { code: 0, stdout: /the change reboots/ }, 'a new directory')
  t.equal(await git(repository, 'status', '--short'), ' D manifests/dirs.yaml\n?? added/\n')

  for (const [args, stderr] of [
    [['--from=manifests', '--base=typo'], /--base typo is no file, directory or Git revision/],
    [['--from=manifests', '--base=--empty'], /--base --empty is no file, directory or Git revision/],
    [[`--from=${directory()}`, '--base=HEAD'], /--from is not in a Git repository/],
    [['--fail-on=reboot'], /--fail-on needs a change/],
  ]) {
    t.match(await check('.', ...args), { code: 2, stderr })
  }
})

async function verdictIn(cwd, from, base = 'HEAD') {
  const { code, stdout } = await cli(['check', `--from=${from}`, `--base=${base}`, '--json'], { cwd })
  return code === 0
    ? JSON.parse(stdout)
        .change.pools.map(({ disruption }) => disruption.action)
        .join()
    : `exit ${code}`
}

t.test('links are followed as the revision has them', needs('git'), async (t) => {
  const cwd = await repositoryWith({
    'v1/a.yaml': motd('1\n'),
    'v2/a.yaml': motd('2\n'),
    'linked/.keep': '',
    'out/.keep': '',
  })
  symlinkSync('v1', join(cwd, 'current'))
  symlinkSync(join(cwd, 'v2/a.yaml'), join(cwd, 'linked/a.yaml'))
  symlinkSync(file('a.yaml', motd('1\n')), join(cwd, 'out/a.yaml'))
  await commit(cwd, {})
  t.strictSame([await verdictIn(cwd, 'current'), await verdictIn(cwd, 'linked')], ['none', 'none'])
  t.equal(await verdictIn(cwd, 'out'), 'exit 1', 'Git has no earlier version of a file outside it')

  rmSync(join(cwd, 'current'))
  symlinkSync('v2', join(cwd, 'current'))
  write(join(cwd, 'v2/a.yaml'), motd('3\n'))
  t.strictSame([await verdictIn(cwd, 'current'), await verdictIn(cwd, 'linked')], ['reboot', 'reboot'])
})

t.test('a submodule is read at its commit', needs('git'), async (t) => {
  const shared = await repositoryWith({ 'a.yaml': motd('1\n') })
  const cwd = await repositoryWith({ 'dirs.yaml': withDirectories(['/etc/a']) })
  await git(cwd, '-c', 'protocol.file.allow=always', 'submodule', 'add', shared, 'shared')
  await commit(cwd, {})
  t.equal(await verdictIn(cwd, '.'), 'none')
  await git(cwd, 'rm', 'shared')
  t.equal(await verdictIn(cwd, '.'), 'reboot')
  rmSync(join(cwd, '.git/modules'), { recursive: true })
  t.equal(await verdictIn(cwd, '.'), 'exit 1')
})

t.test('only the files that are needed go through their filters', needs('git'), async (t) => {
  const cwd = await repositoryWith({ 'a/motd.yaml': motd('hello\n'), 'a/big.bin': 'x', 'b/motd.yaml': motd('hello\n') })
  write(join(cwd, '.gitattributes'), '*.bin filter=broken\nb/* filter=broken\n')
  await git(cwd, 'config', 'filter.broken.smudge', 'false')
  await git(cwd, 'config', 'filter.broken.required', 'true')
  t.strictSame([await verdictIn(cwd, 'a'), await verdictIn(cwd, 'b')], ['none', 'exit 1'])
})

t.test('translate --write keeps an ACL', needs('setfacl'), async (t) => {
  const path = file('a.json', machineConfig('a', 'worker', withFiles2(textFile('/etc/a', 'a'))))
  const acl = async () => (await launch('getfacl', ['--omit-header', '--numeric', path]).ended).stdout
  chmodSync(path, 0o600)
  await launch('setfacl', ['-m', 'u:1234:rw', path]).ended
  t.equal((await cli(['translate', '--to=3.2', '--write', path])).code, 0)
  t.match(await acl(), /^user:1234:rw-\ngroup::---$/m)
})
