import type { z } from 'zod'
import { check } from '../../schemas/check.js'
import { below, finding, isError, type Finding, type Place } from '../../schemas/finding.js'
import { canonical, isObject, type JsonObject } from '../../schemas/json.js'
import {
  API_VERSION,
  controllerConfig,
  KEYS,
  machineConfig,
  machineConfigSpec,
  metadata,
  pool,
  type ControllerConfig,
  type MachineConfig,
  type Metadata,
  type Pool,
} from '../../schemas/kubernetes.js'
import { digestOf } from '../digest.js'
import type { Manifest } from './snapshot.js'

// What the API server and kubectl add. It says nothing of the machine, and the last applied copy repeats every secret.
const BOOKKEEPING = ['managedFields', 'creationTimestamp', 'generation', 'resourceVersion', 'selfLink', 'uid']
const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration'

const without = (object: JsonObject, keys: string[]): JsonObject =>
  Object.fromEntries(
    Object.entries(object).filter(
      ([key, value]) => !keys.includes(key) && !(isObject(value) && Object.keys(value).length === 0),
    ),
  )

function tidy(raw: JsonObject): JsonObject {
  const object = canonical(raw) as JsonObject
  if (!isObject(object.metadata)) return object
  const { annotations } = object.metadata
  return {
    ...object,
    metadata: without(
      { ...object.metadata, ...(isObject(annotations) && { annotations: without(annotations, [LAST_APPLIED]) }) },
      BOOKKEEPING,
    ),
  }
}

/** An object whose name and labels cannot be read is just findings: nothing says which pools it belongs to. */
function toManifest<Schema extends z.ZodType>(
  kind: string,
  schema: Schema,
  object: JsonObject,
  at: Place,
  more: (place: Place) => Finding[] = () => [],
): Manifest<z.output<Schema>> | Finding[] {
  const identity = check(metadata, object.metadata, below({ ...at, object: kind }, 'metadata'))
  if (!identity.value) return identity.findings
  const place = { ...at, object: `${kind} ${identity.value.name}` }
  const checked = check(schema, object, place)
  const findings = [...checked.findings, ...more(place)]
  const value = findings.some(isError) ? undefined : checked.value
  return { name: identity.value.name, metadata: identity.value, place, findings, value, digest: digestOf(object) }
}

function unknownFields(section: unknown, known: string[], place: Place): Finding[] {
  return Object.keys(isObject(section) ? section : {})
    .filter((key) => !known.includes(key))
    .map((key) => {
      const meant = known.find((name) => name.toLowerCase() === key.toLowerCase())
      // The API server would drop it and the Go bootstrap server would use it.
      if (meant)
        return finding('error', 'invalid-field', 'has the wrong letter case', below(place, key), `Write ${meant}.`)
      const remedy = ['ignition', 'storage', 'systemd', 'passwd', 'config'].includes(key)
        ? 'Check the indentation: Ignition fields belong under spec.config.'
        : undefined
      return finding(
        'warning',
        'ignored-field',
        'is not a field of a MachineConfig, so it changes nothing on the node',
        below(place, key),
        remedy,
      )
    })
}

export function toMachineConfig(raw: JsonObject, at: Place): Manifest<MachineConfig> | Finding[] {
  const object = tidy({ ...raw, apiVersion: raw.apiVersion ?? API_VERSION, kind: 'MachineConfig' })
  const manifest = toManifest('MachineConfig', machineConfig, object, at, (place) => [
    ...unknownFields(object, [...Object.keys(machineConfig.shape), 'status'], place),
    ...unknownFields(object.spec, Object.keys(machineConfigSpec.shape), below(place, 'spec')),
  ])
  // The whole object goes to the node, with the fields that the schema does not know.
  return Array.isArray(manifest) || !manifest.value ? manifest : { ...manifest, value: object as MachineConfig }
}

export const toPool = (raw: JsonObject, at: Place): Manifest<Pool> | Finding[] =>
  toManifest('MachineConfigPool', pool, tidy(raw), at)

export const toControllerConfig = (raw: JsonObject, at: Place): Manifest<ControllerConfig> | Finding[] =>
  toManifest('ControllerConfig', controllerConfig, tidy(raw), at)

const isRendered = ({ name, ownerReferences }: Metadata): boolean =>
  name.startsWith('rendered-') || (ownerReferences ?? []).some(({ kind }) => kind === 'MachineConfigPool')

export const isGenerated = ({ annotations }: Metadata): boolean => Boolean(annotations?.[KEYS.generated])

/** Written by an admin, not by the operator. */
export const isAuthored = (meta: Metadata): boolean => !isRendered(meta) && !isGenerated(meta)
