import { existsSync } from 'node:fs'
import { basename, join } from 'node:path'
import { MACHINE_API_NAMESPACE, OPERATOR_NAMESPACE } from '../../../schemas/kubernetes.js'
import { node } from '../../../schemas/node.js'
import { checkSchema } from '../../core/check-schema.js'
import type { Finding } from '../../core/finding.js'
import { canonical, isObject, type JsonObject } from '../../core/json.js'
import { failuresOf, ok, valuesOf, type Result } from '../../core/result.js'
import { listFolders } from '../../files/listing.js'
import { fullNameOf, identityOf } from '../../kubernetes/objects.js'
import { toNodeFacts, type NodeFacts } from '../../nodes/node-facts.js'
import type { DumpedLog } from '../../retirement/usage/dumped.js'
import { STOCK_CONTAINER } from '../../retirement/usage/stock/pods.js'
import { USAGE_CONFIG_MAP } from '../../retirement/usage/stores.js'
import { CLUSTER_SCOPED, timeTaken } from '../../sources/must-gather.js'
import { readObjects, readResource, type Gathered } from '../../sources/must-gather-objects.js'
import type { ReadInputs } from '../../sources/read-inputs.js'
import { DEPLOYED_POLICIES, isPolicyConfigMap } from './policy.js'

// Collects what describes a cluster from the inputs: from their must-gathers, and from the objects of other files.

/** The objects of one kind. `wasGathered` tells "there are none" from "the dump does not show them". */
export interface Dumped<T> extends Gathered<T> {
  wasGathered: boolean
}

export interface Dump {
  nodes: Dumped<NodeFacts>
  clusterVersions: Dumped<JsonObject>
  machineSets: Dumped<JsonObject>
  secrets: Dumped<JsonObject>
  policies: Dumped<JsonObject>
  usageRecords: Dumped<JsonObject>
  pods: Dumped<JsonObject>
  logs: DumpedLog[]
  /** When the must-gather was taken, if it tells. */
  takenAt: number | undefined
}

const OPERATOR_FOLDER = `namespaces/${OPERATOR_NAMESPACE}`
const MACHINE_API_FOLDER = `namespaces/${MACHINE_API_NAMESPACE}`

const isIn = (object: JsonObject, namespace: string): boolean =>
  (identityOf(object).namespace ?? namespace) === namespace

/** A repository may have a Node or a ClusterVersion too, as a patch. Only a cluster gives them a status. */
const hasStatus = ({ status }: JsonObject): boolean => isObject(status)

const IS_OF_KIND = {
  nodes: ({ kind }: JsonObject) => kind === 'Node',
  clusterVersions: (object: JsonObject) => object.kind === 'ClusterVersion' && hasStatus(object),
  machineSets: (object: JsonObject) => object.kind === 'MachineSet' && isIn(object, MACHINE_API_NAMESPACE),
  secrets: (object: JsonObject) => object.kind === 'Secret' && isIn(object, MACHINE_API_NAMESPACE),
  policies: (object: JsonObject) => object.kind === 'ConfigMap' && isPolicyConfigMap(object),
  usageRecords: (object: JsonObject) => object.kind === 'ConfigMap' && identityOf(object).name === USAGE_CONFIG_MAP,
  pods: (object: JsonObject) => object.kind === 'Pod' && identityOf(object).namespace === OPERATOR_NAMESPACE,
}

export const describesCluster = (object: JsonObject): boolean => Object.values(IS_OF_KIND).some((test) => test(object))

function nodeOf(object: JsonObject): Result<NodeFacts> {
  // The list of images is most of a Node, and is not needed.
  const status = isObject(object.status) ? { ...object.status, images: undefined } : undefined
  const place = { object: `Node ${fullNameOf(object)}`, path: [] }
  const checked = checkSchema(node, canonical({ ...object, status }), place)
  return checked.ok ? ok(toNodeFacts(checked.value)) : checked
}

/** Dumps may overlap. Of objects with one name, the last counts. */
const lastOfEachName = <T>(items: T[], nameOf: (item: T) => unknown): T[] => [
  ...new Map(items.map((item) => [nameOf(item), item])).values(),
]

async function gatherNodes({ mustGathers, others }: ReadInputs): Promise<Dumped<NodeFacts>> {
  const gathered = await readResource(mustGathers, `${CLUSTER_SCOPED}/core/nodes`, nodeOf)
  const given = others.map(({ object }) => object).filter(IS_OF_KIND.nodes)
  const dumped = [...gathered.items, ...given.filter(hasStatus).map(nodeOf)]
  // Beside dumped Nodes, one without a status may be a machine too, whose kubelet is not known.
  const results = dumped.length > 0 ? [...given.filter((object) => !hasStatus(object)).map(nodeOf), ...dumped] : []
  return {
    items: lastOfEachName(valuesOf(results), ({ name }) => name),
    errors: [...gathered.errors, ...failuresOf(results)],
    wasGathered: results.length > 0,
  }
}

async function podFoldersIn(mustGathers: string[]): Promise<{ folders: string[]; errors: Finding[] }> {
  const parents = mustGathers.map((root) => join(root, OPERATOR_FOLDER, 'pods'))
  const { files, failures } = await listFolders(parents, () => true)
  const folders = files.filter((folder) => existsSync(join(folder, STOCK_CONTAINER)))
  return { folders, errors: failuresOf([...failures.values()]) }
}

function logsIn(podFolder: string): DumpedLog[] {
  const logs = join(podFolder, STOCK_CONTAINER, STOCK_CONTAINER, 'logs')
  const pod = basename(podFolder)
  return [
    { pod, previous: true, file: join(logs, 'previous.log') },
    { pod, previous: false, file: join(logs, 'current.log') },
  ].filter(({ file }) => existsSync(file))
}

const asItIs = (object: JsonObject): JsonObject => object

export async function gatherDump(inputs: ReadInputs): Promise<Dump> {
  const { mustGathers, others } = inputs
  const hasFolder = (folder: string): boolean => mustGathers.some((root) => existsSync(join(root, folder)))
  const resource = (path: string): Promise<Gathered<JsonObject>> => readResource(mustGathers, path, asItIs)

  /** A must-gather that has the `folder` would have had these objects, if there were any. */
  function dumped(kind: keyof typeof IS_OF_KIND, parts: Gathered<JsonObject>[], folder?: string): Dumped<JsonObject> {
    const all = [...parts.flatMap(({ items }) => items), ...others.map(({ object }) => object)]
    const items = lastOfEachName(all.filter(IS_OF_KIND[kind]), fullNameOf)
    const wasGathered = items.length > 0 || (folder !== undefined && hasFolder(folder))
    return { items, errors: parts.flatMap(({ errors }) => errors), wasGathered }
  }

  const namespaces = new Set([OPERATOR_NAMESPACE, ...DEPLOYED_POLICIES.map(({ namespace }) => namespace)])
  const configMaps = await Promise.all([...namespaces].map((name) => resource(`namespaces/${name}/core/configmaps`)))
  const { folders, errors } = await podFoldersIn(mustGathers)
  const podFiles = folders.map((folder) => join(folder, `${basename(folder)}.yaml`)).filter((file) => existsSync(file))
  const pods = [
    await resource(`${OPERATOR_FOLDER}/core/pods`),
    await readObjects(podFiles, asItIs),
    { items: [], errors },
  ]
  const clusterVersions = await resource(`${CLUSTER_SCOPED}/config.openshift.io/clusterversions`)
  const machineSets = await resource(`${MACHINE_API_FOLDER}/machine.openshift.io/machinesets`)
  return {
    nodes: await gatherNodes(inputs),
    clusterVersions: dumped('clusterVersions', [clusterVersions]),
    machineSets: dumped('machineSets', [machineSets], MACHINE_API_FOLDER),
    secrets: dumped('secrets', [await resource(`${MACHINE_API_FOLDER}/core/secrets`)]),
    policies: dumped('policies', configMaps, `${OPERATOR_FOLDER}/core/configmaps.yaml`),
    usageRecords: dumped('usageRecords', configMaps),
    pods: dumped('pods', pods, `${OPERATOR_FOLDER}/pods`),
    logs: folders.flatMap(logsIn),
    takenAt: await timeTaken(mustGathers),
  }
}
