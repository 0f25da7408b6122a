import { X509Certificate } from 'node:crypto'
import { failed, type Failure, finding, ok, type Result } from '../core/finding.js'
import { decodeText, NOT_TEXT } from '../documents/text.js'
import { type Contents, readContents } from './read.js'

// Files that hold tokens or certificates.

const NOT_PRINTABLE_ASCII = /[^!-~]/
const REMEDY = 'Write one token a line, such as the output of: openssl rand -hex 32'

const withoutComment = (line: string): string => (line.startsWith('#') ? '' : line)

/** Tokens, one a line. Blank lines and lines that start with # are skipped. */
export function parseTokens(contents: Contents, file: string): Result<string[]> {
  const broken = (message: string, line?: number): Failure =>
    failed(finding('error', 'unreadable', message, { file, path: [], lineOf: () => line }, REMEDY))

  if (!contents.ok) return contents
  const text = decodeText(contents.value)
  if (text === undefined) return broken(NOT_TEXT)
  const lines = text.split('\n').map((line) => withoutComment(line.trim()))
  const badLine = lines.findIndex((line) => NOT_PRINTABLE_ASCII.test(line))
  if (badLine >= 0) return broken('a token can hold only printable ASCII, without spaces', badLine + 1)
  const tokens = lines.filter(Boolean)
  return tokens.length > 0 ? ok(tokens) : broken('holds no token')
}

/** The last token is the newest, when tokens are rotated by adding a line. */
export async function readLastToken(file: string): Promise<Result<string>> {
  const tokens = parseTokens(await readContents(file), file)
  return tokens.ok ? ok(tokens.value.at(-1) ?? '') : tokens
}

const PEM_CERTIFICATE = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g
/** A certificate that was copied out of YAML is indented. */
const SPACE_AROUND_LINE_END = /(?<![^\S\n])[^\S\n]*\n\s*/g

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
