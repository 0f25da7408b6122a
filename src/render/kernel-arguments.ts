import type { MachineConfig } from '../../schemas/kubernetes.js'
import type { Spec } from '../../schemas/spec.js'
import { finding, isError, type Finding } from '../core/finding.js'
import { isOlder } from '../core/specs.js'
import type { TranslationOptions } from '../ignition/context.js'
import type { Model } from '../ignition/model.js'
import { originOf } from '../ignition/origin.js'
import { refusalsOf } from '../machineconfig/translate.js'

// Below spec 3.3 the first-boot daemon sets kernel arguments in Ignition's place. It can add them but not remove them.

export const KERNEL_ARGUMENTS_SINCE: Spec = '3.3.0'

export const movesKernelArguments = (model: Model, spec: Spec): boolean =>
  model.kernelArguments !== undefined && isOlder(spec, KERNEL_ARGUMENTS_SINCE)

export function withoutKernelArguments({ kernelArguments: _moved, ...model }: Model): Model {
  return model
}

/** The MachineConfig to embed, with the model's kernel arguments after its own. */
export function withKernelArgumentsOf(model: Model, machineConfig: MachineConfig): MachineConfig {
  const moved = model.kernelArguments?.shouldExist ?? []
  if (moved.length === 0) return machineConfig
  const kernelArguments = [...(machineConfig.spec?.kernelArguments ?? []), ...moved]
  return { ...machineConfig, spec: { ...machineConfig.spec, kernelArguments } }
}

/** What was moved for this spec, and an error for what cannot be. */
export function kernelArgumentFindings(model: Model, spec: Spec): Finding[] {
  const { kernelArguments } = model
  if (!kernelArguments || !movesKernelArguments(model, spec)) return []
  const findings: Finding[] = []
  if (kernelArguments.shouldNotExist?.length) {
    const message = `spec ${spec} cannot remove a kernel argument; it needs spec ${KERNEL_ARGUMENTS_SINCE}`
    const refused = finding('error', 'untranslatable', message, originOf(kernelArguments, 'shouldNotExist'))
    findings.push({ ...refused, needs: KERNEL_ARGUMENTS_SINCE })
  }
  if (kernelArguments.shouldExist?.length) {
    const message = 'moved to the kernelArguments of the embedded MachineConfig'
    findings.push(finding('change', 'rewritten', message, originOf(kernelArguments, 'shouldExist')))
  }
  return findings
}

/** Tells for any spec why a pool with this model could not be served in it. The list is empty if it could. */
export function refusalsInPool(model: Model, options: TranslationOptions): (spec: Spec) => Finding[] {
  const whole = refusalsOf(model, options)
  const afterMove = refusalsOf(withoutKernelArguments(model), options)
  return (spec) => {
    const findings = movesKernelArguments(model, spec)
      ? [...kernelArgumentFindings(model, spec), ...afterMove(spec)]
      : whole(spec)
    return findings.filter(isError)
  }
}
