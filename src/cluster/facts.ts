// The one path from objects to the facts about a cluster.
import { nameOf } from '../core/versions.js'
import { type Objects, whyIncomplete } from '../kubernetes/objects.js'
import { kubernetesOf } from '../machineconfig/releases.js'
import { type BootSources, readBootSources } from './boot-sources.js'
import { type MachineFacts, MACHINES } from './machines.js'
import { type Fleet, NODES } from './nodes.js'
import {
  givenRelease,
  readGates,
  readOperator,
  readRelease,
  type OperatorFacts,
  type RunningRelease,
} from './operators.js'

/** What is known of a cluster beyond its pools and MachineConfigs. */
export interface ClusterFacts extends RunningRelease {
  origin: Objects['origin']
  fleet: Fleet
  operator: OperatorFacts
  /** Undefined without a cluster. */
  bootSources?: BootSources
  /** Those that are provisioned, and have no Node yet. */
  machinesWithoutNode?: MachineFacts[]
}

export interface FactOptions {
  /** It wins over the cluster's ClusterVersion. */
  payloadVersion?: string
  readsServingSecret?: boolean
}

export const NO_CLUSTER = { unknown: 'neither a cluster nor a dump of one is read' } satisfies Fleet

const NO_OPERATOR = { ...NO_CLUSTER, conditions: undefined }

export const factsWithoutCluster = (payloadVersion?: string): ClusterFacts => ({
  origin: 'repository',
  ...givenRelease(payloadVersion),
  fleet: NO_CLUSTER,
  operator: NO_OPERATOR,
})

const NOT_LOADED = { unknown: 'they are not loaded yet' }

export const factsWhileLoading = (payloadVersion?: string): ClusterFacts => ({
  origin: 'cluster',
  ...(payloadVersion
    ? givenRelease(payloadVersion)
    : { release: undefined, releaseUnknown: 'the ClusterVersion is not loaded yet' }),
  fleet: NOT_LOADED,
  operator: { unknown: 'it is not loaded yet', conditions: undefined },
  bootSources: { ...NOT_LOADED, sources: [], server: { chain: [], authorities: [] } },
})

async function readFleet(objects: Objects, running: RunningRelease): Promise<Fleet> {
  const listed = await objects.list(NODES)
  const incomplete = whyIncomplete(listed)
  if (listed.items.length === 0 && (incomplete || objects.origin !== 'cluster'))
    return { unknown: incomplete ?? 'the inputs have no Nodes' }
  if (objects.apiServerVersion)
    return { nodes: listed.items, incomplete, apiServerVersion: await objects.apiServerVersion() }
  // No object has the version of the API server, but each release has its own.
  const release = (await readRelease(objects)).release ?? running.release
  const kubernetes = release && kubernetesOf(release)
  return { nodes: listed.items, incomplete, apiServerVersion: kubernetes && `v${nameOf(kubernetes)}` }
}

export async function readClusterFacts(objects: Objects, options: FactOptions): Promise<ClusterFacts> {
  const { origin } = objects
  const reading = readRelease(objects, options.payloadVersion)
  const [running, fleet, operator, bootSources, machines] = await Promise.all([
    reading,
    origin === 'repository' ? NO_CLUSTER : reading.then((known) => readFleet(objects, known)),
    origin === 'repository' ? readGates(objects).then((gates) => ({ ...NO_OPERATOR, gates })) : readOperator(objects),
    readBootSources(objects, options.readsServingSecret ?? false),
    objects.list(MACHINES),
  ])
  const machinesWithoutNode = machines.items.filter(({ phase, node }) => phase === 'Provisioned' && node === undefined)
  return { origin, ...running, fleet, operator, bootSources, machinesWithoutNode }
}

/** Undefined unless all Nodes are known, each with its time. */
export function nodesCreatedIn({ fleet }: ClusterFacts): string[] | undefined {
  const times = 'nodes' in fleet && !fleet.incomplete ? fleet.nodes.map(({ created }) => created) : undefined
  return times?.includes('') ? undefined : times
}
