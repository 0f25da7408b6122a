import { isDeepStrictEqual } from 'node:util'
import type { Spec } from '../../schemas/spec.js'
import { type Finding, finding, isError } from '../core/finding.js'
import { isObject, prettyJson, valueAt } from '../core/json.js'
import type { Release } from '../core/versions.js'
import { type Edit, editFile } from '../documents/edit.js'
import type { InputDocument } from '../documents/read.js'
import { TranslationContext, type TranslationOptions } from '../ignition/context.js'
import { otherFormatOf } from '../ignition/mistakes.js'
import { readConfig } from '../ignition/read.js'
import { translateConfig } from '../ignition/translate.js'
import type { Located } from '../kubernetes/objects.js'
import { judgeBareConfig } from '../lint/judge.js'
import { toMachineConfig } from '../machineconfig/objects.js'
import { isUserDataSecret, translateUserData } from '../pointer/user-data.js'
import { butaneFindings } from '../sources/butane.js'
import { objectsIn } from '../sources/located.js'
import { checkKind } from '../sources/other-kinds.js'
import { unwrap } from '../sources/wrapped.js'
import { migrateMachineConfig } from './machine-config.js'

// Translates what one file holds, whether the result is printed or written in its place.

export interface Target {
  to: Spec
  options: TranslationOptions
  /** The OpenShift release whose operator must accept a MachineConfig, if it is known. */
  release?: Release
}

export interface TranslatedFile {
  /** Undefined after an error, and if there was nothing to translate. */
  bytes?: Buffer
  translated: Located[]
  findings: Finding[]
  /** Those of the findings that name something of the original which the result lacks. */
  losses: Finding[]
}

interface Outcome {
  edits: Edit[]
  findings: Finding[]
}

export const CONFIG_PATH = ['spec', 'config']

/** The object if it is a MachineConfig or a user-data Secret, or those inside a Template, a policy or a ConfigMap. */
function translatableIn(located: Located): { found: Located[]; findings: Finding[] } {
  const isMachineConfig = ({ object }: Located): boolean => object.kind === 'MachineConfig'
  if (isMachineConfig(located) || isUserDataSecret(located.object)) return { found: [located], findings: [] }
  const { objects, findings } = unwrap(located)
  const found = objects.filter(isMachineConfig).map((one) => ({ ...one, within: [...located.within, ...one.within] }))
  // An object with a mistyped kind may be a MachineConfig.
  return {
    found,
    findings: found.length + findings.length > 0 ? findings : [...checkKind(located), ...butaneFindings([located])],
  }
}

function translateSecret({ object, place, within }: Located, { to, options }: Target): Outcome {
  const context = new TranslationContext(options)
  const edits = translateUserData(object, place, { to, lint: judgeBareConfig }, context)
  return {
    edits: edits.map(({ path, value }) => ({ path: [...within, ...path], value })),
    findings: context.allFindings(),
  }
}

function translateObject(located: Located, document: InputDocument, target: Target): Outcome {
  const { object, place, within } = located
  if (isUserDataSecret(object)) return translateSecret(located, target)
  const manifest = toMachineConfig(object, place)
  if (!manifest.ok) return { edits: [], findings: manifest.findings }
  const path = [...within, ...CONFIG_PATH]
  if (!isDeepStrictEqual(valueAt(document.value, path), valueAt(object, CONFIG_PATH))) {
    const message = 'is written as text or with parameters inside another object, so it cannot be rewritten there'
    const remedy = 'Copy the MachineConfig to a file of its own, translate that, and put the result back.'
    return { edits: [], findings: [finding('error', 'unreadable', message, manifest.value.place, remedy)] }
  }
  const migrated = migrateMachineConfig(manifest.value, target.to, target.options, target.release)
  if (!migrated.ok) return { edits: [], findings: migrated.findings }
  const { config, findings } = migrated.value
  return { edits: config ? [{ path, value: config }] : [], findings }
}

/** An unknown field elsewhere in a MachineConfig stays where it is. */
const isDroppedField = ({ code, path = '' }: Finding): boolean =>
  code === 'ignored-field' && path.startsWith('spec.config.')

/** Translates the objects that `wants` accepts. `documents` are all that `original` holds. */
export function translateObjects(
  original: Buffer,
  file: string,
  documents: InputDocument[],
  target: Target,
  wants: (located: Located) => boolean = () => true,
): TranslatedFile {
  const parts = documents.map((document) => {
    const objects = objectsIn(document.value, document.place).map(translatableIn)
    const wanted = objects.flatMap(({ found }) => found).filter(wants)
    const outcomes = wanted.map((located) => translateObject(located, document, target))
    const findings = [...document.warnings, ...[...objects, ...outcomes].flatMap((part) => part.findings)]
    return { document, wanted, findings, edits: outcomes.flatMap(({ edits }) => edits) }
  })
  const translated = parts.flatMap(({ wanted }) => wanted)
  const findings = parts.flatMap((part) => part.findings)
  const dropped = findings.filter(isDroppedField)
  if (translated.length === 0 || findings.some(isError)) return { translated, findings, losses: dropped }

  const edited = editFile(original, file, parts)
  if (!edited.ok) return { translated, findings: [...findings, ...edited.findings], losses: dropped }
  const { bytes, losses } = edited.value
  return { bytes, translated, findings: [...findings, ...losses], losses: [...dropped, ...losses] }
}

function isBareConfig({ value }: InputDocument): boolean {
  if (!isObject(value)) return false
  return (!('kind' in value) && !('apiVersion' in value)) || (value.kind === 'Kustomization' && !!otherFormatOf(value))
}

function nothingToTranslate(file: string, documents: InputDocument[]): Finding {
  const message = documents.length === 0 ? 'is empty' : 'holds neither one Ignition config nor a MachineConfig'
  const remedy = 'Give an Ignition config, MachineConfig YAML or a user-data Secret.'
  return finding('error', 'unreadable', message, { file, path: [] }, remedy)
}

/** The translation of a whole file, which may be a bare Ignition config. The text is of no use after an error. */
export function translateToText(
  file: string,
  documents: InputDocument[],
  target: Target,
): { text: string; findings: Finding[] } {
  const [first, second] = documents
  if (first && !second && isBareConfig(first)) {
    const context = new TranslationContext(target.options)
    const config = readConfig(first.value, first.place, context)
    const text = prettyJson(config && translateConfig(config, target.to, context))
    const linted = config && context.errorCount === 0 ? judgeBareConfig(config, target.to) : []
    return { text, findings: [...first.warnings, ...context.allFindings(), ...linted] }
  }
  const { bytes, translated, findings } = translateObjects(Buffer.from(first?.text ?? ''), file, documents, target)
  if (translated.length === 0) findings.push(nothingToTranslate(file, documents))
  const text = bytes?.toString() ?? ''
  return { text: text.endsWith('\n') ? text : `${text}\n`, findings }
}
