import { KUBERNETES, startKubernetes } from '../test/helpers/kubernetes.js'
import { startKubelet } from '../test/helpers/kubernetes-kubelet.js'
import { controllerConfig, renderedPool } from '../test/helpers/manifests.js'
import { program } from '../test/helpers/programs.js'
import { NEW_NODE, OLD_NODE, request } from '../test/helpers/server.js'
import { ContainerLogs, DAY, requestLine } from '../test/helpers/stock-log.js'
import { sleep, until } from '../test/helpers/wait.js'
import { MASTER } from './fixture.js'
import { millisecondsOf } from './measure.js'
import { startObserver } from './servers.js'

const LOG_BYTES = 50 * 1024 * 1024
const REST_MS = 20_000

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
