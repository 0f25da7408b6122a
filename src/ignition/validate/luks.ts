import type { Luks } from '../../../schemas/ignition3.js'
import type { TranslationContext } from '../context.js'
import { originOf } from '../origin.js'
import { checkResource } from './resources.js'
import { checkLength, checkPath, isHttp } from './values.js'

function isJson(text: string): boolean {
  try {
    JSON.parse(text)
    return true
  } catch {
    return false
  }
}

export function validateLuks(luks: Luks, context: TranslationContext): void {
  if (luks.name.includes('/')) context.invalid(originOf(luks, 'name'), 'cannot hold a slash')
  checkPath(luks.device, true, originOf(luks, 'device'), context)
  checkLength(luks.label, 47, originOf(luks, 'label'), context)
  checkResource(luks.keyFile, false, context)

  const { custom, tang = [], tpm2, threshold } = luks.clevis ?? {}
  const hasPins = tang.length > 0 || Boolean(tpm2) || Boolean(threshold)
  if (custom && (custom.pin || custom.config || custom.needsNetwork)) {
    for (const key of ['pin', 'config'] as const) if (!custom[key]) context.invalid(originOf(custom, key), 'is missing')
  }
  if (custom?.pin && hasPins)
    context.invalid(originOf(luks, 'clevis'), 'custom cannot stand beside tang, tpm2 or threshold')
  if (luks.cex?.enabled && (hasPins || custom?.pin || luks.keyFile?.source))
    context.invalid(originOf(luks, 'cex'), 'cannot stand beside clevis or keyFile')
  for (const server of tang) {
    if (!isHttp(server.url)) context.invalid(originOf(server, 'url'), 'must be an http or https URL')
    if (!server.thumbprint) context.invalid(originOf(server, 'thumbprint'), 'is missing')
    if (server.advertisement && !isJson(server.advertisement))
      context.invalid(originOf(server, 'advertisement'), 'is not valid JSON')
  }
}
