// Every spec that a MachineConfig can be written in, by every spec that a client can name.
import { READABLE_SPECS, SPECS } from '../../dist/schemas/spec.js'
import { isOlder, isSpec2 } from '../../dist/src/core/versions.js'
import { parse } from '../../dist/src/ignition/index.js'
import { candidatesFor } from '../../dist/src/render/negotiate.js'
import { directory } from '../helpers/files.js'
import { CONTENT, ignition, jsonOf, LUKS, textFile } from '../helpers/manifests.js'
import { BEYOND_THE_OPERATOR, fileAt, mergedWorker, renderedWorker, rendererOf } from '../helpers/rendering.js'
import t from '../helpers/tap.js'

const KINDS_OF_POOL = { merged: mergedWorker, rendered: renderedWorker }
const CORE = { name: 'core', sshAuthorizedKeys: ['key'] }
const UNIT = { name: 'a.service', contents: '[Service]\nExecStart=/bin/a\n' }

/** Only fields that every spec has. */
function ordinaryConfig(spec) {
  const file = textFile('/etc/a', 'text', { mode: 0o600, ...(isSpec2(spec) && { filesystem: 'root' }) })
  const disk = { device: '/dev/vdb', wipeTable: true, partitions: [{ number: 1, label: 'data' }] }
  return ignition(spec, {
    passwd: { users: [CORE] },
    storage: { files: [file], disks: [disk] },
    systemd: { units: [UNIT] },
  })
}

function essenceOf(config) {
  const { mode, contents } = fileAt(config, '/etc/a')
  const [{ device, wipeTable, partitions }] = config.storage.disks
  return {
    version: config.ignition.version,
    isValid: parse(config).ok,
    file: { mode, contents },
    disk: { device, wipeTable, partitions: partitions.map(({ number, label }) => ({ number, label })) },
    users: config.passwd.users,
    units: config.systemd.units,
  }
}

for (const [kind, filesOf] of Object.entries(KINDS_OF_POOL)) {
  t.test(`a ${kind} pool gives the same machine whatever the two specs`, async (t) => {
    for (const written of READABLE_SPECS) {
      const config = ordinaryConfig(written)
      const renderer = await rendererOf(directory(filesOf(config)), BEYOND_THE_OPERATOR)
      const answers = SPECS.map((spec) => renderer.answer('worker', [spec]))
      t.strictSame(
        answers.map((answer) => (answer.ok ? essenceOf(answer.value.config) : answer.detail)),
        SPECS.map((version) => ({ ...essenceOf(config), version, isValid: true })),
        written,
      )
      if (kind === 'rendered') t.strictSame(jsonOf(answers[0].value.config, CONTENT).spec.config, config)
    }
  })

  t.test(`what the report says of a ${kind} pool is what a client gets`, async (t) => {
    const from = (first) => SPECS.filter((spec) => !isOlder(spec, first))
    const withFile = (spec, file) => ignition(spec, { storage: { files: [{ path: '/etc/a', ...file }] } })
    const sectors = { device: '/dev/vdb', wipeTable: true, partitions: [{ number: 1, size: 4096 }] }
    const headers = { source: 'https://files.example.test/a', httpHeaders: [{ name: 'A', value: 'b' }] }
    const rows = [
      ['LUKS', LUKS, from('3.2.0')],
      ['HTTP headers', withFile('3.1.0', { contents: headers }), from('2.4.0').filter((spec) => spec !== '3.0.0')],
      ['setuid', withFile('3.6.0', { mode: 0o4755 }), from('3.6.0')],
      ['sectors', ignition('2.2.0', { storage: { disks: [sectors] } }), SPECS.filter(isSpec2)],
      ['an added argument', ignition('3.3.0', { kernelArguments: { shouldExist: ['a'] } }), SPECS],
      ['a removed argument', ignition('3.3.0', { kernelArguments: { shouldNotExist: ['a'] } }), from('3.3.0')],
    ]
    for (const [name, config, expected] of rows) {
      const base = directory(filesOf(config))
      // Two renderers, so that neither learns from the other.
      const [{ current }, renderer] = [
        await rendererOf(base, BEYOND_THE_OPERATOR),
        await rendererOf(base, BEYOND_THE_OPERATOR),
      ]
      const predicted = SPECS.map((spec) => current.refusal('worker', spec))
      const answers = SPECS.map((spec) => renderer.answer('worker', candidatesFor(spec)))
      t.strictSame(
        SPECS.filter((_, index) => answers[index].ok),
        expected,
        name,
      )
      t.strictSame(
        predicted,
        answers.map((answer) => (answer.ok ? undefined : answer)),
        `${name}, predicted`,
      )
    }
  })
}
