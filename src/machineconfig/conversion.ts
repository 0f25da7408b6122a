import type { Config2 } from '../../schemas/ignition2.js'
import type { Place } from '../core/finding.js'
import { originOf } from '../ignition/origin.js'

// The operator converts every MachineConfig to spec 3 before it merges them.

export interface ConversionRefusal {
  place: Place
  what: string
  remedy: string
}

const MIGRATE = 'Migrate the MachineConfig with `translate --to 3.2 --write`.'

export function conversionRefusals(config: Config2): ConversionRefusal[] {
  return (config.passwd?.users ?? [])
    .filter(({ name }) => name !== 'core')
    .map((user) => ({ place: originOf(user, 'name'), what: `a user other than core (${user.name})`, remedy: MIGRATE }))
}
