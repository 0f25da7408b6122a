import { directory } from '../helpers/files.js'
import { machineConfig, textFile, withFiles } from '../helpers/manifests.js'
import { cli } from '../helpers/processes.js'
import { startServer } from '../helpers/server.js'
import t from '../helpers/tap.js'

const MOTD = { 'mc/motd.json': machineConfig('50-motd', 'worker', withFiles(textFile('/etc/motd', 'hello'))) }
const PLACEHOLDERS = [
  ['', /is empty/],
  ['\uFEFF\r\n---\r\n', /is empty/],
  ['version https://git-lfs.github.com/spec/v1\noid sha256:ab\nsize 12\n', /Git LFS pointer/],
  ['../common/50-chrony.yaml', /symbolic link/],
  ['chrony.yaml', /symbolic link/],
]

t.test('a file that stands in for a manifest is broken where configs are made, and a warning in check', async (t) => {
  for (const [text, why] of PLACEHOLDERS) {
    const from = directory({ ...MOTD, 'mc/a.yaml': text })
    t.match(await cli(['export', '--from', from, '--specs=3.4', '--out', directory()]), { code: 1, stderr: why })
    t.match(await cli(['check', '--from', from]), { code: 0, stdout: why })
    t.equal((await cli(['check', '--strict', '--from', directory({ ...MOTD, 'other/a.yaml': text })])).code, 0)
  }
})

t.test('a node waits for a directory whose link was checked out as text', async (t) => {
  const server = await startServer(t, ['serve', directory({ ...MOTD, shared: 'mc', LICENSE: 'mc is free' })])
  t.match(await server.get('/config/worker'), { status: 500, json: { detail: /shared: holds only a path/ } })
})

t.test('any other document that is no object gets a warning, unless it is our policy', async (t) => {
  const render = (text) => cli(['render', 'worker', '--from', directory({ ...MOTD, 'a.yaml': text })])
  for (const text of ['to do', 'error: not found', '- a\n- b', '{}']) {
    t.match(await render(text), { code: 0, stderr: /a\.yaml:1: this is no Kubernetes object/ })
  }
  for (const text of ['# off\n', 'retire: []']) t.strictSame((await render(text)).stderr, '')
})
