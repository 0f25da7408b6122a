import { gzipSync } from 'node:zlib'
import { LIMITS } from '../../dist/src/core/limits.js'
import { parse, translate } from '../../dist/src/ignition/index.js'
import t from '../helpers/tap.js'
import { base64Url, brief, config, files, inline } from './configs.js'

const many = (length, item) => Array.from({ length }, (_, index) => item(index))

t.test('limits', async (t) => {
  const codeOf = (input) => translate(input, '2.2').findings.find(({ severity }) => severity === 'error')?.code
  const packed = { compression: 'gzip', source: base64Url(gzipSync(Buffer.alloc(LIMITS.unpackedBytes / 4 + 1, 'a'))) }
  t.equal(codeOf(config('3.2.0', files({ path: '/a', contents: packed }))), undefined)
  t.equal(
    codeOf(config('3.2.0', files(...many(4, (index) => ({ path: `/${index}`, contents: packed }))))),
    'too-large',
    'all gzip shares one budget',
  )
  const unchecked = translate(
    config('3.2.0', files(...many(4, (index) => ({ path: `/${index}`, contents: packed })))),
    '3.4',
  )
  t.strictSame(
    [unchecked.ok, unchecked.findings.map(brief)],
    [true, ['too-large storage.files.3.contents.source']],
    'gzip that need not be unpacked passes, with a warning for what was not checked',
  )

  for (const [version, key] of [
    ['2.2.0', 'append'],
    ['3.2.0', 'merge'],
  ]) {
    const nested = (depth) => config(version, {}, depth ? { config: { [key]: [inline(nested(depth - 1))] } } : {})
    t.strictSame(
      [LIMITS.childDepth, LIMITS.childDepth + 1].map((depth) => codeOf(nested(depth))),
      [undefined, 'too-large'],
      `depth of ${key}`,
    )
  }
  const children = (count) =>
    config(
      '3.2.0',
      {},
      { config: { merge: many(count, (index) => inline(config('3.2.0', {}, { timeouts: { httpTotal: index } }))) } },
    )
  t.strictSame(
    [1000, 1001].map((count) => codeOf(children(count))),
    [undefined, 'too-large'],
    'number of children',
  )
  t.ok(
    parse(`{"ignition":{"version":"3.2.0"},"a":${'{"a":'.repeat(50_000)}1${'}'.repeat(50_000)}}`).ok,
    'an unknown key nested deeper than the stack',
  )
})
