import { createReadStream, readFile } from 'node:fs'
import type { Readable } from 'node:stream'
import { promisify } from 'node:util'
import { causeOf, codeOf, valueOrThrow } from '../core/errors.js'
import { finding } from '../core/finding.js'
import { LIMITS, MIB } from '../core/limits.js'
import { failed, ok, type Result } from '../core/result.js'
import { isMissing, type FileFailure } from './listing.js'

export type Contents = Result<Buffer, FileFailure>

const readWhole = promisify(readFile)

export function cannotRead(file: string, error: unknown): FileFailure {
  const code = isMissing(error) ? 'missing-input' : 'unreadable'
  const message = `cannot be read: ${causeOf(error)}`
  const found = finding('error', code, message, { file, path: [] }, 'Check the path and its permissions.')
  return { ...failed(found), errno: codeOf(error) }
}

export function tooLarge(file: string): FileFailure {
  const message = `is larger than the limit of ${LIMITS.fileBytes / MIB} MiB`
  return failed(finding('error', 'too-large', message, { file, path: [] }))
}

/** Reads a file, a pipe, or a stream under that name, up to the size limit. */
export async function readContents(file: string, stream: Readable = createReadStream(file)): Promise<Contents> {
  const chunks: Buffer[] = []
  let size = 0
  try {
    for await (const chunk of stream as AsyncIterable<Buffer>) {
      size += chunk.length
      if (size > LIMITS.fileBytes) return tooLarge(file)
      chunks.push(chunk)
    }
    return ok(Buffer.concat(chunks))
  } catch (error) {
    return cannotRead(file, error)
  }
}

/** Faster than `readContents`, for a file that is known to be regular and within the size limit. */
export const readRegularFile = (file: string): Promise<Contents> =>
  readWhole(file).then(ok, (error: unknown) => cannotRead(file, error))

export async function readOrThrow(file: string, stream?: Readable): Promise<Buffer> {
  return valueOrThrow(await readContents(file, stream))
}
