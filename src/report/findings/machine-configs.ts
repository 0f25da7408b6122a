import { below, describe, finding, type Finding, type Place } from '../../core/finding.js'
import { isSpec2 } from '../../core/specs.js'
import { comesAt, isRetiredForMachineConfigs, retirementOf, type Step } from '../../retirement/schedule.js'
import { MIGRATION_SPEC, type AuthoredMachineConfig } from '../input-facts.js'
import type { Spec2MachineConfig } from '../report.js'
import type { Situation } from '../situation.js'

// MachineConfigs that are written in a spec that retires.

export const TRANSLATE = `machine-config-server translate --to ${MIGRATION_SPEC.replace('.0', '')}`

const NEEDS_NO_QUOTES = /^[\w./-]+$/

const shellWord = (text: string): string => (NEEDS_NO_QUOTES.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`)

function migrationCommand({ manifest }: AuthoredMachineConfig): string {
  const { file } = manifest.place
  if (file !== undefined) return `${TRANSLATE} --write ${shellWord(file)}`
  return `oc get machineconfig ${shellWord(manifest.name)} -o yaml | ${TRANSLATE} | oc apply -f -`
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
      command: migrationCommand(machineConfig),
    }))

function findingsOf(machineConfig: AuthoredMachineConfig, { release, policy }: Situation): Finding[] {
  const { spec } = machineConfig
  const isRetired = isRetiredForMachineConfigs(spec, release, policy)
  if (!isRetired && !isSpec2(spec)) return []

  const [obstacle] = machineConfig.obstacles()
  const place = versionPlace(machineConfig)
  const command = migrationCommand(machineConfig)
  const remedy = obstacle ? `${obstacle.remedy} Then migrate it: ${command}` : `Migrate it: ${command}`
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

export const machineConfigsRetiringAt = (step: Step, { authored, policy }: Situation): Finding[] =>
  authored.flatMap((machineConfig) => {
    const { spec } = machineConfig
    const retirement = retirementOf('machineConfigs', spec, policy)
    if (!comesAt(retirement, step)) return []
    const message = `is written in spec ${spec}, which MachineConfigs may not use from ${retirement?.name} on`
    const remedy = `Migrate it: ${migrationCommand(machineConfig)}`
    return [{ ...finding('warning', 'retiring-in-use', message, versionPlace(machineConfig), remedy), spec }]
  })
