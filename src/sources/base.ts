// A cluster or a dump as the base of a change, which is laid over it.
import type { Metadata, Pool } from '../../schemas/kubernetes.js'
import { ok } from '../core/finding.js'
import { isObject, type JsonObject, parseObject, textOrNothing, valueAt } from '../core/json.js'
import { apiVersionOf, isForAnOperator, kindOf, KINDS, type Kind } from '../kubernetes/kinds.js'
import { LAST_APPLIED, type Manifest } from '../kubernetes/manifest.js'
import {
  fieldsOf,
  identityOf,
  keyOfObject,
  listedOf,
  needed,
  type ApiResource,
  type IsNeeded,
  type Listed,
  type Located,
  type Objects,
} from '../kubernetes/objects.js'
import { selectedBy } from '../machineconfig/merge.js'
import { CONTROLLER_CONFIGS, isAuthored, MACHINE_CONFIGS, POOLS } from '../machineconfig/objects.js'

/** As `oc apply` does it: a field that the file lacks stays, unless the last apply set it. */
function merged(stored: unknown, written: unknown, lastApplied: unknown): unknown {
  if (!isObject(stored) || !isObject(written)) return written
  const last = fieldsOf(lastApplied)
  const kept = Object.entries(stored).filter(([key]) => !Object.hasOwn(last, key))
  const given = Object.entries(written).map(([key, field]) => [key, merged(stored[key], field, last[key])])
  return Object.fromEntries([...kept, ...given])
}

function applied(written: Located, stored: Located[]): Located {
  const before = stored.find(({ object }) => isSameObject(object, written.object))?.object
  // Whatever tool applies a MachineConfig, its author means all of it.
  if (!before || before.kind === 'MachineConfig') return written
  const lastApplied = parseObject(textOrNothing(valueAt(before, ['metadata', 'annotations', LAST_APPLIED])))
  const object = fieldsOf(merged(before, written.object, lastApplied))
  // An object with a status is taken for one that the operator has judged.
  return { ...written, object: isForAnOperator(object) ? { ...object, status: undefined } : object }
}

const isSameObject = (a: JsonObject, b: JsonObject): boolean => keyOfObject(a) === keyOfObject(b)

const BY_THE_INSTALLER = /^99-((master|worker|arbiter)-(ssh|fips)|(assisted-)?installer-.*)$/

/** The MachineConfigs that people have put into the cluster, and that the files lack. */
export async function onlyInCluster(cluster: Objects, files: Objects): Promise<string[]> {
  const isUsersOwn = (meta: Metadata): boolean =>
    isAuthored(meta) && !meta.ownerReferences?.length && !BY_THE_INSTALLER.test(meta.name)
  const written = new Set((await files.list(MACHINE_CONFIGS)).items.map(({ name }) => name))
  const stored = await cluster.list(MACHINE_CONFIGS, (meta) => isUsersOwn(meta) && !written.has(meta.name))
  return stored.items
    .filter(({ name, metadata }) => isUsersOwn(metadata) && !written.has(name))
    .map(({ name }) => name)
    .sort()
}

/** What a cluster has of the files' objects, and of all that the operator renders together with them. */
async function counterpartsIn(cluster: Objects, documents: Located[]): Promise<Located[]> {
  const own = documents.flatMap(({ object }) => {
    const { apiVersion, kind } = object
    const { name, namespace } = identityOf(object)
    const isNamed = typeof apiVersion === 'string' && typeof kind === 'string' && name !== undefined
    return isNamed ? [{ apiVersion, kind, name, namespace }] : []
  })
  const isRendered = ({ role, group }: Partial<Kind> = {}): boolean => role === 'rendered' && group !== ''
  const together = documents.some(({ object }) => kindOf(object)?.role === 'rendered') ? KINDS.filter(isRendered) : []
  const found = new Map<string, Located>()
  for (const wanted of [
    ...together.map((kind) => ({ apiVersion: apiVersionOf(kind), kind: kind.kind, name: kind.name })),
    ...own,
  ]) {
    const { items } = await cluster.list({ ...wanted, read: ok<Located>, optional: 'it counts as new' })
    for (const located of items) found.set(keyOfObject(located.object), located)
  }
  return [...found.values()]
}

/**
 * A cluster or a dump, before and after the files are applied to it. Nothing is deleted. Of the objects that are only
 * compared, the cluster is asked for those that `isCompared` accepts.
 */
export async function beforeAndAfter(
  cluster: Objects,
  files: Objects,
  isCompared: (located: Located) => boolean,
): Promise<[Objects, Objects]> {
  const documents = files.documents ?? []
  const found = await counterpartsIn(
    cluster,
    documents.filter((located) => isCompared(located) && located.object.kind !== 'MachineConfig'),
  )
  const untouched = found.filter(({ object }) => !documents.some((other) => isSameObject(object, other.object)))

  async function list<T>(resource: ApiResource<T>, isNeeded?: IsNeeded): Promise<Listed<T>> {
    const unread = { ...resource, read: ok<Located> }
    const [stored, written] = [await cluster.list(unread, isNeeded), await files.list(unread)]
    const kept = stored.items.filter(({ object }) => !written.items.some((other) => isSameObject(object, other.object)))
    const all = [...kept, ...written.items.map((located) => applied(located, stored.items))]
    const { items, errors } = listedOf(all.map(resource.read))
    return { items, errors: [...stored.errors, ...errors], gap: stored.gap }
  }

  const findings = [...cluster.findings, ...files.findings]
  return [
    { ...cluster, documents: found },
    { ...cluster, list, findings, documents: [...untouched, ...documents.map((located) => applied(located, found))] },
  ]
}

/** The files alone, but with the pools that select their MachineConfigs, which only the cluster may have in full. */
export function withTheirPools(files: Objects, after: Objects): Objects {
  async function listPools(): Promise<Listed<Manifest<Pool>>> {
    const [pools, configs] = [await after.list(POOLS), await files.list(MACHINE_CONFIGS)]
    const items = pools.items.flatMap((pool) => {
      if (!pool.value) return pool
      const { metadata, spec } = pool.value
      const isUsed = selectedBy(pool.value, configs.items).length > 0
      return isUsed ? { ...pool, value: { metadata, spec: { ...spec, configuration: undefined } } } : []
    })
    return { ...pools, items }
  }
  const list: Objects['list'] = (resource, isNeeded) =>
    resource.kind === POOLS.kind ? (listPools() as Promise<Listed<never>>) : files.list(resource, isNeeded)
  return { ...files, list }
}

/** A cluster or a dump, as if it had only this rendered config. Undefined if it lacks that. */
export async function withOnlyConfig(objects: Objects, wanted: string): Promise<Objects | undefined> {
  const listed = needed(await objects.list(MACHINE_CONFIGS, ({ name }) => name === wanted))
  const items = listed.items.filter(({ name }) => name === wanted)
  const own = new Map<string, unknown[]>([
    [MACHINE_CONFIGS.kind, items],
    [POOLS.kind, []],
    [CONTROLLER_CONFIGS.kind, []],
  ])
  const list: Objects['list'] = async (resource, isNeeded) =>
    own.has(resource.kind) ? { items: own.get(resource.kind) as never[], errors: [] } : objects.list(resource, isNeeded)
  return items.length > 0 ? { ...objects, origin: 'dump', documents: undefined, list } : undefined
}
