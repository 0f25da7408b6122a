import { parse } from 'yaml'
import { certificate } from '../helpers/certificates.js'
import { directory, file } from '../helpers/files.js'
import { boot } from '../helpers/ignition.js'
import { machineConfig, pool, textFile, withFiles } from '../helpers/manifests.js'
import { cli } from '../helpers/processes.js'
import { needs, program } from '../helpers/programs.js'
import { startServer } from '../helpers/server.js'
import t from '../helpers/tap.js'

const { IGNITION_SPEC2 } = process.env
const tls = await certificate()
const MANIFESTS = directory({
  'pool.yaml': pool('worker'),
  'motd.yaml': machineConfig('50-motd', 'worker', withFiles(textFile('/etc/motd', 'hello'))),
})
const TOKEN = ['--token-file', file('tokens', 'a%41:b@c/d?e#f+g\n')]

/** Boots from the user-data Secret of each spec, whose token has every character that is special in a URL. */
async function bootWithToken(t, ignition, specs) {
  const server = await startServer(t, ['serve', MANIFESTS, ...tls.flags, ...TOKEN], { ownProcess: true })
  const flags = ['--url', server.urls.secure, '--ca', tls.certFile, '--own-ca', '--secret=beside', ...TOKEN]
  for (const spec of specs) {
    const { stdout } = await cli(['stub', 'worker', '--spec', spec, ...flags])
    const { ok, error, changes } = boot(ignition, Buffer.from(parse(stdout).data.userData, 'base64'), { net: true })
    t.ok(ok, error ?? spec)
    t.equal(changes?.['/etc/motd'], 'file 0644 0:0 "hello"', spec)
  }
  t.equal(await server.metric('mcs_config_requests_total'), specs.length, 'each node was let in at its first try')
}

t.test('spec 3 Ignition boots with a token', needs('ignition', 'bwrap', 'root'), (t) =>
  bootWithToken(t, program('ignition'), ['3.0', '3.1']),
)

t.test(
  'spec 2 Ignition boots with a token',
  IGNITION_SPEC2 ? needs('bwrap', 'root') : { skip: 'set IGNITION_SPEC2 to the path of a spec 2 Ignition (0.35)' },
  (t) => bootWithToken(t, IGNITION_SPEC2, ['2.2', '2.3', '2.4']),
)
