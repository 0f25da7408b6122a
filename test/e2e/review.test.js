import { chmodSync, readFileSync, rmSync, symlinkSync } from 'node:fs'
import { delimiter, dirname, join } from 'node:path'
import { parse } from 'yaml'
import { motd, withDirectories } from '../diff/sides.js'
import { directory, file, write } from '../helpers/files.js'
import { machineConfig, textFile, withFiles2 } from '../helpers/manifests.js'
import { cli, launch, MAIN } from '../helpers/processes.js'
import { needs, ROOT } from '../helpers/programs.js'
import t from '../helpers/tap.js'

const executable = file('machine-config-server', `#!/bin/sh\nexec "${process.execPath}" "${MAIN}" "$@"\n`)
chmodSync(executable, 0o755)

async function git(cwd, ...args) {
  const identity = ['-c', 'user.name=a', '-c', 'user.email=a@example.test']
  const { code, stdout, stderr } = await launch('git', [...identity, ...args], { cwd }).ended
  if (code !== 0) throw new Error(stderr)
  return stdout
}

async function commit(repository, files) {
  for (const [name, contents] of Object.entries(files)) write(join(repository, name), contents)
  await git(repository, 'add', '.')
  await git(repository, 'commit', '--message=change')
}

async function repositoryWith(files) {
  const repository = directory()
  await git(repository, 'init')
  await commit(repository, files)
  return repository
}

t.test('the workflow of docs/reviewing.md passes a change, and fails one that is refused', needs('git'), async (t) => {
  const workflow = parse(/^```yaml\n([^]*?)^```/m.exec(readFileSync(join(ROOT, 'docs/reviewing.md'), 'utf8'))[1])
  const steps = workflow.jobs.review.steps.filter(({ run }) => run?.includes('machine-config-server '))
  t.equal(steps.length, 2)
  const cwd = await repositoryWith({ 'manifests/motd.yaml': motd('hello\n') })

  async function pullRequest(files) {
    await commit(cwd, files)
    const summary = file('summary', '')
    const PATH = dirname(executable) + delimiter + process.env.PATH
    const env = { ...workflow.env, PATH, CI: 'true', RUNNER_TEMP: directory(), GITHUB_STEP_SUMMARY: summary }
    const results = []
    for (const { run } of steps) results.push(await launch('bash', ['-e', '-c', run], { cwd, env }).ended)
    const log = results.map(({ stdout }) => stdout).join('')
    return { codes: results.map(({ code }) => code), log, summary: readFileSync(summary, 'utf8') }
  }
  t.match(await pullRequest({ 'manifests/motd.yaml': motd('bye\n') }), {
    codes: [0, 0],
    log: /^\+bye$/m,
    summary: /passed[^]*Pool worker: the change reboots every node of the pool, because of file \/etc\/motd/,
  })
  t.match(await pullRequest({ 'manifests/dirs.yaml': withDirectories(['/etc/a']) }), {
    codes: [1, 0],
    log: /^::error file=manifests\/dirs\.yaml,line=12,title=not-reconcilable::/m,
    summary: /failed[^]*Pool worker: the change is refused/,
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
    [['--base=HEAD'], /--base needs the changed inputs/],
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
