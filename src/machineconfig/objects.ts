import {
  API_VERSION,
  controllerConfig,
  KEYS,
  machineConfig,
  machineConfigSpec,
  pool,
  type ControllerConfig,
  type MachineConfig,
  type Metadata,
  type Pool,
} from '../../schemas/kubernetes.js'
import { below, finding, type Finding, type Place } from '../core/finding.js'
import { isObject, type JsonObject } from '../core/json.js'
import { ok, type Result } from '../core/result.js'
import { tidy, toManifest, type Manifest } from '../kubernetes/manifest.js'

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

export function toMachineConfig(raw: JsonObject, at: Place): Result<Manifest<MachineConfig>> {
  const object = tidy({ ...raw, apiVersion: raw.apiVersion ?? API_VERSION, kind: 'MachineConfig' })
  const manifest = toManifest('MachineConfig', machineConfig, object, at, (place) => [
    ...unknownFields(object, [...Object.keys(machineConfig.shape), 'status'], place),
    ...unknownFields(object.spec, Object.keys(machineConfigSpec.shape), below(place, 'spec')),
  ])
  if (!manifest.ok || !manifest.value.value) return manifest
  // The whole object goes to the node, with the fields that the schema does not know.
  return ok({ ...manifest.value, value: object as MachineConfig })
}

export const toPool = (raw: JsonObject, at: Place): Result<Manifest<Pool>> =>
  toManifest('MachineConfigPool', pool, tidy(raw), at)

export const toControllerConfig = (raw: JsonObject, at: Place): Result<Manifest<ControllerConfig>> =>
  toManifest('ControllerConfig', controllerConfig, tidy(raw), at)

const isRendered = ({ name, ownerReferences }: Metadata): boolean =>
  name.startsWith('rendered-') || (ownerReferences ?? []).some(({ kind }) => kind === 'MachineConfigPool')

export const isGenerated = ({ annotations }: Metadata): boolean => Boolean(annotations?.[KEYS.generated])

/** Written by an admin, not by the operator. */
export const isAuthored = (meta: Metadata): boolean => !isRendered(meta) && !isGenerated(meta)

export const CONTROL_PLANE = ['master', 'arbiter']

export const isControlPlane = (pool: string): boolean => CONTROL_PLANE.includes(pool)
