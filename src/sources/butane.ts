// A Butane config is not applied. The MachineConfig that was made from it is.
import { type Finding, finding, type Place } from '../core/finding.js'
import { identityOf, type Located } from '../kubernetes/objects.js'

export const isButaneConfig = ({ object }: Located): boolean => 'variant' in object && !('kind' in object)

export const butaneFinding = (place: Place): Finding =>
  finding(
    'warning',
    'ignored-object',
    'this is a Butane config, which is not read',
    place,
    'Run it through butane to get a MachineConfig.',
  )

/** For each Butane config whose MachineConfig is missing from these objects. */
export function butaneFindings(objects: Located[]): Finding[] {
  const outputs = objects.filter(({ object }) => object.kind === 'MachineConfig')
  const names = new Set(outputs.flatMap(({ object }) => identityOf(object).name ?? []))
  return objects
    .filter((located) => isButaneConfig(located) && !names.has(identityOf(located.object).name ?? ''))
    .map(({ place }) => butaneFinding(place))
}
