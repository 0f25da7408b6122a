import type { Unit2 } from '../../../schemas/ignition2.js'
import { isConfig2, type Config } from '../config.js'
import type { TranslationContext } from '../context.js'
import { originOf } from '../origin.js'
import { checkLength, LONGEST_PATH } from './values.js'

const SYSTEMD_TYPES = [
  'service',
  'socket',
  'device',
  'mount',
  'automount',
  'swap',
  'target',
  'path',
  'timer',
  'snapshot',
  'slice',
  'scope',
]
const NETWORKD_TYPES = ['link', 'netdev', 'network']
const LONGEST_LINE = 2047

/** The number of the first line that is not a section, a setting, a comment or a continuation. */
function firstMalformedLine(lines: string[]): number | undefined {
  let inSection = false
  let continued = false
  let openedAt: number | undefined
  for (const [index, whole] of lines.entries()) {
    // Before the first section, Ignition skips whatever is not a section or a comment.
    const line: string = inSection ? whole.replace(/^\p{White_Space}*/u, '') : whole.replace(/^[^[#;]*/, '')
    if (openedAt || (!continued && line.startsWith('['))) {
      // Ignition reads a section's name up to the next ], even on a later line.
      const end = whole.indexOf(']', openedAt ? 0 : whole.indexOf('['))
      if (end >= 0 && whole.slice(end + 1).trim()) return index + 1
      openedAt = end < 0 ? (openedAt ?? index + 1) : undefined
      inSection = true
    } else {
      if (!continued && !/^($|[#;]|[^\r=]*=)/.test(line)) return index + 1
      continued = (continued || line !== '') && whole.endsWith('\\')
    }
  }
  return openedAt
}

function checkUnitFile(file: { name: string; contents?: string }, types: string[], context: TranslationContext): void {
  if (!types.some((type) => file.name.endsWith(`.${type}`)))
    context.invalid(originOf(file, 'name'), `must end in .${types.join(', .')}`)
  checkLength(file.name, LONGEST_PATH, originOf(file, 'name'), context)
  if (!file.contents) return
  const place = originOf(file, 'contents')
  const lines = file.contents.split('\n')
  const malformed = firstMalformedLine(lines)
  if (malformed) context.invalid(place, `line ${malformed} of the unit is not a [Section], a Key=value or a comment`)
  const long = lines.findIndex((line) => Buffer.byteLength(line) > LONGEST_LINE)
  if (long < 0) return
  // Ignition sees a long line only while its read buffer holds enough of it, which is certain only near the start.
  const certain = lines.slice(0, long).join('\n').length < LONGEST_LINE
  context[certain ? 'invalid' : 'suspect'](
    place,
    `line ${long + 1} of the unit is longer than ${LONGEST_LINE} bytes`,
    'Break it with a backslash.',
  )
}

function checkUnit(unit: Unit2, types: string[], context: TranslationContext): void {
  checkUnitFile(unit, types, context)
  for (const dropin of unit.dropins ?? []) checkUnitFile(dropin, ['conf'], context)
  if ((unit.enabled || unit.enable) && unit.contents && !/^[ \t]*\[Install\]/m.test(unit.contents)) {
    context.suspect(
      originOf(unit, 'contents'),
      'has no [Install] section, so enabling the unit does nothing',
      'Add one, with WantedBy=.',
    )
  }
}

export function validateUnits(config: Config, context: TranslationContext): void {
  for (const unit of config.systemd?.units ?? []) checkUnit(unit, SYSTEMD_TYPES, context)
  if (isConfig2(config)) for (const unit of config.networkd?.units ?? []) checkUnit(unit, NETWORKD_TYPES, context)
}
