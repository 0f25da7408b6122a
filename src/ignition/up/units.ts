import type { Unit2 } from '../../../schemas/ignition2.js'
import type { Unit3 } from '../../../schemas/ignition3.js'
import { groupBy } from '../config.js'
import type { TranslationContext } from '../context.js'
import { originOf, overlay } from '../origin.js'
import { noteUnitDifferences } from '../unit-notes.js'

/** One unit from all the entries with its name, which spec 2 applies in turn. */
function fold(entries: Unit2[], context: TranslationContext): Unit3 {
  const dropins = new Map<string, { name: string }>()
  let folded: Unit3 | undefined
  for (const { enable, ...unit } of entries) {
    if (folded) context.changed(originOf(unit), 'folded into the earlier entry for this unit')
    for (const dropin of unit.dropins ?? []) {
      if (dropin.contents) dropins.set(dropin.name, dropin)
      else context.changed(originOf(dropin), 'left out, since spec 2 skips an empty drop-in')
    }
    const given = {
      ...unit,
      contents: unit.contents || undefined,
      // Each setting adds a preset line, and systemd takes the first.
      enabled: folded?.enabled === undefined ? enable || unit.enabled : undefined,
      // `mask: false` does nothing in spec 2, but unmasks in spec 3.
      mask: unit.mask || undefined,
    }
    // Later contents replace the link that masks a unit.
    if (folded && unit.contents) folded = { ...folded, mask: undefined }
    folded = folded ? overlay([folded, given]) : given
  }
  return { name: '', ...folded, dropins: [...dropins.values()] }
}

export function upUnits(units: Unit2[], context: TranslationContext): Unit3[] {
  const byName = groupBy(units, ({ name }) => name)
  const folded = [...byName.values()].map((entries) => fold(entries, context))
  for (const unit of folded) noteUnitDifferences(unit, context)
  return folded
}
