import { checked } from '../helpers/check.js'
import { directory } from '../helpers/files.js'
import { GATHER, yamlOf } from '../helpers/inputs.js'
import {
  clusterVersion,
  machineConfigOperator,
  machineSet,
  NAMESPACE,
  node,
  userDataSecret,
} from '../helpers/kubernetes-objects.js'
import { controllerConfig, ignition, machineConfig, renderedPool, textFile, withFiles } from '../helpers/manifests.js'

export const NODES = `${GATHER}/cluster-scoped-resources/core/nodes`
export const POLICY_SOURCE = `ConfigMap ${NAMESPACE}/machine-config-server-policy`
export const LOGS = `${GATHER}/namespaces/${NAMESPACE}/pods/stock/machine-config-server/machine-config-server/logs`
export const MOTD = textFile('/etc/motd', 'hello')

export const policyMap = (policy, name = 'machine-config-server-policy') => ({
  kind: 'ConfigMap',
  metadata: { name, namespace: NAMESPACE },
  data: { 'policy.yaml': typeof policy === 'string' ? policy : yamlOf(policy) },
})
export const worker = (name, kubelet, more) => node(name, 'worker', 'rendered-1', { kubelet, ...more })
export const workerPool = (machineCount) => renderedPool('worker', 'rendered-1', undefined, { machineCount })

/** OpenShift 4.21 has Kubernetes 1.34, as the API server of the tests does. */
export const BASE = [
  controllerConfig(),
  machineConfig('rendered-1', undefined, withFiles(MOTD)),
  clusterVersion('4.21.5'),
  machineConfigOperator(),
]
export const HEALTHY = [
  ...BASE,
  workerPool(1),
  worker('a', 'v1.34.1'),
  policyMap({ retire: [] }),
  machineSet('a', 'worker-user-data'),
  userDataSecret('worker-user-data', ignition('3.2.0')),
]

export const checkFiles = (files, flags) => checked({ from: [directory(files)], to: '4.22', ...flags })
export const checkDump = (objects, flags) =>
  checkFiles({ 'dump.yaml': yamlOf({ kind: 'List', items: objects }) }, flags)
export const without = (kind, objects) => objects.filter((object) => object.kind !== kind)

export const textOf = (logs) => logs.current.map(({ text }) => text).join('')
