// Reads YAML as kubectl does. js-yaml reads the values, many times faster than the library that explains and edits.
import { FAILSAFE_SCHEMA, loadAll, Type, YAMLException, type LoadOptions } from 'js-yaml'
import { isObject, type JsonObject } from '../core/json.js'
import { LIMITS, MIB } from '../core/limits.js'
import { duplicateKey, ODD_SPACE, Refusal, tooDeep, type Flaw, type Layout, type ParsedDocument } from './flaws.js'
import { SCALAR_TYPES } from './yaml-dialect.js'
import { EMPTY_AFTER_BACKSLASH, explainSyntaxError, mistakesIn } from './yaml-mistakes.js'
import { MERGE_KEY, Outliner } from './yaml-outline.js'
import { layoutsOf } from './yaml-syntax.js'

/** What js-yaml makes of a mapping that is used as a key, as in a {{placeholder}}. */
const MAPPING_AS_KEY = '[object Object]'
/** YAML allows all of these, but in a file that a person wrote they are worth a closer look. */
const SIGNS_OF_A_SLIP = [
  ODD_SPACE,
  /\/[/*](?<=^[ \t]{0,80}..)/m,
  /\] *:\s/,
  /![A-Za-z](?<=[:-] ..)/,
  EMPTY_AFTER_BACKSLASH,
]

const SCHEMA = FAILSAFE_SCHEMA.extend({
  implicit: [
    ...SCALAR_TYPES.map(
      ({ tag, test, resolve }) =>
        new Type(tag, { kind: 'scalar', resolve: (source) => test.test(source ?? ''), construct: resolve }),
    ),
    new Type('!merge', { kind: 'scalar', resolve: (source) => source === '<<', construct: () => MERGE_KEY }),
  ],
  explicit: [
    new Type('tag:yaml.org,2002:binary', {
      kind: 'scalar',
      construct: (data) => Buffer.from(data ?? '', 'base64').toString(),
    }),
    // kubectl passes over any tag that it does not know.
    ...(['scalar', 'sequence', 'mapping'] as const).map((kind) => new Type('', { kind, multi: true })),
  ],
})

/** The parser counts a level more for the document, and one for a scalar. Its types lack these options. */
const OPTIONS = { schema: SCHEMA, maxDepth: LIMITS.nesting + 2 }

const EXPANDS_TOO_FAR: Flaw = {
  code: 'too-large',
  message: `its YAML aliases expand past the limit of ${LIMITS.fileBytes / MIB} MiB or ${LIMITS.yamlValues} values`,
}

const NO_ANCHOR: Flaw = {
  message: 'has a YAML alias or << merge that has no anchor',
  remedy: 'Quote a value that starts with *, or write out the alias.',
}

/** For kubectl, unlike js-yaml, a << merge overrides the keys above it. Of several merged mappings the first wins. */
function applyMerge(mapping: JsonObject): void {
  const entries = Object.entries(mapping).flatMap(([key, value]) => {
    if (key !== MERGE_KEY) return [[key, value] as const]
    const sources = [value].flat()
    if (!sources.every(isObject)) throw new Refusal(NO_ANCHOR)
    return sources.toReversed().flatMap((source) => Object.entries(source))
  })
  delete mapping[MERGE_KEY]
  for (const [key, value] of entries)
    Object.defineProperty(mapping, key, { value, enumerable: true, writable: true, configurable: true })
}

function flawOf({ reason, mark }: YAMLException, text: string): Flaw {
  const offset = Math.min(mark.position, text.length - 1)
  if (reason.includes('maxDepth')) return tooDeep(offset)

  if (reason.includes('duplicated mapping key')) return mistakesIn(text).template ?? duplicateKey(offset)
  return reason.includes('alias') ? { ...NO_ANCHOR, offset } : explainSyntaxError(text, offset)
}

/** The value of each document. It throws a Refusal. */
export function loadYaml(text: string, options: LoadOptions = {}): unknown[] {
  try {
    return loadAll(text, null, { ...OPTIONS, ...options })
  } catch (error) {
    throw error instanceof YAMLException ? new Refusal(flawOf(error, text)) : error
  }
}

/** Applies the merges. Aliases share their values, so a small file can stand for a huge or endless one. */
function finishValues(documents: unknown[], text: string): void {
  const budget = { bytes: LIMITS.fileBytes + text.length, values: LIMITS.yamlValues + text.length }
  function check(value: unknown, depth: number): void {
    if (depth > LIMITS.nesting + 1) throw new Refusal(tooDeep())
    if (typeof value === 'string') budget.bytes -= value.length
    if (--budget.values < 0 || budget.bytes < 0) throw new Refusal(EXPANDS_TOO_FAR)
    if (Array.isArray(value)) {
      for (const [index, item] of value.entries()) {
        if (item === MERGE_KEY) value[index] = '<<'
        check(item, depth + 1)
      }
    }
    if (!isObject(value)) return
    for (const key in value) {
      if (key === MAPPING_AS_KEY) throw new Refusal(explainSyntaxError(text))
      budget.bytes -= key.length
      if (value[key] === MERGE_KEY) value[key] = '<<'
      check(value[key], depth + 1)
    }
    if (MERGE_KEY in value) applyMerge(value)
  }
  check(documents, 0)
}

/** Empty documents are left out. */
export function readYaml(text: string): ParsedDocument[] {
  // Most files never need a line, and are read again if one does. That would be too slow for a large one.
  let outliner = text.length > MIB ? new Outliner(text) : undefined
  const values = loadYaml(text, { listener: outliner?.listener })
  finishValues(values, text)
  const { error, warning } =
    text.length <= MIB && SIGNS_OF_A_SLIP.some((sign) => sign.test(text)) ? mistakesIn(text) : {}
  if (error) throw new Refusal(error)

  function outlined(): Outliner {
    if (outliner) return outliner
    outliner = new Outliner(text)
    loadYaml(text, { listener: outliner.listener })
    return outliner
  }
  let layouts: Layout[] | undefined
  return [...values.entries()]
    .filter(([, value]) => value !== null && value !== undefined)
    .map(([position, value], index) => ({
      value,
      format: 'yaml',
      layout: () => (layouts ??= layoutsOf(text))[index] ?? { range: [0, text.length] },
      offsetOf: (path) => outlined().offsetOf(outlined().documents[position], path),
      spellingOf: (path) => outlined().spellingOf(outlined().documents[position], path),
      warnings: warning && index === 0 ? [warning] : [],
    }))
}
