// The objects of a cluster, read once or followed.
import { LRUCache } from 'lru-cache'
import pLimit from 'p-limit'
import type { Logger } from 'pino'
import { type Metadata, metadata } from '../../schemas/kubernetes.js'
import { causeOf, earliestOutage, type Outage, traceOf, UserError } from '../core/errors.js'
import type { Result } from '../core/finding.js'
import { canonical } from '../core/json.js'
import { serially } from '../core/tasks.js'
import { type Api, type ApiObject, hasStatus } from './api.js'
import { acceptFor, type Collection, Mirror } from './mirror.js'
import {
  fromApi,
  groupOf,
  headOf,
  listedOf,
  metadataOf,
  pluralOf,
  type ApiResource,
  type IsNeeded,
  type Listed,
  type ListFailure,
  type Objects,
} from './objects.js'

const FETCHED_AT_ONCE = 8
const FETCH_RETRY_MS = 500
const VERSION_KEPT_MS = 300_000

type Listing<T> = { values: T[]; gap?: ListFailure }
type List = <T>(collection: Collection<T>, resource: ApiResource<unknown>) => Promise<Listing<T>>

/** A value that is worked out again whenever an object that it was made from changes. */
export interface Followed<T> {
  /** Undefined until it is loaded. The same object for as long as nothing changes. */
  current: () => T | undefined
  /** Set while it may be out of date. */
  outage: () => Outage | undefined
  /** Has it worked out again, for a change outside the cluster. */
  refresh: () => void
  close: () => void
}

export function pathOf(
  resource: Pick<ApiResource<unknown>, 'apiVersion' | 'kind' | 'namespace'>,
  name?: string,
): string {
  const { apiVersion, namespace } = resource
  const parts = [groupOf(apiVersion) ? 'apis' : 'api', apiVersion]
  if (namespace) parts.push('namespaces', encodeURIComponent(namespace))
  parts.push(pluralOf(resource))
  if (name !== undefined) parts.push(encodeURIComponent(name))
  return `/${parts.join('/')}`
}

function collectionOf<T>(resource: ApiResource<unknown>, project: (object: ApiObject) => T): Collection<T> {
  const { name, label, optional, pollKey } = resource
  const query = {
    ...(name !== undefined && { fieldSelector: `metadata.name=${name}` }),
    ...(label && { labelSelector: `${label.key}=${label.value}` }),
  }
  return { path: pathOf(resource), query, project, optional, isPolled: pollKey !== undefined }
}

function gapOf(error: unknown, { optional, isOnEveryCluster }: ApiResource<unknown>): ListFailure | undefined {
  if (optional && !isOnEveryCluster && hasStatus(error, 404)) return undefined
  return { cause: optional && hasStatus(error, 403, 404) ? 'forbidden' : 'failed', why: causeOf(error), error }
}

function versionedMetadataOf(object: ApiObject): { meta: Metadata; version: string } {
  const { name, resourceVersion } = object.metadata
  return { meta: metadata.safeParse(canonical(metadataOf(object))).data ?? { name }, version: resourceVersion }
}

function objectsOf(api: Api, list: List): Objects {
  const versions = new LRUCache<string, string>({ max: 1, ttl: VERSION_KEPT_MS })
  /** For each resource, by name and version. */
  const fetched = new WeakMap<ApiResource<unknown>, Map<string, Result<unknown>>>()

  /** Clusters keep hundreds of old rendered configs, so only their names are listed. */
  async function fetchNeeded<T>(resource: ApiResource<T>, isNeeded: IsNeeded): Promise<Listed<T>> {
    const { values, gap } = await list({ ...collectionOf(resource, versionedMetadataOf), metadataOnly: true }, resource)
    const known = (fetched.get(resource) ?? new Map()) as Map<string, Result<T>>
    fetched.set(resource, known)
    const needed = new Map(
      values.filter(({ meta }) => isNeeded(meta)).map(({ meta, version }) => [`${meta.name} ${version}`, meta.name]),
    )
    const lacking = [...needed].filter(([key]) => !known.has(key))
    const limit = pLimit(FETCHED_AT_ONCE)
    try {
      await limit.map(lacking, async ([key, name]) => {
        const object = await api.find(pathOf(resource, name))
        if (object) known.set(key, resource.read(fromApi(object)))
      })
    } catch (error) {
      limit.clearQueue()
      return listedOf([], { cause: 'failed', why: causeOf(error) })
    }
    for (const key of known.keys()) if (!needed.has(key)) known.delete(key)
    return listedOf(
      [...needed.keys()].flatMap((key) => known.get(key) ?? []),
      gap,
    )
  }

  return {
    origin: 'cluster',
    findings: [],
    api,
    async list(resource, isNeeded) {
      if (isNeeded) return fetchNeeded(resource, isNeeded)
      const { values, gap } = await list(
        collectionOf(resource, (object) => resource.read(fromApi(object))),
        resource,
      )
      return listedOf(values, gap)
    },
    async headsOf(resource) {
      const collection = collectionOf(resource, (object) => headOf(fromApi(object)))
      const { values, gap } = await list({ ...collection, metadataOnly: true }, resource)
      return listedOf(values, gap)
    },
    async apiServerVersion() {
      if (versions.has('version')) return versions.get('version')
      const answer = await api.call<{ gitVersion?: string }>('GET', '/version').catch(() => undefined)
      versions.set('version', answer?.gitVersion)
      return answer?.gitVersion
    },
  }
}

async function listOnce<T>(api: Api, collection: Collection<T>): Promise<T[]> {
  const { path, project, query } = collection
  const { items } = await api.list(path, project, {
    query,
    headers: acceptFor(collection, 'PartialObjectMetadataList'),
  })
  return [...items.values()]
}

/** A role may let its user get an object by name, or only list it by name, as a watch needs. */
async function getOnce<T>(api: Api, collection: Collection<T>, name: string): Promise<T[]> {
  try {
    const object = await api.find(`${collection.path}/${encodeURIComponent(name)}`)
    return object ? [collection.project(object)] : []
  } catch (error) {
    if (hasStatus(error, 403)) return listOnce(api, collection)
    throw error
  }
}

/** Each list is a call. */
export const readCluster = (api: Api): Objects =>
  objectsOf(api, async (collection, resource) => {
    const { name } = resource
    try {
      return { values: await (name === undefined ? listOnce(api, collection) : getOnce(api, collection, name)) }
    } catch (error) {
      return { values: [], gap: gapOf(error, resource) }
    }
  })

function gapOfMirror(
  { denial, outage, items }: Mirror<unknown>,
  resource: ApiResource<unknown>,
): ListFailure | undefined {
  if (denial) return gapOf(denial, resource)
  if (!items) return { cause: 'failed', why: outage?.cause ?? 'it is not loaded yet' }
  return outage && { cause: 'stale', why: outage.cause }
}

/** Whatever `read` lists is watched, for as long as `read` goes on listing it. If it throws, the last value stays. */
export function followCluster<T>(api: Api, log: Logger, read: (objects: Objects) => Promise<T>): Followed<T> {
  const mirrors = new Map<string, Mirror<unknown>>()
  const inUse = new Set<string>()
  let current: T | undefined
  let failure: Outage | undefined
  let retry: NodeJS.Timeout | undefined
  let isClosed = false

  const objects = objectsOf(api, async <Item>(collection: Collection<Item>, resource: ApiResource<unknown>) => {
    if (isClosed) throw new UserError('the cluster is no longer followed')
    const key = JSON.stringify([collection.path, collection.query, resource.pollKey])
    const mirror = (mirrors.get(key) ?? new Mirror(api, collection, refresh, log)) as Mirror<Item>
    mirrors.set(key, mirror)
    inUse.add(key)
    await mirror.opened
    return { values: mirror.values, gap: gapOfMirror(mirror, resource) }
  })

  function closeUnused(): void {
    for (const [key, mirror] of mirrors) {
      if (inUse.has(key)) continue
      mirror.close()
      mirrors.delete(key)
    }
  }

  const mirrorOutages = (): (Outage | undefined)[] => [...mirrors.values()].map(({ outage }) => outage)

  const refresh = serially(async () => {
    clearTimeout(retry)
    inUse.clear()
    try {
      current = await read(objects)
      failure = undefined
      closeUnused()
    } catch (error) {
      if (isClosed) return
      const cause = error instanceof UserError ? error.message : traceOf(error)
      // A mirror logs its own faults.
      if (!failure && !mirrorOutages().some(Boolean)) log.warn({ cause }, 'cannot read the cluster; retrying')
      failure = { since: failure?.since ?? Date.now(), cause }
      retry = setTimeout(refresh, FETCH_RETRY_MS)
    }
  })

  refresh()
  return {
    current: () => current,
    outage: () => earliestOutage([...mirrorOutages(), failure]),
    refresh,
    close() {
      isClosed = true
      clearTimeout(retry)
      inUse.clear()
      closeUnused()
    },
  }
}
