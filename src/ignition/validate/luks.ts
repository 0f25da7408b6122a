import type { Item } from '../../../schemas/ignition-shared.js'
import type { Luks } from '../../../schemas/ignition3.js'
import type { TranslationContext } from '../context.js'
import { originOf } from '../origin.js'
import { checkResource3 } from './resources.js'
import { checkCleanPath, checkLength, isHttp } from './values.js'

const LONGEST_LABEL = 47

type Clevis = NonNullable<Luks['clevis']>

function isJson(text: string): boolean {
  try {
    JSON.parse(text)
    return true
  } catch {
    return false
  }
}

const hasStandardPins = ({ tang = [], tpm2, threshold }: Clevis): boolean =>
  tang.length > 0 || Boolean(tpm2 || threshold)

function checkTang(server: Item<Clevis['tang']>, context: TranslationContext): void {
  if (!isHttp(server.url)) context.invalid(originOf(server, 'url'), 'must be an http or https URL')
  if (!server.thumbprint) context.invalid(originOf(server, 'thumbprint'), 'is missing')
  if (server.advertisement && !isJson(server.advertisement)) {
    context.invalid(originOf(server, 'advertisement'), 'is not valid JSON')
  }
}

function checkClevis(clevis: Clevis, context: TranslationContext): void {
  const { custom, tang = [] } = clevis
  if (custom && (custom.pin || custom.config || custom.needsNetwork)) {
    if (!custom.pin) context.invalid(originOf(custom, 'pin'), 'is missing')
    if (!custom.config) context.invalid(originOf(custom, 'config'), 'is missing')
  }
  if (custom?.pin && hasStandardPins(clevis)) {
    context.invalid(originOf(clevis), 'custom cannot stand beside tang, tpm2 or threshold')
  }
  for (const server of tang) checkTang(server, context)
}

export function validateLuks(luks: Luks, context: TranslationContext): void {
  const { name, device, label, keyFile, clevis = {}, cex } = luks
  if (name.includes('/')) context.invalid(originOf(luks, 'name'), 'cannot hold a slash')
  checkCleanPath(device, originOf(luks, 'device'), context)
  checkLength(label, LONGEST_LABEL, originOf(luks, 'label'), context)
  checkResource3(keyFile, context)
  checkClevis(clevis, context)
  const hasOtherKey = hasStandardPins(clevis) || Boolean(clevis.custom?.pin || keyFile?.source)
  if (cex?.enabled && hasOtherKey) context.invalid(originOf(luks, 'cex'), 'cannot stand beside clevis or keyFile')
}
