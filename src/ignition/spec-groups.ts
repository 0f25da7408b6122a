import type { Spec } from '../../schemas/spec.js'
import { isSpec2 } from '../core/specs.js'
import { fieldOf, isBlank } from './config.js'
import { featuresOf, specHas, type Feature } from './features.js'
import type { Model } from './model.js'
import { hasSpecialBits, specAppliesSpecialBits } from './modes.js'
import { visitSections } from './sections.js'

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
