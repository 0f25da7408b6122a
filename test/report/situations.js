import { policy as policySchema } from '../../dist/schemas/policy.js'
import { NO_CLUSTER } from '../../dist/src/cluster/facts.js'
import { toNodeFacts } from '../../dist/src/cluster/nodes.js'
import { parseRelease } from '../../dist/src/core/versions.js'
import { assess } from '../../dist/src/report/assess.js'
import { factsOf } from '../../dist/src/report/input-facts.js'
import { directory } from '../helpers/files.js'
import { machineConfigOperator, node } from '../helpers/kubernetes-objects.js'
import { LUKS, machineConfig, pool, textFile, withFiles, withFiles2 } from '../helpers/manifests.js'
import { rendererOf } from '../helpers/rendering.js'

// Facts for reports, all at one fixed moment.

export const NOW = Date.parse('2026-06-01T00:00:00Z')
export const minutesAgo = (minutes) => NOW - minutes * 60_000
export const daysAgo = (days) => new Date(NOW - days * 86_400_000).toISOString()

export async function inputsWith(config, moreFiles) {
  const path = directory({
    'pool.yaml': pool('worker'),
    'mc.yaml': machineConfig('50-mine', 'worker', config),
    'old.yaml': machineConfig('rendered-worker-0123456789abcdef0123456789abcdef', undefined, withFiles2()),
    ...moreFiles,
  })
  return factsOf((await rendererOf(path)).current)
}

export const PLAIN = await inputsWith(withFiles(textFile('/etc/a', 'a')))
export const NEEDS_3_2 = await inputsWith(LUKS)
export const IN_SPEC_2 = await inputsWith(withFiles2(textFile('/etc/a', 'a')))
export const BROKEN = await inputsWith(withFiles(textFile('relative', 'a')))

export const seen = (spec, days = 1, more) => ({
  pool: 'worker',
  spec,
  named: true,
  first: daysAgo(days),
  last: daysAgo(days),
  count: 1,
  clients: [{ address: '10.0.0.7', agent: 'Ignition/0.33.0', last: daysAgo(days) }],
  ...more,
})

export const OLD_NODE = [seen('2.2.0')]

/** What is known of the boot sources of a cluster with these MachineSets. */
export const machineSets = (...sets) => ({
  sources: sets.map((set) => ({ kind: 'MachineSet', ...set })),
  server: { chain: [], authorities: [] },
})
const OLD_POINTER = { spec: '2.2.0', targets: [{ host: 'api-int', isSecure: false, pool: 'worker' }], authorities: [] }
export const OLD_SET = machineSets({ name: 'old', replicas: 0, secret: 'worker-user-data', pointer: OLD_POINTER })
export const HIDDEN_SET = machineSets({
  name: 'gpu',
  secret: 'gpu-user-data',
  unknown: 'the role may not read its Secret',
  cause: 'forbidden',
})

export const serving = (release, specs = '2.x') => ({ retire: [{ serving: specs, in: release }] })
export const requiring = (specs, name = 'worker') => ({ requires: [{ name: 'scaleup', pool: name, specs }] })

/** A worker of release 4.20. `more` overrides its facts. */
export function worker(name, more) {
  const object = node(name, 'worker', 'rendered', { kubelet: 'v1.33.2' })
  const metadata = { ...object.metadata, resourceVersion: '1', creationTimestamp: daysAgo(100) }
  return { ...toNodeFacts({ ...object, metadata }), ...more }
}

export const fleetOf = (...nodes) => ({ nodes, apiServerVersion: 'v1.33.2' })

const CLUSTER = { origin: 'cluster', fleet: NO_CLUSTER, operator: machineConfigOperator().status }

/** Unless a case says otherwise, the release is 4.20, and requests have been watched for longer than quietFor. */
export function report(given) {
  const { policy = {}, inputs = PLAIN, release = '4.20.3', to, specs, strict, ...rest } = given
  const { entries = [], refused, watchedDays = 60, problem, remedy, isFault, stockServerRuns, ...facts } = rest
  const usage = { entries, refused, watchedSince: daysAgo(watchedDays), problem, remedy, isFault, stockServerRuns }
  return assess(
    { ...inputs, ...CLUSTER, now: NOW, release: parseRelease(release), usage, retired: [], ...facts },
    policySchema.parse(policy),
    { to: parseRelease(to), specs, strict },
  )
}

export const conditionOf = ({ conditions }, wanted) => conditions.find(({ type }) => type === wanted)
export const findingsWith = ({ findings }, wanted) => findings.filter(({ code }) => code === wanted)
