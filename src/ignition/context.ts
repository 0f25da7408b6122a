import type { ReadableSpec, Spec } from '../../schemas/spec.js'
import type { Code } from '../core/codes.js'
import {
  distinct,
  type Finding,
  finding,
  firstOfEachFile,
  isError,
  type Place,
  type Severity,
} from '../core/finding.js'
import { LIMITS } from '../core/limits.js'
import { groupBy } from '../core/lists.js'
import { isSpec2 } from '../core/versions.js'
import { some } from '../core/wording.js'

/** A translation that is exact only on some disks. */
export interface Note {
  place: Place
  message: string
  remedy?: string
  /** The unit, path or partition that the note is about. */
  subject: string | undefined
}

/** The innermost place that holds both. */
function sharedPlace(a: Place, b: Place): Place {
  if (a.file !== b.file) return { path: [] }
  if (a.object !== b.object) return { file: a.file, path: [] }
  const parting = a.path.findIndex((key, index) => key !== b.path[index])
  return parting < 0 ? a : { ...a, path: a.path.slice(0, parting) }
}

function fold(message: string, notes: Note[]): Finding {
  const place = notes.map((note) => note.place).reduce(sharedPlace)
  const remedy = notes[0]?.remedy
  const subjects = [...new Set(notes.flatMap(({ subject }) => subject ?? []))]
  if (subjects.length === 0) return finding('note', 'depends-on-image', message, place, remedy)
  return { ...finding('note', 'depends-on-image', `${some(subjects)}: ${message}`, place, remedy), subjects }
}

/** One finding for each kind of note, which names all that it is about. */
function foldNotes(notes: Note[]): Finding[] {
  const kinds = groupBy(notes, ({ message }) => message)
  return [...kinds].map(([message, ofKind]) => fold(message, ofKind))
}

/** Mount paths of spec 2 filesystems, by name. */
export type FsMap = ReadonlyMap<string, string>

/** What the user has said about the machine, where a config alone does not decide its translation. */
export interface TranslationOptions {
  fsMap: FsMap
  /** The disks hold nothing to keep, so a translation that could destroy data gets a note and is not refused. */
  assumeBlankDisks?: boolean
}

export const NO_OPTIONS: TranslationOptions = { fsMap: new Map() }

/** What the config boots. A MachineConfig is always for RHCOS, whose links are known. */
export type Image = 'rhcos' | 'unknown'

const SPECS_THAT_THE_OPERATOR_REFUSES: ReadableSpec[] = ['2.3.0', '2.4.0', '3.6.0']

/** Something that the target spec does not have, and the nearest spec that does. */
interface Lack {
  to: Spec
  what: string
  needs: ReadableSpec
  remedy?: string
}

/** Bytes of gzip that may still be unpacked. */
export interface Budget {
  bytes: number
}

/** One run of reading or translating: what it has found, and what it may still spend. */
export class TranslationContext {
  /** Everything but notes, which `allFindings` folds and adds. */
  readonly findings: Finding[] = []
  /** Checking and rewriting each unpack the same data, so each has a budget of its own. */
  readonly checkBudget: Budget = { bytes: LIMITS.unpackedBytes }
  readonly unpackBudget: Budget = { bytes: LIMITS.unpackedBytes }
  joinedChildren = 0
  childDepth = 0
  readonly #notes: Note[] = []
  #counted = 0
  #errors = 0

  constructor(
    readonly options: TranslationOptions = NO_OPTIONS,
    readonly image: Image = 'unknown',
  ) {}

  get errorCount(): number {
    // This is asked once for each inline config, so each finding is looked at only once.
    this.#errors += this.findings.slice(this.#counted).filter(isError).length
    this.#counted = this.findings.length
    return this.#errors
  }

  allFindings(): Finding[] {
    return distinct(firstOfEachFile([...this.findings, ...foldNotes(this.#notes)]))
  }

  add(severity: Severity, code: Code, place: Place, message: string, remedy?: string): void {
    this.findings.push(finding(severity, code, message, place, remedy))
  }

  addAll(findings: Finding[]): void {
    for (const found of findings) this.findings.push(found)
  }

  invalid(place: Place, message: string, remedy?: string): void {
    this.add('error', 'invalid-field', place, message, remedy)
  }

  suspect(place: Place, message: string, remedy?: string): void {
    this.add('warning', 'suspect-field', place, message, remedy)
  }

  ignored(place: Place, message: string, remedy?: string): void {
    this.add('warning', 'ignored-field', place, message, remedy)
  }

  refuse(place: Place, message: string, remedy?: string): void {
    this.add('error', 'untranslatable', place, message, remedy)
  }

  /** What to write a config in, so that it can have a field. The operator reads fewer specs than Ignition does. */
  specFor(needs: ReadableSpec): string {
    if (this.image !== 'rhcos' || !SPECS_THAT_THE_OPERATOR_REFUSES.includes(needs)) return `Use spec ${needs}`
    return isSpec2(needs) ? 'Use spec 3' : `Ask for spec ${needs}, which only a host config can be written in`
  }

  refuseLacking(
    place: Place,
    { to, what, needs, remedy = `${this.specFor(needs)}, or remove the field.` }: Lack,
  ): void {
    const message = `spec ${to} does not have ${what}; it needs spec ${needs}`
    this.findings.push({ ...finding('error', 'untranslatable', message, place, remedy), needs })
  }

  /** On some disk, the output would destroy data that the input keeps. `remedy` is the safe way to write it. */
  risksData(place: Place, message: string, remedy: string, subject?: string): void {
    if (this.options.assumeBlankDisks) {
      this.#notes.push({ place, message, remedy, subject })
      return
    }
    const named = subject ? `${subject}: ${message}` : message
    this.refuse(
      place,
      named,
      `${remedy} If the disks are blank, pass --assume-blank-disks, which can wipe one that is not.`,
    )
  }

  /** `subject` is the unit, path or partition. It stays out of `message`, so that notes of one kind can be folded. */
  dependsOnImage(place: Place, message: string, subject?: string): void {
    this.#notes.push({ place, message, subject })
  }

  changed(place: Place, message: string): void {
    this.add('change', 'rewritten', place, message)
  }
}
