import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { parse } from 'yaml'
import { SPECS } from '../../dist/schemas/spec.js'
import { certificate } from '../helpers/certificates.js'
import { BOOTSTRAP, directory, EXAMPLES, file } from '../helpers/files.js'
import { base64, ignition, LUKS, machineConfig, pool, textFile, withFiles, withFiles2 } from '../helpers/manifests.js'
import { cli } from '../helpers/processes.js'
import { accepting, LOOPBACK, startServer } from '../helpers/server.js'
import t from '../helpers/tap.js'

t.jobs = 2

const translate = (to, input, ...more) =>
  cli(['translate', '--to', to, ...more], { input: typeof input === 'string' ? input : JSON.stringify(input) })
const withWorker = (...configs) =>
  directory({
    'all.json': [pool('worker'), ...configs.map((config, index) => machineConfig(`${index}-part`, 'worker', config))],
  })

t.test('mistakes give exit code 1 or 2, a message, and no stack trace', async (t) => {
  const rows = [
    [[], 2, /Usage/],
    [['serv'], 2, /Did you mean serve/],
    [['serve'], 2, /missing required argument/],
    [['serve', EXAMPLES, '--insecure-port', '70000'], 2, /0 to 65535/],
    [['serve', EXAMPLES, '--default-spec', '4'], 2, /3\.6\.0/],
    [['serve', EXAMPLES, '--cert', 'tls.crt'], 2, /go together/],
    [['serve', EXAMPLES, '--allow-cidr', '10.0.0.0/33'], 2, /10\.0\.0\.0\/16/],
    [['serve', join(EXAMPLES, 'nowhere'), ...LOOPBACK], 1, /nowhere: no such file/],
    [['bootstrap', '--bootstrap-kubeconfig', join(EXAMPLES, 'nowhere'), ...LOOPBACK], 1, /nowhere: cannot be read/],
    [['start'], 2, /--apiserver-url/],
    [['start', '--apiserver-url', 'https://api.example.test:6443', ...LOOPBACK], 1, /--kubeconfig/],
    [['translate', '--to', '2.1'], 2, /Choose one of/],
    [['translate', '--to', '3.2', EXAMPLES], 1, /it is a directory/],
    [['translate', '--to', '3.2'], 1, /stdin: is empty/],
    [['render', 'worker'], 2, /--from/],
    [['render', 'worker', '--from', EXAMPLES, '--kubeconfig', 'config'], 2, /either/],
    [['render', 'nope', '--from', EXAMPLES], 1, /infra, master, worker/],
    [['check', '--from', EXAMPLES, '--to', '4.22'], 2, /--payload-version/],
    [['stub', 'worker', '--spec', '3.2', '--url', 'https://fd00::1:22623'], 2, /brackets/],
  ]
  for (const [args, code, stderr] of rows) {
    const result = await cli(args)
    t.match(result, { code, stderr, stdout: /^$/ }, args.join(' '))
    t.notMatch(result.stderr, /^\s+at /m)
  }
  t.match(await cli(['--v=2', '--payload-version', '4.20.0', 'version']), {
    code: 0,
    stdout: /^MachineConfigServer v\d/,
  })
})

t.test('translate', async (t) => {
  t.same(
    JSON.parse((await translate('3.2', withFiles2(textFile('/a', 'x')))).stdout),
    withFiles(textFile('/a', 'x', { overwrite: true })),
  )
  t.match(await translate('3.5', ignition('3.6.0', { storage: { files: [textFile('/a', '', { mode: 0o4755 })] } })), {
    code: 1,
    stdout: /^$/,
    stderr: /stdin:1: storage\.files\.0\.mode: .*needs spec 3\.6\.0/,
  })
  t.match(await translate('2.2', withFiles({ path: '/a', append: [{ source: 'data:,x' }] })), {
    code: 0,
    stderr: /^note: .*exact when the file exists/,
  })
  const unknown = { ...withFiles(), filesystems: [{}] }
  t.match(await translate('3.4', unknown), { code: 0, stderr: /^warning/ })
  t.match(await translate('3.4', unknown, '--strict'), { code: 1, stdout: /^$/ })
  const named = ignition('2.2.0', {
    storage: {
      filesystems: [{ name: 'data', mount: { device: '/dev/vdb', format: 'xfs' } }],
      files: [{ filesystem: 'data', ...textFile('/a', '') }],
    },
  })
  t.match(await translate('3.2', named), { code: 1, stderr: /--fs-map data=PATH/ })
  t.match(await translate('3.2', named, '--fs-map', 'data=/srv'), { code: 0, stdout: /"\/srv\/a"/ })
})

t.test('translate keeps the rest of a manifest', async (t) => {
  const path = join(EXAMPLES, 'machineconfigs/50-worker-chrony.yaml')
  const original = readFileSync(path, 'utf8')
    .replace('mode: 0644', 'mode: 0644 # world-readable')
    .replace('labels:\n', 'labels:\n    audited: "yes"\n')
  const other = 'kind: ConfigMap\ndata:\n  at: 12:30\n'
  const { stdout } = await translate('3.2', `${original}---\n${other}`)
  const expected = original
    .replace('2.2.0', '3.2.0')
    .replace('filesystem: root\n          ', '')
    .replace('enable:', 'enabled:')
    .replace('    systemd:', '          overwrite: true\n    systemd:')
  t.equal(stdout, `${expected}---\n${other}`)

  const asOcWrites =
    'kind: MachineConfig\nmetadata:\n  name: a\nspec:\n  extensions: [usbguard]\n  config:\n    ignition:\n      version: 2.2.0\n' +
    '    systemd:\n      units:\n      - name: a.service\n        enable: true # on at boot\n        contents: |\n          [Install]\n          WantedBy=multi-user.target\n'
  t.equal(
    (await translate('3.2', asOcWrites)).stdout,
    asOcWrites.replace('2.2.0', '3.2.0').replace('enable:', 'enabled:'),
    'in its own layout',
  )

  const shared =
    'kind: List\nitems:\n- {kind: MachineConfig, metadata: {name: a}, spec: &spec {config: {ignition: {version: 2.2.0}}}}\n- {kind: MachineConfig, metadata: {name: b}, spec: *spec}\n'
  t.same(
    parse((await translate('3.2', shared)).stdout).items.map(({ spec }) => spec.config),
    [ignition('3.2.0'), ignition('3.2.0')],
    'through aliases',
  )

  const migrated = async (to, config) =>
    JSON.parse((await translate(to, machineConfig('a', 'worker', config, { fips: true }))).stdout).spec
  const modeless = { path: '/a', contents: { source: 'data:,x' } }
  t.same(
    await migrated('3.2', withFiles2(modeless)),
    { config: withFiles({ ...modeless, mode: 0o644, overwrite: true }), fips: true },
    'as the daemon reads it',
  )
  t.same((await migrated('2.2', withFiles(modeless))).config, withFiles2({ ...modeless, mode: 0o644, overwrite: true }))
  t.same(await migrated('3.2', undefined), { fips: true })
})

t.test('translate never writes what the operator rejects into a MachineConfig', async (t) => {
  const rows = [
    ['3.6', withFiles(), /ignition\.version/],
    ['3.2', withFiles2(textFile('/a', '', { mode: 755 })), /files\.0\.mode.*\n.*mode: 0755/],
    ['3.2', withFiles2(textFile('/a', '', { append: true })), /files\.0\.append/],
    ['3.4', withFiles({ path: '/a', contents: { source: 'https://files.example.test/a' } }), /contents\.source/],
    ['2.2', withFiles({ path: '/a', mode: 0o600 }), /files\.0: .*append/],
  ]
  for (const [to, config, stderr] of rows)
    t.match(await translate(to, machineConfig('a', 'worker', config)), { code: 1, stdout: /^$/, stderr })
})

t.test('render prints exactly what serve sends', async (t) => {
  const extras = [
    '--bootstrap-kubeconfig',
    join(BOOTSTRAP, 'kubeconfig'),
    '--bootstrap-certs',
    'registry.example.test:5000=registry-ca.crt',
  ]
  const server = await startServer(t, ['serve', BOOTSTRAP, ...extras])
  for (const spec of ['2.2.0', '2.4.0', '3.0.0', '3.6.0']) {
    const { stdout } = await cli(['render', 'worker', '--from', BOOTSTRAP, '--spec', spec, ...extras])
    t.ok(stdout.length > 300_000 && stdout === (await server.get('/config/worker', accepting(spec))).text, spec)
  }
  t.match(await cli(['render', 'worker', '--from', withWorker(LUKS), '--spec', '3.1']), {
    code: 1,
    stdout: /^$/,
    stderr: /storage\.luks/,
  })
})

t.test('render explains and redacts', async (t) => {
  const from = withWorker(
    withFiles(textFile('/a', 'first-secret')),
    withFiles({ path: '/a', mode: 0o600 }),
    ignition('3.2.0', {
      passwd: { users: [{ name: 'core', passwordHash: 'hash-secret', sshAuthorizedKeys: ['key-secret'] }] },
      storage: { files: [{ path: '/b', contents: { source: 'https://me:url-secret@files.example.test/b' } }] },
      systemd: {
        units: [
          {
            name: 'a.service',
            contents: '[Service]\nEnvironment=unit-secret',
            dropins: [{ name: 'off.conf', contents: '' }],
          },
        ],
      },
    }),
  )
  const explained = (await cli(['render', 'worker', '--from', from, '--spec', '2.2', '--explain'])).stdout
  t.match(explained, /file +\/a +1-part \(.*all\.json:\d+\), over 0-part\n/)
  t.match(explained, /unit +a\.service +2-part/)
  t.match(explained, /dropins\.0: wrote the empty drop-in as the file/)
  const redacted = (await cli(['render', 'worker', '--from', from, '--spec', '3.2', '--redact'])).stdout
  t.has(JSON.parse(redacted).storage.files[0], { path: '/a', mode: 0o600, contents: { source: 'data:,REDACTED' } })
  t.notMatch(explained + redacted, 'secret')
})

t.test('check', async (t) => {
  const check = (from, ...more) => cli(['check', '--from', from, ...more])
  t.match(await check(EXAMPLES, '--strict'), { code: 0, stdout: /^POOL +2\.2 +2\.3.*3\.6\ninfra( +yes){10}\n/ })
  t.match(await check(BOOTSTRAP, '--strict'), { code: 0 })

  const encrypted = withWorker(LUKS)
  t.match(await check(encrypted), {
    code: 0,
    stdout: /worker( +no){5}( +yes){5}\n\nwarning: .*all\.json:\d+: .*storage\.luks: .*\n {2}Use spec 3\.2\.0/,
  })
  t.equal((await check(encrypted, '--strict')).code, 1)
  const report = JSON.parse((await check(encrypted, '--json')).stdout)
  t.same(report.pools[0].specs, Object.fromEntries(SPECS.map((spec) => [spec, spec < '3.2' ? 'refused' : 'served'])))
  t.match(report.findings, [
    {
      severity: 'warning',
      file: /all\.json/,
      line: Number,
      path: 'spec.config.storage.luks',
      remedy: /./,
      pool: 'worker',
    },
  ])

  t.match(await check(withWorker(withFiles(textFile('/a', '', { mode: 644 })))), {
    code: 1,
    stdout: /error: .*mode.*\n.*mode: 0644/,
  })
  t.match(await check(withWorker(withFiles(textFile('a', ''), textFile('b', '')))), {
    code: 1,
    stdout: /broken[^]*2 errors/,
  })
  t.match(await check(directory({ 'a.json': machineConfig('stray', 'workr') }, EXAMPLES)), {
    code: 0,
    stdout: /stray: no pool selects it/,
  })
  const misnamed = { ...machineConfig('99_Worker_SSH', 'worker'), apiVersion: 'machineconfiguration.openshift.com/v1' }
  t.match(await check(directory({ 'a.json': misnamed }, EXAMPLES)), {
    code: 1,
    stdout: /error: .*apiVersion.*\n.*\nerror: .*metadata\.name/,
  })
  t.match(await check(EXAMPLES, '--payload-version=4.20.3', '--to=4.21'), {
    code: 0,
    stdout: /No --policy is given, so nothing retires\.\nTo 4\.21: clear/,
  })
  t.match(await check(directory()), { code: 1, stdout: /no MachineConfigPool/ })
})

t.test('stub', async (t) => {
  const { cert, key } = await certificate()
  const ca = file('ca.pem', `\uFEFF${cert}\n${key}`.replaceAll('\n', '\r\n'))
  const tokens = file('tokens', 'old\nnew\n')
  const stub = (spec, url, ...more) => cli(['stub', 'worker', '--spec', spec, '--url', url, '--ca', ca, ...more])
  const security = {
    tls: { certificateAuthorities: [{ source: `data:text/plain;charset=utf-8;base64,${base64(`${cert.trim()}\n`)}` }] },
  }
  const source = 'https://[fd00::1]:22623/config/worker'
  t.same(JSON.parse((await stub('2.2', 'https://[fd00::1]:22623/')).stdout), {
    ignition: { version: '2.2.0', config: { append: [{ source }] }, security },
  })
  t.same(JSON.parse((await stub('3.4', source)).stdout), {
    ignition: { version: '3.4.0', config: { merge: [{ source }] }, security },
  })
  for (const spec of ['2.4', '3.1'])
    t.match(await stub(spec, source, '--token-file', tokens), {
      code: 0,
      stdout: /"Authorization",\s+"value": "Bearer new"/,
    })
  for (const spec of ['2.2', '3.0'])
    t.match(await stub(spec, source, '--token-file', tokens), {
      code: 1,
      stdout: /^$/,
      stderr: /2\.2\.0, 2\.3\.0, 3\.0\.0 .*cannot send a token/,
    })
  t.match(await stub('3.4', source, '--ca', tokens), { code: 1, stderr: /not a PEM certificate/ })
})
