// `check` on a must-gather of a large cluster.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { parse } from 'yaml'
import { BOOTSTRAP, directory } from '../test/helpers/files.js'
import { GATHER, mustGather, stored, yamlOf } from '../test/helpers/inputs.js'
import { clusterVersion, machineConfigOperator, node } from '../test/helpers/kubernetes-objects.js'
import { controllerConfig, renderedPool } from '../test/helpers/manifests.js'
import { MASTER_FILE } from './fixture.js'
import { costOfCommand } from './measure.js'

const NODES = 2000
const UNRELATED_FILES = 20_000
const OLD_RENDERED_CONFIGS = 100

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
  return { top, nodeBytes: nodeText.length }
}

export async function checkMustGather(report) {
  const { top, nodeBytes } = writeMustGather()
  const { ms, mebibytes, stdout } = await costOfCommand(['check', '--from', top, '--to', '4.21', '--json'], 0)
  const seconds = ms / 1000
  const counted = JSON.parse(stdout).pools.find(({ name }) => name === 'worker').nodes.total
  if (counted !== NODES) throw new Error(`check counted ${counted} nodes`)

  const size = `${NODES} nodes of ${Math.round(nodeBytes / 1000)} KB`
  report.figure('must-gather', `${size}, ${OLD_RENDERED_CONFIGS} old rendered configs, ${UNRELATED_FILES} other files`)
  report.goal('check reads it in under 10 s', `${seconds.toFixed(1)} s`, seconds < 10)
  report.goal('and in under 400 MiB', `${Math.round(mebibytes)} MiB`, mebibytes < 400)
}
