import { finding } from '../core/finding.js'
import { failed, ok, type Failure, type Result } from '../core/result.js'
import type { Contents } from './read-file.js'
import { decodeText, NOT_TEXT } from './text.js'

/** Bearer tokens, one a line. Blank lines and lines that start with # are skipped. */
export function parseTokens(contents: Contents, file: string): Result<string[]> {
  if (!contents.ok) return contents
  const broken = (message: string, line?: number): Failure =>
    failed(
      finding(
        'error',
        'unreadable',
        message,
        { file, path: [], lineOf: () => line },
        'Write one token a line, such as the output of: openssl rand -hex 32',
      ),
    )
  const lines = decodeText(contents.value)
    ?.split('\n')
    .map((line) => line.trim().replace(/^#.*/, ''))
  if (!lines) return broken(NOT_TEXT)
  const bad = lines.findIndex((line) => /[^!-~]/.test(line))
  if (bad >= 0) return broken('a token can hold only printable ASCII, without spaces', bad + 1)
  const tokens = lines.filter(Boolean)
  return tokens.length > 0 ? ok(tokens) : broken('holds no token')
}
