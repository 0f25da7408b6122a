import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { parse } from 'yaml'
import { testWithCluster } from '../../helpers/kubernetes.js'
import { node } from '../../helpers/kubernetes-objects.js'
import { controllerConfig, machineConfig, renderedPool } from '../../helpers/manifests.js'
import { launch } from '../../helpers/processes.js'
import { needs, program, ROOT } from '../../helpers/programs.js'
import { startPrometheus } from '../../helpers/prometheus.js'
import { NEW_NODE, OLD_NODE } from '../../helpers/server.js'
import t from '../../helpers/tap.js'
import { until } from '../../helpers/wait.js'
import { GET, sendRaw } from '../../server/ports.js'

const FOLDER = join(ROOT, 'deploy/dashboard')
const FILE = 'machine-config-server.json'
const PLACEHOLDER = /\{\{(\w+)\}\}/g

const dashboard = readFileSync(join(FOLDER, FILE), 'utf8')
const panels = JSON.parse(dashboard).rows.flatMap((row) => row.panels)
const targets = panels.flatMap((panel) => panel.targets)
const isQuantile = ({ expr }) => expr.startsWith('histogram_quantile')

/** One event of each kind that the dashboard shows. */
async function causeEverything(server) {
  await server.get('/config/worker', OLD_NODE)
  await server.get('/config/worker', NEW_NODE)
  await server.get('/config/none', NEW_NODE)
  await server.get('/config/worker', NEW_NODE, { localAddress: '127.0.0.2' })

  // A failed handshake, a proxy without its header, and an answer that is cut before it is sent.
  await sendRaw(server.urls.secure, GET)
  await sendRaw(server.urls.insecure, GET, { localAddress: '127.0.0.3' })
  await sendRaw(server.urls.insecure, `${GET}not HTTP\r\n\r\n`)
}

t.test('the console gets the same dashboard as Grafana', needs('kubectl'), async (t) => {
  const { stdout } = await launch(program('kubectl'), ['kustomize', FOLDER]).ended
  t.strictSame(parse(stdout), {
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: {
      name: 'dashboard-machine-config-server',
      namespace: 'openshift-config-managed',
      labels: { 'console.openshift.io/dashboard': 'true' },
    },
    data: { [FILE]: dashboard },
  })
})

testWithCluster(t, 'the dashboard', async (t, cluster) => {
  await t.test('gets data for each query from a real Prometheus', needs('prometheus'), async (t) => {
    await cluster.create(
      controllerConfig(),
      machineConfig('rendered-worker-1'),
      renderedPool('worker', 'rendered-worker-1'),
      node('worker-0', 'worker', 'rendered-worker-1'),
    )
    const server = await cluster.serve(t, 'admin', '--allow-cidr=127.0.0.1', '--trusted-proxy=127.0.0.3')
    const api = await startPrometheus(t, new URL(server.urls.metrics).port)
    const query = async (expr) => (await api(`query?query=${encodeURIComponent(expr)}`)).result

    async function expectData({ expr, legendFormat }) {
      const series = await until(async () => (await query(expr)).find(({ value }) => Number(value[1]) > 0), expr)
      const inLegend = [...legendFormat.matchAll(PLACEHOLDER)].map(([, label]) => label)
      t.strictSame(new Set(Object.keys(series.metric)), new Set(inLegend), expr)
    }

    await causeEverything(server)
    for (const target of targets.filter((target) => !isQuantile(target))) await expectData(target)
    // A quantile needs a request between two scrapes.
    await server.get('/config/worker', NEW_NODE)
    for (const target of targets.filter(isQuantile)) await expectData(target)
  })
})
