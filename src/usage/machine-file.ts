// Keeps the table of machines in the state directory.
import { copyFile, mkdir, readdir, readFile, rm } from 'node:fs/promises'
import { join } from 'node:path'
import pLimit from 'p-limit'
import type { Logger } from 'pino'
import { MACHINE_TABLE_FORMAT, machineTable, type StoredMachines } from '../../schemas/machine-table.js'
import { causeOf, UserError } from '../core/errors.js'
import { writeAtomically } from '../files/write.js'
import { type MachineTable, NO_MACHINES } from './machine-table.js'
import { asideName, ignoreAbsence, jsonOrNothing } from './stores.js'

const FILE = 'machines.json'
/** A write that is killed leaves such a file. */
const TEMPORARY = /^machines\.json\.\d+$/

const parseTable = (text: string | undefined): StoredMachines | undefined =>
  text === undefined ? NO_MACHINES : machineTable.safeParse(jsonOrNothing(text)).data

const readText = (directory: string): Promise<string | undefined> =>
  readFile(join(directory, FILE), 'utf8').catch(ignoreAbsence)

/** For a command that looks once. */
export async function readMachines(directory: string): Promise<StoredMachines & { problem?: string }> {
  try {
    const stored = parseTable(await readText(directory))
    if (!stored) throw new UserError('it is damaged, or was written by a newer release')
    return stored
  } catch (error) {
    return { ...NO_MACHINES, problem: `${join(directory, FILE)} cannot be read: ${causeOf(error)}` }
  }
}

/** Nodes must boot whatever becomes of this file, so a failure is only logged, and tried again. */
export class MachineFile {
  readonly #inTurn = pLimit(1)
  #savedRevision: number | undefined
  #lastProblem: string | undefined

  constructor(
    private readonly directory: string,
    private readonly table: MachineTable,
    private readonly log: Logger,
  ) {}

  /** Loads the file the first time, and from then on writes the table if it has changed. */
  async sync(): Promise<void> {
    try {
      await this.#inTurn(() => (this.#savedRevision === undefined ? this.#load() : this.#save()))
      this.#lastProblem = undefined
    } catch (error) {
      const problem = `the table of machines cannot be kept in ${join(this.directory, FILE)}: ${causeOf(error)}`
      if (problem !== this.#lastProblem) this.log.warn(problem)
      this.#lastProblem = problem
    }
  }

  async #load(): Promise<void> {
    const names = (await readdir(this.directory).catch(ignoreAbsence)) ?? []
    for (const name of names.filter((other) => TEMPORARY.test(other))) await rm(join(this.directory, name))
    const text = await readText(this.directory)
    const stored = parseTable(text)
    if (!stored) {
      const keptAs = join(this.directory, asideName(FILE, text))
      await copyFile(join(this.directory, FILE), keptAs)
      this.log.warn({ keptAs }, 'the table of machines cannot be read, and starts empty')
    }
    const isUnused = this.table.revision === 0
    this.table.restore(stored ?? NO_MACHINES)
    this.#savedRevision = isUnused ? this.table.revision : 0
  }

  async #save(): Promise<void> {
    const { revision } = this.table
    if (revision === this.#savedRevision) return
    const text = JSON.stringify({ version: MACHINE_TABLE_FORMAT, ...this.table.contents })
    await mkdir(this.directory, { recursive: true, mode: 0o700 })
    await writeAtomically(join(this.directory, FILE), `${text}\n`)
    this.#savedRevision = revision
  }
}
