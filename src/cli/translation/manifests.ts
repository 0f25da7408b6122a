import { isDeepStrictEqual } from 'node:util'
import type { Spec } from '../../../schemas/spec.js'
import { finding, type Finding } from '../../core/finding.js'
import { valueAt } from '../../core/json.js'
import type { Release } from '../../core/release.js'
import type { InputDocument } from '../../documents/read.js'
import type { Edit } from '../../documents/edit.js'
import type { TranslationOptions } from '../../ignition/context.js'
import { migrateMachineConfig } from '../../machineconfig/migrate.js'
import { toMachineConfig } from '../../machineconfig/objects.js'
import type { Located } from '../../sources/located.js'
import { unwrap } from '../../sources/wrapped.js'

// What both forms of `translate` do to the MachineConfigs of a file.

export interface Target {
  to: Spec
  options: TranslationOptions
  /** The OpenShift release whose operator must accept a MachineConfig, if it is known. */
  release?: Release
}

export interface Outcome {
  edits: Edit[]
  findings: Finding[]
}

export const CONFIG_PATH = ['spec', 'config']

/** The object if it is a MachineConfig, or those inside a Template, a policy or a ConfigMap. */
export function machineConfigsIn(located: Located): { found: Located[]; findings: Finding[] } {
  if (located.object.kind === 'MachineConfig') return { found: [located], findings: [] }
  const { objects, findings } = unwrap(located)
  const inner = objects.filter(({ object }) => object.kind === 'MachineConfig')
  return { found: inner.map((one) => ({ ...one, within: [...located.within, ...one.within] })), findings }
}

export function migrateObject({ object, place, within }: Located, document: InputDocument, target: Target): Outcome {
  const manifest = toMachineConfig(object, place)
  if (!manifest.ok) return { edits: [], findings: manifest.findings }
  const path = [...within, ...CONFIG_PATH]
  if (!isDeepStrictEqual(valueAt(document.value, path), valueAt(object, CONFIG_PATH))) {
    const message = 'is written as text or with parameters inside another object, so it cannot be rewritten there'
    const remedy = 'Copy the MachineConfig to a file of its own, translate that, and put the result back.'
    return { edits: [], findings: [finding('error', 'unreadable', message, manifest.value.place, remedy)] }
  }
  const migrated = migrateMachineConfig(manifest.value, target.to, target.options, target.release)
  if (!migrated.ok) return { edits: [], findings: migrated.findings }
  const { config, findings } = migrated.value
  return { edits: config ? [{ path, value: config }] : [], findings }
}
