import { gzipSync } from 'node:zlib'
import { directory } from '../helpers/files.js'
import { hostConfig } from '../helpers/hosts.js'
import { base64, ENCAPSULATED, ignition, LUKS, textFile } from '../helpers/manifests.js'
import { BEYOND_THE_OPERATOR, mergedWorker, rendererOf } from '../helpers/rendering.js'
import t from '../helpers/tap.js'

const BINARY = Buffer.from([0, 255, 254, 10])
const CONFIG = ignition('3.4.0', {
  storage: {
    directories: [{ path: '/etc/directory' }],
    links: [{ path: '/etc/link', target: 'text' }],
    files: [
      textFile('/etc/text', 'é 100%\n'),
      textFile('/usr/local/bin/tool', 'tool'),
      textFile('/etc/systemd/system/written.service', 'as a file'),
      textFile('/etc/appended', 'one ', { append: [{ source: 'data:,two' }] }),
      { path: '/etc/empty' },
      { path: '/etc/binary', contents: { source: `data:;base64,${base64(BINARY)}` } },
      {
        path: '/etc/packed',
        contents: { compression: 'gzip', source: `data:;base64,${base64(gzipSync('unpacked'))}` },
      },
      { path: '/etc/remote', contents: { source: 'https://me:secret@files.example.test/a' } },
    ],
  },
  systemd: {
    units: [
      { name: 'a.service', contents: '[Unit]\n' },
      { name: 'b.service', dropins: [{ name: '10-b.conf', contents: '[Service]\n' }] },
      { name: 'c.service', enabled: true },
      { name: 'written.service', enabled: true },
    ],
  },
})
// With LUKS, which shows that a file can be read even where a spec cannot express the pool.
const { current } = await rendererOf(directory(mergedWorker(CONFIG, LUKS, hostConfig('one'))), BEYOND_THE_OPERATOR)

t.test('gives decoded files, units and drop-ins', async (t) => {
  const rows = [
    ['/etc/text', 'é 100%\n'],
    ['/etc//./text', 'é 100%\n'],
    ['/var/usrlocal/bin/tool', 'tool'],
    ['/etc/appended', 'one two'],
    ['/etc/empty', ''],
    ['/etc/binary', BINARY],
    ['/etc/packed', 'unpacked'],
    ['a.service', '[Unit]\n'],
    ['/etc/systemd/system/a.service', '[Unit]\n'],
    ['b.service.d/10-b.conf', '[Service]\n'],
    ['/etc/systemd/system/b.service.d/10-b.conf', '[Service]\n'],
    ['written.service', 'as a file'],
  ]
  for (const [wanted, contents] of rows)
    t.strictSame(current.file('worker', wanted).value, Buffer.from(contents), wanted)
})

t.test("gives a host's file, and the server's own for a spec", async (t) => {
  t.equal(current.file('worker', '/etc/hostname', { name: 'one' }).value.toString(), 'one')
  const embedded = JSON.parse(current.file('worker', ENCAPSULATED, undefined, '2.2.0').value)
  t.strictSame(embedded.spec.config, ignition('2.2.0'))
})

t.test('says why there are no contents', async (t) => {
  const rows = [
    ['/etc/hostname', 'the config has no file or unit of this name'],
    ['etc/text', 'the config has no file or unit of this name'],
    ['', 'the config has no file or unit of this name'],
    ['/etc/directory', '/etc/directory is a directory'],
    ['/etc/link', '/etc/link is a link'],
    ['/etc/remote', 'the node downloads /etc/remote from a URL, so the config does not hold its contents'],
    ['c.service', 'the config names c.service, but gives it no contents'],
  ]
  for (const [wanted, expected] of rows) {
    const { code, detail } = current.file('worker', wanted)
    t.strictSame([code, detail], ['unknown-file', expected], wanted)
  }
  t.equal(current.file('worker', 'b.service').remedy, 'Ask for one of its drop-ins: b.service.d/10-b.conf.')
  t.equal(current.file('nope', '/etc/text').code, 'unknown-pool')
  t.equal(current.file('worker', '/etc/text', { name: 'two' }).code, 'unknown-host')
})

t.test('clients that read one file share its bytes', async (t) => {
  t.equal(current.file('worker', '/etc/packed').value, current.file('worker', '/etc//packed', { name: 'one' }).value)
})
