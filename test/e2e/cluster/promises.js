import { testWithCluster } from '../../helpers/kubernetes.js'
import t from '../../helpers/tap.js'
import { runningInCluster } from '../../release/surface.js'
import { assertNoneLost } from '../../release/released.js'

testWithCluster(t, 'the metrics and fields of nodes, holds and upgrades', async (t, cluster) => {
  assertNoneLost(t, await runningInCluster(t, cluster))
})
