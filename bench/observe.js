import { KUBERNETES, startKubernetes } from '../test/helpers/kubernetes.js'
import { startKubelet } from '../test/helpers/kubernetes-kubelet.js'
import { clusterVersion, machineSet, userDataSecret } from '../test/helpers/kubernetes-objects.js'
import { controllerConfig, ignition, renderedPool } from '../test/helpers/manifests.js'
import { program } from '../test/helpers/programs.js'
import { NEW_NODE, OLD_NODE, request } from '../test/helpers/server.js'
import { ContainerLogs, DAY, handshakeLine, requestLine } from '../test/helpers/stock-log.js'
import { sleep, until } from '../test/helpers/wait.js'
import { MASTER } from './fixture.js'
import { millisecondsOf } from './measure.js'
import { startObserver } from './servers.js'

const LOG_BYTES = 50 * 1024 * 1024
const REST_MS = 20_000
/** Long enough for every watch to be renewed. */
const IDLE_MINUTES = 10

/** Requests from many addresses over the last weeks, one in ten of them in spec 2. */
function largeLog() {
  const start = Date.now() - 40 * DAY
  const logs = new ContainerLogs(start)
  for (let bytes = 0, index = 1; bytes < LOG_BYTES; index++) {
    const peer = `10.0.${(index >> 8) % 256}.${index % 256}:40000`
    logs.write(requestLine(index % 10 === 0 ? OLD_NODE : NEW_NODE, 'worker', peer), start + index * 10_000)
    bytes += logs.current.at(-1).text.length
  }
  return logs
}

export async function observe(report) {
  if (!KUBERNETES.every(program)) return report.figure('skipped', 'run scripts/install-test-programs.sh')
  const kubernetes = await startKubernetes()
  const pools = ['master', 'worker'].map((name) => renderedPool(name, MASTER.metadata.name))
  await kubernetes.create(controllerConfig(), MASTER, ...pools)
  const kubelet = await startKubelet(kubernetes)
  const logs = largeLog()
  const requests = logs.current.length - 1

  const observer = await startObserver(['observe', `--kubeconfig=${kubernetes.kubeconfigs.observer}`])
  async function hasCountedAll() {
    const { entries } = (await request(`${observer.url}/status`)).json.usage
    return entries.reduce((sum, { count }) => sum + count, 0) === requests
  }
  const cpuBefore = observer.cpuMs()
  const milliseconds = await millisecondsOf(async () => {
    await kubelet.startPod('stock', logs)
    await until(hasCountedAll)
  })
  report.goal(
    `a 50 MiB log (${requests} requests) is read in under 5 s`,
    `${milliseconds.toFixed(0)} ms`,
    milliseconds < 5000,
  )
  report.figure('processor time for that', `${observer.cpuMs() - cpuBefore} ms`)

  const cpuAtRest = observer.cpuMs()
  await sleep(REST_MS)
  const memory = observer.resident()
  report.goal('observe then rests under 130 MiB', `${memory.toFixed(0)} MiB`, memory < 130)
  report.figure(
    'processor time at rest',
    `${((1000 * (observer.cpuMs() - cpuAtRest)) / REST_MS).toFixed(0)} millicores`,
  )
  kubelet.stop()
  await kubernetes.stop()
}

/** Three masters whose logs get a load balancer's health checks, and nothing else happens. */
export async function idle(report) {
  if (!KUBERNETES.every(program)) return report.figure('skipped', 'run scripts/install-test-programs.sh')
  const kubernetes = await startKubernetes()
  await kubernetes.create(controllerConfig(), clusterVersion('4.21.3'), MASTER)
  for (const pool of ['master', 'worker']) {
    const secret = userDataSecret(`${pool}-user-data`, ignition('3.2.0'))
    await kubernetes.create(renderedPool(pool, MASTER.metadata.name), secret, machineSet(pool, secret.metadata.name))
  }
  const masters = ['master-0', 'master-1', 'master-2']
  const kubelet = await startKubelet(kubernetes, masters)
  const logs = await Promise.all(
    masters.map((name) => kubelet.startPod(name, new ContainerLogs(Date.now() - DAY), name)),
  )
  const healthChecks = setInterval(() => logs.forEach((log) => log.write(handshakeLine('10.0.0.2', 'EOF'))), 5000)

  await startObserver(['observe', `--kubeconfig=${kubernetes.kubeconfigs.observer}`, '--cluster-operator'])
  await sleep(REST_MS)
  const atStart = kubernetes.callsOf('observer').length
  await sleep(IDLE_MINUTES * 60_000)
  const calls = kubernetes.callsOf('observer').slice(atStart)
  const perMinute = (some) => (some.length / IDLE_MINUTES).toFixed(1)
  const isLease = ({ verb, objectRef }) =>
    verb === 'update' && objectRef.resource === 'clusteroperators' && !objectRef.subresource
  const others = calls.filter((call) => !isLease(call))
  report.goal(
    'idle observe makes at most 20 requests a minute, leases aside',
    perMinute(others),
    others.length <= 20 * IDLE_MINUTES,
  )
  report.figure(
    'reads of pod logs among them',
    perMinute(others.filter(({ objectRef }) => objectRef?.subresource === 'log')),
  )
  report.figure('watches among them', perMinute(others.filter(({ verb }) => verb === 'watch')))
  report.figure('renewals of the lease', perMinute(calls.filter(isLease)))
  report.figure('requests while it starts', atStart)
  clearInterval(healthChecks)
  kubelet.stop()
  await kubernetes.stop()
}
