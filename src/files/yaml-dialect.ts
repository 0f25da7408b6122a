import {
  Document,
  type DocumentOptions,
  type ParseOptions,
  type Scalar,
  type ScalarTag,
  type SchemaOptions,
} from 'yaml'

// Kubernetes reads neither YAML 1.1 nor 1.2: 0644 and 0o644 are both octal and yes is true, but dates and 12:30 stay text.

function scalar(
  name: string,
  test: RegExp,
  resolve: (source: string) => unknown,
  identify: (value: unknown) => boolean,
): ScalarTag {
  const stringify = ({ source, value }: Scalar): string =>
    source !== undefined && resolve(source) === value ? source : String(value)
  return { tag: `tag:yaml.org,2002:${name}`, default: true, test, resolve, identify, stringify }
}

function integer(source: string): number {
  const digits = source.replace(/^[-+]|_/g, '')
  return (source.startsWith('-') ? -1 : 1) * Number(/^0[0-7]+$/.test(digits) ? `0o${digits}` : digits)
}

const TRUE = /^(y|Y|yes|Yes|YES|on|On|ON|true|True|TRUE)$/
const BOOLEAN = new RegExp(`${TRUE.source}|^(n|N|no|No|NO|off|Off|OFF|false|False|FALSE)$`)

export const DIALECT: DocumentOptions & ParseOptions & SchemaOptions = {
  schema: 'failsafe',
  merge: true,
  resolveKnownTags: false,
  // The library's own check takes quadratic time.
  uniqueKeys: false,
  logLevel: 'silent',
  customTags: [
    scalar(
      'null',
      /^(~|null|Null|NULL|)$/,
      () => null,
      (value) => value === null,
    ),
    scalar(
      'bool',
      BOOLEAN,
      (source) => TRUE.test(source),
      (value) => typeof value === 'boolean',
    ),
    scalar(
      'int',
      /^[-+]?(0[xX][\da-fA-F][\da-fA-F_]*|0[oO][0-7][0-7_]*|0[bB][01][01_]*|\d[\d_]*)$/,
      integer,
      Number.isInteger,
    ),
    scalar('float', /^[-+]?(\.\d+|\d+(\.\d*)?)([eE][-+]?\d+)?$/, Number, (value) => typeof value === 'number'),
  ],
}

export const WRITING = { lineWidth: 0 } as const

export const toYaml = (value: unknown): string =>
  new Document(value, { ...DIALECT, aliasDuplicateObjects: false }).toString(WRITING)
