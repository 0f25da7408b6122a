import type { ReadableSpec, Spec } from '../../schemas/spec.js'
import { isOlder } from '../core/specs.js'
import type { TranslationContext } from './context.js'
import { SPECIAL_BITS_SINCE } from './features.js'
import type { Model, ModelDirectory } from './model.js'
import { originOf } from './origin.js'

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
