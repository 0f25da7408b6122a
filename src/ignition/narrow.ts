import type { Resource } from '../../schemas/ignition-shared.js'
import type { Spec } from '../../schemas/spec.js'
import type { JsonObject } from '../core/json.js'
import { isSpec2 } from '../core/versions.js'
import { type Config, fieldOf, isBlank, mapSections, visitSections } from './config.js'
import type { TranslationContext } from './context.js'
import { type Feature, featuresOf, isIdle, lackedBy, nearestWith, RESOURCES, specHas } from './features.js'
import { inlineBytes, isDataUrl, sha512, unpacksTooFar, withBytes } from './inline.js'
import { hasSpecialBits, type Model, specAppliesSpecialBits } from './model.js'
import { originOf } from './origin.js'

/** Pools share the resources of the MachineConfigs that they share, so each is unpacked and held only once. */
const unpackedResources = new WeakMap<Resource, { unpacked: Resource; bytes: number }>()

/** Stands in for a resource whose data has an error, so that the error is not also reported as a refusal. */
const withoutChecks = (resource: Resource): Resource => ({
  ...resource,
  compression: undefined,
  verification: undefined,
})

function unpacked(resource: Resource, context: TranslationContext): Resource {
  const known = unpackedResources.get(resource)
  if (known) {
    context.unpackBudget.bytes -= known.bytes
    if (context.unpackBudget.bytes < 0) context.findings.push(unpacksTooFar(resource))
    return known.unpacked
  }
  const bytes = inlineBytes(resource, context)
  if (!bytes) return withoutChecks(resource)
  const unpacked = withBytes(resource, bytes)
  unpackedResources.set(resource, { unpacked, bytes: bytes.length })
  return unpacked
}

function rehashed(resource: Resource, context: TranslationContext): Resource {
  const bytes = inlineBytes(resource, context)
  return bytes ? { ...resource, verification: sha512(bytes) } : withoutChecks(resource)
}

/** Inline data can be unpacked and hashed again here, where the target could not do it at boot. */
function fitInlineData(resource: Resource, field: string, to: Spec, context: TranslationContext): Resource {
  if (!isDataUrl(resource.source)) return resource
  const targetUnpacks = !isSpec2(to) && !lackedBy(to, `${field}.compression`, 'gzip')
  const mustUnpack = resource.compression === 'gzip' && !targetUnpacks
  const mustRehash = lackedBy(to, `${field}.verification.hash`, resource.verification?.hash) !== undefined
  if (mustUnpack) context.changed(originOf(resource), 'unpacked the gzip')
  if (mustRehash) context.changed(originOf(resource), 'checked the sha256 and wrote a sha512')
  if (mustUnpack) return unpacked(resource, context)
  return mustRehash ? rehashed(resource, context) : resource
}

function refuseHeadersWithoutValues({ httpHeaders = [] }: Resource, to: Spec, context: TranslationContext): void {
  const inexpressible = isSpec2(to) ? undefined : ''
  for (const header of httpHeaders.filter(({ value }) => value === inexpressible)) {
    context.refuse(
      originOf(header),
      "a header without a value is sent empty in spec 2, and removes a parent's header in spec 3",
      'Give the header a value, or remove it.',
    )
  }
}

function withoutLackedFields(section: JsonObject, parent: string, to: Spec, context: TranslationContext): JsonObject {
  let kept = section
  for (const key of Object.keys(section)) {
    const value = section[key]
    const lacked = value === undefined ? undefined : lackedBy(to, fieldOf(parent, key), value)
    if (!lacked) continue
    kept = { ...kept, [key]: undefined }
    if (isIdle(lacked, value)) continue
    context.refuseLacking(originOf(section, key), {
      to,
      what: lacked.values?.name ?? 'this field',
      needs: nearestWith(lacked, to),
      remedy: lacked.advice?.(key, value),
    })
  }
  return kept
}

/** Leaves only what spec `to` has. The rest is expressed another way, refused, or dropped if it asks for nothing. */
export function narrow<C extends Config>(config: C, to: Spec, context: TranslationContext): C {
  return mapSections(config, (section, field) => {
    if (!RESOURCES.includes(field)) return withoutLackedFields(section, field, to, context)
    refuseHeadersWithoutValues(section, to, context)
    return withoutLackedFields(fitInlineData(section, field, to, context), field, to, context)
  })
}

function featuresUsedBy(model: Model): Feature[] {
  const used = new Set<Feature>()
  visitSections(model, (section, parent) => {
    for (const key of Object.keys(section)) {
      if (section[key] === undefined) continue
      for (const feature of featuresOf(fieldOf(parent, key), section[key])) used.add(feature)
    }
  })
  return [...used]
}

/** Disks and child configs have rules of their own for single specs, beyond the table of features. */
const dependsOnExactSpec = ({ ignition, storage = {} }: Model): boolean =>
  ![ignition.config, storage.disks, storage.raid, storage.luks, storage.filesystems].every((part) => isBlank(part))

/**
 * Names a group for each spec, such that either all specs of a group can express the model or none can. They are of one
 * major and have the same of the features that the model uses. An ordinary pool has one group in each major.
 */
export function specGroupsFor(model: Model): (spec: Spec) => string {
  if (dependsOnExactSpec(model)) return (spec) => spec
  const features = featuresUsedBy(model)
  const { directories = [], files = [] } = model.storage ?? {}
  const usesSpecialBits = [...directories, ...files].some(hasSpecialBits)
  return (spec) => {
    const hasFeatures = features.map((feature) => specHas(spec, feature))
    return [isSpec2(spec), usesSpecialBits && specAppliesSpecialBits(spec), ...hasFeatures].join()
  }
}
