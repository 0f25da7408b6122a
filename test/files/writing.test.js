import { chmodSync, lstatSync, readdirSync, readFileSync, statSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { decodeText, spliceText } from '../../dist/src/documents/text.js'
import { replaceFile } from '../../dist/src/files/write-file.js'
import { writeTogether } from '../../dist/src/files/write-together.js'
import { directory } from '../helpers/files.js'
import t from '../helpers/tap.js'

const namesIn = (root) => readdirSync(root, { recursive: true }).toSorted((a, b) => a.localeCompare(b))

t.test('a splice keeps the encoding, the line endings and every other byte', async (t) => {
  const crlf = (text) => text.replaceAll('\n', '\r\n')
  const forms = {
    'clean': (text) => Buffer.from(text),
    'a BOM and CRLF': (text) => Buffer.from(`\uFEFF${crlf(text)}`),
    'mixed line endings': (text) => Buffer.from(text.replace('# end\n', '# end\r\n')),
    'UTF-16': (text) => Buffer.from(`\uFEFF${crlf(text)}`, 'utf16le'),
    'UTF-16 big-endian': (text) => Buffer.from(text, 'utf16le').swap16(),
  }
  for (const [name, saved] of Object.entries(forms)) {
    const original = saved('a: é\nb: 1\nc: 2\n# end\nd: 3\n')
    const splice = (old, text) => {
      const start = decodeText(original).indexOf(old)
      return { start, end: start + old.length, text }
    }
    const spliced = spliceText(original, [splice('d: 3', 'd: 4'), splice('b: 1\n', 'b:\n  - 1\n')])
    t.strictSame(spliced, saved('a: é\nb:\n  - 1\nc: 2\n# end\nd: 4\n'), name)
  }
})

t.test('a file that is replaced keeps its mode and its links', async (t) => {
  const root = directory({ 'a.yaml': 'old', 'folder/b': '' })
  const [file, link] = [join(root, 'a.yaml'), join(root, 'link.yaml')]
  chmodSync(file, 0o640)
  symlinkSync('a.yaml', link)
  t.equal((await replaceFile(link, 'new')).ok, true)
  t.strictSame([readFileSync(file, 'utf8'), statSync(file).mode & 0o777], ['new', 0o640])
  t.ok(lstatSync(link).isSymbolicLink())

  const { findings } = await replaceFile(join(root, 'folder'), 'new')
  t.equal(findings[0].message, 'cannot be written, and is unchanged: it is a directory')
  t.strictSame(namesIn(root), ['a.yaml', 'folder', 'folder/b', 'link.yaml'], 'nothing is left over')
})

t.test('files that are written together are all written, or none is', async (t) => {
  const root = directory({ 'a': 'old', '.a.new': 'left by a killed run', 'obsolete': '', 'folder/b': '' })
  const write = (...names) =>
    writeTogether(
      names.map((name) => ({ path: join(root, name), contents: 'new' })),
      [join(root, 'obsolete')],
    )
  await t.rejects(write('a', 'deep/down/c', 'folder'), /folder is a directory$/)
  t.strictSame(namesIn(root), ['a', 'folder', 'folder/b', 'obsolete'])
  t.equal(readFileSync(join(root, 'a'), 'utf8'), 'old')

  await write('a', 'deep/c')
  t.strictSame(namesIn(root), ['a', 'deep', 'deep/c', 'folder', 'folder/b'])
  t.equal(readFileSync(join(root, 'a'), 'utf8'), 'new')
})
