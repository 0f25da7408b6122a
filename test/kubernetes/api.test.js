import { loadCredentials } from '../../dist/src/kubernetes/credentials.js'
import { usageStoreFor } from '../../dist/src/usage/stores.js'
import { file } from '../helpers/files.js'
import { kubeconfigOf } from '../helpers/kubernetes.js'
import { mockApi, status, unanswered } from '../helpers/kubernetes-mock.js'
import t from '../helpers/tap.js'
import { until } from '../helpers/wait.js'

t.test('closing fails the call under way, and every later one', async (t) => {
  const { api, calls } = await mockApi(t, unanswered)
  const closed = /^GET \/things: cannot reach the API server: the connection was closed$/
  const call = api.call('GET', '/things')
  await until(() => calls.length === 1)
  api.close()
  await t.rejects(call, closed)
  await t.rejects(api.call('GET', '/things'), closed)
  t.equal(calls.length, 1)
})

t.test("a clock that differs from the API server's is noticed", async (t) => {
  const { api } = await mockApi(t, status(404, { date: new Date(Date.now() - 3_600_000).toUTCString() }))
  const { clockFault } = await usageStoreFor(undefined, api).read()
  t.equal(clockFault, "this host's clock and the API server's differ by more than 5 minutes")
})

t.test('a context is chosen by its name', async (t) => {
  const kubeconfig = kubeconfigOf('https://first.example.test', '', 'token')
  kubeconfig.clusters.push({ name: 'second', cluster: { server: 'https://second.example.test' } })
  kubeconfig.contexts.push({ name: 'other', context: { cluster: 'second', user: 'test' } })
  const path = file('kubeconfig', kubeconfig)
  const serverOf = async (context) => (await loadCredentials(path, context)).getCurrentCluster().server
  t.equal(await serverOf(undefined), 'https://first.example.test')
  t.equal(await serverOf('other'), 'https://second.example.test')
  await t.rejects(serverOf('typo'), /^the kubeconfig has no context typo; it has test, other$/)
})

t.test('any call is made again after a 429', async (t) => {
  const answers = [status(429, { 'retry-after': '0.05' }), (response) => response.end('{"done": true}')]
  const { api, calls } = await mockApi(t, (response) => answers.shift()(response))
  t.strictSame([await api.call('PATCH', '/things/a', { body: {} }), calls.length], [{ done: true }, 2])
})

t.test('so is a step of the clock after the last answer', async (t) => {
  const { api } = await mockApi(t, status(404, { date: new Date().toUTCString() }))
  await api.find('/things')
  t.ok(Math.abs(api.clockLeadMs) < 60_000)
  const { now } = Date
  Date.now = () => now() + 3_600_000
  const lead = api.clockLeadMs
  Date.now = now
  t.ok(lead > 3_500_000)
})
