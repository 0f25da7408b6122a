import { LineCounter } from 'yaml'
import { failed, type Finding, finding, ok, type Place, type Result, type Severity } from '../core/finding.js'
import { type Flaw, type ParsedDocument, Refusal } from './flaws.js'
import { MaybeYaml, readJson } from './json.js'
import { decodeText, NOT_TEXT } from './text.js'
import { readYaml } from './yaml.js'

/** A YAML or JSON document of a file. */
export interface InputDocument extends Pick<ParsedDocument, 'value' | 'format' | 'layout'> {
  place: Place
  /** Of the whole file. */
  text: string
  warnings: Finding[]
}

const JSON_NAME = /\.(json|ign)$/i
const OPENS_WITH_BRACKET = /^\s*[[{]/
const OPENS_WITH_QUOTED_KEY = /^\s*(\[\s*)?\{\s*"/
const OPENS_WITH_SLASH_COMMENT = /^\s*\/[/*]/
const LEADING_HASH_COMMENTS = /^(\s*#.*\n){1,1000}/

/** Warns if the JSON went wrong inside this document, and not merely where another document begins. */
function withWarningOf(flaw: Flaw, document: ParsedDocument): ParsedDocument {
  const [start, end] = document.layout().range
  const { offset = start } = flaw
  if (offset <= start || offset >= end) return document
  const message = `${flaw.message}; it is read as YAML, which has other rules for escapes and line breaks`
  return { ...document, warnings: [...document.warnings, { ...flaw, code: 'suspect-field', message }] }
}

/**
 * Nearly all JSON is YAML too, but YAML also accepts a bad escape or a raw line break, and makes another string of it.
 * So what is named or written as JSON is read as JSON. Under another name, it may still turn out to be YAML.
 */
function parse(text: string, file: string): ParsedDocument[] {
  if (OPENS_WITH_SLASH_COMMENT.test(text)) return readJson(text)
  if (JSON_NAME.test(file) && OPENS_WITH_BRACKET.test(text.replace(LEADING_HASH_COMMENTS, ''))) return readJson(text)
  if (!OPENS_WITH_QUOTED_KEY.test(text)) return readYaml(text)
  try {
    return readJson(text)
  } catch (error) {
    if (error instanceof MaybeYaml) return readYaml(text).map((document) => withWarningOf(error.flaw, document))
    throw error
  }
}

/** Turns offsets into line numbers. Most files never need one, so the lines are counted on first use. */
function lineFinder(text: string): (offset: number | undefined) => number | undefined {
  let lines: LineCounter | undefined
  const countLines = (): LineCounter => {
    const counter = new LineCounter()
    counter.addNewLine(0)
    for (let end = text.indexOf('\n'); end >= 0; end = text.indexOf('\n', end + 1)) counter.addNewLine(end + 1)
    return counter
  }
  return (offset) => {
    if (offset === undefined) return undefined
    lines ??= countLines()
    return lines.linePos(offset).line
  }
}

const TO_BE_TEXT = 'Save it as UTF-8. If it is the archive of a must-gather, give it by a name that ends in .tar.gz.'

/** Reads the YAML or JSON documents of one file. Empty documents are left out. */
export function readDocuments(bytes: Buffer, file: string): Result<InputDocument[]> {
  const text = decodeText(bytes)
  if (text === undefined) {
    return failed(finding('error', 'unreadable', NOT_TEXT, { file, path: [] }, TO_BE_TEXT))
  }

  const lineAt = lineFinder(text)
  const toFinding = (severity: Severity, { code = 'unreadable', message, offset, remedy }: Flaw): Finding =>
    finding(severity, code, message, { file, path: [], lineOf: () => lineAt(offset) }, remedy)
  const located = ({ offsetOf, spellingOf, warnings, ...document }: ParsedDocument): InputDocument => ({
    ...document,
    text,
    place: { file, path: [], lineOf: (path) => lineAt(offsetOf(path)), spellingOf },
    warnings: warnings.map((flaw) => toFinding('warning', flaw)),
  })

  try {
    return ok(parse(text, file).map(located))
  } catch (error) {
    return failed(toFinding('error', error instanceof Refusal ? error.flaw : { message: 'is not valid YAML or JSON' }))
  }
}

/** Reads a file that must hold exactly one document. */
export function readDocument(bytes: Buffer, file: string): Result<InputDocument> {
  const documents = readDocuments(bytes, file)
  if (!documents.ok) return documents
  const [only, second] = documents.value
  if (only && !second) return ok(only)
  return failed(finding('error', 'unreadable', only ? 'must hold only one document' : 'is empty', { file, path: [] }))
}
