import type { MachineConfig, Pool } from '../../schemas/kubernetes.js'
import type { Finding } from '../core/finding.js'
import type { Release } from '../core/release.js'
import { valuesOf } from '../core/result.js'
import { inSlices } from '../core/tasks.js'
import type { Manifest } from '../kubernetes/manifest.js'
import { mergePool, selectedBy } from '../machineconfig/merge.js'
import type { Catalog } from '../render/catalog.js'
import { conflictsOf } from '../render/hosts/conflicts.js'
import { hostNameOf } from '../render/hosts/host-config.js'
import { Hosts } from '../render/hosts/hosts.js'

// What would be wrong with a MachineConfig once it stood among the cluster's others.

type Candidate = Manifest<MachineConfig>

const othersThan = ({ name }: Candidate, { snapshot }: Catalog): Candidate[] =>
  (snapshot?.machineConfigs ?? []).filter((other) => other.name !== name)

export function hostFindings(candidate: Candidate, catalog: Catalog): Finding[] {
  const inputs = {
    pools: catalog.snapshot?.pools ?? [],
    machineConfigs: [candidate, ...othersThan(candidate, catalog)],
    findings: [],
  }
  const host = new Hosts(inputs, (manifest) => catalog.read(manifest)).named(hostNameOf(candidate))
  if (!host.ok) return host.findings.filter(({ object }) => object === candidate.place.object)
  const pools = valuesOf([...catalog.poolNames].map((name) => catalog.config(name)))
  return [...host.value.findings, ...conflictsOf(host.value, pools)]
}

export function poolsSelecting(candidate: Candidate, { snapshot }: Catalog): Pool[] {
  const pools = (snapshot?.pools ?? []).flatMap(({ value }) => value ?? [])
  return pools.filter((pool) => selectedBy(pool, [candidate]).length > 0)
}

function refusalsOfMerge(pool: Pool, machineConfigs: Candidate[], catalog: Catalog, release?: Release): Finding[] {
  const parts = selectedBy(pool, machineConfigs, release).filter((part) => catalog.read(part).model)
  const models = parts.flatMap((part) => catalog.read(part).model ?? [])
  const merged = mergePool({ pool: pool.metadata.name, parts, controller: undefined, release }, models, catalog.options)
  const { findings } = merged.ok ? merged.value : merged
  return findings.filter((found) => found.code === 'operator-rejects')
}

/** What the operator would refuse in a merged pool. One that it already refuses is left alone, so it can be fixed. */
export async function mergeRefusals(candidate: Candidate, catalog: Catalog, release?: Release): Promise<Finding[]> {
  const before = catalog.snapshot?.machineConfigs ?? []
  const after = [candidate, ...othersThan(candidate, catalog)]
  const refusals: Finding[] = []
  await inSlices(poolsSelecting(candidate, catalog), (pool) => {
    // One pool is enough to deny the change.
    if (refusals.length > 0) return
    const found = refusalsOfMerge(pool, after, catalog, release)
    if (found.length > 0 && refusalsOfMerge(pool, before, catalog, release).length === 0) refusals.push(...found)
  })
  return refusals
}

/** Warnings, since a pool must be able to take over a file before its hosts give it up. */
export async function hostsItWouldStop(candidate: Candidate, catalog: Catalog): Promise<Finding[]> {
  const { model } = catalog.read(candidate)
  const [pool] = poolsSelecting(candidate, catalog)
  if (!model || !pool) return []
  const outline = { outline: model, recipe: { pool: pool.metadata.name } }
  const conflicts: Finding[] = []
  await inSlices(catalog.hosts.names, (name) => {
    const host = catalog.hosts.named(name)
    if (host.ok) conflicts.push(...conflictsOf(host.value, [outline]))
  })
  return conflicts.map((found) => ({ ...found, severity: 'warning' }))
}
