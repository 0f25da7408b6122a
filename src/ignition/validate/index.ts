import { account } from '../../../schemas/ignition-shared.js'
import type { Config2 } from '../../../schemas/ignition2.js'
import { isObject, type JsonObject } from '../../core/json.js'
import { isConfig2, type Config } from '../config.js'
import type { TranslationContext } from '../context.js'
import { hasIdentity, identityOf, sharedWith } from '../identity.js'
import { originOf } from '../origin.js'
import { validateDisks } from './disks.js'
import { validateLuks } from './luks.js'
import { validateNodes } from './nodes.js'
import { validateResources } from './resources.js'
import { validateUnits } from './units.js'

function rejectRepeats(section: JsonObject, context: TranslationContext): void {
  const seen = new Map<string, Set<unknown>>()
  for (const [key, value] of Object.entries(section)) {
    if (isObject(value)) rejectRepeats(value, context)
    if (!Array.isArray(value)) continue
    const scope = sharedWith(key).join()
    const identities = seen.get(scope) ?? new Set()
    seen.set(scope, identities)
    for (const [index, entry] of value.entries()) {
      if (isObject(entry)) rejectRepeats(entry, context)
      const identity = identityOf(key, entry)
      if (hasIdentity(key) && identities.has(identity)) {
        context.invalid(
          isObject(entry) ? originOf(entry) : originOf(section, key, index),
          'repeats an earlier entry, which spec 3 forbids',
          'Keep one of them.',
        )
      }
      identities.add(identity)
    }
  }
}

function validateUsers2(config: Config2, context: TranslationContext): void {
  for (const user of config.passwd?.users ?? []) {
    if (!user.create) continue
    for (const [key, value] of Object.entries(user)) {
      const isSet = Array.isArray(value) ? value.length > 0 : Boolean(value) || value === 0
      if (isSet && key in account)
        context.invalid(originOf(user, key), 'cannot stand beside create', 'Move the fields of create to the user.')
    }
  }
}

/** Adds what `ignition-validate` would find in a config of the right shape. */
export function validate(config: Config, context: TranslationContext): void {
  validateResources(config, context)
  validateDisks(config, context)
  validateNodes(config, context)
  validateUnits(config, context)
  for (const entry of [...(config.passwd?.users ?? []), ...(config.passwd?.groups ?? [])]) {
    if (!entry.name)
      context.suspect(originOf(entry, 'name'), 'is missing, so the boot will fail', 'Give a name, such as core.')
  }
  if (isConfig2(config)) {
    validateUsers2(config, context)
  } else {
    for (const luks of config.storage?.luks ?? []) validateLuks(luks, context)
    rejectRepeats(config, context)
  }
}
