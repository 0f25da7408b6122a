import { createHash } from 'node:crypto'
import { merge } from '../../dist/src/ignition/index.js'
import t from '../helpers/tap.js'
import { brief, config, errorsOf, files } from './configs.js'

t.test('each major merges by its own rules', async (t) => {
  const source = (text) => ({ source: `data:,${text}` })
  const headers = (...httpHeaders) => ({
    storage: { files: [{ path: '/a', contents: { source: 'https://files.example.test/a', httpHeaders } }] },
  })
  const file2 = (mode) => ({ filesystem: 'root', path: '/a', mode })
  const rows = [
    [
      'entries merge field by field, and append lists join',
      '3.3.0',
      { storage: { files: [{ path: '/a', mode: 420, contents: source('a'), append: [source('b')] }, { path: '/b' }] } },
      { storage: { files: [{ path: '/c' }, { path: '/a', mode: 0, append: [source('b')] }] } },
      {
        storage: {
          files: [
            { path: '/a', mode: 0, contents: source('a'), append: [source('b'), source('b')] },
            { path: '/b' },
            { path: '/c' },
          ],
        },
      },
    ],
    [
      'a link takes the place of a file',
      '3.3.0',
      { storage: { files: [{ path: '/a' }] } },
      { storage: { links: [{ path: '/a', target: '/b' }] } },
      { storage: { links: [{ path: '/a', target: '/b' }] } },
    ],
    [
      'keys are a set',
      '3.3.0',
      { passwd: { users: [{ name: 'a', sshAuthorizedKeys: ['1', '2'] }] } },
      { passwd: { users: [{ name: 'a', sshAuthorizedKeys: ['3', '1'] }] } },
      { passwd: { users: [{ name: 'a', sshAuthorizedKeys: ['1', '2', '3'] }] } },
    ],
    [
      'a kernel argument changes lists',
      '3.3.0',
      { kernelArguments: { shouldExist: ['a', 'b'] } },
      { kernelArguments: { shouldNotExist: ['a'] } },
      { kernelArguments: { shouldExist: ['b'], shouldNotExist: ['a'] } },
    ],
    [
      'a header without a value removes one',
      '3.3.0',
      headers({ name: 'A', value: '1' }, { name: 'B', value: '2' }),
      headers({ name: 'A' }),
      headers({ name: 'B', value: '2' }),
    ],
    [
      'partitions go by number, else by label',
      '3.3.0',
      { storage: { disks: [{ device: '/dev/vdb', partitions: [{ number: 1, label: 'a' }, { label: 'b' }] }] } },
      {
        storage: {
          disks: [
            {
              device: '/dev/vdb',
              partitions: [
                { label: 'b', sizeMiB: 5 },
                { number: 1, label: 'c' },
              ],
            },
          ],
        },
      },
      {
        storage: {
          disks: [
            {
              device: '/dev/vdb',
              partitions: [
                { number: 1, label: 'c' },
                { label: 'b', sizeMiB: 5 },
              ],
            },
          ],
        },
      },
    ],
    [
      'spec 2 joins lists',
      '2.2.0',
      { storage: { files: [file2(420)] } },
      { storage: { files: [file2(384)] } },
      { storage: { files: [file2(420), file2(384)] } },
    ],
  ]
  for (const [name, version, parent, child, merged] of rows)
    t.strictSame(merge(config(version, parent), config(version, child)).config, config(version, merged), name)

  const setuid = merge(
    config('3.2.0', { storage: { files: [{ path: '/a', mode: 0o4755 }] } }),
    config('3.6.0', { storage: { files: [{ path: '/a' }] } }),
  )
  t.strictSame(
    setuid.config,
    config('3.6.0', { storage: { files: [{ path: '/a', mode: 0o755 }] } }),
    'the newer spec does not wake bits that the older ignores',
  )
})

t.test('what cannot be merged names its side', async (t) => {
  const causes = (result) => [result.ok, ...errorsOf(result).map((found) => `${found.object}: ${brief(found)}`)]
  const hashed = {
    source: 'data:,a',
    verification: { hash: `sha256-${createHash('sha256').update('a').digest('hex')}` },
  }
  const withContents = (contents) => config('3.2.0', files({ path: '/a', contents }))
  t.strictSame(causes(merge(config('2.2.0'), config('3.2.0'))), [false, 'child: invalid-field ignition.version'])
  t.strictSame(causes(merge('{', config('3.2.0'))), [false, 'parent: unreadable undefined'])
  t.strictSame(
    causes(merge(withContents(hashed), withContents({ source: 'data:,b' }))),
    [false, 'parent: invalid-field storage.files.0.contents.verification.hash'],
    "the child's data does not match the parent's hash",
  )
})
