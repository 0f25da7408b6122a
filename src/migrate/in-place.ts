import { realpath, stat } from 'node:fs/promises'
import { distinct, failuresOf, type Finding, finding, isError } from '../core/finding.js'
import { valueAt } from '../core/json.js'
import { isSpec2 } from '../core/versions.js'
import { readDocument, readDocuments } from '../documents/read.js'
import { decodeText } from '../documents/text.js'
import { cannotRead, listDirectory } from '../files/listing.js'
import { readContents } from '../files/read.js'
import { obstaclesToReplacing, replaceFile } from '../files/write.js'
import { isBlank } from '../ignition/config.js'
import { declaredSpec } from '../ignition/read.js'
import { fullNameOf, type Located } from '../kubernetes/objects.js'
import { isAuthored, toMachineConfig } from '../machineconfig/objects.js'
import { surveyDirectory } from '../sources/follow.js'
import { isButaneFile } from '../sources/input-file.js'
import { placeholderIn } from '../sources/placeholders.js'
import { CONFIG_PATH, type Target, translateObjects } from './file.js'

// Migrates the spec 2 MachineConfigs of many files, each file wholly or not at all.

export interface InPlaceOptions {
  exclude?: string[]
  strict?: boolean
  allowUpdate?: boolean
  dryRun?: boolean
}

export interface MigratedFile {
  /** If one is an error, the file stays as it is. */
  findings: Finding[]
  machineConfigs?: { name: string; from: string | undefined }[]
  /** The edit, even one that is refused. */
  edit?: { before: Buffer; after: Buffer }
}

const MENTIONS_MACHINE_CONFIGS = /machineconfig/i

async function filesAt(path: string, exclude: string[]): Promise<{ files: string[]; findings: Finding[] }> {
  try {
    const status = await stat(path)
    if (status.isFile()) return { files: [path], findings: [] }
    const place = { file: path, path: [] }
    const notRegular = finding('error', 'unreadable', 'is not a regular file', place, 'Leave out --write.')
    if (!status.isDirectory()) return { files: [], findings: [notRegular] }
  } catch (error) {
    return { files: [], findings: cannotRead(path, error).findings }
  }
  const { selection } = await surveyDirectory(path, exclude)
  const { files, failures } = await listDirectory(path, selection)
  return { files: files.filter((file) => !isButaneFile(file)), findings: failuresOf([...failures.values()]) }
}

/** The files at these paths, each once however it is reached, and an error for each path that cannot be searched. */
export async function filesToMigrate(
  paths: string[],
  { exclude = [] }: InPlaceOptions,
): Promise<{ files: string[]; findings: Finding[] }> {
  const listings = await Promise.all(paths.map((path) => filesAt(path, exclude)))
  const byRealPath = new Map<string, string>()
  for (const file of listings.flatMap(({ files }) => files)) {
    const real = await realpath(file).catch(() => file)
    if (!byRealPath.has(real)) byRealPath.set(real, file)
  }
  return { files: [...byRealPath.values()], findings: listings.flatMap(({ findings }) => findings) }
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

function bareConfigWarnings(bytes: Buffer, file: string, { to }: Target): Finding[] {
  const spec = declaredSpec(readDocument(bytes, file).value?.value)
  if (!spec || !isSpec2(spec)) return []
  const message = 'is a bare Ignition config, and --write migrates only MachineConfigs'
  const remedy = `Run translate --to ${to} without --write, and save the output under another name.`
  return [finding('warning', 'ignored-object', message, { file, path: [] }, remedy)]
}

/** The original is gone after the edit, so what is only a warning for printed text can be an error here. */
function judged(found: Finding, isLoss: boolean, { strict, allowUpdate }: InPlaceOptions): Finding {
  if (found.code === 'updates-nodes') {
    const remedy = 'Add --allow-update, and apply the result when the pool may reboot.'
    return allowUpdate ? found : { ...found, severity: 'error', remedy }
  }
  return isLoss || (strict && found.severity === 'warning') ? { ...found, severity: 'error' } : found
}

/** `isNamed` is set for a file that the user named, and so expects to be migrated. */
export async function migrateFile(
  file: string,
  isNamed: boolean,
  target: Target,
  options: InPlaceOptions,
): Promise<MigratedFile> {
  const contents = await readContents(file)
  if (!contents.ok) return contents
  const before = contents.value
  const passedOver = isNamed ? bareConfigWarnings(before, file, target) : []
  const placeholder = before.length > 0 ? placeholderIn(before) : undefined
  if (placeholder)
    return { findings: [finding('warning', 'not-checked', placeholder.what, { file, path: [] }, placeholder.remedy)] }
  // Whatever is wrong with such a file, it hides nothing from the migration.
  const text = decodeText(before)
  if (text !== undefined && !MENTIONS_MACHINE_CONFIGS.test(text)) return { findings: passedOver }
  const documents = readDocuments(before, file)
  if (!documents.ok) return documents

  const result = translateObjects(before, file, documents.value, target, needsMigration)
  if (result.translated.length === 0) return { findings: [...passedOver, ...result.findings.filter(isError)] }
  const losses = new Set(result.losses)
  const findings = distinct(result.findings.map((found) => judged(found, losses.has(found), options)))
  const after = result.bytes
  if (!after) return { findings }

  const isWritten = !options.dryRun && !findings.some(isError)
  findings.push(...(isWritten ? await replaceFile(file, before, after) : await obstaclesToReplacing(file)))
  const machineConfigs = result.translated.map(({ object }) => ({
    name: fullNameOf(object),
    from: declaredSpec(valueAt(object, CONFIG_PATH)),
  }))
  return { findings, machineConfigs, edit: { before, after } }
}
