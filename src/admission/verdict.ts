// The webhook's verdict on a MachineConfig, alone and among the cluster's others.
import { isDeepStrictEqual } from 'node:util'
import { type AdmissionRequest, KEYS, type MachineConfig, type Pool } from '../../schemas/kubernetes.js'
import { describe, describeWithRule, distinct, isError, newIn, valuesOf, type Finding } from '../core/finding.js'
import { canonical, isObject, type JsonObject } from '../core/json.js'
import { inSlices } from '../core/tasks.js'
import { isSpec2, parseRelease, type Release } from '../core/versions.js'
import { declaredSpec } from '../ignition/read.js'
import type { Manifest } from '../kubernetes/manifest.js'
import { fromApi } from '../kubernetes/objects.js'
import { judgePool, poolsAsWritten } from '../lint/judge.js'
import { selectedBy } from '../machineconfig/merge.js'
import { isHostConfig, MACHINE_CONFIGS } from '../machineconfig/objects.js'
import { changesTheOperatorRefuses } from '../machineconfig/running-pool.js'
import type { Catalog } from '../render/catalog.js'
import { conflictsOf } from '../render/hosts/conflicts.js'
import { hostNameOf } from '../render/hosts/host-config.js'
import { Hosts } from '../render/hosts/hosts.js'
import { refusalsInPool } from '../render/pool-config.js'
import type { Renderer } from '../render/renderer.js'
import { migrationTarget, setVersionTo, translateTo } from '../report/machine-configs.js'
import type { Report } from '../report/report.js'
import { hasServedSpec } from '../retirement/use.js'

type Candidate = Manifest<MachineConfig>

const othersThan = ({ name }: Candidate, { snapshot }: Catalog): Candidate[] =>
  (snapshot?.machineConfigs ?? []).filter((other) => other.name !== name)

function hostFindings(candidate: Candidate, catalog: Catalog): Finding[] {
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

function poolsSelecting(candidate: Candidate, { snapshot }: Catalog): Pool[] {
  const pools = (snapshot?.pools ?? []).flatMap(({ value }) => value ?? [])
  return pools.filter((pool) => selectedBy(pool, [candidate]).length > 0)
}

/** What is wrong in a pool already does not count against the change, so that the pool can be fixed. */
async function findingsInPools(candidate: Candidate, catalog: Catalog, release?: Release): Promise<Finding[]> {
  const { pools = [], machineConfigs = [] } = catalog.snapshot ?? {}
  const before = poolsAsWritten(pools, machineConfigs, release)
  const after = poolsAsWritten(pools, [candidate, ...othersThan(candidate, catalog)], release)
  const findings = [...catalog.read(candidate).findings]
  await inSlices(
    after.filter(({ parts }) => parts.includes(candidate)),
    (pool) => {
      // One pool is enough to deny the change.
      if (findings.some(isError)) return
      const earlier = before
        .filter((other) => other.pool === pool.pool)
        .flatMap((other) => catalog.judge(other).findings)
      const { findings: later } = judgePool(pool, (part) => catalog.read(part), catalog.options)
      findings.push(
        ...newIn(
          later,
          earlier.filter(({ object }) => object !== candidate.place.object),
        ),
      )
    },
  )
  return distinct(findings)
}

/** Warnings, since a pool must be able to take over a file before its hosts give it up. */
async function hostsItWouldStop(candidate: Candidate, catalog: Catalog): Promise<Finding[]> {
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

export interface Verdict {
  denials: string[]
  warnings: string[]
}

const ALLOWED: Verdict = { denials: [], warnings: [] }

const worded = (found: Finding): string => `${describeWithRule(found)}. ${found.remedy}`

const isMachineConfig = (object: unknown): object is JsonObject =>
  isObject(object) && (object.kind ?? 'MachineConfig') === 'MachineConfig'

const specOf = (object: unknown): unknown => (isObject(object) ? canonical(object.spec) : undefined)

function verdictOn(findings: Finding[]): Verdict {
  return {
    denials: findings.filter(isError).map(worded),
    warnings: findings.filter(({ severity }) => severity === 'warning').map(worded),
  }
}

/** Fields that the nodes which boot into this MachineConfig's pools could not take. */
function warningsForNodes(manifest: Manifest<MachineConfig>, catalog: Catalog, report: Report): string[] {
  const { model } = catalog.read(manifest)
  if (!model) return []
  const selecting = poolsSelecting(manifest, catalog).map(({ metadata }) => metadata.name)
  const pools = new Set([manifest.metadata.labels?.[KEYS.role], ...selecting])
  const refusalsIn = refusalsInPool(model, catalog.options)
  return report.usage.entries
    .filter(({ inUse, pool }) => inUse && pools.has(pool))
    .filter(hasServedSpec)
    .flatMap(({ pool, spec }) =>
      refusalsIn(spec).map(
        (found) =>
          `nodes of pool ${pool} boot with spec ${spec} and cannot take ${describe({ ...found, object: undefined })}`,
      ),
    )
}

function verdictOnSpec({ value }: Manifest<MachineConfig>, report: Report): Verdict {
  const spec = declaredSpec(value?.spec?.config)
  if (!spec) return ALLOWED
  const target = migrationTarget((later) => report.retiredMachineConfigSpecs.includes(later))
  const remedy = isSpec2(spec) ? `Migrate it with: ${translateTo(target)} --write FILE` : setVersionTo(target)
  if (report.retiredMachineConfigSpecs.includes(spec)) {
    return { ...ALLOWED, denials: [`Ignition spec ${spec} is retired for MachineConfigs. ${remedy}`] }
  }
  return isSpec2(spec) ? { ...ALLOWED, warnings: [`Ignition spec 2 (${spec}) is deprecated. ${remedy}`] } : ALLOWED
}

/** For a MachineConfig that is no host config. */
async function poolFindings(
  manifest: Manifest<MachineConfig>,
  oldObject: unknown,
  catalog: Catalog,
  report: Report,
): Promise<Finding[]> {
  const release = parseRelease(report.release)
  const own = await findingsInPools(manifest, catalog, release)
  if (own.some(isError)) return own
  const old = isObject(oldObject) ? MACHINE_CONFIGS.read(fromApi(oldObject)).value : undefined
  const unreconcilable = changesTheOperatorRefuses(old?.value?.spec, manifest.value?.spec, release)
  return [
    ...own,

    ...(await hostsItWouldStop(manifest, catalog)),
    ...unreconcilable.map((found) => ({ ...found, object: manifest.place.object })),
  ]
}

/** Judges a change to a MachineConfig. Deletes and changes to metadata always pass, so that nothing can get stuck. */
export async function judgeChange(
  request: AdmissionRequest,
  renderer: Renderer,
  currentReport: () => Promise<Report>,
): Promise<Verdict> {
  const { operation, object, oldObject } = request
  if (operation === 'DELETE' || !isMachineConfig(object)) return ALLOWED
  const keepsSpec = operation === 'UPDATE' && isDeepStrictEqual(specOf(object), specOf(oldObject))
  const read = MACHINE_CONFIGS.read(fromApi(object))
  if (!read.ok) return keepsSpec ? ALLOWED : verdictOn(read.findings)

  const manifest = read.value
  const isHost = isHostConfig(manifest.metadata)
  if (keepsSpec && !isHost) return ALLOWED
  const report = await currentReport()
  const catalog = await renderer.prepare()
  const findings = isHost ? hostFindings(manifest, catalog) : await poolFindings(manifest, oldObject, catalog, report)
  // A host's name and MAC addresses are metadata, so a mistake in them is at least pointed out.
  if (keepsSpec) return { ...ALLOWED, warnings: verdictOn(findings).denials }

  const verdicts = [verdictOn(findings), verdictOnSpec(manifest, report)]
  return {
    denials: verdicts.flatMap(({ denials }) => denials),
    warnings: [...verdicts.flatMap(({ warnings }) => warnings), ...warningsForNodes(manifest, catalog, report)],
  }
}
