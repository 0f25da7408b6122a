import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { Readable } from 'node:stream'
import fc from 'fast-check'
import assert from 'node:assert/strict'
import { isPair, isSeq, parse, visit } from 'yaml'
import { readDocument, readDocuments } from '../../dist/src/documents/read.js'
import { readContents } from '../../dist/src/files/read.js'
import { toYaml } from '../../dist/src/documents/yaml-dialect.js'
import { ROOT } from '../helpers/programs.js'
import t from '../helpers/tap.js'

const SEEDED = { seed: 11, numRuns: 1000 }

const read = (text, file = 'a.yaml') => readDocuments(Buffer.from(text), file)
const valuesOf = (text, file) => read(text, file).value?.map(({ value }) => value)
const lineAndMessage = ({ line, message }) => `${line}: ${message}`
const errorOf = (text, file) => read(text, file).findings?.map(lineAndMessage).join('\n')
const warningsOf = (text, file) => read(text, file).value.flatMap(({ warnings }) => warnings.map(lineAndMessage))
const mistake = (name) => readFileSync(join(ROOT, 'test/fixtures/mistakes', name))

t.test('scalars are read and written as Kubernetes does', async (t) => {
  const rows = {
    '0644': 420,
    '0o644': 420,
    '0x1F': 31,
    '1_000': 1000,
    '089': 89,
    '-010': -8,
    '1e3': 1000,
    'Off': false,
    'y': true,
    '~': null,
    '12:30': '12:30',
    '2024-01-01': '2024-01-01',
    '3.2.0': '3.2.0',
    '!!str 0644': '0644',
  }
  for (const [source, a] of Object.entries(rows)) t.strictSame(valuesOf(`a: ${source}`), [{ a }], source)
  const tricky = ['yes', 'no', 'on', 'y', '0644', '0o644', '1e3', '', 'null', '3.2', 'a: b', '*a', 0, true]
  t.strictSame(valuesOf(toYaml({ tricky })), [{ tricky }])
})

t.test('common mistakes are named with their line, whatever the file is called', async (t) => {
  const rows = {
    'bad-escape.ign': /^2: is not valid JSON: a string has a backslash that starts no valid escape$/,
    'line-break.ign': /^2: is not valid JSON: a string that opens on this line has a raw line break/,
    'comment.ign': /^1: has a comment, which JSON does not allow$/,
    'helm-template.yaml': /^1: is a template, as Helm and Ansible use/,
    'no-break-space.yaml': /^1: has a no-break space \(U\+00A0\)/,
  }
  for (const name of ['a.ign', 'a.yaml', 'stdin']) {
    for (const [fixture, error] of Object.entries(rows)) t.match(errorOf(mistake(fixture), name), error, fixture)
    t.match(warningsOf(mistake('trailing-comma.ign'), name).join('\n'), /^2: has a comma .*Ignition cannot read.*$/)
  }
  t.match(read(mistake('helm-template.yaml')).findings[0].remedy, /^Render it first.*--exclude\.$/)
})

t.test('mistakes in JSON', async (t) => {
  const rows = [
    ['{"a":\n"b\tc"}', /^2: .*a raw tab/],
    ['{"a":\n"\\\\\\q"}', /^2: .*no valid escape$/],
    ['{"a":\n"b', /^2: .*its quote is never closed$/],
    ['{"a": [1,\n2\n\n', /^2: .*it ends where a comma or \] is expected$/],
    ['{"a": 1\n"b": 2}', /^2: .*a comma is expected$/],
    ['{"a"\n1}', /^2: .*a colon is expected$/],
    ['{\na: 1}', /^2: .*a key in double quotes, is expected$/],
    ['{"a":\nTrue}', /^2: .*a value, or a key in double quotes, is expected$/],
    ['{"a": [1,\n,2]}', /^2: .*a value is expected$/],
    ['{"mode":\n0644}', /^2: .*a number starts with 0$/],
    ['{"a":\n“b”}', /^2: .*a curly quote$/],
    ['{"a":\n\u200B1}', /^2: has a zero-width space \(U\+200B\)/],
    ['{"a": 1,\n"a": 2}', /^2: has a duplicate key/],
    ['{"a":\n/* b */ 1}', /^2: has a comment/],
    ['\n# licence\n{"a": 1}', /^2: has a comment/],
    ['{"a":\n{{ .Values.a }}}', /^2: is a template/],
    ['{"a": 1}\n}', /^2: .*the end of the file is expected$/],
  ]
  for (const [text, error] of rows) t.match(errorOf(text, 'a.json'), error, text)
})

t.test('mistakes in YAML', async (t) => {
  const unclosed = /^2: has a quote that opens on this line and is never closed$/
  const rows = [
    ['a: 1\nb: "x\nc: 2\nd: 3\n', unclosed],
    ["a:\n  b: 'x\n  c: 2\n  d: 'y'\n", unclosed],
    ['a:\n  - "x\n    c: 1\n    d: "y"\nb: 1', unclosed],
    ['a: 1\nb: ["x, y]\nc: 1\n', unclosed],
    ['a: 1\nb: "x\\"\nc: 1\n', unclosed],
    [`a: 1\nb: "${'x'.repeat(5000)}\nc: 1\n`, unclosed],
    [`a: "${'x'.repeat(5000)}\n  \\q"`, /^2: .*a backslash escape is not valid$/],
    ['a:\n\u00A0\u00A0b: 1\n', /^2: has a no-break space/],
    ['a:\n  - x\n  -\u2003y\n', /^3: has a typographic space \(U\+2003\)/],
    ['a: |\n  x\n\u00A0 y\nb: 1\n', /^3: has a no-break space/],
    ['a: 1\n{% if b %}\nb: 1\n', /^2: is a template/],
    ['a: 1\nb: x-{{ y | default: z }}\n', /^2: is a template/],
    ['\n```yaml\na: 1\n```\n', /^2: has a ``` line/],
    ['\n```json\n{"a": 1}\n```\n', /^2: has a ``` line/],
    ['a: 1\n[b]: 2', /^2: has a mapping or list as a key/],
    ['{a: 1,\n// b\nc: 2}', /^2: has a comment/],
  ]
  for (const [text, error] of rows) t.match(errorOf(text), error, text.slice(0, 40))
  for (const text of ['a:\n  b: \u00A0x', 'a:\n  b:\u00A0x', 'a:\n  b: x\u00A0']) {
    t.strictSame(warningsOf(text), ['2: has a no-break space (U+00A0), which does not count as a space'], text)
  }
  t.strictSame(warningsOf('a: |\n  {{ x }}\u00A0\nb: "\u00A0"\nc: 10\u00A0km'), [], 'text may hold anything')
})

t.test('what only looks like the other format is still read', async (t) => {
  t.strictSame(valuesOf('{a: 0644}'), [{ a: 420 }], 'flow YAML')
  t.strictSame(valuesOf('{"a": yes} # comment'), [{ a: true }], 'flow YAML with quoted keys')
  t.strictSame(valuesOf('{"a": 1}\n---\nb: 2'), [{ a: 1 }, { b: 2 }], 'JSON, then YAML')
  t.strictSame(warningsOf('{"a": 1} # comment\n---\nb: 2'), [])
  t.match(warningsOf('{"a":\n0644}').join('\n'), /^2: is not valid JSON: a number starts with 0; it is read as YAML.*$/)
  t.strictSame(valuesOf('a: 1', 'a.json'), [{ a: 1 }], 'YAML under the name of JSON')
  t.strictSame(valuesOf('{"a": 1}\n[2]\n---\n{}', 'a.json'), [{ a: 1 }, [2], {}], 'several JSON documents')
  t.equal(readDocument(Buffer.from('{}{}'), 'a.json').findings[0].message, 'must hold only one document')
  t.equal(readDocument(Buffer.from('# a'), 'a.json').findings[0].message, 'is empty')
})

t.test('a document knows its format, its range and the line of each field', async (t) => {
  for (const [format, text] of Object.entries({
    json: '{"a": 1,\n "B": [\n  1,\n  {"c": 2}]}',
    yaml: 'a: 1\nB:\n  - 1\n  - c: 2\n',
  })) {
    const [document] = read(`\n${text}`).value
    t.strictSame([document.format, document.text.slice(...document.layout().range)], [format, text])
    const paths = [[], ['b'], ['b', 0], ['b', 1, 'c'], ['b', 1, 'absent']]
    t.strictSame(paths.map(document.place.lineOf), [2, 3, 4, 5, 5], format)
  }
})

t.test('JSON is accepted exactly when JSON.parse accepts it, with the same value', async () => {
  const damage = fc.tuple(fc.nat(), fc.constantFrom('', ...'"\\\n\t:{}[]0-.eux '))
  const property = fc.property(fc.json({ maxDepth: 3 }), damage, (json, [at, character]) => {
    const cut = at % (json.length + 1)
    const text = `[${json.slice(0, cut)}${character}${json.slice(cut)}]`
    const result = read(text, 'a.json')
    let expected
    try {
      expected = JSON.stringify(JSON.parse(text))
    } catch {
      return !result.ok || result.value.length > 1 || result.value[0].warnings.length > 0
    }
    return result.ok && JSON.stringify(result.value[0].value) === expected
  })
  fc.assert(property, SEEDED)
})

t.test('a long quoted string means what the YAML library makes of it', async () => {
  const escapes = ['\\n', '\\"', '\\\\', '\\ ', '\\x2d', '\\u00e9', '\\U0001F600', '\\_', '\\\n  ', '\\\t']
  const piece = fc.constantFrom('a', ' ', '  ', '\t', "'", ': ', ' #', '\n  ', '\n\n  ', ...escapes)
  const property = fc.property(fc.array(piece, { maxLength: 12 }), fc.nat(12), (pieces, at) => {
    const text = `a: "${pieces.toSpliced(at, 0, 'x'.repeat(66_000)).join('')}"\nb: 1\n`
    if (/\\\n *\n/.test(text)) return /after a backslash/.test(errorOf(text))
    return JSON.stringify(valuesOf(text)) === JSON.stringify([parse(text)])
  })
  fc.assert(property, { ...SEEDED, numRuns: 200 })
})

t.test('input past a limit is refused', async (t) => {
  const levels = Array.from({ length: 12 }, (_, level) => level)
  const nineOf = (level) => Array(9).fill(`*a${level}`).join()
  const laughs = levels.map((level) => `a${level + 1}: &a${level + 1} [${nineOf(level)}]`).join('\n')
  const rows = {
    'brackets': ['['.repeat(100_000), /nested deeper/],
    'JSON objects': ['{"a":'.repeat(100_000), /nested deeper/],
    'JSON values': [`{"a": [${'0,'.repeat(1_000_000)}0]}`, /1000000 JSON values/],
    'dashes': ['- '.repeat(100_000), /nested deeper/],
    'a billion laughs': [`a0: &a0 lol\n${laughs}`, /limit/],
    'empty laughs': [`a0: &a0 []\n${laughs}`, /limit/],

    'a billion merges': [`a0: &a0 {a: 1}\n${laughs.replace(/\[.*\]/g, '{<<: $&, b: $&}')}`, /limit/],
    'a large anchor': [`a: &a ${'x'.repeat(1 << 20)}\nb: [${Array(100).fill('*a').join()}]`, /expand past the limit/],

    'an alias to itself': ['a: &a [*a]', /limit/],
  }
  for (const [name, [text, message]] of Object.entries(rows)) t.match(errorOf(text), message, name)
  const endless = new Readable({ read: () => endless.push(Buffer.alloc(1 << 20)) })
  t.equal((await readContents('stdin', endless)).findings[0].message, 'is larger than the limit of 16 MiB')
  t.equal(valuesOf(`a: &a 1\nb: [${Array(500).fill('*a').join()}]`)[0].b.length, 500, 'ordinary aliases work')
})

t.test('the spelling of a number is found through aliases and merges', async (t) => {
  const text = 'a: &a { Mode: 0644 }\nb: *a\nc: { <<: [*a] }\nd: [&m 0o600, *m, 420]\n'
  const { place } = readDocument(Buffer.from(text), 'a.yaml').value
  const paths = ['a.mode', 'b.mode', 'c.mode', 'd.1', 'd.2', 'd.3', 'a']
  t.strictSame(
    paths.map((path) => place.spellingOf(path.split('.'))),
    ['0644', '0644', '0644', '0o600', '420', undefined, undefined],
  )
})

t.test('what kubectl reads is read the same way', async (t) => {
  for (const [text, value] of [
    ['a:\n  b: "x\n  y"\n  c: 1', { a: { b: 'x y', c: 1 } }],
    ["a: 'x\ny'", { a: 'x y' }],
    ['a: [\n1,\n2]', { a: [1, 2] }],
    ['a: &k b\n*k : 1', { a: 'b', b: 1 }],
    ['a: !!binary aGk=\non: 1', { a: 'hi', true: 1 }],
    ['a: !vault x', { a: 'x' }],
    [
      'a: &a {b: 1, c: 1}\nd: {b: 2, <<: *a, c: 2}\ne: [<<, 1_0.5]',
      { a: { b: 1, c: 1 }, d: { b: 1, c: 2 }, e: ['<<', 10.5] },
    ],
  ]) {
    t.strictSame(valuesOf(text), [value], text)
  }
  t.match(warningsOf('a: !vault x'), [/^1: has a !tag/])
  t.equal(read('a:\n  b: "x\n  y"\n  c: 1').value[0].place.lineOf(['a', 'c']), 4)
})

t.test('the library that reads values and the one that edits agree on values and lines', async () => {
  const scalar = fc.constantFrom(
    '0644',
    '0o17',
    'yes',
    'No',
    '~',
    '1e3',
    '1_0',
    '12:30',
    '"on"',
    "'a b'",
    'a',
    '-1',
    '.5',
    '[]',
    '{a: 1}',
  )
  const { block } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      scalar.map((text) => ` ${text}`),
      tie('block').map((text) => `\n${text.replace(/^/gm, '  ')}`),
    ),
    block: fc
      .tuple(fc.boolean(), fc.array(tie('value'), { minLength: 1, maxLength: 3 }))
      .map(([isList, values]) => values.map((value, index) => (isList ? '-' : `k${index}:`) + value).join('\n')),
  }))
  const property = fc.property(block, (text) => {
    const [{ value, place, layout }] = read(text).value
    const { syntax } = layout()
    assert.deepEqual(value, syntax.toJS())
    visit(syntax, {
      Pair(_, pair, parents) {
        const stepOf = (node, next) => (isPair(node) ? [node.key.value] : isSeq(node) ? [node.items.indexOf(next)] : [])
        const path = [...parents, pair].flatMap((node, index, all) => stepOf(node, all[index + 1]))
        assert.equal(place.lineOf(path), text.slice(0, pair.key.range[0]).split('\n').length)
      },
    })
  })
  fc.assert(property, SEEDED)
})
