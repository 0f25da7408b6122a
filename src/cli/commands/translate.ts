import { Command } from 'commander'
import { isMap, isSeq } from 'yaml'
import type { Spec } from '../../../schemas/spec.js'
import { UserError, valueOrThrow } from '../../core/errors.js'
import { finding, type Finding } from '../../core/finding.js'
import { isObject, prettyJson } from '../../core/json.js'
import { readOrThrow } from '../../files/read-file.js'
import { readDocuments, type YamlDocument } from '../../files/yaml.js'
import { editedYaml, withEdit, type Edit } from '../../files/yaml-edit.js'
import { TranslationContext, type TranslationOptions } from '../../ignition/context.js'
import { readConfig } from '../../ignition/read.js'
import { translateConfig } from '../../ignition/translate.js'
import { migrate } from '../../machineconfig/migrate.js'
import { toMachineConfig } from '../../machineconfig/objects.js'
import { checkOtherKind, objectsIn } from '../../sources/manifest-file.js'
import { asSpec, strictOption, withOptions } from '../flags.js'
import { showFindingsOrStop } from '../output.js'
import { translationFlags, translationOptionsOf, type TranslationFlags } from '../translation-flags.js'

interface Outcome {
  text: string
  findings: Finding[]
}

const isJson = ({ syntax: { contents } }: YamlDocument): boolean =>
  (isMap(contents) || isSeq(contents)) && contents.flow === true

function translateBare({ value, place }: YamlDocument, to: Spec, options: TranslationOptions): Outcome {
  const context = new TranslationContext(options)
  const config = readConfig(value, place, context)
  return { text: prettyJson(config && translateConfig(config, to, context)), findings: context.allFindings() }
}

function translateManifests(documents: YamlDocument[], file: string, to: Spec, options: TranslationOptions): Outcome {
  const findings: Finding[] = []
  let count = 0
  const texts = documents.map((document) => {
    const edits = objectsIn(document.value, document.place).flatMap((located): Edit[] => {
      if (located.object.kind !== 'MachineConfig') {
        findings.push(...checkOtherKind(located))
        return []
      }
      count++
      const manifest = toMachineConfig(located.object, located.place)
      const migrated = manifest.ok
        ? migrate(manifest.value, to, options)
        : { config: undefined, findings: manifest.findings }
      findings.push(...migrated.findings)
      return migrated.config ? [{ path: [...located.within, 'spec', 'config'], value: migrated.config }] : []
    })
    return documents.length === 1 && isJson(document)
      ? prettyJson(edits.reduce(withEdit, document.value))
      : editedYaml(document, edits)
  })
  if (count === 0) {
    const message = documents.length === 0 ? 'is empty' : 'holds neither one Ignition config nor a MachineConfig'
    findings.push(
      finding('error', 'unreadable', message, { file, path: [] }, 'Give an Ignition config or MachineConfig YAML.'),
    )
  }
  return { text: texts.join('---\n'), findings }
}

async function translateFile(path: string, flags: TranslationFlags & { to: Spec; strict?: boolean }): Promise<void> {
  const { to } = flags
  const options = translationOptionsOf(flags)
  if (path === '-' && process.stdin.isTTY) throw new UserError('give a FILE, or pipe a config to standard input', 2)
  const file = path === '-' ? 'stdin' : path
  const bytes = await readOrThrow(file, path === '-' ? process.stdin : undefined)
  const documents = valueOrThrow(readDocuments(bytes, file))
  const [first, second] = documents
  const isBare =
    first &&
    !second &&
    isObject(first.value) &&
    !['kind', 'apiVersion', 'variant'].some((key) => Object.hasOwn(first.value as object, key))
  const { text, findings } = isBare
    ? translateBare(first, to, options)
    : translateManifests(documents, file, to, options)
  showFindingsOrStop(findings, flags.strict)
  process.stdout.write(text)
}

export const translateCommand = (): Command =>
  withOptions(new Command('translate'), translationFlags())
    .description('translate an Ignition config or MachineConfig YAML to another spec')
    .argument('[file]', 'the input, or - for standard input', '-')
    .requiredOption('--to <version>', 'the spec to write', asSpec)

    .addOption(strictOption())
    .action(translateFile)
