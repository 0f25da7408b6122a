// Which files of a pool differ when the objects that the operator renders do. Their contents are not rebuilt: a file
// differs if what it is made from does.
import { KEYS } from '../../schemas/kubernetes.js'
import { canonical, digestOf, type JsonObject, textOrNothing, valueAt } from '../core/json.js'
import { groupBy } from '../core/lists.js'
import { isAtLeast, parseRelease, type Release } from '../core/versions.js'
import {
  type FieldEffect,
  kindOf,
  KUBELET_CONF,
  NODE_SIZING,
  REGISTRIES_CONF,
  USER_CA_BUNDLE,
} from '../kubernetes/kinds.js'
import { fieldsOf, identityOf, type Located, titleOfObject } from '../kubernetes/objects.js'
import { traitsOf } from '../machineconfig/releases.js'
import { amountIn, kubeletConfIn, sizedResourcesIn } from './kubelet.js'
import { type KnownPool, poolSelectorOf, poolsSelectedBy, takesRole } from './reach.js'
import { registriesIn, textsOf } from './registries.js'

/** The objects of one side of a change. */
export interface OperatorInputs {
  objects: Located[]
  pools: KnownPool[]
  release?: Release
}

export interface FileChange {
  /** A path, or a setting of the rendered config. Undefined if it is not known. */
  target?: string
  /** The objects that cause it. */
  subjects: string[]
  /** False if it depends on what only a cluster has. */
  isSure: boolean
  /** For registries.conf, what the daemon compares before and after. */
  registries?: [JsonObject, JsonObject]
}

/** What one object gives to one file of a pool. */
interface Share {
  target: string
  located: Located
  digest: string
  isEmpty: boolean
  /** The pool whose generated MachineConfig holds it, for an object that selects pools. */
  through?: string
  isSure: boolean
}

const UNKNOWN_TARGET = ''

function withoutEmpty(value: unknown): unknown {
  if (value === null || value === '') return undefined
  if (typeof value !== 'object') return value
  if (Array.isArray(value)) return value.length > 0 ? value : undefined
  const entries = Object.entries(value).filter(([, inner]) => withoutEmpty(inner) !== undefined)
  return entries.length > 0 ? Object.fromEntries(entries) : undefined
}

function tlsProfileIn(profile: unknown): unknown {
  const { type, custom } = fieldsOf(profile)
  if (type === 'Custom') return custom
  return type === 'Intermediate' ? undefined : type
}

/** A Secret may have its values as plain text too. */
function secretDataIn({ data, stringData }: JsonObject): JsonObject {
  const encoded = Object.entries(fieldsOf(stringData)).map(([key, text]) => [
    key,
    Buffer.from(String(text)).toString('base64'),
  ])
  return { ...fieldsOf(data), ...(Object.fromEntries(encoded) as JsonObject) }
}

/** A field without the differences that do not reach the file. */
function valueOf({ field, changes, usual }: FieldEffect, object: JsonObject, release?: Release): unknown {
  const path = field.split('/')
  const value = valueAt(object, path)
  switch (path.at(-1)) {
    case 'kubeletConfig':
      return changes === NODE_SIZING ? sizedResourcesIn(value) : kubeletConfIn(value)
    case 'tlsSecurityProfile':
      return tlsProfileIn(value)
    case 'cgroupMode':
      return value === traitsOf(release).cgroupModes[0] ? undefined : value
    case 'logSizeMax':
    case 'overlaySize':
      return (amountIn(value) ?? value) || undefined
    case 'allowedRegistries':
    case 'blockedRegistries':
    case 'scopes':
      return changes === REGISTRIES_CONF ? value : [...new Set(textsOf(value))].sort()
    default:
      if (object.kind === 'Secret') return secretDataIn(object)
      return value === usual ? undefined : value
  }
}

/** The Proxy may name a second bundle of CAs. If the inputs lack the Proxy, any such ConfigMap may be that one. */
function trustedBundleEffect(object: JsonObject, objects: Located[]): { effects: FieldEffect[]; isSure: boolean } {
  const { name, namespace } = identityOf(object)
  const proxy = objects.find((other) => other.object.kind === 'Proxy')?.object
  const isNamed = !proxy || valueAt(proxy, ['spec', 'trustedCA', 'name']) === name
  const effects =
    namespace === 'openshift-config' && isNamed ? [{ field: 'data/ca-bundle.crt', changes: USER_CA_BUNDLE }] : []
  return { effects, isSure: proxy !== undefined }
}

export const mayBeTrustedBundle = (object: JsonObject): boolean =>
  object.kind === 'ConfigMap' &&
  identityOf(object).namespace === 'openshift-config' &&
  textOrNothing(valueAt(object, ['data', 'ca-bundle.crt'])) !== undefined

/** How an object with a selector reaches a pool, if it does. */
function selection(
  object: JsonObject,
  pool: string,
  { pools }: OperatorInputs,
): Pick<Share, 'through' | 'isSure'> | undefined {
  const selected = poolsSelectedBy(object, pools)
  const through = selected.includes(pool) ? pool : selected.find((role) => takesRole(pool, role, pools))
  if (through !== undefined) return { through, isSure: true }
  const mayHaveTheLabel = pools.some(({ value, isAssumed }) => isAssumed && takesRole(pool, value.metadata.name, pools))
  const selectsSomething = withoutEmpty(poolSelectorOf(object)) !== undefined
  return selected.length === 0 && selectsSomething && mayHaveTheLabel ? { through: pool, isSure: false } : undefined
}

function sharesOf(located: Located, pool: string, inputs: OperatorInputs): Share[] {
  const { object } = located
  const { release, pools, objects } = inputs
  const known = kindOf(object)?.effects
  const { effects, isSure } = known ? { effects: known, isSure: true } : trustedBundleEffect(object, objects)
  const isRead = ({ since }: FieldEffect): boolean =>
    !since || !release || isAtLeast(release, parseRelease(since) ?? release)
  const targetOf = ({ changes = UNKNOWN_TARGET }: FieldEffect): string =>
    changes.replace('NAMESPACE', identityOf(object).namespace ?? 'NAMESPACE')

  return [...groupBy(effects.filter(isRead), (effect) => `${targetOf(effect)} ${effect.pools}`).values()].flatMap(
    (group) => {
      const [first] = group
      if (!first) return []
      const values = Object.fromEntries(
        group.map((effect) => [effect.field, withoutEmpty(valueOf(effect, object, release))]),
      )
      const isEmpty = withoutEmpty(values) === undefined
      const share = { target: targetOf(first), located, digest: digestOf(canonical(values)), isEmpty, isSure }
      // A KubeletConfig with only the usual settings still replaces the kubelet.conf of an older one.
      const replacesAnyway = share.target === KUBELET_CONF && valueAt(object, ['spec', 'kubeletConfig']) !== undefined
      if (isEmpty && !replacesAnyway) return []
      if (first.pools === undefined) return [share]
      const ofWorker = takesRole(pool, 'worker', pools) ? { through: 'worker', isSure } : undefined
      const reach = first.pools === 'selected' ? selection(object, pool, inputs) : ofWorker
      // The operator generates a kubelet.conf for every custom pool, which wins if worker's is merged first.
      const isHidden = share.target === KUBELET_CONF && reach?.through !== pool && traitsOf(release).mergesWorkerFirst
      if (!reach || isHidden) return []
      return [first.pools === 'selected' ? { ...share, ...reach } : share]
    },
  )
}

const suffixOf = ({ located }: Share): number | undefined => {
  const suffix = valueAt(located.object, ['metadata', 'annotations', KEYS.nameSuffix])
  return typeof suffix === 'string' ? Number(suffix) : undefined
}

/**
 * Of the objects that select a pool, one gives the whole file: one for the pool itself before one for worker, and then
 * the one that was created last. These are the ones that it may be.
 */
function possibleWinners(rivals: Share[], pool: string, isNew: (share: Share) => boolean): Share[] {
  const prefer = (shares: Share[], test: (share: Share) => boolean): Share[] =>
    shares.some(test) ? shares.filter(test) : shares
  const candidates = prefer(
    prefer(rivals, ({ through }) => through === pool),
    isNew,
  )
  const suffixes = candidates.map(suffixOf)
  if (suffixes.includes(undefined)) return candidates
  return candidates.filter((share) => suffixOf(share) === Math.max(...suffixes.map(Number)))
}

const titleOf = ({ located }: Share): string => titleOfObject(located.object)
const keyOf = (share: Share): string => `${titleOf(share)} ${share.digest}`
const contentOf = ({ isEmpty, digest }: Share): string => (isEmpty ? '' : digest)
const contentsOf = (shares: Share[]): string[] => [...new Set(shares.map(contentOf))].sort()

function changeOf(target: string, before: Share[], after: Share[], pool: string): FileChange | undefined {
  const differing = [
    ...before.filter((share) => !after.map(keyOf).includes(keyOf(share))),
    ...after.filter((share) => !before.map(keyOf).includes(keyOf(share))),
  ]
  const change = { target: target || undefined, subjects: [...new Set(differing.map(titleOf))] }
  const isSure = target !== UNKNOWN_TARGET && differing.some((share) => share.isSure)
  if (differing.length === 0) return undefined

  if (target === REGISTRIES_CONF) {
    // With the first of these objects, the operator writes the file anew.
    const confOf = (shares: Share[]): JsonObject => ({
      isGenerated: shares.length > 0,
      registry: registriesIn(shares.map(({ located }) => located)),
    })
    const [old, next] = [confOf(before), confOf(after)]
    return digestOf(old) === digestOf(next) ? undefined : { ...change, isSure, registries: [old, next] }
  }
  const [oldCommon, newCommon] = [before, after].map((shares) =>
    contentsOf(shares.filter(({ through }) => !through)).join(),
  )
  if (oldCommon !== newCommon) return { ...change, isSure }

  const isNew = (share: Share): boolean => !before.map(titleOf).includes(titleOf(share))
  const [oldWinners = [], newWinners = []] = [before, after].map((shares) => {
    const rivals = shares.filter(({ through }) => through)
    return rivals.length > 0 ? contentsOf(possibleWinners(rivals, pool, isNew)) : ['']
  })
  if (oldWinners.join() === newWinners.join()) return undefined
  return { ...change, isSure: isSure && !oldWinners.some((content) => newWinners.includes(content)) }
}

export function changedFiles(old: OperatorInputs, next: OperatorInputs, pool: string): FileChange[] {
  const byTarget = (inputs: OperatorInputs): Map<string, Share[]> =>
    groupBy(
      inputs.objects.flatMap((located) => sharesOf(located, pool, inputs)),
      ({ target }) => target,
    )
  const [before, after] = [byTarget(old), byTarget(next)]
  return [...new Set([...before.keys(), ...after.keys()])].flatMap(
    (target) => changeOf(target, before.get(target) ?? [], after.get(target) ?? [], pool) ?? [],
  )
}
