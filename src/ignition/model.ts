import type { Config2, Storage2 } from '../../schemas/ignition2.js'
import type { Config3, Directory3, File3, Storage3 } from '../../schemas/ignition3.js'
import type { ReadableSpec, Spec } from '../../schemas/spec.js'
import { isOlder } from '../core/versions.js'
import { mapSections, specOf } from './config.js'
import type { TranslationContext } from './context.js'
import { type ModelDisk, readDisks } from './disks/partitions.js'
import { SPECIAL_BITS_SINCE } from './features.js'
import { originOf } from './origin.js'

// The forms that the translator works on. Neither has a version: whatever a minor spec leaves unsaid or reads in its
// own way is spelled out in a field when the config is read, so configs of different minors can be merged.

interface ModeRules {
  /** Whether the setuid, setgid and sticky bits of `mode` take effect. It is set wherever `mode` is. */
  appliesSpecialBits?: boolean
}

export type ModelFile = File3 & ModeRules
export type ModelDirectory = Directory3 & ModeRules

export interface ModelStorage extends Omit<Storage3, 'disks' | 'directories' | 'files'> {
  disks?: ModelDisk[]
  directories?: ModelDirectory[]
  files?: ModelFile[]
}

/** A description of the machine, in the shape of the newest spec 3. Every spec can be written from it. */
export interface Model extends Omit<Config3, 'ignition' | 'storage'> {
  ignition: Omit<Config3['ignition'], 'version'>
  storage?: ModelStorage
}

/** A spec 2 config, which is a list of steps to take in order. `up` turns it into a model. */
export interface Steps extends Omit<Config2, 'ignition' | 'storage'> {
  ignition: Omit<Config2['ignition'], 'version'>
  storage?: Omit<Storage2, 'disks'> & { disks?: ModelDisk[] }
}

// Valid configs to the forms of model.ts. This is the last place that looks at the minor spec of the input.

export function modelOf(config: Config3): Model {
  const spec = specOf(config)
  const { version: _version, ...ignition } = config.ignition
  const disks = config.storage?.disks && readDisks(config.storage.disks, spec)
  return withModeRules({ ...config, ignition, storage: { ...config.storage, disks } }, spec)
}

/** Spec 2 sends a header without a value as an empty one. In spec 3, such a header removes the parent's. */
const withHeaderValues = (steps: Steps): Steps =>
  mapSections(steps, (section, field) =>
    field.endsWith('.httpHeaders') ? { ...section, value: section.value ?? '' } : section,
  )

export function stepsOf(config: Config2): Steps {
  const { version: _version, ...ignition } = config.ignition
  const disks = config.storage?.disks && readDisks(config.storage.disks, specOf(config))
  return withHeaderValues({ ...config, ignition, storage: { ...config.storage, disks } })
}

const SPECIAL_BITS = 0o7000

export const specAppliesSpecialBits = (spec: ReadableSpec): boolean => !isOlder(spec, SPECIAL_BITS_SINCE)

export const hasSpecialBits = ({ mode = 0 }: ModelDirectory): boolean => (mode & SPECIAL_BITS) !== 0

function mapModes(model: Model, rewrite: <Entry extends ModelDirectory>(entry: Entry) => Entry): Model {
  const { storage } = model
  return {
    ...model,
    storage: { ...storage, directories: storage?.directories?.map(rewrite), files: storage?.files?.map(rewrite) },
  }
}

/** Records beside each mode how the spec that it was written in reads it. */
export function withModeRules(model: Model, spec: ReadableSpec): Model {
  const appliesSpecialBits = specAppliesSpecialBits(spec)
  return mapModes(model, (entry) => (entry.mode === undefined ? entry : { ...entry, appliesSpecialBits }))
}

function modeIn(to: Spec, entry: ModelDirectory, context: TranslationContext): number | undefined {
  const { mode, appliesSpecialBits = false } = entry
  if (mode === undefined || !hasSpecialBits(entry) || appliesSpecialBits === specAppliesSpecialBits(to)) return mode
  const place = originOf(entry, 'mode')
  if (appliesSpecialBits) {
    context.refuseLacking(place, { to, what: 'setuid, setgid or sticky bits', needs: SPECIAL_BITS_SINCE })
  } else {
    context.changed(place, `cleared the special bits, which specs before ${SPECIAL_BITS_SINCE} ignore`)
  }
  return mode & ~SPECIAL_BITS
}

/** Gives each file and directory the mode that has the same effect in spec `to`. */
export const writeModes = (model: Model, to: Spec, context: TranslationContext): Model =>
  mapModes(model, (entry) =>
    entry.mode === undefined ? entry : { ...entry, mode: modeIn(to, entry, context), appliesSpecialBits: undefined },
  )
