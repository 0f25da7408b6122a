import { file } from '../../helpers/files.js'
import { testWithCluster } from '../../helpers/kubernetes.js'
import { serverPod, startKubelet } from '../../helpers/kubernetes-kubelet.js'
import { clusterVersion, pathOf } from '../../helpers/kubernetes-objects.js'
import { controllerConfig, machineConfig, renderedPool, withFiles } from '../../helpers/manifests.js'
import { cli } from '../../helpers/processes.js'
import { NEW_NODE, OLD_NODE, request } from '../../helpers/server.js'
import { ContainerLogs, DAY, requestLine } from '../../helpers/stock-log.js'
import t from '../../helpers/tap.js'
import { until } from '../../helpers/wait.js'

const USAGE = 'machine-config-server-usage'
const SPEC_2_MESSAGE = 'Ignition spec 2 requested'
const BEGAN = Date.now() - 50 * DAY
const OLD_REQUEST = Date.now() - 40 * DAY
const RETIRING = `--policy=${file('policy.yaml', { retire: [{ serving: '2.x', in: '4.20' }] })}`

const iso = (time) => new Date(time).toISOString()
const spec2Count = ({ entries }) => entries.find(({ spec, named }) => spec === '2.2.0' && named)?.count

/** Waits for a status that `accepts` takes. */
const statusOf = (server, accepts) =>
  until(async () => {
    const status = await server.status()
    return accepts(status) && status
  }, accepts.toString())

testWithCluster(t, "following the stock server's logs", async (t, cluster) => {
  await cluster.create(controllerConfig(), clusterVersion('4.20.3'))
  await cluster.create(machineConfig('rendered-1', undefined, withFiles()), renderedPool('worker', 'rendered-1'))
  const kubelet = await startKubelet(cluster)
  t.teardown(kubelet.stop)
  let logs = await kubelet.startPod('stock-a', new ContainerLogs(BEGAN))
  logs.write(requestLine(OLD_NODE), OLD_REQUEST)
  logs.write(requestLine(NEW_NODE), Date.now() - DAY)

  const record = async () => JSON.parse((await cluster.get('ConfigMap', USAGE)).data['usage.json'])
  const check = async () => {
    const { stdout } = await cli(['check', '--json', `--kubeconfig=${cluster.kubeconfigs.admin}`])
    return JSON.parse(stdout)
  }
  let requests = 1
  function bootOldNode() {
    logs.write(requestLine(OLD_NODE))
    requests++
  }
  /** The request that this adds is the last in the log, so every earlier one has been counted by then. */
  async function assertCountedOnce(t, watchedSince = BEGAN) {
    const address = `192.0.2.${++requests + 100}`
    logs.write(requestLine(OLD_NODE, 'worker', `${address}:1`))
    const stored = await until(async () => {
      const found = await record()
      const isSettled = found.watchedSince === iso(watchedSince)
      return isSettled && JSON.stringify(found.entries).includes(address) && found
    })
    t.equal(spec2Count(stored), requests)
  }

  await t.test('check answers from the logs, with nothing installed, and writes nothing', async (t) => {
    const { spec2, usage } = await check()
    t.strictSame([spec2.answer, usage.watchedSince, spec2Count(usage)], ['yes', iso(BEGAN), 1])
    t.equal((await cluster.get('ConfigMap', USAGE)).data, undefined)
  })

  let observer = await cluster.observe(t, RETIRING, { ownProcess: true })

  await t.test('observe has an answer on its first day, and an old request fires no alert', async (t) => {
    const { usage, capabilities, spec2 } = await statusOf(observer, ({ spec2 }) => spec2.answer === 'yes')
    t.strictSame([usage.watchedSince, usage.entries.length], [iso(BEGAN), 2])
    t.strictSame(observer.logged(SPEC_2_MESSAGE), [])
    t.equal(await observer.metric('mcs_spec2_last_request_timestamp_seconds'), OLD_REQUEST / 1000)
    t.match(JSON.stringify(spec2), /cannot turn a spec off/)
    t.notOk(capabilities.some(({ state }) => state === 'off'))
    t.equal((await request(`${observer.urls.metrics}/config/worker`)).status, 404)
  })

  await t.test('a request in the log is one of its own', async (t) => {
    bootOldNode()
    const { boots } = await statusOf(observer, ({ spec2 }) => spec2.answer === 'no')
    const { address, agent, pool, server } = await until(() => observer.logged(SPEC_2_MESSAGE)[0])
    t.strictSame([address, agent, pool, server], ['192.0.2.7', 'Ignition/0.33.0', 'worker', 'stock-a'])
    t.equal(await observer.metric('mcs_spec2_requests_total', { pool: 'worker', negotiation: 'accept' }), 2)
    t.equal(boots[0].outcome, 'requested')
  })

  await t.test('a restart of observe misses nothing, also without SIGTERM', async (t) => {
    bootOldNode()
    await observer.stop('SIGKILL')
    bootOldNode()
    observer = await cluster.observe(t.parent, RETIRING)
    await assertCountedOnce(t)
  })

  const beside = await cluster.serve(t, 'beside')

  await t.test('two installs count once, through a cut, a restart and a replaced pod', async (t) => {
    await statusOf(beside, ({ usage }) => usage.watchedSince === iso(BEGAN))
    await beside.get('/config/worker', OLD_NODE)
    requests++
    await until(async () => spec2Count(await record()) === requests)
    bootOldNode()
    kubelet.cutConnections()
    bootOldNode()
    await kubelet.restartPod('stock-a')
    await assertCountedOnce(t)

    bootOldNode()
    await kubelet.deletePod('stock-a')
    logs = await kubelet.startPod('stock-b')
    await assertCountedOnce(t)
    t.equal(spec2Count((await check()).usage), requests, 'check adds nothing that the record has')
  })

  await t.test('a log that is cut with a clean 200 is no answer, and is counted once', async (t) => {
    const isCut = (status) => JSON.stringify(status).includes('stock-b cannot be read: it was cut short')
    logs.cutAfter = 1
    kubelet.cutConnections()
    bootOldNode()
    bootOldNode()
    await statusOf(observer, isCut)
    t.ok(isCut(await check()))
    logs.cutAfter = undefined
    await assertCountedOnce(t)
  })

  await t.test("a master's reboot in which no machine joins keeps the quiet days", async (t) => {
    await kubelet.restartPod('stock-b', 'reboot')
    await assertCountedOnce(t)
    t.ok((await record()).stock.logs.at(-1).progress.restartGap)
    t.equal((await check()).usage.watchedSince, iso(BEGAN))
  })

  await t.test('use is Unknown while a log cannot be read, and nothing is lost once it can', async (t) => {
    const isBlind = (status) => JSON.stringify(status).includes('the log of the stock pod stock-b cannot be read')
    kubelet.isBroken = true
    kubelet.cutConnections()
    bootOldNode()
    for (const server of [observer, beside]) {
      const { capabilities } = await statusOf(server, isBlind)
      t.equal(capabilities.find(({ spec }) => spec === '2.4.0').use, 'Unknown')
    }
    kubelet.isBroken = false
    await assertCountedOnce(t)
  })

  await t.test('a pod that is replaced while nobody watches is not quiet time', async (t) => {
    await Promise.all([observer.stop(), beside.stop()])
    await kubelet.deletePod('stock-b')
    const replacedAt = Date.now()
    logs = await kubelet.startPod('stock-c', new ContainerLogs(replacedAt))
    observer = await cluster.observe(t.parent)
    await assertCountedOnce(t, replacedAt)
  })

  await t.test('with no server pod it vouches for nothing, and it leaves the replacement to itself', async (t) => {
    const findsNoServer = (status) => JSON.stringify(status).includes('no Machine Config Server pod runs')
    await kubelet.deletePod('stock-c')
    await statusOf(observer, findsNoServer)
    await cluster.create(serverPod('ours', 'master-0', 'machine-config-server-replacement'))
    await statusOf(observer, (status) => !findsNoServer(status))
    const podsRead = cluster.callsOf('observer').filter(({ objectRef }) => objectRef?.subresource === 'log')
    t.strictSame([...new Set(podsRead.map(({ objectRef }) => objectRef.name))], ['stock-a', 'stock-b', 'stock-c'])
  })

  await t.test('a trial start whose role cannot list pods never finds spec 2 quiet', async (t) => {
    await observer.stop()
    await cluster.patch('ConfigMap', USAGE, { data: null })
    const { rules } = await cluster.get('Role', 'machine-config-server-beside')
    const withoutPods = rules.filter(({ resources }) => !resources.includes('pods'))
    await cluster.call('PATCH', pathOf('Role', 'machine-config-server-beside'), { rules: withoutPods })
    const policy = file('policy.yaml', { quietFor: '1s', retire: [{ serving: '2.x', in: '4.20' }] })
    const trial = await cluster.serve(t, 'beside', `--policy=${policy}`)
    const { watchedSince } = await record()
    const { spec2 } = await statusOf(
      trial,
      ({ generatedAt }) => Date.parse(generatedAt) - Date.parse(watchedSince) > 1500,
    )
    t.equal(spec2.answer, 'unknown')
    t.match(spec2.message, /not known whether a stock server answers requests.*403 Forbidden/)
    t.equal((await trial.get('/config/worker', OLD_NODE)).status, 200)
  })
})
