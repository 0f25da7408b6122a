import { isDeepStrictEqual } from 'node:util'
import { KEYS, type AdmissionRequest, type MachineConfig } from '../../schemas/kubernetes.js'
import { describe, isError, type Finding } from '../core/finding.js'
import { canonical, isObject } from '../core/json.js'
import { isSpec2 } from '../core/specs.js'
import { TranslationContext } from '../ignition/context.js'
import { declaredSpec } from '../ignition/read.js'
import { translateConfig } from '../ignition/translate.js'
import type { Manifest } from '../kubernetes/manifest.js'
import { manifestOf } from '../kubernetes/objects.js'
import { selects } from '../kubernetes/selector.js'
import { toMachineConfig } from '../machineconfig/objects.js'
import { withOperatorSeverity } from '../machineconfig/read.js'
import { withoutKernelArguments } from '../render/pool-config.js'
import type { Renderer } from '../render/renderer.js'
import { MIGRATION_SPEC } from './input-facts.js'
import type { Report } from './report.js'

export interface Verdict {
  denials: string[]
  warnings: string[]
}

const MIGRATE = `Migrate it with: machine-config-server translate --to ${MIGRATION_SPEC}`

const worded = (found: Finding): string => `${describe({ ...found, object: undefined })}. ${found.remedy}`
const specPart = (object: unknown): unknown => (isObject(object) ? canonical(object.spec) : undefined)

/** Fields that nodes which now boot into this MachineConfig's pools could not take. */
function warningsForNodes(manifest: Manifest<MachineConfig>, renderer: Renderer, report: Report): string[] {
  const { model } = renderer.read(manifest)
  const { labels } = manifest.metadata
  const joins = (name: string): boolean =>
    labels?.[KEYS.role] === name ||
    (renderer.snapshot?.pools ?? []).some(
      (pool) => pool.name === name && selects(pool.value?.spec?.machineConfigSelector, labels),
    )
  return report.usage.entries
    .filter(({ inUse, pool }) => inUse && joins(pool))
    .flatMap(({ pool, spec }) => {
      const context = new TranslationContext()
      if (model) translateConfig(withoutKernelArguments(model, spec, context), spec, context)
      return context.findings
        .filter(isError)
        .map(
          (found) =>
            `nodes of pool ${pool} boot with spec ${spec} and cannot take ${describe({ ...found, object: undefined })}`,
        )
    })
}

/** Judges a change to a MachineConfig. Deletes and changes to metadata always pass, so that nothing can get stuck. */
export function judge(
  { operation, object, oldObject }: AdmissionRequest,
  renderer: Renderer,
  currentReport: () => Report,
): Verdict {
  const isUnchanged = operation === 'UPDATE' && isDeepStrictEqual(specPart(object), specPart(oldObject))
  if (
    !isObject(object) ||
    operation === 'DELETE' ||
    isUnchanged ||
    (object.kind ?? 'MachineConfig') !== 'MachineConfig'
  )
    return { denials: [], warnings: [] }
  const read = manifestOf(toMachineConfig, object)
  if (!read.ok) return { denials: read.findings.map(worded), warnings: [] }
  const manifest = read.value

  const report = currentReport()
  const findings = renderer.read(manifest).findings.map(withOperatorSeverity)
  const denials = findings.filter(isError).map(worded)
  const warnings = findings.filter(({ severity }) => severity === 'warning').map(worded)
  const spec = declaredSpec(manifest.value?.spec?.config)
  if (spec && report.retiredMachineConfigSpecs.includes(spec))
    denials.push(`Ignition spec ${spec} is retired for MachineConfigs. ${MIGRATE}`)
  else if (spec && isSpec2(spec)) warnings.push(`Ignition spec 2 (${spec}) is deprecated. ${MIGRATE}`)
  return { denials, warnings: [...warnings, ...warningsForNodes(manifest, renderer, report)] }
}
