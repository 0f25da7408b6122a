// A stand-in kubelet, through which the real API server serves the logs of stock pods.
import { once } from 'node:events'
import { createServer } from 'node:https'
import { pipeline } from 'node:stream/promises'
import { NAMESPACE, pathOf } from './kubernetes-objects.js'
import { ContainerLogs } from './stock-log.js'

const NAME = 'machine-config-server'

export const serverPod = (name, nodeName, serviceAccountName = NAME) => ({
  kind: 'Pod',
  metadata: { name, namespace: NAMESPACE, labels: { 'k8s-app': NAME } },
  spec: { nodeName, serviceAccountName, containers: [{ name: NAME, image: 'stock' }] },
})

const statusOf = ({ restarts }) => ({
  containerStatuses: [
    {
      name: NAME,
      image: 'stock',
      imageID: '',
      ready: true,
      restartCount: restarts,
      state: { running: {} },
      lastState: restarts > 0 ? { terminated: { exitCode: 1 } } : {},
    },
  ],
})

/** Creates these Nodes. Call `stop` when done. */
export async function startKubelet(cluster, nodes = ['master-0']) {
  const logsOfPod = new Map()
  const kubelet = { isBroken: false }

  const server = createServer(cluster.tls, (request, response) => {
    const { pathname, searchParams } = new URL(request.url, 'https://localhost')
    const logs = logsOfPod.get(pathname.split('/').at(-2))
    if (!logs || kubelet.isBroken) return response.writeHead(logs ? 500 : 404).end()
    const leaving = new AbortController()
    response.on('close', () => leaving.abort()).flushHeaders()
    const text = logs.read({
      container: searchParams.get('previous') === 'true' ? 'previous' : 'current',
      since: searchParams.get('sinceTime'),
      follow: searchParams.get('follow') === 'true',
      lastLineOnly: searchParams.get('tailLines') === '1',
      signal: leaving.signal,
    })
    pipeline(text, response).catch(() => undefined)
  }).listen(0, '127.0.0.1')
  await once(server, 'listening')

  const status = {
    addresses: [{ type: 'InternalIP', address: '127.0.0.1' }],
    daemonEndpoints: { kubeletEndpoint: { Port: server.address().port } },
    nodeInfo: { kubeletVersion: 'v1.34.0' },
  }
  await cluster.create(...nodes.map((name) => ({ kind: 'Node', metadata: { name }, status })))

  return Object.assign(kubelet, {
    /** Starts a stock pod, and returns its logs. */
    async startPod(name, logs = new ContainerLogs(), node = nodes[0]) {
      logsOfPod.set(name, logs)
      await cluster.create({ ...serverPod(name, node), status: statusOf(logs) })
      return logs
    },
    async restartPod(name, how = 'restart') {
      const logs = logsOfPod.get(name)
      logs[how]()
      await cluster.patchStatus('Pod', name, statusOf(logs))
    },
    /** Stops the container, and removes the pod with its log. */
    async deletePod(name) {
      logsOfPod.get(name)?.stop()
      logsOfPod.delete(name)
      await cluster.call('DELETE', `${pathOf('Pod', name)}?gracePeriodSeconds=0`)
    },
    cutConnections: () => server.closeAllConnections(),
    stop: () => server.close().closeAllConnections(),
  })
}
