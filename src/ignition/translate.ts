import { config2, type Config2 } from '../../schemas/ignition2.js'
import { config3, type Config3 } from '../../schemas/ignition3.js'
import type { Spec } from '../../schemas/spec.js'
import { type Finding, isError } from '../core/finding.js'
import { isSpec2 } from '../core/versions.js'
import { joinInlineChildren, mapInlineChildren, noteRemoteChildren, SPEC_2, SPEC_3 } from './children.js'
import { type Config, isConfig2, plain } from './config.js'
import { TranslationContext } from './context.js'
import { ANY_LOSS, lossesOf } from './disks/losses.js'
import { writeDisks } from './disks/partitions.js'
import { down } from './down.js'
import { type Model, modelOf, type Steps, stepsOf, writeModes } from './model.js'
import { narrow } from './narrow.js'
import { up } from './up/index.js'
import { validateMerged, validateStructure } from './validate/index.js'

// spec 2 → steps → spec 2, in another minor
//            ↓ up
// spec 3 → model → spec 3, in any minor → down → spec 2

/** The oldest spec 3 that has all of spec 2.4. */
const SPEC_3_FOR_ANY_SPEC_2: Spec = '3.1.0'

/** Spec 2 gives a file without a mode no permissions. */
const UNSET_FILE_MODE_IN_SPEC_2 = 0

/** Runs a check beside a translation, so that its errors can be reworded and its warnings are not repeated. */
function errorsFoundBy(outer: TranslationContext, check: (context: TranslationContext) => void): Finding[] {
  const context = new TranslationContext(outer.options, outer.image)
  check(context)
  return context.findings.filter(isError)
}

/** Whatever the target rejects in the output is a refusal, named by where it stood in the input. */
function checkOutput(output: Config, to: Spec, context: TranslationContext): Config {
  for (const found of errorsFoundBy(context, (check) => validateStructure(output, check))) {
    context.findings.push({ ...found, code: 'untranslatable', message: `in spec ${to}: ${found.message}` })
  }
  const result = plain(output)
  const schema = isSpec2(to) ? config2 : config3
  for (const issue of schema.safeParse(result).error?.issues ?? []) {
    const keys = issue.code === 'unrecognized_keys' ? issue.keys : []
    context.refuse({ path: [...issue.path.map(String), ...keys] }, `spec ${to} has no place for this field`)
  }
  return result
}

/** The checked output of `write` as plain JSON, or undefined when something is refused. */
function checked(to: Spec, context: TranslationContext, write: () => Config): Config | undefined {
  const errorsBefore = context.errorCount
  const written = write()
  if (context.errorCount > errorsBefore) return undefined
  const output = checkOutput(written, to, context)
  return context.errorCount > errorsBefore ? undefined : output
}

function joinChildren3(model: Model, context: TranslationContext): Model {
  const joinsBefore = context.joinedChildren
  const errorsBefore = context.errorCount
  const joined = joinInlineChildren(model, SPEC_3, context)
  noteRemoteChildren(joined, SPEC_3, context)
  // Spec 3 Ignition validates the merged config too.
  if (context.joinedChildren > joinsBefore && context.errorCount === errorsBefore) {
    for (const found of errorsFoundBy(context, (check) => validateMerged(joined, check))) {
      context.findings.push({ ...found, message: `after merging: ${found.message}` })
    }
  }
  return joined
}

/** The model in the shape of spec 3, with only what spec `to` can express. */
function fitModel(given: Model, to: Spec, context: TranslationContext): Config3 {
  const withChildren = mapInlineChildren(given, SPEC_3, context, (child) => writeModel(child, to, context))
  const model = writeModes(withChildren, to, context)
  const losses = lossesOf(model.storage ?? {}, context.image)
  const storage = { ...model.storage, disks: writeDisks(model.storage?.disks, losses, to, context) }
  return narrow<Config3>({ ...model, ignition: { version: to, ...model.ignition }, storage }, to, context)
}

function fitSteps(given: Steps, to: Spec, context: TranslationContext): Config2 {
  const steps = mapInlineChildren(given, SPEC_2, context, (child) => writeSteps(child, to, context))
  const storage = { ...steps.storage, disks: writeDisks(steps.storage?.disks, [ANY_LOSS], to, context) }
  return narrow<Config2>({ ...steps, ignition: { version: to, ...steps.ignition }, storage }, to, context)
}

interface UpSettings {
  /** What a file without a mode gets. */
  unsetFileMode: number | undefined
  /** The spec for inline children that cannot be joined into their parent. */
  childSpec?: Spec
}

/** The model of a spec 2 config. */
export function stepsToModel(steps: Steps, settings: UpSettings, context: TranslationContext): Model {
  const { unsetFileMode, childSpec = SPEC_3_FOR_ANY_SPEC_2 } = settings
  const joined = joinInlineChildren(steps, SPEC_2, context)
  noteRemoteChildren(joined, SPEC_2, context)
  const withChildren = mapInlineChildren(joined, SPEC_2, context, (child) => writeSteps(child, childSpec, context))
  return up(withChildren, unsetFileMode, context)
}

/** A model in spec `to`, as plain JSON. It is undefined when something is refused. */
export function writeModel(model: Model, to: Spec, context: TranslationContext): Config | undefined {
  return checked(to, context, () => {
    if (!isSpec2(to)) return fitModel(model, to, context)
    return down(fitModel(joinChildren3(model, context), to, context), context)
  })
}

/** The same for a spec 2 config. Within spec 2 its steps stay as they are written. */
export function writeSteps(steps: Steps, to: Spec, context: TranslationContext): Config | undefined {
  return checked(to, context, () => {
    if (isSpec2(to)) return fitSteps(steps, to, context)
    const model = stepsToModel(steps, { unsetFileMode: UNSET_FILE_MODE_IN_SPEC_2, childSpec: to }, context)
    return fitModel(model, to, context)
  })
}

/** The same for any config that `readConfig` accepted. */
export function translateConfig(config: Config, to: Spec, context: TranslationContext): Config | undefined {
  return isConfig2(config) ? writeSteps(stepsOf(config), to, context) : writeModel(modelOf(config), to, context)
}
