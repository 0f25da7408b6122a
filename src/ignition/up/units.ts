import type { Unit2 } from '../../../schemas/ignition2.js'
import type { Unit3 } from '../../../schemas/ignition3.js'
import type { Job } from '../job.js'
import { originOf } from '../origin.js'
import { noteUnitDifferences } from '../unit-notes.js'

function apply(earlier: Unit3 | undefined, { enable, ...unit }: Unit2, job: Job): Unit3 {
  if (earlier) job.changed(originOf(unit), 'folded into the earlier entry for this unit')
  const dropins = new Map(earlier?.dropins?.map((dropin) => [dropin.name, dropin]))
  for (const dropin of unit.dropins ?? []) {
    if (dropin.contents) dropins.set(dropin.name, dropin)
    else job.changed(originOf(dropin), 'left out, since spec 2 skips an empty drop-in')
  }
  return {
    ...unit,
    contents: unit.contents || earlier?.contents,
    dropins: [...dropins.values()],
    // Each setting adds a preset line, and systemd takes the first.
    enabled: earlier?.enabled ?? (enable || unit.enabled),
    // Later contents replace the link that masks a unit. `mask: false` does nothing in spec 2, but unmasks in spec 3.
    mask: unit.mask || (unit.contents ? undefined : earlier?.mask),
  }
}

export function upUnits(units: Unit2[], job: Job): Unit3[] {
  const byName = new Map<string, Unit3>()
  for (const unit of units) byName.set(unit.name, apply(byName.get(unit.name), unit, job))
  for (const unit of byName.values()) noteUnitDifferences(unit, job)
  return [...byName.values()]
}
