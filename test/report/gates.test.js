import { checkDump, policyMap, worker, workerPool } from '../cli/dumps.js'
import { verdictsOf } from '../helpers/check.js'
import { clusterVersion, machineConfigOperator } from '../helpers/kubernetes-objects.js'
import { controllerConfig, machineConfig, withFiles } from '../helpers/manifests.js'
import t from '../helpers/tap.js'

const config = (kind, name, spec) => ({ apiVersion: 'config.openshift.io/v1', kind, metadata: { name }, spec })
const cgroups = (cgroupMode) => config('Node', 'cluster', { cgroupMode })
const COMMON = [controllerConfig(), machineConfig('rendered-1', undefined, withFiles()), machineConfigOperator()]

async function from417(...objects) {
  const cluster = [
    ...COMMON,
    clusterVersion('4.17.9'),
    workerPool(1),
    worker('a', 'v1.30.1'),
    policyMap({ retire: [] }),
  ]
  return verdictsOf(await checkDump([...cluster, ...objects], { to: '4.21' })).join(', ')
}

t.test("what a later release's operator blocks, blocks that step beforehand", async (t) => {
  const rhel = worker('a', 'v1.30.1', { labels: { 'node.openshift.io/os_id': 'rhel' } })
  const policy = config('ClusterImagePolicy', 'openshift', {})
  t.equal(await from417(cgroups('v2')), '4.18 clear, 4.19 clear, 4.20 clear, 4.21 clear')
  t.equal(await from417(cgroups('v1')), '4.18 clear, 4.19 blocked, 4.20 clear, 4.21 clear')
  t.equal(await from417(cgroups(), rhel), '4.18 clear, 4.19 blocked, 4.20 clear, 4.21 clear')
  t.equal(await from417(cgroups(), policy), '4.18 clear, 4.19 clear, 4.20 clear, 4.21 blocked')
  t.equal(await from417(), '4.18 clear, 4.19 unknown, 4.20 clear, 4.21 clear', 'the dump lacks the cgroup mode')
})
