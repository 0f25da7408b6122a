import { ok } from '../../dist/src/core/finding.js'
import { loadPolicy } from '../../dist/src/retirement/policy-file.js'
import t from '../helpers/tap.js'

const RETIRING = 'retire: [{serving: 2.x}]'

/** The policy file after it has held each of these texts in turn. */
function after(...texts) {
  return texts.reduce((previous, text) => loadPolicy(ok(Buffer.from(text)), 'policy.yaml', previous), undefined)
}

t.test('a policy that could be misread is refused, by line and field', async (t) => {
  const release = 'must be a release in quotes, such as "4.22"'
  const duration = 'must be a whole number above 0 and a unit (s, m, h or d), such as 30d'
  const specs = '2.2.0, 2.3.0, 2.4.0, 3.0.0, 3.1.0, 3.2.0, 3.3.0, 3.4.0, 3.5.0, 3.6.0'
  for (const [text, ...expected] of [
    ['retire:\n- serving: 2.x\n  in: 4.20', 3, 'retire.0.in', release],
    ['retire:\n- serving: 2.x\n  in:', 3, 'retire.0.in', release],
    ['retire:\n- serving: 2.x\n  In: "4.22"', 3, 'retire.0.In', 'is not a known field'],
    ['retire:\n- serving: 2.x\n- in: "4.22"', 3, 'retire.1', 'needs serving or machineConfigs'],
    ['retire:\n- serving: ""', 2, 'retire.0.serving', 'must be a range of specs in quotes, such as "2.x" or "~3.2"'],
    ['retire:\n- serving: "2.1"', 2, 'retire.0.serving', `matches none of ${specs}`],
    ['quietFor: 30', 1, 'quietFor', duration],
    ['quietFor: 0d', 1, 'quietFor', duration],
    ['requires: [{name: a, specs: 3.x}]', 1, 'requires.0.pool', 'is missing'],
    ['quietFor: 1d\n---\nquietFor: 2d', 3, undefined, 'a policy is one document'],
  ]) {
    t.strictSame(
      after(text).errors.map(({ line, path, message }) => [line, path, message]),
      [expected],
      JSON.stringify(text),
    )
  }
})

t.test('the defaults', async (t) => {
  t.strictSame(after('# nothing yet\n').policy, { quietFor: '30d', retire: [], requires: [], holdLimit: '24h' })
})

t.test('while the file has become zero bytes, the last valid policy stays in force', async (t) => {
  for (const [name, texts, rules, codes] of [
    ['emptied', [RETIRING, ''], 1, ['policy-emptied']],
    ['and read again', [RETIRING, '', ''], 1, ['policy-emptied']],
    ['broken, then emptied', [RETIRING, 'a: [', ''], 1, ['policy-emptied']],
    ['written again', [RETIRING, '', RETIRING], 1, []],
    ['told to retire nothing', [RETIRING, '', 'retire: []'], 0, []],
    ['empty from the start', ['', ''], 0, ['policy-emptied']],
    ['only comments', ['# retire: []\n'], 0, ['policy-emptied']],
  ]) {
    const { policy, errors, warnings } = after(...texts)
    t.strictSame([policy.retire.length, [...errors, ...warnings].map(({ code }) => code)], [rules, codes], name)
  }
})
