import { account } from '../../../schemas/ignition-shared.js'
import type { Config2, User2 } from '../../../schemas/ignition2.js'
import type { Config3 } from '../../../schemas/ignition3.js'
import { isObject, type JsonObject } from '../../core/json.js'
import { isBlank, isConfig2, visitSections, type Config } from '../config.js'
import type { TranslationContext } from '../context.js'
import { resourcesOf } from '../features.js'
import { hasIdentity, entryIdentityOf, sharedWith } from '../merge.js'
import type { Model } from '../model.js'
import { originOf } from '../origin.js'
import { validateDisks2, validateDisks3 } from './disks.js'
import { validateEntries2, validateEntries3 } from './entries.js'
import {
  checkInlineData,
  requireSources,
  validateContents,
  validateResources2,
  validateResources3,
} from './resources.js'
import { NETWORKD_ENDINGS, SYSTEMD_ENDINGS, validateUnitNames } from './units.js'

function rejectRepeatsIn(section: JsonObject, context: TranslationContext): void {
  const seenByScope = new Map<string, Set<unknown>>()
  for (const key of Object.keys(section)) {
    const list = section[key]
    if (!Array.isArray(list) || !hasIdentity(key)) continue
    const scope = sharedWith(key).join()
    const seen = seenByScope.get(scope) ?? new Set()
    seenByScope.set(scope, seen)
    for (const [index, entry] of list.entries()) {
      const identity = entryIdentityOf(key, entry)
      if (seen.has(identity)) {
        const place = isObject(entry) ? originOf(entry) : originOf(section, key, index)
        context.invalid(place, 'repeats an earlier entry, which spec 3 forbids', 'Keep one of them.')
      }
      seen.add(identity)
    }
  }
}

function rejectFieldsBesideCreate(user: User2, context: TranslationContext): void {
  if (!user.create) return
  for (const [key, value] of Object.entries(user)) {
    const isSet = !isBlank(value) && value !== '' && value !== false
    if (isSet && key in account) {
      context.invalid(originOf(user, key), 'cannot stand beside create', 'Move the fields of create to the user.')
    }
  }
}

function checkAccountNames({ users = [], groups = [] }: Model['passwd'] = {}, context: TranslationContext): void {
  for (const entry of [...users, ...groups].filter(({ name }) => !name)) {
    context.suspect(originOf(entry, 'name'), 'is missing, so the boot will fail', 'Give a name, such as core.')
  }
}

function validateSpec2(config: Config2, context: TranslationContext): void {
  const { storage = {}, systemd, networkd, passwd } = config
  validateResources2(config, context)
  validateDisks2(storage, context)
  validateEntries2(storage, context)
  validateUnitNames(systemd?.units, SYSTEMD_ENDINGS, context)
  validateUnitNames(networkd?.units, NETWORKD_ENDINGS, context)
  checkAccountNames(passwd, context)
  for (const user of passwd?.users ?? []) rejectFieldsBesideCreate(user, context)
}

/** What holds for a config of any spec 3, and for a model. */
function validateDescription(config: Config3 | Model, context: TranslationContext): void {
  const { storage = {}, systemd, passwd } = config
  validateResources3(config, context)
  validateDisks3(storage, context)
  validateEntries3(storage, systemd?.units ?? [], context)
  validateUnitNames(systemd?.units, SYSTEMD_ENDINGS, context)
  checkAccountNames(passwd, context)
  visitSections(config, (section) => rejectRepeatsIn(section, context))
}

function validateSpec3(config: Config3, context: TranslationContext): void {
  validateDescription(config, context)
  if (config.ignition.version !== '3.0.0') requireSources(config.ignition.config?.merge, context)
  // In a model, an empty value is how a header of spec 2 is kept.
  for (const header of resourcesOf(config).flatMap(({ httpHeaders = [] }) => httpHeaders)) {
    if (header.value === '') context.invalid(originOf(header, 'value'), 'cannot be empty in spec 3')
  }
}

/** All but the checks of file data and unit text, which cost the most and which translation cannot make fail. */
export function validateStructure(config: Config, context: TranslationContext): void {
  if (isConfig2(config)) validateSpec2(config, context)
  else validateSpec3(config, context)
}

/** Adds what `ignition-validate` would find in a config of the right shape, and inline data that would end the boot. */
export function validate(config: Config, context: TranslationContext): void {
  validateStructure(config, context)
  validateContents(config, context)
}

/** Valid configs can merge into an invalid one. */
export function validateMerged(model: Model, context: TranslationContext): void {
  validateDescription(model, context)
  checkInlineData(model, context)
}
