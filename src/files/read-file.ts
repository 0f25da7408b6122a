import { createReadStream } from 'node:fs'
import type { Readable } from 'node:stream'
import { causeOf, codeOf, UserError } from '../core/errors.js'
import { finding, type Finding } from '../core/finding.js'
import { LIMITS, MIB } from '../core/limits.js'

export type Contents = Buffer | Finding

/** Reads a file, or a stream under that name, up to the size limit. */
export async function readContents(file: string, stream: Readable = createReadStream(file)): Promise<Contents> {
  const place = { file, path: [] }
  const chunks: Buffer[] = []
  let size = 0
  try {
    for await (const chunk of stream as AsyncIterable<Buffer>) {
      size += chunk.length
      if (size > LIMITS.fileBytes)
        return finding('error', 'too-large', `is larger than the limit of ${LIMITS.fileBytes / MIB} MiB`, place)
      chunks.push(chunk)
    }
    return Buffer.concat(chunks)
  } catch (error) {
    const missing = codeOf(error) === 'ENOENT'
    return finding(
      'error',
      missing ? 'missing-input' : 'unreadable',
      `cannot be read: ${causeOf(error)}`,
      place,
      'Check the path and its permissions.',
    )
  }
}

export async function readOrThrow(file: string, stream?: Readable): Promise<Buffer> {
  const contents = await readContents(file, stream)
  if (!Buffer.isBuffer(contents)) throw UserError.of([contents])
  return contents
}
