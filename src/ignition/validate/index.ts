import { account } from '../../../schemas/ignition-shared.js'
import type { Config2 } from '../../../schemas/ignition2.js'
import { isObject, type JsonObject } from '../../core/json.js'
import { isConfig2, type Config } from '../config.js'
import { hasIdentity, identityOf, sharedWith } from '../identity.js'
import type { Job } from '../job.js'
import { originOf } from '../origin.js'
import { validateDisks } from './disks.js'
import { validateLuks } from './luks.js'
import { validateNodes } from './nodes.js'
import { validateResources } from './resources.js'
import { validateUnits } from './units.js'

function rejectRepeats(section: JsonObject, job: Job): void {
  const seen = new Map<string, Set<unknown>>()
  for (const [key, value] of Object.entries(section)) {
    if (isObject(value)) rejectRepeats(value, job)
    if (!Array.isArray(value)) continue
    const scope = sharedWith(key).join()
    const identities = seen.get(scope) ?? new Set()
    seen.set(scope, identities)
    for (const [index, entry] of value.entries()) {
      if (isObject(entry)) rejectRepeats(entry, job)
      const identity = identityOf(key, entry)
      if (hasIdentity(key) && identities.has(identity)) {
        job.invalid(
          isObject(entry) ? originOf(entry) : originOf(section, key, index),
          'repeats an earlier entry, which spec 3 forbids',
          'Keep one of them.',
        )
      }
      identities.add(identity)
    }
  }
}

function validateUsers2(config: Config2, job: Job): void {
  for (const user of config.passwd?.users ?? []) {
    if (!user.create) continue
    for (const [key, value] of Object.entries(user)) {
      const isSet = Array.isArray(value) ? value.length > 0 : Boolean(value) || value === 0
      if (isSet && key in account)
        job.invalid(originOf(user, key), 'cannot stand beside create', 'Move the fields of create to the user.')
    }
  }
}

/** Adds what `ignition-validate` would find in a config of the right shape. */
export function validate(config: Config, job: Job): void {
  validateResources(config, job)
  validateDisks(config, job)
  validateNodes(config, job)
  validateUnits(config, job)
  for (const entry of [...(config.passwd?.users ?? []), ...(config.passwd?.groups ?? [])]) {
    if (!entry.name)
      job.suspect(originOf(entry, 'name'), 'is missing, so the boot will fail', 'Give a name, such as core.')
  }
  if (isConfig2(config)) {
    validateUsers2(config, job)
  } else {
    for (const luks of config.storage?.luks ?? []) validateLuks(luks, job)
    rejectRepeats(config, job)
  }
}
