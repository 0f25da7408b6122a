// MachineConfigs inside a Template, an ACM policy or a HyperShift ConfigMap.
import { join } from 'node:path'
import { CHECKING } from '../../dist/src/sources/input-file.js'
import { file } from '../helpers/files.js'
import { linesOf, namesOf, partsOf, snapshotOf, yamlOf } from '../helpers/inputs.js'
import { machineConfig, pool, textFile, withFiles } from '../helpers/manifests.js'
import { ROOT } from '../helpers/programs.js'
import t from '../helpers/tap.js'

const MISTAKES = join(ROOT, 'test/fixtures/mistakes')
const VERSION = ['spec', 'config', 'ignition', 'version']

const inner = (name = 'inner', role = 'worker', entry = textFile('/a', 'a')) =>
  machineConfig(name, role, withFiles(entry))
const configMap = (data) => ({ kind: 'ConfigMap', metadata: { name: 'wrapper' }, data })
const template = (parameters, ...objects) => ({ kind: 'Template', parameters, objects })
const mustHave = (objectDefinition) => ({ complianceType: 'musthave', objectDefinition })
const policy = (spec, metadata) => ({
  kind: 'Policy',
  spec: { 'policy-templates': [{ objectDefinition: { kind: 'ConfigurationPolicy', metadata, spec } }] },
})

async function unwrapped(wrapper) {
  const { machineConfigs, pools, findings } = await snapshotOf([[wrapper]], CHECKING)
  return { machineConfigs: namesOf(machineConfigs), pools: namesOf(pools), findings: findings.map(({ code }) => code) }
}
const ONE = { machineConfigs: ['inner'], pools: ['worker'], findings: [] }
const NONE = { machineConfigs: [], pools: [], findings: [] }
const NOT_CHECKED = { ...NONE, findings: ['not-checked'] }

t.test('check takes them with the lines of their file, and a server only warns', async (t) => {
  for (const [name, kind, line] of [
    ['in-template.yaml', 'Template', 16],
    ['in-configmap.yaml', 'ConfigMap', 16],
  ]) {
    const snapshot = await snapshotOf([join(MISTAKES, name)], CHECKING)
    t.strictSame(partsOf(snapshot, 'worker'), ['50-old'])
    t.equal(snapshot.machineConfigs[0].place.lineOf(VERSION), line)
    const served = await snapshotOf([join(MISTAKES, name)])
    t.strictSame(served.machineConfigs, [])
    t.strictSame(linesOf(served.findings, MISTAKES), [
      `warning ignored-object: ${name}:1: the MachineConfig inside this ${kind} is not served`,
    ])
  }
})

t.test('Template', async (t) => {
  const parameters = [
    { name: 'ROLE', value: 'infra' },
    { name: 'MODE', value: '384' },
    { name: 'NEEDED', required: true },
  ]
  const entry = { path: '/a', mode: '${{MODE}}', contents: { source: 'data:,${HOME}' } }
  const snapshot = await snapshotOf(
    [[template(parameters, inner('50-${ROLE}', '${ROLE}', entry), pool('infra'))]],
    CHECKING,
  )
  t.strictSame(partsOf(snapshot, 'infra'), ['50-infra'])
  t.strictSame(snapshot.machineConfigs[0].value.spec.config.storage.files, [{ ...entry, mode: 0o600 }])
  t.strictSame(await unwrapped(template(parameters, inner('${NEEDED}'))), NOT_CHECKED)
  t.strictSame(await unwrapped(template(parameters, { kind: 'Service', metadata: { name: '${NEEDED}' } })), NONE)
})

t.test('ACM policy', async (t) => {
  const having = (...entries) => policy({ 'object-templates': entries })
  t.strictSame(await unwrapped(having(mustHave(inner()))), ONE)
  t.strictSame(await unwrapped(having(mustHave(inner()), mustHave(inner()))), ONE, 'the same one counts once')
  t.strictSame(await unwrapped(having({ complianceType: 'MustNotHave', objectDefinition: inner() })), NONE)
  const pausing = { kind: 'MachineConfigPool', metadata: { name: 'infra' }, spec: { paused: true } }
  t.strictSame(await unwrapped(having(mustHave(pausing))), NONE, 'a part of a pool is no pool')

  const templated = inner('inner', 'worker', { path: '/a', contents: { source: 'data:,{{hub .Name hub}}' } })
  t.strictSame(await unwrapped(having(mustHave(templated))), NOT_CHECKED)
  const annotations = { 'policy.open-cluster-management.io/disable-templates': 'true' }
  t.strictSame(await unwrapped(policy({ 'object-templates': [mustHave(templated)] }, { annotations })), ONE)

  const raw = (text) => policy({ 'object-templates-raw': text })
  t.strictSame(await unwrapped(raw(yamlOf([mustHave(inner())]))), ONE)
  t.strictSame(await unwrapped(raw(`{{ range .Items }}\n${yamlOf([mustHave(inner())])}{{ end }}`)), NOT_CHECKED)
  t.strictSame(await unwrapped(raw('- kind: MachineConfig\n x: [')), { ...NONE, findings: ['unreadable'] })

  const text = yamlOf(raw(yamlOf([mustHave({ kind: 'Namespace' }), mustHave(inner())])))
  const [{ place }] = (await snapshotOf([file('policy.yaml', text)], CHECKING)).machineConfigs
  t.equal(text.split('\n')[place.lineOf(VERSION) - 1].trim(), 'version: 3.2.0')
})

t.test('ConfigMap', async (t) => {
  t.strictSame(await unwrapped(configMap({ config: JSON.stringify(inner()) })), ONE)
  t.strictSame(await unwrapped(configMap({ config: 'kind: KubeletConfiguration', other: 'a MachineConfig' })), NONE)
  const broken = 'kind: MachineConfig\nspec: [\n'
  t.strictSame(await unwrapped(configMap({ config: broken })), { ...NONE, findings: ['unreadable'] })
  t.strictSame(await unwrapped(configMap({ script: `cat <<EOF\n${broken}` })), NOT_CHECKED)
})

t.test('a Template cannot expand past the limit, or end the process', async (t) => {
  const using = (text) => inner('inner', 'worker', { path: '/a', contents: { source: text } })
  const large = template([{ name: 'A', value: 'a'.repeat(100_000) }], using('${A}'.repeat(6000)))
  const deep = template([{ name: 'A', value: '['.repeat(9000) + ']'.repeat(9000) }], using('${{A}}'))
  for (const wrapper of [large, deep, template([], large)]) {
    t.strictSame(await unwrapped(wrapper), { ...NONE, findings: ['too-large'] })
    t.match((await snapshotOf([[wrapper]])).findings, [{ code: 'ignored-object' }], 'and a server only warns')
  }
  t.strictSame(await unwrapped(template([{ name: { toString: 1 }, value: 'a' }], inner())), ONE)
})
