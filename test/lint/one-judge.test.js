import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { parseAllDocuments } from 'yaml'
import { RULES } from '../../dist/src/lint/rules/index.js'
import { judgeChange } from '../../dist/src/admission/verdict.js'
import { checked } from '../helpers/check.js'
import { read } from '../helpers/docs.js'
import { directory } from '../helpers/files.js'
import { ignition, machineConfig, textFile, withFiles } from '../helpers/manifests.js'
import { cli } from '../helpers/processes.js'
import { ROOT } from '../helpers/programs.js'
import { annotated, rendererOf } from '../helpers/rendering.js'
import { startServer } from '../helpers/server.js'
import t from '../helpers/tap.js'

const FIXTURES = join(ROOT, 'test/fixtures/repositories')
const NAMES = RULES.map(({ name }) => name)
const BASE = { 'base.json': machineConfig('00-base', 'worker', withFiles(textFile('/etc/base', 'a'))) }

const unique = (rules) =>
  [...new Set(rules.filter((rule) => NAMES.includes(rule)))].toSorted((a, b) => a.localeCompare(b))
const inText = (text) => unique([...text.matchAll(/^(?:error|warning): .* \[([\w-]+)\]$/gm)].map(([, rule]) => rule))
const inReport = ({ findings }) =>
  unique(findings.filter(({ severity }) => severity !== 'note').map(({ rule }) => rule))

let compared = 0
for (const name of readdirSync(FIXTURES).filter((file) => file.endsWith('.yaml'))) {
  const text = readFileSync(join(FIXTURES, name), 'utf8')
  const objects = parseAllDocuments(text, { version: '1.1' }).map((document) => document.toJS())
  const [object] = objects
  // The webhook sees one MachineConfig at a time.
  const isOneConfig = objects.length === 1 && object.kind === 'MachineConfig'
  const pool = Object.values(object.metadata?.labels ?? {})[0]
  // Only `check` and `diff` take files to be meant for an operator.
  if (!isOneConfig || name === 'generated-name.yaml' || !['worker', 'master'].includes(pool)) continue
  compared++

  t.test(`every command and the webhook find the same in ${name}`, async (t) => {
    const [base, from] = [directory(BASE), directory({ ...BASE, [name]: text })]
    const report = await checked({ from: [from] })
    const server = await startServer(t, ['serve', from])
    const verdict = await judgeChange({ operation: 'CREATE', object }, await rendererOf(base), async () => report)
    const expected = inReport(report)
    const found = {
      serve: inReport(await server.status()),
      render: inText((await cli(['render', pool, '--spec=3.4', '--from', from])).stderr),
      export: inText((await cli(['export', '--specs=3.4', '--from', from, '--out', directory()])).stderr),
      diff: inText((await cli(['diff', base, from])).stderr),
      webhook: unique([...verdict.denials, ...verdict.warnings].map((line) => / \[([\w-]+)\]\. /.exec(line)?.[1])),
    }
    t.strictSame(found, Object.fromEntries(Object.keys(found).map((caller) => [caller, expected])))
    t.equal(
      verdict.denials.length > 0,
      report.findings.some(({ severity }) => severity === 'error'),
    )
  })
}

t.test('the fixtures were found', async (t) => t.ok(compared > 25))

t.test('a rule is silenced alone, by a flag or an annotation', async (t) => {
  const files = [textFile('/etc/hosts', 'a'), textFile('/run/a', 'a')]
  const config = machineConfig('a', 'worker', ignition('3.2.0', { storage: { files } }))
  const rulesOf = async (object, ...flags) =>
    inText((await cli(['check', '--from', directory({ 'a.json': object }), ...flags])).stdout)
  t.strictSame(await rulesOf(config), ['runtime-file', 'volatile-path'])
  t.strictSame(await rulesOf(config, '--ignore=runtime-file'), ['volatile-path'])
  t.strictSame(await rulesOf(annotated(config, { 'machine-config-server/ignore': 'volatile-path' })), ['runtime-file'])
  t.strictSame(await rulesOf(config, '--ignore=likely-mistake'), [])
})

t.test('the docs list every rule as it is', async (t) => {
  const rows = RULES.map(
    ({ name, code, severity, reason }) => `| \`${name}\` | ${severity} | \`${code}\` | ${reason} |`,
  )
  t.strictSame(
    read('docs/rhcos.md')
      .split('\n')
      .filter((line) => line.startsWith('| `')),
    rows,
  )
  t.equal(new Set(NAMES).size, NAMES.length)
})
