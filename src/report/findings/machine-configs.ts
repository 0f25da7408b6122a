import { below, describe, finding, type Finding, type Place } from '../../core/finding.js'
import { isSpec2 } from '../../core/specs.js'
import { withoutPatch } from '../../core/wording.js'
import { withOperatorSeverity } from '../../machineconfig/operator.js'
import { releaseRefusals } from '../../machineconfig/releases.js'
import { comesAt, isRetiredForMachineConfigs, retirementOf, type Step } from '../../retirement/schedule.js'
import { MIGRATION_SPEC, type AuthoredMachineConfig } from '../input-facts.js'
import type { Spec2MachineConfig } from '../report.js'
import type { Situation } from '../situation.js'

// MachineConfigs that the policy retires, or that the running release refuses.

export const TRANSLATE = `machine-config-server translate --to ${withoutPatch(MIGRATION_SPEC)}`

const NEEDS_NO_QUOTES = /^[\w./-]+$/

const shellWord = (text: string): string => (NEEDS_NO_QUOTES.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`)

/** The command that migrates a MachineConfig where it is kept, and the words that lead up to it. */
function migrationOf({ manifest }: AuthoredMachineConfig): { lead: string; command: string } {
  const { name, place, via, isStored } = manifest
  if (isStored) {
    const command = `oc get machineconfig ${shellWord(name)} -o yaml | ${TRANSLATE} | oc replace -f -`
    return { lead: 'Migrate it', command }
  }
  if (via === 'pipe' || place.file === undefined) {
    return { lead: 'Migrate the file that it came from', command: `${TRANSLATE} --write FILE` }
  }
  const lead = via === 'wrapper' ? 'Migrate it (if it is text in a ConfigMap, first copy it to a file)' : 'Migrate it'
  return { lead, command: `${TRANSLATE} --write ${shellWord(place.file)}` }
}

function migrationRemedy(machineConfig: AuthoredMachineConfig): string {
  const { lead, command } = migrationOf(machineConfig)
  return `${lead}: ${command}`
}

const versionPlace = ({ manifest }: AuthoredMachineConfig): Place =>
  below(manifest.place, 'spec', 'config', 'ignition', 'version')

export const spec2MachineConfigs = ({ authored }: Situation): Spec2MachineConfig[] =>
  authored
    .filter(({ spec }) => isSpec2(spec))
    .map((machineConfig) => ({
      name: machineConfig.manifest.name,
      spec: machineConfig.spec,
      translatable: machineConfig.obstacles().length === 0,
      command: migrationOf(machineConfig).command,
    }))

function findingsOf(machineConfig: AuthoredMachineConfig, { release, policy }: Situation): Finding[] {
  const { spec } = machineConfig
  const isRetired = isRetiredForMachineConfigs(spec, release, policy)
  if (!isRetired && !isSpec2(spec)) return []

  const [obstacle] = machineConfig.obstacles()
  const place = versionPlace(machineConfig)
  const remedy = [obstacle?.remedy, migrationRemedy(machineConfig)].filter(Boolean).join(' ')
  const verdict = obstacle
    ? `cannot be translated: ${describe({ ...obstacle, file: undefined, object: undefined })}`
    : 'can be translated'

  if (isRetired) {
    const message = `is written in spec ${spec}, which the policy has retired, and ${verdict}`
    return [finding('error', 'retired-machineconfig', message, place, remedy)]
  }
  const severity = obstacle ? 'warning' : 'note'
  return [finding(severity, 'spec2-machineconfig', `is written in spec ${spec} and ${verdict}`, place, remedy)]
}

export const machineConfigFindings = (situation: Situation): Finding[] =>
  situation.authored.flatMap((machineConfig) => findingsOf(machineConfig, situation))

export const refusedByRelease = ({ forOperator, release }: Situation): Finding[] =>
  forOperator.flatMap((manifest) => releaseRefusals(manifest, release)).map(withOperatorSeverity)

export const machineConfigsRetiringAt = (step: Step, { authored, policy }: Situation): Finding[] =>
  authored.flatMap((machineConfig) => {
    const { spec } = machineConfig
    const retirement = retirementOf('machineConfigs', spec, policy)
    if (!comesAt(retirement, step)) return []
    const message = `is written in spec ${spec}, which MachineConfigs may not use from ${retirement?.name} on`
    const remedy = migrationRemedy(machineConfig)
    return [{ ...finding('warning', 'retiring-in-use', message, versionPlace(machineConfig), remedy), spec }]
  })
