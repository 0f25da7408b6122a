import { isDeepStrictEqual } from 'node:util'
import { type AdmissionRequest, KEYS, type MachineConfig } from '../../schemas/kubernetes.js'
import { describe, type Finding, isError } from '../core/finding.js'
import { canonical, isObject, type JsonObject } from '../core/json.js'
import { parseRelease } from '../core/release.js'
import { isSpec2 } from '../core/specs.js'
import { declaredSpec } from '../ignition/read.js'
import type { Manifest } from '../kubernetes/manifest.js'
import { fromApi } from '../kubernetes/objects.js'
import { isHostConfig, MACHINE_CONFIGS } from '../machineconfig/objects.js'
import { releaseRefusals } from '../machineconfig/release-refusals.js'
import { changesTheOperatorRefuses } from '../machineconfig/running-pool.js'
import { asErrorIfMistake } from '../machineconfig/severity.js'
import type { Catalog } from '../render/catalog.js'
import { refusalsInPool } from '../render/pool-config.js'
import type { Renderer } from '../render/renderer.js'
import { migrationTarget, setVersionTo, translateTo } from '../report/machine-configs.js'
import type { Report } from '../report/report.js'
import { hasServedSpec } from '../retirement/use.js'
import { hostFindings, hostsItWouldStop, mergeRefusals, poolsSelecting } from './context.js'

export interface Verdict {
  denials: string[]
  warnings: string[]
}

const ALLOWED: Verdict = { denials: [], warnings: [] }

const worded = (found: Finding): string => `${describe(found)}. ${found.remedy}`

const isMachineConfig = (object: unknown): object is JsonObject =>
  isObject(object) && (object.kind ?? 'MachineConfig') === 'MachineConfig'

const specOf = (object: unknown): unknown => (isObject(object) ? canonical(object.spec) : undefined)

function verdictOn(findings: Finding[]): Verdict {
  const judged = findings.map(asErrorIfMistake)
  return {
    denials: judged.filter(isError).map(worded),
    warnings: judged.filter(({ severity }) => severity === 'warning').map(worded),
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
  const own = [...catalog.read(manifest).findings, ...releaseRefusals(manifest, catalog.read(manifest).model, release)]
  if (own.map(asErrorIfMistake).some(isError)) return own
  const old = isObject(oldObject) ? MACHINE_CONFIGS.read(fromApi(oldObject)).value : undefined
  const unreconcilable = changesTheOperatorRefuses(old?.value?.spec, manifest.value?.spec, release)
  return [
    ...own,
    ...(await mergeRefusals(manifest, catalog, release)),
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
