// Whether the program that reads a file can parse it. No message quotes the contents.
import { type ParseError, parse as parseJson, printParseErrorCode } from 'jsonc-parser'
import { parse as parseToml, TomlError } from 'smol-toml'
import { parseObject } from '../core/json.js'
import { MIB } from '../core/limits.js'
import { Refusal } from '../documents/flaws.js'
import { loadYaml } from '../documents/yaml.js'
import { addressesIn } from './addresses.js'
import { BLANK_OR_COMMENT } from './parts.js'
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

const HOST_NAME = /^(?=.{1,253}$)\w([\w-]{0,61}\w)?(\.\w([\w-]{0,61}\w)?)*\.?$/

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
  try {
    parseJson(text, errors, { disallowComments: true })
  } catch {
    return { what: 'it is nested too deeply' }
  }
  const [first] = errors
  if (!first) return { what: 'it is no object' }
  return { line: lineAt(text, first.offset), what: inWords(printParseErrorCode(first.error)) }
}

function yamlFault(text: string): Fault | undefined {
  try {
    // With `json`, a key may be repeated, as it may for the programs on a node.
    const isText = loadYaml(text, { json: true }).some((value) => typeof value !== 'object')
    return isText ? { what: 'it has no "key: value" lines' } : undefined
  } catch (error) {
    if (!(error instanceof Refusal)) throw error
    const { offset, message } = error.flaw
    return {
      line: offset === undefined ? offset : lineAt(text, offset),
      what: `it ${message}`.replace(/^.*JSON: /, ''),
    }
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

export function syntaxFault(text: string, known: KnownFile): Fault | undefined {
  return (known.syntax && PARSERS[known.syntax]?.(text)) ?? addressFault(text, known)
}
