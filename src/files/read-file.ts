import { createReadStream } from 'node:fs'
import type { Readable } from 'node:stream'
import { causeOf, codeOf, valueOrThrow } from '../core/errors.js'
import { finding } from '../core/finding.js'
import { LIMITS, MIB } from '../core/limits.js'
import { failed, ok, type Result } from '../core/result.js'

export type Contents = Result<Buffer>

/** Reads a file, or a stream under that name, up to the size limit. */
export async function readContents(file: string, stream: Readable = createReadStream(file)): Promise<Contents> {
  const place = { file, path: [] }
  const chunks: Buffer[] = []
  let size = 0
  try {
    for await (const chunk of stream as AsyncIterable<Buffer>) {
      size += chunk.length
      if (size > LIMITS.fileBytes)
        return failed(finding('error', 'too-large', `is larger than the limit of ${LIMITS.fileBytes / MIB} MiB`, place))
      chunks.push(chunk)
    }
    return ok(Buffer.concat(chunks))
  } catch (error) {
    const missing = codeOf(error) === 'ENOENT'
    return failed(
      finding(
        'error',
        missing ? 'missing-input' : 'unreadable',
        `cannot be read: ${causeOf(error)}`,
        place,
        'Check the path and its permissions.',
      ),
    )
  }
}

export async function readOrThrow(file: string, stream?: Readable): Promise<Buffer> {
  return valueOrThrow(await readContents(file, stream))
}
