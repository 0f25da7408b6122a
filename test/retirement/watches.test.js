import { ApiError } from '../../dist/src/kubernetes/api.js'
import { watchRelease } from '../../dist/src/retirement/cluster-version.js'
import { watchMachineSets } from '../../dist/src/retirement/machine-set-watch.js'
import { machineSet, userDataSecret } from '../helpers/kubernetes-objects.js'
import { ignition } from '../helpers/manifests.js'
import t from '../helpers/tap.js'
import { until } from '../helpers/wait.js'

// The faults of an API. test/e2e/report-cluster.test.js has a real API server that works.

const SILENT = { warn() {}, info() {} }
const POLL_MS = 10

const failure = (status) => new ApiError(`answered ${status}`, status)

/** An API that lists these objects, or fails with this error, and whose watches stay silent. */
function apiWith(listed) {
  const api = {
    async list(_path, project) {
      if (listed instanceof Error) throw listed
      return { items: new Map(listed.map((object) => [object.metadata.name, project(object)])), resourceVersion: '1' }
    },
    lines: () => ({ [Symbol.asyncIterator]: () => ({ next: () => new Promise(() => undefined) }) }),
    reads: 0,
    async find() {
      api.reads++
      if (api.secret instanceof Error) throw api.secret
      return api.secret
    },
  }
  return api
}

t.test('MachineSets that cannot be listed are unknown, unless the cluster has no Machine API', async (t) => {
  for (const [status, expected] of [
    [404, { machineSets: [] }],
    [403, { unknown: 'answered 403' }],
    [500, { unknown: 'list failed: answered 500' }],
  ]) {
    const watch = watchMachineSets(apiWith(failure(status)), SILENT)
    t.equal(watch.machineSets(), undefined, 'not loaded at first')
    t.strictSame(await until(watch.machineSets), expected, String(status))
    watch.close()
  }
})

t.test('a fault never lifts a blocker, and never vouches for a Secret', async (t) => {
  const api = apiWith([machineSet('set', 'data')])
  const watch = watchMachineSets(api, SILENT, POLL_MS)
  t.teardown(watch.close)
  for (const [secret, expected] of [
    [undefined, 'its Secret does not exist'],
    [userDataSecret('data', ignition('2.2.0')), '2.2.0'],
    [failure(500), '2.2.0'],
    [userDataSecret('data', ignition('3.2.0')), '3.2.0'],
    [failure(500), 'its Secret cannot be read: answered 500'],
    [failure(403), 'the role may not read its Secret'],
  ]) {
    Object.assign(api, { secret, reads: 0 })
    await until(() => api.reads > 1)
    const [{ spec, unknown }] = watch.machineSets().machineSets
    t.equal(spec ?? unknown, expected)
  }
})

t.test('a release that cannot be read says why', async (t) => {
  for (const [listed, why] of [
    [[], 'the cluster has no ClusterVersion'],
    [failure(403), 'the ClusterVersion cannot be read: answered 403'],
    [failure(500), 'the ClusterVersion cannot be read: list failed: answered 500'],
  ]) {
    const watch = watchRelease(apiWith(listed), SILENT)
    t.equal((await until(watch.running)).why, why)
    watch.close()
  }
})
