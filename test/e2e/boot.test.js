import { join } from 'node:path'
import { certificate } from '../helpers/certificates.js'
import { BOOTSTRAP, directory, EXAMPLES, file, write } from '../helpers/files.js'
import { boot } from '../helpers/ignition.js'
import { machineConfig, pool as poolNamed, withFiles } from '../helpers/manifests.js'
import { cli, launch } from '../helpers/processes.js'
import { needs, program } from '../helpers/programs.js'
import { accepting, bootstrapArgs, startServer } from '../helpers/server.js'
import t from '../helpers/tap.js'
import { until } from '../helpers/wait.js'

const SPEC_2 = process.env.IGNITION_SPEC2
const WITH_SPEC_3 = needs('ignition', 'bwrap', 'root')
const CONNECTIONS = '/etc/NetworkManager/system-connections'
const tls = await certificate()

async function bootFrom(server, pool, binary, spec, ...more) {
  const reachingServer = ['--url', server.urls.secure, '--ca', tls.certFile]
  const { stdout } = await cli(['stub', pool, ...reachingServer, '--spec', spec, ...more])
  return boot(binary, stdout, { net: true })
}

t.test(
  "Debian's Ignition follows a pointer config over TLS, with a token, to a real-sized config",
  WITH_SPEC_3,
  async (t) => {
    const tokens = ['--token-file', file('tokens', 'example-token\n')]
    const server = await startServer(t, [...bootstrapArgs(BOOTSTRAP, tls), ...tokens], { ownProcess: true })
    const { ok, changes, error } = await bootFrom(server, 'master', program('ignition'), '3.2', ...tokens)
    t.ok(ok, error)
    const { storage, systemd } = (
      await server.get('/config/master', { ...accepting('3.3.0'), authorization: 'Bearer example-token' })
    ).json
    t.ok(storage.files.length > 50)
    t.strictSame(
      storage.files.filter(({ path, mode }) => !changes[path]?.startsWith(`file 0${mode.toString(8)} 0:0`)),
      [],
      'every file is there, with its mode',
    )
    t.strictSame(
      systemd.units.filter(({ name, enabled }) => enabled && changes[`unit ${name}`] !== 'enabled'),
      [],
      'every unit is enabled',
    )
    t.equal(changes['/etc/kubernetes/kubelet-ca.crt'], 'file 0644 0:0 "example API server serving CA\\n"')
    t.equal(await server.metric('mcs_config_requests_total', { spec: '3.3.0', code: '200' }), 2)
    t.equal(await server.metric('mcs_spec2_requests_total'), undefined)
  },
)

t.test('Ignition is listed as waiting while it retries, and boots once its pool exists', WITH_SPEC_3, async (t) => {
  const from = directory({}, EXAMPLES)
  const server = await startServer(t, ['serve', from, ...tls.flags])
  const stub = await cli(['stub', 'gpu', '--url', server.urls.secure, '--ca', tls.certFile, '--spec', '3.2'])
  // `boot` blocks its process.
  const script = `const { boot } = await import(process.argv[1]); process.exitCode = boot(process.argv[2], process.argv[3], { net: true }).ok ? 0 : 1`
  const helper = new URL('../helpers/ignition.js', import.meta.url).href
  const machine = launch(process.execPath, [
    '--input-type=module',
    '-e',
    script,
    helper,
    program('ignition'),
    stub.stdout,
  ])
  t.teardown(() => machine.stop())
  await until(async () => (await server.status()).machines[0]?.requests[0].attempts > 2)
  t.match((await server.status()).waiting, { length: 1, 0: { pool: 'gpu', why: /^there is no pool gpu/ } })

  write(join(from, 'gpu.json'), [poolNamed('gpu'), machineConfig('50-gpu', 'gpu', withFiles())])
  t.equal((await machine.ended).code, 0)
  t.match(await server.status(), { waiting: { length: 0 }, machines: { length: 1, 0: { state: 'served' } } })
})

const withSpec2 = SPEC_2 ? WITH_SPEC_3 : { skip: 'set IGNITION_SPEC2 to the path of a spec 2 Ignition (0.35)' }

t.test('an old and a new boot image get the same machine from one endpoint', withSpec2, async (t) => {
  for (const [manifests, pool] of [
    [BOOTSTRAP, 'worker'],
    [EXAMPLES, 'infra'],
  ]) {
    const server = await startServer(t, ['serve', manifests, ...tls.flags], { ownProcess: true })
    const machines = [
      await bootFrom(server, pool, SPEC_2, '2.2'),
      await bootFrom(server, pool, program('ignition'), '3.2'),
    ]
    t.strictSame(
      machines.map(({ error }) => error),
      [undefined, undefined],
    )
    // It names the spec that was served.
    for (const { changes } of machines) delete changes['/etc/ignition-machine-config-encapsulated.json']
    t.strictSame(machines[0], machines[1], pool)
    t.equal(await server.metric('mcs_spec2_requests_total', { pool, negotiation: 'accept' }), 1)
  }
})

const CLIENTS = [
  { major: 'spec 2', binary: SPEC_2, pointerSpec: '2.2', options: withSpec2 },
  { major: 'spec 3', binary: program('ignition'), pointerSpec: '3.2', options: WITH_SPEC_3 },
]

for (const { major, binary, pointerSpec, options } of CLIENTS) {
  t.test(`a ${major} Ignition boots a host into its pool's machine with its own files added`, options, async (t) => {
    const server = await startServer(t, ['serve', EXAMPLES, ...tls.flags], { ownProcess: true })
    const plain = await bootFrom(server, 'worker', binary, pointerSpec)
    const host = await bootFrom(server, 'worker', binary, pointerSpec, '--host', '52-54-00-BB-00-11')
    t.ok(host.ok, host.error)
    const { '/etc/hostname': hostname, [`${CONNECTIONS}/eno1.nmconnection`]: connection, ...others } = host.changes
    t.equal(hostname, 'file 0644 0:0 "worker-1.example.com\\n"')
    t.match(connection, /^file 0600 0:0 /)
    t.strictSame(others, { ...plain.changes, '/etc/NetworkManager': 'dir 0755 0:0', [CONNECTIONS]: 'dir 0755 0:0' })
  })
}
