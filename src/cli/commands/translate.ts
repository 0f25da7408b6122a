import { Command } from 'commander'
import type { Spec } from '../../../schemas/spec.js'
import { UserError, valueOrThrow } from '../../core/errors.js'
import type { Release } from '../../core/release.js'
import { isSpec2 } from '../../core/specs.js'
import { readDocuments } from '../../documents/read.js'
import { readOrThrow } from '../../files/read.js'
import { asRelease, asSpec, excludeOption, strictOption, withOptions } from '../flags.js'
import { showFindingsOrStop } from '../output.js'
import { translationFlags, translationOptionsOf, type TranslationFlags } from '../translation-flags.js'
import type { InPlaceFlags } from '../translation/in-place.js'
import type { Target } from '../translation/manifests.js'
import { translateToText } from '../translation/to-text.js'

interface Flags extends TranslationFlags, InPlaceFlags {
  to: Spec
  write?: boolean
  payloadVersion?: Release
}

const STANDARD_INPUT = '-'

async function printTranslation(paths: string[], target: Target, flags: Flags): Promise<void> {
  const [path = STANDARD_INPUT, second] = paths
  if (second !== undefined) throw new UserError('give one file, or add --write to migrate several in place', 2)
  if (flags.exclude) throw new UserError('--exclude is for a directory, which needs --write', 2)
  const stream = path === STANDARD_INPUT ? process.stdin : undefined
  if (stream?.isTTY) throw new UserError('give a FILE, or pipe a config to standard input', 2)

  const file = stream ? 'stdin' : path
  const documents = valueOrThrow(readDocuments(await readOrThrow(file, stream), file))
  const { text, findings } = translateToText(file, documents, target)
  showFindingsOrStop(findings, flags.strict)
  process.stdout.write(text)
}

async function writeTranslations(paths: string[], target: Target, flags: Flags): Promise<void> {
  if (isSpec2(target.to)) throw new UserError('--write migrates to spec 3, so give one, as in --to 3.2', 2)
  if (paths.length === 0 || paths.includes(STANDARD_INPUT)) {
    throw new UserError('--write needs the files or directories to migrate, and cannot take standard input', 2)
  }
  // Loaded only here, so that translating one file starts quickly.
  const { migrateInPlace } = await import('../translation/in-place.js')
  await migrateInPlace(paths, target, flags)
}

function run(paths: string[], flags: Flags): Promise<void> {
  const target = { to: flags.to, options: translationOptionsOf(flags), release: flags.payloadVersion }
  return flags.write ? writeTranslations(paths, target, flags) : printTranslation(paths, target, flags)
}

export const translateCommand = (): Command =>
  withOptions(new Command('translate'), translationFlags())
    .description('translate an Ignition config, MachineConfig YAML or a user-data Secret to another spec')
    .argument('[path...]', 'one file, or - for standard input (the default); with --write, files and directories')
    .requiredOption('--to <version>', 'the spec to write', asSpec)
    .option('--write', 'migrate spec 2 MachineConfigs in place, and list them')
    .option('--payload-version <version>', 'refuse what the operator of this OpenShift release refuses', asRelease)
    .addOption(excludeOption())
    .addOption(strictOption())
    .action(run)
