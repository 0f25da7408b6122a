import { readFileSync } from 'node:fs'
import { parse } from '../../dist/src/ignition/index.js'
import t from '../helpers/tap.js'
import { config } from './configs.js'

const IMPORT = /(?:\bfrom |\bimport[ (])'([^']+)'/g
const LIBRARY_FOLDER = /^(schemas|src\/core|src\/ignition)\//

t.test('it takes an object, text or bytes', async (t) => {
  const text = JSON.stringify(config('3.2.0'))
  for (const input of [text, `\uFEFF${text}`, Buffer.from(text), JSON.parse(text)])
    t.strictSame(parse(input), { ok: true, config: config('3.2.0'), findings: [] })
})

t.test('it stands alone', async (t) => {
  const dist = new URL('../../dist/', import.meta.url)
  const modules = new Set([new URL('src/ignition/index.js', dist).href])
  const packages = new Set()
  for (const module of modules) {
    for (const [, name] of readFileSync(new URL(module), 'utf8').matchAll(IMPORT)) {
      if (name.startsWith('.')) modules.add(new URL(name, module).href)
      else packages.add(name)
    }
  }
  t.strictSame(
    [...modules].map((module) => module.slice(dist.href.length)).filter((path) => !LIBRARY_FOLDER.test(path)),
    [],
    'imports no server code',
  )
  t.strictSame(
    packages,
    new Set(['node:buffer', 'node:crypto', 'node:path', 'node:zlib', 'semver', 'zod']),
    'and nothing that does I/O',
  )
})
