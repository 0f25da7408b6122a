import type { Unit3 } from '../../schemas/ignition3.js'
import type { TranslationContext } from './context.js'
import { originOf } from './origin.js'

const INSTANCE_NAME = /@[^.]/

/** Settings that are copied between the majors although the two act on them differently. */
export function noteUnitDifferences(unit: Unit3, context: TranslationContext): void {
  const note = (key: string, message: string): void => context.dependsOnImage(originOf(unit, key), message, unit.name)
  if (unit.enabled === false) {
    note('enabled', "spec 3 removes a disabled unit's links and spec 2 does not; exact when the image has none")
  }
  if (unit.mask === false) {
    note('mask', 'spec 3 unmasks a unit with mask: false and spec 2 does not; exact when the image does not mask it')
  }
  if (unit.enabled && INSTANCE_NAME.test(unit.name)) {
    note(
      'enabled',
      'spec 3 enables an instance through its template, and spec 2 by its whole name; ' +
        'exact when the instance has a unit file of its own',
    )
  }
}
