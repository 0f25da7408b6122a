import { basename } from 'node:path'
import { readDocument } from '../../dist/src/documents/read.js'
import { toYaml } from '../../dist/src/documents/yaml-dialect.js'
import { CONTENT, machineConfig, pool, textFile, textOf, withFiles } from '../helpers/manifests.js'
import { annotated, mergedWorker, renderedWorker, served } from '../helpers/rendering.js'
import t from '../helpers/tap.js'

const POOL = toYaml(pool('worker'))
const CLEAN = `apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata:
  name: 50-motd
  labels:
    machineconfiguration.openshift.io/role: worker
spec:
  config:
    ignition:
      version: 3.2.0
    storage:
      files:
        - path: /etc/motd
          mode: 420
          contents:
            source: data:,hello
    systemd:
      units:
        - name: a.service
          enabled: true
          contents: |
            [Unit]
            Description=Café
            [Install]
            WantedBy=multi-user.target
`
const OBJECT = readDocument(Buffer.from(CLEAN), 'a.yaml').value.value
const utf16 = (text) => Buffer.from(text.replaceAll('\n', '\r\n'), 'utf16le')
const withConfig = (contents, more) => served({ 'pool.yaml': POOL, 'motd.yaml': contents, ...more })
const edited = (from, to) => withConfig(CLEAN.replace(from, to))

/** Unlike `t.match`, it does not take a part of a string for the whole. */
function matchExactly(t, actual, expected, what) {
  for (const [field, value] of Object.entries(expected)) {
    if (value instanceof RegExp) t.match(actual[field], value, `${what}: ${field}`)
    else t.equal(actual[field], value, `${what}: ${field}`)
  }
}

t.test('a file as people save it gives the same bytes as a clean one', async (t) => {
  const { text, config } = await withConfig(CLEAN)
  t.equal(config.systemd.units[0].contents, '[Unit]\nDescription=Café\n[Install]\nWantedBy=multi-user.target\n')
  const bookkeeping =
    '  creationTimestamp: null\n  uid: 1f\n  resourceVersion: "7"\n  generation: 2\n' +
    '  managedFields: [{manager: oc, time: 2024-01-01T00:00:00Z}]\n' +
    '  annotations:\n    kubectl.kubernetes.io/last-applied-configuration: "{}"\n'
  const withNulls = CLEAN.replace('    storage:', '    passwd: null\n    storage:')
  const forms = {
    'mode 0644': CLEAN.replace('420', '0644'),
    'mode 0o644': CLEAN.replace('420', '0o644'),
    'enabled: yes': CLEAN.replace('enabled: true', 'enabled: yes'),
    'keys in another case': CLEAN.replace('storage:', 'Storage:').replace('files:', 'Files:'),
    'empty documents': `---\n# nothing\n---\n${CLEAN}...\n---\n`,
    'a Deployment beside it': `${CLEAN}---\napiVersion: apps/v1\nkind: Deployment\n`,
    'kind: List': toYaml({ apiVersion: 'v1', kind: 'List', items: [OBJECT] }),
    'a typed list': toYaml({
      apiVersion: OBJECT.apiVersion,
      kind: 'MachineConfigList',
      items: [{ metadata: OBJECT.metadata, spec: OBJECT.spec }],
    }),
    'JSON with tabs': JSON.stringify(OBJECT, undefined, '\t'),
    'a BOM': `\uFEFF${CLEAN}`,
    'CRLF': CLEAN.replaceAll('\n', '\r\n'),
    'UTF-16 from PowerShell': utf16(`\uFEFF${CLEAN}`),
    'UTF-16 big-endian': utf16(`\uFEFF${CLEAN}`).swap16(),
    'oc get -o yaml': `${withNulls.replace('metadata:\n', `metadata:\n${bookkeeping}`)}  kernelArguments: null\n`,
    'a merge key': CLEAN.replace('mode: 420', '<<: {mode: 0644}'),
  }
  for (const [name, form] of Object.entries(forms)) t.equal((await withConfig(form)).text, text, name)
  t.equal((await served({ 'all/in/ONE.YML': `${CLEAN}---\n${POOL}` })).text, text, 'several documents')
  t.match(readDocument(utf16(CLEAN), 'a.yaml').findings, [{ message: /UTF-16 with a byte order mark$/ }])
  const clutter = {
    'README.md': '# a: b: c',
    'motd.yaml~': CLEAN,
    'motd.yaml.bak': CLEAN,
    '#motd.yaml#': CLEAN,
    '.motd.yaml.swp': '\0',
    '.git/x.yaml': CLEAN,
    'turned-off.yaml': '# kind: MachineConfig\n---\n',
  }
  const cluttered = await withConfig(CLEAN, clutter)
  t.strictSame([cluttered.text, cluttered.findings], [text, []], 'clutter')
})

t.test('a mistake is named by file, line and field', async (t) => {
  const file = 'spec.config.storage.files.0'
  const rows = [
    ['path: /etc/motd', 'path: etc/motd', { line: 13, path: `${file}.path` }],
    ['mode: 420', 'mode: "0644"', { line: 14, path: `${file}.mode`, remedy: /without quotes/ }],
    ['version: 3.2.0', 'version: 3.2', { line: 10, path: 'spec.config.ignition.version', remedy: /"3\.2\.0"/ }],
    ['    ignition:\n      version: 3.2.0\n', '', { path: 'spec.config.ignition.version', message: /missing/ }],
    ['spec:\n', 'spec:\n  kernelArguments: nosmt\n', { line: 8, path: 'spec.kernelArguments', message: /a list/ }],
    ['spec:\n', 'Spec:\n', { line: 7, remedy: 'Write spec.' }],
    ['  name: 50-motd\n', '', { path: 'metadata.name', message: /missing/ }],
    ['kind: MachineConfig', 'kind: Machineconfig', { line: 2, path: 'kind' }],
    ['kind: MachineConfig\n', '', { path: 'kind' }],
    ['mode: 420', 'mode: 420\n          mode: 384', { line: 15, message: /duplicate key/ }],
    ['          mode', '\tmode', { line: 14, message: /not valid YAML/ }],
    ['name: 50-motd', 'name: {{ name }}', { line: 4, message: /template/ }],

    ['data:,hello', '*nowhere', { message: /alias/ }],
  ]
  for (const [from, to, expected] of rows) {
    const { code, findings } = await edited(from, to)
    const what = to || `no ${from}`
    t.strictSame([code, findings.map((found) => basename(found.file))], ['invalid-input', ['motd.yaml']], what)
    matchExactly(t, findings[0], expected, what)
  }
  t.match(await withConfig(JSON.stringify(OBJECT).replace('"storage"', '\n// the files\n"storage"')), {
    detail: /motd\.yaml:2: has a comment/,
  })
  t.match(await withConfig(Buffer.from(CLEAN, 'latin1')), { detail: /motd\.yaml: is not UTF-8/ })
  t.match(await withConfig(CLEAN, { 'z/copy.yaml': CLEAN }), {
    detail: /motd\.yaml and in .*copy\.yaml/,
    findings: [{ code: 'duplicate-name' }],
  })
})

t.test('what is odd but valid is served as written, with a warning', async (t) => {
  const rows = [
    [
      '    storage:',
      '    filesystems: [{device: /dev/vdb}]\n    storage:',
      { path: 'spec.config.filesystems', remedy: /storage\.filesystems/ },
    ],
    ['source: data:,hello', 'inline: hello', { path: /contents\.inline$/, remedy: /Butane/ }],
    [
      '    storage:',
      '    passwd: {users: [{shell: /bin/sh}]}\n    storage:',
      { path: 'spec.config.passwd.users.0.name' },
    ],
    ['spec:\n', 'spec:\n  kernelArgs: [nosmt]\n', { path: 'spec.kernelArgs' }],
  ]
  for (const [from, to, expected] of rows) {
    const [first] = (await edited(from, to)).findings
    matchExactly(t, first, { severity: 'warning', ...expected }, to)
  }
  t.match((await withConfig(CLEAN, { 'b.yaml': 'variant: openshift\nversion: 4.14.0' })).findings, [
    { code: 'ignored-object', remedy: /butane/ },
  ])
})

t.test('what check calls an error is not served', async (t) => {
  for (const [from, to, code, message] of [
    ['mode: 420', 'mode: 644', 'operator-rejects', /\/etc\/motd has 01204; 0644 was probably meant/],
    ['mode: 420', 'mode: 400', 'decimal-mode', /\/etc\/motd gets mode 0620; 0400 was probably meant/],
    ['mode: 420', 'mode: 0420', 'decimal-mode', /\/etc\/motd gets mode 0420; 0644 was probably meant/],
    ['data:,hello', 'https://files.example.test/motd', 'operator-rejects', /a source other than data:/],
    ['data:,hello', '""', 'operator-rejects', /an empty source/],
  ]) {
    const refusal = await edited(from, to)
    t.strictSame([refusal.code, ...refusal.findings.map((found) => found.code)], ['invalid-input', code], to)
    t.match(refusal.detail, message)
  }
})

t.test('an unusual mode that is written in octal is meant', async (t) => {
  const { config, findings } = await edited('mode: 420', 'mode: 0620')
  t.strictSame([config.storage.files[0].mode, findings], [0o620, []])
})

t.test('a mistake is served only if it is silenced, or the operator has rendered it', async (t) => {
  const config = withFiles(textFile('/etc/a', 'x', { mode: 644 }))
  const silencing = (codes) =>
    annotated(machineConfig('50-a', 'worker', config), { 'machine-config-server/ignore': codes })
  t.match((await served(mergedWorker(silencing('operator-rejects')))).findings, [{ code: 'decimal-mode' }])
  t.strictSame(
    (await served(mergedWorker(silencing('operator-rejects, decimal-mode')))).config.storage.files[0].mode,
    644,
  )
  const rendered = await served(renderedWorker(config))
  t.equal(rendered.config.storage.files[0].mode, 644)
  t.match(rendered.findings, [{ severity: 'warning', code: 'operator-rejects' }])
})

t.test('__proto__ is plain data', async (t) => {
  const hostile = JSON.stringify(machineConfig('rendered', undefined, undefined, { KEY: { polluted: true } })).replace(
    'KEY',
    '__proto__',
  )
  const { config } = await served({
    'a.json': hostile,
    'pool.json': pool('worker', { configuration: { name: 'rendered' } }),
  })
  t.match(textOf(config, CONTENT), '"__proto__":{"polluted":true}')
  t.equal({}.polluted, undefined)
})
