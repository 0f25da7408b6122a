// `check` on a must-gather of a large cluster.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { load } from 'js-yaml'
import { parse } from 'yaml'
import { BOOTSTRAP, directory } from '../test/helpers/files.js'
import { GATHER, mustGather, stored, yamlOf } from '../test/helpers/inputs.js'
import { clusterVersion, machineConfigOperator, NAMESPACE, node } from '../test/helpers/kubernetes-objects.js'
import { controllerConfig, renderedPool } from '../test/helpers/manifests.js'
import { launch } from '../test/helpers/processes.js'
import { MASTER_FILE } from './fixture.js'
import { costOfCommand, median, millisecondsOf } from './measure.js'

const NODES = 2000
const UNRELATED_FILES = 20_000
const OLD_RENDERED_CONFIGS = 500
const RUNS = 3

const times = (count, make) => Array.from({ length: count }, (_, index) => make(index))

/** A real Node is about 20 KB, most of it the kubelet's list of 50 images and managedFields. */
function realSizedNode() {
  const object = node('NODE-NAME', 'worker', 'rendered-worker', { kubelet: 'v1.33.4' })
  const fields = Object.fromEntries(times(40, (index) => [`f:example.openshift.io/field-${index}`, {}]))
  object.metadata.managedFields = times(5, (index) => ({
    manager: `manager-${index}`,
    time: '2026-01-01T00:00:00Z',
    fieldsV1: { 'f:metadata': { 'f:annotations': fields } },
  }))
  object.status.images = times(50, (index) => ({
    names: [`registry.example.test/release/components@sha256:${String(index).padStart(64, '0')}`],
    sizeBytes: 500_000_000 + index,
  }))
  return yamlOf(stored(object))
}

function writeMustGather() {
  const rendered = parse(readFileSync(join(BOOTSTRAP, MASTER_FILE), 'utf8'))
  rendered.metadata = { name: 'rendered-NAME' }
  const pools = ['master', 'worker'].map((name) => renderedPool(name, `rendered-${name}`))
  const top = directory(mustGather([...pools, controllerConfig(), clusterVersion('4.20.3'), machineConfigOperator()]))
  function put(path, text) {
    const file = join(top, GATHER, path)
    mkdirSync(dirname(file), { recursive: true })
    writeFileSync(file, text)
  }

  const renderedText = yamlOf(stored(rendered))
  for (const name of ['master', 'worker', ...times(OLD_RENDERED_CONFIGS, (index) => `old-${index}`)]) {
    const path = `cluster-scoped-resources/machineconfiguration.openshift.io/machineconfigs/rendered-${name}.yaml`
    put(path, renderedText.replace('rendered-NAME', `rendered-${name}`))
  }
  const nodeText = realSizedNode()
  for (const name of times(NODES, (index) => `worker-${index}`)) {
    put(`cluster-scoped-resources/core/nodes/${name}.yaml`, nodeText.replace('NODE-NAME', name))
  }
  for (let index = 0; index < UNRELATED_FILES; index++) {
    put(`namespaces/namespace-${index % 200}/pods/pod-${index % 2000}/object-${index}.yaml`, 'kind: Pod\n')
  }
  return { top, nodeText, put }
}

/** The median time and peak memory of `check`, less what it takes to start. */
async function costOfCheck(from, ...flags) {
  const runs = []
  for (let run = 0; run < RUNS; run++) {
    const start = await costOfCommand(['check', '--help'], 0)
    const cost = await costOfCommand(['check', '--from', from, '--json', ...flags], 0)
    runs.push({ ...cost, ms: cost.ms - start.ms })
  }
  return { ...runs[0], ms: median(runs.map(({ ms }) => ms)) }
}

async function timeToParse(texts) {
  const runs = []
  for (let run = 0; run < RUNS; run++) runs.push(await millisecondsOf(() => texts.forEach((text) => load(text))))
  return median(runs)
}

function compare(report, what, { ms, mebibytes }, parserMs, mostMebibytes) {
  const times = `${(ms / 1000).toFixed(1)} s, ${(ms / parserMs).toFixed(2)} times`
  report.goal(`${what}, in twice js-yaml's ${(parserMs / 1000).toFixed(1)} s`, times, ms <= 2 * parserMs)
  report.goal(`and in under ${mostMebibytes} MiB`, `${Math.round(mebibytes)} MiB`, mebibytes < mostMebibytes)
}

export async function checkMustGather(report) {
  const { top, nodeText, put } = writeMustGather()
  const size = `${NODES} nodes of ${Math.round(nodeText.length / 1000)} KB`
  report.figure('must-gather', `${size}, ${OLD_RENDERED_CONFIGS} old rendered configs, ${UNRELATED_FILES} other files`)
  const parserMs = await timeToParse(times(NODES, () => nodeText))
  const cost = await costOfCheck(top, '--to=4.21')
  const counted = JSON.parse(cost.stdout).pools.find(({ name }) => name === 'worker').nodes.total
  if (counted !== NODES) throw new Error(`check counted ${counted} nodes`)
  compare(report, 'check', cost, parserMs, 400)

  const data = { 'usage.json': readFileSync(join(BOOTSTRAP, '../release-1.2/usage.json'), 'utf8') }
  const record = { kind: 'ConfigMap', metadata: { name: 'machine-config-server-usage', namespace: NAMESPACE }, data }
  put(`namespaces/${NAMESPACE}/core/configmaps.yaml`, yamlOf(record))
  put(`namespaces/${NAMESPACE}/pods/stock/machine-config-server/machine-config-server/logs/current.log`, '')
  compare(report, 'with a usage record', await costOfCheck(top), parserMs, 400)

  const archive = join(directory(), 'must-gather.tar.gz')
  await launch('tar', ['-czf', archive, '-C', top, '.']).ended
  const { ms, mebibytes } = await costOfCheck(archive)
  report.figure('its .tar.gz', `${(ms / 1000).toFixed(1)} s, ${Math.round(mebibytes)} MiB`)
}

export async function checkDump(report) {
  const rendered = parse(readFileSync(join(BOOTSTRAP, MASTER_FILE), 'utf8'))
  const itemOf = (object) => `- ${yamlOf(stored(object)).trimEnd().replaceAll('\n', '\n  ')}\n`
  const item = itemOf({ ...rendered, metadata: { name: 'rendered-NAME' } })
  const configs = times(OLD_RENDERED_CONFIGS, (index) => item.replace('rendered-NAME', `rendered-${index}`))
  const text = [
    'apiVersion: v1\nitems:\n',
    itemOf(renderedPool('worker', 'rendered-0')),
    ...configs,
    'kind: List\n',
  ].join('')
  const what = `a dump of ${OLD_RENDERED_CONFIGS} rendered configs, ${Math.round(text.length / 1e6)} MB`
  compare(report, what, await costOfCheck(directory({ 'pools.yaml': text })), await timeToParse([text]), 600)
}
