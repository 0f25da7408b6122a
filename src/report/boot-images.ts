// Whether boot images are too old for an upgrade.
import { titlesOf, type BootSource } from '../cluster/boot-sources.js'
import { finding, type Finding } from '../core/finding.js'
import { nameOf, type Release } from '../core/versions.js'
import { hasVersion, limitAbove, versionOf, type BootImage } from '../pointer/boot-image.js'
import type { Step } from '../retirement/capabilities.js'
import type { Situation } from './facts.js'
import { placeOf, showCommand, withEffect } from './boot-sources.js'

/** The limit is that of the operator that runs when a step begins. Only the first step that has it is named. */
function tooOld(image: BootImage | undefined, { from }: Step, earlier: Release | undefined): string | undefined {
  const limit = image && !limitAbove(image, earlier) && limitAbove(image, from)
  if (!image || !limit || !from) return undefined
  return `its boot image is of ${versionOf(image)}, and an upgrade from ${nameOf(from)} needs one of ${limit} or later`
}

/** The operator judges only the version that it has on record. */
export function oldRecordedImageAt(step: Step, earlier: Release | undefined, { operator }: Situation): Finding[] {
  const message = tooOld(operator.bootImage?.image, step, earlier)
  const remedy =
    'Update the boot images of the MachineSets, and then record their version under spec.bootImageSkewEnforcement: oc edit machineconfiguration cluster'
  const place = { object: 'MachineConfiguration cluster', path: [] }
  return message ? [finding('warning', 'boot-image-too-old', message, place, remedy)] : []
}

/** What the name of its image suggests. */
export function oldNamedImageAt(
  step: Step,
  earlier: Release | undefined,
  source: BootSource,
  { operator }: Situation,
): Finding[] {
  const message = operator.bootImage?.mode !== 'None' && tooOld(source.image, step, earlier)
  const remedy = `${withEffect(source, 'Give it a current boot image.')} Its image is shown by: ${showCommand(source)}`
  return message ? [finding('warning', 'boot-image-too-old', message, placeOf(source), remedy)] : []
}

export function whyImagesAreUnchecked({ bootSources }: Situation): string | undefined {
  const unversioned = (bootSources?.sources ?? []).filter(({ image }) => image !== undefined && !hasVersion(image))
  return unversioned.length > 0 ? `the name of the image holds no version for ${titlesOf(unversioned)}` : undefined
}
