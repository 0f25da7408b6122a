import type { Unit3 } from '../../schemas/ignition3.js'
import type { TranslationContext } from './context.js'
import { originOf } from './origin.js'

/** Settings that are copied between the majors although the two act on them differently. */
export function noteUnitDifferences(unit: Unit3, context: TranslationContext): void {
  for (const key of ['enabled', 'mask'] as const) {
    if (unit[key] === false)
      context.dependsOnImage(
        originOf(unit, key),
        "spec 3 removes the unit's existing links and spec 2 does not; exact when there are none",
      )
  }
  if (unit.enabled && /@[^.]/.test(unit.name)) {
    context.dependsOnImage(
      originOf(unit, 'enabled'),
      'spec 3 enables an instance through its template, and spec 2 by its whole name; exact when the instance has a unit file of its own',
    )
  }
}
