import { finding, isError, type Finding } from '../../core/finding.js'
import { isObject, prettyJson } from '../../core/json.js'
import { editedValue, editFile, type EditedDocument } from '../../documents/edit.js'
import type { InputDocument } from '../../documents/read.js'
import { TranslationContext } from '../../ignition/context.js'
import { otherFormatOf } from '../../ignition/mistakes.js'
import { readConfig } from '../../ignition/read.js'
import { translateConfig } from '../../ignition/translate.js'
import { isUserDataSecret, translateUserData } from '../../pointer/user-data.js'
import { objectsIn, type Located } from '../../sources/located.js'
import { checkOtherKind } from '../../sources/other-kinds.js'
import { machineConfigsIn, migrateObject, type Outcome, type Target } from './manifests.js'

// `translate` without --write: one file in, and its translation out.

export interface TranslatedText {
  /** Of no use if a finding is an error. */
  text: string
  findings: Finding[]
}

function isBareConfig({ value }: InputDocument): boolean {
  if (!isObject(value)) return false
  return (!('kind' in value) && !('apiVersion' in value)) || (value.kind === 'Kustomization' && !!otherFormatOf(value))
}

function translateBare({ value, place }: InputDocument, { to, options }: Target): TranslatedText {
  const context = new TranslationContext(options)
  const config = readConfig(value, place, context)
  return { text: prettyJson(config && translateConfig(config, to, context)), findings: context.allFindings() }
}

function translateSecret({ object, place, within }: Located, { to, options }: Target): Outcome {
  const context = new TranslationContext(options)
  const edits = translateUserData(object, place, to, context)
  return {
    edits: edits.map(({ path, value }) => ({ path: [...within, ...path], value })),
    findings: context.allFindings(),
  }
}

/** One outcome for each MachineConfig or user-data Secret, and findings about the rest. */
function translateObject(
  located: Located,
  document: InputDocument,
  target: Target,
): { outcomes: Outcome[]; findings: Finding[] } {
  if (isUserDataSecret(located.object)) return { outcomes: [translateSecret(located, target)], findings: [] }
  const { found, findings } = machineConfigsIn(located)
  if (found.length === 0 && findings.length === 0) return { outcomes: [], findings: checkOtherKind(located) }
  return { outcomes: found.map((one) => migrateObject(one, document, target)), findings }
}

function nothingToTranslate(file: string, documents: InputDocument[]): Finding {
  const message = documents.length === 0 ? 'is empty' : 'holds neither one Ignition config nor a MachineConfig'
  const remedy = 'Give an Ignition config, MachineConfig YAML or a user-data Secret.'
  return finding('error', 'unreadable', message, { file, path: [] }, remedy)
}

function textOf(file: string, edited: EditedDocument[]): TranslatedText {
  const [first] = edited
  if (first?.document.format !== 'yaml') {
    return { text: edited.map((one) => prettyJson(editedValue(one))).join(''), findings: [] }
  }
  const result = editFile(Buffer.from(first.document.text), file, edited)
  if (!result.ok) return { text: '', findings: result.findings }
  const text = result.value.bytes.toString()
  return { text: text.endsWith('\n') ? text : `${text}\n`, findings: result.value.warnings }
}

function translateManifests(file: string, documents: InputDocument[], target: Target): TranslatedText {
  const findings: Finding[] = []
  let translatable = 0
  const edited = documents.map((document) => {
    const objects = objectsIn(document.value, document.place).map((located) =>
      translateObject(located, document, target),
    )
    const outcomes = objects.flatMap((object) => object.outcomes)
    translatable += outcomes.length
    findings.push(...[...objects, ...outcomes].flatMap((part) => part.findings))
    return { document, edits: outcomes.flatMap(({ edits }) => edits) }
  })
  if (translatable === 0) findings.push(nothingToTranslate(file, documents))
  if (findings.some(isError)) return { text: '', findings }
  const written = textOf(file, edited)
  return { text: written.text, findings: [...findings, ...written.findings] }
}

export function translateToText(file: string, documents: InputDocument[], target: Target): TranslatedText {
  const [first, second] = documents
  const isBare = first && !second && isBareConfig(first)
  const { text, findings } = isBare ? translateBare(first, target) : translateManifests(file, documents, target)
  return { text, findings: [...documents.flatMap(({ warnings }) => warnings), ...findings] }
}
