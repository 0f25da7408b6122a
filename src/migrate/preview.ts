// The edit of a migration as a unified diff, which keeps secrets by the same rules as `diff`.
import { createTwoFilesPatch, FILE_HEADERS_ONLY } from 'diff'
import { CST, isMap, isPair, Lexer, parseAllDocuments, visit, type Scalar, type YAMLMap } from 'yaml'
import { privacyTest } from '../diff/items.js'
import { disclosureFor, HIDDEN, shownLine, shownValue, type Disclosure } from '../diff/secrets.js'
import { decodeText, spliceText, type Splice } from '../documents/text.js'
import { DIALECT } from '../documents/yaml-dialect.js'
import { isDataUrl } from '../ignition/inline.js'
import { fieldsOf } from '../kubernetes/objects.js'
import { decodedBytes } from '../machineconfig/translate.js'

/** Comparing takes quadratic time in the number of changed lines. */
const MOST_CHANGED_LINES = 10_000
/** They make up the shape of a manifest. `diff` shows them as the names of what it lists. */
const NAMING_FIELDS = new Set(['apiVersion', 'kind', 'name', 'namespace', 'version', 'filesystem'])

const keysOf = (parents: readonly unknown[]): string[] => parents.filter(isPair).map(({ key }) => String(key))

function entryOf(map: unknown): { path: string; mode?: number } {
  const [path, mode] = ['path', 'mode'].map((key) => (isMap(map) ? map.get(key) : undefined))
  // A mode that is an alias or is merged in cannot be seen here, and counts as private.
  const isUnset =
    mode === undefined && isMap(map) && !map.items.some(({ key }) => typeof fieldsOf(key).value === 'symbol')
  return { path: String(path), mode: isUnset ? undefined : Number(mode) || 0 }
}

/** The contents of a file are encoded, so they are shown whole or not at all. */
function shownSource(source: string, maps: YAMLMap[], disclosure: Disclosure): string {
  const [storage, file, resource] = maps.slice(-3)
  const directories = fieldsOf(storage?.get('directories')).items
  const isPrivate = privacyTest(Array.isArray(directories) ? directories.map(entryOf) : [])
  const { path, mode } = entryOf(file)
  const bytes = decodedBytes([{ source, compression: resource?.get('compression') ? 'gzip' : undefined }]).value
  const needed = bytes && disclosureFor({ kind: 'file', name: path, isPrivate: isPrivate(path, mode) }, bytes)
  const hasCredentials = bytes
    ?.toString()
    .split('\n')
    .some((line) => shownLine(line, disclosure) !== line)
  return (needed === 'harmless' || needed === disclosure) && !hasCredentials ? source : HIDDEN
}

function shownScalar(text: string, parents: readonly unknown[], disclosure: Disclosure): string {
  const keys = keysOf(parents)
  const maps = parents.filter(isMap)
  const key = keys.at(-1) ?? ''
  const isInSecret = maps.some((map) => map.get('kind') === 'Secret') && key !== 'kind' && !keys.includes('metadata')
  if (isInSecret && key !== 'apiVersion') return HIDDEN
  if (NAMING_FIELDS.has(key)) return shownLine(text, disclosure)
  if (key === 'source' && keys.at(-3) === 'files' && isDataUrl(text)) return shownSource(text, maps, disclosure)
  if (disclosureFor({ kind: 'text', name: key }, Buffer.from(text)) === 'secrets') return HIDDEN
  const isStandalone = ['kernelArguments', 'sshAuthorizedKeys'].includes(key) || keys.includes('labels')
  return String(shownValue(isStandalone ? key : keys.join('.'), text, disclosure))
}

function hiddenValues(text: string, disclosure: Disclosure): Splice[] {
  const splices: Splice[] = []
  function hide(role: unknown, { value, range }: Scalar, parents: readonly unknown[]): void {
    if (role === 'key' || !range || (typeof value !== 'string' && !isInSecretData(parents))) return
    const shown = value === '' ? '' : shownScalar(String(value), parents, disclosure)
    if (shown === value) return
    // The lines keep their numbers.
    const lineEnds = text.slice(range[0], range[1]).replace(/[^\n]/g, '')
    splices.push({ start: range[0], end: range[1], text: (shown.includes('\n') ? HIDDEN : shown) + lineEnds })
  }
  for (const document of parseAllDocuments(text, DIALECT)) visit(document, { Scalar: hide })
  return splices
}

const isInSecretData = (parents: readonly unknown[]): boolean => keysOf(parents).includes('stringData')

/** A comment may hold a line that was taken out, with its secret. */
function withoutComments(text: string, disclosure: Disclosure): string {
  const shown = (comment: string): string => (disclosure === 'text' ? shownLine(comment, disclosure) : `# ${HIDDEN}`)
  const lexemes = [...new Lexer().lex(text)]
  const marks: string[] = [CST.DOCUMENT, CST.FLOW_END, CST.SCALAR]
  return lexemes
    .map((lexeme, index) => (lexeme.startsWith('#') && lexemes[index - 1] !== CST.SCALAR ? shown(lexeme) : lexeme))
    .filter((lexeme) => !marks.includes(lexeme))
    .join('')
}

function shownText(bytes: Buffer, disclosure: Disclosure): string {
  const text = decodeText(bytes) ?? ''
  if (disclosure === 'secrets') return text
  const bare = withoutComments(text, disclosure)
  return spliceText(Buffer.from(bare), hiddenValues(bare, disclosure)).toString()
}

/** Undefined if the edit is too long to show. */
export function previewOf(file: string, before: Buffer, after: Buffer, disclosure: Disclosure): string | undefined {
  const [old = '', next = ''] = [before, after].map((bytes) => shownText(bytes, disclosure))
  const options = { context: 3, maxEditLength: MOST_CHANGED_LINES, headerOptions: FILE_HEADERS_ONLY }
  return createTwoFilesPatch(file, file, old, next, undefined, undefined, options)
}
