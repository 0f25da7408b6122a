// Runs the built image with buildah. It is not part of `npm test`: scripts/build-image.sh starts it.
import { execFileSync } from 'node:child_process'
import { chmodSync } from 'node:fs'
import { certificate } from '../helpers/certificates.js'
import { BOOTSTRAP, directory, EXAMPLES } from '../helpers/files.js'
import { freePort, launch, USER_HOME } from '../helpers/processes.js'
import { NEW_NODE, request } from '../helpers/server.js'
import t from '../helpers/tap.js'
import { until } from '../helpers/wait.js'

/** The path that the stock DaemonSet and the bootstrap pod run. */
const PROGRAM = '/usr/bin/machine-config-server'

const env = { ...process.env, HOME: USER_HOME }
const buildah = (...args) => execFileSync('buildah', args, { encoding: 'utf8', env }).trim()
const container = buildah('from', '--pull-never', process.env.MCS_IMAGE)
t.teardown(() => buildah('rm', container))

/** buildah keeps a user's images under that user's home. */
const run = (options, ...command) =>
  launch('buildah', ['run', '--network=host', ...options, container, '--', ...command], {
    env: { HOME: USER_HOME },
  })

const mounted = (volumes) => Object.entries(volumes).map(([inside, outside]) => `--volume=${outside}:${inside}:ro`)

/** Starts a server on loopback, fetches a pool, and stops it. */
async function fetchFrom(options, args, pool) {
  const port = await freePort()
  const ports = ['--bind-address=127.0.0.1', `--insecure-port=${port}`, '--secure-port=0', '--metrics-port=0']
  const server = run(options, PROGRAM, ...args, ...ports)
  const url = `http://127.0.0.1:${port}/config/${pool}`
  const answer = await until(() => ('code' in server ? {} : request(url, NEW_NODE)), 'an answer')
  await server.stop()
  return { answer, stderr: server.stderr }
}

t.test('the image runs as its own user, who cannot change it', async (t) => {
  t.equal((await run([], 'id', '-u').ended).stdout, '65532\n')
  t.equal((await run([], 'find', '/usr/lib/machine-config-server', '-writable').ended).stdout, '')
  t.match((await run([], PROGRAM, 'version').ended).stdout, /^MachineConfigServer v\d/)
})

t.test('it serves a directory', async (t) => {
  const { answer, stderr } = await fetchFrom(mounted({ '/manifests': EXAMPLES }), ['serve', '/manifests'], 'worker')
  t.equal(answer.json?.ignition.version, '3.4.0', stderr)
})

t.test("it reads the bootstrap pod's private files as root, and names the cause otherwise", async (t) => {
  const { cert, key } = await certificate()
  const [tls, base] = [directory({ 'tls.crt': cert, 'tls.key': key }), directory({}, BOOTSTRAP)]
  for (const path of [tls, base]) chmodSync(path, 0o700)
  const volumes = mounted({
    '/etc/ssl/mcs': tls,
    '/etc/mcs/bootstrap': base,
    '/etc/kubernetes/kubeconfig': `${base}/kubeconfig`,
  })
  const args = ['bootstrap', '--payload-version=4.20.0']

  const asItsUser = await fetchFrom(volumes, args, 'master')
  t.match(asItsUser.stderr, /\/etc\/ssl\/mcs\/tls\.crt: cannot be read: permission denied/)
  const asRoot = await fetchFrom([...volumes, '--user=0'], args, 'master')
  t.equal(asRoot.answer.json?.ignition.version, '3.4.0', asRoot.stderr)
})
