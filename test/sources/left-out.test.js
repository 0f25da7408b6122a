import { CHECKING } from '../../dist/src/sources/input-file.js'
import { linesOf, partsOf, snapshotOf } from '../helpers/inputs.js'
import { ignition, machineConfig, renderedPool, textFile, withFiles } from '../helpers/manifests.js'
import t from '../helpers/tap.js'

const base = machineConfig('00-base', 'worker', withFiles(textFile('/etc/a', 'old'), textFile('/etc/b', 'b')))
const override = machineConfig('10-override', 'worker', withFiles(textFile('/etc/a', 'new')))
const rendered = machineConfig('rendered-1', undefined, withFiles(textFile('/etc/a', 'new'), textFile('/etc/b', 'b')))

function poolFrom(...sources) {
  const configuration = { name: 'rendered-1', source: sources.map((name) => ({ name })) }
  return renderedPool('worker', 'rendered-1', { configuration }, { configuration })
}

async function leftOut(objects, reading) {
  const { findings } = await snapshotOf([objects], reading)
  return findings.map(({ code, object }) => `${code}: ${object}`)
}

t.test('a rendered config that is up to date leaves nothing out', async (t) => {
  t.strictSame(await leftOut([poolFrom('00-base', '10-override'), rendered, base, override]), [])
  t.strictSame(await leftOut([poolFrom(), rendered, base, override]), [], 'also where the pool lists no sources')
})

t.test('a MachineConfig that the pool does not list is left out', async (t) => {
  const added = machineConfig('20-added', 'worker', undefined, { fips: true })
  const objects = [poolFrom('00-base', '10-override'), rendered, base, override]
  t.strictSame(linesOf((await snapshotOf([objects, [added]])).findings), [
    'warning left-out: input-1:1: MachineConfig 20-added: ' +
      'is left out of pool worker, whose rendered config rendered-1 lacks it or differs from it',
  ])
  const merged = await snapshotOf([objects, [added]], { rerender: true })
  t.strictSame([partsOf(merged, 'worker'), merged.findings], [['00-base', '10-override', '20-added'], []])
})

t.test('so is one that sets what the rendered config lacks', async (t) => {
  const unit = (fields) => ignition('3.2.0', { systemd: { units: [{ name: 'a.service', ...fields }] } })
  for (const [config, spec] of [
    [withFiles(textFile('/etc/a', 'edited'))],
    [withFiles(textFile('/etc/a', 'new', { mode: 0o600 }))],
    [withFiles(textFile('/etc/c', 'c'))],
    [{ ignition: { version: '3.2.0' }, Storage: { Files: [textFile('/etc/c', 'c')] } }],
    [unit({ contents: '[Unit]' })],
    [unit({ enabled: true })],
    [ignition('2.2.0', { systemd: { units: [{ name: 'a.service', enable: true }] } })],
    [withFiles(textFile('/etc/a', 'new', { user: { name: 'core' } }))],
    [ignition('3.2.0', { passwd: { users: [{ name: 'core', passwordHash: 'hash' }] } })],
    [unit({ dropins: [{ name: 'a.conf', contents: '[Unit]' }] })],
    [ignition('3.2.0', { passwd: { users: [{ name: 'core', sshAuthorizedKeys: ['key'] }] } })],
    [ignition('3.2.0', { storage: { luks: [{ name: 'data', device: '/dev/vdb' }] } })],
    [undefined, { kernelArguments: ['nosmt'] }],
    [undefined, { extensions: ['usbguard'] }],
    [undefined, { kernelType: 'realtime' }],
    [undefined, { fips: true }],
  ]) {
    const edited = machineConfig('20-edited', 'worker', config, spec)
    const objects = [poolFrom('00-base', '10-override', '20-edited'), rendered, base, override, edited]
    t.strictSame(await leftOut(objects), ['left-out: MachineConfig 20-edited'], JSON.stringify(config ?? spec))
  }
})

t.test('redacted contents are not taken for a difference', async (t) => {
  const redacted = machineConfig(
    'rendered-1',
    undefined,
    withFiles(textFile('/etc/a', '', { contents: { _REDACTED: '' } })),
  )
  t.strictSame(await leftOut([poolFrom('10-override'), redacted, override], CHECKING), [])
})

t.test('a pool that is merged afresh names the sources that it lacks', async (t) => {
  const { findings } = await snapshotOf([[poolFrom('00-base', '10-override'), rendered, override]], { rerender: true })
  t.strictSame(linesOf(findings), [
    'warning left-out: input-0:1: MachineConfigPool worker: ' +
      'is merged without 00-base, which its rendered config was made from',
  ])
})
