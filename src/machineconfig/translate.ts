import type { Resource } from '../../schemas/ignition-shared.js'
import type { Spec } from '../../schemas/spec.js'
import { failedWith, failuresOf, type Finding, isError, ok, type Result, valuesOf } from '../core/finding.js'
import { LIMITS } from '../core/limits.js'
import type { Config } from '../ignition/config.js'
import { TranslationContext, type TranslationOptions } from '../ignition/context.js'
import { decodeInline } from '../ignition/inline.js'
import type { Model } from '../ignition/model.js'
import { specGroupsFor } from '../ignition/narrow.js'
import { writeModel } from '../ignition/translate.js'

// The translator as rendering and the report use it, for the model of a MachineConfig or of a pool.

export interface Translated {
  config: Config
  /** Notes and rewrites. */
  findings: Finding[]
}

export function translateModel(model: Model, to: Spec, options: TranslationOptions): Result<Translated> {
  const context = new TranslationContext(options, 'rhcos')
  const config = writeModel(model, to, context)
  const findings = context.allFindings()
  return config ? ok({ config, findings }) : failedWith(findings)
}

/** Tells for any spec why it cannot express the model. The list is empty for a spec that can. */
export function refusalsOf(model: Model, options: TranslationOptions): (spec: Spec) => Finding[] {
  let groupOf: ((spec: Spec) => string) | undefined
  const expressing = new Set<string>()
  return (spec) => {
    groupOf ??= specGroupsFor(model)
    if (expressing.has(groupOf(spec))) return []
    // Refusals name their spec, so only success is shared within a group.
    const context = new TranslationContext(options, 'rhcos')
    if (writeModel(model, spec, context)) expressing.add(groupOf(spec))
    return context.findings.filter(isError)
  }
}

/** The bytes of resources with a `data:` source, as Ignition writes them: unpacked, checked and joined. */
export function decodedBytes(pieces: Resource[]): Result<Buffer> {
  const budget = { bytes: LIMITS.unpackedBytes }
  const decoded = pieces.map((piece) => decodeInline(piece, budget))
  const errors = failuresOf(decoded)
  if (errors.length > 0) return failedWith(errors)
  return decoded.length === 1 && decoded[0] ? decoded[0] : ok(Buffer.concat(valuesOf(decoded)))
}
