import type { Resource } from '../../schemas/ignition-shared.js'
import type { ReadableSpec, Spec } from '../../schemas/spec.js'
import { finding, type Place } from '../core/finding.js'
import { isObject, type JsonObject } from '../core/json.js'
import { isOlder, isSpec2 } from '../core/specs.js'
import { fieldOf, SPECIAL_BITS, type Config } from './config.js'
import type { TranslationContext } from './context.js'
import { isDataUrl } from './data-url.js'
import { isIdle, lackedBy, nearestWith, NODES, RESOURCES, SPECIAL_BITS_SINCE } from './features.js'
import { inlineBytes, sha512, withBytes } from './inline.js'
import { originOf } from './origin.js'

function refuse(what: string, needs: ReadableSpec, place: Place, to: Spec, context: TranslationContext): void {
  const message = `spec ${to} does not have ${what}; it needs spec ${needs}`
  context.findings.push({
    ...finding('error', 'untranslatable', message, place, `Use spec ${needs}, or remove the field.`),
    needs,
  })
}

/** Inline data can be unpacked and hashed again here, where the target could not do it at boot. */
function fitResource(resource: Resource, field: string, to: Spec, context: TranslationContext): Resource {
  const mustUnpack =
    resource.compression === 'gzip' && (isSpec2(to) || lackedBy(to, `${field}.compression`, 'gzip') !== undefined)
  const mustRehash = lackedBy(to, `${field}.verification.hash`, resource.verification?.hash) !== undefined
  for (const header of resource.httpHeaders ?? []) {
    if (header.value === undefined && isSpec2(originOf(header).spec ?? to) !== isSpec2(to)) {
      context.refuse(
        originOf(header),
        "a header without a value is sent empty in spec 2, and removes a parent's header in spec 3",
        'Give the header a value, or remove it.',
      )
    }
  }
  if (!isDataUrl(resource.source) || !(mustUnpack || mustRehash)) return resource
  const bytes = inlineBytes(resource, context)
  if (!bytes) return { ...resource, compression: undefined, verification: undefined }
  context.changed(
    originOf(resource),
    [mustUnpack && 'unpacked the gzip', mustRehash && 'checked the sha256 and wrote a sha512']
      .filter(Boolean)
      .join(', and '),
  )
  return mustUnpack ? withBytes(resource, bytes) : { ...resource, verification: sha512(bytes) }
}

function fitMode(node: JsonObject, to: Spec, context: TranslationContext): JsonObject {
  if (typeof node.mode !== 'number' || !(node.mode & SPECIAL_BITS)) return node
  const origin = originOf(node, 'mode')
  const wereApplied = !isOlder(origin.spec ?? to, SPECIAL_BITS_SINCE)
  if (wereApplied === !isOlder(to, SPECIAL_BITS_SINCE)) return node
  if (wereApplied) refuse('setuid, setgid or sticky bits', SPECIAL_BITS_SINCE, origin, to, context)
  else context.changed(origin, `cleared the special bits, which spec ${origin.spec} ignores`)
  return { ...node, mode: node.mode & ~SPECIAL_BITS }
}

function narrowValue(value: unknown, parent: string, to: Spec, context: TranslationContext): unknown {
  if (Array.isArray(value)) return value.map((item) => narrowValue(item, parent, to, context))
  if (!isObject(value)) return value
  const section: JsonObject = {
    ...(RESOURCES.includes(parent)
      ? fitResource(value, parent, to, context)
      : NODES.includes(parent)
        ? fitMode(value, to, context)
        : value),
  }
  for (const [key, given] of Object.entries(section)) {
    const field = fieldOf(parent, key)
    const lacked = lackedBy(to, field, given)
    if (lacked && !isIdle(lacked, given))
      refuse(lacked.values?.name ?? 'this field', nearestWith(lacked, to), originOf(section, key), to, context)
    if (lacked) delete section[key]
    else section[key] = narrowValue(given, field, to, context)
  }
  return section
}

/** Leaves only what spec `to` has. The rest is said another way, dropped because it asks for nothing, or refused. */
export function narrow<C extends Config>(config: C, to: Spec, context: TranslationContext): C {
  const narrowed = narrowValue(config, '', to, context) as C
  return { ...narrowed, ignition: { ...narrowed.ignition, version: to } }
}
