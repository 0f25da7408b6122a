// What is wrong with the contents of one file. No message quotes them.
import { X509Certificate } from 'node:crypto'
import { type ParseError, parse as parseJson, printParseErrorCode } from 'jsonc-parser'
import { parse as parseToml, TomlError } from 'smol-toml'
import { Composer, isScalar } from 'yaml'
import { type Finding, finding, type Place } from '../core/finding.js'
import { parseObject } from '../core/json.js'
import { MIB } from '../core/limits.js'
import { minuteOf } from '../core/wording.js'
import { tokensOf } from '../documents/yaml.js'
import { certificatesIn } from '../pointer/read.js'
import { endOf, subjectOf } from '../pointer/trust.js'
import { addressesIn } from './addresses.js'
import type { KnownFile, Syntax } from './rhcos.js'

/** A fault in a text. `remedy` is given where the fault shows it. */
interface Fault {
  line?: number
  what: string
  remedy?: string
}

const KEY_AND_COLON = /^\s*[\w."-]+\s*:/
const UNQUOTED_VALUE = /^[^=]*=\s*(?!true\b|false\b)[A-Za-z/]/
const KEYFILE_LINE = /^\s*($|#|\[[^\]]+\]\s*$|[^=\s[][^=]*=)/
export const BLANK_OR_COMMENT = /^\s*(#|$)/
const HOST_NAME = /^(?=.{1,253}$)\w([\w-]{0,61}\w)?(\.\w([\w-]{0,61}\w)?)*\.?$/
const BASE64 = /^(?:[A-Za-z\d+/]{4}){4,}(?:[A-Za-z\d+/]{2}==|[A-Za-z\d+/]{3}=)?$/
/** A token that is meant to stay in base64 has neither a space nor a setting. */
const READABLE = /^(?=.*[\s=])[\s\p{L}\p{P} -~]+$/su
const GZIP_IN_BASE64 = 'H4sI'
const MEANT_AS_BASE64 = /\.(b64|base64)$/
const MEANT_AS_GZIP = /\.(gz|gzip|tgz|tar|img|svgz)$/
const GZIP_MAGIC = Buffer.from([0x1f, 0x8b, 0x08])
const SHEBANG_FROM_WINDOWS = /^(#![^\n]*\r\n|\xef\xbb\xbf#!)/

/** No real file of these formats comes near this size. A larger one is not parsed, since a server would stall. */
export const isParsed = (bytes: Buffer, { syntax }: KnownFile): boolean =>
  bytes.length <= (syntax === 'YAML' ? MIB / 16 : 1.5 * MIB)

function tomlFault(text: string): Fault | undefined {
  try {
    parseToml(text, { integersAsBigInt: true })
    return undefined
  } catch (error) {
    if (!(error instanceof TomlError)) throw error
    const { line } = error
    const written = text.split('\n')[line - 1] ?? ''
    if (KEY_AND_COLON.test(written))
      return { line, what: 'a key is followed by ":"', remedy: 'Write "=" in place of ":".' }
    if (UNQUOTED_VALUE.test(written)) return { line, what: 'a value is unquoted', remedy: 'Put the value in quotes.' }
    // The rest of the parser's message quotes the text.
    return { line, what: error.message.split('\n')[0]?.replace('Invalid TOML document: ', '') ?? '' }
  }
}

/** Such as `bad indent` for BAD_INDENT, or `comma expected` for CommaExpected. */
const inWords = (code: string): string =>
  code
    .replace(/([a-z])([A-Z])/g, '$1 $2')
    .replaceAll('_', ' ')
    .toLowerCase()

const lineAt = (text: string, offset: number): number => text.slice(0, offset).split('\n').length

function jsonFault(text: string): Fault | undefined {
  if (parseObject(text)) return undefined
  const errors: ParseError[] = []
  parseJson(text, errors, { disallowComments: true })
  const [first] = errors
  if (!first) return { what: 'it is no object' }
  return { line: lineAt(text, first.offset), what: inWords(printParseErrorCode(first.error)) }
}

function yamlFault(text: string): Fault | undefined {
  // Without the limits of tokensOf, deep nesting can abort the process.
  const documents = [...new Composer({ version: '1.1', uniqueKeys: false }).compose(tokensOf(text))]
  const [first] = documents.flatMap(({ errors }) => errors)
  const isText = documents.some(({ contents }) => isScalar(contents) && contents.value !== null)
  if (!first) return isText ? { what: 'it has no "key: value" lines' } : undefined
  const isIndented = ['BAD_INDENT', 'BLOCK_AS_IMPLICIT_KEY', 'MULTILINE_IMPLICIT_KEY'].includes(first.code)
  return {
    line: lineAt(text, first.pos[0]),
    what: isIndented ? 'the indentation is wrong, or a colon is missing' : inWords(first.code),
  }
}

function keyfileFault(text: string): Fault | undefined {
  const lines = text.split('\n')
  const malformed = lines.findIndex((line) => !KEYFILE_LINE.test(line))
  if (malformed >= 0) return { line: malformed + 1, what: 'it is not a [section], a key=value or a # comment' }
  const first = lines.findIndex((line) => !BLANK_OR_COMMENT.test(line))
  if (first < 0 || lines[first]?.trim().startsWith('[')) return undefined
  return { line: first + 1, what: 'a [section] must come first' }
}

function addressFault(text: string, { network }: KnownFile): Fault | undefined {
  const invalid = addressesIn(text, network).find(({ isValid }) => !isValid)
  return invalid && { what: `${invalid.key} is not a valid address`, remedy: 'Correct the address or its prefix.' }
}

export const hostNameIn = (text: string): string => /^[ \t]*([^#\s].*)/m.exec(text)?.[1]?.trim() ?? ''

const hostNameFault = (text: string): Fault | undefined =>
  HOST_NAME.test(hostNameIn(text)) ? undefined : { what: 'only letters, digits, dashes and dots can be in one' }

const PARSERS: Partial<Record<Syntax, (text: string) => Fault | undefined>> = {
  'TOML': tomlFault,
  'JSON': jsonFault,
  'YAML': yamlFault,
  'a keyfile': keyfileFault,
  'a host name': hostNameFault,
}

function syntaxFindings(path: string, text: string, known: KnownFile, place: Place): Finding[] {
  const { syntax, reader, refuses } = known
  let fault: Fault | undefined
  try {
    fault = (syntax && PARSERS[syntax]?.(text)) ?? addressFault(text, known)
  } catch {
    fault = { what: 'it is nested too deeply, or has a {{placeholder}}' }
  }
  if (fault) {
    const where = fault.line === undefined ? '' : ` on line ${fault.line} of its contents`
    const message = `${path} is not valid for ${reader}, which reads it as ${syntax}:${where && `${where},`} ${fault.what}`
    return [finding('warning', 'bad-syntax', message, place, known.remedy ?? fault.remedy)]
  }
  const refusal = refuses?.find(({ patterns }) => patterns.every((pattern) => pattern.test(text)))
  if (!refusal) return []
  const message = `${path} ${refusal.what}, so ${reader} does not start`
  return [finding('warning', 'bad-syntax', message, place, refusal.remedy)]
}

/** An expired certificate beside a valid one is only a note. */
export function expiryFindings(what: string, certificates: X509Certificate[], place: Place): Finding[] {
  const expired = certificates.filter((certificate) => endOf(certificate) <= Date.now())
  const [first] = expired
  if (!first) return []
  const more = expired.length > 1 ? `, and ${expired.length - 1} more that have expired` : ''
  const message = `${what} has the certificate ${subjectOf(first)}, which expired on ${minuteOf(endOf(first))}${more}`
  return [finding(expired.length === certificates.length ? 'warning' : 'note', 'expired-certificate', message, place)]
}

function certificateFindings(path: string, bytes: Buffer, { reader }: KnownFile, place: Place): Finding[] {
  try {
    const inPem = certificatesIn(bytes)
    return expiryFindings(path, inPem.length > 0 ? inPem : [new X509Certificate(bytes)], place)
  } catch {
    const message = `${path} holds no certificate that ${reader} can read`
    return [likelyMistake(place, message, 'Give it a certificate in PEM.')]
  }
}

function encodingFindings(path: string, bytes: Buffer, place: Place): Finding[] {
  if (bytes.subarray(0, GZIP_MAGIC.length).equals(GZIP_MAGIC) && !MEANT_AS_GZIP.test(path)) {
    return [likelyMistake(place, `${path} would hold gzip bytes on the node`, 'Add compression: gzip to its contents.')]
  }
  const start = bytes.toString('latin1', 0, 4096)
  if (SHEBANG_FROM_WINDOWS.test(start)) {
    const message = `${path} has ${start.startsWith('#') ? 'CRLF line ends' : 'a BOM'}, so its interpreter is not found`
    return [likelyMistake(place, message, 'Save the script with LF line ends and no BOM.')]
  }
  const compact = start.replace(/\r?\n/g, '')
  const encoded = bytes.length > start.length ? compact.slice(0, compact.length - (compact.length % 4)) : compact
  if (MEANT_AS_BASE64.test(path) || !BASE64.test(encoded)) return []
  if (!encoded.startsWith(GZIP_IN_BASE64) && !READABLE.test(Buffer.from(encoded, 'base64').toString())) return []
  const remedy = 'Add ;base64 before the comma of its source, or encode the text only once.'
  return [likelyMistake(place, `${path} would hold base64 text on the node`, remedy)]
}

export const likelyMistake = (place: Place, message: string, remedy: string): Finding =>
  finding('warning', 'likely-mistake', message, place, remedy)

export function contentFindings(path: string, bytes: Buffer, known: KnownFile | undefined, place: Place): Finding[] {
  const ofEncoding = encodingFindings(path, bytes, place)
  // An empty file is the usual way to turn a packaged one off.
  if (!known || !isParsed(bytes, known) || bytes.toString().trim() === '') return ofEncoding
  if (known.syntax === 'a certificate')
    return ofEncoding.length > 0 ? ofEncoding : certificateFindings(path, bytes, known, place)
  return [...ofEncoding, ...syntaxFindings(path, bytes.toString(), known, place)]
}
