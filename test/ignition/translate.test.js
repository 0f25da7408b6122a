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
