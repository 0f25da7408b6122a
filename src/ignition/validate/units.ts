import type { Unit3 } from '../../../schemas/ignition3.js'
import type { TranslationContext } from '../context.js'
import { originOf } from '../origin.js'
import { checkLength, LONGEST_PATH } from './values.js'

export const SYSTEMD_ENDINGS = [
  '.service',
  '.socket',
  '.device',
  '.mount',
  '.automount',
  '.swap',
  '.target',
  '.path',
  '.timer',
  '.snapshot',
  '.slice',
  '.scope',
]
export const NETWORKD_ENDINGS = ['.link', '.netdev', '.network']
const DROPIN_ENDINGS = ['.conf']

function checkName(file: { name: string }, endings: string[], context: TranslationContext): void {
  const place = originOf(file, 'name')
  if (!endings.some((ending) => file.name.endsWith(ending))) context.invalid(place, `must end in ${endings.join(', ')}`)
  checkLength(file.name, LONGEST_PATH, place, context)
}

export function validateUnitNames(units: Unit3[] | undefined, endings: string[], context: TranslationContext): void {
  for (const unit of units ?? []) {
    checkName(unit, endings, context)
    for (const dropin of unit.dropins ?? []) checkName(dropin, DROPIN_ENDINGS, context)
  }
}
