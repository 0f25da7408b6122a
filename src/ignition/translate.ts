import { config2, type Config2 } from '../../schemas/ignition2.js'
import { config3, type Config3 } from '../../schemas/ignition3.js'
import type { Spec } from '../../schemas/spec.js'
import { isError, type Finding } from '../core/finding.js'
import { isOlder, isSpec2 } from '../core/specs.js'
import { joinInlineChildren, mapInlineChildren, noteRemoteChildren } from './children.js'
import { isConfig2, plain, type Config } from './config.js'
import { TranslationContext } from './context.js'
import { down } from './down/index.js'
import { narrow } from './narrow.js'
import { originOf } from './origin.js'
import { withImpliedZeros } from './up/disks.js'
import { up } from './up/index.js'
import { validate } from './validate/index.js'

/** The oldest spec 3 that has all of spec 2.4. */
const SPEC_3_FOR_ANY_SPEC_2: Spec = '3.1.0'

function errorsIn(config: Config): Finding[] {
  const check = new TranslationContext()
  validate(config, check)
  return check.findings.filter(isError)
}

function joinAndCheck(config: Config, context: TranslationContext): Config {
  const [joinsBefore, errorsBefore] = [context.joinedChildren, context.errorCount]
  const joined = joinInlineChildren(config, context)
  noteRemoteChildren(joined, context)
  // Spec 3 Ignition validates the merged config too.
  if (!isConfig2(joined) && context.joinedChildren > joinsBefore && context.errorCount === errorsBefore) {
    for (const found of errorsIn(joined))
      context.findings.push({ ...found, message: `after merging: ${found.message}` })
  }
  return joined
}

/** Joins inline children where the majors differ, and translates the rest where they stand. */
function settleChildren<C extends Config>(config: C, to: Spec, context: TranslationContext): C {
  const joined = isConfig2(config) === isSpec2(to) ? config : (joinAndCheck(config, context) as C)
  return mapInlineChildren(joined, (child) => translateConfig(child, to, context), context)
}

/** A valid spec 2 config in the translator's model. `unsetFileMode` is what a file without a mode gets. */
export const toModel = (
  config: Config2,
  unsetFileMode: number | undefined,
  context: TranslationContext,
  childSpec: Spec = SPEC_3_FOR_ANY_SPEC_2,
): Config3 => up(settleChildren(config, childSpec, context), unsetFileMode, context)

/** Spec 2.2 always states where a partition starts and ends, and later specs can leave that to the disk. */
function fitPartitions(config: Config2, to: Spec, context: TranslationContext): Config2 {
  const disks = config.storage?.disks ?? []
  if (!isOlder(to, '2.3.0')) return { ...config, storage: { ...config.storage, disks: disks.map(withImpliedZeros) } }
  for (const partition of disks
    .filter(({ wipeTable }) => !wipeTable)
    .flatMap((disk) => withImpliedZeros(disk).partitions ?? [])) {
    if ((partition.size ?? partition.sizeMiB) === undefined || (partition.start ?? partition.startMiB) === undefined) {
      context.dependsOnImage(
        originOf(partition),
        'spec 2.2 takes an unset size or start as "as much as fits"; exact when the partition is new',
      )
    }
  }
  return config
}

function convert(config: Config, to: Spec, context: TranslationContext): Config {
  if (isConfig2(config) && !isSpec2(to)) return narrow(toModel(config, 0, context, to), to, context)
  const settled = settleChildren(config, to, context)
  if (!isSpec2(to)) return narrow(settled, to, context)
  const narrowed = narrow(fitPartitions(settled as Config2, to, context), to, context)
  return isConfig2(config) ? narrowed : down(narrowed as Config3, context)
}

/** Whatever the target rejects in the output is a refusal, named by where it stood in the input. */
function checkOutput(output: Config, to: Spec, context: TranslationContext): Config {
  for (const found of errorsIn(output)) {
    context.findings.push({ ...found, code: 'untranslatable', message: `in spec ${to}: ${found.message}` })
  }
  const result = plain(output)
  for (const issue of (isSpec2(to) ? config2 : config3).safeParse(result).error?.issues ?? []) {
    context.refuse(
      { path: [...issue.path.map(String), ...(issue.code === 'unrecognized_keys' ? issue.keys : [])] },
      `spec ${to} has no place for this field`,
    )
  }
  return result
}

/** Translates a config that `readConfig` accepted. The result is plain JSON, or undefined when something is refused. */
export function translateConfig(config: Config, to: Spec, context: TranslationContext): Config | undefined {
  const errorsBefore = context.errorCount
  const converted = convert(config, to, context)
  if (context.errorCount > errorsBefore) return undefined
  const output = checkOutput(converted, to, context)
  return context.errorCount > errorsBefore ? undefined : output
}
