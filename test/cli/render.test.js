import { join } from 'node:path'
import { BOOTSTRAP, directory, EXAMPLES } from '../helpers/files.js'
import { hostConfig } from '../helpers/hosts.js'
import { base64, ignition, LUKS, textFile, withFiles } from '../helpers/manifests.js'
import { cli } from '../helpers/processes.js'
import { mergedWorker } from '../helpers/rendering.js'
import { accepting, startServer } from '../helpers/server.js'
import t from '../helpers/tap.js'

const withWorker = (...configs) => directory(mergedWorker(...configs))

async function render(from, ...flags) {
  const { code, stdout, stderr } = await cli(['render', 'worker', '--from', from, ...flags])
  return { code, stdout, stderr }
}

t.test('render prints exactly what serve sends', async (t) => {
  const from = directory({ 'host.json': hostConfig('one', undefined, '52:54:00:00:00:01') }, BOOTSTRAP)
  const extras = [
    '--bootstrap-kubeconfig',
    join(from, 'kubeconfig'),
    '--bootstrap-certs',
    'registry.example.test:5000=registry-ca.crt',
  ]
  const server = await startServer(t, ['serve', from, ...extras])
  const rows = [
    ['2.4.0', '', []],
    ['3.6.0', '?pretty', ['--pretty']],
    ['2.2.0', '?mac=52-54-00-00-00-01', ['--host', 'one']],
    ['3.0.0', '?host=one', ['--host', '5254.0000.0001']],
  ]
  for (const [spec, query, flags] of rows) {
    const { stdout } = await render(from, '--spec', spec, ...flags, ...extras)
    const { text } = await server.get(`/config/worker${query}`, accepting(spec))
    t.ok(stdout.length > 300_000 && stdout === text, `${spec}${query}`)
  }
})

t.test('render prints nothing for a spec that cannot express the pool', async (t) => {
  const { code, stdout, stderr } = await render(withWorker(LUKS), '--spec', '3.1')
  t.strictSame([code, stdout], [1, ''])
  t.match(stderr, /^error: \S+all\.json:\d+: MachineConfig 0-part: spec\.config\.storage\.luks: /m)
})

t.test('render explains and redacts', async (t) => {
  const unit = {
    name: 'a.service',
    contents: '[Service]\nEnvironment=unit-secret',
    dropins: [{ name: 'off.conf', contents: '' }],
  }
  const from = withWorker(
    withFiles(textFile('/etc/a', 'first-secret')),
    withFiles({ path: '/etc/a', mode: 0o600 }),
    ignition('3.2.0', {
      passwd: { users: [{ name: 'core', passwordHash: 'hash-secret', sshAuthorizedKeys: ['key-secret'] }] },
      storage: { files: [{ path: '/etc/b', contents: { source: 'https://me:url-secret@files.example.test/b' } }] },
      systemd: { units: [unit] },
    }),
    hostConfig('one', withFiles(textFile('/etc/c', 'host-secret'))),
  )
  const explained = (await render(from, '--host', 'one', '--explain', '--ignore=operator-rejects')).stdout
  t.match(explained, /^Pool worker is rendered-worker-[\da-f]{32} with host one, in spec 2\.2\.0\.\n/)
  t.match(explained, /^file +\/etc\/a +1-part \(\S+all\.json:\d+\), over 0-part$/m)
  t.match(explained, /^file +\/etc\/c +host-one \(\S+all\.json:\d+\)$/m)
  t.match(explained, /^file +\/etc\/mcs-machine-config-content\.json +the server$/m)
  t.match(explained, /^unit +a\.service +2-part \(\S+all\.json:\d+\)$/m)
  t.match(
    explained,
    /dropins\.0: wrote the empty drop-in as the file \/etc\/systemd\/system\/a\.service\.d\/off\.conf$/m,
  )

  const redacted = (await render(from, '--host', 'one', '--spec', '3.2', '--redact', '--ignore=operator-rejects'))
    .stdout
  t.strictSame(JSON.parse(redacted).storage.files.slice(0, 2), [
    { path: '/etc/a', mode: 0o600, overwrite: true, contents: { source: 'data:,REDACTED' } },
    { path: '/etc/b', mode: 0o644, overwrite: true, contents: { source: 'https://REDACTED' } },
  ])
  t.notMatch(explained + redacted, 'secret')
})

t.test('render --file prints only the contents', async (t) => {
  const encoded = withFiles({ path: '/etc/a', contents: { source: `data:;base64,${base64('no line end')}` } })
  const from = withWorker(encoded, LUKS)
  const { code, stdout } = await render(from, '--file', '/etc/a')
  t.strictSame([code, stdout], [0, 'no line end'])

  const missing = await render(from, '--file', '/etc/b')
  t.strictSame([missing.code, missing.stdout], [1, ''])
  t.match(missing.stderr, /^error: pool worker: the config has no file or unit of this name\. Give the full path/m)
  t.equal((await render(from, '--file', '/etc/a', '--redact')).code, 2, 'it would show what was to be hidden')
})

t.test('render --host refuses a host that does not exist', async (t) => {
  const refusal = (known) => ({ code: 1, stdout: '', stderr: `error: there is no host nope; ${known}\n` })
  t.strictSame(await render(EXAMPLES, '--host', 'nope'), refusal('the hosts are: worker-0, worker-1'))
  t.strictSame(await render(BOOTSTRAP, '--host', 'nope'), refusal('there are no host configs'))
})
