import type { Config2 } from '../../schemas/ignition2.js'
import type { Config3 } from '../../schemas/ignition3.js'
import { specOf } from './config.js'
import { readDisks } from './disks/model.js'
import type { Model, Steps } from './model.js'
import { withModeRules } from './modes.js'
import { mapSections } from './sections.js'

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
