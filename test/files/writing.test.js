import { chmodSync, chownSync, lstatSync, readdirSync, readFileSync, statSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { decodeText, spliceText } from '../../dist/src/documents/text.js'
import { replaceFile, writeTogether } from '../../dist/src/files/write.js'
import { directory } from '../helpers/files.js'
import { needs } from '../helpers/programs.js'
import t from '../helpers/tap.js'

const NOBODY = 65_534

const namesIn = (root) => readdirSync(root, { recursive: true }).toSorted((a, b) => a.localeCompare(b))

t.test('a splice keeps the encoding, the line endings and every other byte', async (t) => {
  const crlf = (text) => text.replaceAll('\n', '\r\n')
  const forms = {
    'clean': (text) => Buffer.from(text),
    'a BOM and CRLF': (text) => Buffer.from(`\uFEFF${crlf(text)}`),
    'mixed line endings': (text) => Buffer.from(text.replace('# end\n', '# end\r\n')),
    'UTF-16': (text) => Buffer.from(`\uFEFF${crlf(text)}`, 'utf16le'),
    'UTF-16 big-endian': (text) => Buffer.from(`\uFEFF${text}`, 'utf16le').swap16(),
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

const replace = (file, after, before = 'old') => replaceFile(file, Buffer.from(before), Buffer.from(after))

t.test('an edit that is saved meanwhile is not overwritten', async (t) => {
  const root = directory({ 'a.yaml': 'edited' })
  t.match(await replace(join(root, 'a.yaml'), 'new'), [{ message: /was edited while/ }])
  t.strictSame([readFileSync(join(root, 'a.yaml'), 'utf8'), namesIn(root)], ['edited', ['a.yaml']])
})

t.test('a file that is replaced keeps its mode and its links', async (t) => {
  const root = directory({ 'a.yaml': 'old', 'folder/b': '' })
  const [file, link] = [join(root, 'a.yaml'), join(root, 'link.yaml')]
  chmodSync(file, 0o640)
  symlinkSync('a.yaml', link)
  t.strictSame(await replace(link, 'new'), [])
  t.strictSame([readFileSync(file, 'utf8'), statSync(file).mode & 0o777], ['new', 0o640])
  t.ok(lstatSync(link).isSymbolicLink())
  t.strictSame(namesIn(root), ['a.yaml', 'folder', 'folder/b', 'link.yaml'], 'nothing is left over')
})

t.test('a file keeps its owner, or stays as it is', needs('root'), async (t) => {
  const root = directory({ 'a.yaml': 'old', 'b.yaml': 'old' })
  const [file, ofOtherGroup] = [join(root, 'a.yaml'), join(root, 'b.yaml')]
  chownSync(file, 1234, 5678)
  chownSync(ofOtherGroup, NOBODY, 5678)
  chmodSync(file, 0o666)
  chmodSync(root, 0o777)
  await replace(file, 'new')
  t.match(statSync(file), { uid: 1234, gid: 5678 })

  process.seteuid(NOBODY)
  const refusals = [...(await replace(file, 'newer')), ...(await replace(ofOtherGroup, 'new'))]
  process.seteuid(0)
  t.strictSame(
    refusals.map(({ message }) => message),
    ['belongs to another user, and is unchanged', 'cannot be written (permission denied), and is unchanged'],
  )
  t.strictSame([readFileSync(file, 'utf8'), readFileSync(ofOtherGroup, 'utf8')], ['new', 'old'])
  t.strictSame(namesIn(root), ['a.yaml', 'b.yaml'])
})

const newFiles = (...paths) => paths.map((path) => ({ path, contents: 'new' }))

t.test('files that are written together are all written, or none is', async (t) => {
  const root = directory({ 'a': 'old', '.machine-config-server-staging/9': 'left by a killed run', 'obsolete': '' })
  await t.rejects(writeTogether(root, newFiles('a', 'deep/down/c', 'a/below'), ['obsolete']), { code: 'EEXIST' })
  t.strictSame(namesIn(root), ['a', 'obsolete'])
  t.equal(readFileSync(join(root, 'a'), 'utf8'), 'old')

  await writeTogether(root, newFiles('a', 'deep/c'), ['obsolete'])
  t.strictSame(namesIn(root), ['a', 'deep', 'deep/c'])
  t.equal(readFileSync(join(root, 'a'), 'utf8'), 'new')
})
