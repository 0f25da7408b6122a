// Which MachineConfig gives a pool a file, a unit or a setting.
import type { MachineConfig } from '../../schemas/kubernetes.js'
import { UNIT_DIRECTORY, unitFilesOf } from '../ignition/paths.js'
import type { Manifest } from '../kubernetes/manifest.js'
import { isGenerated } from '../machineconfig/objects.js'
import { daemonConfigOf } from '../machineconfig/running-pool.js'

type Part = Manifest<MachineConfig>

/** The paths, unit names, users and kernel arguments that a MachineConfig has, and the settings that it makes. */
function subjectsOf({ value }: Part): unknown[] {
  const { storage, systemd, passwd } = daemonConfigOf(value?.spec)
  const { kernelArguments = [], extensions = [], kernelType, osImageURL } = value?.spec ?? {}
  return [
    ...(storage?.files ?? []).map(({ path }) => path),
    ...unitFilesOf(UNIT_DIRECTORY, systemd?.units).map(({ path }) => path),
    ...[...(systemd?.units ?? []), ...(passwd?.users ?? [])].map(({ name }) => name),
    ...kernelArguments.flatMap((entry) => entry.split(/\s+/)),
    extensions.length > 0 && 'extensions',
    kernelType && kernelType !== 'default' && 'kernelType',
    osImageURL && 'osImageURL',
  ]
}

/** `parts` are in merge order, so the last that has a subject wins. */
export function ownerFinder(parts: Part[]): (subject: string) => Part | undefined {
  const owners = new Map(parts.flatMap((part) => subjectsOf(part).map((subject) => [subject, part] as const)))
  return (subject) => owners.get(subject)
}

export function titleOfOwner({ name, metadata }: Part): string {
  const source = metadata.ownerReferences?.find(({ kind }) => kind !== 'ControllerConfig')
  if (source) return `MachineConfig ${name} (from ${source.kind} ${source.name})`
  return isGenerated(metadata) ? `the operator's MachineConfig ${name}` : `MachineConfig ${name}`
}
