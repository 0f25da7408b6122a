import fc from 'fast-check'
import { SPECS } from '../../dist/schemas/spec.js'
import { negotiate } from '../../dist/src/render/negotiate.js'
import { OLD_NODE, TYPE as T } from '../helpers/server.js'
import t from '../helpers/tap.js'

function outcome({ accept, agent = 'curl/8.0', query, defaultSpec = '2.2.0', enabled = SPECS }) {
  const choice = negotiate({ accept, agent, query }, defaultSpec, enabled)
  return choice.candidates.ok ? `${choice.candidates.value.join(' ')} by ${choice.negotiation}` : choice.candidates.code
}

const SPEC_3 = SPECS.filter((spec) => spec.startsWith('3'))

const ROWS = [
  [{ accept: OLD_NODE.accept, agent: 'Ignition/0.33.0' }, '2.2.0 by accept'],
  [{ accept: `${T}; version=2.3.0` }, '2.2.0 2.3.0 by accept'],
  [{ accept: OLD_NODE.accept.replace('2.2.0', '2.4.0') }, '2.2.0 2.3.0 2.4.0 by accept'],
  [{ accept: `${T}; version=2.5.0-experimental` }, '2.2.0 2.3.0 2.4.0 by accept'],
  ...SPEC_3.map((spec) => [{ accept: `${T};version=${spec}, */*;q=0.1` }, `${spec} by accept`]),
  [{ accept: `${T};version=3.2.7` }, '3.2.0 by accept'],
  [{ accept: `${T};version=3.5.0-experimental` }, '3.5.0 by accept'],
  [{ accept: `${T};version=3.7.0-experimental` }, '3.6.0 by accept'],
  [{ accept: `${T};version=3.10.0` }, '3.6.0 by accept'],
  [{ accept: `${T}; version=3.2.0`, agent: 'Ignition/0.35.0' }, '3.2.0 by accept'],
  [{ accept: `${T};version=3.2` }, '3.2.0 by accept'],
  [{ accept: `${T};version="3.2.0"` }, '3.2.0 by accept'],
  [{ accept: `${T.toUpperCase()} ; Version=3.2.0` }, '3.2.0 by accept'],
  [{ accept: `text/plain;note="a,b", ${T};version=3.2.0` }, '3.2.0 by accept'],
  [{ accept: `${T};version=3.1.0;q=0.4, ${T};version=3.3.0;q=0.9, ${T};version=2.2.0;q=0.5` }, '3.3.0 by accept'],
  [{ accept: `${T};version=4.0.0, ${T};version=3.1.0;q=0.2` }, '3.1.0 by accept'],
  [{ accept: `${T};version=junk, ${T};version=3.1.0;q=0.2` }, '3.1.0 by accept'],
  [{ accept: `${T};version=3.4.0;q=0, ${T};version=3.1.0;q=0.1` }, '3.1.0 by accept'],
  [{ accept: `*/*, ${T};version=3.1.0;q=0.1` }, '3.1.0 by accept'],
  [{ accept: `${T}, ${T};version=3.1.0` }, '3.1.0 by accept'],
  [{ accept: `${T};version=3.4.0;q=0` }, 'unsupported-spec'],
  [{ accept: `${T};version=2.2.0;q=0, */*` }, 'unsupported-spec'],
  [{ accept: `${T};version=2.2.0;q=0, ${T};version=2.4.0` }, '2.3.0 2.4.0 by accept'],
  ...['1', '1.0.0', '2.0.0', '2.1.0', '4.0.0'].map((version) => [
    { accept: `${T};version=${version}, */*;q=0.1` },
    'unsupported-spec',
  ]),
  ...['junk', '', '3.x', '3.2.0.1'].map((version) => [{ accept: `${T};version=${version}, */*` }, 'bad-spec']),
  ...[undefined, '', '*/*', 'application/json', T, 'application/json;version=3.2.0'].map((accept) => [
    { accept },
    '2.2.0 by default',
  ]),
  [{ accept: '*/*', defaultSpec: '3.4.0' }, '3.4.0 by default'],
  [{ accept: OLD_NODE.accept, defaultSpec: '3.4.0' }, '2.2.0 by accept'],
  ...['Ignition/2.0.0', 'Ignition/2.0.1', 'Ignition/v2.0.1'].map((agent) => [
    { accept: OLD_NODE.accept, agent },
    '3.0.0 by accept',
  ]),
  [{ accept: OLD_NODE.accept, agent: 'Ignition/2.0.10' }, '2.2.0 by accept'],
  [{ accept: OLD_NODE.accept, query: '3.4' }, '3.4.0 by query'],
  [{ accept: `${T};version=junk`, query: '2.2.0' }, '2.2.0 by query'],
  [{ query: '4.0' }, 'unsupported-spec'],
  [{ query: 'latest' }, 'bad-spec'],
  [{ accept: OLD_NODE.accept, enabled: SPEC_3 }, 'spec-retired'],
  [{ enabled: SPEC_3 }, '3.0.0 by default'],
  [{ accept: `${T};version=2.2.0, ${T};version=3.2.0;q=0.5`, enabled: SPEC_3 }, '3.2.0 by accept'],
]

t.test('the spec is chosen as the protocol says', async (t) => {
  for (const [request, expected] of ROWS) t.equal(outcome(request), expected, JSON.stringify(request))
})

t.test('any header gives specs that are served or a refusal, and never throws', async (t) => {
  const piece = fc.oneof(
    fc.string({ unit: 'binary-ascii' }),
    fc.string({ unit: 'binary' }),
    fc.constantFrom(T, ';', ',', '"', '\\', 'version=', 'q=', '3.2', '2.2.0', '-1', '1e999', '*/*'),
  )
  const result = fc.check(
    fc.property(fc.array(piece, { maxLength: 12 }), fc.option(fc.string(), { nil: undefined }), (pieces, query) => {
      const { candidates } = negotiate({ accept: pieces.join(''), agent: '', query }, '2.2.0', SPECS)
      return candidates.ok
        ? candidates.value.every((spec) => SPECS.includes(spec))
        : ['bad-spec', 'unsupported-spec'].includes(candidates.code)
    }),
    { seed: 22623, numRuns: 5000 },
  )
  t.equal(result.counterexample, null)
})
