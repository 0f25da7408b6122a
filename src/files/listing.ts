import { stat } from 'node:fs'
import { promisify } from 'node:util'
import { codeOf } from '../core/errors.js'
import type { Failure } from '../core/result.js'

/** A path that could not be examined or read. */
export interface FileFailure extends Failure {
  /** The system's name for the error, such as ENOENT. */
  errno?: string
}

/** What a search for files found. */
export interface Listing {
  files: string[]
  /** Directories and links that could not be followed. They might hold anything. */
  failures: Map<string, FileFailure>
  /** The real paths of the directories in which the files can change. */
  directories: string[]
  /** Where the search began. It may be a link that is swapped. */
  root?: string
}

export const listingOf = (files: string[]): Listing => ({ files, failures: new Map(), directories: [] })

/** Errors that describe the state of the machine, and tell nothing about the file. */
const MACHINE_FAULTS = new Set([
  'EMFILE',
  'ENFILE',
  'ENOMEM',
  'ENOBUFS',
  'EAGAIN',
  'EINTR',
  'EBUSY',
  'EIO',
  'ESTALE',
  'ETIMEDOUT',
  'ENOTCONN',
  'EHOSTDOWN',
  'EHOSTUNREACH',
])

export const isMachineFault = ({ errno }: FileFailure): boolean => MACHINE_FAULTS.has(errno ?? '')

export const isMissing = (error: unknown): boolean => codeOf(error) === 'ENOENT'

/** The `stat` of node:fs/promises takes more than twice the processor time, which counts with thousands of files. */
export const statOf = promisify(stat)
