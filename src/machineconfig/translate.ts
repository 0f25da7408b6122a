import type { Resource } from '../../schemas/ignition-shared.js'
import type { Spec } from '../../schemas/spec.js'
import { distinct, type Finding } from '../core/finding.js'
import { failedWith, ok, type Result } from '../core/result.js'
import type { Config } from '../ignition/config.js'
import { TranslationContext, type TranslationOptions } from '../ignition/context.js'
import { inlineBytes } from '../ignition/inline.js'
import type { Model } from '../ignition/model.js'
import { translateConfig } from '../ignition/translate.js'

export interface Translated {
  config: Config
  /** Notes and rewrites. */
  findings: Finding[]
}

/** The config of a MachineConfig or of a pool, in one spec. */
export function translateModel(model: Model, to: Spec, options: TranslationOptions): Result<Translated> {
  const context = new TranslationContext(options, 'rhcos')
  const config = translateConfig(model, to, context)
  const findings = distinct(context.findings)
  return config ? ok({ config, findings }) : failedWith(findings)
}

/** Tells for any spec why it cannot express the model. The list is empty for a spec that can. */
export function refusalsOf(model: Model, options: TranslationOptions): (spec: Spec) => Finding[] {
  return (spec) => {
    const translated = translateModel(model, spec, options)
    return translated.ok ? [] : translated.findings
  }
}

/** The bytes of a resource with a `data:` source, as Ignition writes them: unpacked, and checked against the hash. */
export function decodedBytes(resource: Resource): Result<Buffer> {
  const context = new TranslationContext()
  const bytes = inlineBytes(resource, context)
  return bytes ? ok(bytes) : failedWith(context.findings)
}
