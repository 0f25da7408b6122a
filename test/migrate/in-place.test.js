import { chmodSync, linkSync, lstatSync, readdirSync, readFileSync, statSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { directory } from '../helpers/files.js'
import { ignition, machineConfig } from '../helpers/manifests.js'
import { cli } from '../helpers/processes.js'
import { ROOT } from '../helpers/programs.js'
import t from '../helpers/tap.js'

const manifest = (name, version, more = '') =>
  `kind: MachineConfig\nmetadata:\n  name: ${name}\nspec:\n  config:\n    ignition:\n      version: ${version}\n${more}`
const indented = (text) => text.replaceAll('\n', '\n  ').trimEnd()
const template = (version) => `kind: Template\nobjects:\n- ${indented(manifest('templated', version))}\n`
const fromWindows = (text) => Buffer.from(`\uFEFF${text.replaceAll('\n', '\r\n')}`, 'utf16le')
const json = (version) => JSON.stringify(machineConfig('json', 'worker', ignition(version)), undefined, '\t')

async function migrate(cwd, ...args) {
  const { code, stdout, stderr } = await cli(['translate', '--to', '3.2', '--write', ...args], { cwd })
  return { code, stdout, stderr }
}

function contentsOf(root) {
  const files = readdirSync(root, { recursive: true }).filter((name) => lstatSync(join(root, name)).isFile())
  return Object.fromEntries(files.map((name) => [name, readFileSync(join(root, name), 'latin1')]))
}

const migrated = (file, name) => `${file}: migrated MachineConfig ${name} from spec 2.2.0 to 3.2.0\n`

t.test('it rewrites spec 2 MachineConfigs, and not one byte more', async (t) => {
  const repository = (version) => ({
    'a/many.yaml':
      `# one\n${manifest('new', '3.4.0')}...\n---  # two\n` + `${manifest('old', version)}---\n---\nkind:   Pod`,
    'a/template.yml': template(version),
    'a/with-margin.yaml': `  ${indented(manifest('indented', version))} # kept\n`,
    'b.json': json(version),
    'windows.yaml': fromWindows(manifest('windows', version)),
    'rendered.yaml': manifest('rendered-worker-1', '2.2.0'),
    'bare.json': ignition('2.2.0'),
    'chart/values.yaml': '{{ not: [yaml',
    'old/excluded.yaml': manifest('excluded', '2.2.0'),
    'README.md': manifest('readme', '2.2.0'),
  })
  const root = directory(repository('2.2.0'))
  chmodSync(join(root, 'b.json'), 0o640)
  symlinkSync('b.json', join(root, 'link.json'))

  t.strictSame(await migrate(root, '.', 'b.json', '--exclude', 'old'), {
    code: 0,
    stdout:
      migrated('a/many.yaml', 'old') +
      migrated('a/template.yml', 'templated') +
      migrated('a/with-margin.yaml', 'indented') +
      migrated('b.json', 'json') +
      migrated('windows.yaml', 'windows') +
      'Read 8 files, and migrated 5 MachineConfigs.\n',
    stderr: '',
  })
  t.strictSame(contentsOf(root), contentsOf(directory(repository('3.2.0'))))
  t.strictSame(
    [statSync(join(root, 'b.json')).mode & 0o777, lstatSync(join(root, 'link.json')).isSymbolicLink()],
    [0o640, true],
  )
  t.strictSame(
    await migrate(root, '.', '--exclude', 'old'),
    { code: 0, stdout: 'Read 8 files, and migrated 0 MachineConfigs.\n', stderr: '' },
    'a second run has nothing to do',
  )
})

t.test('a file with an error stays whole, and the others are migrated', async (t) => {
  const appending = '    storage: {files: [{filesystem: root, path: /a, append: true}]}\n'
  const repository = (version) => ({
    'a.yaml': `${manifest('fine', '2.2.0')}---\n${manifest('appends', '2.2.0', appending)}`,
    'b.yaml': `kind: ConfigMap\ndata:\n  config: |\n    ${indented(indented(manifest('inner', '2.2.0')))}\n`,
    'c.yaml': 'kind: MachineConfig\nmetadata: [\n',
    'd.yaml': manifest('number', '2.2'),
    'e.yaml': manifest('last', version),
    'f.yaml': manifest('mistyped', '2.2.0').replace('MachineConfig', 'machineconfig'),
  })
  const root = directory(repository('2.2.0'))
  const { code, stdout, stderr } = await migrate(root, '.', 'nowhere', '/dev/null')
  t.strictSame([code, stdout], [1, `${migrated('e.yaml', 'last')}Read 6 files, and migrated 1 MachineConfig.\n`])
  const places = stderr
    .split('\n')
    .filter((line) => line.startsWith('error:'))
    .map((line) => line.split(':')[1].trim())
  t.strictSame(places, [
    'nowhere',
    '/dev/null',
    'a.yaml',
    'b.yaml',
    'c.yaml',
    'd.yaml',
    'f.yaml',
    'left 7 paths unchanged because of the errors above',
  ])
  t.strictSame(contentsOf(root), contentsOf(directory(repository('3.2.0'))))
})

t.test('a migration that updates the nodes needs --allow-update', async (t) => {
  const original = manifest('admin', '2.2.0', '    passwd: {users: [{name: admin}]}\n')
  const root = directory({ 'a.yaml': original })
  t.match(await migrate(root, 'a.yaml'), { code: 1, stderr: /^error: .*will update.*\n  Add --allow-update/ })
  t.strictSame(contentsOf(root), { 'a.yaml': original })
  t.strictSame(await migrate(root, 'a.yaml', '--allow-update'), {
    code: 0,
    stdout: `${migrated('a.yaml', 'admin')}Read 1 file, and migrated 1 MachineConfig.\n`,
    stderr:
      'warning: a.yaml:5: MachineConfig admin: spec.config: the operator cannot convert the original, ' +
      'so the nodes of its pools will update when the result is applied\n' +
      '  Apply it when the pool may reboot, or together with another change.\n',
  })
})

t.test('mistakes on the command line', async (t) => {
  const rows = [
    [['--to', '3.2', '--write'], '--write needs the files or directories to migrate, and cannot take standard input'],
    [['--to', '2.2', '--write', '.'], '--write migrates to spec 3, so give one, as in --to 3.2'],
    [['--to', '3.2', '--allow-update'], '--allow-update needs --write'],
    [['--to', '3.2', 'a', 'b'], 'give one file, or add --write to migrate several in place'],
    [['--to', '3.2', '--exclude', 'a'], '--exclude is for a directory, which needs --write'],
  ]
  for (const [args, message] of rows) {
    const { code, stderr } = await cli(['translate', ...args], { cwd: directory() })
    t.strictSame([code, stderr], [2, `error: ${message}\n`])
  }
})

t.test('a warning about the syntax of a file is shown, and --strict then leaves the file', async (t) => {
  const withComma = json('2.2.0').replace('"2.2.0"', '"2.2.0",')
  const root = directory({ 'a.json': withComma })
  const { code, stderr } = await migrate(root, 'a.json', '--strict')
  t.strictSame([code, contentsOf(root)], [1, { 'a.json': withComma }])
  t.match(stderr, /^error: a\.json:\d+: has a comma after the last item/)
})

t.test('a bare Ignition config that is named is not passed over in silence', async (t) => {
  t.strictSame(await migrate(directory({ 'c.ign': ignition('2.2.0') }), 'c.ign'), {
    code: 0,
    stdout: 'Read 1 file, and migrated 0 MachineConfigs.\n',
    stderr:
      'warning: c.ign: is a bare Ignition config, and --write migrates only MachineConfigs\n' +
      '  Run translate --to 3.2.0 without --write, and save the output under another name.\n',
  })
})

t.test('a file from which something would be dropped stays as it is', async (t) => {
  const file = (source) => `{filesystem: root, path: /a, contents: {source: "data:,${source}"}}`
  const rows = {
    'a misplaced field': ['    units: [{name: a.service}]\n', /spec\.config\.units: .*Ignition ignores it/],
    'what the operator ignores': ['    passwd: {users: [{name: core, create: {uid: 7}}]}\n', /the create section/],
    'a repeated file': [`    storage: {files: [${file('a')}, ${file('b')}]}\n`, /files\.0: left out/],
    'a merge': [`    storage: {files: [&a ${file('a')}, {<<: *a, path: /b}]}\n`, /YAML << merge/],
    'an alias out of it': ['status: {was: *v}\n', /YAML alias for a value that changes/],
  }
  for (const [what, [more, stderr]] of Object.entries(rows)) {
    const original = manifest('a', '&v 2.2.0', more)
    const root = directory({ 'a.yaml': original })
    t.match(await migrate(root, '.', '--allow-update'), { code: 1, stderr }, what)
    t.strictSame(contentsOf(root), { 'a.yaml': original })
  }

  const outside = (version) => ({ 'a.yaml': manifest('a', version, '  units: [{name: a.service}]\n') })
  const root = directory(outside('2.2.0'))
  t.match(await migrate(root, '.'), { code: 0, stderr: /^warning: / }, 'an unknown field outside the config is kept')
  t.strictSame(contentsOf(root), outside('3.2.0'))
})

t.test('--dry-run shows the edit and the exit code, and changes nothing', async (t) => {
  const files = { 'a.yaml': manifest('a', '2.2.0'), 'b.yaml': manifest('b', '2.2.0', '    units: [a]\n') }
  const root = directory(files)
  t.strictSame(await migrate(root, 'a.yaml', '--dry-run'), {
    code: 0,
    stdout:
      '--- a.yaml\n+++ a.yaml\n@@ -4,4 +4,4 @@\n spec:\n   config:\n     ignition:\n' +
      '-      version: 2.2.0\n+      version: 3.2.0\n' +
      'a.yaml: would migrate MachineConfig a from spec 2.2.0 to 3.2.0\n' +
      'Read 1 file, and would migrate 1 MachineConfig.\n',
    stderr: '',
  })
  t.match(await migrate(root, 'b.yaml', '--dry-run', '--show-text'), { code: 1, stdout: /^- {4}units: \[a\]$/m })
  t.strictSame(contentsOf(root), files)
})

t.test('a read-only file, and one with hard links, stays as it is', async (t) => {
  const root = directory({ 'a.yaml': manifest('a', '2.2.0'), 'b.yaml': manifest('b', '2.2.0') })
  chmodSync(join(root, 'a.yaml'), 0o444)
  linkSync(join(root, 'b.yaml'), join(root, 'b.kept'))
  const before = contentsOf(root)
  const stderr = /^error: a\.yaml: is read-only.*\n.*\nerror: b\.yaml: has other hard links/
  for (const flags of [[], ['--dry-run']]) t.match(await migrate(root, '.', ...flags), { code: 1, stderr })
  t.strictSame(contentsOf(root), before)
})

t.test('in JSON only the config is written again', async (t) => {
  const list = (version) =>
    `{"kind": "List",  "items": [{"kind": "Quota", "most": 9223372036854775807, "a": [1.0, "\\u00e9"], "1": 2},
  {"kind": "MachineConfig", "metadata": {"name": "a"}, "spec": {"config": {
    "systemd": {
      "units": [
        {
          "mask": true,
          "name": "a.service"
        }
      ]
    },
    "ignition": {
      "version": "${version}"
    }
  }}}]}`
  const root = directory({ 'a.json': list('2.2.0') })
  await migrate(root, '.')
  t.strictSame(contentsOf(root), { 'a.json': list('3.2.0') })
})

t.test('aliases stay, and an anchor moves to the entry that is now first', async (t) => {
  const units = (version, first, second) => `kind: MachineConfig
metadata:
    name: &name a.service
spec:
    config:
        ignition:
            version: ${version}
        systemd:
            units:
                - name: ${first}
                  contents: &text "[Unit]" # of ${first}
                - name: ${second}
                  contents: *text # of ${second}
`
  const root = directory({ 'a.yaml': units('2.2.0', '*name', 'b.service') })
  t.match(await migrate(root, '.'), { code: 0, stderr: /^$/ })
  t.strictSame(contentsOf(root), { 'a.yaml': units('3.2.0', 'b.service', '*name') })
})

t.test('every comment stays, wherever it is', async (t) => {
  const commented = readFileSync(join(ROOT, 'test/fixtures/mistakes/comments-on-removed-keys.yaml'), 'utf8')
  const commentsOf = (text) => text.match(/#.*/g).toSorted()
  const lines = commented.replace(/^ *#.*\n| #.*/gm, '').split('\n')
  const withOneComment = lines.flatMap((line, at) => {
    const indentation = /^ */.exec(line)[0]
    const forms = [`${line} # beside`, `${indentation}# above\n${line}`, `# far left\n${line}`]
    return line.includes('[Unit]') ? [] : forms.map((form) => lines.with(at, form).join('\n'))
  })
  const texts = [commented, ...withOneComment]
  const root = directory(Object.fromEntries(texts.map((text, at) => [`${at}.yaml`, text])))
  const { code, stderr } = await migrate(root, '.')
  t.strictSame([code, stderr.match(/^error.*/gm)], [0, null])
  const after = contentsOf(root)
  t.strictSame(
    texts.map((_, at) => commentsOf(after[`${at}.yaml`])),
    texts.map(commentsOf),
  )
})

t.test('--dry-run keeps secrets by the rules of diff', async (t) => {
  const manifest = `apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata: {name: a}
spec:
  config:
    ignition: {version: 2.2.0}
    # was: hunter0
    passwd: {users: [{name: core, passwordHash: hunter1}]}
    storage:
      files:
      - {filesystem: root, path: /etc/motd, mode: 420, contents: {source: 'data:,welcome'}}
      - {filesystem: root, path: /etc/issue, mode: 384, contents: {source: 'data:,hunter2'}}
      - {filesystem: root, path: /etc/app.conf, mode: 420, contents: {source: 'data:,plain'}}
      - {filesystem: root, path: /etc/hosts, mode: 420, contents: {source: 'data:,password%3Dhunter3'}}
    systemd:
      units:
      - name: a.service
        enable: true
        contents: |
          [Service]
          Environment=TOKEN=hunter4
---
{kind: Secret, stringData: {a: hunter5, b: 123456}}
`
  const root = directory({ 'a.yaml': manifest })
  const shownWith = async (...flags) => {
    const { stdout } = await migrate(root, 'a.yaml', '--dry-run', ...flags)
    return [...new Set(stdout.match(/hunter\d|welcome|plain|123456/g))].toSorted((a, b) => a.localeCompare(b)).join(' ')
  }
  t.equal(await shownWith(), 'welcome')
  t.equal(await shownWith('--show-text'), 'hunter0 plain welcome')
  t.match(await shownWith('--show-secrets'), /hunter1 hunter2 hunter3 hunter4/)
})
