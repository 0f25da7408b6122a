// The status page of `observe` and of several replicas. report.js has its nodes and holds.
import { openBrowser } from '../../helpers/browser.js'
import { file } from '../../helpers/files.js'
import { testWithCluster } from '../../helpers/kubernetes.js'
import { startKubelet } from '../../helpers/kubernetes-kubelet.js'
import { pointer } from '../../helpers/authority.js'
import { clusterVersion, machineSet, userDataSecret } from '../../helpers/kubernetes-objects.js'
import { controllerConfig, machineConfig, renderedPool, withFiles } from '../../helpers/manifests.js'
import { needs } from '../../helpers/programs.js'
import { NEW_NODE, OLD_NODE, request, startServer } from '../../helpers/server.js'
import { failureLine, handshakeLine, requestLine } from '../../helpers/stock-log.js'
import t from '../../helpers/tap.js'
import { until } from '../../helpers/wait.js'

testWithCluster(t, 'the status page in a cluster', async (t, cluster) => {
  await cluster.create(controllerConfig(), clusterVersion('4.21.3'))
  await cluster.create(machineConfig('rendered-1', undefined, withFiles()), renderedPool('worker', 'rendered-1'))

  async function look(t, server, accepts) {
    await until(async () => accepts(await server.status()), accepts.toString())
    const browser = await openBrowser(t)
    await browser.visit(server.urls.metrics, { width: 390, height: 844 })
    t.ok(await browser.evaluate(() => document.documentElement.scrollWidth <= innerWidth), 'it fits the screen')
    return browser.textsOf
  }

  await t.test(
    'a replica shows whom another has refused, until that machine is served',
    needs('chromium'),
    async (t) => {
      const policy = `--policy=${file('policy.yaml', { retire: [{ serving: '2.x' }] })}`
      const [first, second] = await Promise.all([cluster.serve(t, 'ours', policy), cluster.serve(t, 'ours', policy)])
      await first.get('/config/worker', OLD_NODE, { localAddress: '127.0.1.1' })
      const textsOf = await look(t, second, ({ waiting }) => waiting.length > 0)
      t.strictSame(await textsOf('#waiting td:is(:first-child, :last-child)'), [
        '127.0.1.1',
        'the policy has retired it',
      ])
      await second.get('/config/worker', OLD_NODE, { localAddress: '127.0.1.1' })
      for (const server of [first, second]) t.equal((await server.status()).waiting.length, 1, 'it retries at each')
      await second.get('/config/worker', NEW_NODE, { localAddress: '127.0.1.1' })
      for (const server of [first, second]) await until(async () => (await server.status()).waiting.length === 0)
    },
  )

  await t.test('two replicas keep every old machine, and one page finds them, behind --metrics-auth', async (t) => {
    const tls = [`--metrics-cert=${cluster.tls.certFile}`, `--metrics-key=${cluster.tls.keyFile}`]
    await cluster.patch('ConfigMap', 'machine-config-server-usage', { data: null })
    const replicas = await Promise.all([cluster.serve(t, 'ours'), cluster.serve(t, 'ours')])
    for (let number = 1; number <= 30; number++)
      await replicas[number % 2].get('/config/worker', OLD_NODE, { localAddress: `127.0.2.${number}` })
    for (const replica of replicas) await replica.stop()

    const { urls } = await cluster.serve(t, 'ours', '--metrics-auth', ...tls)
    const read = (query, headers) => request(`${urls.metrics}/status${query}`, headers, { ca: cluster.tls.cert })
    const asAdmin = { authorization: `Bearer ${cluster.tokens.admin}` }
    t.equal((await read('?q=127.0.2.', asAdmin)).json.machines.length, 30)
    t.match((await read('?q=127.0.2.1', asAdmin)).json.machines, { length: 1, 0: { state: 'served', spec: '2.2.0' } })
    t.match(await read('?q=127.0.2.1', { accept: 'text/html' }), {
      status: 401,
      text: /oc whoami -t.* as the password/,
    })
  })

  await t.test('a replica that is killed leaves the next in doubt', async (t) => {
    await cluster.patch('ConfigMap', 'machine-config-server-usage', { data: null })
    const policy = `--policy=${file('policy.yaml', { quietFor: '1s' })}`
    const killed = await startServer(t, [...cluster.startArgs('ours'), policy], { ownProcess: true })
    await until(async () => (await killed.status()).spec2.answer === 'yes')
    await killed.stop('SIGKILL')
    const { spec2 } = await (await cluster.serve(t, 'ours', policy)).status()
    t.match(spec2, { answer: /^unknown$/, message: /has not written to the usage record lately/ })
  })

  await t.test(
    'observe shows whom the stock server failed, and the boot sources that would fail',
    needs('chromium'),
    async (t) => {
      const kubelet = await startKubelet(cluster)
      t.teardown(kubelet.stop)
      const logs = await kubelet.startPod('stock')
      const toNoPool = pointer('3.2.0', 'http://api-int:22624/config/gpu', cluster.tls.cert)
      await cluster.create(userDataSecret('worker-user-data', toNoPool), machineSet('gpu', 'worker-user-data'))
      const observer = await cluster.observe(t)
      for (const line of [
        handshakeLine('10.0.0.1', 'EOF'),
        handshakeLine('10.0.0.2', 'remote error: tls: bad certificate'),
        requestLine(NEW_NODE, 'gpu', '10.0.0.3:1'),
        requestLine(NEW_NODE, 'worker', '10.0.0.4:1'),
        failureLine("couldn't get config for req: {machineConfigPool:gpu version:0xc0}, error: no <b>such</b> pool"),
      ]) {
        logs.write(line)
      }
      const textsOf = await look(
        t,
        observer,
        ({ waiting, bootSources }) => waiting.length > 1 && bootSources.length > 0,
      )
      t.match((await textsOf('header'))[0], 'Observing the stock server')
      t.strictSame((await textsOf('#waiting td:first-child')).toSorted(), ['10.0.0.2', '10.0.0.3'])
      t.ok((await textsOf('#waiting td')).includes('the stock server could not get its config: no <b>such</b> pool'))
      t.strictSame(await textsOf('#machines td[data-head=Outcome]'), [
        'told to wait',
        'told to wait',
        'asked the stock server',
      ])
      t.strictSame((await textsOf('#trouble li')).slice(0, 2), [
        '2 machines waiting for a config',
        'New machines of 1 boot source would not join: MachineSet gpu',
      ])
      t.strictSame(await textsOf('#boot-sources td[data-head=Verdict]'), ['failing'])

      logs.write(requestLine(NEW_NODE, 'worker', '10.0.0.2:1'), Date.now() + 1)
      logs.write(requestLine(NEW_NODE, 'gpu', '10.0.0.3:2'))
      await until(async () => (await observer.status()).waiting.length === 0)
    },
  )
})
