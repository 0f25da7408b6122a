// The parts of a config as the rules look at them.
import { posix } from 'node:path'
import { distance } from 'fastest-levenshtein'
import { Minimatch } from 'minimatch'
import type { Unit3, User3 } from '../../schemas/ignition3.js'
import { below, type Place } from '../core/finding.js'
import { MIB } from '../core/limits.js'
import { decodeInline, isDataUrl } from '../ignition/inline.js'
import type { ModelFile } from '../ignition/model.js'
import { originOf } from '../ignition/origin.js'
import { pathOnRhcos, UNIT_DIRECTORY } from '../ignition/paths.js'
import type { Located } from '../kubernetes/objects.js'
import { isStandIn } from '../machineconfig/redactions.js'
import { IMAGE_DIRECTORIES, IMAGE_FILES, KNOWN_FILES, type KnownFile } from './rhcos.js'
import type { Subject } from './rule.js'

export const BLANK_OR_COMMENT = /^\s*(#|$)/

/** Finds the first row of a table whose glob takes a path. */
export function rowFinder<Row extends { path: string }>(rows: Row[]): (path: string) => Row | undefined {
  const globs = rows.map(({ path }) => new Minimatch(path).makeRe())
  return (path) => rows[globs.findIndex((glob) => glob && glob.test(path))]
}

export const knownFileAt = rowFinder(KNOWN_FILES)
export const imageDirectoryAt = rowFinder(IMAGE_DIRECTORIES.map((path) => ({ path })))
export const imageFileAt = rowFinder(IMAGE_FILES.map((path) => ({ path })))

/** One slip of the keyboard, or two in a longer name. */
export const isNearlyTheSame = (a: string, b: string): boolean =>
  a !== b && distance(a.toLowerCase(), b.toLowerCase()) <= (Math.min(a.length, b.length) > 5 ? 2 : 1)

/** Undefined unless the config holds them itself, and for gzip that unpacks to more than is ever parsed. */
export function bytesOf({ contents }: ModelFile): Buffer | undefined {
  if (!contents || !isDataUrl(contents.source) || isStandIn(contents.source)) return undefined
  return decodeInline(contents, { bytes: 2 * MIB }).value
}

export const filesOf = ({ model }: Subject): ModelFile[] => model.storage?.files ?? []
export const usersOf = ({ model }: Subject): User3[] => model.passwd?.users ?? []

export interface FileContents {
  path: string
  bytes: Buffer
  known?: KnownFile
  place: Place
}

const decoded = new WeakMap<Subject, FileContents[]>()

/** The files whose contents can be seen. Several rules read them, and they are decoded once. */
export function contentsIn(subject: Subject): FileContents[] {
  const all =
    decoded.get(subject) ??
    filesOf(subject).flatMap((file) => {
      const bytes = bytesOf(file)
      const place = originOf(file, 'contents', 'source')
      return bytes ? [{ path: file.path, bytes, known: knownFileAt(pathOnRhcos(file.path)), place }] : []
    })
  decoded.set(subject, all)
  return all
}

export const textOfUnit = (unit: Unit3): string =>
  [unit, ...(unit.dropins ?? [])].map(({ contents }) => contents).join('\n')

export interface UnitText {
  name: string
  text: string
  place: Place
}

/** Each unit with its drop-ins, whether it is given as a unit or as a file. */
export function unitTextsIn(subject: Subject): UnitText[] {
  const units = (subject.model.systemd?.units ?? []).filter(({ mask }) => !mask)
  const files = filesOf(subject).filter(({ path }) => posix.dirname(path) === UNIT_DIRECTORY)
  return [
    ...units.map((unit) => ({ name: unit.name, text: textOfUnit(unit), place: originOf(unit, 'name') })),
    ...files.map((file) => ({
      name: posix.basename(file.path),
      text: bytesOf(file)?.toString() ?? '',
      place: originOf(file, 'path'),
    })),
  ]
}

export const objectsOfKind = ({ operator }: Subject, ...kinds: unknown[]): Located[] =>
  operator?.objects.filter(({ object }) => kinds.includes(object.kind)) ?? []

/** Those of the MachineConfig, and those of its Ignition config. */
export function kernelArgumentsOf({ parts }: Subject): { argument: string; place: Place }[] {
  const listed = (list: string[] = [], place: Place): { argument: string; place: Place }[] =>
    list.map((argument, index) => ({ argument, place: below(place, index) }))
  return parts.flatMap(({ manifest: { value, place }, model }) => [
    ...listed(value?.spec?.kernelArguments, below(place, 'spec', 'kernelArguments')),
    ...listed(model.kernelArguments?.shouldExist, below(place, 'spec', 'config', 'kernelArguments', 'shouldExist')),
  ])
}
