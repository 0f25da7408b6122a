import { testWithCluster } from '../../helpers/kubernetes.js'
import t from '../../helpers/tap.js'
import { suite } from '../../sources/suite.js'

testWithCluster(t, 'cluster', async (t, cluster) => {
  async function put(object) {
    const { kind, metadata, spec, status } = object
    const exists = await cluster.get(kind, metadata.name).catch(() => undefined)
    if (!exists) return cluster.create(object)
    await cluster.patch(kind, metadata.name, { spec })
    if (status) await cluster.patchStatus(kind, metadata.name, status)
  }
  await suite(t, { server: await cluster.serve(t, 'ours'), followsRollouts: true, put, remove: cluster.remove })
})
