import type { MachineConfig } from '../../schemas/kubernetes.js'
import type { Finding } from '../core/finding.js'
import { valuesOf } from '../core/result.js'
import type { Manifest } from '../kubernetes/manifest.js'
import { hostNameOf } from '../render/host-config.js'
import { conflictsOf } from '../render/host-conflicts.js'
import { Hosts } from '../render/hosts.js'
import type { Rendering } from '../render/rendering.js'

// What would be wrong with a MachineConfig once it stood among the cluster's others.

type Candidate = Manifest<MachineConfig>

const othersThan = ({ name }: Candidate, { snapshot }: Rendering): Candidate[] =>
  (snapshot?.machineConfigs ?? []).filter((other) => other.name !== name)

export function hostFindings(candidate: Candidate, rendering: Rendering): Finding[] {
  const inputs = {
    pools: rendering.snapshot?.pools ?? [],
    machineConfigs: [candidate, ...othersThan(candidate, rendering)],
    findings: [],
  }
  const host = new Hosts(inputs, (manifest) => rendering.read(manifest)).named(hostNameOf(candidate))
  if (!host.ok) return host.findings.filter(({ object }) => object === candidate.place.object)
  const pools = valuesOf([...rendering.poolNames].map((name) => rendering.config(name)))
  return [...host.value.findings, ...conflictsOf(host.value, pools)]
}
