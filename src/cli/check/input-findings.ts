import type { MachineConfig } from '../../../schemas/kubernetes.js'
import type { Spec } from '../../../schemas/spec.js'
import { finding, isError, type Finding } from '../../core/finding.js'
import { isSpec2 } from '../../core/specs.js'
import type { Manifest } from '../../kubernetes/manifest.js'
import { isAuthored } from '../../machineconfig/objects.js'
import type { Catalog } from '../../render/catalog.js'
import { candidatesFor } from '../../render/negotiate.js'
import type { Snapshot } from '../../sources/snapshot.js'

/** A dump has the operator's old output too. Nobody can change that, and no node gets it. */
const isAdminsOwn = ({ isStored, metadata }: Manifest<MachineConfig>): boolean => !isStored || isAuthored(metadata)

/** The notes of what the newest client of each major is sent. In spec 2 that is 2.2, if 2.2 can express the pool. */
function translationNotes(rendering: Catalog, specs: readonly Spec[]): Finding[] {
  const newest = [specs.findLast(isSpec2), specs.findLast((spec) => !isSpec2(spec))].filter(
    (spec) => spec !== undefined,
  )
  return [...rendering.poolNames].flatMap((pool) =>
    newest.flatMap((spec) => rendering.translation(pool, candidatesFor(spec)).value?.findings ?? []),
  )
}

function noPoolFindings({ pools, machineConfigs, findings }: Snapshot): Finding[] {
  if (pools.length > 0 || findings.some(isError)) return []
  if (machineConfigs.length === 0) {
    const message = 'there is no MachineConfigPool and no MachineConfig, so there is nothing to check'
    return [
      finding('error', 'missing-input', message, undefined, 'Check the path, or the command that writes the input.'),
    ]
  }
  const message = 'there is no MachineConfigPool, and no MachineConfig is for master or worker, so nothing is served'
  const remedy = 'Check the role labels, or add a pool such as examples/pools/infra.yaml.'
  return [finding('warning', 'missing-input', message, undefined, remedy)]
}

/** What a server does not look at: the MachineConfigs that no pool uses, and the notes of files and translations. */
export function findingsBeyondServing(rendering: Catalog, specs: readonly Spec[]): Finding[] {
  const { snapshot } = rendering
  if (!snapshot) return []
  const findings = [
    ...snapshot.findings,
    ...snapshot.machineConfigs.filter(isAdminsOwn).flatMap((manifest) => rendering.read(manifest).findings),
    ...translationNotes(rendering, specs),
    ...noPoolFindings(snapshot),
  ]
  return findings.filter(({ severity }) => severity !== 'change')
}
