import { testWithCluster } from '../../helpers/kubernetes.js'
import { controllerConfig, machineConfig, renderedPool, textFile, withFiles } from '../../helpers/manifests.js'
import t from '../../helpers/tap.js'
import { diff, EXPECTED, NEW } from '../../diff/sides.js'

testWithCluster(t, 'a side can be the cluster', async (t, cluster) => {
  const config = withFiles(textFile('/etc/motd', 'hello\n', { overwrite: true }))
  await cluster.create(
    controllerConfig(),
    machineConfig('rendered-worker-1', undefined, config),
    renderedPool('worker', 'rendered-worker-1'),
  )
  const { code, stdout } = await diff(['cluster', NEW, `--kubeconfig=${cluster.kubeconfigs.stock}`])
  t.strictSame({ code, stdout }, { code: 1, stdout: EXPECTED })
})
