import { once } from 'node:events'
import { cpSync, readFileSync, rmSync } from 'node:fs'
import { createServer } from 'node:net'
import { join } from 'node:path'
import { parse } from 'yaml'
import { certificate } from '../helpers/certificates.js'
import { BOOTSTRAP, directory, write } from '../helpers/files.js'
import { ANNOTATIONS, CONTENT, ENCAPSULATED, GROUP, jsonOf, textOf } from '../helpers/manifests.js'
import { cli, inProcess } from '../helpers/processes.js'
import {
  accepting,
  bootstrapArgs,
  LOOPBACK,
  NEW_NODE,
  OLD_NODE,
  request,
  startServer,
  withDefaults,
} from '../helpers/server.js'
import t from '../helpers/tap.js'
import { until } from '../helpers/wait.js'

const MASTER = 'rendered-master-eb0a191797624dd3a48fa681d3061212'
const tls = await certificate()

t.test('bootstrap serves the control plane on both ports', async (t) => {
  const server = await startServer(t, [
    ...bootstrapArgs(BOOTSTRAP, tls),
    '--bootstrap-certs',
    'registry.example.test:5000=registry-ca.crt',
  ])
  const machineConfig = parse(readFileSync(join(BOOTSTRAP, `machine-configs/${MASTER}.yaml`), 'utf8'))
  const own = machineConfig.spec.config
  const { json, bytes } = await request(`${server.urls.secure}/config/master`, accepting('3.5.0'), { ca: tls.cert })
  t.ok(bytes.equals((await server.get('/config/master', accepting('3.5.0'))).bytes))
  t.strictSame(json.storage.files.slice(0, own.storage.files.length), own.storage.files)
  t.strictSame([json.systemd, json.passwd], [own.systemd, own.passwd])
  t.strictSame(
    json.storage.files.slice(own.storage.files.length).map(({ path, mode, overwrite }) => [path, mode, overwrite]),
    [
      '/etc/kubernetes/kubelet-ca.crt',
      '/etc/kubernetes/static-pod-resources/configmaps/cloud-config/ca-bundle.pem',
      ANNOTATIONS,
      '/etc/kubernetes/kubeconfig',
      '/etc/docker/certs.d/registry.example.test:5000/ca.crt',
      CONTENT,
      ENCAPSULATED,
    ].map((path) => [path, 0o644, true]),
  )
  t.equal(textOf(json, '/etc/kubernetes/kubeconfig'), readFileSync(join(BOOTSTRAP, 'kubeconfig'), 'utf8'))
  t.strictSame(jsonOf(json, CONTENT), machineConfig)
  t.strictSame(jsonOf(json, ANNOTATIONS), {
    [`${GROUP}/currentConfig`]: MASTER,
    [`${GROUP}/desiredConfig`]: MASTER,
    [`${GROUP}/firstPivotConfig`]: MASTER,
    [`${GROUP}/state`]: 'Done',
  })
  t.equal(
    (await server.get('/config/master', OLD_NODE)).json.storage.files.length,
    json.storage.files.length + 3,
    'spec 2 gets the empty drop-ins as files',
  )

  for (const pool of ['worker', 'nope'])
    t.match(await server.get(`/config/${pool}`), { status: 503, text: /bootstrap-pool/ })
  t.strictSame(
    [(await server.get('/config/arbiter')).status, (await server.get('/config/arbiter', NEW_NODE)).status],
    [404, 503],
  )
  t.equal(await server.metric('mcs_input_errors'), 0)
  t.has(await server.stop(), { code: 0, stdout: '' })
})

t.test('files may appear, break and change after the start', async (t) => {
  const base = directory({ kubeconfig: 'first' })
  const server = await startServer(t, bootstrapArgs(base, tls))
  const answers = (status, text) =>
    server.until('/config/master', NEW_NODE, (answer) => answer.status === status && answer.text.includes(text))
  const add = (folder) => cpSync(join(BOOTSTRAP, folder), join(base, folder), { recursive: true })
  t.ok(await answers(503, 'unknown-pool'))
  add('machine-pools')
  t.ok(await answers(503, `${MASTER}, does not exist`))
  add('machine-configs')
  t.ok(
    await answers(
      503,
      '"detail": "' + join(base, 'machine-pools/master.yaml:1: MachineConfigPool master: ControllerConfig'),
    ),
  )
  add('controller-config')
  write(join(base, 'machine-configs/unrelated.yaml'), '{')
  t.ok(await answers(200, 'data:,first'))
  write(join(base, 'kubeconfig'), 'second')
  t.ok(await answers(200, 'data:,second'))
  rmSync(join(base, 'kubeconfig'))
  t.ok(await answers(503, 'kubeconfig: cannot be read'))
  write(join(base, `machine-configs/${MASTER}.yaml`), 'a: b: c')
  t.ok(await answers(500, `${MASTER}.yaml:1`))
})

t.test("the Go server's flags are taken on either side of the command", async (t) => {
  const [command, ...flags] = bootstrapArgs(BOOTSTRAP, tls)
  const server = (await inProcess()).startInProcess([
    '-v=2',
    '--payload-version',
    'bootstrap',
    ...flags,
    '--tls-cipher-suites=',
    command,
    ...LOOPBACK,
    '--tls-min-version=',
    '--vmodule=a=1',
    '--log-flush-frequency',
    '5s',
  ])
  t.ok(await until(() => server.stderr.includes('listening')))
  t.equal((await server.stop()).code, 0)
})

t.test('a taken port is fatal, unless it is the default metrics port', async (t) => {
  const squatters = [9626, 0].map((port) => createServer().listen(port, '127.0.0.1'))
  t.teardown(() => squatters.forEach((squatter) => squatter.close()))
  // If something else has 9626, that serves as well.
  await Promise.allSettled(squatters.map((squatter) => once(squatter, 'listening')))
  const server = await startServer(t, [...bootstrapArgs(BOOTSTRAP, tls), '--metrics-port=9626'])
  t.equal((await server.get('/config/master')).status, 200)
  t.match(server.log()[0], { level: 40, msg: /9626.*without metrics/ })
  for (const flag of ['--metrics-port', '--secure-port']) {
    const ports = withDefaults(LOOPBACK, [`${flag}=${squatters[1].address().port}`])
    t.match(await cli([...bootstrapArgs(BOOTSTRAP, tls), ...ports]), {
      code: 1,
      stderr: /port is in use/,
    })
  }
})
