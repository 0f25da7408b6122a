import type { Spec } from '../../schemas/spec.js'
import { below, type Finding, type Place } from '../core/finding.js'
import { isObject, type JsonObject } from '../core/json.js'
import { isSpec2 } from '../core/versions.js'
import type { Edit } from '../documents/edit.js'
import { readDocument } from '../documents/read.js'
import { decodeText } from '../documents/text.js'
import { type Config, isConfig2 } from '../ignition/config.js'
import type { TranslationContext } from '../ignition/context.js'
import { readJsonConfig } from '../ignition/read.js'
import { translateConfig } from '../ignition/translate.js'
import { fieldsOf } from '../kubernetes/objects.js'

// A MachineSet's user-data Secret holds the pointer config that its machines boot with.

/** The API server lays the first over the second, which is in base64. */
const SECTIONS = ['stringData', 'data'] as const
type Section = (typeof SECTIONS)[number]

function userDataIn(secret: JsonObject, section: Section): string | undefined {
  const fields = secret[section]
  return isObject(fields) && typeof fields.userData === 'string' ? fields.userData : undefined
}

export const isUserDataSecret = (object: JsonObject): boolean =>
  object.kind === 'Secret' && SECTIONS.some((section) => userDataIn(object, section) !== undefined)

const decoded = (stored: string, section: Section): string =>
  section === 'data' ? (decodeText(Buffer.from(stored, 'base64')) ?? '') : stored

/** The pointer config of a file, which is either that config or a user-data Secret. */
export function pointerIn(bytes: Buffer, file: string): Buffer {
  const secret = fieldsOf(readDocument(bytes, file).value?.value)
  const [json] = SECTIONS.flatMap((section) => {
    const stored = secret.kind === 'Secret' ? userDataIn(secret, section) : undefined
    return stored === undefined ? [] : [decoded(stored, section)]
  })
  return json === undefined ? bytes : Buffer.from(json)
}

/** `lint` finds what would end the boot of a valid config. */
type Goal = { to: Spec; lint: (config: Config, to: Spec) => Finding[] }

function translatePointer(
  json: string,
  place: Place,
  { to, lint }: Goal,
  context: TranslationContext,
): string | undefined {
  if (!json.trimStart().startsWith('{')) {
    context.add(
      'error',
      'unreadable',
      place,
      'is not an Ignition config',
      'Give the user-data Secret of an RHCOS pool.',
    )
    return undefined
  }
  const pointer = readJsonConfig(json, place, context)
  const translated = pointer && translateConfig(pointer, to, context)
  if (translated && context.errorCount === 0) context.findings.push(...lint(pointer, to))
  if (translated && isConfig2(pointer) !== isSpec2(to)) {
    const message = `only a boot image that reads spec ${to} can use this pointer config`
    const remedy = 'Change the boot image of each MachineSet that uses this Secret together with it.'
    context.add('note', 'depends-on-image', place, message, remedy)
  }
  return translated && JSON.stringify(translated)
}

/** The edits, from the Secret's top, that translate its pointer config. */
export function translateUserData(secret: JsonObject, at: Place, goal: Goal, context: TranslationContext): Edit[] {
  const name = isObject(secret.metadata) ? secret.metadata.name : undefined
  const place = { ...at, object: typeof name === 'string' ? `Secret ${name}` : 'Secret' }
  return SECTIONS.flatMap((section) => {
    const stored = userDataIn(secret, section)
    if (stored === undefined) return []
    const path = [section, 'userData']
    const json = decoded(stored, section)
    const translated = translatePointer(json, below(place, ...path), goal, context)
    if (translated === undefined) return []
    return [{ path, value: section === 'data' ? Buffer.from(translated).toString('base64') : translated }]
  })
}
