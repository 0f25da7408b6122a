// What is wrong with the contents of one file. No message quotes them.
import { X509Certificate } from 'node:crypto'
import { isIP } from 'node:net'
import { parse as parseIni } from 'ini'
import { type ParseError, parse as parseJson, printParseErrorCode } from 'jsonc-parser'
import { parse as parseToml, TomlError } from 'smol-toml'
import { parseAllDocuments } from 'yaml'
import { type Finding, finding, type Place } from '../core/finding.js'
import { parseObject } from '../core/json.js'
import { MIB } from '../core/limits.js'
import { minuteOf } from '../core/wording.js'
import { fieldsOf } from '../kubernetes/objects.js'
import { certificatesIn } from '../pointer/read.js'
import { endOf, subjectOf } from '../pointer/trust.js'
import type { KnownFile, Syntax } from './rhcos.js'

/** A fault in a text. `remedy` is given where the fault shows it. */
interface Fault {
  line?: number
  what: string
  remedy?: string
}

const KEY_AND_COLON = /^\s*[\w."-]+\s*:/
const UNQUOTED_VALUE = /=\s*(?!true\b|false\b)[A-Za-z/]/
const KEYFILE_LINE = /^\s*($|#|\[[^\]]+\]\s*$|[^=\s[][^=]*=)/
const ADDRESS_KEY = /^address(es)?\d*$/
const HOST_NAME = /^(?=.{1,253}$)\w([\w-]{0,61}\w)?(\.\w([\w-]{0,61}\w)?)*\.?$/
const BASE64 = /^(?:[A-Za-z\d+/]{4}){4,}(?:[A-Za-z\d+/]{2}==|[A-Za-z\d+/]{3}=)?$/
const PRINTABLE_WITH_SPACE = /^(?=.*\s)[\t\n\r -~]+$/s
const MEANT_AS_BASE64 = /\.(b64|base64)$/
const MEANT_AS_GZIP = /\.(gz|gzip|tgz|img|svgz)$/
const GZIP_MAGIC = Buffer.from([0x1f, 0x8b, 0x08])
const SHEBANG_WITH_CR = /^#![^\n]*\r\n/

/** etcd holds no MachineConfig with more, unless it is packed. A larger file is not parsed. */
const MOST_PARSED_BYTES = 1.5 * MIB

function tomlFault(text: string): Fault | undefined {
  try {
    parseToml(text, { integersAsBigInt: true })
    return undefined
  } catch (error) {
    if (!(error instanceof TomlError)) return { what: 'it cannot be parsed' }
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

function jsonFault(text: string): Fault | undefined {
  if (parseObject(text)) return undefined
  const errors: ParseError[] = []
  parseJson(text, errors, { disallowComments: true })
  const [first] = errors
  if (!first) return { what: 'it is no object' }
  return { line: text.slice(0, first.offset).split('\n').length, what: inWords(printParseErrorCode(first.error)) }
}

function yamlFault(text: string): Fault | undefined {
  const [first] = parseAllDocuments(text, { version: '1.1', uniqueKeys: false }).flatMap(({ errors }) => errors)
  if (!first) return undefined
  const isIndented = ['BAD_INDENT', 'BLOCK_AS_IMPLICIT_KEY', 'MULTILINE_IMPLICIT_KEY'].includes(first.code)
  return {
    line: first.linePos?.[0].line,
    what: isIndented ? 'the indentation is wrong, or a colon is missing' : inWords(first.code),
  }
}

interface Address {
  /** Its section and key, such as `ipv4.address1`. */
  key: string
  address: string
  isValid: boolean
  /** It is the machine's own, and not that of a gateway. */
  isOwn: boolean
}

/** A keyfile writes `ADDRESS/PREFIX,GATEWAY`. Old ones have semicolons, at the first of which the parser stops. */
export function addressesInKeyfile(text: string): Address[] {
  const sections = parseIni(text)
  return ([4, 6] as const).flatMap((family) =>
    Object.entries(fieldsOf(sections[`ipv${family}`])).flatMap(([name, value]) => {
      const isOwn = ADDRESS_KEY.test(name)
      if (!(isOwn || name === 'gateway') || typeof value !== 'string') return []
      return value
        .split(',')
        .filter(Boolean)
        .map((item, index) => {
          const [address = '', prefix = '0'] = item.trim().split('/')
          const isValid =
            isIP(address) === family && /^\d+$/.test(prefix) && Number(prefix) <= (family === 4 ? 32 : 128)
          return { key: `ipv${family}.${name}`, address, isValid, isOwn: isOwn && index === 0 }
        })
    }),
  )
}

function keyfileFault(text: string): Fault | undefined {
  const lines = text.split('\n')
  const malformed = lines.findIndex((line) => !KEYFILE_LINE.test(line))
  if (malformed >= 0) return { line: malformed + 1, what: 'it is not a [section], a key=value or a # comment' }
  const invalid = addressesInKeyfile(text).find(({ isValid }) => !isValid)
  return (
    invalid && {
      what: `${invalid.key} is not a valid address`,
      remedy: 'Write an address such as 192.0.2.10/24,192.0.2.1.',
    }
  )
}

export const hostNameIn = (text: string): string =>
  text
    .split('\n')
    .map((line) => line.trim())
    .find((line) => line !== '' && !line.startsWith('#')) ?? ''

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
  const fault = syntax && PARSERS[syntax]?.(text)
  if (fault) {
    const where = fault.line === undefined ? '' : ` on line ${fault.line} of its contents`
    const message = `${path} is not valid for ${reader}, which reads it as ${syntax}:${where && `${where},`} ${fault.what}`
    return [finding('warning', 'bad-syntax', message, place, known.remedy ?? fault.remedy)]
  }
  if (!refuses?.pattern.test(text)) return []
  return [
    finding('warning', 'bad-syntax', `${path} ${refuses.what}, so ${reader} does not start`, place, refuses.remedy),
  ]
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
    return [
      likelyMistake(place, `${path} holds no certificate that ${reader} can read`, 'Give it a certificate in PEM.'),
    ]
  }
}

function encodingFindings(path: string, bytes: Buffer, place: Place): Finding[] {
  if (bytes.subarray(0, GZIP_MAGIC.length).equals(GZIP_MAGIC) && !MEANT_AS_GZIP.test(path)) {
    return [likelyMistake(place, `${path} would hold gzip bytes on the node`, 'Add compression: gzip to its contents.')]
  }
  const start = bytes.toString('latin1', 0, 4096)
  if (SHEBANG_WITH_CR.test(start)) {
    return [
      likelyMistake(
        place,
        `${path} has CRLF line ends, so its interpreter is not found`,
        'Save the script with LF line ends.',
      ),
    ]
  }
  const compact = start.replace(/\r?\n/g, '')
  const encoded = bytes.length > start.length ? compact.slice(0, compact.length - (compact.length % 4)) : compact
  if (MEANT_AS_BASE64.test(path) || !BASE64.test(encoded) || !PRINTABLE_WITH_SPACE.test(atob(encoded))) return []
  const remedy = 'Add ;base64 before the comma of its source, or encode the text only once.'
  return [likelyMistake(place, `${path} would hold base64 text on the node`, remedy)]
}

export const likelyMistake = (place: Place, message: string, remedy: string): Finding =>
  finding('warning', 'likely-mistake', message, place, remedy)

export function contentFindings(path: string, bytes: Buffer, known: KnownFile | undefined, place: Place): Finding[] {
  const ofEncoding = encodingFindings(path, bytes, place)
  // An empty file is the usual way to turn a packaged one off.
  if (!known || bytes.length > MOST_PARSED_BYTES || bytes.toString().trim() === '') return ofEncoding
  if (known.syntax === 'a certificate')
    return ofEncoding.length > 0 ? ofEncoding : certificateFindings(path, bytes, known, place)
  return [...ofEncoding, ...syntaxFindings(path, bytes.toString(), known, place)]
}
