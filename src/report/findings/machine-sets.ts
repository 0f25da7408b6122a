import { MACHINE_API_NAMESPACE } from '../../../schemas/kubernetes.js'
import { CODES } from '../../core/codes/index.js'
import { finding, type Finding, type Place } from '../../core/finding.js'
import { isSpec2 } from '../../core/specs.js'
import { isSpec2Off } from '../../retirement/capabilities.js'
import { spec2MachineSets, unknownMachineSets, type MachineSetFacts } from '../../retirement/machine-sets.js'
import { comesAt, retirementOf, type Step } from '../../retirement/schedule.js'
import type { Situation } from '../situation.js'

// MachineSets depend on the spec of their pointer config, even at zero replicas.

const placeOf = ({ name }: MachineSetFacts): Place => ({ object: `MachineSet ${name}`, path: [] })

const bootsFrom = ({ spec, secret }: MachineSetFacts): string =>
  `boots from a pointer config in spec ${spec} (Secret ${secret})`

function unknownPointer(machineSet: MachineSetFacts): Finding {
  const { secret, unknown, forbidden } = machineSet
  const inSecret = secret ? ` in Secret ${secret}` : ''
  const message = `the spec of its pointer config${inSecret} is unknown: ${unknown}`
  const remedy = forbidden
    ? `Add ${secret} to the resourceNames of this server's Role in ${MACHINE_API_NAMESPACE}.`
    : `Check the MachineSet and its user-data Secret in ${MACHINE_API_NAMESPACE}.`
  return finding('warning', 'machineset-unknown', message, placeOf(machineSet), remedy)
}

export function unknownMachineSetFindings({ machineSets }: Situation): Finding[] {
  if (!machineSets || !('unknown' in machineSets)) return unknownMachineSets(machineSets).map(unknownPointer)
  return [finding('note', 'machineset-unknown', `the MachineSets are not known: ${machineSets.unknown}`)]
}

export function spec2MachineSetFindings({ machineSets, capabilities, usage }: Situation): Finding[] {
  const canBoot = !isSpec2Off(capabilities) || usage.stockServerRuns
  return spec2MachineSets(machineSets).map((machineSet) => {
    const place = placeOf(machineSet)
    if (canBoot) return finding('note', 'spec2-machineset', bootsFrom(machineSet), place)
    const message = `${bootsFrom(machineSet)}, and the policy has retired spec 2, so its new machines cannot boot`
    return finding('warning', 'spec2-machineset', message, place)
  })
}

export function machineSetsRetiringAt(step: Step, { machineSets, capabilities, policy }: Situation): Finding[] {
  const retirement = capabilities
    .filter(({ spec, state }) => isSpec2(spec) && state !== 'off')
    .map(({ spec }) => retirementOf('serving', spec, policy))
    .find((candidate) => comesAt(candidate, step))
  if (!retirement) return []
  return spec2MachineSets(machineSets).map((machineSet) => {
    const message = `${bootsFrom(machineSet)}, and spec 2 retires in ${retirement.name}`
    const found = finding('warning', 'retiring-in-use', message, placeOf(machineSet), CODES['spec2-machineset'].remedy)
    return { ...found, spec: machineSet.spec }
  })
}
