// The faults of an API. test/e2e/cluster/ has a real API server that works.
import { readClusterFacts } from '../../dist/src/cluster/facts.js'
import { followCluster, readCluster } from '../../dist/src/kubernetes/cluster-objects.js'
import { line, mockApi, status } from '../helpers/kubernetes-mock.js'
import { machineSet, userDataSecret } from '../helpers/kubernetes-objects.js'
import { ignition } from '../helpers/manifests.js'
import t from '../helpers/tap.js'
import { until } from '../helpers/wait.js'

/** `resources` has, by its plural, the objects of a resource or the status with which it fails. */
async function cluster(t, resources) {
  const watches = {}
  const mock = await mockApi(t, (response, { pathname, watch }) => {
    const found = resources[pathname.split('/').find((part) => part in resources)]
    if (typeof found === 'number') return status(found)(response)
    if (watch) return (watches[pathname.split('/').at(-1)] = response).flushHeaders()
    response.end(JSON.stringify({ items: found, metadata: { resourceVersion: '1' } }))
  })
  const followed = followCluster(mock.api, mock.log, (objects) => readClusterFacts(objects, {}))
  t.teardown(() => followed.close())
  t.equal(followed.current(), undefined, 'not loaded at first')
  await until(followed.current)
  return { ...mock, facts: followed.current, watches }
}

t.test('MachineSets that cannot be listed are unknown, unless the cluster has no Machine API', async (t) => {
  for (const [failure, expected] of [[404], [403, /answered 403/], [500, /answered 500/]]) {
    const { api, facts } = await cluster(t, { machinesets: failure })
    for (const { bootSources } of [facts(), await readClusterFacts(readCluster(api), {})]) {
      t.equal(expected?.test(bootSources.unknown) ?? bootSources.unknown, expected && true, String(failure))
    }
  }
})

t.test('a fault never lifts a blocker, and never vouches for a Secret', async (t) => {
  const resources = { machinesets: [machineSet('set', 'data')], secrets: [] }
  const { facts, watches } = await cluster(t, resources)
  const source = () => facts().bootSources.sources[0]
  t.equal(source().unknown, 'its Secret does not exist')
  await until(() => watches.secrets)
  watches.secrets.write(line('ADDED', userDataSecret('data', ignition('2.2.0'))))
  await until(() => source().pointer)
  resources.secrets = 500
  watches.secrets.destroy()
  t.match(await until(() => source().unknown), 'its Secret cannot be read')
  t.equal(source().pointer.spec, '2.2.0')
})

t.test('a Secret is watched by its name, and only while something boots from it', async (t) => {
  const { calls, watches } = await cluster(t, { machinesets: [machineSet('set', 'data')], secrets: [] })
  await until(() => watches.secrets && watches.machinesets)
  const selectors = calls
    .filter(({ pathname }) => pathname.endsWith('/secrets'))
    .map(({ fieldSelector }) => fieldSelector)
  t.strictSame(selectors, ['metadata.name=data', 'metadata.name=data'])
  watches.machinesets.write(line('DELETED', machineSet('set', 'data')))
  t.ok(await until(() => watches.secrets.closed))
})

t.test('a release that cannot be read says why', async (t) => {
  for (const [clusterversions, why] of [
    [[], /^the cluster has no ClusterVersion$/],
    [403, /^the ClusterVersion cannot be read: .*answered 403/],
    [500, /^the ClusterVersion cannot be read: .*answered 500/],
  ]) {
    const { facts } = await cluster(t, { clusterversions })
    t.match(facts().releaseUnknown, why)
  }
})
