import { X509Certificate } from 'node:crypto'
import { finding } from '../core/finding.js'
import { failed, ok, type Failure, type Result } from '../core/result.js'
import type { Contents } from './read-file.js'
import { decodeText } from '../documents/text.js'

const PEM_CERTIFICATE = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g
/** A certificate that was copied out of YAML is indented. */
const SPACE_AROUND_LINE_END = /[^\S\n]*\n\s*/g

function notPem(file: string): Failure {
  const remedy = 'Give a file with a -----BEGIN CERTIFICATE----- block.'
  return failed(finding('error', 'unreadable', 'is not a PEM certificate', { file, path: [] }, remedy))
}

/** The certificates of a PEM file, and nothing else that it may hold, such as a key. */
export function parseCertificates(contents: Contents, file: string): Result<X509Certificate[]> {
  if (!contents.ok) return contents
  const blocks = decodeText(contents.value)?.match(PEM_CERTIFICATE)
  if (!blocks) return notPem(file)
  try {
    return ok(blocks.map((block) => new X509Certificate(block.replace(SPACE_AROUND_LINE_END, '\n'))))
  } catch {
    return notPem(file)
  }
}
