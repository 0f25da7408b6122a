import {
  Document,
  type DocumentOptions,
  type ParseOptions,
  type Scalar,
  type ScalarTag,
  type SchemaOptions,
} from 'yaml'

// Kubernetes reads neither YAML 1.1 nor 1.2. Both 0644 and 0o644 are octal and yes is true,
// but dates and 12:30 stay text.

const NULL = /^(~|null|Null|NULL|)$/
const TRUE = /^(y|Y|yes|Yes|YES|on|On|ON|true|True|TRUE)$/
const FALSE = /^(n|N|no|No|NO|off|Off|OFF|false|False|FALSE)$/
const BOOLEAN = new RegExp(`${TRUE.source}|${FALSE.source}`)
const INTEGER = /^[-+]?(0[xX][\da-fA-F][\da-fA-F_]*|0[oO][0-7][0-7_]*|0[bB][01][01_]*|\d[\d_]*)$/
const FLOAT = /^[-+]?(\.\d+|\d[\d_]*(\.[\d_]*)?)([eE][-+]?\d+)?$/
const SIGN_OR_UNDERSCORE = /^[-+]|_/g
const OCTAL_BY_LEADING_ZERO = /^0[0-7]+$/

function toInteger(source: string): number {
  const sign = source.startsWith('-') ? -1 : 1
  const digits = source.replace(SIGN_OR_UNDERSCORE, '')
  return sign * Number(OCTAL_BY_LEADING_ZERO.test(digits) ? `0o${digits}` : digits)
}

interface ScalarType {
  tag: string
  test: RegExp
  resolve: (source: string) => unknown
  identify: (value: unknown) => boolean
}

/** Both libraries get their scalars from here: js-yaml reads values, and yaml explains mistakes and edits. */
export const SCALAR_TYPES: ScalarType[] = [
  { tag: 'null', test: NULL, resolve: () => null, identify: (value: unknown) => value === null },
  {
    tag: 'bool',
    test: BOOLEAN,
    resolve: (source: string) => TRUE.test(source),
    identify: (value: unknown) => typeof value === 'boolean',
  },
  { tag: 'int', test: INTEGER, resolve: toInteger, identify: Number.isInteger },
  {
    tag: 'float',
    test: FLOAT,
    resolve: (source: string) => Number(source.replaceAll('_', '')),
    identify: (value: unknown) => typeof value === 'number',
  },
].map((type) => ({ ...type, tag: `tag:yaml.org,2002:${type.tag}` }))

function scalarTag(type: ScalarType): ScalarTag {
  // A value that is unchanged keeps its spelling, such as 0644.
  const stringify = ({ source, value }: Scalar): string =>
    source !== undefined && type.resolve(source) === value ? source : String(value)
  return { ...type, default: true, stringify }
}

export const DIALECT: DocumentOptions & ParseOptions & SchemaOptions = {
  schema: 'failsafe',
  merge: true,
  resolveKnownTags: false,
  // The library's own check takes quadratic time.
  uniqueKeys: false,
  logLevel: 'silent',
  customTags: SCALAR_TYPES.map(scalarTag),
}

export const WRITING = { lineWidth: 0 } as const

export const toYaml = (value: unknown): string =>
  new Document(value, { ...DIALECT, aliasDuplicateObjects: false }).toString(WRITING)
