import type { File3 } from '../../schemas/ignition3.js'
import type { MachineConfig } from '../../schemas/kubernetes.js'
import type { Spec } from '../../schemas/spec.js'
import { distinct, isError, type Finding } from '../core/finding.js'
import { isSpec2 } from '../core/specs.js'
import { FILE_MODE, isConfig2, type Config } from '../ignition/config.js'
import { TranslationContext, type TranslationOptions } from '../ignition/context.js'
import { originOf } from '../ignition/origin.js'
import { translateConfig } from '../ignition/translate.js'
import type { Manifest } from '../kubernetes/manifest.js'
import { refusalsOfConfig, withOperatorSeverity } from './operator.js'
import { readOwnConfig, settleRepeats } from './read.js'

/** The translator would write Ignition's defaults, which are not the operator's. */
function withOperatorDefaults(config: Config, context: TranslationContext): Config {
  const files = (config.storage?.files as File3[] | undefined)?.map((file) => {
    if (file.mode === undefined)
      context.add(
        'note',
        'rewritten',
        originOf(file),
        'wrote mode 0644, as the daemon takes a file without a mode',
        'If an earlier MachineConfig gives this file a mode, repeat it here.',
      )
    if (isConfig2(config)) return { ...file, mode: file.mode ?? FILE_MODE }
    const hasSource = file.contents?.source !== undefined
    if (!hasSource && !file.append?.length)
      context.refuse(
        originOf(file),
        'spec 2 can say a file without contents only with append, which the operator rejects',
        'Give it contents.',
      )
    return { ...file, mode: file.mode ?? FILE_MODE, overwrite: file.overwrite ?? (hasSource || undefined) }
  })
  return { ...config, storage: { ...config.storage, files } } as Config
}

/** A MachineConfig's config in another spec, such that the operator accepts it. There is none if it has none or is refused. */
export function migrate(
  manifest: Manifest<MachineConfig>,
  to: Spec,
  options: TranslationOptions,
): { config: Config | undefined; findings: Finding[] } {
  const context = new TranslationContext(options, 'rhcos')
  const written = readOwnConfig(manifest, context)
  const read = written && isConfig2(written) ? settleRepeats(written, context) : written
  const config =
    read && translateConfig(isConfig2(read) === isSpec2(to) ? read : withOperatorDefaults(read, context), to, context)
  if (config) context.findings.push(...refusalsOfConfig(config))
  const findings = distinct(context.allFindings().map(withOperatorSeverity))
  return { config: findings.some(isError) ? undefined : config, findings }
}
