import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { closeSync, openSync, readdirSync, watch, writeSync } from 'node:fs'
import { join } from 'node:path'
import { toYaml } from '../../dist/src/documents/yaml-dialect.js'
import { directory, EXAMPLES } from '../helpers/files.js'
import { machineConfig, pool, textFile, withFiles, withFiles2 } from '../helpers/manifests.js'
import { launch, MAIN } from '../helpers/processes.js'
import { needs, ROOT } from '../helpers/programs.js'
import { NEW_NODE, startServer } from '../helpers/server.js'
import t from '../helpers/tap.js'
import { sleep } from '../helpers/wait.js'

t.jobs = 2

t.test('a manifest whose writer pauses for three seconds is never served half written', async (t) => {
  const manifest = (text) =>
    toYaml(
      machineConfig(
        '50-key',
        'worker',
        withFiles({ path: '/etc/key', contents: { source: `data:,${text}` }, mode: 0o600 }),
      ),
    )
  const root = directory({ 'key.yaml': manifest('old') })
  const server = await startServer(t, ['serve', root], { env: {} })
  const keyOf = ({ json }) => json.storage.files.find(({ path }) => path === '/etc/key')

  const text = manifest('new')
  const writer = openSync(join(root, 'key.yaml'), 'w')
  writeSync(writer, text.slice(0, text.indexOf('mode:')))
  await sleep(3000)
  t.match(keyOf(await server.get('/config/worker', NEW_NODE)), { mode: 0o600, contents: { source: 'data:,old' } })
  writeSync(writer, text.slice(text.indexOf('mode:')))
  closeSync(writer)
  const answer = await server.until('/config/worker', NEW_NODE, (next) => keyOf(next).contents.source === 'data:,new')
  t.equal(keyOf(answer).mode, 0o600)
})

t.test('an export that is interrupted leaves nothing behind', async (t) => {
  const names = Array.from({ length: 20 }, (_, index) => `pool-${index}`)
  const objects = names.flatMap((name) => [pool(name), machineConfig(`50-${name}`, name, withFiles())])
  const from = directory({ 'all.json': { kind: 'List', items: objects } })
  for (const signal of ['SIGINT', 'SIGTERM']) {
    const out = directory()
    const child = spawn(process.execPath, [MAIN, 'export', '--from', from, '--specs', '*', '--out', out], {
      stdio: 'ignore',
    })
    const watcher = watch(out).once('change', () => child.kill(signal))
    const [, endedBy] = await once(child, 'exit')
    watcher.close()
    // On a busy machine the signal may come too late, and then the export is whole.
    const left = readdirSync(out).toSorted()
    const whole = ['SHA256SUMS', 'index.json', ...names].toSorted()
    t.strictSame(left, endedBy === signal && left.length === 0 ? [] : whole, `${signal}, ${left.length} left`)
  }
})

t.test('an export that fills the disk leaves the earlier one whole', needs('bwrap', 'root'), async (t) => {
  const large = machineConfig('70-large', 'worker', withFiles(textFile('/etc/large', 'x'.repeat(200_000))))
  const [disk, grown] = [directory(), directory({ 'large.yaml': large }, EXAMPLES)]
  const script = `
    export_from() { "$NODE" "$MAIN" export --from "$1" --specs "$2" --out . >/dev/null; }
    survey() { find . | sort; find . -type f | sort | xargs sha256sum; }
    export_from "$EXAMPLES" '2.2 || 3.4' && before=$(survey)
    export_from "$GROWN" '3.4 || 3.5' || [ "$(survey)" != "$before" ] || echo unchanged`
  const sandbox = ['--dev-bind', '/', '/', '--size', String(512 * 1024), '--tmpfs', disk, '--chdir', disk]
  const env = { NODE: process.execPath, MAIN, EXAMPLES, GROWN: grown }
  const { stdout, stderr } = await launch('bwrap', [...sandbox, 'sh', '-c', script], { env }).ended
  t.match(stderr, /cannot write to \.: the disk is full\n$/)
  t.equal(stdout, 'unchanged\n')
})

t.test('without descriptors the last whole state stays, and the reads are made again later', async (t) => {
  const root = directory({ 'a.yaml': '1', 'b.yaml': '1', 'deep/c.yaml': '1', 'token': 'old' })
  const script = join(ROOT, 'test/e2e/short-of-descriptors.js')
  const limited = launch('sh', ['-c', 'ulimit -n 64 && exec "$@"', 'sh', process.execPath, script, root])
  const { stdout, stderr } = await limited.ended
  t.equal(stderr, '')
  const cause = 'cannot be read: too many files are open'
  // A listing that is under way when the last descriptor goes fails one level down.
  t.strictSame(JSON.parse(stdout.replace(`${root}/deep:`, `${root}:`)), {
    during: [
      { texts: ['1', '1', '1'], cause: `${root}: ${cause}` },
      { texts: ['old'], cause: `${root}/token: ${cause}` },
    ],
    after: [{ texts: ['1', '1', '1'] }, { texts: ['new'] }],
  })
})

t.test('a migration that fills the disk leaves the file whole', needs('bwrap', 'root'), async (t) => {
  const large = machineConfig('70-large', 'worker', withFiles2(textFile('/etc/large', 'x'.repeat(300_000))))
  const [disk, from] = [directory(), directory({ 'a.yaml': large })]
  const script =
    'cp "$FROM/a.yaml" .; "$NODE" "$MAIN" translate --to 3.2 --write . >&2; cmp a.yaml "$FROM/a.yaml" && ls -A'
  const sandbox = ['--dev-bind', '/', '/', '--size', String(512 * 1024), '--tmpfs', disk, '--chdir', disk]
  const env = { NODE: process.execPath, MAIN, FROM: from }
  const { stdout, stderr } = await launch('bwrap', [...sandbox, 'sh', '-c', script], { env }).ended
  t.match(stderr, /a\.yaml: cannot be written \(the disk is full\), and is unchanged/)
  t.equal(stdout, 'a.yaml\n')
})
