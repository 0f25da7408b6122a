// An input can change without changing any config that is compared. That must not pass for "no difference".
import { basename } from 'node:path'
import { isDeepStrictEqual } from 'node:util'
import { controllerConfig, KEYS, type MachineConfig, machineConfigSpec } from '../../schemas/kubernetes.js'
import { canonical, digestOf, isObject, type JsonObject, textOrNothing, valueAt } from '../core/json.js'
import { groupBy } from '../core/lists.js'
import { kindOf } from '../kubernetes/kinds.js'
import type { Manifest } from '../kubernetes/manifest.js'
import { fieldsOf, fromApi, fullNameOf, identityOf, type Located, titleOfObject } from '../kubernetes/objects.js'
import { selects } from '../kubernetes/selector.js'
import { isHostConfig, isRendered } from '../machineconfig/objects.js'
import { mayBeTrustedBundle } from '../operator/files.js'
import { type KnownPool, labelsOf, rolesNamedBy, takesRole } from '../operator/reach.js'
import { isUserDataSecret } from '../pointer/user-data.js'
import type { Catalog } from '../render/catalog.js'
import { isButaneFile, isIgnitionFile } from '../sources/input-file.js'
import { isBuiltIn, knownPoolsOf } from '../sources/snapshot.js'
import { mentionsWanted } from '../sources/wrapped.js'

export interface FileInputs {
  catalog: Catalog
  /** Every document, whatever its kind. Undefined for a cluster, whose rendered configs show the effect of all. */
  documents?: Located[]
}

export interface OtherChange {
  /** What differs, such as `PerformanceProfile fast`. */
  subject: string
  sentence: string
  /** The roles whose running nodes it can reach, if not all. */
  roles?: string[]
  /** It is sure to reboot them. */
  isUpgrade?: boolean
}

export interface OtherChanges {
  changes: OtherChange[]
  /** The objects that differ, and that the Machine Config Operator does not read. */
  unread: string[]
}

/** The part of an input that is compared, and what to say if it differs. */
interface Watched extends OtherChange {
  value: unknown
}

/** Labels and annotations that tools keep for themselves. */
const BOOKKEEPING =
  /^((app|config|kubectl)\.kubernetes\.io|argocd\.argoproj\.io|(meta\.)?helm\.sh|[\w.]+\.fluxcd\.io|machine-config-server)\//
/** The fields of `spec` whose effect is in the compared configs, or that only the operator writes. */
const FIELDS_LEFT_OUT = new Map<unknown, string[]>([
  ['MachineConfig', Object.keys(machineConfigSpec.shape)],
  ['ControllerConfig', Object.keys(controllerConfig.shape.spec.unwrap().shape)],
  ['MachineConfigPool', ['configuration']],
])
/** These fields of a pool change no node themselves. */
const HARMLESS_FIELDS = ['paused', 'maxUnavailable', 'annotations', 'pinnedImageSets']
/** They describe other kinds, with examples. */
const DESCRIBING_KINDS: unknown[] = ['CustomResourceDefinition', 'ClusterServiceVersion']
const ONLY_A_CLUSTER = 'only a cluster can tell its effect on nodes'

/** Whether a value holds an object that could change a node, as a ManifestWork or a Job's script may. */
function embedsNodeObject(value: unknown): boolean {
  if (typeof value === 'string') return mentionsWanted(value)
  if (typeof value !== 'object' || value === null) return false
  const isWhole = isObject(value) && typeof value.apiVersion === 'string' && ('spec' in value || 'metadata' in value)
  const role = isWhole ? kindOf(value)?.role : undefined
  return ['manifest', 'rendered', 'indirect'].includes(role ?? '') || Object.values(value).some(embedsNodeObject)
}

/** Whether an object can matter to a node. Any other is only counted. */
export function isCompared({ object, provenance }: Located): boolean {
  const { kind, spec, status: _status, metadata: _metadata, ...rest } = object
  const known = kindOf(object)
  if (known?.role === 'indirect') return known.onlyIf?.test(JSON.stringify(spec ?? rest)) ?? true
  if (known?.role === 'state') return kind === 'Node' || kind === 'ClusterVersion'
  if (known?.role ?? provenance?.isRemainder ?? typeof kind !== 'string') return true
  if (kind === 'Kustomization') return spec === undefined
  if (isUserDataSecret(object) || mayBeTrustedBundle(object)) return true
  return !DESCRIBING_KINDS.includes(kind) && embedsNodeObject([spec, ...Object.values(rest)])
}

const withoutExtension = (file = ''): string => file.replace(/\.\w+$/, '')

const fieldsWhere = (value: unknown, isKept: (key: string) => boolean): JsonObject =>
  Object.fromEntries(Object.entries(fieldsOf(value)).filter(([key]) => isKept(key)))

const withoutBookkeeping = (map: unknown): JsonObject => fieldsWhere(map, (key) => !BOOKKEEPING.test(key))

function watchPool(name: string, fields: JsonObject): Watched[] {
  return Object.entries(fields).map(([field, value]) => {
    const subject = `the ${field} field of pool ${name}`
    const sentence = `${subject}, which differs`
    if (HARMLESS_FIELDS.includes(field)) return { subject, sentence, value: value || undefined, roles: [] }
    return { subject, sentence, value: value ?? undefined, roles: [name] }
  })
}

/** Its channel and its other fields leave the nodes alone. */
function watchUpgrade(object: JsonObject): Watched {
  const { version, image } = fieldsOf(valueAt(object, ['spec', 'desiredUpdate']))
  const target = textOrNothing(version)
  const subject = target ? `the upgrade to ${target}` : 'an upgrade'
  const sentence = `${titleOfObject(object)}, whose change is an upgrade`
  return { subject, sentence, value: target ?? image, isUpgrade: true }
}

/** What is compared of an object, whatever it is. */
function substanceOf({ metadata, status: _status, ...rest }: JsonObject): JsonObject {
  const { labels, annotations } = fieldsOf(metadata)
  return { ...rest, labels: withoutBookkeeping(labels), annotations: withoutBookkeeping(annotations) }
}

function watchDocument({ object, place }: Located, pools: KnownPool[]): Watched[] {
  const { kind, spec } = object
  const { role } = kindOf(object) ?? {}
  const { labels, annotations, ...contents } = substanceOf(object)
  const leftOut = FIELDS_LEFT_OUT.get(kind)
  const settings = fieldsWhere(spec, (key) => !leftOut?.includes(key))
  if (role === 'rendered' || mayBeTrustedBundle(object)) return []
  if (kind === 'ClusterVersion') return [watchUpgrade(object)]
  if (kind === 'MachineConfigPool') {
    const name = fullNameOf(object)
    return watchPool(name, {
      labels: { ...labelsOf({ metadata: { name } }), ...fieldsOf(labels) },
      annotations,
      ...settings,
    })
  }

  const isNamed = typeof kind === 'string' && identityOf(object).name !== undefined
  const subject = isNamed ? titleOfObject(object) : basename(place.file ?? '')
  const isForNewNodes = role === 'new-nodes' || isUserDataSecret(object) || isIgnitionFile(place.file ?? '')
  const watched = {
    subject,
    sentence: `${subject}, which differs; ${ONLY_A_CLUSTER}`,
    roles: isForNewNodes ? [] : undefined,
  }
  if (leftOut) return [{ ...watched, value: settings }]
  // The labels of a Node choose its pool, and the rest of it is the cluster's to write.
  if (role === 'state') return [{ ...watched, value: labels }]
  if (role === 'indirect')
    return [{ ...watched, value: { ...contents, annotations }, roles: rolesNamedBy(object, pools) }]
  return [{ ...watched, value: isNamed ? contents : object }]
}

function watchMacs({ name, metadata }: Manifest<MachineConfig>): Watched {
  const subject = `the MAC addresses of host config ${name}`
  return { subject, sentence: `${subject}, which differ`, value: metadata.annotations?.[KEYS.macs], roles: [] }
}

function watchUnused({ name, metadata, value, digest }: Manifest<MachineConfig>, pools: KnownPool[]): Watched {
  const subject = `MachineConfig ${name}`
  const remedy = 'add its pool, or give --rerender if the pool names a rendered config'
  const selecting = pools.filter(
    (pool) => !pool.isAssumed && selects(pool.value.spec?.machineConfigSelector, metadata.labels),
  )
  return {
    subject,
    sentence: `${subject}, which differs but is in no pool's config; ${remedy}`,
    value: value ? [metadata.labels?.[KEYS.role], value.spec] : digest,
    roles: selecting.map((pool) => pool.value.metadata.name),
  }
}

function usedNames({ snapshot, poolNames }: Catalog): string[] {
  const recipes = [...poolNames].flatMap((pool) => snapshot?.recipeFor(pool).value ?? [])
  return recipes.flatMap(({ parts }) => parts.map(({ name }) => name))
}

/** The keys under which two sides hold different values. An empty value can mean something, but an empty section does not. */
function differingKeys(before: Map<string, { value: unknown }[]>, after: Map<string, { value: unknown }[]>): string[] {
  const digestsOf = (group: { value: unknown }[] = []): string[] =>
    group
      .flatMap(({ value }) => (value === undefined || isDeepStrictEqual(value, {}) ? [] : digestOf(canonical(value))))
      .toSorted()
  return [...new Set([...before.keys(), ...after.keys()])].filter(
    (key) => !isDeepStrictEqual(digestsOf(before.get(key)), digestsOf(after.get(key))),
  )
}

function unreadIn({ documents = [] }: FileInputs): Map<string, { value: unknown }[]> {
  const unread = documents.filter((located) => !isCompared(located) && kindOf(located.object)?.role !== 'state')
  return groupBy(
    unread.map(({ object }) => ({ title: titleOfObject(object), value: substanceOf(object) })),
    ({ title }) => title,
  )
}

/** Each input that differs in a way that neither the compared configs nor the operator's files show. */
export function otherChanges(old: FileInputs, next: FileInputs): OtherChanges {
  if (!old.documents || !next.documents) return { changes: [], unread: [] }
  const catalogs = [old.catalog, next.catalog]
  const used = new Set(catalogs.flatMap(usedNames))
  const given = catalogs.flatMap(({ snapshot }) => snapshot?.pools ?? [])
  const pools = knownPoolsOf(given)
  // Without a pool there is no config to add a host's to.
  const isInAConfig = ({ name, metadata }: Manifest<MachineConfig>): boolean =>
    isHostConfig(metadata) ? given.length > 0 : used.has(name)
  // A pool that only one side has is shown as that.
  const isWatched = (located: Located): boolean =>
    located.object.kind === 'MachineConfigPool'
      ? catalogs.every(({ poolNames }) => poolNames.has(fullNameOf(located.object)))
      : isCompared(located)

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
      ...written.filter((manifest) => !isInAConfig(manifest)).map((manifest) => watchUnused(manifest, pools)),
      ...written.filter(({ metadata }) => isHostConfig(metadata)).map(watchMacs),
      ...[...sources, ...assumed].filter(isWatched).flatMap((located) => watchDocument(located, pools)),
    ]
    return groupBy(watched, ({ sentence }) => sentence)
  }

  const [before, after] = [watchedIn(old), watchedIn(next)]
  const changes = differingKeys(before, after).flatMap((sentence): OtherChange[] => {
    const [was = [], is = []] = [before.get(sentence), after.get(sentence)]
    const both = [...is, ...was]
    const { subject = '', isUpgrade } = both[0] ?? {}
    const names = (side: Watched[]): boolean => side.some(({ value }) => value !== undefined)
    // Without a target the cluster stays as it is, and a first target may be the release that it runs already.
    if (isUpgrade) return names(is) ? [{ subject, sentence, isUpgrade: names(was) }] : []
    return [
      {
        subject,
        sentence,
        roles: both.every(({ roles }) => roles) ? both.flatMap(({ roles = [] }) => roles) : undefined,
      },
    ]
  })
  return { changes, unread: differingKeys(unreadIn(old), unreadIn(next)) }
}

export const reaches = ({ roles }: OtherChange, pool: string, pools: KnownPool[]): boolean =>
  roles?.some((role) => takesRole(pool, role, pools)) ?? true
