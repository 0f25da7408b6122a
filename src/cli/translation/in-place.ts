import { realpath, stat } from 'node:fs/promises'
import { UserError } from '../../core/errors.js'
import { distinct, finding, isError, type Finding } from '../../core/finding.js'
import { valueAt } from '../../core/json.js'
import { failed, failedWith, failuresOf, ok, type Result } from '../../core/result.js'
import { isSpec2 } from '../../core/specs.js'
import { plural } from '../../core/wording.js'
import { cannotRead, listDirectory } from '../../files/listing.js'
import { readDocument, readDocuments } from '../../documents/read.js'
import { readContents } from '../../files/read.js'
import { decodeText } from '../../documents/text.js'
import { replaceFile } from '../../files/write.js'
import { editFile } from '../../documents/edit.js'
import { isBlank } from '../../ignition/config.js'
import { declaredSpec } from '../../ignition/read.js'
import { isAuthored, toMachineConfig } from '../../machineconfig/objects.js'
import { selectManifests } from '../../sources/directory.js'
import { objectsIn, type Located } from '../../sources/located.js'
import { isButaneFile } from '../../sources/manifest-file.js'
import { checkOtherKind } from '../../sources/other-kinds.js'
import { print, strictly, warn, worded } from '../output.js'
import { CONFIG_PATH, machineConfigsIn, migrateObject, type Target } from './manifests.js'

// `translate --write`: migrates the spec 2 MachineConfigs of many files, each file wholly or not at all.

export interface InPlaceFlags {
  exclude?: string[]
  strict?: boolean
}

interface MigratedFile {
  /** One line for each MachineConfig. */
  done: string[]
  findings: Finding[]
}

const MENTIONS_MACHINE_CONFIGS = /machineconfig/i
const UNCHANGED: Result<MigratedFile> = ok({ done: [], findings: [] })

async function filesAt(path: string, exclude: string[]): Promise<{ files: string[]; findings: Finding[] }> {
  try {
    const status = await stat(path)
    if (status.isFile()) return { files: [path], findings: [] }
    if (!status.isDirectory()) {
      const found = finding(
        'error',
        'unreadable',
        'is not a regular file',
        { file: path, path: [] },
        'Leave out --write.',
      )
      return { files: [], findings: [found] }
    }
  } catch (error) {
    return { files: [], findings: cannotRead(path, error).findings }
  }
  const { selection } = await selectManifests(path, exclude)
  const { files, failures } = await listDirectory(path, selection)
  return { files: files.filter((file) => !isButaneFile(file)), findings: failuresOf([...failures.values()]) }
}

/** A config without a readable version may be meant as spec 2, so it gets its error and is not passed over. */
function needsMigration({ object, place }: Located): boolean {
  const config = valueAt(object, CONFIG_PATH) ?? undefined
  const spec = declaredSpec(config)
  if (isBlank(config) || (spec && !isSpec2(spec))) return false
  // The operator writes rendered and generated MachineConfigs itself.
  const manifest = toMachineConfig(object, place)
  return !manifest.ok || isAuthored(manifest.value.metadata)
}

function describeMigration({ object }: Located, file: string, { to }: Target): string {
  const name = String(valueAt(object, ['metadata', 'name']))
  return `${file}: migrated MachineConfig ${name} from spec ${declaredSpec(valueAt(object, CONFIG_PATH))} to ${to}`
}

async function migrateFile(file: string, target: Target, { strict }: InPlaceFlags): Promise<Result<MigratedFile>> {
  const contents = await readContents(file)
  if (!contents.ok) return contents
  // Whatever is wrong with such a file, it hides nothing from the migration.
  const text = decodeText(contents.value)
  if (text !== undefined && !MENTIONS_MACHINE_CONFIGS.test(text)) return UNCHANGED
  const documents = readDocuments(contents.value, file)
  if (!documents.ok) return documents

  const done: string[] = []
  const found: Finding[] = []
  const edited = documents.value.map((document) => {
    const all = objectsIn(document.value, document.place)
    // An object with a mistyped kind may be a MachineConfig.
    found.push(...all.flatMap(checkOtherKind).filter(isError))
    const objects = all.map(machineConfigsIn)
    const wanted = objects.flatMap((object) => object.found).filter(needsMigration)
    const outcomes = wanted.map((located) => migrateObject(located, document, target))
    done.push(...wanted.map((located) => describeMigration(located, file, target)))
    found.push(...[...objects, ...outcomes].flatMap((part) => part.findings))
    return { document, edits: outcomes.flatMap(({ edits }) => edits) }
  })
  const result = done.length > 0 ? editFile(contents.value, file, edited) : undefined
  if (result) {
    found.push(...documents.value.flatMap(({ warnings }) => warnings))
    found.push(...(result.ok ? result.value.warnings : result.findings))
  }
  const findings = distinct(found).map(strictly(strict))
  if (findings.some(isError)) return failedWith(findings)
  const written = result?.ok ? await replaceFile(file, result.value.bytes) : []
  return written.length === 0 ? ok({ done, findings }) : failed(...findings, ...written)
}

/** Whoever names a bare Ignition config expects it to be migrated, so it is not passed over in silence. */
async function bareConfigWarnings(file: string, { to }: Target): Promise<Finding[]> {
  const { value: bytes } = await readContents(file)
  const spec = declaredSpec(bytes && readDocument(bytes, file).value?.value)
  if (!spec || !isSpec2(spec)) return []
  const message = 'is a bare Ignition config, and --write migrates only MachineConfigs'
  const remedy = `Run translate --to ${to} without --write, and save the output under another name.`
  return [finding('warning', 'ignored-object', message, { file, path: [] }, remedy)]
}

/** A file that is named twice, or reached through a link, must not be counted twice. */
async function withoutRepeats(files: string[]): Promise<string[]> {
  const byRealPath = new Map<string, string>()
  for (const file of files) {
    const real = await realpath(file).catch(() => file)
    if (!byRealPath.has(real)) byRealPath.set(real, file)
  }
  return [...byRealPath.values()]
}

function show(findings: Finding[]): void {
  for (const found of findings.filter(({ severity }) => severity !== 'change')) warn(worded(found))
}

export async function migrateInPlace(paths: string[], target: Target, flags: InPlaceFlags): Promise<void> {
  const listings = await Promise.all(paths.map((path) => filesAt(path, flags.exclude ?? [])))
  const unlisted = listings.flatMap(({ findings }) => findings)
  show(unlisted)
  const files = await withoutRepeats(listings.flatMap((listing) => listing.files))

  let migrated = 0
  let failures = unlisted.length
  for (const file of files) {
    if (paths.includes(file)) show(await bareConfigWarnings(file, target))
    const result = await migrateFile(file, target, flags)
    show(result.ok ? result.value.findings : result.findings)
    for (const line of result.value?.done ?? []) print(line)
    if (result.ok) migrated += result.value.done.length
    else failures++
  }
  print(`Read ${plural(files.length, 'file')}, and migrated ${plural(migrated, 'MachineConfig')}.`)
  if (failures > 0) throw new UserError(`left ${plural(failures, 'path')} unchanged because of the errors above`)
}
