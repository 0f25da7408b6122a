import { KUBERNETES, startKubernetes } from '../test/helpers/kubernetes.js'
import { controllerConfig, GROUP, renderedPool } from '../test/helpers/manifests.js'
import { program } from '../test/helpers/programs.js'
import { request } from '../test/helpers/server.js'
import { sleep, until } from '../test/helpers/wait.js'
import { MASTER } from './fixture.js'
import { ratesOf } from './measure.js'
import { SPEC_3, startGo, startOurs } from './servers.js'

const OLD_CONFIGS = 300
const NODES = 2000
const AT_ONCE = 10
const SETTLE_MS = 45_000
/** What the Go server was measured to hold, for a run without it. */
const GO_MEBIBYTES = 177

const digest = (seed) => String(seed).padStart(64, '0')

/** About as large as a real Node, most of which is its list of images. */
function node(index) {
  const name = `worker-${index}.example.test`
  const config = MASTER.metadata.name
  const labels = {
    'node-role.kubernetes.io/worker': '',
    'kubernetes.io/hostname': name,
    'kubernetes.io/os': 'linux',
    'kubernetes.io/arch': 'amd64',
    'node.openshift.io/os_id': 'rhcos',
    'topology.kubernetes.io/zone': `zone-${index % 3}`,
  }
  return {
    kind: 'Node',
    metadata: {
      name,
      labels,
      annotations: {
        [`${GROUP}/currentConfig`]: config,
        [`${GROUP}/desiredConfig`]: config,
        [`${GROUP}/state`]: 'Done',
      },
    },
    status: {
      conditions: [
        { type: 'Ready', status: 'True' },
        ...['DiskPressure', 'MemoryPressure', 'PIDPressure'].map((type) => ({ type, status: 'False' })),
      ],
      nodeInfo: { kubeletVersion: 'v1.34.1' },
      images: Array.from({ length: 50 }, (_, image) => ({
        names: [`registry.example.test/release@sha256:${digest(image)}`],
        sizeBytes: 500_000_000,
      })),
    },
  }
}

async function createAll(kubernetes, count, objectAt) {
  for (let start = 0; start < count; start += AT_ONCE)
    await Promise.all(Array.from({ length: AT_ONCE }, (_, offset) => kubernetes.create(objectAt(start + offset))))
}

/** Memory after a few requests, a scrape and a rest, and the processor time of that rest. */
async function atRest(servers) {
  for (const { url, metricsUrl } of servers) {
    for (let count = 0; count < 10; count++)
      await until(async () => (await request(`${url}/config/master`, SPEC_3)).status === 200)
    await request(`${metricsUrl}/metrics`)
  }
  const before = servers.map((server) => server.cpuMs())
  await sleep(SETTLE_MS)
  return servers.map((server, index) => ({
    memory: server.resident(),
    millicores: (1000 * (server.cpuMs() - before[index])) / SETTLE_MS,
  }))
}

async function withOldConfigs(report, kubernetes, go) {
  await createAll(kubernetes, OLD_CONFIGS, (index) => ({ ...MASTER, metadata: { name: `rendered-master-${index}` } }))
  const args = kubernetes.startArgs('stock')
  // The Go server reads the token from a fixed path, so without that it can start but not answer.
  const theirs =
    go &&
    (await startGo(
      go,
      args.filter((arg) => !arg.startsWith('--bootstrap-token-dir')),
    ))
  const ours = await startOurs(args)
  const [{ memory }] = await atRest([ours])
  const limit = theirs ? theirs.resident() : GO_MEBIBYTES
  report.goal(
    `with ${OLD_CONFIGS} old configs, steady memory below Go's`,
    `${memory.toFixed(0)} against ${limit.toFixed(0)} MiB${theirs ? '' : ' (not measured in this run)'}`,
    memory < limit,
  )
  for (const server of [ours, theirs]) await server?.stop('SIGKILL')
}

/** The stock role cannot read nodes, so two servers on one cluster show what nodes cost. */
async function withNodes(report, kubernetes) {
  await createAll(kubernetes, NODES, node)
  const servers = [await startOurs(kubernetes.startArgs('stock')), await startOurs(kubernetes.startArgs('ours'))]
  await until(async () =>
    (await request(`${servers[1].metricsUrl}/status`)).json.pools.some(({ nodes }) => nodes?.total === NODES),
  )
  const [{ memory: without }, { memory: including, millicores }] = await atRest(servers)
  report.figure('processor time at rest, under the role in deploy/', `${millicores.toFixed(0)} millicores`)
  report.goal(
    `${NODES} nodes add less than 30 MiB`,
    `${without.toFixed(0)} to ${including.toFixed(0)} MiB`,
    including - without < 30,
  )
  const [before, after] = await ratesOf(servers)
  report.goal(
    'and leave the request rate as it was, within a tenth',
    `${before.toFixed(0)} to ${after.toFixed(0)} a second`,
    after >= 0.9 * before,
  )
}

export async function cluster(report, { go }) {
  if (!KUBERNETES.every(program)) return report.figure('skipped', 'run scripts/install-test-programs.sh')
  const kubernetes = await startKubernetes()
  await kubernetes.create(
    controllerConfig(),
    MASTER,
    ...['master', 'worker'].map((name) => renderedPool(name, MASTER.metadata.name)),
  )
  await withOldConfigs(report, kubernetes, go)
  await withNodes(report, kubernetes)
  await kubernetes.stop()
}
