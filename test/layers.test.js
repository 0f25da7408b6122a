import { readdirSync, readFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { ROOT } from './helpers/programs.js'
import t from './helpers/tap.js'

const read = (path) => readFileSync(join(ROOT, path), 'utf8')
const FOLDERS = [...read('docs/architecture.md').matchAll(/^\| `([\w/]+\/)` \|/gm)].map(([, folder]) => folder)
const layerOf = (path) => FOLDERS.findIndex((folder) => path.startsWith(folder))

t.test('a folder imports only from those above it in the table of the architecture', async (t) => {
  const files = ['schemas', 'src', 'routes']
    .flatMap((top) => readdirSync(join(ROOT, top), { recursive: true }).map((name) => join(top, name)))
    .filter((path) => path.endsWith('.ts'))
  t.strictSame(
    files.filter((path) => layerOf(path) < 0),
    [],
    'the table has every folder',
  )
  const upward = files.flatMap((path) =>
    [...read(path).matchAll(/from '(\.\.\/.*)'/g)]
      .map(([, target]) => join(dirname(path), target))
      .filter((target) => layerOf(target) > layerOf(path))
      .map((target) => `${path} imports ${target}`),
  )
  t.strictSame(upward, [])
})
