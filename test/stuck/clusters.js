import { directory } from '../helpers/files.js'
import { stored, yamlOf } from '../helpers/inputs.js'
import { clusterVersion, daemonAnnotations, machineConfigOperator, node } from '../helpers/kubernetes-objects.js'
import { controllerConfig, GROUP, ignition, machineConfig, renderedPool, textFile } from '../helpers/manifests.js'
import { cli } from '../helpers/processes.js'

export const [OLD, NEW] = ['rendered-worker-1', 'rendered-worker-2']
export const minutesAgo = (minutes) => new Date(Date.now() - minutes * 60_000).toISOString().replace(/\.\d+/, '')

export const CHRONY = ignition('3.2.0', {
  storage: { files: [textFile('/etc/chrony.conf', 'pool a\n', { overwrite: true })] },
  systemd: {
    units: [{ name: 'a.service', dropins: [{ name: '10-a.conf', contents: '[Service]\nNice=1\n' }] }],
  },
})

export function rendered(name, day, config = CHRONY, spec = {}, release = '4.21.5') {
  const object = machineConfig(name, undefined, config, spec)
  const creationTimestamp = new Date(Date.UTC(2025, 0, day)).toISOString()
  const annotations = { [`${GROUP}/release-image-version`]: release }
  return { ...object, metadata: { name, creationTimestamp, annotations } }
}

export const CONFIGS = [
  controllerConfig(),
  clusterVersion('4.21.5'),
  machineConfigOperator(),
  machineConfig('50-chrony', 'worker', CHRONY),
  machineConfig('60-smt', 'worker', undefined, { kernelArguments: ['nosmt'] }),
  rendered(OLD, 1),
  rendered(NEW, 2, CHRONY, { kernelArguments: ['nosmt'] }),
]

/** The pool is on its way from OLD to NEW. */
export const updatingPool = (machineCount, spec, conditions = []) =>
  renderedPool('worker', NEW, spec, { configuration: { name: OLD }, machineCount, conditions })

export const workerOn = (name, config, more) => node(name, 'worker', config, { kubelet: 'v1.34.1', ...more })

export const degraded = (name, reason, state = 'Degraded') =>
  workerOn(name, OLD, { annotations: { ...daemonAnnotations(OLD, NEW, state), [`${GROUP}/reason`]: reason } })

export const draining = (name, minutes = 1) =>
  workerOn(name, OLD, {
    annotations: { ...daemonAnnotations(OLD, NEW, 'Working'), [`${GROUP}/desiredDrain`]: `drain-${NEW}` },
    spec: {
      unschedulable: true,
      taints: [{ key: 'node.kubernetes.io/unschedulable', effect: 'NoSchedule', timeAdded: minutesAgo(minutes) }],
    },
  })

export const budget = (namespace, disruptionsAllowed = 0) => ({
  kind: 'PodDisruptionBudget',
  metadata: { name: 'db', namespace },
  spec: { minAvailable: 1, selector: { matchLabels: { app: 'db' } } },
  status: { observedGeneration: 1, disruptionsAllowed, expectedPods: 1, currentHealthy: 1, desiredHealthy: 1 },
})

export const podOn = (nodeName, namespace) => ({
  kind: 'Pod',
  metadata: { name: 'db-0', namespace, labels: { app: 'db' } },
  spec: { nodeName, containers: [{ name: 'db', image: 'db' }] },
  status: { phase: 'Running', conditions: [{ type: 'Ready', status: 'True' }] },
})

export const dumpOf = (objects) => directory({ 'dump.yaml': yamlOf(...objects.map(stored)) })

export async function answerOf(args, from) {
  const { code, stdout, stderr } = await cli([...args, '--from', from, '--json'])
  return { code, stderr, ...JSON.parse(stdout) }
}
