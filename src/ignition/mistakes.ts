import * as z from 'zod'
import { config2 } from '../../schemas/ignition2.js'
import { config3 } from '../../schemas/ignition3.js'
import type { ReadableSpec } from '../../schemas/spec.js'
import { isObject, type JsonObject } from '../core/json.js'
import { isSpec2 } from '../core/versions.js'
import { fieldOf } from './config.js'

// What the author of a key or value that Ignition cannot use most likely meant.

const BUTANE = 'This is Butane syntax. Run the file through butane, or give the data as a data: URL in source.'
const BUTANE_KEYS = ['inline', 'local', 'contents_local', 'variant', 'trees']
const MACHINE_CONFIG_KEYS = ['extensions', 'fips', 'kernelType', 'osImageURL', 'baseOSExtensionsContainerImage']
const KERNEL_ARGUMENT_LIST =
  'In a MachineConfig, move the list to spec.kernelArguments, beside config. ' +
  'In an Ignition config of spec 3.3 or later, move it to kernelArguments.shouldExist.'

/** By the field of the other major, in lower case. */
const REMEDIES_FOR_THE_OTHER_MAJOR = new Map([
  ['ignition.config.append', 'Write ignition.config.merge: append is its name in spec 2.'],
  ['ignition.config.merge', 'Write ignition.config.append: merge is its name in spec 3.'],
  ['networkd', 'Write the units as files under /etc/systemd/network.'],
  ['systemd.units.enable', 'Write enabled.'],
  ['passwd.users.create', 'Move its fields to the user.'],
  ['storage.filesystems.mount', 'Move its fields to the filesystem, and give the mount point as path.'],
  ['storage.disks.partitions.size', 'Write sizeMiB: spec 3 takes no sizes in sectors.'],
  ['storage.disks.partitions.start', 'Write startMiB: spec 3 takes no offsets in sectors.'],
  ...['files', 'directories', 'links'].map(
    (list) => [`storage.${list}.filesystem`, 'Remove it: spec 3 finds the filesystem by path.'] as const,
  ),
])

const TYPE_NAMES: Record<string, string> = {
  object: 'a mapping',
  array: 'a list',
  string: 'text',
  boolean: 'true or false',
  number: 'a whole number',
}

const WORD_SEPARATORS = /[-_]/g

interface KnownField {
  parent: string
  name: string
}

function* fieldsOf(schema: z.core.$ZodType, parent = ''): Generator<KnownField> {
  if (schema instanceof z.ZodOptional || schema instanceof z.ZodDefault) yield* fieldsOf(schema.unwrap(), parent)
  if (schema instanceof z.ZodArray) yield* fieldsOf(schema.element, parent)
  if (!(schema instanceof z.ZodObject)) return
  for (const [name, inner] of Object.entries<z.ZodType>(schema.shape)) {
    yield { parent, name }
    yield* fieldsOf(inner, fieldOf(parent, name))
  }
}

const FIELDS_2 = [...fieldsOf(config2)]
const FIELDS_3 = [...fieldsOf(config3)]

const isWithin = (field: string, section: string): boolean => section === '' || `${field}.`.startsWith(`${section}.`)
const depthOf = (field: string): number => (field === '' ? 0 : field.split('.').length)

/** Of the fields with this name in other sections, the one that a slip of indentation most likely moved. */
function nearestField(candidates: KnownField[], parent: string): KnownField | undefined {
  const distance = (field: KnownField): number => Math.abs(depthOf(field.parent) - depthOf(parent))
  const inLine = candidates.filter((field) => isWithin(parent, field.parent) || isWithin(field.parent, parent))
  const [nearest, next] = inLine.toSorted((a, b) => distance(a) - distance(b))
  if (!nearest) return candidates.length === 1 ? candidates[0] : undefined
  // Going outwards there is one way. Going inwards, the first of several ways would be a guess.
  const isTie = next !== undefined && distance(next) === distance(nearest) && !isWithin(parent, nearest.parent)
  return isTie ? likeliestOf(inLine.filter((field) => distance(field) === distance(nearest))) : nearest
}

/** Far more configs have these sections than their rivals, `append` and `networkd`. */
const likeliestOf = (fields: KnownField[]): KnownField | undefined =>
  fields.find(({ parent }) => parent === 'storage.files.contents' || parent === 'systemd')

function remedyForMisplaced(field: KnownField, foundIn: string): string {
  const move = `Move it to ${fieldOf(field.parent, field.name)}`
  if (!isWithin(foundIn, field.parent)) return `${move}.`
  const sibling = foundIn.split('.')[depthOf(field.parent)]
  return `${move}, beside ${sibling} and not below it.`
}

export function remedyForUnknownKey(spec: ReadableSpec, parent: string, key: string): string | undefined {
  const lowerKey = key.toLowerCase()
  const bareKey = lowerKey.replace(WORD_SEPARATORS, '')
  const isLikeKey = (name: string): boolean => [bareKey, `${bareKey}s`].includes(name.toLowerCase())
  const namesakes = (isSpec2(spec) ? FIELDS_2 : FIELDS_3).filter(({ name }) => isLikeKey(name))

  const misspelled = namesakes.find((field) => field.parent === parent)
  if (misspelled) return `Write ${misspelled.name}.`
  const ofOtherMajor = REMEDIES_FOR_THE_OTHER_MAJOR.get(fieldOf(parent, lowerKey))
  if (ofOtherMajor) return ofOtherMajor
  if (BUTANE_KEYS.includes(lowerKey)) return BUTANE
  if (isLikeKey('kernelArguments')) return KERNEL_ARGUMENT_LIST
  const ofMachineConfig = MACHINE_CONFIG_KEYS.find(isLikeKey)
  if (ofMachineConfig) return `Move it to spec.${ofMachineConfig} of the MachineConfig, beside config.`
  const misplaced = nearestField(namesakes, parent)
  return misplaced && remedyForMisplaced(misplaced, parent)
}

/** The list of child configs, under the name that the other major has for it. */
export const isLostChildList = (parent: string, key: string): boolean =>
  parent === 'ignition.config' && ['append', 'merge'].includes(key.toLowerCase())

const isKernelArgumentList = (field: string, value: unknown): boolean =>
  field === 'kernelArguments' && Array.isArray(value)

export const remedyForLackedField = (field: string, value: unknown, useSpec: string): string =>
  isKernelArgumentList(field, value) ? KERNEL_ARGUMENT_LIST : `${useSpec}, or remove it.`

export const typeName = (schema: z.ZodType): string => TYPE_NAMES[schema.type] ?? schema.type

export function remedyForType(schema: z.ZodType, field: string, value: unknown): string {
  if (isKernelArgumentList(field, value)) return KERNEL_ARGUMENT_LIST
  if (field === 'storage.files.append' && typeof value === 'boolean') {
    return 'In spec 3, append is a list of sources, as in append: [{source: "data:,text"}].'
  }
  if (schema.type === 'string') return 'Write it as text, in quotes.'
  const isQuoted = typeof value === 'string' && (schema.type === 'number' || schema.type === 'boolean')
  const example = field.endsWith('.mode') ? ', as in mode: 0644 (YAML) or "mode": 420 (JSON)' : ''
  return `Write it as ${typeName(schema)}${isQuoted ? ' without quotes' : ''}${example}.`
}

/** A kind of file that people take for an Ignition config. Adding a version would not make it one. */
export interface OtherFormat {
  name: string
  remedy: string
  matches: (document: JsonObject) => boolean
}

const hasAny = (value: unknown, ...keys: string[]): boolean =>
  isObject(value) && keys.some((key) => Object.hasOwn(value, key))

function entriesAt(document: JsonObject, section: string, list: string): JsonObject[] {
  const parent = document[section]
  const entries = isObject(parent) ? parent[list] : undefined
  return Array.isArray(entries) ? entries.filter(isObject) : []
}

const hasSnakeCaseKey = (entry: JsonObject): boolean => Object.keys(entry).some((key) => key.includes('_'))

/** It has Ignition's sections, but with keys in snake case, inline contents, or sections for its own services. */
const isContainerLinuxConfig = (document: JsonObject): boolean =>
  hasAny(document, 'etcd', 'flannel', 'docker', 'locksmith', 'update') ||
  entriesAt(document, 'passwd', 'users').some(hasSnakeCaseKey) ||
  entriesAt(document, 'storage', 'disks').some(hasSnakeCaseKey) ||
  entriesAt(document, 'storage', 'files').some(({ contents }) => hasAny(contents, 'inline', 'local', 'remote'))

const isKustomization = (document: JsonObject): boolean =>
  document.kind === 'Kustomization' ||
  hasAny(document, 'resources', 'bases', 'patches', 'patchesStrategicMerge', 'components', 'generators')

const OTHER_FORMATS: OtherFormat[] = [
  {
    name: 'an Ignition config of spec 1, which cannot be read',
    remedy: 'Rewrite it in spec 2.2 or later: spec 1 lays out its files and units differently.',
    matches: (document) => hasAny(document, 'ignitionVersion'),
  },
  {
    name: 'a Butane config',
    remedy: 'Run it through butane, and use the output.',
    matches: (document) => hasAny(document, 'variant'),
  },
  {
    name: 'a kustomization',
    remedy: 'Run kustomize build on its directory and use the output, or name the files that it lists.',
    matches: isKustomization,
  },
  {
    name: 'a cloud-config',
    remedy: 'Ignition cannot read it. Rewrite it as a Butane or Ignition config.',
    matches: (document) => hasAny(document, 'write_files', 'runcmd', 'bootcmd', 'coreos', 'ssh_authorized_keys'),
  },
  {
    name: 'a Container Linux Config',
    remedy: 'Run it through ct, the Container Linux Config Transpiler, and use the output.',
    matches: isContainerLinuxConfig,
  },
]

export const otherFormatOf = (document: JsonObject): OtherFormat | undefined =>
  OTHER_FORMATS.find(({ matches }) => matches(document))
