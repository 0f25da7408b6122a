import type { Code } from '../core/codes/index.js'
import { finding, isError, type Finding, type Place, type Severity } from '../core/finding.js'
import { LIMITS } from '../core/limits.js'

/** Mount paths of spec 2 filesystems, by name. */
export type FsMap = ReadonlyMap<string, string>

/** What the user has said about the machine, where a config alone does not decide its translation. */
export interface TranslationOptions {
  fsMap: FsMap
  /** The disks hold nothing to keep, so a translation that could destroy data gets a note and is not refused. */
  assumeBlankDisks?: boolean
}

/** What the config boots. A MachineConfig is always for RHCOS, whose links are known. */
export type Image = 'rhcos' | 'unknown'

export const NO_OPTIONS: TranslationOptions = { fsMap: new Map() }

const about = (subject: string | undefined, message: string): string => (subject ? `${subject}: ${message}` : message)

/** One run of reading or translating: what it has found, and what it may still spend. */
export class TranslationContext {
  readonly findings: Finding[] = []
  unpackBudget: number = LIMITS.unpackedBytes
  joinedChildren = 0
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

  add(severity: Severity, code: Code, place: Place, message: string, remedy?: string): void {
    this.findings.push(finding(severity, code, message, place, remedy))
  }

  invalid(place: Place, message: string, remedy?: string): void {
    this.add('error', 'invalid-field', place, message, remedy)
  }

  suspect(place: Place, message: string, remedy?: string): void {
    this.add('warning', 'suspect-field', place, message, remedy)
  }

  refuse(place: Place, message: string, remedy?: string): void {
    this.add('error', 'untranslatable', place, message, remedy)
  }

  /** On some disk, the output would destroy data that the input keeps. `remedy` is the safe way to write it. */
  risksData(place: Place, message: string, remedy: string, subject?: string): void {
    if (this.options.assumeBlankDisks) this.dependsOnImage(place, message, subject)
    else this.refuse(place, about(subject, message), `${remedy} If the disks are blank, pass --assume-blank-disks.`)
  }

  /** `subject` is the unit, path or partition. It stays out of `message`, so that notes of one kind can be folded. */
  dependsOnImage(place: Place, message: string, subject?: string): void {
    this.add('note', 'depends-on-image', place, about(subject, message))
  }

  changed(place: Place, message: string): void {
    this.add('change', 'rewritten', place, message)
  }
}
