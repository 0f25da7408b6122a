import * as z from 'zod'
import {
  API_VERSION,
  CONTROLLER_CONFIG_NAME,
  controllerConfig,
  type ControllerConfig,
  KEYS,
  machineConfig,
  type MachineConfig,
  machineConfigSpec,
  type Metadata,
  type Pool,
  pool,
} from '../../schemas/kubernetes.js'
import { checkSchema } from '../core/check-schema.js'
import { below, type Failure, failuresOf, type Finding, finding, ok, type Place, type Result } from '../core/finding.js'
import { digestOf, type JsonObject } from '../core/json.js'
import { type Manifest, manifestOf, toManifest } from '../kubernetes/manifest.js'
import { type ApiResource, fieldsOf } from '../kubernetes/objects.js'
import { refuseRedactions, withoutRedactions } from './redactions.js'

const IGNITION_SECTIONS = ['ignition', 'storage', 'systemd', 'passwd']
const OBJECT_FIELDS = [...Object.keys(machineConfig.shape), 'status']
const SPEC_FIELDS = Object.keys(machineConfigSpec.shape)
const CONTROLLER_FIELDS = Object.keys(controllerConfig.shape.spec.unwrap().shape)
const METADATA_FIELDS = ['name', 'labels', 'annotations']

function remedyForUnknown(key: string): string | undefined {
  if (IGNITION_SECTIONS.includes(key)) return 'Check the indentation: Ignition fields belong under spec.config.'
  if (SPEC_FIELDS.includes(key)) return `Check the indentation: ${key} belongs under spec.`
  if (METADATA_FIELDS.includes(key)) return `Check the indentation: ${key} belongs under metadata.`
  return undefined
}

function unknownField(key: string, known: string[], place: Place): Finding {
  const meant = known.find((name) => name.toLowerCase() === key.toLowerCase())
  // The API server would drop it and the Go bootstrap server would use it.
  if (meant) return finding('error', 'invalid-field', 'has the wrong letter case', place, `Write ${meant}.`)
  const message = 'is not a field of a MachineConfig, so it changes nothing on the node'
  return finding('warning', 'ignored-field', message, place, remedyForUnknown(key))
}

function unknownFields(section: unknown, known: string[], place: Place): Finding[] {
  const unknown = Object.keys(fieldsOf(section)).filter((key) => !known.includes(key))
  return unknown.map((key) => unknownField(key, known, below(place, key)))
}

// The whole object goes to the node, with the fields that the schema does not know.
const wholeMachineConfig = z.custom<MachineConfig>()

const asText = (value: unknown): string => (typeof value === 'string' ? value : JSON.stringify(value))

/** An object with the host label belongs to no pool, so a mistake in its metadata must stop only its host. */
function asBrokenHostConfig(raw: JsonObject, at: Place, failure: Failure): Result<Manifest<MachineConfig>> {
  const { name, labels, annotations } = fieldsOf(raw.metadata)
  const label = fieldsOf(labels)[KEYS.host]
  if (label === undefined) return failure
  const host = asText(label)
  const macs = [fieldsOf(annotations)[KEYS.macs] ?? []].flat().map(asText).join()
  const meta = {
    name: asText(name || `of host ${host}`),
    labels: { [KEYS.host]: host },
    annotations: { [KEYS.macs]: macs },
  }
  const place = { ...at, object: `MachineConfig ${meta.name}` }
  const findings = failure.findings.map((found) => ({
    ...found,
    object: place.object,
    remedy: found.path?.endsWith(KEYS.macs) ? 'Write one text in quotes, with commas between addresses.' : found.remedy,
  }))
  return ok({ name: meta.name, metadata: meta, place, findings, digest: digestOf(raw) })
}

const LIKE_A_HOST_KEY = /^machine-config-server\/(host|mac)/i

/** A host config whose label is null, misspelt or misplaced gets an empty one, so that its machine waits. */
function withHostLabel(metadata: unknown): unknown {
  const labels = fieldsOf(fieldsOf(metadata).labels)
  const annotations = fieldsOf(fieldsOf(metadata).annotations)
  const hasLikeKey = Object.keys({ ...labels, ...annotations }).some((key) => LIKE_A_HOST_KEY.test(key))
  const isForAHost = KEYS.host in labels || (hasLikeKey && !labels[KEYS.role])
  return isForAHost ? { ...fieldsOf(metadata), labels: { ...labels, [KEYS.host]: labels[KEYS.host] ?? '' } } : metadata
}

export function toMachineConfig(raw: JsonObject, at: Place): Result<Manifest<MachineConfig>> {
  const metadata = withHostLabel(raw.metadata)
  const typed = { ...raw, metadata, apiVersion: raw.apiVersion ?? API_VERSION, kind: 'MachineConfig' }
  const manifest = toManifest('MachineConfig', wholeMachineConfig, typed, at, (object, place) => [
    ...failuresOf([checkSchema(machineConfig, object, place)]),
    ...unknownFields(object, OBJECT_FIELDS, place),
    ...unknownFields(object.spec, SPEC_FIELDS, below(place, 'spec')),
    ...refuseRedactions(object, place),
  ])
  return manifest.ok ? manifest : asBrokenHostConfig(typed, at, manifest)
}

const toPool = (raw: JsonObject, at: Place): Result<Manifest<Pool>> => toManifest('MachineConfigPool', pool, raw, at)

function toControllerConfig(raw: JsonObject, at: Place): Result<Manifest<ControllerConfig>> {
  // Only the fields that are served matter, and a sanitizer redacts others too.
  const spec = fieldsOf(raw.spec)
  const served = { spec: Object.fromEntries(CONTROLLER_FIELDS.map((key) => [key, spec[key]])) }
  return toManifest('ControllerConfig', controllerConfig, withoutRedactions(raw), at, (_, place) =>
    refuseRedactions(served, place),
  )
}

const resourceOf = <T>(
  kind: string,
  read: (raw: JsonObject, at: Place) => Result<Manifest<T>>,
): ApiResource<Manifest<T>> => ({
  apiVersion: API_VERSION,
  kind,
  read: (located) => manifestOf(read, located),
})

export const POOLS = resourceOf('MachineConfigPool', toPool)
export const MACHINE_CONFIGS = resourceOf('MachineConfig', toMachineConfig)
export const CONTROLLER_CONFIGS = {
  ...resourceOf('ControllerConfig', toControllerConfig),
  name: CONTROLLER_CONFIG_NAME,
}

export const isRendered = ({ name, ownerReferences }: Metadata): boolean =>
  name.startsWith('rendered-') || (ownerReferences ?? []).some(({ kind }) => kind === 'MachineConfigPool')

export const isGenerated = ({ annotations }: Metadata): boolean => Boolean(annotations?.[KEYS.generated])

/** Written by an admin, not by the operator. */
export const isAuthored = (meta: Metadata): boolean => !isRendered(meta) && !isGenerated(meta)

/** For one machine. It is never part of a pool's config. */
export const isHostConfig = ({ labels }: Metadata): boolean => labels?.[KEYS.host] !== undefined

export const CONTROL_PLANE = ['master', 'arbiter']

export const isControlPlane = (pool: string): boolean => CONTROL_PLANE.includes(pool)

export const runsRhel10 = (pool: Pool | undefined): boolean => pool?.spec?.osImageStream?.name?.endsWith('-10') ?? false

/** The pool that a rendered config was made for. */
export function poolOfRendered({ name, ownerReferences = [] }: Metadata): string | undefined {
  const owner = ownerReferences.find(({ kind }) => kind === 'MachineConfigPool')
  return owner?.name ?? /^rendered-(.+)-[\da-z]+$/.exec(name)?.[1]
}
