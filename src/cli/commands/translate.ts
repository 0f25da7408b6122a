import { Command, Option } from 'commander'
import type { Spec } from '../../../schemas/spec.js'
import { UserError, valueOrThrow } from '../../core/errors.js'
import { type Finding, isError } from '../../core/finding.js'
import { isSpec2, type Release } from '../../core/versions.js'
import { plural } from '../../core/wording.js'
import { readDocuments } from '../../documents/read.js'
import { readOrThrow } from '../../files/read.js'
import { type Target, translateToText } from '../../migrate/file.js'
import { filesToMigrate, type InPlaceOptions, migrateFile } from '../../migrate/in-place.js'
import { previewOf } from '../../migrate/preview.js'
import {
  asRelease,
  asSpec,
  disclosureOf,
  disclosureOptions,
  excludeOption,
  strictOption,
  translationFlags,
  translationOptionsOf,
  withOptions,
  type DisclosureFlags,
  type TranslationFlags,
} from '../flags.js'
import { oneLine, print, printableText, showFindingsOrStop, warn, worded } from '../output.js'

interface Flags extends TranslationFlags, InPlaceOptions, DisclosureFlags {
  to: Spec
  write?: boolean
  payloadVersion?: Release
}

const STANDARD_INPUT = '-'

async function printTranslation(paths: string[], target: Target, flags: Flags): Promise<void> {
  const [path = STANDARD_INPUT, second] = paths
  if (second !== undefined) throw new UserError('give one file, or add --write to migrate several in place', 2)
  if (flags.exclude) throw new UserError('--exclude is for a directory, which needs --write', 2)
  if (flags.allowUpdate) throw new UserError('--allow-update needs --write', 2)
  const stream = path === STANDARD_INPUT ? process.stdin : undefined
  if (stream?.isTTY) throw new UserError('give a FILE, or pipe a config to standard input', 2)

  const file = stream ? 'stdin' : path
  const documents = valueOrThrow(readDocuments(await readOrThrow(file, stream), file))
  const { text, findings } = translateToText(file, documents, target)
  showFindingsOrStop(findings, flags.strict)
  process.stdout.write(text)
}

function showFindings(findings: Finding[]): void {
  for (const found of findings.filter(({ severity }) => severity !== 'change')) warn(worded(found))
}

function printEdit(file: string, before: Buffer, after: Buffer, flags: Flags): void {
  const tooLong = `${oneLine(file)}: the edit is too long to show; to see the result, run translate on this file alone\n`
  process.stdout.write(printableText(previewOf(oneLine(file), before, after, disclosureOf(flags)) ?? tooLong))
}

async function writeTranslations(paths: string[], target: Target, flags: Flags): Promise<void> {
  if (isSpec2(target.to)) throw new UserError('--write migrates to spec 3, so give one, as in --to 3.2', 2)
  if (paths.length === 0 || paths.includes(STANDARD_INPUT)) {
    throw new UserError('--write needs the files or directories to migrate, and cannot take standard input', 2)
  }
  const { files, findings: unlisted } = await filesToMigrate(paths, flags)
  showFindings(unlisted)

  const verb = flags.dryRun ? 'would migrate' : 'migrated'
  let migrated = 0
  let failures = unlisted.length
  for (const file of files) {
    const { findings, machineConfigs = [], edit } = await migrateFile(file, paths.includes(file), target, flags)
    showFindings(findings)
    if (flags.dryRun && edit) printEdit(file, edit.before, edit.after, flags)
    if (findings.some(isError)) {
      failures++
      continue
    }
    for (const { name, from } of machineConfigs)
      print(oneLine(`${file}: ${verb} MachineConfig ${name} from spec ${from} to ${target.to}`))
    migrated += machineConfigs.length
  }
  print(`Read ${plural(files.length, 'file')}, and ${verb} ${plural(migrated, 'MachineConfig')}.`)
  if (failures > 0) throw new UserError(`left ${plural(failures, 'path')} unchanged because of the errors above`)
}

function run(paths: string[], flags: Flags): Promise<void> {
  const target = { to: flags.to, options: translationOptionsOf(flags), release: flags.payloadVersion }
  return flags.write ? writeTranslations(paths, target, flags) : printTranslation(paths, target, flags)
}

export const translateCommand = (): Command =>
  withOptions(new Command('translate'), [...translationFlags(), ...disclosureOptions()])
    .description('translate an Ignition config, MachineConfig YAML or a user-data Secret to another spec')
    .argument('[path...]', 'one file, or - for standard input (the default); with --write, files and directories')
    .requiredOption('--to <version>', 'the spec to write', asSpec)
    .option('--write', 'migrate spec 2 MachineConfigs in place, and list them')
    .option('--allow-update', 'with --write: migrate even if the nodes will then update')
    .addOption(new Option('--dry-run', 'show the edits of --write, and change nothing').implies({ write: true }))
    .option('--payload-version <version>', 'refuse what the operator of this OpenShift release refuses', asRelease)
    .addOption(excludeOption())
    .addOption(strictOption())
    .action(run)
