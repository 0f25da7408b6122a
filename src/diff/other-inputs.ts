// An input can change without changing any config that is compared. That must not pass for "no difference".
import { basename } from 'node:path'
import { isDeepStrictEqual } from 'node:util'
import {
  BUILT_IN_POOL_NAMES,
  controllerConfig,
  GROUP,
  KEYS,
  labelSelector,
  type MachineConfig,
  machineConfigSpec,
  type Metadata,
  type Pool,
  USAGE_CONFIG_MAP,
} from '../../schemas/kubernetes.js'
import { canonical, digestOf, type JsonObject, textOrNothing } from '../core/json.js'
import { groupBy } from '../core/lists.js'
import { kindOf } from '../kubernetes/kinds.js'
import type { Manifest } from '../kubernetes/manifest.js'
import { fieldsOf, fromApi, fullNameOf, identityOf, type Located } from '../kubernetes/objects.js'
import { selects } from '../kubernetes/selector.js'
import { isHostConfig, isRendered } from '../machineconfig/objects.js'
import { isUserDataSecret } from '../pointer/user-data.js'
import type { Catalog } from '../render/catalog.js'
import { isButaneFile, isIgnitionFile } from '../sources/input-file.js'
import { isBuiltIn } from '../sources/snapshot.js'

export interface FileInputs {
  catalog: Catalog
  /** Every document, whatever its kind. Undefined for a cluster, whose rendered configs show the effect of all. */
  documents?: Located[]
}

export interface OtherChange {
  /** What differs, such as `KubeletConfig max-pods`. */
  subject: string
  sentence: string
  mayReboot: (pool: string) => boolean
}

/** The part of an input that is compared, and what to say if it differs. */
interface Watched extends Omit<OtherChange, 'mayReboot'> {
  value: unknown
  /** The pools whose running nodes it can reach, if not all. */
  pools?: string[]
}

/** Workloads, and what routes, authorizes, builds and watches them. Everything else may shape a node. */
const WORKLOAD_GROUP =
  /^(apps|batch|autoscaling|policy|monitoring\.coreos\.com|(rbac\.authorization|networking|coordination|discovery|events)\.k8s\.io|(apps|build|image|project|route)\.openshift\.io)\//
const WORKLOAD_KINDS: unknown[] = [
  ['Pod', 'ReplicationController', 'Service', 'Endpoints', 'ServiceAccount', 'Namespace', 'Event'],
  ['PersistentVolume', 'PersistentVolumeClaim', 'ResourceQuota', 'LimitRange'],
].flat()
const NAMESPACE_OF_THE_PLATFORM = /^(openshift|kube)(-|$)/
/** HyperShift keeps the objects for its nodes in ConfigMaps of any namespace. */
const MENTIONS_AN_API = /\.openshift\.io\/v\d/

/** Labels and annotations that tools keep for themselves. */
const BOOKKEEPING =
  /^((app|config|kubectl)\.kubernetes\.io|argocd\.argoproj\.io|(meta\.)?helm\.sh|[\w.]+\.fluxcd\.io|machine-config-server)\//
/** The fields of `spec` whose effect is in the compared configs, or that only the operator writes. */
const FIELDS_LEFT_OUT = new Map<unknown, string[]>([
  ['MachineConfig', Object.keys(machineConfigSpec.shape)],
  ['ControllerConfig', Object.keys(controllerConfig.shape.spec.unwrap().shape)],
  ['MachineConfigPool', ['configuration']],
])
/** They say when and how fast a pool updates, and change no node themselves. */
const FIELDS_OF_PACE = ['paused', 'maxUnavailable']
const ONLY_A_CLUSTER = 'only a cluster can tell its effect on nodes'

export function canShapeNodes(object: JsonObject): boolean {
  const { apiVersion, kind, data } = object
  const { name, namespace } = identityOf(object)
  if (apiVersion !== 'v1') return !WORKLOAD_GROUP.test(textOrNothing(apiVersion) ?? '')
  if (kind !== 'ConfigMap' && kind !== 'Secret') return !WORKLOAD_KINDS.includes(kind)
  if (name === USAGE_CONFIG_MAP) return false
  if (isUserDataSecret(object)) return true
  return !namespace || NAMESPACE_OF_THE_PLATFORM.test(namespace) || MENTIONS_AN_API.test(JSON.stringify(data ?? ''))
}

function wordsIn(value: unknown): string[] {
  if (typeof value === 'string') return [value]
  if (Array.isArray(value)) return value.flatMap(wordsIn)
  return Object.entries(fieldsOf(value)).flatMap(([key, inner]) => [key, ...wordsIn(inner)])
}

/** Whether an object that can shape nodes names this word, as a BareMetalHost does a Secret, or a selector a label. */
type IsMentioned = (word: string, namespace?: string) => boolean

function mentionsIn(documents: Located[]): IsMentioned {
  const objects = documents.map(({ object }) => object)
  const referrers = objects.filter((object) => object.kind !== 'MachineConfig' && canShapeNodes(object))
  const keyOf = (word: string, namespace = ''): string => `${namespace}/${word}`
  const mentions = new Set(
    referrers.flatMap((object) => wordsIn(object.spec).map((word) => keyOf(word, identityOf(object).namespace))),
  )
  return (word, namespace) => mentions.has(keyOf(word, namespace))
}

function isMentionedData(object: JsonObject, isMentioned: IsMentioned): boolean {
  const { name = '', namespace } = identityOf(object)
  return (object.kind === 'ConfigMap' || object.kind === 'Secret') && isMentioned(name, namespace)
}

const withoutExtension = (file = ''): string => file.replace(/\.\w+$/, '')

const fieldsWhere = (value: unknown, isKept: (key: string) => boolean): JsonObject =>
  Object.fromEntries(Object.entries(fieldsOf(value)).filter(([key]) => isKept(key)))

/** The pools that an object selects by their labels, and those that take the MachineConfigs of these. */
function poolsReachedBy(object: JsonObject, pools: Pool[]): string[] | undefined {
  if (kindOf(object)?.role === 'new-nodes') return []
  const selector = labelSelector.safeParse(fieldsOf(object.spec).machineConfigPoolSelector).data
  const roles = [...pools.map(({ metadata }) => metadata), ...BUILT_IN_POOL_NAMES.map(builtInMetadata)]
    .filter(({ labels }) => selects(selector, labels))
    .map(({ name }) => name)
  if (roles.length === 0) return undefined
  return [...roles, ...roles.flatMap((role) => poolsSelecting({ [KEYS.role]: role }, pools))]
}

const builtInMetadata = (name: string): Metadata => ({ name, labels: { [`pools.operator.${GROUP}/${name}`]: '' } })

const poolsSelecting = (labels: Metadata['labels'], pools: Pool[]): string[] =>
  pools.filter(({ spec }) => selects(spec?.machineConfigSelector, labels)).map(({ metadata }) => metadata.name)

function watchPool(name: string, fields: JsonObject): Watched[] {
  return Object.entries(fields).map(([field, value]) => {
    const subject = `the ${field} field of pool ${name}`
    const sentence = `${subject}, which differs`
    if (FIELDS_OF_PACE.includes(field)) return { subject, sentence, value: value || undefined, pools: [] }
    return { subject, sentence, value: value ?? undefined, pools: [name] }
  })
}

function watchDocument({ object, place }: Located, pools: Pool[], isMentioned: IsMentioned): Watched[] {
  const { kind, metadata, spec, status: _status, ...rest } = object
  const [labels, annotations] = [fieldsOf(metadata).labels, fieldsOf(metadata).annotations].map((map) =>
    fieldsWhere(map, (key) => !BOOKKEEPING.test(key) || isMentioned(key)),
  )
  const leftOut = FIELDS_LEFT_OUT.get(kind)
  const settings = fieldsWhere(spec, (key) => !leftOut?.includes(key))
  if (kind === 'MachineConfigPool') return watchPool(fullNameOf(object), { labels, annotations, ...settings })

  const isNamed = typeof kind === 'string' && identityOf(object).name !== undefined
  const subject = isNamed ? `${kind} ${fullNameOf(object)}` : basename(place.file ?? '')
  const watched = {
    subject,
    sentence: `${subject}, which differs; ${ONLY_A_CLUSTER}`,
    pools: isIgnitionFile(place.file ?? '') ? [] : poolsReachedBy(object, pools),
  }
  if (leftOut) return [{ ...watched, value: settings }]
  // The labels of a Node choose its pool, and the rest of it is the cluster's to write.
  if (kind === 'Node' && (object.apiVersion ?? 'v1') === 'v1') return [{ ...watched, value: labels }]
  return [{ ...watched, value: isNamed ? { ...rest, spec, labels, annotations } : object }]
}

function watchMacs({ name, metadata }: Manifest<MachineConfig>): Watched {
  const subject = `the MAC addresses of host config ${name}`
  return { subject, sentence: `${subject}, which differ`, value: metadata.annotations?.[KEYS.macs], pools: [] }
}

function watchUnused({ name, metadata, value, digest }: Manifest<MachineConfig>, pools: Pool[]): Watched {
  const subject = `MachineConfig ${name}`
  const remedy = 'add its pool, or give --rerender if the pool names a rendered config'
  return {
    subject,
    sentence: `${subject}, which differs but is in no pool's config; ${remedy}`,
    value: value ? [metadata.labels?.[KEYS.role], value.spec] : digest,
    pools: poolsSelecting(metadata.labels, pools),
  }
}

function usedNames({ snapshot, poolNames }: Catalog): string[] {
  const recipes = [...poolNames].flatMap((pool) => snapshot?.recipeFor(pool).value ?? [])
  return recipes.flatMap(({ parts }) => parts.map(({ name }) => name))
}

/** An empty value can mean something, as in a label, but an empty section does not. */
const digestsOf = (group: Watched[] = []): string[] =>
  group
    .flatMap(({ value }) => (value === undefined || isDeepStrictEqual(value, {}) ? [] : digestOf(canonical(value))))
    .toSorted()

/** Each input that differs in a way that the compared configs do not show. */
export function otherChanges(old: FileInputs, next: FileInputs): OtherChange[] {
  if (!old.documents || !next.documents) return []
  const catalogs = [old.catalog, next.catalog]
  const used = new Set(catalogs.flatMap(usedNames))
  const pools = catalogs.flatMap(({ snapshot }) => snapshot?.pools ?? []).flatMap(({ value }) => value ?? [])
  // Without a pool there is no config to add a host's to.
  const isCompared = ({ name, metadata }: Manifest<MachineConfig>): boolean =>
    isHostConfig(metadata) ? pools.length > 0 : used.has(name)

  const isMentioned = mentionsIn([...old.documents, ...next.documents])
  // A pool that only one side has is shown as that.
  const isWatched = ({ object }: Located): boolean =>
    object.kind === 'MachineConfigPool'
      ? catalogs.every(({ poolNames }) => poolNames.has(fullNameOf(object)))
      : canShapeNodes(object) || isMentionedData(object, isMentioned)

  function watchedIn({ catalog: { snapshot }, documents = [] }: FileInputs): Map<string, Watched[]> {
    const written = (snapshot?.machineConfigs ?? []).filter(({ metadata }) => !isRendered(metadata))
    const assumed = (snapshot?.pools ?? [])
      .filter(isBuiltIn)
      .map(({ value }) => fromApi({ kind: 'MachineConfigPool', ...value }))
    const files = new Set(snapshot?.machineConfigs.map(({ place }) => withoutExtension(place.file)))
    // Butane reaches a cluster only through its output.
    const sources = documents.filter(
      ({ place: { file = '' } }) => !isButaneFile(file) || !files.has(withoutExtension(file)),
    )
    const watched = [
      ...written.filter((manifest) => !isCompared(manifest)).map((manifest) => watchUnused(manifest, pools)),
      ...written.filter(({ metadata }) => isHostConfig(metadata)).map(watchMacs),
      ...[...sources, ...assumed].filter(isWatched).flatMap((located) => watchDocument(located, pools, isMentioned)),
    ]
    return groupBy(watched, ({ sentence }) => sentence)
  }

  const [before, after] = [watchedIn(old), watchedIn(next)]
  return [...new Set([...before.keys(), ...after.keys()])].flatMap((sentence) => {
    if (isDeepStrictEqual(digestsOf(before.get(sentence)), digestsOf(after.get(sentence)))) return []
    const both = [...(before.get(sentence) ?? []), ...(after.get(sentence) ?? [])]
    const mayReboot = (pool: string): boolean => both.some((watched) => watched.pools?.includes(pool) ?? true)
    return [{ subject: both[0]?.subject ?? '', sentence, mayReboot }]
  })
}
