import { testWithCluster } from '../../helpers/kubernetes.js'
import { directory } from '../../helpers/files.js'
import { cli } from '../../helpers/processes.js'
import {
  controllerConfig,
  ignition,
  machineConfig,
  renderedPool,
  textFile,
  withFiles,
} from '../../helpers/manifests.js'
import t from '../../helpers/tap.js'
import { diff, EXPECTED, NEW, OLD, withDirectories } from '../../diff/sides.js'

testWithCluster(t, 'a side can be the cluster', async (t, cluster) => {
  const config = withFiles(textFile('/etc/motd', 'hello\n', { overwrite: true }))
  await cluster.create(
    controllerConfig(),
    machineConfig('rendered-worker-1', undefined, config),
    renderedPool('worker', 'rendered-worker-1'),
  )
  const { code, stdout } = await diff(['cluster', NEW, `--kubeconfig=${cluster.kubeconfigs.stock}`])
  t.strictSame({ code, stdout }, { code: 1, stdout: EXPECTED.replace('of the pool', 'of the pool, 1 at a time') })
})

testWithCluster(t, 'check lays a repository over the cluster, as kubectl applies it', async (t, cluster) => {
  const directories = ignition('3.2.0', { storage: { directories: [{ path: '/etc/a' }] } })
  await cluster.create(
    controllerConfig(),
    machineConfig('10-dirs', 'worker', directories),
    machineConfig('rendered-worker-1', undefined, directories),
    renderedPool('worker', 'rendered-worker-1', { maxUnavailable: 2 }, { machineCount: 40 }),
  )
  const pullSecret = (auth) => ({
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: { name: 'pull', namespace: 'openshift-machine-api' },
    data: { auth },
  })
  const applied = directory({ 'secret.json': pullSecret('YQ==') }, OLD)
  t.match(await cluster.kubectl(['apply', '--validate=false', '-f', applied]), { code: 0 })
  const check = (files, base = applied) =>
    cli(['check', `--from=${directory(files, base)}`, '--base=cluster', `--kubeconfig=${cluster.kubeconfigs.admin}`])

  t.match(await check({}), { code: 0, stdout: /^Pool worker: the change needs no reboot/m })
  t.match(await check({}, NEW), { code: 0, stdout: /^Pool worker: the change reboots 40 nodes, 2 at a time/m })
  t.match(await check({ 'secret.json': pullSecret('Yg==') }), {
    code: 0,
    stdout: /does not read: Secret openshift-machine-api\/pull/,
  })
  t.match(await check({ 'dirs.yaml': withDirectories(['/etc/b']) }), {
    code: 1,
    stdout: /^error: .*dirs\.yaml:12: .* a change to directories \[[a-z-]+\]$/m,
  })
})
