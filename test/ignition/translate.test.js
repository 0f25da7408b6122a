import { translate } from '../../dist/src/ignition/index.js'
import t from '../helpers/tap.js'
import { cases } from './cases.js'
import { brief, config, errorsOf } from './configs.js'

const at = (value, path) => path.split('.').reduce((inner, key) => inner?.[key], value)

t.test('cases', async (t) => {
  for (const { name, config: input, to, fsMap, expect, fields = {}, path, output, findings } of cases) {
    const before = JSON.stringify(input)
    const result = translate(input, to, { fsMap })
    const found = result.findings.filter(({ severity }) => severity !== 'change').map(brief)
    t.strictSame(
      { output: result.config, findings: found, input: JSON.stringify(input) },
      { output, findings, input: before },
      name,
    )
    for (const [field, value] of Object.entries(fields))
      t.strictSame(at(result.config, field), value, `${name}: ${field}`)
    if (!path) continue
    const codes = expect === 'invalid' ? ['invalid-field'] : ['untranslatable', 'needs-fs-map']
    t.ok(
      !result.ok && errorsOf(result).some((error) => error.path === path && codes.includes(error.code)),
      `${name}: names ${path}`,
    )
  }
})

t.test('a refusal says what would help', async (t) => {
  const named = config('2.2.0', { storage: { files: [{ filesystem: 'constructor', path: '/a' }] } })
  t.strictSame(
    errorsOf(translate(named, '3.2')).map(({ code, message }) => [code, message]),
    [['needs-fs-map', 'spec 3 needs the mount path of filesystem "constructor"; pass --fs-map constructor=PATH']],
  )
  const two = config('3.4.0', {
    kernelArguments: { shouldExist: ['nosmt'] },
    storage: { luks: [{ name: 'a', device: '/dev/vdb' }] },
  })
  t.strictSame(errorsOf(translate(two, '2.2')).map(brief), [
    'untranslatable kernelArguments needs 3.3.0',
    'untranslatable storage.luks needs 3.2.0',
  ])
  t.throws(() => translate(two, '2.1'), RangeError, "a spec that cannot be written is the caller's mistake")
})

t.test('what spec 2 cannot write through links is refused', async (t) => {
  const refusals = (sections) => errorsOf(translate(config('3.2.0', sections), '2.2')).map(brief)
  const filesystems = [{ device: '/dev/vdb', format: 'xfs', path: '/var/data' }]
  const hardLink = { path: '/var/data/a', target: '/etc/a', hard: true }
  t.strictSame(refusals({ storage: { filesystems, links: [hardLink] } }), ['untranslatable storage.links.0.target'])

  const links = [{ path: '/etc/systemd/system/a.service.d', target: 'other.d' }]
  const units = [{ name: 'a.service', dropins: [{ name: 'a.conf', contents: '' }] }]
  t.strictSame(refusals({ storage: { links }, systemd: { units } }), ['untranslatable systemd.units.0.dropins.0'])
})
