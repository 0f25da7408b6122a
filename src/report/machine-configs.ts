import type { Policy } from '../../schemas/policy.js'
import { type Spec, SPECS } from '../../schemas/spec.js'
import { below, describe, type Finding, finding, type Place } from '../core/finding.js'
import { isOlder, isSpec2 } from '../core/versions.js'
import { shellPath, shellWord, withoutPatch } from '../core/wording.js'
import { DAEMON_SPEC } from '../machineconfig/operator.js'
import { comesAt, isRetiredForMachineConfigs, retirementOf, type Step } from '../retirement/capabilities.js'
import type { Situation } from './facts.js'
import { type AuthoredMachineConfig, MIGRATION_SPEC } from './input-facts.js'
import type { Spec2MachineConfig } from './report.js'

// MachineConfigs that the policy retires, or that the running release refuses.

const MIGRATION_TARGETS = SPECS.filter((spec) => !isOlder(spec, MIGRATION_SPEC) && !isOlder(DAEMON_SPEC, spec))

/** The oldest spec to migrate to that does not retire too. */
export const migrationTarget = (retires: (spec: Spec) => boolean): Spec =>
  MIGRATION_TARGETS.find((spec) => !retires(spec)) ?? DAEMON_SPEC

const targetUnder = (policy: Policy): Spec =>
  migrationTarget((spec) => retirementOf('machineConfigs', spec, policy) !== undefined)

export const translateTo = (target: Spec): string => `machine-config-server translate --to ${withoutPatch(target)}`

/** `translate --write` takes only spec 2, and a later spec 3 has all the fields of an earlier one. */
export const setVersionTo = (target: Spec): string => `Set spec.config.ignition.version to ${target}.`

/** The command that migrates a MachineConfig where it is kept, and the words that lead up to it. */
function migrationOf({ manifest }: AuthoredMachineConfig, policy: Policy): { lead: string; command: string } {
  const translate = translateTo(targetUnder(policy))
  const { name, place, via, isStored } = manifest
  if (isStored) {
    const command = `oc get machineconfig ${shellWord(name)} -o yaml | ${translate} --strict | oc replace -f -`
    return { lead: 'Migrate it (--strict stops if the nodes would reboot)', command }
  }
  if (via === 'pipe' || place.file === undefined) {
    return { lead: 'Migrate the file that it came from', command: `${translate} --write FILE` }
  }
  const lead = via === 'wrapper' ? 'Migrate it (if it is text in a ConfigMap, first copy it to a file)' : 'Migrate it'
  return { lead, command: `${translate} --write ${shellPath(place.file)}` }
}

function migrationRemedy(machineConfig: AuthoredMachineConfig, policy: Policy): string {
  if (!isSpec2(machineConfig.spec)) return setVersionTo(targetUnder(policy))
  const { lead, command } = migrationOf(machineConfig, policy)
  return `${lead}: ${command}`
}

const versionPlace = ({ manifest }: AuthoredMachineConfig): Place =>
  below(manifest.place, 'spec', 'config', 'ignition', 'version')

export const spec2MachineConfigs = ({ authored, policy }: Situation): Spec2MachineConfig[] =>
  authored
    .filter(({ spec }) => isSpec2(spec))
    .map((machineConfig) => ({
      name: machineConfig.manifest.name,
      spec: machineConfig.spec,
      translatable: machineConfig.obstacles().length === 0,
      command: migrationOf(machineConfig, policy).command,
    }))

function findingsOf(machineConfig: AuthoredMachineConfig, { release, policy }: Situation): Finding[] {
  const { spec } = machineConfig
  const isRetired = isRetiredForMachineConfigs(spec, release, policy)
  if (!isRetired && !isSpec2(spec)) return []

  const place = versionPlace(machineConfig)
  const retired = `is written in spec ${spec}, which the policy has retired`
  if (!isSpec2(spec))
    return [finding('error', 'retired-machineconfig', retired, place, migrationRemedy(machineConfig, policy))]

  const [obstacle] = machineConfig.obstacles()
  const remedy = [obstacle?.remedy, migrationRemedy(machineConfig, policy)].filter(Boolean).join(' ')
  const verdict = obstacle
    ? `cannot be translated: ${describe({ ...obstacle, file: undefined, object: undefined })}`
    : 'can be translated'

  if (isRetired) return [finding('error', 'retired-machineconfig', `${retired}, and ${verdict}`, place, remedy)]
  const severity = obstacle ? 'warning' : 'note'
  return [finding(severity, 'spec2-machineconfig', `is written in spec ${spec} and ${verdict}`, place, remedy)]
}

export const machineConfigFindings = (situation: Situation): Finding[] =>
  situation.authored.flatMap((machineConfig) => findingsOf(machineConfig, situation))

export const judgedFindings = ({ judgedBy, release }: Situation): Finding[] =>
  judgedBy(release).filter(({ severity }) => severity !== 'change')

export const machineConfigsRetiringAt = (step: Step, { authored, policy }: Situation): Finding[] =>
  authored.flatMap((machineConfig) => {
    const { spec } = machineConfig
    const retirement = retirementOf('machineConfigs', spec, policy)
    if (!comesAt(retirement, step)) return []
    const message = `is written in spec ${spec}, which MachineConfigs may not use from ${retirement?.name} on`
    const remedy = migrationRemedy(machineConfig, policy)
    return [{ ...finding('warning', 'retiring-in-use', message, versionPlace(machineConfig), remedy), spec }]
  })
