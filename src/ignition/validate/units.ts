import type { Unit2 } from '../../../schemas/ignition2.js'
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

const LONGEST_LINE = 2047
const LEADING_SPACE = /^\p{White_Space}*/u
/** Before the first section, Ignition skips whatever is not a section or a comment. */
const PREAMBLE = /^[^[#;]*/
const BLANK_COMMENT_OR_SETTING = /^($|[#;]|[^\r=]*=)/
const INSTALL_SECTION = /^[ \t]*\[Install\]/m

/** The number of the first line that is not a section, a setting, a comment or a continuation. */
function firstMalformedLine(lines: string[]): number | undefined {
  let skipped = PREAMBLE
  let isContinued = false
  let unclosedSince: number | undefined
  for (const [index, whole] of lines.entries()) {
    const lineNumber = index + 1
    const line = whole.replace(skipped, '')
    if (unclosedSince || (!isContinued && line.startsWith('['))) {
      // Ignition reads a section's name up to the next ], even on a later line.
      const end = whole.indexOf(']', unclosedSince ? 0 : whole.indexOf('['))
      if (end >= 0 && whole.slice(end + 1).trim()) return lineNumber
      unclosedSince = end < 0 ? (unclosedSince ?? lineNumber) : undefined
      skipped = LEADING_SPACE
    } else {
      if (!isContinued && !BLANK_COMMENT_OR_SETTING.test(line)) return lineNumber
      isContinued = (isContinued || line !== '') && whole.endsWith('\\')
    }
  }
  return unclosedSince
}

function checkText(file: { contents?: string }, context: TranslationContext): void {
  if (!file.contents) return
  const place = originOf(file, 'contents')
  const lines = file.contents.split('\n')
  const malformed = firstMalformedLine(lines)
  if (malformed) context.invalid(place, `line ${malformed} of the unit is not a [Section], a Key=value or a comment`)

  const long = lines.findIndex((line) => Buffer.byteLength(line) > LONGEST_LINE)
  if (long < 0) return
  const message = `line ${long + 1} of the unit is longer than ${LONGEST_LINE} bytes`
  const remedy = 'Break it with a backslash.'
  // Ignition sees a long line only while its read buffer holds enough of it, which is certain only near the start.
  const isNearStart = lines.slice(0, long).join('\n').length < LONGEST_LINE
  if (isNearStart) context.invalid(place, message, remedy)
  else context.suspect(place, message, remedy)
}

export function checkUnitText(unit: Unit2, context: TranslationContext): void {
  for (const file of [unit, ...(unit.dropins ?? [])]) checkText(file, context)
  if ((unit.enabled || unit.enable) && unit.contents && !INSTALL_SECTION.test(unit.contents)) {
    const message = `${unit.name} has no [Install] section, so enabling it does nothing`
    context.suspect(originOf(unit, 'contents'), message, 'Add one, with WantedBy=.')
  }
}
