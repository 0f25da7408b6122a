import { certificate } from '../helpers/certificates.js'
import { BOOTSTRAP, EXAMPLES, file } from '../helpers/files.js'
import { boot } from '../helpers/ignition.js'
import { cli } from '../helpers/processes.js'
import { needs, program } from '../helpers/programs.js'
import { accepting, bootstrapArgs, startServer } from '../helpers/server.js'
import t from '../helpers/tap.js'

const SPEC_2 = process.env.IGNITION_SPEC2
const tls = await certificate()

async function bootFrom(server, pool, binary, spec, ...more) {
  const { stdout } = await cli([
    'stub',
    pool,
    '--url',
    server.urls.secure,
    '--ca',
    tls.certFile,
    '--spec',
    spec,
    ...more,
  ])
  return boot(binary, stdout, { net: true })
}

t.test(
  "Debian's Ignition follows a pointer config over TLS, with a token, to a real-sized config",
  needs('ignition', 'bwrap', 'root'),
  async (t) => {
    const tokens = ['--token-file', file('tokens', 'example-token\n')]
    const server = await startServer(t, [...bootstrapArgs(BOOTSTRAP, tls), ...tokens])
    const { ok, changes, error } = await bootFrom(server, 'master', program('ignition'), '3.2', ...tokens)
    t.ok(ok, error)
    const { storage, systemd } = (
      await server.get('/config/master', { ...accepting('3.3.0'), authorization: 'Bearer example-token' })
    ).json
    t.ok(storage.files.length > 50)
    t.same(
      storage.files.filter(({ path, mode }) => !changes[path]?.startsWith(`file 0${mode.toString(8)} 0:0`)),
      [],
      'every file is there, with its mode',
    )
    t.same(
      systemd.units.filter(({ name, enabled }) => enabled && changes[`unit ${name}`] !== 'enabled'),
      [],
      'every unit is enabled',
    )
    t.equal(changes['/etc/kubernetes/kubelet-ca.crt'], 'file 0644 0:0 "example API server serving CA\\n"')
    t.equal(await server.metric('mcs_config_requests_total', { spec: '3.3.0', code: '200' }), 2)
    t.equal(await server.metric('mcs_spec2_requests_total'), undefined)
  },
)

const withSpec2 = SPEC_2
  ? needs('ignition', 'bwrap', 'root')
  : { skip: 'set IGNITION_SPEC2 to the path of a spec 2 Ignition (0.35)' }

t.test('an old and a new boot image get the same machine from one endpoint', withSpec2, async (t) => {
  for (const [manifests, pool] of [
    [BOOTSTRAP, 'worker'],
    [EXAMPLES, 'infra'],
  ]) {
    const server = await startServer(t, ['serve', manifests, ...tls.flags])
    const machines = [
      await bootFrom(server, pool, SPEC_2, '2.2'),
      await bootFrom(server, pool, program('ignition'), '3.2'),
    ]
    // It names the spec that was served.
    for (const { changes } of machines) delete changes['/etc/ignition-machine-config-encapsulated.json']
    t.same(machines[0], machines[1], pool)
    t.equal(await server.metric('mcs_spec2_requests_total', { pool, negotiation: 'accept' }), 1)
  }
})
