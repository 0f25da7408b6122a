import { execFileSync } from 'node:child_process'
import { appendFileSync, chmodSync, symlinkSync, truncateSync } from 'node:fs'
import { join, relative } from 'node:path'
import { listDirectory, listFolders, matchesAny } from '../../dist/src/files/listing.js'
import { readFiles } from '../../dist/src/files/read.js'
import { directory } from '../helpers/files.js'
import { pool } from '../helpers/manifests.js'
import { rendererOf } from '../helpers/rendering.js'
import t from '../helpers/tap.js'

const NOBODY = 65_534

const isYaml = (name) => name.endsWith('.yaml')
const textOrError = (contents) => (contents.ok ? contents.value.toString() : contents.findings[0].message)

/** From each relative path to its text, or to why it cannot be read. */
async function contentsOf(root, list = () => listDirectory(root, { wants: isYaml })) {
  const files = await readFiles(list, textOrError)
  return Object.fromEntries([...files].map(([path, text]) => [relative(root, path), text]))
}

function link(root, targets) {
  for (const [name, target] of Object.entries(targets)) symlinkSync(target, join(root, name))
}

/** Permissions do not stop root. */
async function withoutPrivileges(action) {
  const user = process.geteuid()
  process.seteuid(user === 0 ? NOBODY : user)
  try {
    return await action()
  } finally {
    process.seteuid(user)
  }
}

t.test('links are followed, and a file is read once however it is reached', async (t) => {
  const root = directory({ '..2026/a.yaml': 'a', 'sub/b.yaml': 'b', 'README.md': '' })
  link(root, { '..data': '..2026', 'a.yaml': '..data/a.yaml', 'sub/loop': '..', 'z.yaml': 'sub/b.yaml' })
  t.strictSame(await contentsOf(root), { 'a.yaml': 'a', 'sub/b.yaml': 'b' })
})

t.test('what cannot be followed or read is a failure, by name', async (t) => {
  const root = directory({ 'huge.yaml': '' })
  truncateSync(join(root, 'huge.yaml'), 17 << 20)
  link(root, { 'gone.yaml': 'nowhere', 'conf.bak': 'nowhere', 'loop': 'loop', 'README.md': 'nowhere', '.#a.yaml': 'x' })
  execFileSync('mkfifo', [join(root, 'pipe.yaml')])
  t.strictSame(await contentsOf(root), {
    'conf.bak': 'is a link whose target cannot be read: no such file or directory',
    'gone.yaml': 'is a link whose target cannot be read: no such file or directory',
    'huge.yaml': 'is larger than the limit of 16 MiB',
    'loop': 'is a link whose target cannot be read: its symbolic links form a loop',
    'pipe.yaml': 'is not a regular file',
  })
  t.strictSame(await contentsOf(join(root, 'absent')), { '': 'cannot be read: no such file or directory' })
})

t.test('so is what may not be read or searched', async (t) => {
  const root = directory({ '.private/shared/a.yaml': 'a', 'closed/b.yaml': 'b', 'secret.yaml': 'c' })
  link(root, { shared: '.private/shared' })
  const denied = ['.private', 'closed', 'secret.yaml'].map((name) => join(root, name))
  chmodSync(root, 0o755)
  for (const path of denied) chmodSync(path, 0)
  const contents = await withoutPrivileges(() => contentsOf(root))
  for (const path of denied) chmodSync(path, 0o700)
  t.strictSame(contents, {
    'closed': 'cannot be read: permission denied',
    'secret.yaml': 'cannot be read: permission denied',
    'shared': 'is a link whose target cannot be read: permission denied',
  })
})

t.test('no pool is served while a link to a directory dangles', async (t) => {
  const root = directory({ 'pool.yaml': pool('worker') })
  link(root, { machineconfigs: '../nowhere' })
  const { code, findings } = (await rendererOf(root)).answer('worker', ['3.2.0'])
  t.strictSame([code, findings.map(({ file }) => file)], ['invalid-input', [join(root, 'machineconfigs')]])
})

t.test('globs are relative to the directory, and skip whole directories and broken links', async (t) => {
  const root = directory({ 'a.yaml': '', 'old/a.yaml': '', 'old/deep/b.yaml': '' })
  link(root, { charts: 'nowhere' })
  for (const [globs, left] of [
    [['charts', 'old'], ['a.yaml']],
    [['charts/**', './old/'], ['a.yaml']],
    [['{charts,*.yaml}'], ['old/a.yaml', 'old/deep/b.yaml']],
    [['**/a.yaml'], ['charts', 'old/deep/b.yaml']],
    [
      ['!charts', 'old/*'],
      ['a.yaml', 'charts'],
    ],
  ]) {
    const list = () => listDirectory(root, { wants: isYaml, skips: matchesAny(globs) })
    t.strictSame(Object.keys(await contentsOf(root, list)), left, globs.join(' '))
  }
})

t.test('a fixed folder may be absent, but not unreadable', async (t) => {
  const root = directory({ 'pools/a.yaml': 'a', 'pools/deep/b.yaml': 'b', 'file': '' })
  const folders = ['pools', 'absent', 'file'].map((name) => join(root, name))
  t.strictSame(await contentsOf(root, () => listFolders(folders, isYaml)), {
    'file': 'cannot be read: the path has a file where a directory must be',
    'pools/a.yaml': 'a',
  })
})

t.test('files that change while they are read are read again, but not for ever', async (t) => {
  const writingDuring = (scans) => {
    const root = directory({ 'a.yaml': '' })
    let left = scans
    return contentsOf(root, () => {
      if (left-- > 0) appendFileSync(join(root, 'a.yaml'), 'x')
      return [join(root, 'a.yaml')]
    })
  }
  t.strictSame(await Promise.all([writingDuring(2), writingDuring(Infinity)]), [
    { 'a.yaml': 'xx' },
    { 'a.yaml': 'keeps changing while it is read' },
  ])
})
